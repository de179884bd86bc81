"""Lay a notation over a call: number its factors, and give each tensor its term."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..core.errors import SpmdError
from ..core.operands import leaves
from ..core.signature import Arg, Role, Signature
from .frame import Operands, ParameterPositions, Roles, trace
from .grammar import (
    ELLIPSIS,
    ONE_LETTER,
    STATE,
    WHOLE,
    OperandTerms,
    ParsedNotation,
    Term,
)
from .names import NamedTensors, Side

Slot = tuple[Side, int]  # an operand of the notation
Ranks = int | tuple[int, ...] | None  # of one argument: a tensor, a list, or absent
Dims = tuple[int, ...]  # a factor per dimension

SIDES: tuple[Side, Side] = ("input", "output")
ONE = 0  # the factor of a dimension that is 1 on every device


class Key(NamedTuple):
    """One tensor of the op that the notation describes."""

    side: Side
    position: int
    element: int = 0


class Use(NamedTuple):
    """One tensor of an op, whose term is that of the described tensor ``key``.

    ``own`` is its place in that op. In a gradient op it is, or is the gradient of, the
    tensor ``source`` of the op before.
    """

    name: str
    key: Key
    is_gradient: bool
    own: Key
    source: Key


class Order(NamedTuple):
    """The tensors of one op: of the call, or of a gradient op that it differentiates."""

    arguments: tuple[Use, ...]
    results: tuple[Use, ...]


class FactorMap:
    """A factor for every dimension of a call's tensors.

    ``terms`` holds every tensor described, and ``arguments`` and ``results`` are the call's.
    ``orders`` leads from the first gradient to the call. ``states`` gives, for the one
    dimension of each opaque state, the factor that it follows.
    """

    def __init__(
        self, operands: Operands, parsed: ParsedNotation, ranks: tuple[Ranks, ...]
    ) -> None:
        self.parsed = parsed
        signature = operands.chain[0]
        self.is_gradient = bool(signature.forward) and not parsed.option("as_is")
        self.labels = ["1"]
        self.sizes: list[int | None] = [1]
        self.factors = {"1": ONE}
        self.compounds: dict[int, tuple[int, ...]] = {}
        self.states: dict[int, int] = {}
        self.made_of: dict[int, tuple[int, ...]] = {}  # compounds and states

        chain = self._chain(operands) if self.is_gradient else (signature,)
        described = (chain[-1].forward if self.is_gradient else None) or signature
        self._operands: dict[Side, dict[int, OperandTerms]] = {
            "input": self._match("input", parsed.inputs, described.tensors),
            "output": self._match("output", parsed.outputs, described.outputs),
        }
        parameters = operands.forward if self.is_gradient else operands.own
        if len(chain) > operands.depth + 1:
            parameters = _traced_names(operands.own, trace(chain))
        self.named = NamedTensors(parsed, described, dict(parameters), self._operands)
        argument_slots, result_slots = self._slots(chain)
        given: dict[Slot, Ranks] = {}
        for slot, rank in zip(argument_slots, ranks):
            if given.get(slot) is None:
                given[slot] = rank

        written = self._written_terms(given)
        self._present = Counter((key.side, key.position) for key in written)
        self.argument_counts = tuple(map(_count, ranks))
        self.result_counts = tuple(map(self._count_in, result_slots))
        self.orders = [self._order(chain[i:]) for i in range(len(chain) - 1, 0, -1)]
        self.orders.append(self._order(chain, self.argument_counts))
        self.arguments, self.results = self.orders[-1]
        self.terms = self._number(written, leaves(ranks))
        self.argument_dims = tuple(self.terms[use.key] for use in self.arguments)

    def parts(self, dims: Sequence[int]) -> list[int]:
        """The factors of a term, with compounds taken apart."""
        return [part for f in dims for part in self.made_of.get(f, (f,))]

    def factor_named(self, label: str) -> int:
        """The number of a factor that a ``local`` function asks for."""
        if label not in self.factors:
            self.parsed.refuse(f"local asks for {label!r}, which it lacks")
        return self.factors[label]

    def _chain(self, operands: Operands) -> tuple[Signature, ...]:
        """The gradient ops that lie between the call and the op that is described."""
        sides = self.parsed.inputs, self.parsed.outputs
        for depth in range(operands.depth, len(operands.chain)):
            forward = operands.chain[depth].forward
            if forward and all(
                sum(not o.omissible for o in terms) <= len(tensors) <= len(terms)
                for terms, tensors in zip(sides, (forward.tensors, forward.outputs))
            ):
                return operands.chain[: depth + 1]
        return operands.chain[: operands.depth + 1]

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

    def _roles(self, chain: Sequence[Signature]) -> list[list[Role]]:
        """The roles of the arguments and of the results, in the last op's forward op."""
        signature = chain[0]
        if not self.is_gradient:
            return [
                [Role("input", i) for i in range(len(signature.tensors))],
                [Role("output", i) for i in range(len(signature.outputs))],
            ]
        arguments, results = trace(chain)
        for tensor, role in zip(
            (*signature.tensors, *signature.outputs), (*arguments, *results)
        ):
            if role is None:
                self.parsed.refuse(
                    f"the forward: line does not tell what '{tensor.name}' is;"
                    " describe the gradient op itself, with as_is=True"
                )
        return [[r for r in arguments if r], [r for r in results if r]]

    def _slots(self, chain: Sequence[Signature]) -> list[list[Slot]]:
        positions = {side: list(operands) for side, operands in self._operands.items()}
        return [
            [(_side(role), positions[_side(role)][role.position]) for role in roles]
            for roles in self._roles(chain)
        ]

    def _written_terms(self, given: dict[Slot, Ranks]) -> dict[Key, Term]:
        lengths = [len(ranks) for ranks in given.values() if isinstance(ranks, tuple)]
        written: dict[Key, Term] = {}
        for side in SIDES:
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

    def _count_in(self, slot: Slot) -> int | None:
        side, position = slot
        count = self._present[slot]
        if self._operands[side][position].is_list and (count or side == "output"):
            return count
        return -1 if count else None

    def _order(
        self, chain: Sequence[Signature], given: Sequence[int | None] | None = None
    ) -> Order:
        """The tensors of ``chain[0]``. ``given`` counts the arguments if that op is the call.

        An earlier gradient op is taken to have every tensor that the call allows.
        """
        declared = chain[0].tensors, chain[0].outputs
        sides = []
        for side, tensors, roles, slots in zip(
            SIDES, declared, self._roles(chain[:1]), self._slots(chain)
        ):
            counts = given if given and side == "input" else map(self._count_in, slots)
            uses = []
            for position, (tensor, role, slot, count) in enumerate(
                zip(tensors, roles, slots, counts)
            ):
                for i in range(abs(count or 0)):
                    name = tensor.name if count == -1 else f"{tensor.name}[{i}]"
                    own, source = Key(side, position, i), Key(_side(role), role[1], i)
                    is_gradient = role.kind.endswith("_grad")
                    uses.append(Use(name, Key(*slot, i), is_gradient, own, source))
            sides.append(tuple(uses))
        return Order(*sides)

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
        if label.startswith(STATE):
            state = self._new_factor(label)
            self.states[state] = self._factor(label[1:])
            self.made_of[state] = (self.states[state],)
            return state
        if label not in self.factors:
            factor = self.factors[label] = self._new_factor(label)
            if len(label) > 1:
                parts = tuple(map(self._factor, label))
                self.compounds[factor] = self.made_of[factor] = parts
        return self.factors[label]

    def _new_factor(self, label: str) -> int:
        self.labels.append(label)
        self.sizes.append(int(label) if label in tuple("0123456789") else None)
        return len(self.labels) - 1


def _side(role: Role) -> Side:
    return "input" if role.kind.startswith("input") else "output"


def _traced_names(own: ParameterPositions, roles: Roles) -> ParameterPositions:
    traced = ((name, roles.arguments[position]) for name, position in own)
    return tuple(
        (n, role.position) for n, role in traced if role and _side(role) == "input"
    )


def _count(ranks: Ranks) -> int | None:
    """The length of a list, -1 for one tensor, None for none."""
    if isinstance(ranks, tuple):
        return len(ranks)
    return None if ranks is None else -1


map_factors = functools.lru_cache(maxsize=4096)(FactorMap)
