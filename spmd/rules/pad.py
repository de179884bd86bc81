"""Ops that add a border."""

from collections.abc import Sequence
from typing import Any

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, check_choice, check_ints, check_rank


@rule("PadInferSpmdDynamic", "PadGradInferSpmdDynamic")
def pad(x: TensorSpec, /, *, paddings: Sequence[int], pad_value: Any) -> Notation:
    check_ints("paddings", paddings, lowest=0, count=2 * x.ndim)
    return _padding(x, range(x.ndim), paddings, pad_value)


@rule("Pad3dInferSpmd", "Pad3dGradInferSpmd")
def pad3d(
    x: TensorSpec,
    /,
    *,
    paddings: Sequence[int],
    mode: str,
    pad_value: float,
    data_format: str,
) -> Notation:
    """The paddings run from the width back to the depth. A negative one crops."""
    check_rank("x", x, 5)
    check_ints("paddings", paddings, count=6)
    check_choice("mode", mode, ("constant", "reflect", "replicate", "circular"))
    check_choice("data_format", data_format, ("NCDHW", "NDHWC"))
    axes = [data_format.index(name) for name in "WHD"]
    return _padding(x, axes, paddings, pad_value if mode == "constant" else 0)


def _padding(
    x: TensorSpec, axes: Sequence[int], paddings: Sequence[int], fill: Any
) -> Notation:
    """Where every device writes a ``fill`` other than 0, a sum would count it often."""
    dims, out, sizes = letters(x.ndim), list(letters(x.ndim)), {}
    for axis, low, high in zip(axes, paddings[::2], paddings[1::2]):
        size = x.shape[axis]
        if 0 <= size < -low - high:
            raise SpmdError(f"the paddings crop more than the {size} of axis {axis}")
        if low or high:
            out[axis] = letters(1, x.ndim + axis)
            sizes[out[axis]] = -1 if size < 0 else low + size + high
    kinds = ["avg", "max", "min"] if sizes and fill != 0 else KINDS
    return notation([dims], [out], sizes=sizes, linear="x", kinds=kinds)
