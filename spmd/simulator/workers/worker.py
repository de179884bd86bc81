"""Run tasks in another process, since a raw kernel may crash or hang on a wrong piece."""

from __future__ import annotations

import contextlib
import functools
import os
import selectors
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

from . import job as jobs
from .job import Job, Notice, Raised, is_worker, restart_clock
from .pickler import pack
from .server import (
    CAN_FORK,
    SECONDS_TO_IMPORT,
    Child,
    WorkerLost,
    bounded_pipe,
    live_as_worker,
)

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")
# Waking for each outcome costs more than a small kernel does, so they are let pile up.
_NAP, _WORTH_A_NAP = 0.004, 24
_LONGEST_SLEEP = 60.0  # this process may have an owner of its own to keep informed
_SECONDS_TO_END = 60.0
_FROM_OUTSIDE = {"SIGKILL", "SIGTERM", "SIGHUP"}


class Death(NamedTuple):
    """A task ended its process, or ran out of time. ``what`` is as in "crashed"."""

    what: str
    is_timeout: bool = False

    @classmethod
    def after(cls, seconds: float) -> Death:
        return cls(f"did not finish in {seconds:g} s", is_timeout=True)

    @property
    def cause(self) -> str:
        return f"the kernel {self.what}"


class _Unportable(Exception):
    """The work cannot be rebuilt in a new process."""


class Worker:
    """A process that starts when first needed, and is replaced when it dies.

    Work that cannot be pickled runs in a fork of the caller, if that has no threads. Failing
    that too it runs in the caller, and ``exposed`` says why a crash is not contained.

    With ``is_fresh`` it is a new interpreter, which has preloaded nothing.

    A kernel may spoil memory, and crash a later job. So that no verdict depends on what ran
    before, a task that crashes a used process is tried again, unless ``retries`` is false.
    """

    def __init__(
        self,
        *preload: str,
        environment: Mapping[str, str] | None = None,
        is_fresh: bool = False,
        retries: bool = True,
    ) -> None:
        self._retries = retries
        self.exposed = "" if CAN_FORK else "this system cannot fork"
        main = jobs.restart_and_serve if is_fresh else jobs.serve
        self._start = functools.partial(Child, main, preload, environment)
        self._child: Child | _Copy | None = None
        self._work: object = None  # what the child has loaded last
        self._unportable = ""

    def __enter__(self) -> Worker:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_near(self) -> bool:
        """Whether work runs with the caller's own state."""
        return bool(is_worker() or self.exposed or self._unportable)

    def close(self) -> None:
        if self._child is not None:
            self._end()

    def stay_close(self, reason: str) -> None:
        """From now on, run work with the caller's own state, which it turns out to need."""
        self.close()
        self._unportable = reason

    def map(
        self,
        work: Callable[[_Task], _Outcome],
        tasks: Sequence[_Task],
        timeout: float,
        cpu_seconds: float | None = None,
        warm_up: Callable[[], object] | None = None,
    ) -> Generator[_Outcome | Death, None, None]:
        """An outcome per task, in order. After a death, a new process takes the next task.

        ``cpu_seconds`` is for tasks that are expected to fail: they run in silence, under a
        limit that unlike ``timeout`` does not depend on the load. ``warm_up`` runs before
        their clock starts, as a framework's first call is slow. Work that is passed twice
        in a row is sent once, so it must not have changed.
        What ``work`` raises is raised here, and so is WorkerLost if the process is killed.
        """
        done = 0
        try:
            while done < len(tasks):
                may_retry = self._retries and self._child is not None
                if is_worker():
                    outcomes: Iterator[Any] = map(work, tasks[done:])
                elif self._begin(
                    Job(work, tasks[done:], timeout, cpu_seconds, warm_up)
                ):
                    outcomes = self._receive(len(tasks) - done, timeout)
                else:
                    outcomes = (on_a_thread(work, t, timeout) for t in tasks[done:])
                for outcome in outcomes:
                    is_crash = isinstance(outcome, Death) and not outcome.is_timeout
                    if is_crash and may_retry:
                        break
                    done += 1
                    if isinstance(outcome, Raised):
                        raise outcome.again()
                    yield outcome
        finally:
            if done < len(tasks):  # it is still busy
                self.close()

    def _begin(self, job: Job) -> bool:
        if not self.exposed and not self._unportable:
            try:
                self._send(job)
                return True
            except _Unportable as error:
                self.stay_close(str(error))
        if self._child is not None and job.work is self._work:
            with contextlib.suppress(_Unportable):  # the copy has the work already
                self._send_to_copy(job)
                return True
        if not self.exposed:
            self.close()
            self._child, self._work = _Copy.if_alone(job), job.work
            if self._child is None:
                self.exposed = f"{self._unportable}, and this process has threads"
        return not self.exposed

    def _send(self, job: Job) -> None:
        is_used = self._child is not None
        packed = self._packed(job)
        self._child, self._work = self._child or self._start(), job.work
        refusal = self._deliver(packed)
        if is_used and isinstance(refusal, Death):  # an earlier kernel spoilt its heap
            self._send(job)
        elif refusal is not None:
            cause = refusal.cause if isinstance(refusal, Death) else repr(refusal.error)
            raise _Unportable(f"a new process cannot load it ({cause})")

    def _send_to_copy(self, job: Job) -> None:
        if self._deliver(self._packed(job)) is not None:
            raise _Unportable

    def _packed(self, job: Job) -> bytes:
        is_loaded = self._child is not None and job.work is self._work
        try:
            return pack(job._replace(work=None, warm_up=None) if is_loaded else job)
        except Exception as error:
            raise _Unportable(f"it cannot be pickled ({error})") from error

    def _deliver(self, packed: bytes) -> Raised | Death | None:
        """None once the child has loaded the job."""
        assert self._child is not None
        with contextlib.suppress(OSError):  # if it is dead, reading tells how
            self._child.channel.send_bytes(packed)
        refusals: list[Raised | Death | None] = [*self._receive(1, SECONDS_TO_IMPORT)]
        return refusals[0]

    def _receive(self, count: int, timeout: float) -> Iterator[Any]:
        """Up to ``count`` outcomes. There are fewer if the process ends."""
        assert self._child is not None
        channel, is_last = self._child.channel, False
        with selectors.DefaultSelector() as watch:
            for end in {channel, self._child.leash}:
                watch.register(end, selectors.EVENT_READ)
            while count:
                ready = _ready(watch, timeout, may_nap=count > _WORTH_A_NAP)
                try:
                    if channel not in ready:
                        raise EOFError
                    message = channel.recv()
                except (EOFError, OSError):
                    status = self._end()
                    yield _death(status) if ready else Death.after(timeout)
                    return
                if isinstance(message, Notice):
                    is_last = is_last or message is Notice.RETIRING
                    continue
                if is_last:
                    self._end()
                count = 0 if is_last else count - 1
                yield message

    def _end(self) -> int:
        child, self._child, self._work = self._child, None, None
        assert child is not None
        return child.end()


