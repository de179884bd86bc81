"""The strategies of an op that its notation describes directly."""

from __future__ import annotations

from collections.abc import Iterator

from .described import Described, Strategy


def strategies(op: Described) -> Iterator[Strategy]:
    arguments = [use.key for use in op.layout.arguments]
    results = [use.key for use in op.layout.results]
    for factor in op.splittable():
        # An addend becomes a pending sum, so that it counts once.
        addends = {key for summand in op.addends(factor) for key in summand[0]}
        reduced = [op.varies(key) and factor not in op.factors[key] for key in results]
        yield Strategy(
            factor,
            tuple("sum" if key in addends else None for key in arguments),
            tuple(op.reduction(factor) if is_so else None for is_so in reduced),
        )
    for group in op.groups():
        for kind in op.form.kinds:
            yield Strategy(
                None,
                tuple(kind if key in group else None for key in arguments),
                tuple(kind if op.varies(key) else None for key in results),
            )


def unread(op: Described) -> tuple[bool, ...]:
    """For each argument, whether only its shape matters."""
    return tuple(use.key.position in op.form.shape_only for use in op.layout.arguments)
