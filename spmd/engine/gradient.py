"""The strategies of a gradient op: the transposes of its forward op's.

A gradient is sharded as its tensor is. Otherwise replicated and partial trade places: a
value that every device used gets a share of its gradient from each, and a value that was
summed over the devices hands the same gradient to all.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..core.spec import LINEAR_KINDS
from .described import Described, Group, Strategy


def strategies(op: Described) -> Iterator[Strategy]:
    arguments, results = op.factor_map.arguments, op.factor_map.results
    for factor in filter(lambda f: _transposes(op, f), op.splittable()):
        once = {k for summand in op.addends(factor) for keys in summand for k in keys}
        shared = [
            factor not in op.factors[u.key] and u.key not in once for u in results
        ]
        yield Strategy(
            factor,
            (None,) * len(arguments),
            tuple("sum" if is_shared else None for is_shared in shared),
        )
    for kind in LINEAR_KINDS:
        if any(use.is_gradient for use in arguments):
            # Every gradient is linear in the outputs' gradients.
            pending = tuple(kind if use.is_gradient else None for use in arguments)
            yield Strategy(None, pending, (kind,) * len(results))
        for group in _groups(op):
            yield from _pending_inputs(op, group, kind)


def unread(op: Described) -> tuple[bool, ...]:
    """For each argument, whether only its shape matters.

    Where an op is jointly linear in two inputs, neither gradient depends on either value.
    """
    wanted = {use.key for use in op.factor_map.results}
    groups = _groups(op)
    flags = []
    for use in op.factor_map.arguments:
        key = op.original(use.key)
        if use.is_gradient:
            flags.append(False)
        elif key.side == "output":
            flags.append(op.varies(key) and any(wanted <= g for g in groups))
        else:
            partners = {k for group in groups if key in group for k in group}
            flags.append(wanted <= partners or key.position in op.named.shape_only)
    return tuple(flags)


def _groups(op: Described) -> list[Group]:
    return op.groups() if "sum" in op.parsed.kinds else []


def _transposes(op: Described, factor: int) -> bool:
    """Only a sum hands its gradient back unchanged: a local mean divides by too little."""
    kind = op.reduction(factor)
    return kind == "sum" or not any(
        op.varies(use.key) and factor not in op.factors[use.key]
        for use in op.factor_map.arguments
        if use.is_gradient or kind is not None
    )


def _pending_inputs(op: Described, group: Group, kind: str) -> Iterator[Strategy]:
    """The forward op passed a pending sum: the other inputs' gradients are linear in it."""
    arguments, results = op.factor_map.arguments, op.factor_map.results
    passed = {op.original(use.key) for use in arguments if not use.is_gradient}
    in_every_group = frozenset.intersection(*_groups(op))
    # An addend need not be at hand, as no gradient reads it.
    needed = group - in_every_group or group
    if not needed <= passed or all(use.key in group for use in results):
        return
    pending = [
        not use.is_gradient and (op.original(use.key) in needed or op.varies(use.key))
        for use in arguments
    ]
    yield Strategy(
        None,
        tuple(kind if is_pending else None for is_pending in pending),
        tuple(None if use.key in group else kind for use in results),
    )
