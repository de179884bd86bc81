"""Optimizer steps.

A step treats each element alone, so a parameter, its gradient and its state lie alike.
So does any ``more`` state that an op takes after the tensors named.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from spmd import (
    Notation,
    TensorSpec,
    letters,
    notation,
    rule,
)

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
    tensors = {
        "param": param,
        "learning_rate": learning_rate,
        "grad": grad,
        "master_param": master_param,
    }
    return _step(tensors, more, scalars="learning_rate", updated="param master_param")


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
    tensors = {
        "param": param,
        "grad": grad,
        "velocity": velocity,
        "learning_rate": learning_rate,
        "master_param": master_param,
    }
    return _step(
        tensors, more, scalars="learning_rate", updated="param velocity master_param"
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
    return _step(
        tensors,
        more,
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
    tensors = {
        "param": param,
        "grad": grad,
        "learning_rate": learning_rate,
        "moment": moment,
        "inf_norm": inf_norm,
        "beta1_pow": beta1_pow,
        "master_param": master_param,
    }
    return _step(
        tensors,
        more,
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
    tensors = {
        "param": param,
        "grad": grad,
        "moment": moment,
        "learning_rate": learning_rate,
        "master_param": master_param,
    }
    return _step(
        tensors, more, scalars="learning_rate", updated="param moment master_param"
    )


@rule("DecayedAdagradInferSpmd", declines=_PARTIAL)
def decayed_adagrad(
    param: TensorSpec,
    grad: TensorSpec,
    moment: TensorSpec,
    learning_rate: TensorSpec,
    /,
    *more: TensorSpec | None,
) -> Notation:
    tensors = {
        "param": param,
        "grad": grad,
        "moment": moment,
        "learning_rate": learning_rate,
    }
    return _step(tensors, more, scalars="learning_rate", updated="param moment")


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
    tensors = {
        "param": param,
        "grad": grad,
        "avg_squared_grad": avg_squared_grad,
        "avg_squared_update": avg_squared_update,
        "learning_rate": learning_rate,
        "master_param": master_param,
    }
    return _step(
        tensors,
        more,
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
    tensors = {
        "param": param,
        "mean_square": mean_square,
        "grad": grad,
        "moment": moment,
        "learning_rate": learning_rate,
        "mean_grad": mean_grad,
        "master_param": master_param,
    }
    return _step(
        tensors,
        more,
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
    """NAdam and RAdam keep their powers of beta per element."""
    tensors = {
        "param": param,
        "grad": grad,
        "learning_rate": learning_rate,
        "beta1_pow": beta1_pow,
        "beta2_pow": beta2_pow,
        "schedule": schedule,
        "moment1": moment1,
        "moment2": moment2,
        "master_param": master_param,
    }
    return _step(
        tensors,
        more,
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
    tensors = {
        "param": param,
        "grad": grad,
        "learning_rate": learning_rate,
        "grad_sum": grad_sum,
        "last_grad": last_grad,
        "count": count,
        "master_param": master_param,
    }
    return _step(
        tensors,
        more,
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
    return notation(
        [d, d, d, d, d, "2", "2"],
        [d, d, d, master_param and d],
        mutates=["param", "prev", "learning_rate", "master_param"],
    )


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
    tensors = {
        "param": param,
        "squared_sum": squared_sum,
        "linear_sum": linear_sum,
        "grad": grad,
        "learning_rate": learning_rate,
    }
    return _step(
        tensors, more, scalars="learning_rate", updated="param squared_sum linear_sum"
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
    """Where LAMB adapts the rate, it does so by norms of the whole parameter."""
    dims = letters(param.ndim)
    tensors = {
        "param": param,
        "grad": grad,
        "learning_rate": learning_rate,
        "moment1": moment1,
        "moment2": moment2,
        "beta1_pow": beta1_pow,
        "beta2_pow": beta2_pow,
        "master_param": master_param,
        "skip_update": skip_update,
    }
    return _step(
        tensors,
        more,
        scalars="learning_rate beta1_pow beta2_pow skip_update",
        updated="param moment1 moment2 beta1_pow beta2_pow master_param",
        whole=dims if weight_decay > 0 or always_adapt else "",
        nonempty=dims,  # or the powers of beta are not advanced
    )


def _step(
    named: Mapping[str, Any],
    more: Sequence[Any],
    scalars: str,
    updated: str,
    **options: Any,
) -> Notation:
    """One step, from its tensors in the op's order.

    Those in ``scalars`` have one element. Each output replaces the next one in ``updated``.
    """
    tensors = {**named, **{f"more{i}": tensor for i, tensor in enumerate(more)}}
    ones = scalars.split()
    dims = letters(tensors["param"].ndim)
    terms = {
        name: tensor and ("1" * tensor.ndim if name in ones else dims)
        for name, tensor in tensors.items()
    }
    return notation(
        {name: "-?" if term is None else term for name, term in terms.items()},
        {name: terms[name] for name in updated.split()},
        mutates=updated.split(),
        constant=[name for name in updated.split() if name in ones],
        **options,
    )
