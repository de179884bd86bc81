"""A new interpreter, with no threads and no user's code, from which workers are forked.

A fork copies the locks of a thread pool but not its threads, so the caller must not fork.
A new interpreter for each worker would import a framework again after every crash.
multiprocessing's own fork server runs the caller's script again, and outlives a SIGTERM.

Each worker has a leash: a socket on which the server reports its exit status, and whose
closing has the server kill it. So no worker outlives its owner, however the owner ends.

The server ends when its socket of requests is shut. Its signal handlers do nothing but wake
its loop: one that raised could land in a destructor, which would swallow the exception.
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
import struct
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from multiprocessing.connection import Connection, wait
from typing import NoReturn

from ...core.errors import SpmdError

CAN_FORK = hasattr(os, "fork")
# Slow to import, and start no thread until they are used. JAX is quick, and reads its
# settings at import, so it is left to the samples.
# Ours come first, since once Paddle is loaded, ml_dtypes takes most of a second to link.
_PRELOADABLE = ("spmd.verify", "spmd.discover", "numpy.random", "paddle", "torch")
_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "VECLIB")
}
# JAX would take most of a GPU's memory for the first worker that used it.
_DEFAULT_ENVIRONMENT = _ONE_THREAD | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
SECONDS_TO_IMPORT = 600  # for a framework or a user's files, on a busy machine
_SECONDS_TO_END = 60  # for a killed worker, whose server may be importing for another
_SECONDS_TO_STOP = 5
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
        self,
        main: Callable[[Connection], None],
        preload: Iterable[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.channel, their_channel = bounded_pipe()
        self.leash, their_leash = bounded_pipe()
        wanted = {"spmd.verify", "numpy.random", *preload, *sys.modules}
        flags = sum(1 << i for i, name in enumerate(_PRELOADABLE) if name in wanted)
        variables = {**_DEFAULT_ENVIRONMENT, **os.environ, **(environment or {})}
        try:
            with their_channel, their_leash:
                _request(flags, [their_channel.fileno(), their_leash.fileno()])
            self.pid: int = self.leash.recv()
            self.channel.send((os.getcwd(), sys.path, variables))
            self.channel.send(main)
        except (EOFError, OSError):
            self.channel.close()
            self.leash.close()
            raise WorkerLost("a worker was killed, or failed, as it started") from None

    def end(self) -> int:
        """Kill it, if it still runs, and give its exit status: minus a signal's number."""
        with self.channel, self.leash:
            with contextlib.suppress(OSError):
                self.leash.send(None)
            with contextlib.suppress(EOFError, OSError):
                if self.leash.poll(_SECONDS_TO_END):
                    return int(self.leash.recv())
            # The server is gone or stuck, and cannot kill it.
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            return -signal.SIGKILL


def bounded_pipe() -> tuple[Connection, Connection]:
    """On the first end, a read or a write that stalls raises OSError in the end."""
    ours, theirs = socket.socketpair()
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        limit = struct.pack("ll", SECONDS_TO_IMPORT, 0)
        ours.setsockopt(socket.SOL_SOCKET, option, limit)
    for end in (ours, theirs):
        end.setblocking(True)  # whatever socket.setdefaulttimeout has said
    return Connection(ours.detach()), Connection(theirs.detach())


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
    ours = [process for starter, process in _started if starter == os.getpid()]
    if _requests is not None:
        if ours:
            with contextlib.suppress(OSError):
                _requests.shutdown(socket.SHUT_RDWR)  # workers hold copies of it
        _requests.close()
        _requests = None
    for process in ours:
        for _ in range(2):
            try:
                process.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:  # it is importing a framework, or stopped
                process.kill()
    _started.clear()


def serve(descriptor: int) -> NoReturn:
    """The server's life: it ends when its owner does."""
    requests = socket.socket(fileno=descriptor)
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())  # which is sent each signal's number
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the owner hears of that as well
    for number in (signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    leashes: dict[int, Connection] = {}
    killed: set[int] = set()
    try:
        while True:
            held = {leashes[pid]: pid for pid in leashes.keys() - killed}
            ready = wait([requests, woken, *held])
            if woken in ready and signal.SIGTERM in woken.recv(4096):
                break
            for pid in (pid for leash, pid in held.items() if leash in ready):
                os.kill(pid, signal.SIGKILL)
                killed.add(pid)
            _reap(leashes)
            killed.intersection_update(leashes)
            if requests in ready:
                flags, passed, *_ = socket.recv_fds(requests, 1, 4)
                if not flags:
                    break
                _preload(flags[0])
                pid = _fork(passed, [requests, woken, waker, *leashes.values()])
                leashes[pid] = Connection(passed[1])
                with contextlib.suppress(OSError):
                    leashes[pid].send(pid)
    finally:
        _kill_all(leashes)
        os._exit(0)


def _fork(passed: list[int], unused: Iterable[socket.socket | Connection]) -> int:
    channel, leash, errors, shared = passed
    if (pid := os.fork()) == 0:
        try:
            signal.set_wakeup_fd(-1)
            for each in unused:
                each.close()
            os.close(leash)
            _become_worker(Connection(channel), errors, shared)
        finally:
            os._exit(1)  # or it would go on as a second server, and kill the others
    for theirs in (channel, errors, shared):
        os.close(theirs)
    return pid


def _reap(leashes: dict[int, Connection]) -> None:
    """Tell the owner of each worker that has ended."""
    for pid in list(leashes):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with leashes.pop(pid) as leash, contextlib.suppress(OSError):
                leash.send(os.waitstatus_to_exitcode(status))


def _kill_all(leashes: dict[int, Connection]) -> None:
    for pid in leashes:
        os.kill(pid, signal.SIGKILL)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while leashes and time.monotonic() < deadline:
        time.sleep(0.001)
        _reap(leashes)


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
