"""Ops that read or write a regular part of a tensor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, along, check_ints, check_rank, normalize_axes

_TO_THE_END = 2**31 - 1  # what Paddle passes for the missing end of x[1:]
_SLICED = "A sliced axis is not split, though the slice may lie within the first shard."


class _Selection(NamedTuple):
    """A tensor's term, and for each dimension the label and the length of its slice."""

    term: str
    labels: list[str]
    lengths: list[int]
    sizes: dict[str, int]

    def sizes_in(self, other: Sequence[str]) -> dict[str, int]:
        """The sizes of the factors that are in the tensor's term or in the other term."""
        return {k: n for k, n in self.sizes.items() if k in self.term or k in other}


@rule("SliceInferSpmdDynamic", "SliceGradInferSpmdDynamic")
def slice_(
    x: TensorSpec,
    /,
    *,
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    decrease_axis: Sequence[int],
) -> Notation:
    window = _select(x.shape, axes, starts, ends, [1] * len(axes))
    out = [window.labels[i] for i in _remaining(window, decrease_axis)]
    return _copying(window.term, out, window.sizes_in(out))


@rule("StridedSliceInferSpmdDynamic", "StridedSliceGradInferSpmdDynamic")
def strided_slice(
    x: TensorSpec,
    /,
    *,
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    strides: Sequence[int],
) -> Notation:
    window = _select(x.shape, axes, starts, ends, strides)
    return _copying(window.term, window.labels, window.sizes)


@rule("ViewSliceInferSpmd")
def view_slice(x: TensorSpec, /, *, begin_idx: int, end_idx: int) -> Notation:
    dims, size = along(x.ndim, 0, "K"), x.shape[0]
    if not 0 <= begin_idx <= end_idx or 0 <= size < end_idx:
        raise SpmdError(f"rows {begin_idx} to {end_idx} are not among the {size} of x")
    return _copying(dims, along(x.ndim, 0, "R"), {"R": end_idx - begin_idx})


@rule("CropInferSpmd")
def crop(x: TensorSpec, /, *, shape: Sequence[int], offsets: Sequence[int]) -> Notation:
    """A -1 in ``shape`` runs to the end."""
    check_ints("shape", shape, lowest=-1, count=x.ndim)
    old, new, sizes = _cropped(x.shape, shape, offsets)
    local = [-1 if a == b else size for a, b, size in zip(old, new, shape)]
    return _copying(old, new, sizes, local=lambda piece: {"shape": local})


@rule("CropGradInferSpmd")
def crop_grad(
    x: TensorSpec, out_grad: TensorSpec, /, *, offsets: Sequence[int]
) -> Notation:
    check_rank("out_grad", out_grad, x.ndim)
    return _copying(*_cropped(x.shape, out_grad.shape, offsets))


@rule("SetValueInferSpmd", "SetValueGradInferSpmd", declines=_SLICED)
def set_value(
    x: TensorSpec,
    /,
    *,
    starts: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    axes: Sequence[int],
    decrease_axes: Sequence[int],
    none_axes: Sequence[int],
    shape: Sequence[int] = (),
    values: Sequence[Any] = (),
) -> Notation:
    """Every device gets all of ``values``, so the dimensions that they span stay whole."""
    check_ints("shape", shape, lowest=0)
    window = _select(x.shape, axes, starts, ends, steps)
    spanned = _assigned(window, decrease_axes, none_axes, shape)
    return notation(
        [window.term],
        [window.term],
        sizes=window.sizes_in(""),
        shard=[k for k in window.labels if k in window.term and k not in spanned],
        linear="x",
        # Every device writes the values, so a sum would count them often.
        kinds=KINDS if all(value == 0 for value in values) else ["avg", "max", "min"],
    )


@rule("SetValueWithTensorInferSpmd", declines=_SLICED)
def set_value_with_tensor(
    x: TensorSpec,
    values: TensorSpec,
    /,
    *,
    starts: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    axes: Sequence[int],
    decrease_axes: Sequence[int],
    none_axes: Sequence[int],
) -> Notation:
    """On an empty piece the gradient's kernel leaves its share of a broadcast unwritten."""
    window = _select(x.shape, axes, starts, ends, steps)
    assigned = _assigned(window, decrease_axes, none_axes, values.shape)
    kept = [label for label in window.labels if label in window.term]
    return notation(
        {"x": window.term, "values": assigned},
        [window.term],
        sizes=window.sizes_in(assigned),
        shard=kept,
        nonempty=[label for label in kept if label not in assigned],
        linear="x+values",
        kinds=KINDS,
    )


@rule("SetValueWithTensorGradInferSpmd", declines=_SLICED)
def set_value_with_tensor_grad(
    values: TensorSpec, out_grad: TensorSpec, /, **bounds: Sequence[int]
) -> Notation:
    return set_value_with_tensor(out_grad, values, **bounds)


def _copying(
    old: str, new: Sequence[str], sizes: dict[str, int], **options: Any
) -> Notation:
    return notation({"x": old}, [new], sizes=sizes, linear="x", kinds=KINDS, **options)


def _select(
    shape: Sequence[int],
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
) -> _Selection:
    """Bounds work as Python's do. A slice has its dimension's letter if it may be sharded."""
    for name, values in (("starts", starts), ("ends", ends), ("the steps", steps)):
        check_ints(name, values, count=len(axes))
    if 0 in steps:
        raise SpmdError("a slice's step cannot be 0")
    ndim = len(shape)
    term, labels = list(letters(ndim)), list(letters(ndim))
    lengths, sizes = list(shape), {}
    for i, start, end, step in zip(_dimensions(axes, ndim), starts, ends, steps):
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
    return _Selection("".join(term), labels, lengths, sizes)


def _dimensions(axes: Sequence[int], ndim: int) -> list[int]:
    if axes and not ndim:
        raise SpmdError(f"axis {axes[0]} is out of range for rank 0")
    return normalize_axes(axes, ndim)


def _remaining(window: _Selection, decreased: Sequence[int]) -> list[int]:
    """The dimensions of a slice that are not dropped, as x[2] drops the first."""
    gone = {_dimensions([axis], len(window.lengths))[0] for axis in decreased}
    for i in sorted(gone):
        if abs(window.lengths[i]) != 1:
            raise SpmdError(f"axis {i} cannot be dropped: it keeps {window.lengths[i]}")
    return [i for i in range(len(window.lengths)) if i not in gone]


def _assigned(
    window: _Selection,
    decreased: Sequence[int],
    added: Sequence[int],
    shape: Sequence[int],
) -> str:
    """The term of a value that broadcasts to the slice, in which ``added`` are new axes."""
    check_ints("none_axes", added, lowest=0)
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


def _cropped(
    old: Sequence[int], new: Sequence[int], offsets: Sequence[int]
) -> tuple[str, list[str], dict[str, int]]:
    check_ints("offsets", offsets, lowest=0, count=len(old))
    out, sizes = list(letters(len(old))), {}
    for i, (size, length, offset) in enumerate(zip(old, new, offsets)):
        if 0 <= size < offset + max(length, 0):
            raise SpmdError(f"the crop runs past the size {size} of dimension {i}")
        if offset or length not in (size, -1):
            out[i] = letters(1, len(old) + i)
            sizes[out[i]] = size - offset if length < 0 <= size else length
    return letters(len(old)), out, sizes
