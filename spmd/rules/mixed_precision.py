"""The ops of mixed-precision training that surround an optimizer's step."""

import math
from collections.abc import Sequence

from spmd import Notation, Placed, TensorSpec, letters, notation, placed, rule
from spmd.terms import listed

_BYTES = {
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
    "int32": 4,
    "int64": 8,
}


@rule(
    "CheckFiniteAndUnscaleSpmd",
    declines="Finite shares of a partial sum may overflow when they are added.",
)
def check_finite_and_unscale(x: Sequence[TensorSpec], scale: TensorSpec, /) -> Placed:
    """Once the flag is set, ``out`` is to be discarded, and may differ between devices."""
    settled = [tensor.with_placement(tensor.dims) for tensor in x]
    cut = {axis: "any" for tensor in x for axes in tensor.dims for axis in axes}
    found_infinite = TensorSpec((1,), scale.mesh, partial=cut)
    return placed(
        [settled, scale.with_placement()], [settled, found_infinite], mutates=["x"]
    )


@rule(
    "UpdateLossScalingSpmd",
    declines="The scale is not left partial, as its growth is checked for overflow.",
)
def update_loss_scaling(
    x: Sequence[TensorSpec], found_infinite: TensorSpec, /, *state: TensorSpec
) -> Placed:
    """``x`` is kept or zeroed, and so may lie in any way."""
    whole = [scalar.with_placement() for scalar in state]
    written = [0, *range(2, 2 + len(state))]
    flag = found_infinite.with_placement()
    return placed([x, flag, *whole], [x, *whole], mutates=written)


@rule(
    "CoalesceTensorInferSpmd",
    declines="Only a lone tensor with no padding could be sharded.",
)
def coalesce_tensor(
    input: Sequence[TensorSpec],
    /,
    *,
    dtype: str | None,
    copy_data: bool,
    set_constant: bool,
    use_align: bool,
    align_size: int,
    size_of_dtype: int,
) -> Notation:
    """Pieces laid end to end are no piece of the whole buffer, so nothing is sharded."""
    sizes = dict.fromkeys(size for tensor in input for size in tensor.shape)
    labels = dict(zip(sizes, letters(len(sizes))))
    terms = listed([labels[size] for size in tensor.shape] for tensor in input)
    width = size_of_dtype if size_of_dtype > 0 else _BYTES.get(dtype or "", -1)
    size = _buffer_size(input, width, align_size) if use_align else _buffer_size(input)
    return notation(
        [terms],
        [terms, "K"],
        sizes={"K": size},
        linear="input" if copy_data else "",
        shape_only=["input"] if set_constant and not copy_data else (),
    )


def _buffer_size(
    tensors: Sequence[TensorSpec], width: int = 1, alignment: int = 1
) -> int:
    """The buffer's elements, with each tensor padded. The default alignment is a device's."""
    if width < 1 or alignment < 1 or any(-1 in tensor.shape for tensor in tensors):
        return -1
    lengths = (math.prod(tensor.shape) * width for tensor in tensors)
    return sum([(length + -length % alignment) // width for length in lengths])
