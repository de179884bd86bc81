"""Find the tensors that a notation's options name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from ..core.errors import did_you_mean
from ..core.signature import Signature, python_name
from .exchange_grammar import WrittenFold
from .grammar import OperandTerms, ParsedNotation
from .options import TensorRef

Side = Literal["input", "output"]


class NamedTensors:
    """The options that name tensors, as positions in the notation.

    A name is one that the notation gives, else a parameter of the body, else the op's own.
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
            if position in self.mutates
        }
        constant = parsed.option("constant")
        self.constant_writes = {written[t] for t in constant if t in written}
        self.constant = frozenset(
            self._find("constant", "output", t)
            for t in constant
            if t not in written or t in self._known["output"]
        ).union(self.saves)
        self.merge = {
            label: {
                self._find("merge", "output", t): self._source(f)
                for t, f in folds.items()
            }
            for label, folds in parsed.merge.items()
        }
        self._check_linear()

    def _source(self, fold: WrittenFold) -> WrittenFold:
        """With the position of the output that it names, if it names one."""
        if fold.argument is None or fold.kind in ("largest", "smallest"):
            return fold
        position = self._find("merge", "output", fold.argument)
        if position not in range(len(self._parsed.outputs)):
            self._parsed.refuse(
                f"merge names tensor {position} of {len(self._parsed.outputs)}"
            )
        return fold._replace(argument=position)

    def _find_all(self, option: str, side: Side) -> frozenset[int]:
        tensors = self._parsed.option(option)
        return frozenset(self._find(option, side, tensor) for tensor in tensors)

    def _find(self, option: str, side: Side, tensor: TensorRef) -> int:
        known = self._known[side]
        if not isinstance(tensor, str):
            return tensor
        if tensor not in known:
            hint = did_you_mean(tensor, known) or f" ({', '.join(known)})"
            self._parsed.refuse(
                f"{option} names {tensor!r}, which is none of the {side}s{hint}"
            )
        return known[tensor]

    def _check_linear(self) -> None:
        parsed = self._parsed
        for written, summand in zip(parsed.linear, self.linear):
            for (tensor, element), (position, _) in zip(written, summand):
                operand = parsed.inputs[position]
                if element is not None and operand.terms and not operand.is_list:
                    parsed.refuse(
                        f"linear names '{tensor}.{element}', but that tensor is no list"
                    )
                if position in self.shape_only:
                    parsed.refuse(
                        f"linear reads {tensor!r}, but shape_only says nothing does"
                    )
