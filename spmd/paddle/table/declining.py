"""The dimensions that Paddle's rules keep whole, though the op could split them.

Paddle does not rewrite ``groups``, ``diagonal`` or ``repeat_times`` for each device, so
what would need that is among them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..direction import Values, Whole

Declined = Mapping[str, Iterable[int]]  # dimensions, by tensor


def dimensions(tensor: str, *numbers: int) -> Whole:
    return lambda call: {tensor: numbers}


def along(tensor: str, attribute: str = "axis") -> Whole:
    """The dimensions that an attribute names."""

    def dims(call: Values) -> Declined:
        named = call[attribute]
        return {tensor: named if isinstance(named, tuple) else [named]}

    return dims


def every_dimension(tensor: str) -> Whole:
    return lambda call: {tensor: range(call[tensor].ndim)}


def of_size_one(call: Values) -> Declined:
    return {"x": [dim for dim, size in enumerate(call["x"].shape) if size == 1]}


def repeated(call: Values) -> Declined:
    counts = enumerate(reversed(call["repeat_times"]), start=1)
    return {"out": [-place for place, count in counts if count != 1]}


def grouped_channels(call: Values) -> Declined:
    return {"filter": [0, 1] if call["groups"] > 1 else []}


def unstated_convolution(call: Values) -> Declined:
    """Without the attributes, no window is known; nor the groups, if the channels differ."""
    is_plain = call["input"].shape[1:2] == call["filter"].shape[1:2]
    return {"input": [2, 3], "filter": [] if is_plain else [0, 1]}


def sharded_contraction(call: Values) -> Declined:
    """If the summed dimension of a linear layer is sharded, both matrices are gathered."""
    x, weight = call["input"], call["weight"]
    summed = weight.dims[-1:] if call["transpose_weight"] else weight.dims[:1]
    taken = {axis for axes in x.dims for axis in axes}
    if any(x.dims[-1:]) or any(set(axes) - taken for axes in summed):
        return {"input": [-2, -1], "weight": [0, 1]}
    return {}


def unplaced_sequence(call: Values) -> Declined:
    """Paddle splits a rotated sequence only along with tables that follow it row by row."""
    if call["position_ids"] is None:
        return {}
    return {"q": [0 if call["time_major"] else 1]}
