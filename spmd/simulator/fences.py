"""Arrays with odd bytes on both sides, which show a kernel that reads past a tensor's end.

Compiled kernels seldom check their indices. On a varied call such a kernel may give whatever
lies beside its tensor, and that must not count against a rule.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FILLER = 0x4A  # as a float of any width it is finite, and unlike a sample's values
_ALIGNMENT = 64
_LEAST_MARGIN, _MOST_MARGIN = 2**14, 2**20  # bytes


class _Fence(np.ndarray[Any, Any]):
    """The memory of a fenced array, with its margins."""


def fenced(array: NDArray[Any]) -> NDArray[Any]:
    """A copy. Its margins have room for an index of -100, the usual label to ignore."""
    rows = 128 * array.nbytes // max(len(array), 1) if array.ndim else 0
    margin = min(max(rows, 4 * array.nbytes, _LEAST_MARGIN), _MOST_MARGIN)
    memory = _Fence(array.nbytes + 2 * margin + _ALIGNMENT, np.uint8)
    memory.fill(_FILLER)
    offset = margin + -(memory.ctypes.data + margin) % _ALIGNMENT
    copy: NDArray[Any] = np.ndarray(array.shape, array.dtype, memory, offset)
    copy[...] = array
    return copy


def is_fenced(array: NDArray[Any]) -> bool:
    """Whether a framework must take the array's own memory, and not a copy."""
    return type(array.base) is _Fence
