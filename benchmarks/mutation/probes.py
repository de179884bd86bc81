"""Compare a mutant's answers with the unchanged body's, with no kernel."""

from __future__ import annotations

import functools
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

from spmd import Mesh, SpmdError, TensorSpec, get_rule
from spmd.engine import choose, strategies
from spmd.op import Op, Rule, op_of
from spmd.simulator.ground_truth import draw_blind
from spmd.simulator.sample import Sample

from .mutants import Mutant

_MESHES = (Mesh((2,)), Mesh((3,)))
_ALIKE = 6  # calls compared, of those that have the same two notations


class Probe:
    """One call, and what the unchanged body makes of it."""

    def __init__(self, number: int, sample: Sample) -> None:
        self.number, self.sample = number, sample
        self.case = draw_blind(sample, [0])
        self.plain = [TensorSpec(array.shape, _MESHES[0]) for array in self.case.arrays]
        self.values = self.case.with_tensors(self.plain)
        self.bound = sample.op.bind(self.values)

    @functools.cached_property
    def right_answers(self) -> set[Any]:
        return self.answers(self.sample.op)

    def answers(self, op: Op) -> set[Any]:
        found: set[Any] = set()
        for mesh in _MESHES:
            specs = [TensorSpec(spec.shape, mesh) for spec in self.plain]
            call = op.bind(self.case.with_tensors(specs))
            answers = strategies(call)
            found |= {("unread", i) for i, flag in enumerate(call.unread) if flag}
            if call.stated:
                rng = random.Random(0)
                placed = ([_placed(spec, rng) for spec in specs] for _ in range(12))
                answers = [choose(op.bind(self.case.with_tensors(p))) for p in placed]
            for answer in answers:
                devices = mesh.coordinates() if answer.has_local_attrs else ()
                local = list(map(answer.local_attrs, devices))
                found.add((answer.inputs, answer.outputs, repr(local)))
        return found


def differences(
    mutant: Mutant, probes: Sequence[Probe], alike: int = _ALIKE
) -> tuple[list[Probe], list[Probe]]:
    """The calls on which the mutant has an answer that is new, and those where one is gone."""
    changed: list[tuple[Probe, set[Any]]] = []
    seen: Counter[Any] = Counter()
    rules = functools.cache(fresh_rule)
    with mutant.applied():
        for probe in probes:
            op, old = op_of(rules(probe.sample.op.name)), probe.bound.notation
            try:
                new = op.bind(probe.values).notation
                if new == old and not probe.bound.stated:
                    continue
                kind = op, old.parsed, new.parsed, old.sizes == new.sizes
                seen[kind] += 1
                if seen[kind] <= alike:
                    changed.append((probe, probe.answers(op)))
            except SpmdError:
                changed.append((probe, {"an error"}))
    return (
        [probe for probe, answers in changed if answers - probe.right_answers],
        [probe for probe, answers in changed if probe.right_answers - answers],
    )


def fresh_rule(name: str) -> Rule:
    """The rule of that name, with no answers cached and its body still to be found."""
    shipped = op_of(get_rule(name))
    signature = shipped.signature
    op = Op(
        str(signature),
        rule=shipped.rule,
        forward=signature.forward and str(signature.forward),
        body=shipped.bound[0].__module__,
    )
    op.defaults = shipped.defaults

    def rule(*args: Any, **kwargs: Any) -> Any:
        return op.infer(*op.arguments(args, kwargs))

    vars(rule)["op"] = op
    return rule


def _placed(spec: TensorSpec, rng: random.Random) -> TensorSpec:
    at = rng.randrange(spec.ndim + 2)
    dims = [0 if dim == at else -1 for dim in range(spec.ndim)]
    return spec.with_placement(dims, [0] if at == spec.ndim else [])
