"""Lay a notation over a call: number its factors, and give each tensor its term."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ..core.errors import SpmdError
from ..core.signature import Arg, Role, Signature
from .grammar import ELLIPSIS, ONE_LETTER, WHOLE, OperandTerms, ParsedNotation, Term
from .names import NamedTensors, Side

Names = tuple[tuple[str, int], ...]
Ranks = int | tuple[int, ...] | None  # of one argument: a tensor, a list, or absent
Dims = tuple[int, ...]  # a factor per dimension

ONE = 0  # the factor of a dimension that is 1 on every device


class Key(NamedTuple):
    """One tensor of the op that the notation describes."""

    side: Side
    position: int
    element: int = 0


class Use(NamedTuple):
    """One tensor of the call: the described tensor ``key``, or its gradient."""

    name: str
    key: Key
    is_gradient: bool = False


class Operands:
    """An op's tensors, and which of them each parameter of its body names.

    ``own`` counts among the op's tensor arguments, and ``forward`` among its forward op's.
    Ops that are alike in this share one object, and so their factor maps.
    """

    def __init__(self, signature: Signature, own: Names, forward: Names) -> None:
        self.signature = signature
        self.own, self.forward = dict(own), dict(forward)


class Frame:
    """What every call needs of an op's signature."""

    def __init__(
        self, signature: Signature, own: Names = (), forward: Names = ()
    ) -> None:
        self.operands = _shared(_tensors_only(signature), own, forward)
        self.attribute_names = frozenset(arg.name for arg in signature.attributes)


def _tensors_only(signature: Signature) -> Signature:
    forward = signature.forward and _tensors_only(signature.forward)
    return Signature("", signature.tensors, signature.outputs, forward)


_shared = functools.lru_cache(maxsize=4096)(Operands)


