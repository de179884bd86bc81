"""Run other people's code, which may crash, hang or start threads, in other processes.

    Worker().map(work, tasks, timeout)    an outcome or a Death for each task, in order
    run_all(work, tasks, jobs)            the same on all cores, where a death is an error

``work`` is pickled, and may be a lambda or a closure that holds rules, ops and samples.
"""

from .pool import run_all, usable_cores
from .server import WorkerLost, stop_server
from .worker import Death, Worker, guarded, on_a_thread

__all__ = [
    "Death",
    "Worker",
    "WorkerLost",
    "guarded",
    "on_a_thread",
    "run_all",
    "stop_server",
    "usable_cores",
]
