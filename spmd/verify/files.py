"""Import a user's samples files, and say where they fail."""

from __future__ import annotations

import functools
import inspect
import os
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import SpmdError
from ..runtime.body import SHIPPED_RULES
from ..runtime.loader import import_file
from .declarations import Declarations

Place = tuple[str, int]  # a file and a line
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
        return cls.at(place_of(error) or (_shown(file), 1), cause)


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


def user_declarations(rules: str | Path | None) -> Declarations:
    declared = Declarations()
    if rules is None:
        return declared
    folder = Path(rules)
    for file in sorted(folder.rglob("*_samples.py")):
        inside = file.relative_to(folder)
        if any(part.startswith(".") for part in inside.parts):
            continue
        try:
            declared.collect(import_file(folder, inside))
        except (Exception, SystemExit) as error:
            raise BrokenSamples.raised_in(str(file), error) from error
    _give_addresses(declared, folder.resolve())
    return declared


def shipped_declarations() -> Declarations:
    """The catalogue's samples, which lie beside its bodies as a user's do."""
    return _imported(Path(SHIPPED_RULES).resolve())


class _Addressed:
    """A function of a samples file. Another process gets it by importing the same files.

    So it need not be picklable, and finds whatever the files set up or registered.
    """

    def __init__(self, function: Callable[..., Any], *address: Any) -> None:
        self.__wrapped__ = function
        self._address = address

    def __call__(self, *args: Any) -> Any:
        return self.__wrapped__(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, self._address


def _give_addresses(declared: Declarations, folder: Path) -> None:
    for op, kernel in declared.kernels.items():
        declared.kernels[op] = _Addressed(kernel, folder, op, None, "kernel")
    for op, groups in declared.samples.items():
        for i, group in enumerate(groups):
            calls = _Addressed(group.calls, folder, op, i, "calls")
            own = group.kernel and _Addressed(group.kernel, folder, op, i, "kernel")
            groups[i] = replace(group, calls=calls, kernel=own)


def _find(folder: Path, op: str, group: int | None, field: str) -> Any:
    declared = _imported(folder)
    if group is None:
        return declared.kernels[op]
    return getattr(declared.samples[op][group], field)


_imported = functools.cache(user_declarations)