class FactorMap:
    """``terms`` holds every tensor described; ``arguments`` and ``results`` the call's."""

    def __init__(
        self, operands: Operands, parsed: ParsedNotation, ranks: tuple[Ranks, ...]
    ) -> None:
        self.parsed = parsed
        signature = operands.signature
        forward = None if parsed.option("as_is") else signature.forward
        self.is_gradient = forward is not None
        self.labels = ["1"]
        self.sizes: list[int | None] = [1]
        self.factors = {"1": ONE}
        self.compounds: dict[int, tuple[int, ...]] = {}

        described = forward or signature
        self._operands: dict[Side, dict[int, OperandTerms]] = {
            "input": self._match("input", parsed.inputs, described.tensors),
            "output": self._match("output", parsed.outputs, described.outputs),
        }
        parameters = operands.forward if forward else operands.own
        self.named = NamedTensors(parsed, described, parameters, self._operands)
        argument_roles, result_roles = self._roles(signature)
        given: dict[tuple[Side, int], Ranks] = {}
        for role, rank in zip(argument_roles, ranks):
            slot = self._slot(role)
            if given.get(slot) is None:
                given[slot] = rank

        written = self._written_terms(given)
        self.argument_counts = tuple(map(_count, ranks))
        self.result_counts = tuple(
            self._result_count(role, written) for role in result_roles
        )
        self.arguments = self._uses(
            signature.tensors, argument_roles, self.argument_counts
        )
        self.results = self._uses(signature.outputs, result_roles, self.result_counts)
        self.terms = self._number(written, _spread(ranks))
        self.argument_dims = tuple(self.terms[use.key] for use in self.arguments)

    def parts(self, dims: Sequence[int]) -> list[int]:
        """The factors of a term, with compounds taken apart."""
        return [part for f in dims for part in self.compounds.get(f, (f,))]

    def _match(
        self, side: Side, operands: tuple[OperandTerms, ...], tensors: tuple[Arg, ...]
    ) -> dict[int, OperandTerms]:
        """The operands that this op has, under their positions in the notation."""
        kept = dict(enumerate(operands))
        if not tensors and operands == (OperandTerms(((),)),):
            return {}  # an empty side reads as one scalar
        for position in reversed(range(len(operands))):
            if len(kept) > len(tensors) and operands[position].omissible:
                del kept[position]
        if len(kept) != len(tensors):
            names = ", ".join(tensor.name for tensor in tensors)
            self.parsed.refuse(
                f"it has {len(kept)} {side}(s), but the op has {len(tensors)} ({names})"
            )
        for operand, tensor in zip(kept.values(), tensors):
            if operand.terms is not None and operand.is_list != tensor.is_list:
                wanted = "a list, as '*ab' or '[a,b]'" if tensor.is_list else "no list"
                self.parsed.refuse(f"the {side} '{tensor.name}' is {wanted}")
        return kept

    def _roles(self, signature: Signature) -> tuple[list[Role], list[Role]]:
        if not self.is_gradient:
            return (
                [Role("input", i) for i in range(len(signature.tensors))],
                [Role("output", i) for i in range(len(signature.outputs))],
            )
        arguments, results = signature.argument_roles(), signature.output_roles()
        for tensor, role in zip(
            (*signature.tensors, *signature.outputs), (*arguments, *results)
        ):
            if role is None:
                self.parsed.refuse(
                    f"the forward: line does not tell what '{tensor.name}' is;"
                    " describe the gradient op itself, with as_is=True"
                )
        return [r for r in arguments if r], [r for r in results if r]

    def _slot(self, role: Role) -> tuple[Side, int]:
        side: Side = "input" if role.kind.startswith("input") else "output"
        return side, list(self._operands[side])[role.position]

    def _written_terms(self, given: dict[tuple[Side, int], Ranks]) -> dict[Key, Term]:
        lengths = [len(ranks) for ranks in given.values() if isinstance(ranks, tuple)]
        written: dict[Key, Term] = {}
        sides: tuple[Side, Side] = ("input", "output")
        for side in sides:
            for position, operand in self._operands[side].items():
                ranks = given.get((side, position), 0)
                if operand.terms is None or ranks is None:
                    continue
                terms = operand.terms
                if isinstance(ranks, tuple):
                    terms = terms * len(ranks) if operand.repeats else terms
                elif operand.repeats and lengths:
                    terms *= lengths[0]
                elif operand.repeats:
                    self.parsed.refuse("no argument tells how long its '*' list is")
                for element, term in enumerate(terms):
                    written[Key(side, position, element)] = term
        return written

    def _result_count(self, role: Role, written: dict[Key, Term]) -> int | None:
        side, position = slot = self._slot(role)
        count = sum(key[:2] == slot for key in written)
        operand = self._operands[side][position]
        if operand.is_list and (count or side == "output"):
            return count
        return -1 if count else None

    def _uses(
        self, tensors: Sequence[Arg], roles: list[Role], counts: Sequence[int | None]
    ) -> tuple[Use, ...]:
        uses: list[Use] = []
        for tensor, role, count in zip(tensors, roles, counts):
            slot, is_gradient = self._slot(role), role.kind.endswith("_grad")
            if count == -1:
                uses.append(Use(tensor.name, Key(*slot), is_gradient))
            for i in range(count or 0):
                uses.append(Use(f"{tensor.name}[{i}]", Key(*slot, i), is_gradient))
        return tuple(uses)

    def _number(self, written: dict[Key, Term], ranks: list[int]) -> dict[Key, Dims]:
        spans: dict[Key, int] = {}  # how many dimensions each "..." stands for
        for use, rank in zip(self.arguments, ranks):
            if use.key not in written:
                raise SpmdError(f"{use.name} is given, but the op has no such tensor")
            term = written[use.key]
            named = len(term) - (ELLIPSIS in term)
            span = spans.setdefault(use.key, rank - named if ELLIPSIS in term else 0)
            if span < 0 or rank != named + span:
                needed = f"{named} or more" if span < 0 else named + span
                cause = f"{use.name} has rank {rank}, but needs rank {needed}"
                if self.parsed.has_long_names():
                    cause += f" (in the notation {self.parsed.text!r}, {ONE_LETTER})"
                raise SpmdError(cause)
        widest = max(spans.values(), default=0)
        for use in self.arguments:
            short = ELLIPSIS in written[use.key] and spans[use.key] < widest
            if short and use.key.side == "output":
                raise SpmdError(f"{use.name} has too low a rank for the other tensors")
        batch = [self._new_factor(ELLIPSIS) for _ in range(widest)]
        terms = {}
        for key, term in written.items():
            dims: list[int] = []
            for label in term:
                if label == ELLIPSIS:
                    dims += batch[widest - spans.get(key, widest) :]
                else:
                    dims.append(self._factor(label))
            terms[key] = tuple(dims)
        return terms

    def _factor(self, label: str) -> int:
        if label == WHOLE:
            return self._new_factor(label)
        if label not in self.factors:
            factor = self.factors[label] = self._new_factor(label)
            if len(label) > 1:
                self.compounds[factor] = tuple(map(self._factor, label))
        return self.factors[label]

    def _new_factor(self, label: str) -> int:
        self.labels.append(label)
        self.sizes.append(int(label) if label in tuple("0123456789") else None)
        return len(self.labels) - 1


def _count(ranks: Ranks) -> int | None:
    """The length of a list, -1 for one tensor, None for none."""
    if isinstance(ranks, tuple):
        return len(ranks)
    return None if ranks is None else -1


def _spread(ranks: tuple[Ranks, ...]) -> list[int]:
    nested = (r if isinstance(r, tuple) else (r,) for r in ranks if r is not None)
    return [rank for group in nested for rank in group]


map_factors = functools.lru_cache(maxsize=4096)(FactorMap)
