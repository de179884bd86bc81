"""The strategies of an op that its notation describes directly."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Set as AbstractSet

from .described import Described, Strategy
from .factors import Key


def strategies(op: Described) -> Iterator[Strategy]:
    arguments = {use.key: i for i, use in enumerate(op.factor_map.arguments)}
    results = defaultdict(list)
    for i, use in enumerate(op.factor_map.results):
        results[op.original(use.key)].append(i)

    def strategy(
        factor: int | None, partial: AbstractSet[Key], kind: str | None
    ) -> Strategy:
        inputs = (arguments[key] for key in partial if key in arguments)
        outputs = (i for key in partial for i in results[key])
        return Strategy.of(factor, kind, inputs, outputs)

    for factor in op.splittable():
        reduced = op.varying - op.holders[factor]
        yield strategy(factor, reduced | op.counted_once(factor), op.reduction(factor))
    for group in op.groups:
        for kind in op.parsed.kinds:
            yield strategy(None, op.varying | op.rewritten | group, kind)


def unread(op: Described) -> tuple[bool, ...]:
    """For each argument, whether only its shape matters."""
    # What is pending on a written argument must go, as the kernel writes whole values.
    idle = op.named.shape_only - op.named.mutates
    return tuple(use.key.position in idle for use in op.factor_map.arguments)
