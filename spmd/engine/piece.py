"""One device's share of a call, as a notation's ``local`` function sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..core.mesh import Axes, Coordinate, Mesh, count_pieces, cut


class Part(NamedTuple):
    """One of ``pieces`` parts of a factor."""

    start: int
    size: int
    pieces: int


class Piece:
    """One device's part of each factor, by its letter. An unknown size is -1 on every device."""

    def __init__(
        self,
        number_of: Callable[[str], int],
        parse_term: Callable[[str], Sequence[str]],
        sizes: Sequence[int],
        axes: Mapping[int, Axes],
        mesh: Mesh,
        coordinate: Coordinate,
        exchanged: Mapping[int, Part],
    ) -> None:
        self._exchanged = exchanged
        self._number = number_of
        self._parse_term = parse_term
        self._sizes = sizes
        self._axes = axes
        self._mesh = mesh
        self._coordinate = coordinate

    def size(self, factor: str) -> int:
        """The length of this device's part of the factor."""
        return self._cut(factor)[1]

    def start(self, factor: str) -> int:
        """Where in the whole factor that part begins."""
        return self._cut(factor)[0]

    def count(self, factor: str) -> int:
        """Into how many parts the factor is cut."""
        number = self._number(factor)
        if number in self._exchanged:
            return self._exchanged[number].pieces
        return count_pieces(self._mesh, self._axes.get(number, ()))

    def shape(self, term: str) -> tuple[int, ...]:
        """The local shape of a term of the notation, such as ``a(bc)1``."""
        return tuple(map(self.size, self._parse_term(term)))

    def _cut(self, factor: str) -> tuple[int, int]:
        number = self._number(factor)
        if number in self._exchanged:
            return self._exchanged[number][:2]
        size, axes = self._sizes[number], self._axes.get(number, ())
        if size < 0:
            return (-1 if axes else 0), -1
        return cut(size, self._mesh, axes, self._coordinate)
