"""Ops that address a contiguous tensor by strides.

A dimension can be split if one dimension of the view walks all of it, and no other step
can carry into it. Each device is then told the strides of its own shard.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from spmd import Notation, Piece, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, along, check_ints, check_rank, listed, stretched

_WIDTHS = (1, 2, 4, 8, 16)
_IN_BYTES = "A spec has no dtype, so an offset in bytes leaves x whole."
_NO_DTYPE = "A spec has no dtype, to tell the last dimension's size or if sums survive."


class _View(NamedTuple):
    """The terms of the tensor and of its view, and the span of each factor that they share."""

    base: str
    dims: str
    spans: dict[str, tuple[int, int]]  # a size, and the elements in one pass over it

    def strides(
        self, strides: Sequence[int], piece: Piece, width: int = 1
    ) -> list[int]:
        """A step that passes over a split dimension passes over less of it."""
        local = []
        for stride in strides:
            kept = whole = 1
            for label, (size, span) in self.spans.items():
                if stride % (span * width) == 0:
                    kept, whole = kept * piece.size(label), whole * size
            local.append(stride * kept // whole)
        return local


def _view(
    x: TensorSpec, sizes: Sequence[int], strides: Sequence[int], more: Any = ()
) -> _View:
    """The view of ``x`` with these sizes and strides.

    ``more`` holds other steps, each a size and a stride, or is None if they are unknown.
    """
    check_ints("the view's strides", strides, count=len(sizes))
    check_ints("the view's sizes", sizes, lowest=0)
    dims, base = letters(len(sizes)), ["_"] * x.ndim
    spans: dict[str, tuple[int, int]] = {}
    steps = [*zip(sizes, strides), *(more or ())]
    if more is None or min(x.shape, default=1) < 1 or min(strides, default=0) < 0:
        return _View("".join(base), dims, spans)
    for axis, size in enumerate(x.shape):
        unit = math.prod(x.shape[axis + 1 :])
        if size > 1 and (size, unit) in steps[: len(sizes)]:
            within = [(n - 1) * step for n, step in steps if step % (size * unit)]
            if sum(within) < size * unit:
                base[axis] = label = dims[steps.index((size, unit))]
                spans[label] = size, size * unit
    return _View("".join(base), dims, spans)


@rule("AsStridedInferSpmd", "AsStridedGradInferSpmd", declines=_IN_BYTES)
def as_strided(
    x: TensorSpec, /, *, dims: Sequence[int], stride: Sequence[int], offset: int
) -> Notation:
    view = _view(x, dims, stride, None if offset else ())
    return notation(
        [view.base],
        [view.dims],
        sizes=dict(zip(view.dims, dims)),
        nonempty=list(view.spans),
        linear="x",
        kinds=KINDS,
        local=lambda piece: {
            "dims": list(piece.shape(view.dims)),
            "stride": view.strides(stride, piece),
        },
    )


class _Indexing:
    """A view in which ``index`` adds a step for each dimension that it indexes.

    ``index_dims`` lists those dimensions' sizes, then for each index a -1 and the shape in
    which it lies along the view. Their strides are in bytes.
    """

    def __init__(
        self,
        x: TensorSpec,
        index: Sequence[TensorSpec],
        sizes: Sequence[int],
        strides: Sequence[int],
        index_dims: Sequence[int],
        index_strides: Sequence[int],
        offset: int,
    ) -> None:
        count = len(index)
        check_ints("the indices' strides", index_strides, count=count)
        self._indexed = index_dims[:count]
        self._strides, self._index_strides = strides, index_strides
        shape = index_dims[count + 1 : count + 1 + len(sizes)]
        if tuple(index_dims[count : count + 1]) != (-1,) or len(shape) != len(sizes):
            raise SpmdError(
                f"index_dims needs {count} size(s), -1, and {len(sizes)} more: {index_dims}"
            )
        self._width, steps = _in_elements(x, self._indexed, index_strides)
        self.view = _view(x, sizes, strides, None if offset else steps)
        width = self._width if steps else math.gcd(max(_WIDTHS), offset, *index_strides)
        reach = offset + sum((n - 1) * s for n, s in zip(self._indexed, index_strides))
        reach = reach // width + sum((n - 1) * s for n, s in zip(sizes, strides))
        if min(x.shape, default=1) > 0 and reach >= math.prod(x.shape):
            raise SpmdError(f"the view reaches element {reach}, past the end of x")
        self.sizes = dict(zip(self.view.dims, sizes))
        self._along = "".join(
            d if n != 1 else "1" for d, n in zip(self.view.dims, shape)
        )
        self.terms = listed(_ones_aside(t, self._along.replace("1", "")) for t in index)
        # The indices alone move along these, so x has no part in splitting them.
        self.picks = [d for d, n in zip(self._along, strides) if d != "1" and n == 0]

    def local(
        self, piece: Piece, split: Sequence[str], strides_name: str
    ) -> dict[str, list[int]]:
        sizes = self.sizes | {label: piece.size(label) for label in split}
        shape = [sizes.get(label, 1) for label in self._along]
        strides = self.view.strides(self._index_strides, piece, self._width)
        return {
            "input_dims": list(sizes.values()),
            "input_strides": self.view.strides(self._strides, piece),
            "index_dims": [*self._indexed, *[-1, *shape] * len(self._indexed)],
            strides_name: strides,
        }


def _in_elements(
    x: TensorSpec, sizes: Sequence[int], strides: Sequence[int]
) -> tuple[int, Any]:
    """An element's width and the steps, if just one width makes them dimensions of x."""
    own = {(n, math.prod(x.shape[i + 1 :])) for i, n in enumerate(x.shape)}
    readings = [
        (width, [(n, stride // width) for n, stride in zip(sizes, strides)])
        for width in _WIDTHS
        if all((n, stride / width) in own for n, stride in zip(sizes, strides))
    ]
    return readings[0] if len(readings) == 1 else (1, None)


def _ones_aside(index: TensorSpec, labels: str) -> list[str]:
    """The kernel reads an index as flat, so its dimensions of size 1 may stand anywhere."""
    if sum(size != 1 for size in index.shape) != len(labels):
        raise SpmdError(f"an index of shape {index.shape} does not fit index_dims")
    remaining = iter(labels)
    return ["1" if size == 1 else next(remaining) for size in index.shape]


@rule(
    "IndexElementwiseGetInferSpmd",
    "IndexElementwiseGetGradInferSpmd",
    declines=_IN_BYTES,
)
def index_elementwise_get(
    x: TensorSpec,
    index: Sequence[TensorSpec],
    /,
    *,
    input_dims: Sequence[int],
    input_strides: Sequence[int],
    index_dims: Sequence[int],
    index_stride: Sequence[int],
    slice_offset: int,
    accumulate: bool = True,
) -> Notation:
    """Unless it may ``accumulate``, the gradient keeps one of two picks of an element."""
    read = _Indexing(
        x, index, input_dims, input_strides, index_dims, index_stride, slice_offset
    )
    shard = [*read.view.spans, *read.picks] if accumulate else [*read.view.spans]
    return notation(
        [read.view.base, read.terms],
        [read.view.dims],
        sizes=read.sizes,
        shard=shard,
        nonempty=shard,
        linear="x",
        kinds=KINDS,
        local=lambda piece: read.local(piece, shard, "index_stride"),
    )


@rule(
    "IndexElementwisePutInferSpmd",
    "IndexElementwisePutGradInferSpmd",
    declines=_IN_BYTES,
)
def index_elementwise_put(
    x: TensorSpec,
    index: Sequence[TensorSpec],
    /,
    *,
    input_dims: Sequence[int],
    input_strides: Sequence[int],
    index_dims: Sequence[int],
    index_strides: Sequence[int],
    slice_offset: int,
) -> Notation:
    """Every device writes the same number, which an average keeps and a sum does not."""
    written = _Indexing(
        x, index, input_dims, input_strides, index_dims, index_strides, slice_offset
    )
    return _putting(written, None, linear="x", kinds=["avg", "max", "min"])


@rule(
    "IndexElementwisePutWithTensorInferSpmd",
    "IndexElementwisePutWithTensorGradInferSpmd",
    declines=_IN_BYTES,
)
def index_elementwise_put_with_tensor(
    x: TensorSpec,
    index: Sequence[TensorSpec],
    value: TensorSpec,
    /,
    *,
    input_dims: Sequence[int],
    input_strides: Sequence[int],
    index_dims: Sequence[int],
    index_strides: Sequence[int],
    slice_offset: int,
) -> Notation:
    written = _Indexing(
        x, index, input_dims, input_strides, index_dims, index_strides, slice_offset
    )
    return _putting(written, value, linear="x+value", kinds=KINDS)


def _putting(written: _Indexing, value: TensorSpec | None, **options: Any) -> Notation:
    view, shard = written.view, list(written.view.spans)
    values = [] if value is None else [stretched(value, view.dims)]
    for size, wanted in zip(
        value.shape[::-1] if value else (), reversed(written.sizes.values())
    ):
        if size not in (wanted, 1, -1):
            raise SpmdError(f"value has a size of {size}, where the view has {wanted}")
    return notation(
        [view.base, written.terms, *values],
        [view.base],
        shard=shard,
        nonempty=shard,
        local=lambda piece: written.local(piece, shard, "index_strides"),
        **options,
    )


@rule("IndexSelectStridedInferSpmd", "IndexSelectStridedGradInferSpmd")
def index_select_strided(x: TensorSpec, /, *, axis: int) -> Notation:
    dims, out = along(x.ndim, axis, "K"), along(x.ndim, axis, "")
    return notation([dims], [out], linear="x", kinds=KINDS)


@rule("ViewDtypeInferSpmd", declines=_NO_DTYPE)
def view_dtype(x: TensorSpec, /) -> Notation:
    check_rank("x", x, lowest=1)
    rows = letters(x.ndim - 1)
    return notation([rows + "_"], [rows + "_"])


@rule("ViewDtypeGradInferSpmd", declines=_NO_DTYPE)
def view_dtype_grad(x: TensorSpec, out_grad: TensorSpec, /) -> Notation:
    rows = letters(x.ndim - 1)
    return notation(
        [rows + "K", rows + "_"], [rows + "K"], whole="K", shape_only=["x"], as_is=True
    )
