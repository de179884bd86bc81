"""Draw which devices hold which block of a tensor.

Nothing here visits every device or block, so a mesh of any size is drawn at once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from spmd import Mesh, TensorSpec
from spmd.core.mesh import Axes, Coordinate, count_pieces, cut

if TYPE_CHECKING:
    from rich.table import Table

GAP = "..."
_ROWS, _COLUMNS, _DEVICES = 8, 4, 4  # the most that are shown without a gap
_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")


def grid(tensor: TensorSpec) -> list[list[str]]:
    """A heading, then rows that start with their label. Cells name devices by id.

    Columns cut one dimension, and rows all the others that are sharded.
    """
    mesh, dims = tensor.mesh, tensor.dims
    if not dims:
        return [["", ""], ["", _holders(tensor, (0,) * mesh.ndim)]]
    sharded = [dim for dim, axes in enumerate(dims) if axes]
    across = sharded[-1] if len(sharded) > 1 else tensor.ndim - 1
    down = [dim for dim in sharded if dim != across] or [0][: tensor.ndim - 1]
    row_axes = tuple(axis for dim in down for axis in dims[dim])
    columns = sample(count_pieces(mesh, dims[across]), _COLUMNS)
    lefts = [None if n is None else locate(mesh, dims[across], n) for n in columns]

    corner = f"dim {','.join(map(str, down))} \\ {across}" if down else f"dim {across}"
    rows = [[corner, *(_span(tensor, across, at) if at else GAP for at in lefts)]]
    for number in sample(count_pieces(mesh, row_axes), _ROWS):
        if number is None:
            rows.append([GAP] * len(rows[0]))
            continue
        top = locate(mesh, row_axes, number)
        cells = [_holders(tensor, _added(top, at)) if at else GAP for at in lefts]
        rows.append([", ".join(_span(tensor, dim, top) for dim in down), *cells])
    return rows


def draw(tensor: TensorSpec) -> Table:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    heading, *rows = grid(tensor)
    first = 0 if tensor.ndim else 1  # a scalar has nothing to label
    table = Table(box=box.SQUARE, show_header=not first, show_lines=True)
    for title in heading[first:]:
        table.add_column(title, justify="center", overflow="fold", header_style="dim")
    for i, (label, *cells) in enumerate(rows):
        blocks = [
            Text(cell, _COLOURS[(i * len(cells) + j) % len(_COLOURS)])
            for j, cell in enumerate(cells)
        ]
        table.add_row(*[Text(label, "dim"), *blocks][first:])
    return table


def sample(count: int, most: int) -> list[int | None]:
    """All of ``range(count)``; or its first few, None for the gap, and its last."""
    if count <= most:
        return list(range(count))
    return [*range(most - 2), None, count - 1]


def locate(mesh: Mesh, axes: Axes, number: int) -> Coordinate:
    """The coordinate that is ``number`` steps along ``axes``, major first."""
    coordinate = [0] * mesh.ndim
    for axis in reversed(axes):
        number, coordinate[axis] = divmod(number, mesh.shape[axis])
    return tuple(coordinate)


def _added(*coordinates: Coordinate) -> Coordinate:
    return tuple(map(sum, zip(*coordinates)))


def _device(mesh: Mesh, coordinate: Sequence[int]) -> str:
    strides = (math.prod(mesh.shape[axis + 1 :]) for axis in range(mesh.ndim))
    return str(sum(index * stride for index, stride in zip(coordinate, strides)))


def _span(tensor: TensorSpec, dim: int, coordinate: Coordinate) -> str:
    mesh, size, axes = tensor.mesh, tensor.shape[dim], tensor.dims[dim]
    if size < 0:
        count = count_pieces(mesh, axes)
        number = cut(count, mesh, axes, coordinate)[0]
        return f"{number + 1} of {count}" if count > 1 else "all"
    start, length = cut(size, mesh, axes, coordinate)
    return f"{start}:{start + length}" if length else "empty"


def _holders(tensor: TensorSpec, first: Coordinate) -> str:
    """The block's copies, each one device or a pending reduction over several."""
    mesh = tensor.mesh
    pending = [(a, kind) for a, kind in tensor.partial.items() if mesh.shape[a] > 1]
    used = set(tensor.partial).union(*tensor.dims)

    def along(axes: Axes, start: Coordinate, depth: int) -> list[str]:
        return [
            GAP if n is None else copy(_added(start, locate(mesh, axes, n)), depth)
            for n in sample(count_pieces(mesh, axes), _DEVICES)
        ]

    def copy(start: Coordinate, depth: int) -> str:
        if depth == len(kinds):
            return _device(mesh, start)
        axes = tuple(axis for axis, kind in pending if kind == kinds[depth])
        return f"{kinds[depth]}({','.join(along(axes, start, depth + 1))})"

    kinds = list(dict.fromkeys(kind for _, kind in pending))
    replicas = tuple(axis for axis in range(mesh.ndim) if axis not in used)
    return " ".join(along(replicas, first, 0))
