"""Where Paddle's arguments are not quite the op's, or are looser than the op allows."""

from __future__ import annotations

from ...core.errors import SpmdError
from ...core.spec import TensorSpec
from ...terms import normalize_axis
from ..direction import CallArguments


def shape_of_output(call: CallArguments) -> CallArguments:
    """In reverse, a reshape's target is its output's shape, and the attribute fills it in.

    A target holds one -1 at most, so other unknown sizes are copied from ``x``'s, by a 0.
    """
    x, shape = call["x"].shape, list(call["out"].shape)
    if len(call["shape"]) == len(shape):
        shape = [told if n == -1 else n for n, told in zip(shape, call["shape"])]
    for dim, size in enumerate(x[: len(shape)]):
        if size == shape[dim] == -1 and shape.count(-1) > 1:
            shape[dim] = 0
    return {"shape": shape}


def any_length(call: CallArguments) -> CallArguments:
    """In reverse, Paddle does not ask that a split's sections add up."""
    return {"x": TensorSpec([-1] * call["x"].ndim, call["x"].mesh)}


def unknown_image(call: CallArguments) -> CallArguments:
    """Without the strides and paddings, no image is too small and no cut of it is safe."""
    x = call["input"]
    shape = [size if dim < 2 else -1 for dim, size in enumerate(x.shape)]
    return {"input": TensorSpec(shape, x.mesh, x.dims)}


def follow_y(call: CallArguments) -> CallArguments:
    """``x`` has a say only where there is no ``y``."""
    return {} if call["y"] is None else {"x": call["x"].with_placement()}


def index_as_column(call: CallArguments) -> CallArguments:
    """A vector too long to be one coordinate holds an index per row."""
    x, index = call["x"], call["index"]
    if index.ndim != 1 or index.shape[0] <= x.ndim:
        return {}
    return {"index": TensorSpec((*index.shape, 1), x.mesh, (*index.dims, ()))}


def droppable_axes(call: CallArguments) -> CallArguments:
    """Paddle's tests fill ``decrease_axis`` with axes that keep several elements."""
    lengths = list(call["input"].shape)
    ndim = len(lengths)
    for axis, start, end in zip(call["axes"], call["starts"], call["ends"]):
        if -ndim <= axis < ndim and lengths[axis] >= 0:
            lengths[axis] = len(range(lengths[axis])[start:end])
    long = {axis for axis in range(-ndim, ndim) if lengths[axis] > 1}
    return {"decrease_axis": [a for a in call["decrease_axis"] if a not in long]}


def flat_statistics(call: CallArguments) -> CallArguments:
    """The kernel's statistics are flat, where Paddle's rule has samples by channels."""
    unknown = TensorSpec([-1], call["x"].mesh)
    return {"saved_mean": unknown, "saved_variance": unknown}


def cache_of_operands(call: CallArguments) -> CallArguments:
    return {"inner_cache": call["x_shape"]}


def with_softmax(call: CallArguments) -> CallArguments:
    """Paddle places the softmax whether or not it is returned, and the seed as it came."""
    return {"return_softmax": True, "seed_offset": call["fixed_seed_offset"]}


def refuse_split_classes(call: CallArguments) -> CallArguments:
    logits = call["input"]
    axis = normalize_axis(call["axis"], logits.ndim)
    is_plain = not call["soft_label"] and axis == logits.ndim - 1
    if any(logits.dims[axis : axis + 1]) and not is_plain:
        raise SpmdError("the classes may be sharded only if last, and with hard labels")
    return {}


def refuse_split_vocabulary(call: CallArguments) -> CallArguments:
    if any(call["weight"].dims[:1]) and (call["sparse"] or call["padding_idx"] != -1):
        raise SpmdError(
            "the vocabulary may not be sharded with sparse or a padding_idx"
        )
    return {}
