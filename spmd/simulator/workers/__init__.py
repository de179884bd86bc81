"""Run other people's code, which may crash, hang or start threads, in other processes.

    Worker().map(work, tasks, timeout)    an outcome or a Death for each task, in order
    run_all(work, tasks, jobs)            the same on all cores, where a death is an error

``work`` is pickled, and may be a lambda or a closure that holds rules, ops and samples.
"""

from .gpus import device_worker
from .job import is_worker, restart_clock, retire
from .pool import run_all, usable_cores
from .server import WorkerLost, stop_server
from .worker import Death, Worker, on_a_thread

__all__ = [
    "Death",
    "Worker",
    "WorkerLost",
    "device_worker",
    "is_worker",
    "on_a_thread",
    "restart_clock",
    "retire",
    "run_all",
    "stop_server",
    "usable_cores",
]
