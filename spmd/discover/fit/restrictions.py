"""Each way in which calls may differ from the samples, with the guards that would limit it."""

from __future__ import annotations

import enum
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.operands import leaves
from ...core.signature import Arg
from ...core.spec import Shape
from ...variations import Variant
from ...variations.variant import Spot
from ..body.emitter import source_of
from ..body.expressions import (
    Expr,
    ForEach,
    Imported,
    Not,
    builtin,
    new_variable,
    parameter,
    rank_of,
    shape_of,
    size_of,
)
from ..body.guards import (
    Forbidden,
    Guard,
    Integers,
    LengthIn,
    OneOf,
    Presence,
    RankAtLeast,
    RankIn,
)
from ..observe.observations import arguments_of

NUMBER_TYPES = ("int", "float", "Scalar")
_MOST_COMPARED = 6  # of the first tensors, with which each other one is compared


class Aspect(enum.IntEnum):
    """What a restriction is about. They are loosened in this order."""

    COINCIDENCE = enum.auto()  # sizes that are equal in the samples, but need not be
    NUMBER = enum.auto()
    AXIS = enum.auto()
    SWITCH = enum.auto()  # a flag, a string, or whether an optional is given
    RANK = enum.auto()
    SHAPE = enum.auto()  # a relation between shapes that the usual calls all have
    WEIGHT = enum.auto()  # a weight's shape: loosened only if the body gets no longer

    @property
    def is_of_values(self) -> bool:
        return self in (Aspect.NUMBER, Aspect.AXIS, Aspect.SWITCH)


@dataclass(frozen=True, eq=False)
class Restriction:
    """``guards`` go from one that admits only what the samples show to the loosest.

    None admits everything. ``position`` is that of the argument whose value or rank it is.
    """

    aspect: Aspect
    guards: tuple[Guard | None, ...]
    position: int | None = None


def restrictions_for(
    examples: Sequence[Variant], usual: Sequence[Variant]
) -> list[Restriction]:
    """``usual`` are valid calls in which nothing was made to broadcast."""
    relations = _Relations(examples, usual)
    found = [
        *_of_values(examples),
        *relations.of_ranks(),
        *relations.of_shapes(),
        *relations.of_multiples(),
        *relations.of_equal_sizes(),
        *_of_lengths(examples),
        *_of_indices(examples),
        *_of_one_tensor(examples),
    ]
    distinct = {(r.aspect, r.guards): r for r in found}
    return sorted(distinct.values(), key=lambda restriction: restriction.aspect)


def unequal(args: Sequence[Arg], left: Expr, right: Expr) -> Forbidden:
    message = f"{source_of(left)} must equal {source_of(right)}"
    return Forbidden(tuple(args), left.compare("!=", right), message)


def _of_values(examples: Sequence[Variant]) -> Iterator[Restriction]:
    op = examples[0].op
    for position, arg in enumerate(op.signature.args):
        values = [example.values[position] for example in examples]
        given = list(dict.fromkeys(value for value in values if value is not None))
        if arg.optional and (not given or None not in values):
            guard = Presence(arg, bool(given))
            yield Restriction(Aspect.SWITCH, (guard, None), position)
        if arg.type == "Tensor":
            if arg.is_list and given:
                lengths = tuple(sorted({len(value) for value in given}))
                yield Restriction(Aspect.RANK, (LengthIn(arg, lengths), None))
            continue
        choices = (*given, None) if arg.optional or None in values else tuple(given)
        shown = OneOf(arg, choices)
        is_numeric = all(type(item) in (int, float) for item in leaves(given))
        if arg.type == "bool" and not arg.is_list:
            guards = (shown, None) if len(given) < 2 else (None,)
            yield Restriction(Aspect.SWITCH, guards, position)
        elif arg.type in NUMBER_TYPES and is_numeric:
            aspect = Aspect.AXIS if position in examples[0].axes else Aspect.NUMBER
            first = [shown] if given else []
            yield Restriction(aspect, (*first, *_bounds(arg, given), None), position)
        elif arg.name in op.defaults and op.defaults[arg.name] not in choices:
            wider = OneOf(arg, (*choices, op.defaults[arg.name]))
            yield Restriction(Aspect.SWITCH, (shown, wider), position)
        else:
            yield Restriction(Aspect.SWITCH, (shown,), position)


