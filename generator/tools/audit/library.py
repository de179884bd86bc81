"""Load a library of C++ rules so that its rules win over Paddle's of the same name.

Paddle's table keeps the first rule of a name, drops a second in silence, and cannot remove
one. So the only way to audit a mended ``p_norm`` without building Paddle is to change the
old entry's key in memory. This happens in a worker, never in the user's process.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

from spmd import SpmdError

_FACTORY = "3phi11distributed15SpmdRuleFactory"
_INSTANCE = f"_ZN{_FACTORY}8InstanceEv"
_GET_RULE = f"_ZNK{_FACTORY}11GetSpmdRuleERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"


class BadLibrary(SpmdError):
    """The library cannot be loaded, so nothing is known of its rules."""


class _String(ctypes.Structure):
    """libstdc++'s ``std::string``, which ``_GET_RULE`` names."""

    _fields_ = (
        ("text", ctypes.c_char_p),
        ("length", ctypes.c_size_t),
        ("buffer", ctypes.c_char * 16),
    )


def holds_stubs(library: Path) -> bool:
    """Whether it was built with ``--bodies``. Loading it reports what is wrong with the file."""
    try:
        return b"spmd.paddle.cpp\0" in library.read_bytes()
    except OSError:
        return False


def load_over(library: Path, paddle: Path, taken: Iterable[str]) -> None:
    """Free the ``taken`` names of the Paddle in that folder, and load the library."""
    try:
        _free(ctypes.CDLL(str(paddle / "libs/libphi_core.so")), taken)
        # Its functions must win too, where they are named as Paddle's are.
        ctypes.CDLL(str(library.resolve()), os.RTLD_DEEPBIND)
    except (OSError, AttributeError) as error:
        cause = str(error).removeprefix(f"{library.resolve()}: ")
        raise BadLibrary(cause) from None


def _free(phi: ctypes.CDLL, names: Iterable[str]) -> None:
    instance, get_rule = phi[_INSTANCE], phi[_GET_RULE]
    instance.restype = get_rule.restype = ctypes.c_void_p
    table = ctypes.c_void_p(instance())
    for name in map(str.encode, names):
        rule = get_rule(table, ctypes.byref(_String(name, len(name))))
        key = _String.from_address(rule - ctypes.sizeof(_String))  # of the same pair
        if key.length != len(name) or key.text != name:
            raise BadLibrary("this Paddle's table of rules has an unknown structure")
        key.length = 0
