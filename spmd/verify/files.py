"""Import a user's samples files, and say where they fail."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..runtime.body import SHIPPED_RULES
from ..runtime.loader import import_file
from ..simulator.errors import BrokenSamples
from .declarations import BrokenFile, Declarations

_QUOTED = re.compile(r"""["'](\w+)["']""")
# A decorator's leading names, and then a sign that more names are computed.
_DECLARATION = re.compile(
    r"""\b(?:samples|kernel_of|answers)\(\s*((?:["']\w+["'][\s,]*)*)([*#]|\w+\b(?!\s*=))?"""
)


def user_declarations(rules: str | Path | None) -> Declarations:
    """A file that fails to import is kept in ``broken``, and fails only its own ops."""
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
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # noqa: BLE001 - such as exit()
            fault = BrokenSamples.raised_in(str(file), error)
            declared.broken.append(BrokenFile(fault, _ops_named_in(file)))
    _give_addresses(declared, folder.resolve())
    return declared


def _ops_named_in(file: Path) -> frozenset[str]:
    """Read from its text, which need not even parse."""
    names = {file.name.removesuffix("_samples.py")}
    with contextlib.suppress(OSError):
        text = (
            file.read_bytes().decode(errors="replace").replace("\0", "")
        )  # UTF-16 too
        for literals, computed in _DECLARATION.findall(text):
            names.update(_QUOTED.findall(text if computed else literals))
    return frozenset(names)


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
