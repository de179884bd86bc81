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
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from .pickler import pack, unpack
from .server import CAN_FORK, Child, WorkerLost, live_as_worker

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")
_SECONDS_TO_IMPORT = 600
# Waking for each outcome costs more than a small kernel does, so they are let pile up.
_NAP, _WORTH_A_NAP = 0.004, 24
_FROM_OUTSIDE = {"SIGKILL", "SIGTERM", "SIGHUP"}
_NONE = cloudpickle.dumps(None)
_is_contained = False  # whether this process is itself a Worker's


class Death(NamedTuple):
    cause: str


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


class _Unportable(Exception):
    """The work cannot be rebuilt in a new process."""


class Worker:
    """A process that starts when first needed, and is replaced when it dies.

    Work that cannot be pickled runs in a fork of the caller, if that has no threads. Failing
    that too it runs in the caller, and ``exposed`` says why a crash is not contained.
    """

    def __init__(self, *preload: str) -> None:
        self.exposed = "" if CAN_FORK else "this system cannot fork"
        self._preload = preload
        self._child: Child | _Copy | None = None
        self._unportable = ""

    def __enter__(self) -> Worker:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_near(self) -> bool:
        """Whether work runs with the caller's own state."""
        return bool(_is_contained or self.exposed or self._unportable)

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
        gamble: float | None = None,
        warm_up: Callable[[], object] | None = None,
    ) -> Generator[_Outcome | Death, None, None]:
        """An outcome per task, in order. After a death, a new process takes the next task.

        ``gamble`` is for tasks that are expected to fail: they run in silence, and get that
        many seconds of processor time, which unlike ``timeout`` does not depend on the load.
        ``warm_up`` runs before their clock starts, as a framework's first call is slow.
        What ``work`` raises is raised here, and so is WorkerLost if the process is killed.
        """
        done = 0
        try:
            while done < len(tasks):
                if _is_contained:
                    outcomes: Iterator[Any] = map(work, tasks[done:])
                elif self._begin(_Job(work, tasks[done:], gamble, warm_up)):
                    outcomes = self._receive(len(tasks) - done, timeout)
                else:
                    outcomes = (on_a_thread(work, t, timeout) for t in tasks[done:])
                for outcome in outcomes:
                    done += 1
                    if isinstance(outcome, Raised):
                        raise outcome.again()
                    yield outcome
        finally:
            if done < len(tasks) or self._unportable:  # it is busy, or a copy
                self.close()

    def _begin(self, job: _Job) -> bool:
        if not self.exposed and not self._unportable:
            try:
                self._send(job)
                return True
            except _Unportable as error:
                self.stay_close(str(error))
        if not self.exposed:
            self._child = _Copy.if_alone(job)
            if self._child is None:
                self.exposed = f"{self._unportable}, and this process has threads"
        return not self.exposed

    def _send(self, job: _Job) -> None:
        try:
            packed = pack(job)
        except Exception as error:
            raise _Unportable(f"it cannot be pickled ({error})") from error
        is_used = self._child is not None
        self._child = self._child or Child(_serve, self._preload)
        with contextlib.suppress(OSError):  # if it is dead, reading tells how
            self._child.channel.send_bytes(packed)
        (refusal,) = self._receive(1, _SECONDS_TO_IMPORT)
        if is_used and isinstance(refusal, Death):  # an earlier kernel spoilt its heap
            self._send(job)
        elif refusal is not None:
            cause = refusal.cause if isinstance(refusal, Death) else repr(refusal.error)
            raise _Unportable(f"a new process cannot load it ({cause})")

    def _receive(self, count: int, timeout: float) -> Iterator[Any]:
        """Up to ``count`` messages, of which a Death is the last."""
        assert self._child is not None
        channel = self._child.channel
        with selectors.DefaultSelector() as watch:
            for end in {channel, self._child.leash}:
                watch.register(end, selectors.EVENT_READ)
            for left in range(count, 0, -1):
                events = watch.select(0)
                if not events and left > _WORTH_A_NAP:
                    time.sleep(_NAP)
                ready = [key.fileobj for key, _ in events or watch.select(timeout)]
                try:
                    if channel not in ready:
                        raise EOFError
                    message = channel.recv()
                except (EOFError, OSError):
                    yield self._death(None if ready else timeout)
                    return
                yield message

    def _death(self, timeout: float | None) -> Death:
        if timeout is not None:
            self._end()
            return Death(f"the kernel did not finish in {timeout:g} s")
        return Death(f"the kernel {how_it_ended(self._end())}")

    def _end(self) -> int:
        child, self._child = self._child, None
        assert child is not None
        return child.end()


