"""Write a change of shape in factors that both shapes share."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from spmd import SpmdError, letters

# An unknown size stands in as a power of this prime, which divides no real size.
_UNKNOWN = 2**61 - 1


def resolve_shape(old: Sequence[int], target: Sequence[int]) -> list[int]:
    """A reshape's target, with 0 copied from ``old`` and -1 worked out where it can be."""
    if min(target, default=0) < -1 or list(target).count(-1) > 1:
        raise SpmdError(f"the shape {tuple(target)} may hold one -1 and no lower size")
    if 0 in target[len(old) :] and 0 not in old:
        raise SpmdError(f"the shape {tuple(target)} copies a dimension that x lacks")
    sizes = [_UNKNOWN if size < 0 else size for size in old]
    new = [sizes[i] if n == 0 and i < len(old) else n for i, n in enumerate(target)]
    total, stated = math.prod(sizes), abs(math.prod(new))
    if (
        0 in target and total == 0 and stated != 0
    ):  # nothing to copy: the zeros are meant
        return list(target)
    if -1 in new:
        fits = stated != 0 and total % stated == 0
        new[new.index(-1)] = total // stated if fits else -1
    else:
        fits = total == stated
    if not fits and -1 not in old:
        raise SpmdError(f"cannot reshape {tuple(old)} into {tuple(target)}")
    return [-1 if size >= _UNKNOWN else size for size in new]


def regroup(old: Sequence[int], new: Sequence[int]) -> tuple[str, str, dict[str, int]]:
    """Terms for both shapes, and their factors' sizes.

    Walking both from the major end, the greatest common divisor of what is left of two
    dimensions is a shared factor. Where there is none, each side keeps factors of its own
    until the two have covered as many elements again.
    """
    left = [[_UNKNOWN if n < 0 else n for n in shape] for shape in (old, new)]
    terms = [[""] * len(old), [""] * len(new)]
    sizes: dict[str, int] = {}

    def take(size: int, *places: tuple[int, int]) -> None:
        factor = letters(1, len(sizes))
        sizes[factor] = -1 if size >= _UNKNOWN else size
        for side, dim in places:
            terms[side][dim] += factor
            left[side][dim] = left[side][dim] // size if size else 1

    # Two unknown sizes need not be equal, unless the shapes say so by position.
    is_comparable = 0 not in old and (old.count(-1) < 2 or _same_unknowns(old, new))
    covered = [1, 1]
    at = [0, 0]
    while True:
        for side in (0, 1):
            while at[side] < len(left[side]) and left[side][at[side]] == 1:
                at[side] += 1
        open_sides = [side for side in (0, 1) if at[side] < len(left[side])]
        if not open_sides:
            break
        common = 1
        if is_comparable and len(open_sides) == 2 and covered[0] == covered[1]:
            common = math.gcd(left[0][at[0]], left[1][at[1]])
        if common > 1:
            take(common, (0, at[0]), (1, at[1]))
        else:
            side = min(open_sides, key=covered.__getitem__)
            covered[side] *= left[side][at[side]]
            take(left[side][at[side]], (side, at[side]))
    return _written(terms[0]), _written(terms[1]), sizes


def _same_unknowns(old: Sequence[int], new: Sequence[int]) -> bool:
    return all(
        (a < 0) == (b < 0) for a, b in itertools.zip_longest(old, new, fillvalue=1)
    )


def _written(dims: list[str]) -> str:
    return "".join([f"({dim})" if len(dim) > 1 else dim or "1" for dim in dims])
