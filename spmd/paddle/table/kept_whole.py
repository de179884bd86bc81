"""The dimensions that Paddle's rules keep whole, though the op could split them.

Paddle does not rewrite ``groups``, ``axis`` or ``repeat_times`` for each device, so what
would need that is among them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...core.mesh import Axes
from ...core.spec import TensorSpec
from ..direction import CallArguments, Whole

Declined = Mapping[str, Iterable[int]]  # dimensions, by tensor


def dimensions(tensor: str, *numbers: int) -> Whole:
    return lambda call: {tensor: numbers}


def along(tensor: str, attribute: str = "axis") -> Whole:
    """The dimensions that an attribute names."""

    def dims(call: CallArguments) -> Declined:
        named = call[attribute]
        return {tensor: named if isinstance(named, tuple) else [named]}

    return dims


def every_dimension(tensor: str) -> Whole:
    return lambda call: {tensor: range(call[tensor].ndim)}


def of_size_one(call: CallArguments) -> Declined:
    return {"x": [dim for dim, size in enumerate(call["x"].shape) if size == 1]}


def squeezable(call: CallArguments) -> Declined:
    """A piece of length 1 would be dropped on its device, as the kernel sees only that."""
    x, axes = call["x"], call["axis"]
    named = [d for d in range(x.ndim) if not axes or d in axes or d - x.ndim in axes]
    dropped = (1, -1) if axes else (1,)
    kept = [
        d for d, size in enumerate(x.shape) if size not in dropped or d not in named
    ]
    wished = dict(zip(kept, call["out"].dims) if "out" in call else enumerate(x.dims))
    at_risk = [d for d in named if _may_be_one(x, d, wished.get(d, ()))]
    return {"x": [*of_size_one(call)["x"], *at_risk]}


def _may_be_one(x: TensorSpec, dim: int, axes: Axes) -> bool:
    size = x.shape[dim]
    steps = [-(-size // x.mesh.shape[axis]) for axis in axes]
    return size < 0 or any(step <= 1 or size % step == 1 for step in steps)


def repeated(call: CallArguments) -> Declined:
    counts = enumerate(reversed(call["repeat_times"]), start=1)
    return {"out": [-place for place, count in counts if count != 1]}


def grouped_channels(call: CallArguments) -> Declined:
    return {"filter": [0, 1] if call["groups"] > 1 else []}


def doubtful_channels(tensor: str, other: str, dim: int) -> Whole:
    """Sizes that differ belie an assumed layout or an assumed single group."""

    def dims(call: CallArguments) -> Declined:
        agree = call[tensor].shape[1:2] == call[other].shape[dim : dim + 1]
        return {} if agree else {tensor: [1], **every_dimension(other)(call)}

    return dims


def sharded_contraction(call: CallArguments) -> Declined:
    """If the summed dimension of a linear layer is sharded, both matrices are gathered."""
    x, weight = call["input"], call["weight"]
    summed = weight.dims[-1:] if call["transpose_weight"] else weight.dims[:1]
    taken = {axis for axes in x.dims for axis in axes}
    if any(x.dims[-1:]) or any(set(axes) - taken for axes in summed):
        return {"input": [-2, -1], "weight": [0, 1]}
    return {}


def unplaced_sequence(call: CallArguments) -> Declined:
    """Paddle splits a rotated sequence only along with tables that follow it row by row."""
    if call["position_ids"] is None:
        return {}
    return {"q": [0 if call["time_major"] else 1]}
