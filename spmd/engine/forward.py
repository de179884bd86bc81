"""The strategies of an op that its notation describes directly."""

from __future__ import annotations

from collections.abc import Iterator
from collections.abc import Set as AbstractSet

from .described import Described, Strategy
from .factors import Key


def strategies(op: Described) -> Iterator[Strategy]:
    arguments = [use.key for use in op.factor_map.arguments]
    results = [use.key for use in op.factor_map.results]

    def strategy(
        factor: int | None, pending: AbstractSet[Key], kind: str | None
    ) -> Strategy:
        return Strategy(
            factor,
            tuple(kind if key in pending else None for key in arguments),
            tuple(kind if op.original(key) in pending else None for key in results),
        )

    varying = set(filter(op.varies, results))
    for factor in op.splittable():
        reduced = {key for key in varying if factor not in op.factors[key]}
        # An addend becomes a pending sum, so that it counts once.
        addends = {key for summand in op.addends(factor) for key in summand[0]}
        yield strategy(factor, reduced | addends, op.reduction(factor))
    for group in op.groups():
        for kind in op.parsed.kinds:
            yield strategy(None, varying | group, kind)


def unread(op: Described) -> tuple[bool, ...]:
    """For each argument, whether only its shape matters."""
    return tuple(
        use.key.position in op.named.shape_only for use in op.factor_map.arguments
    )
