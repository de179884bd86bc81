"""The ways in which a body can speak of a varying number of dimensions.

A frame is Python that a body would start with, and it is run as that: so the body means
what was fitted.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple

from .. import terms
from ..core.errors import SpmdError
from ..core.signature import Arg, Signature, python_name
from ..simulator.data import as_list
from .observations import Observation

Setup = tuple[tuple[str, str], ...]  # assignments

ELLIPSIS = "..."
HELPERS = {
    name: getattr(terms, name)
    for name in ("along", "letters", "normalize_axis", "normalize_axes", "reduced")
}
_VARIABLES = [
    "dims",
    "before",
    "after",
    "kept",
    "ones",
    "gone",
    "at",
    "other",
    "swapped",
]
_MOST_LEADING, _MOST_TRAILING = 2, 3


class Frame(NamedTuple):
    """``runs`` are expressions for some of the letters of the operand ``lead``.

    ``units`` divide those letters into the sets that are split alike. With ``...``, the
    lead has ``around`` letters before and after it. ``middle`` is the index of a dimension
    between two runs.
    """

    lead: int = 0
    setup: Setup = ()
    runs: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    around: tuple[int, int] | None = None
    middle: str = ""

    def evaluate(self, seen: Observation) -> dict[str, str] | None:
        """The value of each run and unit, or None if the body would refuse the call."""
        if self.middle and not seen.shapes[self.lead][0]:
            return None
        if self not in seen.memo:
            names = {**HELPERS, **arguments(seen)}
            try:
                exec(_compiled(self), names)  # noqa: S102 - the text is this module's
                seen.memo[self] = names["__values__"]
            except (SpmdError, TypeError, IndexError):
                seen.memo[self] = None
        return seen.memo[self]  # type: ignore[no-any-return]


def arguments(seen: Observation) -> dict[str, Any]:
    """What a body would be given, as far as it looks."""

    def spec(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(spec, value))
        shape = getattr(value, "shape", None)
        return value if shape is None else SimpleNamespace(shape=shape, ndim=len(shape))

    args = seen.variant.op.signature.args
    return {python_name(arg.name): spec(v) for arg, v in zip(args, seen.values)}


def unused_name(name: str, signature: Signature) -> str:
    taken = {python_name(arg.name) for arg in signature.args}
    while name in taken:
        name += "_"
    return name


def tensor_source(signature: Signature, operand: int) -> str:
    arg = signature.tensors[operand]
    return python_name(arg.name) + "[0]" * arg.is_list


def frames_for(signature: Signature, seen: Sequence[Observation]) -> Iterator[Frame]:
    """The simplest first."""
    ranks = {
        operand: [len(s.shapes[operand][0]) for s in seen]
        for operand in range(len(signature.tensors))
        if all(s.shapes[operand] for s in seen)
    }
    varying = [operand for operand in ranks if len(set(ranks[operand])) > 1]
    if not varying:
        yield Frame()
    widest = sorted(varying or ranks, key=lambda operand: -sum(ranks[operand]))[:1]
    for lead in dict.fromkeys(varying[:1] + widest) if varying else ():
        arounds = itertools.product(range(_MOST_LEADING + 1), range(_MOST_TRAILING + 1))
        for around in sorted(arounds, key=sum):
            if sum(around) <= min(ranks[lead]):
                yield Frame(lead, (), (ELLIPSIS,), (ELLIPSIS,), around)
    for lead in dict.fromkeys([*ranks][:1] + widest):
        yield from _with_axes(signature, seen, lead, ranks[lead])


def _with_axes(
    signature: Signature, seen: Sequence[Observation], lead: int, ranks: Sequence[int]
) -> Iterator[Frame]:
    ndim = f"{tensor_source(signature, lead)}.ndim"
    dims, before, after, kept, ones, gone, at, other, swapped = (
        unused_name(name, signature) for name in _VARIABLES
    )
    all_dims = dims, f"letters({ndim})"

    def reducing(axes: str) -> Frame:
        setup = (
            (f"{dims}, {kept}, {gone}", f"reduced({ndim}, {axes}, False)"),
            (ones, f"reduced({ndim}, {axes}, True)[1]"),
        )
        return Frame(lead, setup, (dims, kept, ones, gone), (kept, gone))

    if len(set(ranks)) > 1:
        yield Frame(lead, (all_dims, (ones, f'"1" * {ndim}')), (dims, ones), (dims,))
    single = []
    for arg in _axis_like(signature, seen, ranks):
        name = python_name(arg.name)
        if arg.is_list:
            yield reducing(name)
            order = f'"".join({dims}[i] for i in normalize_axes({name}, {ndim}))'
            yield Frame(lead, (all_dims, (kept, order)), (dims, kept), (dims,))
            continue
        single.append(name)
        # An axis that inserts a dimension counts among the output's.
        for span, width in ((ndim, ""), (ndim, " + 1"), (f"{ndim} + 1", "")):
            slices = f"{before}, {after}", f"{dims}[:{at}], {dims}[{at}{width}:]"
            setup = all_dims, (at, f"normalize_axis({name}, {span})"), slices
            runs = before, after
            yield Frame(lead, setup, runs, runs, None, name if width else "")
        if 0 in ranks:  # a scalar has no dimension for the axis to stand on
            yield reducing(f"[{name}]")
    for first, second in itertools.combinations(single, 2):
        pair = f"({dims}[i] for i in normalize_axes([{first}, {second}], {ndim}))"
        swap = f"{dims}.translate(str.maketrans({at} + {other}, {other} + {at}))"
        rest = f'{dims}.replace({at}, "").replace({other}, "")'
        steps = all_dims, (f"{at}, {other}", pair), (swapped, swap), (kept, rest)
        yield Frame(lead, steps, (dims, swapped, kept), (kept, at, other))


def _axis_like(
    signature: Signature, seen: Sequence[Observation], ranks: Sequence[int]
) -> Iterator[Arg]:
    """The attributes that vary, and are always within the rank."""
    for position, arg in enumerate(signature.args):
        values = [s.values[position] for s in seen]
        if (
            arg.type in ("int", "Scalar")
            and None not in values
            and len(set(values)) > 1
        ):
            items = ((i, r) for value, r in zip(values, ranks) for i in as_list(value))
            if all(type(i) is int and -r - 1 <= i <= r for i, r in items):
                yield arg


@functools.cache
def _compiled(frame: Frame) -> CodeType:
    lines = [f"{target} = {value}" for target, value in frame.setup]
    values = ", ".join(f"{name!r}: {name}" for name in {*frame.runs, *frame.units})
    return compile("\n".join([*lines, f"__values__ = {{{values}}}"]), "<frame>", "exec")
