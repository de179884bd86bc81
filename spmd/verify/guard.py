"""Run tasks in a forked child, since a raw kernel may crash or hang on a wrong piece."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection
from typing import NamedTuple, NoReturn, TypeVar

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")


class Death(NamedTuple):
    cause: str


def guarded(
    work: Callable[[_Task], _Outcome],
    tasks: Sequence[_Task],
    timeout: float,
    gamble: float | None = None,
) -> Generator[_Outcome | Death, None, None]:
    """An outcome per task, in order. After a death, a new child takes the next task.

    ``gamble`` is for tasks that are expected to fail: they run in silence, and get that
    many seconds of processor time, which unlike ``timeout`` does not depend on the load.
    """
    if not hasattr(os, "fork"):
        yield from map(work, tasks)
        return
    done = 0
    while done < len(tasks):
        reader, writer = multiprocessing.Pipe(duplex=False)
        sys.stdout.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # idle threads of BLAS
            child = os.fork()
        if child == 0:
            reader.close()
            _serve(work, tasks[done:], writer, gamble)
        writer.close()
        is_late = False
        try:
            while done < len(tasks):
                if is_late := not reader.poll(timeout):
                    break
                outcome = reader.recv()
                done += 1
                yield outcome
        except (EOFError, OSError):
            pass
        finally:
            reader.close()
            os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if done < len(tasks):
            done += 1
            yield Death(_cause(status, timeout if is_late else None))


def _cause(status: int, timeout: float | None) -> str:
    if timeout is not None:
        return f"the kernel did not finish in {timeout:g} s"
    if status < 0:
        return f"the kernel crashed ({signal.strsignal(-status)})"
    return f"the kernel ended its process (status {status})"


def _serve(
    work: Callable[[_Task], _Outcome],
    tasks: Sequence[_Task],
    writer: Connection,
    gamble: float | None,
) -> NoReturn:
    import resource  # POSIX only, as fork is

    status = 1
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if gamble:
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.dup2(2, 1)  # what a kernel prints must not mix with the results
        for task in tasks:
            signal.setitimer(signal.ITIMER_PROF, gamble or 0)
            outcome = work(task)
            sys.stdout.flush()
            writer.send(outcome)
        status = 0
    finally:
        os._exit(status)  # the parent's exit handlers are not ours to run
