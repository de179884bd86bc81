"""What becomes of one mutant."""

from __future__ import annotations

import functools
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spmd import Mesh, Notation, SpmdError, TensorSpec, get_rule
from spmd.engine import choose, strategies
from spmd.op import Op, Rule, op_of
from spmd.verify.case import draw_blind
from spmd.verify.check import Settings, Workers, _Verification
from spmd.verify.declarations import Declarations
from spmd.verify.report import Report, show_call
from spmd.verify.sample import BrokenSamples, Sample, samples_of

from .calls import nearby, root, with_call
from .mutants import Mutant

WITNESSES = (
    16  # calls on which a kernel is asked about a mutant that the samples passed
)
_MESHES = (Mesh((2,)), Mesh((3,)))
_QUICK = Settings(limit=24, timeout=10)

CAUGHT, SURVIVED, HARMLESS = "caught", "survived", "harmless"


class Fate(NamedTuple):
    """``harm`` is a wrong answer or a lost strategy; ``witness`` a call that shows it."""

    verdict: str
    harm: str = ""
    witness: str = ""


class Probe:
    """One call, and what the unchanged body makes of it."""

    def __init__(self, number: int, sample: Sample) -> None:
        self.number, self.sample = number, sample
        self.case = case = draw_blind(sample, [0])
        self.plain = [TensorSpec(array.shape, _MESHES[0]) for array in case.arrays]
        self.values = case.with_tensors(self.plain)
        self.described = self._describe(sample.op)

    @functools.cached_property
    def answers(self) -> set[Any]:
        return self._answers(self.sample.op)

    def answers_if_changed(self, op: Op) -> set[Any] | None:
        try:
            is_same = self.described and self._describe(op) == self.described
            return None if is_same else self._answers(op)
        except SpmdError:
            return {"an error"}

    def harms(self, answers: set[Any] | None) -> set[str]:
        """What may be amiss with these answers, in place of the right ones."""
        if answers is None:
            return set()
        differences = {"wrong": answers - self.answers, "lost": self.answers - answers}
        return {harm for harm, difference in differences.items() if difference}

    def _describe(self, op: Op) -> Notation | None:
        call = op.bind(self.values)
        return None if call.stated or call.notation.local else call.notation

    def _answers(self, op: Op) -> set[Any]:
        found = set()
        for mesh in _MESHES:
            specs = [TensorSpec(spec.shape, mesh) for spec in self.plain]
            call = op.bind(self.case.with_tensors(specs))
            answers = strategies(call)
            found |= {("unread", i) for i, flag in enumerate(call.table.unread) if flag}
            if call.stated:
                rng = random.Random(0)
                placed = ([_placed(spec, rng) for spec in specs] for _ in range(12))
                answers = [choose(op.bind(self.case.with_tensors(p))) for p in placed]
            for answer in answers:
                devices = mesh.coordinates() if answer.has_local_attrs else ()
                local = list(map(answer.local_attrs, devices))
                found.add((answer.inputs, answer.outputs, repr(local)))
        return found


def _placed(spec: TensorSpec, rng: random.Random) -> TensorSpec:
    at = rng.randrange(spec.ndim + 2)
    dims = [0 if dim == at else -1 for dim in range(spec.ndim)]
    return spec.with_placement(dims, [0] if at == spec.ndim else [])


class _Soundness(_Verification):
    """The verdict alone, without the search for needless resharding."""

    def _find_misses(self) -> list[str]:
        return []


class Judge:
    """``words`` are the strings of the family's source, which attributes may take."""

    def __init__(self, workers: Workers, words: Sequence[str]) -> None:
        self.workers, self.words = workers, words
        self.doubts: dict[str, Report] = {}  # of the unchanged rules, on nearby calls
        self.own = functools.cache(self._own)
        self.nearby = functools.cache(self._nearby)
        self.is_valid = functools.cache(self._is_valid)

    def fate(self, mutant: Mutant, ops: Sequence[str]) -> Fate:
        own = [probe for op in ops for probe in self.own(op)]
        harms = self._harms(mutant, own)
        wrong = [probe for probe, harm in harms if "wrong" in harm]
        if any(self._fails(mutant, probe, Settings()) for probe in wrong):
            return Fate(CAUGHT, "wrong")
        others = [probe for op in ops[:8] for probe in self.nearby(op)]
        random.Random(0).shuffle(others)
        further = self._harms(mutant, others)
        for probe in self._valid(further, "wrong"):
            if self._fails(mutant, probe, _QUICK):
                return Fate(SURVIVED, "wrong", show_call(probe.case, probe.plain))
        if any("lost" in harm for _, harm in harms):
            return Fate(CAUGHT, "lost")
        for probe in self._valid(further, "lost"):
            return Fate(SURVIVED, "lost", show_call(probe.case, probe.plain))
        return Fate(HARMLESS)

    def _harms(
        self, mutant: Mutant, probes: Sequence[Probe]
    ) -> list[tuple[Probe, set[str]]]:
        with mutant.applied():
            fresh = functools.cache(_fresh)
            ops = [op_of(fresh(probe.sample.op.name)) for probe in probes]
            answers = list(map(Probe.answers_if_changed, probes, ops))
        return [(probe, probe.harms(found)) for probe, found in zip(probes, answers)]

    def _valid(
        self, harms: list[tuple[Probe, set[str]]], wanted: str
    ) -> Iterator[Probe]:
        probes = [probe for probe, harm in harms if wanted in harm]
        return filter(self.is_valid, probes[:WITNESSES])

    def _fails(self, mutant: Mutant, probe: Probe, settings: Settings) -> bool:
        with mutant.applied():
            rule = _fresh(probe.sample.op.name)
            return self._check(rule, probe, settings).status == "unsound"

    def _is_valid(self, probe: Probe) -> bool:
        report = self._check(get_rule(probe.sample.op.name), probe, _QUICK)
        if report.status == "unsound":
            self.doubts.setdefault(report.op, report)
        return report.status == "sound"

    def _check(self, rule: Rule, probe: Probe, settings: Settings) -> Report:
        samples = {probe.number: probe.sample}
        try:
            return _Soundness(rule, samples, settings, self.workers).run()
        except BrokenSamples as error:
            return Report(probe.sample.op.name, "unverified", reason=str(error))

    def _own(self, op: str) -> list[Probe]:
        samples = samples_of(get_rule(op), Declarations())
        return [Probe(number, sample) for number, sample in enumerate(samples)]

    def _nearby(self, op: str) -> list[Probe]:
        samples, probes = [probe.sample for probe in self.own(op)], []
        for number, values in nearby(list(map(root, samples)), self.words):
            sample = with_call(samples[number], values)
            try:
                probes.append(Probe(number, sample))
            except SpmdError:  # the gradient refuses what the forward op took
                continue
        return probes


def _fresh(name: str) -> Rule:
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
