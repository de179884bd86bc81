"""``verify --explore``: verify a rule on variations of its samples."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import MissingBodyError, RuleError, SpmdError
from ..core.mesh import Mesh
from ..op import Op, Rule, op_of
from ..simulator.data import as_list
from ..simulator.errors import BrokenSamples
from ..simulator.runner import Workers
from ..simulator.sample import Sample
from ..variations.examples import read_examples, redrawn
from ..variations.invariants import Invariants, Standing
from ..variations.probe import KernelProbe
from ..variations.variant import Variant
from ..variations.walk import Walk, in_turn
from .check import check
from .declarations import Declarations
from .driver import Settings
from .lookup import samples_of
from .report import Report
from .verification import Verification

VARIATIONS = 60  # for each kernel, at the default limit
_SHARE_OF_LIMIT = 0.15  # of the placements that a sample gets
_MOST_DIFFERENCES = 300  # elements: each costs two runs of the forward kernel


def explore(
    rule: Rule, declared: Declarations, settings: Settings, workers: Workers
) -> Report:
    """``check``, and if that finds nothing, the same on each variation."""
    report = check(rule, declared, settings, workers)
    if report.status == "unsound" or report.broken or not _has_body(rule):
        return report
    explored, refused, placements = 0, 0, report.placements
    for group in by_kernel(samples_of(rule, declared)):
        variations = Variations(group, settings, workers)
        for variant in variations:
            found = check_variant(rule, group[0], variant, settings, workers)
            if found is None:
                continue
            explored, placements = explored + 1, placements + found.placements
            if found.failure is not None:
                failure = replace(found.failure, paste=f"yield {variant.source()}")
                report = replace(report, status="unsound", reason=found.reason)
                return replace(
                    report, failure=failure, explored=explored, placements=placements
                )
        refused += variations.refused
    notes = list(report.notes)
    if refused:
        notes.append(f"the rule refuses {refused} variation(s) that the kernel takes")
    if report.status == "sound" and not explored:
        notes.append("no variation of the samples was a valid call")
    placements *= report.status == "sound"
    return replace(report, explored=explored, placements=placements, notes=tuple(notes))


def check_variant(
    rule: Rule, like: Sample, variant: Variant, settings: Settings, workers: Workers
) -> Report | None:
    """Verify ``rule`` on one call, judged as ``like`` is. None if the kernel cannot judge."""
    limit = max(round(settings.limit * _SHARE_OF_LIMIT), 1)
    brief = replace(settings, limit=limit, misses=False, evidence=False)
    try:
        found = Verification(rule, {0: with_call(like, variant)}, brief, workers).run()
    except BrokenSamples:
        return None
    return None if found.status == "unverified" else found


def with_call(sample: Sample, variant: Variant) -> Sample:
    forward = sample.forward and with_call(sample.forward, variant)
    return replace(sample, call=variant.call(), forward=forward)


class Variations:
    """Valid calls like the samples, which share a kernel. The nearest come first."""

    def __init__(
        self, samples: Sequence[Sample], settings: Settings, workers: Workers
    ) -> None:
        sources = list(map(_source, samples))
        self._op = sources[0].op
        self._run = KernelProbe(sources[0], workers.prober, settings.timeout)
        self._settings = settings
        self._examples = read_examples(
            self._op, [source.call for source in sources], self._run
        )
        self._shared = Invariants([*self._examples, *map(redrawn, self._examples)])
        self._most = _MOST_DIFFERENCES if samples[0].kernel is None else np.inf
        self.refused = 0

    def __iter__(self) -> Iterator[Variant]:
        starts = [
            redrawn(e) if self._accepts(redrawn(e)) else e for e in self._examples
        ]
        walk = Walk(starts, self._accepts, self._settings.seed)
        count = max(VARIATIONS * self._settings.limit // Settings.limit, 1)
        near = in_turn(map(walk.near, reversed(list(walk.parents))))
        found = itertools.chain(
            itertools.islice(near, count * 2 // 3), walk.far(5 * count)
        )
        largest = max(self._most, *(start.elements for start in starts))
        return itertools.islice((v for v in found if v.elements <= largest), count)

    def _accepts(self, variant: Variant) -> bool:
        if self._shared.standing(variant) is not Standing.KEPT:
            return False
        results = self._run(variant.draw(np.random.default_rng(0)))
        arrays = [a for entry in (results or [[]])[0] for a in as_list(entry)]
        if not any(array is not None and array.size for array in arrays):
            return False
        is_refused = refuses(self._op, variant)
        self.refused += is_refused
        return not is_refused


def refuses(op: Op, variant: Variant) -> bool:
    """A body that breaks does not refuse: that is for the verdict to show."""
    try:
        op.infer(*variant.specs(Mesh((1,))))
    except (RuleError, MissingBodyError):
        return False
    except SpmdError:
        return True
    return False


def _source(sample: Sample) -> Sample:
    """The sample whose call this one is derived from."""
    return sample if sample.forward is None else _source(sample.forward)


def by_kernel(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Those that a kernel judges, with the others that it judges alike."""
    groups: dict[object, list[Sample]] = {}
    for sample in samples:
        if not sample.unverified and _source(sample).kernel:
            kernel = sample.options.kernel and inspect.unwrap(sample.options.kernel)
            options = replace(sample.options, calls=list, kernel=None)
            groups.setdefault((id(kernel), options), []).append(sample)
    return list(groups.values())


def _has_body(rule: Rule) -> bool:
    try:
        return bool(op_of(rule).bound)
    except MissingBodyError:
        return False
