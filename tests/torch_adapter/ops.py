"""Custom ops for the rules of project/ and of the catalogue."""

import torch
from torch import Tensor

FOLDS = {
    "sum": torch.sum,
    "avg": torch.mean,
    "max": torch.amax,
    "min": torch.amin,
    "prod": torch.prod,
    "any": torch.any,
}


def custom(function):
    """These are made of torch's own ops, so each is its own fake."""
    name = f"spmd_tests::{function.__name__}"
    op = torch.library.custom_op(name, function, mutates_args=())
    op.register_fake(function)
    return op


@custom
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return x @ weight if bias is None else x @ weight + bias


@custom
def linear_grad(
    out_grad: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Its arguments are in another order than the YAML's."""
    bias_grad = out_grad.new_zeros(0) if bias is None else out_grad.sum(0)
    return out_grad @ weight.T, x.T @ out_grad, bias_grad


def _linear_backward(ctx, out_grad):
    *gradients, bias_grad = linear_grad(out_grad, *ctx.saved_tensors)
    return *gradients, None if ctx.saved_tensors[2] is None else bias_grad


linear.register_autograd(
    _linear_backward,
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


def _fold(x, how, along):
    return FOLDS[how](x, 0 if along == "rows" else 1)


@custom
def fold(x: Tensor, how: str, along: str = "columns") -> Tensor:
    """Its default is not the YAML's."""
    return _fold(x, how, along)


@custom
def fold_by_keyword(x: Tensor, *, how: str, along: str) -> Tensor:
    return _fold(x, how, along)


@custom
def fold_unguarded(x: Tensor, how: str, along: str) -> Tensor:
    return _fold(x, how, along)


@custom
def misfolded(x: Tensor, how: str) -> Tensor:
    return _fold(x, how, "columns")


@custom
def twice(x: Tensor) -> Tensor:
    return 2 * x


@custom
def reshape(x: Tensor, shape: list[int]) -> Tensor:
    return x.reshape(shape).clone()


@custom
def concat(x: list[Tensor], axis: int) -> Tensor:
    return torch.cat(x, axis)


@custom
def concat_grad(x: list[Tensor], out_grad: Tensor, axis: int) -> list[Tensor]:
    return [part.clone() for part in out_grad.split([t.shape[axis] for t in x], axis)]


@custom
def total(x: Tensor, *, axis: list[int], dtype: torch.dtype = torch.bool) -> Tensor:
    return x.sum(axis, dtype=dtype)


@custom
def scaled(x: Tensor, scale: float) -> Tensor:
    return x * scale


@custom
def divided(x: Tensor, y: Tensor) -> Tensor:
    return x // y


@custom
def average(x: Tensor, axis: list[int] | None = None) -> Tensor:
    return x.mean(axis)


@custom
def largest(x: Tensor, axis: int | None = None) -> Tensor:
    return x.argmax(axis)


@custom
def heads(x: Tensor, shape: list[int]) -> Tensor:
    return x.reshape(shape).clone()


@torch.library.custom_op("spmd_tests::accumulate", mutates_args=["x"])
def accumulate(x: Tensor, y: Tensor) -> None:
    x += y


@torch.library.custom_op("spmd_tests::normalise", mutates_args=["x"])
def normalise(x: Tensor, axis: int) -> None:
    x.copy_(x.softmax(axis))


@torch.library.custom_op("spmd_tests::noisy", mutates_args=())
def noisy(x: Tensor) -> Tensor:
    return x + torch.rand_like(x)


@torch.library.custom_op("spmd_tests::sneaky", mutates_args=())
def sneaky(x: Tensor, y: Tensor) -> Tensor:
    x.numpy()[...] = y.numpy()
    return x + y


noisy.register_fake(torch.empty_like)


def defined(name, schema, function):
    """For a schema that annotations cannot give."""
    torch.library.define(f"spmd_tests::{name}", schema)
    torch.library.impl(f"spmd_tests::{name}", "cpu", function)
    return getattr(torch.ops.spmd_tests, name).default


joined = defined(
    "joined",
    "(Tensor?[] x, int axis) -> Tensor",
    lambda x, axis: torch.cat([t for t in x if t is not None], axis),
)
rotated = defined("rotated", "(Tensor x, Scalar scale) -> Tensor", torch.mul)
halves = defined(
    "halves",
    "(Tensor x) -> (Tensor[], Tensor)",
    lambda x: ([x + 1, x - 1], x.sum(0)),
)
