"""Put into words how two rules' answers to the same calls differ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spmd import Mesh, TensorSpec
from spmd.core.text import format_call, format_mesh, format_named, format_placement

from ...model import Argument, OpDef
from .changes import Change, Kind
from .counterparts import counterparts
from .worker import KINDS, Kept, PlainCall, PlainOperands, Question

# A tensor as both sides know it: whether it is an output, its argument's position among the
# working tree's tensors or outputs, and its index in a list.
TensorKey = tuple[int, int, int]
Positions = Sequence[Mapping[int, int]]  # a side's own to those, for inputs and outputs


class SideAnswer:
    """What one side answers to one call."""

    def __init__(self, op: OpDef, values: PlainCall, answer: Kept | str) -> None:
        self.op, self.values = op, values
        self.error = answer if isinstance(answer, str) else None
        self.strategies: Kept = {} if isinstance(answer, str) else answer
        self.declared = [a for a in op.args if a.type.base == "Tensor"], op.outputs

    def spell(self, probe: Question) -> str:
        """The call as a strategy places it, and its outputs."""
        mesh, signature = Mesh(probe[0]), self.op.to_runtime()
        inputs, outputs = (
            _operands(args, operands, mesh)
            for args, operands in zip(self.declared, self.strategies[probe][:2])
        )
        pairs = zip(signature.args, self.values)
        values = [next(inputs) if arg.type == "Tensor" else v for arg, v in pairs]
        call = format_call(signature, values)
        results = format_named(signature.outputs, outputs) or "()"
        return f"{call} -> {results} on mesh {format_mesh(mesh)}"


class _ShownStrategy(NamedTuple):
    """A strategy that a rule showed when the tensors in ``given`` were placed."""

    probe: Question
    given: tuple[TensorKey, ...]
    names: dict[TensorKey, str]
    placements: dict[TensorKey, str]
    exchange: str  # such as "a halo", if only ``sharded`` can carry the strategy out

    @property
    def question(self) -> tuple[Any, ...]:
        return self.probe[0], self.given, self.probe[2]

    @property
    def answer(self) -> frozenset[tuple[TensorKey, str]]:
        return frozenset(
            item for item in self.placements.items() if item[1].strip("R,")
        )


class _Sighting(NamedTuple):
    """A strategy that one side has on one call. ``changed`` is what the other does instead."""

    kind: Kind
    outcome: SideAnswer
    strategy: _ShownStrategy
    changed: TensorKey | None

    @property
    def topic(self) -> tuple[Any, ...]:
        """What groups sightings that differ only in call, mesh, list element or kind of partial."""
        use, given = self.strategy.probe[2], self.strategy.given
        dim = use if isinstance(use, int) else None
        return self.kind, given[0][1], dim, self.changed and self.changed[:2]


def differences(outcomes: Sequence[tuple[SideAnswer, SideAnswer]]) -> Iterator[Change]:
    """A change for each strategy that differs, shown on the first call where it does."""
    if not outcomes:
        return
    op = outcomes[0][1].op
    assert op.rule
    refused = [(old, new) for old, new in outcomes if new.error and old.strategies]
    for old, new in refused[:1]:
        summary = f"the rule now raises {new.error}"
        was = old.spell(next(iter(old.strategies)))
        yield Change(op.name, "strategy-lost", was, None, op.rule.text, summary=summary)

    topics: dict[tuple[Any, ...], list[_Sighting]] = {}
    for old, new in outcomes:
        if not new.error and (old.op, old.strategies) != (new.op, new.strategies):
            for sighting in _sightings(old, new):
                topics.setdefault(sighting.topic, []).append(sighting)
    for sightings in topics.values():
        first = min(
            sightings, key=lambda s: (len(s.strategy.probe[0]), s.strategy.probe[0])
        )
        spelt = first.outcome.spell(first.strategy.probe)
        before, after = (
            (spelt, None) if first.kind == "strategy-lost" else (None, spelt)
        )
        summary = _summary(first, sightings)
        yield Change(op.name, first.kind, before, after, op.rule.text, summary=summary)


def _sightings(old: SideAnswer, new: SideAnswer) -> Iterator[_Sighting]:
    """Only the tensors that both versions of the op have are compared."""
    positions = list(map(counterparts, old.declared, new.declared))
    before = list(_strategies(old, positions))
    after = list(_strategies(new, [{j: j for j in p.values()} for p in positions]))
    yield from _missing("strategy-lost", old, before, after)
    yield from _missing("strategy-gained", new, after, before)


def _strategies(outcome: SideAnswer, positions: Positions) -> Iterator[_ShownStrategy]:
    for probe, answer in outcome.strategies.items():
        mesh, slots, names, placements = Mesh(probe[0]), [], {}, {}
        for side, (args, operands) in enumerate(zip(outcome.declared, answer[:2])):
            for position, (arg, entry) in enumerate(zip(args, operands)):
                for index, tensor in enumerate(entry or ()):
                    slot = side, positions[side].get(position, -1), index
                    slots.append(slot)
                    if position in positions[side]:
                        names[slot] = (
                            f"{arg.name}[{index}]" if arg.type.is_list else arg.name
                        )
                        placements[slot] = format_placement(_spec(tensor, mesh))
        if given := tuple(slots[i] for i in probe[1] if slots[i] in names):
            yield _ShownStrategy(probe, given, names, placements, answer[2])


def _missing(
    kind: Kind,
    outcome: SideAnswer,
    own: list[_ShownStrategy],
    other: list[_ShownStrategy],
) -> Iterator[_Sighting]:
    """Each of its own strategies that the other side lacks, once."""
    asked = {strategy.question: strategy for strategy in other}
    seen = {(strategy.probe[0], strategy.answer) for strategy in other}
    # Several tensors lead to one strategy. One that must now be resharded says the most.
    for strategy in sorted(own, key=lambda each: (each.question in asked, each.given)):
        if (key := (strategy.probe[0], strategy.answer)) in seen:
            continue
        seen.add(key)
        changed = None
        if instead := asked.get(strategy.question):
            items = strategy.placements.items()
            slots = [
                slot for slot, text in items if instead.placements.get(slot) != text
            ]
            changed = min(slots, key=lambda slot: (not slot[0], slot), default=None)
            if changed is None:
                continue  # the other side only has a further output
        yield _Sighting(kind, outcome, strategy, changed)


def _summary(first: _Sighting, sightings: Sequence[_Sighting]) -> str:
    """``x S1 no longer stays sharded``"""
    (mesh, _, use), given, names, placements, exchange = first.strategy
    subject = ", ".join(f"{names[slot]} {placements[slot]}" for slot in given)
    when = "no longer" if first.kind == "strategy-lost" else "now"
    if isinstance(use, str):
        kinds = dict.fromkeys(sighting.strategy.probe[2] for sighting in sightings)
        others = "".join(f" or P({kind})" for kind in kinds if kind != use)
        subject += " or any other partial" if len(kinds) == len(KINDS) else others
    if first.changed:
        verb = "gives" if first.changed[0] else "goes with"
        fate = f"{verb} {names[first.changed]} {placements[first.changed]}"
    else:
        fate = "stays partial" if isinstance(use, str) else "stays sharded"
    where = "" if mesh == (2,) else f" on mesh {format_mesh(Mesh(mesh))}"
    means = f" by {exchange}" if exchange else ""
    return f"{subject} {when} {fate}{means}{where}"


def _operands(
    args: Sequence[Argument], operands: PlainOperands, mesh: Mesh
) -> Iterator[Any]:
    for arg, entry in zip(args, operands):
        specs = [_spec(tensor, mesh) for tensor in entry or ()]
        yield (specs if arg.type.is_list else specs[0]) if specs else None


def _spec(tensor: tuple[Any, ...], mesh: Mesh) -> TensorSpec:
    shape, dims, partial = tensor
    return TensorSpec(shape, mesh, dims, dict(partial))
