"""A worker's side: run a job's tasks, and tell the owner how each went."""

from __future__ import annotations

import contextlib
import enum
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import cloudpickle

from .pickler import unpack
from .server import live_as_worker

_NONE = cloudpickle.dumps(None)
_START = (
    "import sys; sys.path[:] = sys.argv[2:];"
    f" from {__name__} import serve_afresh; serve_afresh(int(sys.argv[1]))"
)


class Notice(enum.Enum):
    """A message that is no task's outcome."""

    ALIVE = "the task is making progress, so its time limit starts again"
    RETIRING = "the next outcome is this process's last"


class Raised(NamedTuple):
    """An exception on its way to the owner."""

    error: Exception
    trace: str

    @classmethod
    def of(cls, error: Exception) -> Raised:
        return cls(error, traceback.format_exc())

    def again(self) -> Exception:
        self.error.__cause__ = RuntimeError(f"in a worker:\n{self.trace}")
        return self.error


@dataclass
class _Process:
    """What this process knows of itself, if it has an owner."""

    owner: Connection | None = None
    runs_jobs: bool = False
    quiet_seconds: float = 0.0  # how long it may leave its owner without a message
    last_message: float = 0.0
    cpu_seconds: float = 0.0  # for one run of a kernel, if that is limited
    is_spoilt: bool = False
    errors: int | None = None  # standard error's descriptor, while that is silenced


_process = _Process()


def is_worker() -> bool:
    """Whether this process is a Worker's, and so holds nothing of the caller's."""
    return _process.runs_jobs


def report_to(owner: Connection, timeout: float) -> None:
    """From now on, ``restart_clock`` keeps that owner from timing this process out."""
    _process.owner, _process.quiet_seconds = owner, timeout / 10
    _process.last_message = time.monotonic()


def restart_clock() -> None:
    """Time limits are for one run of a kernel, however many runs a task makes."""
    if _process.owner is None:
        return
    if _process.cpu_seconds:
        signal.setitimer(signal.ITIMER_PROF, _process.cpu_seconds)
    if time.monotonic() - _process.last_message > _process.quiet_seconds:
        send(_process.owner, Notice.ALIVE)


def retire() -> None:
    """Have this worker replaced once its task ends."""
    _process.is_spoilt = True


def send(channel: Connection, outcome: object) -> None:
    try:
        pickled = _NONE if outcome is None else cloudpickle.dumps(outcome)
    except Exception as error:  # noqa: BLE001 - pickling may raise anything
        pickled = cloudpickle.dumps(Raised.of(error))
    channel.send_bytes(pickled)
    _process.last_message = time.monotonic()


class Job(NamedTuple):
    """The arguments of ``Worker.map``. Without ``work``, that of the last job is meant."""

    work: Callable[[Any], Any] | None
    tasks: Sequence[Any]
    timeout: float
    cpu_seconds: float | None
    warm_up: Callable[[], object] | None

    def run(self, channel: Connection) -> None:
        assert self.work is not None
        _process.runs_jobs = True
        report_to(channel, self.timeout)
        _set_silent(bool(self.cpu_seconds))
        with contextlib.suppress(Exception):  # a task that fails so will tell
            if self.warm_up is not None:
                self.warm_up()
        for task in self.tasks:
            _limit_cpu(self.cpu_seconds)
            try:
                outcome = self.work(task)
            except Exception as error:  # noqa: BLE001 - it is raised in the owner
                outcome = Raised.of(error)
            _limit_cpu(None)
            if _process.is_spoilt:
                send(channel, Notice.RETIRING)
            send(channel, outcome)


def serve(channel: Connection, work: Callable[[Any], Any] | None = None) -> None:
    """Answer each job with None once it is loaded, and then with its outcomes."""
    # Even while it imports, for a file that verifies at import.
    _process.runs_jobs = True
    while True:
        packed = channel.recv_bytes()
        try:
            job = unpack(packed)
        except Exception as error:  # noqa: BLE001 - an import may raise anything
            send(channel, Raised.of(error))
        else:
            send(channel, None)
            work = work if job.work is None else job.work
            job._replace(work=work).run(channel)


def restart_and_serve(channel: Connection) -> None:
    """Serve from a new interpreter: CUDA fails in a fork of a process that has touched it."""
    os.set_inheritable(channel.fileno(), True)
    arguments = ["-c", _START, str(channel.fileno()), *map(str, sys.path)]
    os.execv(sys.executable, [sys.executable, *arguments])


def serve_afresh(descriptor: int) -> None:
    live_as_worker(lambda: serve(Connection(descriptor)))


def _limit_cpu(seconds: float | None) -> None:
    if seconds or _process.cpu_seconds:
        _process.cpu_seconds = seconds or 0.0
        signal.setitimer(signal.ITIMER_PROF, _process.cpu_seconds)


def _set_silent(is_silent: bool) -> None:
    """Silence lasts until another job, as a heap that a probe spoilt may abort between jobs."""
    if is_silent == (_process.errors is not None):
        return
    target = _process.errors or os.open(os.devnull, os.O_WRONLY)
    _process.errors = os.dup(2) if is_silent else None
    for descriptor in (1, 2):
        os.dup2(target, descriptor)
    os.close(target)
