"""The way out for ops that no notation fits: a body gives the placements itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .errors import RuleError
from .mesh import Mesh
from .result import LocalAttributes, Result
from .signature import Arg, Signature
from .spec import Entry, TensorSpec, flatten

EntryLike = TensorSpec | Sequence[TensorSpec] | None


class Placed(NamedTuple):
    """What ``placed`` returns."""

    inputs: tuple[Entry, ...]
    outputs: tuple[Entry, ...]
    local: LocalAttributes | None


def placed(
    inputs: Iterable[EntryLike],
    outputs: Iterable[EntryLike],
    *,
    local: LocalAttributes | None = None,
) -> Placed:
    """An entry per tensor argument and per output, of the very op that was called.

    ``local`` takes a device's coordinate and gives the attributes that it must pass.
    """
    return Placed(_frozen(inputs), _frozen(outputs), local)


def checked_result(
    answer: Placed, signature: Signature, given: Sequence[Entry], mesh: Mesh
) -> Result:
    _check_side("input", answer.inputs, signature.tensors, mesh)
    _check_side("output", answer.outputs, signature.outputs, mesh)
    for arg, old, new in zip(signature.tensors, given, answer.inputs):
        if _shapes(old) != _shapes(new):
            raise RuleError(
                f"the body turns the shape of '{arg.name}'"
                f" from {_shapes(old)} into {_shapes(new)}"
            )
    return Result(answer.inputs, answer.outputs, mesh, answer.local)


def _frozen(entries: Iterable[EntryLike]) -> tuple[Entry, ...]:
    return tuple(tuple(e) if isinstance(e, Sequence) else e for e in entries)


def _shapes(entry: Entry) -> object:
    if isinstance(entry, tuple):
        return [tensor.shape for tensor in entry]
    return None if entry is None else entry.shape


def _check_side(
    side: str, entries: tuple[Entry, ...], args: tuple[Arg, ...], mesh: Mesh
) -> None:
    if len(entries) != len(args):
        names = ", ".join(arg.name for arg in args)
        raise RuleError(
            f"the body places {len(entries)} {side}(s), but the op has {len(args)} ({names})"
        )
    for arg, entry in zip(args, entries):
        tensors = flatten([entry])
        fits = entry is None or isinstance(entry, tuple) == arg.is_list
        if not fits or not all(isinstance(tensor, TensorSpec) for tensor in tensors):
            raise RuleError(f"the body gives {entry!r} for the {side} '{arg}'")
        if any(tensor.mesh is not mesh for tensor in tensors):
            raise RuleError(f"the body puts the {side} '{arg.name}' on another mesh")