def guarded(
    work: Callable[[_Task], _Outcome],
    tasks: Sequence[_Task],
    timeout: float,
    gamble: float | None = None,
) -> Generator[_Outcome | Death, None, None]:
    """``Worker.map``, in a process of its own."""
    with Worker() as worker:
        yield from worker.map(work, tasks, timeout, gamble)


def how_it_ended(status: int) -> str:
    """Raises WorkerLost if the process did not bring it on itself."""
    if status >= 0:
        return f"ended its process (status {status})"
    if (name := signal.Signals(-status).name) in _FROM_OUTSIDE:
        hint = ", perhaps for want of memory" if name == "SIGKILL" else ""
        raise WorkerLost(f"a worker process was killed ({name}){hint}")
    return f"crashed ({signal.strsignal(-status)})"


class _Job(NamedTuple):
    work: Callable[[Any], Any]
    tasks: Sequence[Any]
    gamble: float | None
    warm_up: Callable[[], object] | None

    def run(self, channel: Connection) -> None:
        global _is_contained
        _is_contained = True
        with _silenced() if self.gamble else contextlib.nullcontext():
            with contextlib.suppress(Exception):  # a task that fails so will tell
                if self.warm_up is not None:
                    self.warm_up()
            for task in self.tasks:
                signal.setitimer(signal.ITIMER_PROF, self.gamble or 0)
                try:
                    outcome = self.work(task)
                except Exception as error:  # noqa: BLE001 - it is raised in the owner
                    outcome = Raised.of(error)
                signal.setitimer(signal.ITIMER_PROF, 0)
                send(channel, outcome)


def send(channel: Connection, outcome: object) -> None:
    try:
        pickled = _NONE if outcome is None else cloudpickle.dumps(outcome)
    except Exception as error:  # noqa: BLE001 - pickling may raise anything
        pickled = cloudpickle.dumps(Raised.of(error))
    channel.send_bytes(pickled)


def _serve(channel: Connection) -> None:
    global _is_contained
    _is_contained = True  # even while it imports, for a file that verifies at import
    while True:
        packed = channel.recv_bytes()
        try:
            job = unpack(packed)
        except Exception as error:  # noqa: BLE001 - so may an import
            send(channel, Raised.of(error))
        else:
            send(channel, None)
            job.run(channel)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    errors = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    yield
    for descriptor in (1, 2):
        os.dup2(errors, descriptor)
    os.close(errors)


class _Copy:
    """A fork of the caller, for one job."""

    def __init__(self, pid: int, channel: Connection) -> None:
        self._pid = pid
        self.channel = self.leash = channel

    @classmethod
    def if_alone(cls, job: _Job) -> _Copy | None:
        if threading.active_count() > 1 or _native_threads() > 1:
            return None
        ours, theirs = Pipe()
        sys.stderr.flush()
        if (pid := os.fork()) == 0:
            ours.close()
            threading.Thread(target=_end_with, args=[theirs], daemon=True).start()
            live_as_worker(functools.partial(job.run, theirs))
        theirs.close()
        return cls(pid, ours)

    def end(self) -> int:
        os.kill(self._pid, signal.SIGKILL)
        status = os.waitpid(self._pid, 0)[1]
        self.channel.close()
        return os.waitstatus_to_exitcode(status)


def _native_threads() -> int:
    """Those that a fork would lose. numpy's BLAS ends its own before one, so make one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if (pid := os.fork()) == 0:
            os._exit(0)
    os.waitpid(pid, 0)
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
            outcome.set_result(Death(f"the kernel called exit({stop.code!r})"))
        except Exception as error:  # noqa: BLE001 - it is raised in the caller
            outcome.set_result(Raised.of(error))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(timeout)
    late = Death(f"the kernel did not finish in {timeout:g} s")
    return outcome.result() if outcome.done() else late
