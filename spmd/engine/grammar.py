"""Parse the text of a notation and of its options."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

from ..errors import RuleError
from ..spec import KINDS

ELLIPSIS = "..."
WHOLE = "_"

# One dimension: a letter, "...", "_", a digit, or several letters for their product.
Term = tuple[str, ...]
Member = tuple[int, int | None]  # an input's position, and one element if it is a list

_DIMENSION = re.compile(r"\.\.\.|\(([^\W\d_]+)\)|[^\W\d]|[0-9]")
_MEMBER = re.compile(r"([0-9]{1,6})(?:\.([0-9]{1,6}))?")


class Operand(NamedTuple):
    """What stands between two commas."""

    terms: tuple[Term, ...] | None  # None for "-"
    is_list: bool = False
    repeats: bool = False  # "*ab": one term for every element of the list
    omissible: bool = False  # "ab?": some ops that share the body lack this tensor


class Form:
    """The part of a notation that holds no sizes. Equal forms are usually one object."""

    def __init__(
        self,
        text: str,
        shard: str | None,
        whole: str,
        reduce: tuple[tuple[str, str], ...],
        free: str,
        even: str,
        nonempty: str,
        broadcast: bool,
        linear: str,
        kinds: tuple[str, ...],
        shape_only: tuple[int, ...],
        constant: tuple[int, ...],
        saves: tuple[tuple[int, int], ...],
        as_is: bool,
    ) -> None:
        self.text = text
        sides = "".join(text.split()).split("->")
        if len(sides) != 2:
            self.refuse("it needs exactly one '->'")
        self.inputs, self.outputs = (self._operands(side) for side in sides)
        self.labels = {*re.findall(r"\.\.\.|[^\W\d_]", "".join(sides))}
        self.shard = None if shard is None else self._factors("shard", shard)
        self.whole = self._factors("whole", whole)
        self.reduce = {
            label: kind
            for labels, kind in reduce
            for label in self._factors("reduce", labels)
        }
        self.free = self._factors("free", free)
        self.even = self._factors("even", even)
        self.nonempty = self._factors("nonempty", nonempty)
        self.broadcast = broadcast
        self.linear_text = linear
        self.linear = self._polynomial(linear)
        self.kinds = kinds
        self.shape_only = self._positions("shape_only", shape_only, self.inputs)
        self.constant = self._positions("constant", constant, self.outputs)
        self.saves = dict(saves)
        self._positions("saves", self.saves.values(), self.inputs)
        self.constant |= self._positions("saves", self.saves, self.outputs)
        self.as_is = as_is
        for kind in (*kinds, *(kind for _, kind in reduce)):
            if kind not in KINDS:
                self.refuse(f"{kind!r} is not one of {', '.join(KINDS)}")

    def refuse(self, cause: str) -> NoReturn:
        raise RuleError(f"notation {self.text!r}: {cause}")

    def term(self, text: str) -> Term:
        dims: list[str] = []
        position = 0
        while position < len(text):
            match = _DIMENSION.match(text, position)
            if match is None:
                self.refuse(f"unexpected {text[position]!r} in {text!r}")
            dims.append(match[1] or match[0])
            position = match.end()
        if dims.count(ELLIPSIS) > 1:
            self.refuse(f"{text!r} has more than one '...'")
        return tuple(dims)

    def _operands(self, side: str) -> tuple[Operand, ...]:
        operands, start, in_list = [], 0, False
        for position, character in enumerate(side):
            in_list = character == "[" or (in_list and character != "]")
            if character == "," and not in_list:
                operands.append(side[start:position])
                start = position + 1
        return tuple(map(self._operand, [*operands, side[start:]]))

    def _operand(self, text: str) -> Operand:
        omissible = text.endswith("?")
        text = text.removesuffix("?")
        if text == "-":
            return Operand(None, omissible=omissible)
        if text.startswith("*"):
            return Operand((self.term(text[1:]),), True, True, omissible)
        if text.startswith("[") and text.endswith("]"):
            terms = tuple(map(self.term, text[1:-1].split(",")))
            return Operand(terms, True, False, omissible)
        return Operand((self.term(text),), omissible=omissible)

    def _factors(self, option: str, text: str) -> frozenset[str]:
        labels = frozenset(re.findall(r"\.\.\.|\S", text))
        for label in sorted(labels - self.labels):
            self.refuse(f"{option} names {label!r}, which is none of its factors")
        return labels

    def _positions(
        self, option: str, positions: Iterable[int], operands: tuple[Operand, ...]
    ) -> frozenset[int]:
        for position in positions:
            if position not in range(len(operands)):
                self.refuse(f"{option} names tensor {position!r} of {len(operands)}")
        return frozenset(positions)

    def _polynomial(self, text: str) -> tuple[tuple[Member, ...], ...]:
        """``0*1+2`` as its summands, each a tuple of the inputs multiplied."""
        text = "".join(text.split())
        summands = text.split("+") if text else []
        return tuple(tuple(map(self._member, s.split("*"))) for s in summands)

    def _member(self, text: str) -> Member:
        match = _MEMBER.fullmatch(text)
        if match is None:
            self.refuse(f"linear takes input positions, as in '0*1+2', not {text!r}")
        self._positions("linear", [int(match[1])], self.inputs)
        return int(match[1]), None if match[2] is None else int(match[2])


parse = functools.lru_cache(maxsize=4096)(Form)
