"""Parse the text of a notation and of its options."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

from ..core.errors import RuleError
from ..core.spec import KINDS
from .exchange_grammar import read_fold, read_reach
from .options import OPTIONS, TensorRef

ELLIPSIS = "..."
WHOLE = "_"
STATE = "~"
ONE_LETTER = "a factor is one letter"

# One dimension: a letter, "...", "_", a digit, or several letters for their product.
Term = tuple[str, ...]
Member = tuple[TensorRef, int | None]  # an input, and one element if it is a list
# One side of the arrow: the names that a body gives its terms, if any, and the terms.
NamedTerms = tuple[tuple[str, ...], tuple[Any, ...]]

_DIMENSION = re.compile(r"\.\.\.|\(([^\W\d_]+)\)|[^\W\d]|[0-9]")
_MEMBER = re.compile(r"(?:([0-9]{1,6})|([^\W\d]\w*))(?:\.([0-9]{1,6}))?")


class OperandTerms(NamedTuple):
    """What stands between two commas."""

    terms: tuple[Term, ...] | None  # None for "-"
    is_list: bool = False
    repeats: bool = False  # "*ab": one term for every element of the list
    omissible: bool = False  # "ab?": some ops that share the body lack this tensor


class ParsedNotation:
    """The part of a notation that holds no sizes. Equal ones are usually one object.

    Its options name tensors as the body did: only an op can tell which those are.
    """

    def __init__(
        self,
        text: str,
        input_names: tuple[str, ...],
        output_names: tuple[str, ...],
        options: Mapping[str, Any],
    ) -> None:
        self.text = text
        self.options = options
        self._mutating: dict[tuple[int, ...], ParsedNotation] = {}
        self.names = {"input": input_names, "output": output_names}
        sides = "".join(text.split()).split("->")
        if len(sides) != 2:
            self.refuse("it needs exactly one '->'")
        self.inputs, self.outputs = (self._operands(side) for side in sides)
        self.labels = {*re.findall(r"\.\.\.|[^\W\d_]", "".join(sides))}
        shard, random = self.option("shard"), self.option("random")
        self.shard = None if shard is None else self._factors("shard", shard)
        self.random = None if random is None else self._factors("random", random)
        self.whole, self.free, self.even, self.nonempty, self.unordered = (
            self._factors(name, self.option(name))
            for name in ("whole", "free", "even", "nonempty", "unordered")
        )
        reductions = [
            (label, kind)
            for labels, kind in self.option("reduce")
            for label in self._factors("reduce", labels)
        ]
        self.reduce = dict(reductions)
        self.merge = {
            label: {output: read_fold(how, self.refuse) for output, how in folds}
            for labels, folds in self.option("merge")
            for label in self._factors("merge", labels)
        }
        self.halo = dict(
            read_reach(key, reach, self.refuse) for key, reach in self.option("halo")
        )
        ends = [label + reach.output for label, reach in self.halo.items()]
        # These are split only by a caller that carries out the exchange.
        self.exchanged = self._factors("halo", "".join(ends)).union(
            self.merge.keys() - self.reduce.keys()
        )
        self.broadcast: bool = self.option("broadcast")
        self.linear = self._polynomial(self.option("linear"))
        self.kinds: tuple[str, ...] = self.option("kinds")
        self._check_kinds("kinds", self.kinds)
        self._check_kinds("reduce", [kind for _, kind in self.option("reduce")])
        self._check_conflicts(reductions)
        for option, tensors, operands in (
            ("linear", [t for summand in self.linear for t, _ in summand], self.inputs),
            ("shape_only", self.option("shape_only"), self.inputs),
            ("mutates", self.option("mutates"), self.inputs),
            ("constant", self.option("constant"), self.outputs),
            (
                "merge",
                [t for folds in self.merge.values() for t in folds],
                self.outputs,
            ),
            ("saves", dict(self.option("saves")).values(), self.inputs),
            ("saves", dict(self.option("saves")), self.outputs),
        ):
            for tensor in tensors:
                if not isinstance(tensor, str) and tensor not in range(len(operands)):
                    self.refuse(f"{option} names tensor {tensor!r} of {len(operands)}")

    def option(self, name: str) -> Any:
        return self.options.get(name, OPTIONS[name].default)

    def with_mutates(self, positions: tuple[int, ...]) -> ParsedNotation:
        """One object for equal arguments, since the engine's caches go by identity."""
        if positions not in self._mutating:
            options = {**self.options, "mutates": (*self.option("mutates"), *positions)}
            names = self.names["input"], self.names["output"]
            self._mutating[positions] = ParsedNotation(self.text, *names, options)
        return self._mutating[positions]

    def refuse(self, cause: str) -> NoReturn:
        raise RuleError(f"notation {self.text!r}: {cause}")

    def has_long_names(self) -> bool:
        """Whether the text seems to have words for factors: ``b0 j`` or ``batch seq``."""
        terms = (term.split() for term in re.split(r",|->", self.text))
        words = [word for term in terms if len(term) > 1 for word in term]
        numbered = re.search(r"[^\W\d_][0-9][^\W\d_]+[0-9]|[^\W\d_]0", self.text)
        return bool(numbered) or any(len(w) > 1 and w.isidentifier() for w in words)

    def term(self, text: str) -> Term:
        if text.startswith(STATE):
            if not re.fullmatch(r"~[^\W\d_]", text):
                self.refuse(f"an opaque state is '~' and one factor, not {text!r}")
            return (text,)
        dims: list[str] = []
        position = 0
        while position < len(text):
            match = _DIMENSION.match(text, position)
            if match is None:
                hint = f": {ONE_LETTER}" if self.has_long_names() else ""
                self.refuse(f"unexpected {text[position]!r} in {text!r}{hint}")
            dims.append(match[1] or match[0])
            position = match.end()
        if dims.count(ELLIPSIS) > 1:
            self.refuse(f"{text!r} has more than one '...'")
        return tuple(dims)

    def _operands(self, side: str) -> tuple[OperandTerms, ...]:
        operands, start, in_list = [], 0, False
        for position, character in enumerate(side):
            in_list = character == "[" or (in_list and character != "]")
            if character == "," and not in_list:
                operands.append(side[start:position])
                start = position + 1
        return tuple(map(self._operand, [*operands, side[start:]]))

    def _operand(self, text: str) -> OperandTerms:
        omissible = text.endswith("?")
        text = text.removesuffix("?")
        if text == "-":
            return OperandTerms(None, omissible=omissible)
        if text.startswith("*"):
            return OperandTerms((self.term(text[1:]),), True, True, omissible)
        if text.startswith("[") and text.endswith("]"):
            terms = tuple(map(self.term, text[1:-1].split(",")))
            return OperandTerms(terms, True, False, omissible)
        return OperandTerms((self.term(text),), omissible=omissible)

    def _factors(self, option: str, text: str) -> frozenset[str]:
        labels = frozenset(re.findall(r"\.\.\.|\S", text))
        for label in sorted(labels - self.labels):
            hint = f": {ONE_LETTER}" if label.isalnum() and len(labels) > 1 else ""
            self.refuse(f"{option} names {label!r}, which is none of its factors{hint}")
        return labels

    def _check_kinds(self, option: str, kinds: Any) -> None:
        for kind in kinds:
            if kind not in KINDS:
                self.refuse(f"in {option}, {kind!r} is not one of {', '.join(KINDS)}")

    def _check_conflicts(self, reductions: Iterable[tuple[str, str]]) -> None:
        allowing: dict[str, Any] = {
            "shard": self.shard,
            "reduce": self.reduce,
            "free": self.free,
        }
        allowing |= {"merge": self.merge, "halo": self.halo}
        for label in sorted(self.halo.keys() & {*self.merge, *self.reduce}):
            self.refuse(f"'{label}' has a halo, so it cannot be merged or reduced too")
        for option, labels in allowing.items():
            for label in sorted(self.whole.intersection(labels or ())):
                self.refuse(
                    f"{option} and whole both name '{label}':"
                    f" take it out of {option} if it must stay whole"
                )
        for label, kind in reductions:
            if kind != self.reduce[label]:
                self.refuse(
                    f"reduce gives '{label}' both {kind} and {self.reduce[label]}"
                )

    def _polynomial(self, text: str) -> tuple[tuple[Member, ...], ...]:
        """``x*w+b`` as its summands, each a tuple of the inputs multiplied."""
        text = "".join(text.split())
        summands = text.split("+") if text else []
        return tuple(tuple(map(self._member, s.split("*"))) for s in summands)

    def _member(self, text: str) -> Member:
        match = _MEMBER.fullmatch(text)
        if match is None:
            self.refuse(
                "linear takes input positions or names, as in 'x*weight+bias',"
                f" not {text!r}"
            )
        return match[2] or int(match[1]), None if match[3] is None else int(match[3])


def write(inputs: NamedTerms, outputs: NamedTerms) -> str:
    """The text of terms that were given one by one."""
    written = [[_written(term) for term in terms] for _, terms in (inputs, outputs)]
    text = "->".join(",".join(side) for side in written)
    for term in (*inputs[1], *outputs[1]):
        for item in term if isinstance(term, tuple) else ():
            if not _DIMENSION.fullmatch(item):
                cause = f"{item!r} in {list(term)} is not one dimension: {ONE_LETTER}"
                raise RuleError(f"notation {text!r}: {cause}")
        if isinstance(term, str) and "," in term and "[" not in term:
            raise RuleError(f"notation {text!r}: {term!r} is more than one term")
    return text


def _written(term: str | tuple[str, ...] | None) -> str:
    return "-" if term is None else "".join(term)
