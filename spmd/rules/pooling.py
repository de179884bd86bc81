"""Pooling, and the other ops that gather or scatter an image's windows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.core.spec import KINDS, LINEAR_KINDS

from ._checks import check_choice, check_positive
from ._windows import Axis, check_layout, image, image_sizes, spatial_terms, windows


def _pooled(
    sizes: Sequence[int],
    kernel_size: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    ceil_mode: bool,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str = "EXPLICIT",
    **unused: Any,
) -> list[Axis]:
    if global_pooling:  # the window is the image; adaptive takes that for the result
        return [Axis(size if adaptive else 1) for size in sizes]
    check_positive("kernel_size", kernel_size, len(sizes))
    if adaptive:
        return [Axis(size) for size in kernel_size]
    slid = windows(sizes, kernel_size, strides, paddings, None, padding_algorithm)
    return [window.slide(ceil_mode) for window in slid]


@rule("PoolInferSpmd", "PoolGradInferSpmd")
def pool(
    x: TensorSpec, /, *, data_format: str, pooling_type: str, **window: Any
) -> Notation:
    """Pooling a whole dimension into one pixel is a reduction, and may be left pending.

    Declines to split such a dimension for the gradient, where a maximum may be tied, and to
    split one whose last window is incomplete.
    """
    check_choice("pooling_type", pooling_type, ("avg", "max"))
    axes = _pooled(image_sizes(x, data_format), **window)
    check_layout(x, data_format)
    source, target, sizes, tiled = spatial_terms(axes)
    reduced = ""
    is_global, is_adaptive = window["global_pooling"], window["adaptive"]
    # Paddle's kernel for a maximum sizes its output adaptively, but slides a fixed window.
    if is_global != is_adaptive and (is_global or pooling_type == "avg"):
        labels = ["XYZ"[i] if axis.size == 1 else "_" for i, axis in enumerate(axes)]
        source, reduced = "".join(labels), "".join(labels).replace("_", "")
    return notation(
        f"{image(data_format, 'c', source)}->{image(data_format, 'c', target)}",
        sizes=sizes,
        reduce={reduced: pooling_type},
        nonempty=tiled,
        linear="0",
        kinds=LINEAR_KINDS if pooling_type == "avg" else ["max"],
    )


@rule("LpPoolInferSpmd", "LpPoolGradInferSpmd")
def lp_pool(x: TensorSpec, /, *, data_format: str, **window: Any) -> Notation:
    """Declines to split a dimension whose last window is incomplete."""
    axes = _pooled(image_sizes(x, data_format, [2]), **window)
    check_layout(x, data_format)
    source, target, sizes, tiled = spatial_terms(axes)
    text = f"{image(data_format, 'c', source)}->{image(data_format, 'c', target)}"
    return notation(text, sizes=sizes, nonempty=tiled)


@rule("MaxPoolWithIndexInferSpmd", "MaxPoolWithIndexGradInferSpmd")
def max_pool_with_index(x: TensorSpec, /, **window: Any) -> Notation:
    """The mask counts positions in the whole image."""
    axes = _pooled(image_sizes(x, "NCHW"), **window)
    source, target, sizes, _ = spatial_terms(Axis(axis.size) for axis in axes)
    return notation(f"nc{source}->nc{target},nc{target}", sizes=sizes)


@rule("UnpoolInferSpmd", "UnpoolGradInferSpmd")
def unpool(
    x: TensorSpec, indices: TensorSpec, /, *, output_size: Sequence[int]
) -> Notation:
    """Values that share an index overwrite each other, so pieces would not add up.

    Declines to split the pixels for the gradient, as the forward op never does.
    """
    count = len(image_sizes(x, "NCHW"))
    check_positive("output_size", output_size, count)
    source, target = "dhw"[-count:], "pqr"[:count]
    return notation(
        f"nc{source},nc{source}->nc{target}",
        sizes=dict(zip(target, output_size)),
        linear="0",
        kinds=KINDS,
    )


def _patches(
    sizes: Sequence[int],
    kernel_sizes: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
) -> dict[str, int]:
    """The pixels ``k`` of a patch, and the number ``l`` of patches."""
    check_positive("kernel_sizes", kernel_sizes, 2)
    if len(paddings) != 4:
        raise SpmdError(f"paddings needs top, left, bottom and right, not {paddings}")
    ends = [*paddings[::2], *paddings[1::2]]
    slid = windows(sizes, kernel_sizes, strides, ends, dilations)
    rows, columns = (window.slide().size for window in slid)
    count = -1 if -1 in (rows, columns) else rows * columns
    return {"k": math.prod(kernel_sizes), "l": count}


@rule("UnfoldInferSpmd", "UnfoldGradInferSpmd")
def unfold(x: TensorSpec, /, **window: Any) -> Notation:
    sizes = _patches(image_sizes(x, "NCHW", [2]), **window)
    return notation("nc__->n(ck)l", sizes=sizes, linear="0", kinds=KINDS)


@rule("FoldInferSpmd", "FoldGradInferSpmd")
def fold(x: TensorSpec, /, *, output_sizes: Sequence[int], **window: Any) -> Notation:
    check_positive("output_sizes", output_sizes, 2)
    sizes = _patches(output_sizes, **window) | dict(zip("hw", output_sizes))
    return notation("n(ck)l->nchw", sizes=sizes, linear="0")
