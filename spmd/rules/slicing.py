"""Ops that read or write a regular part of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule

from ._checks import check_at_least, check_count, check_rank
from ._moving import dimension, kinds_keeping, moving, resized

Ints = Sequence[int]
_TO_THE_END = 2**31 - 1  # what Paddle passes for the missing end of x[1:]


class _Window(NamedTuple):
    """A tensor's term, and for each dimension the label and the length of its slice."""

    term: str
    labels: list[str]
    lengths: list[int]
    sizes: dict[str, int]


@rule("SliceInferSpmdDynamic", "SliceGradInferSpmdDynamic")
def slice_(
    x: TensorSpec, /, *, axes: Ints, starts: Ints, ends: Ints, decrease_axis: Ints
) -> Notation:
    window = _window(x.shape, axes, starts, ends, [1] * len(axes))
    out = "".join([window.labels[i] for i in _remaining(window, decrease_axis)])
    sizes = {k: n for k, n in window.sizes.items() if k in window.term + out}
    return moving(f"{window.term}->{out}", sizes=sizes)


@rule("StridedSliceInferSpmdDynamic", "StridedSliceGradInferSpmdDynamic")
def strided_slice(
    x: TensorSpec, /, *, axes: Ints, starts: Ints, ends: Ints, strides: Ints
) -> Notation:
    window = _window(x.shape, axes, starts, ends, strides)
    return moving(f"{window.term}->{''.join(window.labels)}", sizes=window.sizes)


@rule("ViewSliceInferSpmd")
def view_slice(x: TensorSpec, /, *, begin_idx: int, end_idx: int) -> Notation:
    size = x.shape[dimension(0, x.ndim)]
    if not 0 <= begin_idx <= end_idx or 0 <= size < end_idx:
        raise SpmdError(f"rows {begin_idx} to {end_idx} are not among the {size} of x")
    old, new, sizes = resized(x.ndim, {0: end_idx - begin_idx})
    return moving(f"{old}->{new}", sizes=sizes)


@rule("CropInferSpmd")
def crop(x: TensorSpec, /, *, shape: Ints, offsets: Ints) -> Notation:
    """A -1 in ``shape`` runs to the end."""
    check_count("shape", shape, x.ndim)
    check_at_least("shape", -1, *shape)
    old, new, sizes = _cropped(x.shape, shape, offsets)
    local = [-1 if a == b else size for a, b, size in zip(old, new, shape)]
    return moving(f"{old}->{new}", sizes=sizes, local=lambda piece: {"shape": local})


@rule("CropGradInferSpmd")
def crop_grad(x: TensorSpec, out_grad: TensorSpec, /, *, offsets: Ints) -> Notation:
    check_rank("out_grad", out_grad, x.ndim)
    old, new, sizes = _cropped(x.shape, out_grad.shape, offsets)
    return moving(f"{old}->{new}", sizes=sizes)


@rule("SetValueInferSpmd", "SetValueGradInferSpmd")
def set_value(
    x: TensorSpec,
    /,
    *,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    axes: Ints,
    decrease_axes: Ints,
    none_axes: Ints,
    shape: Ints = (),
    values: Sequence[Any] = (),
) -> Notation:
    """Every device gets all of ``values``, so the dimensions that they span stay whole.

    Declines to cut a sliced axis, though the slice may lie within the first piece.
    """
    check_at_least("shape", 0, *shape)
    window = _window(x.shape, axes, starts, ends, steps)
    spanned = _assigned(window, decrease_axes, none_axes, shape)
    return notation(
        f"{window.term}->{window.term}",
        sizes={k: n for k, n in window.sizes.items() if k in window.term},
        shard="".join(
            [k for k in window.labels if k in window.term and k not in spanned]
        ),
        linear="0",
        kinds=kinds_keeping(values),
    )


