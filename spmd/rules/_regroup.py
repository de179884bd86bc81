"""Write a change of shape in factors that both shapes share.

An unknown size stands in as a huge number that has no divisor in common with any other
size, so that products, quotients and divisors treat it as they would a symbol.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from spmd import SpmdError, letters

Size = int | Fraction  # (-1, 3) as (-1, 2) makes the unknown size one and a half times
Regrouped = tuple[str, str, dict[str, int]]  # both terms, and their factors' sizes

_HUGE = 2**64


def regroup_as(old: Sequence[int], target: Sequence[int]) -> Regrouped:
    """Regroup to a reshape's target, in which 0 copies a size and -1 takes what is left."""
    if 0 not in old and -1 not in old and (new := _filled_in(old, target)):
        return _factorise(old, new)
    if min(target, default=0) < -1 or target.count(-1) > 1:
        raise SpmdError(f"the shape {tuple(target)} may hold one -1 and no lower size")
    if 0 in old:
        return _unrelated(old, _empty_shape(old, target))
    if 0 in target[len(old) :]:
        raise SpmdError(f"the shape {tuple(target)} copies a dimension that x lacks")
    return _regroup(old, target)


def regroup(old: Sequence[int], new: Sequence[int]) -> Regrouped:
    """Regroup one shape into another, where each -1 is an unknown size."""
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


def _filled_in(old: Sequence[int], target: Sequence[int]) -> list[int] | None:
    """The new shape of a valid call in which every size is known, as most are."""
    new, total = list(target), math.prod(old)
    if 0 in new:
        new[: len(old)] = [size or own for size, own in zip(new, old)]
    if -1 in new and (stated := -math.prod(new)) > 0:
        new[new.index(-1)] = total // stated
    return new if new and min(new) > 0 and math.prod(new) == total else None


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


def _factorise(old: Sequence[int], new: Sequence[Any]) -> Regrouped:
    """Find the two shapes' common factors, by greatest divisors from the major end.

    Where they have none, each side keeps factors of its own until the two have covered as
    many elements again.
    """
    before, after, sizes = [""] * len(old), [""] * len(new), {}
    i = j = -1  # the dimensions being written
    left = right = covered_old = covered_new = 1  # what is left of each, and unshared
    for factor in letters(2 * (len(old) + len(new))):
        while left == 1 and i + 1 < len(old):
            left = old[i := i + 1]
        while right == 1 and j + 1 < len(new):
            right = new[j := j + 1]
        if left == right == 1:
            break
        is_level = covered_old == covered_new and type(right) is int
        if is_level and (size := math.gcd(left, right)) > 1:
            before[i] += factor
            after[j] += factor
            left, right = left // size, right // size
        elif right == 1 or (left != 1 and covered_old <= covered_new):
            before[i] += factor
            size, left, covered_old = left, 1, covered_old * left
        else:
            after[j] += factor
            size, right, covered_new = right, 1, covered_new * right
        sizes[factor] = size.numerator if size.numerator < _HUGE else -1
    return _written(before), _written(after), sizes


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
