"""Optimizer steps.

A step treats each element alone, so a parameter, its gradient and its state lie alike.
So does any ``more`` state that an op takes after the tensors named.
"""

from collections.abc import Sequence
from typing import Any

from spmd import (
    Notation,
    Placed,
    SpmdError,
    TensorSpec,
    letters,
    notation,
    placed,
    rule,
)
from spmd.terms import received

Tensors = Sequence[TensorSpec]

_PARTIAL = "A partial gradient would leave the parameter partial."


@rule("SgdInferSpmd", declines=_PARTIAL)
def sgd(
    param: TensorSpec,
    learning_rate: TensorSpec,
    grad: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(locals(), scalars="learning_rate", updated="param master_param")


@rule("MomentumInferSpmd", declines=_PARTIAL)
def momentum(
    param: TensorSpec,
    grad: TensorSpec,
    velocity: TensorSpec,
    learning_rate: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(), scalars="learning_rate", updated="param velocity master_param"
    )


@rule("AdamInferSpmdDynamic", "AdamwInferSpmdDynamic", declines=_PARTIAL)
def adam(
    param: TensorSpec,
    grad: TensorSpec,
    learning_rate: TensorSpec,
    moment1: TensorSpec,
    moment2: TensorSpec,
    moment2_max: TensorSpec | None,
    beta1_pow: TensorSpec,
    beta2_pow: TensorSpec,
    master_param: TensorSpec | None = None,
    skip_update: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(),
        scalars="learning_rate beta1_pow beta2_pow skip_update",
        updated="param moment1 moment2 moment2_max beta1_pow beta2_pow master_param",
    )


@rule("AdamaxInferSpmd", declines=_PARTIAL)
def adamax(
    param: TensorSpec,
    grad: TensorSpec,
    learning_rate: TensorSpec,
    moment: TensorSpec,
    inf_norm: TensorSpec,
    beta1_pow: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(),
        scalars="learning_rate beta1_pow",
        updated="param moment inf_norm master_param",
    )


@rule("AdagradInferSpmd", declines=_PARTIAL)
def adagrad(
    param: TensorSpec,
    grad: TensorSpec,
    moment: TensorSpec,
    learning_rate: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(locals(), scalars="learning_rate", updated="param moment master_param")


@rule("DecayedAdagradInferSpmd", declines=_PARTIAL)
def decayed_adagrad(
    param: TensorSpec,
    grad: TensorSpec,
    moment: TensorSpec,
    learning_rate: TensorSpec,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(locals(), scalars="learning_rate", updated="param moment")


@rule("AdadeltaInferSpmd", declines=_PARTIAL)
def adadelta(
    param: TensorSpec,
    grad: TensorSpec,
    avg_squared_grad: TensorSpec,
    avg_squared_update: TensorSpec,
    learning_rate: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(),
        scalars="learning_rate",
        updated="param avg_squared_grad avg_squared_update master_param",
    )


@rule("RmspropInferSpmd", declines=_PARTIAL)
def rmsprop(
    param: TensorSpec,
    mean_square: TensorSpec,
    grad: TensorSpec,
    moment: TensorSpec,
    learning_rate: TensorSpec,
    mean_grad: TensorSpec | None = None,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(),
        scalars="learning_rate",
        updated="param moment mean_square mean_grad master_param",
    )


@rule("NadamInferSpmd", "RadamInferSpmd", declines=_PARTIAL)
def adam_with_schedule(
    param: TensorSpec,
    grad: TensorSpec,
    learning_rate: TensorSpec,
    beta1_pow: TensorSpec,
    beta2_pow: TensorSpec,
    schedule: TensorSpec,
    moment1: TensorSpec,
    moment2: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    """These keep their powers of beta per element."""
    return _step(
        locals(),
        scalars="learning_rate",
        updated="param beta1_pow beta2_pow schedule moment1 moment2 master_param",
    )


@rule("AsgdInferSpmd", declines=_PARTIAL)
def asgd(
    param: TensorSpec,
    grad: TensorSpec,
    learning_rate: TensorSpec,
    grad_sum: TensorSpec,
    last_grad: TensorSpec,
    count: TensorSpec,
    master_param: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(),
        scalars="learning_rate count",
        updated="param grad_sum last_grad master_param",
    )


@rule("RpropInferSpmd", declines=_PARTIAL)
def rprop(
    param: TensorSpec,
    grad: TensorSpec,
    prev: TensorSpec,
    learning_rate: TensorSpec,
    master_param: TensorSpec | None,
    learning_rate_range: TensorSpec,
    etas: TensorSpec,
    /,
) -> Notation:
    """The learning rate is per element; its range and its two factors are pairs."""
    d = letters(param.ndim)
    return notation([d, d, d, d, d, "2", "2"], [d, d, d, master_param and d])


@rule("FtrlInferSpmd", declines=_PARTIAL)
def ftrl(
    param: TensorSpec,
    squared_sum: TensorSpec,
    linear_sum: TensorSpec,
    grad: TensorSpec,
    learning_rate: TensorSpec,
    /,
    *more: TensorSpec | None,
) -> Notation:
    return _step(
        locals(), scalars="learning_rate", updated="param squared_sum linear_sum"
    )


@rule("LambInferSpmd", declines=_PARTIAL)
def lamb(
    param: TensorSpec,
    grad: TensorSpec,
    learning_rate: TensorSpec,
    moment1: TensorSpec,
    moment2: TensorSpec,
    beta1_pow: TensorSpec,
    beta2_pow: TensorSpec,
    master_param: TensorSpec | None = None,
    skip_update: TensorSpec | None = None,
    /,
    *more: TensorSpec | None,
    weight_decay: float,
    always_adapt: bool,
) -> Notation:
    """Where it adapts the rate, it does so by norms of the whole parameter."""
    tensors = dict(locals())
    del tensors["weight_decay"], tensors["always_adapt"]
    dims = letters(param.ndim)
    return _step(
        tensors,
        scalars="learning_rate beta1_pow beta2_pow skip_update",
        updated="param moment1 moment2 beta1_pow beta2_pow master_param",
        whole=dims if weight_decay > 0 or always_adapt else "",
        nonempty=dims,  # or the powers of beta are not advanced
    )


@rule("FusedAdamInferSpmd", declines=_PARTIAL)
def fused_adam(
    param: Tensors,
    grad: Tensors,
    learning_rate: TensorSpec,
    moment1: Tensors,
    moment2: Tensors,
    moment2_max: Tensors | None,
    beta1_pow: Tensors,
    beta2_pow: Tensors,
    master_param: Tensors | None,
    skip_update: TensorSpec | None,
    /,
    *more: Tensors | None,
) -> Placed:
    return _steps(
        locals(),
        scalars="learning_rate beta1_pow beta2_pow skip_update",
        updated="param moment1 moment2 moment2_max beta1_pow beta2_pow master_param",
    )


@rule("MergedAdamInferSpmd", declines=_PARTIAL)
def merged_adam(
    param: Tensors,
    grad: Tensors,
    learning_rate: Tensors,
    moment1: Tensors,
    moment2: Tensors,
    moment2_max: Tensors | None,
    beta1_pow: Tensors,
    beta2_pow: Tensors,
    master_param: Tensors | None = None,
    /,
    *more: Tensors | None,
) -> Placed:
    return _steps(
        locals(),
        scalars="learning_rate beta1_pow beta2_pow",
        updated="param moment1 moment2 moment2_max beta1_pow beta2_pow master_param",
    )


@rule("MergedMomentumInferSpmd", declines=_PARTIAL)
def merged_momentum(
    param: Tensors,
    grad: Tensors,
    velocity: Tensors,
    learning_rate: Tensors,
    master_param: Tensors | None = None,
    /,
    *more: Tensors | None,
) -> Placed:
    return _steps(
        locals(), scalars="learning_rate", updated="param velocity master_param"
    )


def _step(
    parameters: dict[str, Any], scalars: str, updated: str, **options: Any
) -> Notation:
    """``scalars`` have one element, and each output replaces the next of ``updated``."""
    tensors, ones = _named(parameters), scalars.split()
    dims = letters(tensors["param"].ndim)
    terms = {
        name: tensor and ("1" * tensor.ndim if name in ones else dims)
        for name, tensor in tensors.items()
    }
    return notation(
        {name: "-?" if term is None else term for name, term in terms.items()},
        {name: terms[name] for name in updated.split()},
        constant=[name for name in updated.split() if name in ones],
        **options,
    )


def _steps(parameters: dict[str, Any], scalars: str, updated: str) -> Placed:
    """A step for each parameter, placed apart from the others."""
    lists, ones = _named(parameters), scalars.split()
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
    return placed(list(lists.values()), [lists[name] for name in updated.split()])


def _named(parameters: dict[str, Any]) -> dict[str, Any]:
    """A body's tensors in order, from its ``locals()``."""
    named = {name: value for name, value in parameters.items() if name != "more"}
    return named | {f"more{i}": value for i, value in enumerate(parameters["more"])}


def _cheapest(group: Tensors, number: int) -> TensorSpec:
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
