"""Optimizer steps over lists of parameters. Each is placed apart from the others."""

from collections.abc import Mapping, Sequence
from typing import Any

from spmd import (
    Placed,
    SpmdError,
    TensorSpec,
    placed,
    rule,
)
from spmd.terms import received

_PARTIAL = "A partial gradient would leave its parameter partial."


@rule("FusedAdamInferSpmd", declines=_PARTIAL)
def fused_adam(
    param: Sequence[TensorSpec],
    grad: Sequence[TensorSpec],
    learning_rate: TensorSpec,
    moment1: Sequence[TensorSpec],
    moment2: Sequence[TensorSpec],
    moment2_max: Sequence[TensorSpec] | None,
    beta1_pow: Sequence[TensorSpec],
    beta2_pow: Sequence[TensorSpec],
    master_param: Sequence[TensorSpec] | None,
    skip_update: TensorSpec | None,
    /,
    *more: Sequence[TensorSpec] | None,
) -> Placed:
    tensors = {
        "param": param,
        "grad": grad,
        "learning_rate": learning_rate,
        "moment1": moment1,
        "moment2": moment2,
        "moment2_max": moment2_max,
        "beta1_pow": beta1_pow,
        "beta2_pow": beta2_pow,
        "master_param": master_param,
        "skip_update": skip_update,
    }
    return _steps(
        tensors,
        more,
        scalars="learning_rate beta1_pow beta2_pow skip_update",
        updated="param moment1 moment2 moment2_max beta1_pow beta2_pow master_param",
    )


@rule("MergedAdamInferSpmd", declines=_PARTIAL)
def merged_adam(
    param: Sequence[TensorSpec],
    grad: Sequence[TensorSpec],
    learning_rate: Sequence[TensorSpec],
    moment1: Sequence[TensorSpec],
    moment2: Sequence[TensorSpec],
    moment2_max: Sequence[TensorSpec] | None,
    beta1_pow: Sequence[TensorSpec],
    beta2_pow: Sequence[TensorSpec],
    master_param: Sequence[TensorSpec] | None = None,
    /,
    *more: Sequence[TensorSpec] | None,
) -> Placed:
    tensors = {
        "param": param,
        "grad": grad,
        "learning_rate": learning_rate,
        "moment1": moment1,
        "moment2": moment2,
        "moment2_max": moment2_max,
        "beta1_pow": beta1_pow,
        "beta2_pow": beta2_pow,
        "master_param": master_param,
    }
    return _steps(
        tensors,
        more,
        scalars="learning_rate beta1_pow beta2_pow",
        updated="param moment1 moment2 moment2_max beta1_pow beta2_pow master_param",
    )


@rule("MergedMomentumInferSpmd", declines=_PARTIAL)
def merged_momentum(
    param: Sequence[TensorSpec],
    grad: Sequence[TensorSpec],
    velocity: Sequence[TensorSpec],
    learning_rate: Sequence[TensorSpec],
    master_param: Sequence[TensorSpec] | None = None,
    /,
    *more: Sequence[TensorSpec] | None,
) -> Placed:
    tensors = {
        "param": param,
        "grad": grad,
        "velocity": velocity,
        "learning_rate": learning_rate,
        "master_param": master_param,
    }
    return _steps(
        tensors, more, scalars="learning_rate", updated="param velocity master_param"
    )


def _steps(
    named: Mapping[str, Any], more: Sequence[Any], scalars: str, updated: str
) -> Placed:
    """A step for each parameter, from the lists in the op's order.

    Those in ``scalars`` hold tensors of one element. Each output replaces the next in ``updated``.
    """
    lists = {**named, **{f"more{i}": tensor for i, tensor in enumerate(more)}}
    ones = scalars.split()
    count = len(lists["param"])
    shared = {
        n: t.with_placement() for n, t in lists.items() if isinstance(t, TensorSpec)
    }
    given = {n: tensors for n, tensors in lists.items() if tensors and n not in shared}
    for name, tensors in given.items():
        if len(tensors) != count and not (name in ones and len(tensors) == 1):
            raise SpmdError(
                f"{name} has {len(tensors)} tensor(s) for {count} parameter(s)"
            )
    alike = [tensors for name, tensors in given.items() if name not in ones]
    chosen = [_cheapest(group, n) for n, group in enumerate(zip(*alike))]
    for name, tensors in given.items():
        lists[name] = [
            tensor.with_placement(None if name in ones else chosen[n].dims)
            for n, tensor in enumerate(tensors)
        ]
    lists.update(shared)
    written = [list(lists).index(name) for name in updated.split() if lists[name]]
    outputs = [lists[name] for name in updated.split()]
    return placed(list(lists.values()), outputs, mutates=written)


def _cheapest(group: Sequence[TensorSpec], number: int) -> TensorSpec:
    """The tensor to whose sharding the rest of its group move at the least cost."""
    for tensor in group:
        sizes = zip(tensor.shape, group[0].shape)
        if tensor.ndim != group[0].ndim or any(
            n != m and -1 not in (n, m) for n, m in sizes
        ):
            raise SpmdError(
                f"parameter {number} has shape {group[0].shape},"
                f" but its gradient or state has {tensor.shape}"
            )
    return min(
        group,
        key=lambda lead: sum([received(t, t.with_placement(lead.dims)) for t in group]),
    )