def _bounds(arg: Arg, given: Sequence[Any]) -> Iterator[Guard]:
    """The guards on a number's sign, and on a list's length, that ``given`` pass."""
    items, value = leaves(given), parameter(arg)
    least = min(items, default=1)
    if arg.type == "int" or (items and all(type(item) is int for item in items)):
        lengths = {len(each) for each in given} if arg.is_list else set()
        count = lengths.pop() if len(lengths) == 1 else None
        yield from (
            Integers(arg, lowest, count) for lowest in (1, 0) if lowest <= least
        )
        if count is not None:
            yield Integers(arg, None, count)
        if arg.is_list and all(given):
            yield Forbidden((arg,), Not(value), f"{arg.name} must not be empty")
    elif not arg.is_list:
        if least > 0:
            yield Forbidden(
                (arg,), value.compare("<=", 0), f"{arg.name} must be above 0"
            )
        if least >= 0:
            message = f"{arg.name} must not be negative"
            yield Forbidden((arg,), value.compare("<", 0), message)


def _of_lengths(examples: Sequence[Variant]) -> Iterator[Restriction]:
    """A list with an item for each dimension, such as a permutation."""
    signature = examples[0].op.signature
    lead = signature.tensors[0]
    for position, arg in enumerate(signature.args):
        is_shown = any(example.values[position] for example in examples)
        if arg.is_list and arg.type == "int" and is_shown:
            differs = builtin("len")(parameter(arg)).compare("!=", rank_of(lead))
            message = f"{arg.name} needs an item for each dimension of {lead.name}"
            guard = Forbidden((lead, arg), differs, message)
            if not _refused(guard, examples):
                yield Restriction(Aspect.SHAPE, (guard, None))


def _of_indices(examples: Sequence[Variant]) -> Iterator[Restriction]:
    """An attribute that is under the size of an axis, past which a raw kernel may read."""
    signature, axes = examples[0].op.signature, sorted(examples[0].axes)
    lead = signature.tensors[0]
    plain = [
        p
        for p, a in enumerate(signature.args)
        if a.type == "int" and not (a.is_list or a.optional)
    ]
    for axis, index in itertools.product(axes, plain):
        if axis in plain and index not in axes:
            arg, size = signature.args[index], size_of(
                lead, parameter(signature.args[axis])
            )
            message = f"{arg.name} must be under {source_of(size)}"
            guard = Forbidden((lead,), parameter(arg).compare(">=", size), message)
            if not _refused(guard, examples):
                yield Restriction(Aspect.SHAPE, (guard, None))


def _of_one_tensor(examples: Sequence[Variant]) -> Iterator[Restriction]:
    """What the samples show of a tensor's own sizes, which a raw kernel takes on trust."""
    signature = examples[0].op.signature
    tied = set().union(*map(_tied_positions, examples))
    for position, arg in enumerate(signature.args):
        if arg.type != "Tensor" or not (shown := _shapes(examples, position)):
            continue
        shapes = {shape for (shape,) in shown}
        if arg.is_list:
            t = new_variable("t", signature.args)
            differs = t.dot("shape").compare("!=", shape_of(arg))
            condition = builtin("any")(ForEach(differs, t, parameter(arg)))
            need = "tensors of one shape"
        elif arg == signature.tensors[0]:
            continue
        elif all(math.prod(shape) == 1 for shape in shapes):
            condition = Imported("math", "prod")(shape_of(arg)).compare("!=", 1)
            need = "one element"
        elif len(shapes) == 1 and position not in tied:  # such as a table
            (shape,) = shapes
            condition, need = shape_of(arg).compare("!=", shape), f"shape {shape}"
        else:
            continue
        guard = Forbidden((arg,), condition, f"{arg.name} needs {need}")
        if not _refused(guard, examples):
            yield Restriction(Aspect.SHAPE, (guard, None))


