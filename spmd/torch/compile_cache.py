"""Key ``torch.compile``'s disk cache by the registered rules.

Its key is the graph before DTensor has had its say, so a mended rule would go on running as it
was first compiled.
"""

from __future__ import annotations

import functools
import hashlib
import re
from pathlib import Path
from types import FunctionType

import torch

from ..op import Op
from ..sharding.captured import CapturedState
from .matching import Names
from .private import OpOverload

_PACKAGE = Path(__file__).parent.parent
_TAG = re.compile(r"\+spmdgen-\w+")
_digests: dict[str, str] = {}  # by torch op


def note(overload: OpOverload, op: Op, names: Names) -> None:
    """Record all that decides how a registered op is sharded."""
    body, binding = op.bound
    captured = CapturedState([body], torch.nn.Module)
    functions = captured.find(lambda value: isinstance(value, FunctionType))
    files = {Path(function.__code__.co_filename) for function in functions}
    plain = captured.find(lambda value: isinstance(value, (tuple, list, dict)))
    described = [
        _own_source(),
        (op.signature, op.rule, op.defaults, binding, names),
        sorted((f.__qualname__, f.__code__.co_firstlineno) for f in functions),
        [file.read_bytes() for file in sorted(files) if file.is_file()],
        sorted(
            _stable(value) for value in (*plain, *(s.value for s in captured.slots))
        ),
        [_stable(function.__code__.co_consts) for function in functions[:1]],
    ]
    _digests[str(overload)] = _digest(described)
    apply()


def apply() -> None:
    """Add the registrations to the cache's tag, and keep what the user has put there."""
    config = torch.compiler.config
    own = f"+spmdgen-{_digest(sorted(_digests.items()))}"
    config.cache_key_tag = _TAG.sub("", config.cache_key_tag) + own


@functools.cache
def _own_source() -> str:
    parts = "core", "engine", "rules", "runtime", "sharding", "torch"
    files = [file for part in parts for file in (_PACKAGE / part).rglob("*.py")]
    return _digest(
        [file.read_bytes() for file in sorted([*files, _PACKAGE / "terms.py"])]
    )


def _stable(value: object) -> str:
    """A value as text, without the addresses that differ from run to run."""
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
