"""Write a change of shape in factors that both shapes share.

An unknown size stands in as a huge number that has no divisor in common with any other
size, so that products, quotients and divisors treat it as they would a symbol.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

from spmd import SpmdError, letters

Size = int | Fraction  # (-1, 3) as (-1, 2) makes the unknown size one and a half times
Regrouped = tuple[str, str, dict[str, int]]  # both terms, and their factors' sizes

_HUGE = 2**64


def regroup_as(old: Sequence[int], target: Sequence[int]) -> Regrouped:
    """For a reshape's target, in which 0 copies a size and -1 takes what is left."""
    if min(target, default=0) < -1 or target.count(-1) > 1:
        raise SpmdError(f"the shape {tuple(target)} may hold one -1 and no lower size")
    if 0 in old:
        return _unrelated(old, _empty_shape(old, target))
    if 0 in target[len(old) :]:
        raise SpmdError(f"the shape {tuple(target)} copies a dimension that x lacks")
    return _regroup(old, target)


def regroup(old: Sequence[int], new: Sequence[int]) -> Regrouped:
    """For two shapes alone, where each -1 is an unknown size."""
    if 0 in old or 0 in new:
        if all(0 in shape or -1 in shape for shape in (old, new)):
            return _unrelated(old, new)
        raise _misfit(old, new)
    if new.count(-1) < 2:
        return _regroup(old, new)
    pairs = itertools.zip_longest(old, new, fillvalue=1)
    if all((a < 0) == (b < 0) for a, b in pairs) and math.prod(old) == math.prod(new):
        return _regroup(old, [max(size, 0) for size in new])
    # Nothing tells which unknown size became which.
    sizes = _with_stand_ins([*old, *new], ())
    return _factorise(sizes[: len(old)], sizes[len(old) :])


def _regroup(old: Sequence[int], target: Sequence[int]) -> Regrouped:
    before = _with_stand_ins(old, target) if -1 in old else list(old)
    stated = [size or before[i] for i, size in enumerate(target)]
    ratio = _divide(math.prod(before), abs(math.prod(stated)))
    lost = [i for i, n in enumerate(old) if n < 0 and 0 not in target[i : i + 1]]
    if -1 in target:
        fits = ratio.denominator == 1 or bool(lost)
    else:
        needed = _divide(
            math.prod([before[i] for i in lost]), ratio
        )  # of sizes not copied
        fits = needed.denominator == 1 if lost else needed == 1
        if len(lost) == 1:
            before[lost[0]] = needed.numerator
    if not fits:
        raise _misfit(old, target)
    return _factorise(before, [ratio if size < 0 else size for size in stated])


def _divide(size: Size, by: Size) -> Size:
    """Fractions are slow, and only unknown sizes need them."""
    return Fraction(size, by) if size % by else size // by


def _factorise(old: Sequence[Size], new: Sequence[Size]) -> Regrouped:
    """The leading sizes are usually kept, and vary by the call: the rest is cached."""
    kept = 0
    while kept < min(len(old), len(new)) and old[kept] == new[kept] != 1:
        kept += 1
    before, after, sizes = _walk(tuple(old[kept:]), tuple(new[kept:]), kept)
    head = letters(kept)
    return head + before, head + after, dict(zip(head, map(_told, old))) | sizes


@functools.lru_cache(maxsize=1024)
def _walk(old: tuple[Size, ...], new: tuple[Size, ...], start: int) -> Regrouped:
    """From the major end, what is left of two dimensions shares its greatest divisor.

    Where they have none, each side keeps factors of its own until the two have covered as
    many elements again. Factors are lettered from ``start``.
    """
    # Per side, the dimensions still to be written and what is left of each, the next last.
    left = [
        [(d, n) for d, n in enumerate(shape) if n != 1][::-1] for shape in (old, new)
    ]
    terms = [[""] * len(old), [""] * len(new)]
    sizes: dict[str, int] = {}
    covered: list[Size] = [1, 1]
    while left[0] or left[1]:
        size: Size = 1
        sides: tuple[int, ...] = (0, 1)
        if left[0] and left[1] and covered[0] == covered[1]:
            first, second = left[0][-1][1], left[1][-1][1]
            if isinstance(first, int) and isinstance(second, int):
                size = math.gcd(first, second)
        if size == 1:
            behind = min((s for s in sides if left[s]), key=covered.__getitem__)
            size, sides = left[behind][-1][1], (behind,)
            covered[behind] *= size
        factor = letters(1, start + len(sizes))
        sizes[factor] = _told(size)
        for side in sides:
            dim, rest = left[side].pop()
            terms[side][dim] += factor
            if rest != size:
                left[side].append((dim, rest // size))
    return _written(terms[0]), _written(terms[1]), sizes


def _told(size: Size) -> int:
    return -1 if size.numerator >= _HUGE else size.numerator


def _with_stand_ins(shape: Sequence[int], others: Sequence[int]) -> list[int]:
    taken = math.prod(size for size in (*shape, *others) if size > 0)
    sizes = []
    for size in shape:
        if size < 0:
            size = next(n for n in itertools.count(_HUGE) if math.gcd(n, taken) == 1)
            taken *= size
        sizes.append(size)
    return sizes


def _empty_shape(old: Sequence[int], target: Sequence[int]) -> list[int]:
    """With no elements, 0 means 0, and -1 takes what is left of the other sizes."""
    if 0 not in target and -1 not in target:
        raise _misfit(old, target)
    rest = 0
    if 0 in target and -1 in target:
        total, stated = (abs(math.prod(filter(None, shape))) for shape in (old, target))
        if target.count(0) != old.count(0) or (total % stated and -1 not in old):
            raise _misfit(old, target)
        rest = -1 if -1 in old else total // stated
    return [rest if size < 0 else size for size in target]


def _unrelated(old: Sequence[int], new: Sequence[int]) -> Regrouped:
    before, after = letters(len(old)), letters(len(new), len(old))
    return before, after, dict(zip(before + after, (*old, *new)))


def _misfit(old: Sequence[int], new: Sequence[int]) -> SpmdError:
    return SpmdError(f"cannot reshape {tuple(old)} into {tuple(new)}")


def _written(dims: list[str]) -> str:
    return "".join([f"({dim})" if len(dim) > 1 else dim or "1" for dim in dims])
