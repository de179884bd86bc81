"""Pooling, and the other ops that gather or scatter an image's windows."""

import math
from collections.abc import Sequence
from typing import Any

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import KINDS, check_choice, check_ints, image

from ._windows import Axis, check_layout, image_sizes, spatial_terms, windows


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
    check_ints("kernel_size", kernel_size, lowest=1, count=len(sizes))
    if adaptive:
        return [Axis(size) for size in kernel_size]
    slid = windows(sizes, kernel_size, strides, paddings, None, padding_algorithm)
    return [window.slide(ceil_mode) for window in slid]


@rule(
    "PoolInferSpmd",
    "PoolGradInferSpmd",
    declines="A dimension whose last window is incomplete is not split. Nor, in the"
    " gradient, is one pooled into a pixel, as a maximum may be tied.",
)
def pool(
    x: TensorSpec, /, *, data_format: str, pooling_type: str, **window: Any
) -> Notation:
    """Pooling a whole dimension into one pixel is a reduction, and may be left partial."""
    check_choice("pooling_type", pooling_type, ("avg", "max"))
    axes = _pooled(image_sizes(x, data_format), **window)
    check_layout(x, data_format)
    source, target, sizes, tiled, halo = spatial_terms(axes)
    is_global, is_adaptive = window["global_pooling"], window["adaptive"]
    # Paddle's kernel for a maximum sizes its output adaptively, but slides a fixed window.
    if is_global != is_adaptive and (is_global or pooling_type == "avg"):
        source = "".join(d if axis.size == 1 else "_" for d, axis in zip("XYZ", axes))
    return notation(
        [image(data_format, "c", source)],
        [image(data_format, "c", target)],
        sizes=sizes,
        reduce={dim: pooling_type for dim in "XYZ" if dim in source},
        nonempty=tiled,
        halo=halo,
        linear="x",
        kinds=["sum", "avg"] if pooling_type == "avg" else ["max"],
    )


@rule(
    "LpPoolInferSpmd",
    "LpPoolGradInferSpmd",
    declines="A dimension whose last window is incomplete is not split.",
)
def lp_pool(x: TensorSpec, /, *, data_format: str, **window: Any) -> Notation:
    axes = _pooled(image_sizes(x, data_format, [2]), **window)
    check_layout(x, data_format)
    source, target, sizes, tiled, halo = spatial_terms(axes)
    dims, out = image(data_format, "c", source), image(data_format, "c", target)
    return notation([dims], [out], sizes=sizes, nonempty=tiled, halo=halo)


@rule("MaxPoolWithIndexInferSpmd", "MaxPoolWithIndexGradInferSpmd")
def max_pool_with_index(x: TensorSpec, /, **window: Any) -> Notation:
    """The mask counts positions in the whole image."""
    axes = _pooled(image_sizes(x, "NCHW"), **window)
    source, target, sizes, *_ = spatial_terms(Axis(axis.size) for axis in axes)
    return notation(["nc" + source], ["nc" + target, "nc" + target], sizes=sizes)


@rule(
    "UnpoolInferSpmd",
    "UnpoolGradInferSpmd",
    declines="The forward op never splits the pixels, so neither does its gradient.",
)
def unpool(
    x: TensorSpec, indices: TensorSpec, /, *, output_size: Sequence[int]
) -> Notation:
    """Values that share an index overwrite each other, so pieces would not add up."""
    count = len(image_sizes(x, "NCHW"))
    check_ints("output_size", output_size, lowest=1, count=count)
    source, target = "dhw"[-count:], "pqr"[:count]
    return notation(
        ["nc" + source, "nc" + source],
        ["nc" + target],
        sizes=dict(zip(target, output_size)),
        linear="x",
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
    check_ints("kernel_sizes", kernel_sizes, lowest=1, count=2)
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
    return notation("nc__->n(ck)l", sizes=sizes, linear="x", kinds=KINDS)


@rule("FoldInferSpmd", "FoldGradInferSpmd")
def fold(x: TensorSpec, /, *, output_sizes: Sequence[int], **window: Any) -> Notation:
    check_ints("output_sizes", output_sizes, lowest=1, count=2)
    sizes = _patches(output_sizes, **window) | dict(zip("hw", output_sizes))
    return notation("n(ck)l->nchw", sizes=sizes, linear="x")
