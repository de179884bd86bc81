"""The ways in which a body can name a varying number of dimensions.

A scheme is the assignments that a body starts with, such as ``dims = letters(x.ndim)``.
Each of its variables holds a *run*: the letters of some dimensions in a row.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...core.errors import SpmdError
from ...core.operands import leaves
from ...core.signature import Arg, Signature
from ..body.expressions import (
    Const,
    Expr,
    ForEach,
    Variable,
    builtin,
    from_spmd,
    from_terms,
    lift,
    new_variable,
    parameter,
    rank_of,
)
from ..body.statements import Assignment, execute
from ..observe.observations import Observation

ELLIPSIS = "..."
_MOST_LEADING, _MOST_TRAILING = 2, 3  # letters beside an ellipsis


@dataclass(frozen=True, eq=False)
class Scheme:
    """Names the dimensions of the operand ``lead``. Each is built once, so ``is`` compares.

    ``runs`` may stand in terms. ``units`` are the runs that are split alike, each with a
    phrase for it, in which ``{}`` is the lead's name.
    """

    lead: int = 0
    setup: tuple[Assignment, ...] = ()
    runs: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    around: tuple[int, int] | None = None  # the lead's letters before and after ``...``
    axis: Variable | None = None  # the dimension that lies between two runs
    reduces: Expr | None = None  # the axes, where the runs come from ``reduced``

    def runs_in(self, seen: Observation) -> Mapping[str, str] | None:
        """The letters of each run and unit, or None if the body would refuse the call."""
        if self not in seen.runs:
            seen.runs[self] = self._evaluate(seen)
        return seen.runs[self]

    def _evaluate(self, seen: Observation) -> Mapping[str, str] | None:
        if self.axis and not seen.shapes[self.lead][0]:
            return None
        scope = dict(seen.arguments)
        try:
            execute(self.setup, scope)
        except (SpmdError, TypeError, IndexError):
            return None
        return {name: scope[name] for name in {*self.runs, *self.units} - {ELLIPSIS}}


FIXED_RANKS = Scheme()


def schemes_for(signature: Signature, seen: Sequence[Observation]) -> Iterator[Scheme]:
    """Those that might fit the calls, the simplest first."""
    ranks = {
        operand: [len(s.shapes[operand][0]) for s in seen]
        for operand in range(len(signature.tensors))
        if all(s.shapes[operand] for s in seen)
    }
    varying = [operand for operand in ranks if len(set(ranks[operand])) > 1]
    if not varying:
        yield FIXED_RANKS
    widest = sorted(varying or ranks, key=lambda operand: -sum(ranks[operand]))[:1]
    for lead in dict.fromkeys(varying[:1] + widest) if varying else ():
        arounds = itertools.product(range(_MOST_LEADING + 1), range(_MOST_TRAILING + 1))
        for around in sorted(arounds, key=sum):
            if sum(around) <= min(ranks[lead]):
                yield _ellipsis(lead, around)
    for lead in dict.fromkeys([*ranks][:1] + widest):
        yield from _with_axes(_namer(signature, lead), seen, ranks[lead])


def _with_axes(
    namer: _Namer, seen: Sequence[Observation], ranks: Sequence[int]
) -> Iterator[Scheme]:
    if len(set(ranks)) > 1:
        yield namer.every_dimension
    axes = list(_axis_like(namer.signature, seen, ranks))
    for arg in axes:
        reduction, *others = namer.by_axes[arg]
        if arg.is_list:
            yield reduction
        yield from others
        if 0 in ranks and not arg.is_list:  # a scalar has no dimension for the axis
            yield reduction
    for pair in itertools.combinations([arg for arg in axes if not arg.is_list], 2):
        yield namer.by_pair[pair]


def _axis_like(
    signature: Signature, seen: Sequence[Observation], ranks: Sequence[int]
) -> Iterator[Arg]:
    """The attributes that vary, and are always within the rank."""
    for position, arg in enumerate(signature.args):
        values = [s.values[position] for s in seen] if _may_be_axis(arg) else []
        if None not in values and len(set(values)) > 1:
            items = ((i, r) for value, r in zip(values, ranks) for i in leaves([value]))
            if all(type(i) is int and -r - 1 <= i <= r for i, r in items):
                yield arg


def _may_be_axis(arg: Arg) -> bool:
    return arg.type in ("int", "Scalar")


@functools.cache
def _ellipsis(lead: int, around: tuple[int, int]) -> Scheme:
    before, after = around
    where = "inner" if before and after else "trailing" if before else "leading"
    phrase = f"the {where} dimensions of {{}}" if any(around) else _EVERY
    return Scheme(lead, (), (ELLIPSIS,), {ELLIPSIS: phrase}, around)


_EVERY, _OTHERS = "every dimension of {}", "the other dimensions of {}"


class _Namer:
    """The schemes that give letters to the dimensions of one operand."""

    def __init__(self, signature: Signature, lead: int) -> None:
        self.signature, self._lead = signature, lead
        self._rank = rank_of(signature.tensors[lead])
        self._dims = self._variable("dims")
        self._all = _assign(from_spmd("letters")(self._rank), self._dims)
        ones = self._variable("ones")
        self.every_dimension = self._scheme(
            [self._all, _assign(Const("1") * self._rank, ones)],
            [self._dims, ones],
            {self._dims: _EVERY},
        )
        axes = list(filter(_may_be_axis, signature.args))
        self.by_axes = {arg: list(self._by_axes(arg)) for arg in axes}
        self.by_pair = {p: self._by_pair(*p) for p in itertools.combinations(axes, 2)}

    def _by_axes(self, arg: Arg) -> Iterator[Scheme]:
        """The reduction comes first."""
        rank, value = self._rank, parameter(arg)
        yield self._reduction(value if arg.is_list else lift([value]))
        if arg.is_list:
            moved = self._variable("moved")
            order = Const("").dot("join")(self._letters_at(value))
            setup = [self._all, _assign(order, moved)]
            yield self._scheme(setup, [self._dims, moved], {self._dims: _EVERY})
            return
        yield self._beside(value, rank, is_between=False)
        yield self._beside(value, rank, is_between=True)
        # An axis that inserts a dimension counts among the output's.
        yield self._beside(value, rank + 1, is_between=False)

    def _reduction(self, axes: Expr) -> Scheme:
        kept, gone, ones = map(self._variable, ("kept", "gone", "ones"))
        reduced = from_terms("reduced")
        setup = (
            _assign(reduced(self._rank, axes, False), self._dims, kept, gone),
            _assign(reduced(self._rank, axes, True).item(1), ones),
        )
        runs = self._dims.name, kept.name, ones.name, gone.name
        units = {kept.name: _OTHERS, gone.name: "the chosen axes of {}"}
        return Scheme(self._lead, setup, runs, units, reduces=axes)

    def _beside(self, axis: Variable, rank: Expr, is_between: bool) -> Scheme:
        at, before, after = map(self._variable, ("at", "before", "after"))
        setup = (
            self._all,
            _assign(from_spmd("normalize_axis")(axis, rank), at),
            _assign(self._dims.between(None, at), before),
            _assign(self._dims.between(at + 1 if is_between else at, None), after),
        )
        units = {
            before.name: "the dimensions of {} before the axis",
            after.name: "the dimensions of {} "
            + ("after the axis" if is_between else "from the axis on"),
        }
        runs = before.name, after.name
        return Scheme(self._lead, setup, runs, units, axis=axis if is_between else None)

    def _by_pair(self, first: Arg, second: Arg) -> Scheme:
        dims = self._dims
        at, other, swapped, kept = map(
            self._variable, ("at", "other", "swapped", "kept")
        )
        table = builtin("str").dot("maketrans")(at + other, other + at)
        setup = [
            self._all,
            _assign(
                self._letters_at(lift([parameter(first), parameter(second)])), at, other
            ),
            _assign(dims.dot("translate")(table), swapped),
            _assign(dims.dot("replace")(at, "").dot("replace")(other, ""), kept),
        ]
        units = {
            kept: _OTHERS,
            at: "the first axis of {}",
            other: "the second axis of {}",
        }
        return self._scheme(setup, [dims, swapped, kept], units)

    def _letters_at(self, axes: Expr) -> Expr:
        i = self._variable("i")
        normal = from_terms("normalize_axes")(axes, self._rank)
        return ForEach(self._dims.item(i), i, normal)

    def _scheme(
        self,
        setup: Sequence[Assignment],
        runs: Sequence[Variable],
        units: Mapping[Variable, str],
    ) -> Scheme:
        phrases = {unit.name: phrase for unit, phrase in units.items()}
        return Scheme(self._lead, tuple(setup), tuple(r.name for r in runs), phrases)

    def _variable(self, name: str) -> Variable:
        return new_variable(name, self.signature.args)


_namer = functools.lru_cache(maxsize=64)(_Namer)


def _assign(value: Expr, *targets: Variable) -> Assignment:
    return Assignment(tuple(target.name for target in targets), value)