def _ready(watch: selectors.BaseSelector, timeout: float, may_nap: bool) -> list[Any]:
    """What can be read within ``timeout``."""
    events = watch.select(0)
    if not events and may_nap:
        time.sleep(_NAP)
    deadline = time.monotonic() + 1.1 * timeout  # a worker reports every tenth of it
    while not events and (left := deadline - time.monotonic()) > 0:
        restart_clock()
        events = watch.select(min(left, _LONGEST_SLEEP))
    return [key.fileobj for key, _ in events]


def _death(status: int) -> Death:
    if status == -signal.SIGPROF:
        return Death("used up its processor time", is_timeout=True)
    return Death(how_it_ended(status))


def how_it_ended(status: int) -> str:
    """Raises WorkerLost if the process did not bring it on itself."""
    if status >= 0:
        return f"ended its process (status {status})"
    if (name := signal.Signals(-status).name) in _FROM_OUTSIDE:
        hint = ", perhaps for want of memory" if name == "SIGKILL" else ""
        raise WorkerLost(f"a worker process was killed ({name}){hint}")
    return f"crashed ({signal.strsignal(-status)})"


class _Copy:
    """A fork of the caller, for one piece of work. Closing its leash ends it."""

    def __init__(self, pid: int, channel: Connection, leash: Connection) -> None:
        self._pid, self.channel, self.leash = pid, channel, leash

    @classmethod
    def if_alone(cls, job: Job) -> _Copy | None:
        if threading.active_count() > 1 or _native_threads() > 1:
            return None
        (channel, their_channel), (leash, their_leash) = bounded_pipe(), bounded_pipe()

        def main() -> None:
            channel.close()
            leash.close()
            threading.Thread(target=_end_with, args=[their_leash], daemon=True).start()
            job.run(their_channel)
            jobs.serve(their_channel, job.work)

        sys.stderr.flush()
        if (pid := os.fork()) == 0:
            live_as_worker(main)
        their_channel.close()
        their_leash.close()
        return cls(pid, channel, leash)

    def end(self) -> int:
        with self.channel, self.leash:
            os.kill(self._pid, signal.SIGKILL)
            return _wait_for(self._pid)


def _wait_for(pid: int) -> int:
    """The exit status of a child that is ending."""
    deadline = time.monotonic() + _SECONDS_TO_END
    while time.monotonic() < deadline:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.001)
    return -signal.SIGKILL


def _native_threads() -> int:
    """Those that a fork would lose. numpy's BLAS ends its own before one, so make one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if (pid := os.fork()) == 0:
            os._exit(0)
    _wait_for(pid)
    tasks = "/proc/self/task"
    return len(os.listdir(tasks)) if os.path.isdir(tasks) else 1


def _end_with(owner: Connection) -> None:
    wait([owner])
    os._exit(1)


def on_a_thread(work: Callable[[Any], Any], task: Any, timeout: float) -> Any:
    """A hang is left behind, where it cannot be ended."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(task))
        except SystemExit as stop:
            outcome.set_result(Death(f"called exit({stop.code!r})"))
        except Exception as error:  # noqa: BLE001 - it is raised in the caller
            outcome.set_result(Raised.of(error))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(timeout)
    return outcome.result() if outcome.done() else Death.after(timeout)