@rule("SetValueWithTensorInferSpmd")
def set_value_with_tensor(
    x: TensorSpec,
    values: TensorSpec,
    /,
    *,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    axes: Ints,
    decrease_axes: Ints,
    none_axes: Ints,
) -> Notation:
    """Declines to cut a sliced axis, though the slice may lie within the first piece.

    On an empty piece the gradient's kernel leaves its share of a broadcast unwritten.
    """
    window = _window(x.shape, axes, starts, ends, steps)
    assigned = _assigned(window, decrease_axes, none_axes, values.shape)
    kept = [label for label in window.labels if label in window.term]
    return moving(
        f"{window.term},{assigned}->{window.term}",
        sizes={k: n for k, n in window.sizes.items() if k in window.term + assigned},
        shard="".join(kept),
        nonempty="".join([label for label in kept if label not in assigned]),
        linear="0+1",
    )


@rule("SetValueWithTensorGradInferSpmd")
def set_value_with_tensor_grad(
    values: TensorSpec, out_grad: TensorSpec, /, **bounds: Ints
) -> Notation:
    """Declines what the forward op does."""
    return set_value_with_tensor(out_grad, values, **bounds)


def _window(shape: Ints, axes: Ints, starts: Ints, ends: Ints, steps: Ints) -> _Window:
    """Bounds work as Python's do. A slice has its dimension's letter if it may be sharded."""
    for name, values in (("starts", starts), ("ends", ends), ("the steps", steps)):
        check_count(name, values, len(axes))
    if 0 in steps:
        raise SpmdError("a slice's step cannot be 0")
    ndim = len(shape)
    bounds = {dimension(a, ndim): b for a, *b in zip(axes, starts, ends, steps)}
    if len(bounds) < len(axes):
        raise SpmdError(f"the axes {tuple(axes)} name a dimension twice")
    term, labels = list(letters(ndim)), list(letters(ndim))
    lengths, sizes = list(shape), {}
    for i, (start, end, step) in bounds.items():
        size, own = shape[i], letters(1, ndim + i)
        lengths[i] = -1 if size < 0 else len(range(size)[start:end:step])
        if step == 1 and (
            lengths[i] == size >= 0 or (start, end >= _TO_THE_END) == (0, True)
        ):
            continue
        if 0 <= start < step and end > 0 and lengths[i] * step == size >= 0:
            # One element of every period, as in x[1::2]: the same bounds serve each piece.
            term[i], sizes[own] = f"({term[i]}{own})", step
        else:
            labels[i], sizes[own] = own, lengths[i]
    return _Window("".join(term), labels, lengths, sizes)


def _remaining(window: _Window, decreased: Ints) -> list[int]:
    """The dimensions of a slice that are not dropped, as x[2] drops the first."""
    gone = {dimension(axis, len(window.lengths)) for axis in decreased}
    for i in sorted(gone):
        if abs(window.lengths[i]) != 1:
            raise SpmdError(f"axis {i} cannot be dropped: it keeps {window.lengths[i]}")
    return [i for i in range(len(window.lengths)) if i not in gone]


def _assigned(window: _Window, decreased: Ints, added: Ints, shape: Ints) -> str:
    """The term of a value that broadcasts to the slice, in which ``added`` are new axes."""
    check_at_least("none_axes", 0, *added)
    kept = [
        (i, window.labels[i], window.lengths[i]) for i in _remaining(window, decreased)
    ]
    target = sorted([*((i, "1", 1) for i in added), *kept])  # "1" sorts before a letter
    target = [(0, "1", 1)] * (len(shape) - len(target)) + target
    term = ""
    for size, (_, label, length) in zip(reversed(shape), reversed(target)):
        if size not in (1, -1, length) and length >= 0:
            lengths = tuple(length for *_, length in target)
            raise SpmdError(f"values of shape {tuple(shape)} do not fit {lengths}")
        term = ("1" if size == 1 else label) + term
    return term


def _cropped(old: Ints, new: Ints, offsets: Ints) -> tuple[str, str, dict[str, int]]:
    check_count("offsets", offsets, len(old))
    check_at_least("offsets", 0, *offsets)
    lengths = {}
    for i, (size, length, offset) in enumerate(zip(old, new, offsets)):
        if 0 <= size < offset + max(length, 0):
            raise SpmdError(f"the crop runs past the size {size} of dimension {i}")
        if offset or length not in (size, -1):
            lengths[i] = size - offset if length < 0 <= size else length
    return resized(len(old), lengths)
