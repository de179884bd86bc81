"""A new interpreter, with no threads and no user's code, from which workers are forked.

A fork copies the locks of a thread pool but not its threads, so the caller must not fork.
A new interpreter for each worker would import a framework again after every crash.
multiprocessing's own fork server runs the caller's script again, and outlives a SIGTERM.

Each worker has a leash: a socket on which the server reports its exit status, and whose
closing has the server kill it. So no worker outlives its owner, however the owner ends.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import faulthandler
import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn

from ...core.errors import SpmdError

CAN_FORK = hasattr(os, "fork")
# Slow to import, and start no thread until they are used. JAX is quick, and reads its
# settings at import, so it is left to the samples.
_PRELOADABLE = ("paddle", "torch")
_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "VECLIB")
}
_PR_SET_PDEATHSIG = 1
_START = (
    "import sys; sys.path[:] = sys.argv[2:];"
    f" from {__name__} import serve; serve(int(sys.argv[1]))"
)

_requests: socket.socket | None = None  # workers share their owner's server
_started: list[tuple[int, subprocess.Popen[bytes]]] = []  # with the starter's pid
_lock = threading.Lock()


class WorkerLost(SpmdError):
    """A process ended through no fault of a kernel, so nothing is known of the rule."""


class Child:
    """A worker process. It runs ``main``, which talks to the owner on ``channel``."""

    def __init__(
        self, main: Callable[[Connection], None], preload: Iterable[str] = ()
    ) -> None:
        self.channel, their_channel = Pipe()
        self.leash, their_leash = Pipe()
        wanted = {*preload, *sys.modules}
        flags = sum(1 << i for i, name in enumerate(_PRELOADABLE) if name in wanted)
        with their_channel, their_leash:
            _request(flags, [their_channel.fileno(), their_leash.fileno()])
        try:
            self.pid: int = self.leash.recv()
            self.channel.send((os.getcwd(), sys.path, _ONE_THREAD | dict(os.environ)))
            self.channel.send(main)
        except (EOFError, OSError):
            raise WorkerLost("a worker was killed, or failed, as it started") from None

    def end(self) -> int:
        """Kill it, if it still runs, and give its exit status: minus a signal's number."""
        with self.channel, self.leash:
            with contextlib.suppress(OSError):
                self.leash.send(None)
            try:
                return int(self.leash.recv())
            except (EOFError, OSError):  # the server is gone, and cannot kill it
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self.pid, signal.SIGKILL)
                return -signal.SIGKILL


def _request(flags: int, descriptors: list[int]) -> None:
    global _requests
    with _lock, open(os.devnull, "wb") as nowhere:
        errors = 2 if sys.__stderr__ else nowhere.fileno()
        if _requests is None or wait([_requests], 0):  # it reads as ready once closed
            _requests = _start()
        # One byte, so that the requests of several processes cannot interleave.
        passed = [*descriptors, errors, _requests.fileno()]
        socket.send_fds(_requests, [bytes([flags])], passed)


def _start() -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=dict(os.environ) | _ONE_THREAD,
        )
    _started.append((os.getpid(), process))
    return ours


@atexit.register
def stop_server() -> None:
    """End the server that this process started, and every worker with it."""
    global _requests
    while _started:
        starter, process = _started.pop()
        if starter == os.getpid():
            process.terminate()
            process.wait()
    if _requests is not None:
        _requests.close()
        _requests = None


def serve(descriptor: int) -> NoReturn:
    """The server's life: it ends when its owner does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the owner hears of that as well
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    requests = socket.socket(fileno=descriptor)
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker.fileno())
    leashes: dict[int, Connection] = {}
    try:
        while True:
            ready = wait([requests, woken, *leashes.values()])
            if woken in ready:
                woken.recv(4096)
            _reap(leashes, ready)
            if requests in ready:
                flags, passed, *_ = socket.recv_fds(requests, 1, 4)
                if not flags:
                    break
                _preload(flags[0])
                channel, leash, errors, shared = passed
                if (pid := os.fork()) == 0:
                    signal.set_wakeup_fd(-1)
                    for unused in (requests, woken, waker):
                        unused.close()
                    for other in leashes.values():
                        other.close()
                    os.close(leash)
                    _become_worker(Connection(channel), errors, shared)
                leashes[pid] = Connection(leash)
                for theirs in (channel, errors, shared):
                    os.close(theirs)
                with contextlib.suppress(OSError):
                    leashes[pid].send(pid)
    finally:
        _reap(leashes, list(leashes.values()))
        os._exit(0)


def _reap(leashes: dict[int, Connection], pulled: Sequence[object]) -> None:
    for pid, leash in list(leashes.items()):
        if leash in pulled:
            os.kill(pid, signal.SIGKILL)
        ended, status = os.waitpid(pid, 0 if leash in pulled else os.WNOHANG)
        if ended:
            with leashes.pop(pid), contextlib.suppress(OSError):
                leash.send(os.waitstatus_to_exitcode(status))


def _preload(flags: int) -> None:
    for i, name in enumerate(_PRELOADABLE):
        if flags & 1 << i and name not in sys.modules:
            # A worker that needs it will try again, and report why it cannot.
            with warnings.catch_warnings(), contextlib.suppress(ImportError, OSError):
                warnings.simplefilter("ignore")
                os.environ.setdefault("GLOG_minloglevel", "2")
                importlib.import_module(name)
    gc.freeze()  # or each worker's first collection copies every page of the heap


def _become_worker(channel: Connection, errors: int, shared: int) -> NoReturn:
    global _requests
    _requests = socket.socket(fileno=shared)
    os.dup2(errors, 2)

    def main() -> None:
        folder, sys.path[:], environment = channel.recv()
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        importlib.invalidate_caches()
        channel.recv()(channel)

    live_as_worker(main)


def live_as_worker(main: Callable[[], None]) -> NoReturn:
    """The rest of a forked process's life. Its parent's exit handlers are not its to run."""
    import resource  # POSIX only, as fork is

    status = 1
    try:
        for number in (signal.SIGTERM, signal.SIGCHLD, signal.SIGPROF):
            signal.signal(number, signal.SIG_DFL)
        if sys.platform == "linux":  # even if its parent is killed outright
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        gc.set_threshold(50_000)  # most of what a worker builds lives on in its caches
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(2, 1)  # what a user's code prints must not mix with the results
        sys.stdout = sys.stderr
        main()
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        os._exit(status)
