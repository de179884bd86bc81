"""What becomes of one mutant."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spmd import SpmdError, get_rule
from spmd.op import Rule
from spmd.simulator.errors import BrokenSamples
from spmd.simulator.runner import Workers
from spmd.simulator.sample import Call
from spmd.variations.examples import by_kernel, source_of, with_call
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from spmd.verify.lookup import samples_of
from spmd.verify.report import Report, show_call
from spmd.verify.verification import Verification

from .calls import CALLS, nearby
from .mutants import Mutant
from .probes import Probe, differences, fresh_rule

OPS = 6  # of those that share a body, for which nearby calls are made
WITNESSES = (
    12  # calls on which a kernel is asked about a mutant that the samples passed
)
_SMALL_MESHES = [Settings(limit=20, mesh=mesh, timeout=10) for mesh in [(2,), (3,)]]

CAUGHT, SURVIVED, HARMLESS = "caught", "survived", "harmless"


class Fate(NamedTuple):
    """``harm`` is a wrong answer or a lost one; ``witness`` is a call that shows it."""

    verdict: str
    harm: str = ""
    witness: Probe | None = None

    def __str__(self) -> str:
        return f"{self.verdict} ({self.harm})" if self.harm else self.verdict

    def call(self) -> str:
        return show_call(self.witness.case, self.witness.plain) if self.witness else ""


class Referee:
    """``words`` are the strings of the family's source, which attributes may take."""

    def __init__(self, workers: Workers, words: Sequence[str]) -> None:
        self.workers, self.words = workers, words
        self.doubts: dict[str, Report] = {}  # of the unchanged rules, on nearby calls
        self.own = functools.cache(self._own)
        self.nearby = functools.cache(self._nearby)
        self.is_valid = functools.cache(self._is_valid)
        self._calls: dict[Any, list[tuple[int, Call]]] = {}

    def fate(self, mutant: Mutant, ops: Sequence[str]) -> Fate:
        own = [probe for op in ops for probe in self.own(op)]
        new, gone = differences(mutant, own, alike=len(own))
        if any(self._fails(mutant, probe, _SMALL_MESHES[0]) for probe in new):
            return Fate(CAUGHT, "wrong")
        others = [probe for op in ops[:OPS] for probe in self.nearby(op)]
        random.Random(0).shuffle(others)
        new_nearby, gone_nearby = differences(mutant, others)
        witness = self._witness(mutant, new_nearby[:WITNESSES])
        # All of verify's meshes are slow, so they are asked last.
        if witness and any(self._fails(mutant, probe, Settings()) for probe in new):
            return Fate(CAUGHT, "wrong")
        if witness:
            return Fate(SURVIVED, "wrong", witness)
        if gone:
            return Fate(CAUGHT, "lost")
        witness = next(filter(self.is_valid, gone_nearby[:WITNESSES]), None)
        return Fate(SURVIVED, "lost", witness) if witness else Fate(HARMLESS)

    def _witness(self, mutant: Mutant, probes: Sequence[Probe]) -> Probe | None:
        for probe in filter(self.is_valid, probes):
            if any(self._fails(mutant, probe, small) for small in _SMALL_MESHES):
                return probe
        return None

    def _fails(self, mutant: Mutant, probe: Probe, settings: Settings) -> bool:
        with mutant.applied():
            rule = fresh_rule(probe.sample.op.name)
            return self._check(rule, probe, settings).status == "unsound"

    def _is_valid(self, probe: Probe) -> bool:
        for settings in _SMALL_MESHES:
            report = self._check(get_rule(probe.sample.op.name), probe, settings)
            if report.status == "unsound":
                self.doubts.setdefault(report.op, report)
            if report.status != "sound":
                return False
        return True

    def _check(self, rule: Rule, probe: Probe, settings: Settings) -> Report:
        samples = {probe.number: probe.sample}
        try:
            settings = replace(settings, misses=False, evidence=False)
            return Verification(rule, samples, settings, self.workers).run()
        except BrokenSamples as error:
            return Report(probe.sample.op.name, "unverified", reason=str(error))

    def _own(self, op: str) -> list[Probe]:
        samples = samples_of(get_rule(op), Declarations())
        return [Probe(number, sample) for number, sample in enumerate(samples)]

    def _nearby(self, op: str) -> list[Probe]:
        samples, probes = [probe.sample for probe in self.own(op)], []
        sources = list(map(source_of, samples))
        if (source := sources[0].op) not in self._calls:
            groups = by_kernel(sources)
            self._calls[source] = [
                (_index(sources, group[0]), call)
                for group in groups
                for call in nearby(
                    group, self.words, CALLS * len(group) // len(sources)
                )
            ]
        for number, call in self._calls[source]:
            with contextlib.suppress(SpmdError):  # a gradient may take fewer calls
                probes.append(Probe(number, with_call(samples[number], call)))
        return probes


def _index(items: Sequence[object], wanted: object) -> int:
    return next(n for n, item in enumerate(items) if item is wanted)
