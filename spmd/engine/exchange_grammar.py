"""Parse the ``merge`` and ``halo`` options."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from ..core.spec import KINDS

Refuser = Callable[[str], NoReturn]

_NAME = r"([^\W\d]\w*|[0-9]{1,6})"
_SPELLINGS = {
    **{kind: kind for kind in (*KINDS, "logsumexp")},
    "avg by exp": rf"avg by exp ?\( ?{_NAME} ?\)",
    "avg by": rf"avg by {_NAME}",
    "largest": r"largest along ([^\W\d_])",
    "smallest": r"smallest along ([^\W\d_])",
    "index": rf"index of {_NAME}",
}
_KNOWN = (
    f"{', '.join(KINDS)}, logsumexp, avg by NAME, avg by exp(NAME), largest along k,"
    " smallest along k or index of NAME"
)


class WrittenFold(NamedTuple):
    """``argument`` is an output's name or position, or the factor ``k`` of a top k."""

    kind: str
    argument: int | str | None


class Reach(NamedTuple):
    """Element ``j`` along ``output`` reads from ``j * stride - before`` to ``j * stride + after``."""

    before: int
    after: int
    stride: int
    output: str


def read_fold(text: str, refuse: Refuser) -> WrittenFold:
    for kind, spelling in _SPELLINGS.items():
        if match := re.fullmatch(spelling, " ".join(text.split())):
            argument = match[1] if match.groups() else None
            return WrittenFold(
                kind, int(argument) if argument and argument.isdigit() else argument
            )
    refuse(f"in merge, {text!r} is not one of {_KNOWN}")


def read_reach(
    key: str, numbers: tuple[Any, ...], refuse: Refuser
) -> tuple[str, Reach]:
    """The inputs' factor and its reach, from an entry such as ``"h->o": (1, 1, 2)``."""
    match = re.fullmatch(r"([^\W\d_])(?:->([^\W\d_]))?", "".join(key.split()))
    if match is None:
        refuse(
            f"halo names {key!r}: give one factor, or an input's and an output's as 'h->o'"
        )
    is_counts = all(type(number) is int and number >= 0 for number in numbers)
    if not is_counts or len(numbers) not in (2, 3) or numbers[2:] == (0,):
        refuse(
            f"halo gives {key!r} {numbers}: it takes (before, after) or (before, after, stride),"
            " as integers that are not negative"
        )
    before, after, stride = (*numbers, 1)[:3]
    if stride > 1 and match[2] in (None, match[1]):
        refuse(
            f"with a stride, halo needs the output's own factor, as in '{match[1]}->o'"
        )
    return match[1], Reach(before, after, stride, match[2] or match[1])
