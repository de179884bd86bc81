"""One worker per GPU, however many checks run at once: each context takes its memory."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
import tempfile
import time
from collections.abc import Iterator, Sequence

from .job import restart_clock
from .server import CAN_FORK
from .worker import Worker

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_SECONDS_BETWEEN_TRIES = 0.05


@contextlib.contextmanager
def device_worker(device: str) -> Iterator[Worker]:
    """A worker that has ``device`` to itself. ``"cuda"`` is whichever GPU is free first."""
    kind, _, index = device.partition(":")
    gpus = _visible_gpus() if kind in ("cuda", "gpu") else []
    choices = gpus[int(index) :][:1] if index else gpus
    with _first_free(choices or [device]) as taken:
        environment = {_VISIBLE: taken} if choices and not index else {}
        with Worker(environment=environment, is_fresh=True) as worker:
            yield worker


def _visible_gpus() -> list[str]:
    """Asking CUDA would start it in this process."""
    if _VISIBLE in os.environ:
        return list(filter(None, map(str.strip, os.environ[_VISIBLE].split(","))))
    return [str(n) for n in range(len(glob.glob("/dev/nvidia[0-9]*")))]


@contextlib.contextmanager
def _first_free(names: Sequence[str]) -> Iterator[str]:
    """Lock one of these devices. The system releases the lock however its holder ends."""
    if not CAN_FORK:  # then checks run one at a time
        yield names[0]
        return
    import fcntl  # POSIX only, as fork is

    for name in itertools.cycle(names):
        file = f"spmdgen-{os.getuid()}-device-{name.encode().hex()}.lock"
        flags = os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW
        with open(
            os.open(os.path.join(tempfile.gettempdir(), file), flags, 0o600)
        ) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                restart_clock()
                time.sleep(_SECONDS_BETWEEN_TRIES)
            else:
                yield name
                return
