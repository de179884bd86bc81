"""Find the tensors that a notation's options name, and the slips among those options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from ..core.errors import did_you_mean
from ..core.signature import Signature, python_name
from .grammar import OperandTerms, ParsedNotation
from .options import Tensor

Side = Literal["input", "output"]


class NamedTensors:
    """The options that name tensors, as positions in the notation.

    A name is one that the notation gives, else a parameter of the body, else the op's own.
    ``slips`` are the mistakes that only lose strategies, so that a body with one still works.
    """

    def __init__(
        self,
        parsed: ParsedNotation,
        described: Signature,
        parameters: Mapping[str, int],
        operands: Mapping[Side, Mapping[int, OperandTerms]],
    ) -> None:
        self._parsed = parsed
        self._known: dict[Side, dict[str, int]] = {"input": {}, "output": {}}
        for side, args in zip(self._known, (described.tensors, described.outputs)):
            known = self._known[side]
            for arg, position in zip(args, operands[side]):
                known[arg.name] = known[python_name(arg.name)] = position
            if side == "input":
                known.update(p for p in parameters.items() if p[1] < len(parsed.inputs))
            known.update({name: i for i, name in enumerate(parsed.names[side])})

        self.linear = tuple(
            tuple((self._find("linear", "input", t), element) for t, element in summand)
            for summand in parsed.linear
        )
        self.saves = {
            self._find("saves", "output", copy): self._find("saves", "input", original)
            for copy, original in parsed.option("saves")
        }
        self.shape_only = self._find_all("shape_only", "input")
        self.mutates = self._find_all("mutates", "input")
        # A written argument is an output too, so ``constant`` may name it: a step counter.
        written = {
            name: position
            for name, position in self._known["input"].items()
            if position in self.mutates and name not in self._known["output"]
        }
        constant = parsed.option("constant")
        self.constant_writes = {written[t] for t in constant if t in written}
        self.constant = frozenset(
            self._find("constant", "output", t) for t in constant if t not in written
        ).union(self.saves)
        self.slips = tuple(map(parsed.quote, (*self._elements(), *self._conflicts())))

    def _find_all(self, option: str, side: Side) -> frozenset[int]:
        tensors = self._parsed.option(option)
        return frozenset(self._find(option, side, tensor) for tensor in tensors)

    def _find(self, option: str, side: Side, tensor: Tensor) -> int:
        known = self._known[side]
        if not isinstance(tensor, str):
            return tensor
        if tensor not in known:
            hint = did_you_mean(tensor, known) or f" ({', '.join(known)})"
            self._parsed.refuse(
                f"{option} names {tensor!r}, which is none of the {side}s{hint}"
            )
        return known[tensor]

    def _elements(self) -> Iterator[str]:
        """An element of a tensor that is no list stands for nothing, unless it is ``.0``."""
        parsed = self._parsed
        for written, summand in zip(parsed.linear, self.linear):
            is_lost = len(self.linear) > 1 and all(
                element and not parsed.inputs[at].is_list for at, element in summand
            )
            for (tensor, element), (position, _) in zip(written, summand):
                operand = parsed.inputs[position]
                if element is None or operand.is_list or operand.terms is None:
                    continue
                cause = f"linear names '{tensor}.{element}', but that tensor is no list"
                # Without one of its summands, the op would pass for linear in the rest.
                if is_lost or isinstance(tensor, str):
                    parsed.refuse(cause)
                yield cause

    def _conflicts(self) -> Iterator[str]:
        parsed = self._parsed
        allowing = {"shard": parsed.shard, "reduce": parsed.reduce, "free": parsed.free}
        for option, labels in allowing.items():
            for label in sorted(parsed.whole.intersection(labels or ())):
                yield f"{option} and whole both name '{label}', which stays whole"
        for label, kind in parsed.reductions:
            if kind != parsed.reduce[label]:
                yield f"reduce gives '{label}' both {kind} and {parsed.reduce[label]}"
        for written, summand in zip(parsed.linear, self.linear):
            for (tensor, _), (position, _) in zip(written, summand):
                if position in self.shape_only:
                    cause = f"linear reads {tensor!r}, but shape_only says nothing does"
                    if isinstance(tensor, str):
                        parsed.refuse(cause)
                    yield cause
