"""Say where a user's samples or kernel failed, in place of a traceback."""

from __future__ import annotations

import contextlib
import inspect
import os
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.errors import SpmdError

Place = tuple[str, int]  # a file and a line
_FRAMEWORKS = ("torch", "jax", "jaxlib", "paddle")
_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent.parent) + os.sep,
    "<",
)


class BrokenSamples(SpmdError):
    """The samples or the kernel are at fault, so nothing is known of the rule."""

    place: Place | None = None

    @classmethod
    def at(cls, place: Place | None, message: str) -> BrokenSamples:
        broken = cls(message)
        broken.place = place
        return broken

    @classmethod
    def raised_in(cls, file: str, error: BaseException) -> BrokenSamples:
        """In place of a traceback: the cause, and the line that raised it."""
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, SystemExit):
            cause = f"it calls exit({error.code!r}), which would end the run"
        # pytest.importorskip raises Skipped.
        is_absent = is_missing_framework(error) or type(error).__name__ == "Skipped"
        kind = Unavailable if is_absent else cls
        return kind.at(place_of(error) or (_shown(file), 1), cause)


class NoKernel(BrokenSamples, NotImplementedError):
    """No kernel takes this call, which leaves it unverified."""


class Unavailable(NoKernel):
    """The kernel's framework or device is not on this machine."""


class TooLarge(BrokenSamples):
    """The call has more elements than the simulator takes."""


class LimitReached(SpmdError):
    """The simulator ran out of memory or time, so nothing is known of the rule."""


@contextlib.contextmanager
def users_code() -> Iterator[None]:
    """Around a kernel or a recipe. Its errors become BrokenSamples.

    So callers can tell a call that the kernel refuses from a fault of the simulator's own.
    """
    try:
        yield
    except (BrokenSamples, LimitReached):
        raise
    except NotImplementedError as error:
        raise NoKernel.at(place_of(error), str(error) or "it has no kernel") from error
    except Exception as error:
        if is_missing_framework(error):
            raise Unavailable(f"{error}: install it") from error
        raise BrokenSamples.at(place_of(error), brief(error)) from error


def is_missing_framework(error: BaseException) -> bool:
    return isinstance(error, ModuleNotFoundError) and error.name in _FRAMEWORKS


def is_out_of_memory(error: BaseException | None) -> bool:
    # torch's error for a full GPU is no MemoryError.
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"


def place_of(error: BaseException) -> Place | None:
    """The last line of the user's own code that ran."""
    lines = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code.co_filename, line) for frame, line in lines]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
    own = [(f, line) for f, line in places if not f.startswith(_NOT_THE_USERS)]
    return (_shown(own[-1][0]), own[-1][1]) if own else None


def place_of_function(function: Any) -> Place | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or code.co_filename.startswith(_NOT_THE_USERS):
        return None
    return _shown(code.co_filename), code.co_firstlineno


def brief(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines)[:300]}"


def _shown(file: str) -> str:
    path, here = Path(file).absolute(), Path.cwd()
    return str(path.relative_to(here)) if path.is_relative_to(here) else file
