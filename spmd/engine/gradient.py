"""The strategies of a gradient op: the transposes of its forward op's.

A gradient is sharded as its tensor is. Otherwise replicated and partial trade places: a
value that every device used gets a share of its gradient from each, and a value that was
summed over the devices hands the same gradient to all.

A gradient of a gradient transposes the first one's strategies again, by that rule alone.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from ..core.spec import LINEAR_KINDS
from .described import Described, Group, Strategy
from .factors import Order, Use


def strategies(op: Described) -> Iterable[Strategy]:
    orders = op.factor_map.orders
    found: Iterable[Strategy] = _first_order(op, orders[0])
    for before, order in itertools.pairwise(orders):
        again = [_transposed(op, strategy, before, order) for strategy in found]
        found = [*filter(None, again), *_partial_gradients(order, LINEAR_KINDS)]
    return found


def unread(op: Described) -> tuple[bool, ...]:
    """For each argument, whether only its shape matters."""
    orders = op.factor_map.orders
    flags = _unread_at_first_order(op, orders[0])
    for before, order in itertools.pairwise(orders):
        idle = {use.own for use, flag in zip(before.arguments, flags) if flag}
        # The op before is linear in these, so their own gradients do not depend on them.
        linear = {use.own for use in before.arguments if use.is_gradient}
        if all(use.source in linear for use in order.results):
            idle |= linear
        flags = tuple(not u.is_gradient and u.source in idle for u in order.arguments)
    return flags


def _first_order(op: Described, order: Order) -> Iterator[Strategy]:
    for factor in op.splittable():
        if _transposes(op, order.arguments, factor):
            once = {k for summand in op.addends(factor) for m in summand for k in m}
            whole = op.holders[factor] | once | op.rewritten
            shared = (i for i, use in enumerate(order.results) if use.key not in whole)
            yield Strategy.of(factor, "sum", (), shared)
    groups = _groups(op)
    passed = {op.original(use.key) for use in order.arguments if not use.is_gradient}
    in_every_group = frozenset.intersection(*groups) if groups else frozenset()
    for kind in LINEAR_KINDS:
        yield from _partial_gradients(order, [kind])
        for group in groups:
            # An addend need not be at hand, as no gradient reads it.
            needed = group - in_every_group or group
            if needed <= passed and any(u.key not in group for u in order.results):
                yield _partial_inputs(op, order, group, needed, kind)


def _partial_gradients(order: Order, kinds: Sequence[str]) -> Iterator[Strategy]:
    """Every gradient is linear in the outputs' gradients."""
    given = [i for i, use in enumerate(order.arguments) if use.is_gradient]
    for kind in kinds if given else ():
        yield Strategy.of(None, kind, given, range(len(order.results)))


def _partial_inputs(
    op: Described, order: Order, group: Group, needed: Group, kind: str
) -> Strategy:
    """The forward op passed a partial sum: the other inputs' gradients are linear in it."""
    inputs = (
        i
        for i, use in enumerate(order.arguments)
        if not use.is_gradient
        and (op.original(use.key) in needed or op.varies(use.key))
    )
    outputs = (i for i, use in enumerate(order.results) if use.key not in group)
    return Strategy.of(None, kind, inputs, outputs)


def _transposed(
    op: Described, strategy: Strategy, before: Order, order: Order
) -> Strategy | None:
    factor = strategy.factor
    sharded = set() if factor is None else op.holders[factor]
    results = {before.results[i].own for i in strategy.partial_outputs}
    partial = results | {before.arguments[i].own for i in strategy.partial_inputs}
    if sharded and any(
        u.source in results for u in order.arguments if not u.is_gradient
    ):
        return None  # it would need each device's own share of that result
    inputs, outputs = (
        [
            i
            for i, use in enumerate(uses)
            if use.key not in sharded and (use.source in partial) != use.is_gradient
        ]
        for uses in order
    )
    if factor is None and not inputs:
        return None
    return Strategy.of(factor, strategy.kind or "sum", inputs, outputs)


def _unread_at_first_order(op: Described, order: Order) -> tuple[bool, ...]:
    """Where an op is jointly linear in two inputs, neither gradient reads either value."""
    wanted = {use.key for use in order.results}
    groups = _groups(op)
    idle = set().union(*(group for group in groups if wanted <= group))
    flags = []
    for use in order.arguments:
        key = op.original(use.key)
        if use.is_gradient:
            flags.append(False)
        elif key.side == "output":
            flags.append(op.varies(key) and bool(idle))
        elif key in idle or key.position in op.named.shape_only:
            flags.append(True)
        else:
            flags.append(wanted <= set().union(*(g for g in groups if key in g)))
    return tuple(flags)


def _groups(op: Described) -> list[Group]:
    return op.groups if "sum" in op.parsed.kinds else []


def _transposes(op: Described, arguments: Sequence[Use], factor: int) -> bool:
    """Only a sum hands its gradient back unchanged: a local mean divides by too little."""
    kind = op.reduction(factor)
    return kind == "sum" or not any(
        op.varies(use.key) and use.key not in op.holders[factor]
        for use in arguments
        if use.is_gradient or kind is not None
    )
