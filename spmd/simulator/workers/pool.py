"""Spread tasks over the cores."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from .job import Notice, Raised, report_to, send
from .pickler import pack, unpack
from .server import CAN_FORK, SECONDS_TO_IMPORT, Child, WorkerLost
from .worker import how_it_ended

_Outcome = TypeVar("_Outcome")
_SECONDS_OF_SILENCE = (
    1.5 * SECONDS_TO_IMPORT
)  # a job that runs kernels reports far sooner


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def run_all(
    work: Callable[[str], _Outcome],
    names: Sequence[str],
    jobs: int,
    preload: Iterable[str] = (),
) -> Iterator[_Outcome]:
    """``work(name)`` for each name, in the order in which they finish.

    Each process unpickles ``work`` once, so it may keep state, such as a Worker. Even one
    job runs apart from the caller, whose output and exit status no import can then touch.
    """
    if not CAN_FORK:
        for name in names:
            with contextlib.redirect_stdout(sys.stderr):
                outcome = work(name)
            yield outcome
        return
    packed, waiting = pack(work), list(reversed(names))
    busy: dict[Child, str] = {}
    deadlines: dict[Child, float] = {}

    def assign(child: Child) -> None:
        busy[child] = waiting.pop()
        deadlines[child] = time.monotonic() + _SECONDS_OF_SILENCE
        with contextlib.suppress(OSError):  # if it is dead, reading tells how
            child.channel.send((packed, busy[child]))

    try:
        for _ in range(min(jobs, len(names))):
            assign(Child(_serve, preload))
        while busy:
            first = min(busy, key=deadlines.__getitem__)
            ends = [end for c in busy for end in (c.channel, c.leash)]
            if not (ready := wait(ends, max(deadlines[first] - time.monotonic(), 0))):
                raise WorkerLost(
                    f"while '{busy[first]}' was checked, a body or a samples file did"
                    f" not finish in {_SECONDS_OF_SILENCE:g} s"
                )
            child = next(c for c in busy if c.channel in ready or c.leash in ready)
            try:
                if child.channel not in ready:
                    raise EOFError
                outcome = child.channel.recv()
            except (EOFError, OSError):
                name, cause = busy.pop(child), how_it_ended(child.end())
                raise WorkerLost(
                    f"while '{name}' was checked, a body or a samples file {cause}"
                ) from None
            if outcome is Notice.ALIVE:
                deadlines[child] = time.monotonic() + _SECONDS_OF_SILENCE
                continue
            if isinstance(outcome, Raised):
                raise outcome.again()
            if waiting:
                assign(child)
            else:
                del busy[child]
                child.end()
            yield outcome
    finally:
        for child in busy:
            child.end()


def _serve(channel: Connection) -> None:
    work = None
    report_to(channel, _SECONDS_OF_SILENCE)
    while True:
        packed, name = channel.recv()
        try:
            work = work or unpack(packed)
            outcome = work(name)
        except Exception as error:  # noqa: BLE001 - it is raised in the owner
            outcome = Raised.of(error)
        send(channel, outcome)