def _tied_positions(example: Variant) -> set[int]:
    """The arguments that have a size which equals another, or counts its blocks."""
    tied = {spot.position for tie in example.ties if len(tie) > 1 for spot in tie}
    pairs = itertools.product(example.numbers.items(), repeat=2)
    return tied | {s.position for (s, n), (_, m) in pairs if n > 0 and _is_block(m / n)}


class _Relations:
    """Between the ranks and the sizes of different tensors."""

    def __init__(self, examples: Sequence[Variant], usual: Sequence[Variant]) -> None:
        self._examples, self._usual = examples, usual
        self._args = examples[0].op.signature.args
        self._tensors = [p for p, arg in enumerate(self._args) if arg.type == "Tensor"]

    def of_ranks(self) -> Iterator[Restriction]:
        examples, usual = self._examples, self._usual
        always = [p for p in self._tensors if len(_shapes(usual, p)) == len(usual)]
        lead = max(
            always or self._tensors,
            key=lambda p: len({len(shape) for (shape,) in _shapes(usual, p)}) > 1,
        )
        for position in self._tensors:
            shown = _shapes(examples, position) or _shapes(usual, position)[:1]
            if ranks := sorted({len(shape) for (shape,) in shown}):
                yield self._of_rank(position, ranks, lead)

    def _of_rank(self, position: int, ranks: Sequence[int], lead: int) -> Restriction:
        """A tensor's rank is free, fixed, or that of ``lead`` with a fixed gap."""
        arg, pairs = self._args[position], _shapes(self._usual, position, lead)
        lower = [RankAtLeast(arg, n) for n in range(ranks[0], 0, -1)]
        own = (RankIn(arg, tuple(ranks)), *lower, None)
        shown = _shapes(self._examples, position, lead) or pairs[:1]
        gaps = {len(shape) - len(leads) for shape, leads in shown}
        if position == lead or len(gaps) > 1 < len(ranks) or not gaps:
            return Restriction(Aspect.RANK, own, position)
        counts = Counter((len(a) in ranks, len(a) - len(b) in gaps) for a, b in pairs)
        # A weight lacks the batch, and keeps its rank though numpy would broadcast any.
        lacks_batch = all(len(b) > 1 and b[0] not in a for a, b in pairs[:1])
        is_weight = counts[True, False] > 0 and lacks_batch
        is_fixed = is_weight or counts[True, False] >= counts[False, True]
        if len(gaps) > 1 or (len(ranks) == 1 and is_fixed):
            return Restriction(Aspect.WEIGHT, own, position)
        wanted, gap = rank_of(self._args[lead]), gaps.pop()
        wanted = wanted + gap if gap > 0 else wanted - -gap if gap else wanted
        message = f"{arg.name} needs rank {source_of(wanted)}"
        differs = rank_of(arg).compare("!=", wanted)
        guard = Forbidden((arg, self._args[lead]), differs, message)
        return Restriction(Aspect.SHAPE, (guard, *lower[-2:], None))

    def of_shapes(self) -> Iterator[Restriction]:
        """Two shapes that are equal, but for their last dimensions."""
        for p, q in itertools.product(self._tensors[:_MOST_COMPARED], self._tensors):
            shapes = _shapes([*self._examples, *self._usual], p, q) if p < q else []
            if not shapes:
                continue
            first, second = self._args[p], self._args[q]
            for a, b in sorted(itertools.product(range(3), repeat=2), key=sum):
                guard = unequal((second, first), _head(second, b), _head(first, a))
                if any(len(s) > a for s, _ in shapes) and self._is_law(guard):
                    yield Restriction(Aspect.SHAPE, (guard, None))
                    break
            guard = unequal((second, first), shape_of(second), shape_of(first))
            is_shown = _shapes(self._examples, p, q) and not _refused(
                guard, self._examples
            )
            if is_shown and not self._is_law(guard):
                yield Restriction(Aspect.COINCIDENCE, (guard, None))

    def of_multiples(self) -> Iterator[Restriction]:
        """A size that is a fixed multiple of another."""
        example, compared = self._examples[0], self._tensors[:_MOST_COMPARED]
        sizes = [
            (spot, size)
            for spot, size in example.numbers.items()
            if spot.dim is not None and not spot.element and spot.position in compared
        ]
        for (whole, m), (part, n) in itertools.permutations(sizes, 2):
            if m > n > 1 and m % n == 0:
                args = self._args[whole.position], self._args[part.position]
                left, right = (self._sizes_at(example, s)[0] for s in (whole, part))
                if self._is_law(guard := unequal(args, left, right * (m // n))):
                    yield Restriction(Aspect.SHAPE, (guard, None))
                elif _is_block(m // n) and not _refused(guard, self._examples):
                    yield Restriction(Aspect.COINCIDENCE, (guard, None))

    def of_equal_sizes(self) -> Iterator[Restriction]:
        """Sizes that are equal in the samples: in the usual calls too, or by coincidence."""
        for call in dict.fromkeys([*self._examples[:1], *self._usual[:1]]):
            for tie in (tie for tie in call.ties if call.numbers[tie[0]] > 1):
                dims = [s for s in tie if s.dim is not None and not s.element]
                for n, spot in enumerate(dims):
                    guards = self._equalities(
                        call, spot, dims[: min(n, _MOST_COMPARED)]
                    )
                    if law := next(filter(self._is_law, guards), None):
                        shape = call.tensors[spot._replace(dim=None)].shape
                        aspect = Aspect.WEIGHT if len(shape) == 1 else Aspect.SHAPE
                        yield Restriction(aspect, (law, None))
                    elif guards:
                        yield Restriction(Aspect.COINCIDENCE, (guards[0], None))

    def _equalities(self, call: Variant, spot: Spot, others: list[Spot]) -> list[Guard]:
        guards = (
            unequal(
                (self._args[spot.position], self._args[other.position]), left, right
            )
            for other in others
            for left in self._sizes_at(call, spot)
            for right in self._sizes_at(call, other)
        )
        return [guard for guard in guards if not _refused(guard, self._examples)]

    def _sizes_at(self, call: Variant, spot: Spot) -> list[Expr]:
        """A dimension counted from the end, and from the start."""
        rank, dim = len(call.tensors[spot._replace(dim=None)].shape), spot.dim or 0
        return [size_of(self._args[spot.position], d) for d in (dim - rank, dim)]

    def _is_law(self, guard: Guard) -> bool:
        """A kernel may take a few other calls by luck, as when half of 2 broadcasts."""
        if _refused(guard, self._examples):
            return False
        return _refused(guard, self._usual) <= len(self._usual) // 10


def _is_block(ratio: float) -> bool:
    """Whether a ratio of two sizes is unlikely to be chance."""
    return ratio in (16, 32, 64, 128, 256)


def _head(arg: Arg, dropped: int) -> Expr:
    return shape_of(arg).between(None, -dropped) if dropped else shape_of(arg)


def _refused(guard: Guard, calls: Sequence[Variant]) -> int:
    return sum(not guard.holds(arguments_of(call)) for call in calls)


def _shapes(calls: Sequence[Variant], *positions: int) -> list[list[Shape]]:
    """In those calls that have all these tensors. A list's first stands for it."""
    rows = ([leaves([call.values[p]]) for p in positions] for call in calls)
    return [[items[0].shape for items in row] for row in rows if all(row)]
