"""RoI align as a custom op, with its gradient. Nothing here knows about sharding.

A box is a row of (image, left, top, right, bottom). It is cut into size x size bins, and
each bin is the mean of 2 x 2 bilinear samples.
"""

from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op

SAMPLES = 2


def _weights(start: Tensor, end: Tensor, size: int, pixels: int) -> Tensor:
    """Along one side: each pixel's weight in each bin, as [box, 1, bin, pixel]."""
    count = size * SAMPLES
    steps = (torch.arange(count).to(start) + 0.5) / count
    points = start[:, None] + (end - start)[:, None] * steps - 0.5
    distances = points.clamp(0, pixels - 1)[..., None] - torch.arange(pixels).to(start)
    weights: Tensor = (1 - distances.abs()).clamp(min=0)
    return weights.view(len(start), 1, size, SAMPLES, pixels).mean(3)


def _sampling(x: Tensor, boxes: Tensor, size: int, scale: float) -> tuple[Tensor, ...]:
    left, top, right, bottom = (boxes[:, 1:] * scale).unbind(1)
    rows = _weights(top, bottom, size, x.shape[2])
    return boxes[:, 0].long(), rows, _weights(left, right, size, x.shape[3])


def forward_kernel(x: Tensor, boxes: Tensor, size: int, scale: float = 1.0) -> Tensor:
    images, rows, columns = _sampling(x, boxes, size, scale)
    return rows @ x[images] @ columns.mT


def backward_kernel(
    x: Tensor, boxes: Tensor, out_grad: Tensor, size: int, scale: float
) -> Tensor:
    images, rows, columns = _sampling(x, boxes, size, scale)
    return x.new_zeros(x.shape).index_add_(0, images, rows.mT @ out_grad @ columns)


roi_align = custom_op("example::roi_align", forward_kernel, mutates_args=())
roi_align_grad = custom_op("example::roi_align_grad", backward_kernel, mutates_args=())


@roi_align.register_fake
def _fake(x: Tensor, boxes: Tensor, size: int, scale: float = 1.0) -> Tensor:
    return x.new_empty(boxes.shape[0], x.shape[1], size, size)


@roi_align_grad.register_fake
def _fake_grad(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.attributes = inputs[2:]


def _backward(ctx: Any, out_grad: Tensor) -> tuple[Tensor | None, ...]:
    x_grad = roi_align_grad(*ctx.saved_tensors, out_grad, *ctx.attributes)
    return x_grad, None, None, None


roi_align.register_autograd(_backward, setup_context=_remember)
