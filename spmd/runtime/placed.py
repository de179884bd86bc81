"""The way out for ops that no notation fits: a body gives the placements itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..core.errors import RuleError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.result import LocalAttributes, Result
from ..core.signature import Arg, Signature
from ..core.spec import Operand, TensorSpec
from ..engine import BoundCall, Frame, Notation, notation
from ..terms import letters

OperandLike = TensorSpec | Sequence[TensorSpec] | None


class Placed(NamedTuple):
    """What ``placed`` returns."""

    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    local: LocalAttributes | None
    mutates: tuple[int | str, ...]


def placed(
    inputs: Iterable[OperandLike],
    outputs: Iterable[OperandLike],
    *,
    local: LocalAttributes | None = None,
    mutates: Iterable[int | str] = (),
) -> Placed:
    """State a call's answer, with an entry per tensor argument and per output.

    The entries are those of the op that was called, even if it is a gradient.
    ``local`` takes a device's coordinate and gives the attributes that it must pass.
    ``mutates`` names the arguments that the kernel writes, which lie afterwards as ``inputs`` says.
    """
    written = (mutates,) if isinstance(mutates, str) else tuple(mutates)
    return Placed(_frozen(inputs), _frozen(outputs), local, written)


def bind_placed(
    answer: Placed, frame: Frame, signature: Signature, given: Sequence[Operand]
) -> BoundCall:
    mesh = leaves(given)[0].mesh
    _check_side("input", answer.inputs, signature.tensors, mesh)
    _check_side("output", answer.outputs, signature.outputs, mesh)
    for arg, old, new in zip(signature.tensors, given, answer.inputs):
        if _shapes(old) != _shapes(new):
            raise RuleError(
                f"the body turns the shape of '{arg.name}'"
                f" from {_shapes(old)} into {_shapes(new)}"
            )
    stated = Result(answer.inputs, answer.outputs, mesh, answer.local)
    return BoundCall(frame, _all_whole(answer), given, stated=stated)


def _all_whole(answer: Placed) -> Notation:
    """The notation that gives the answer's shapes, and shards nothing."""
    sizes = sorted({n for t in leaves(answer.inputs + answer.outputs) for n in t.shape})
    labels = dict(zip(sizes, letters(len(sizes))))

    def term(entry: Operand) -> str | None:
        if isinstance(entry, tuple):
            return f"[{','.join(map(str, map(term, entry)))}]" if entry else None
        return entry and "".join([labels[size] for size in entry.shape])

    return notation(
        list(map(term, answer.inputs)),
        list(map(term, answer.outputs)),
        sizes={label: size for size, label in labels.items()},
        shard="",
        mutates=answer.mutates,
        as_is=True,
    )


def _frozen(entries: Iterable[OperandLike]) -> tuple[Operand, ...]:
    return tuple(tuple(e) if isinstance(e, Sequence) else e for e in entries)


def _shapes(entry: Operand) -> object:
    if isinstance(entry, tuple):
        return [tensor.shape for tensor in entry]
    return None if entry is None else entry.shape


def _check_side(
    side: str, entries: tuple[Operand, ...], args: tuple[Arg, ...], mesh: Mesh
) -> None:
    if len(entries) != len(args):
        names = ", ".join(arg.name for arg in args)
        raise RuleError(
            f"the body places {len(entries)} {side}(s), but the op has {len(args)} ({names})"
        )
    for arg, entry in zip(args, entries):
        tensors = leaves([entry])
        fits = entry is None or isinstance(entry, tuple) == arg.is_list
        if not fits or not all(isinstance(tensor, TensorSpec) for tensor in tensors):
            raise RuleError(f"the body gives {entry!r} for the {side} '{arg}'")
        if any(tensor.mesh is not mesh for tensor in tensors):
            raise RuleError(f"the body puts the {side} '{arg.name}' on another mesh")
