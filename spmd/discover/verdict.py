"""Have the verifier judge a draft, as the very text that is to be written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core.errors import RuleError
from ..op import Op, Rule, op_of
from ..simulator.errors import BrokenSamples
from ..simulator.runner import Workers
from ..simulator.sample import Sample
from ..variations import Variant
from ..variations.examples import with_call
from ..verify.driver import Settings
from ..verify.exploration import explore
from ..verify.report import Report
from ..verify.unsharded import run_unsharded
from ..verify.verification import Verification
from .body.emitter import Heading, emit, load
from .body.function import Draft, rule_with

_LIMIT = 30  # placements for each sample, as ``verify --limit`` counts them


class Judged(NamedTuple):
    source: str
    report: Report
    counterexample: Variant | None = None  # if exploring found one


@dataclass(frozen=True)
class DraftJudge:
    """``like`` is the sample whose kernel judges the variations."""

    op: Op
    function: str
    samples: Sequence[Sample]
    like: Sample
    settings: Settings
    workers: Workers

    def runnable(self, variants: Sequence[Variant]) -> list[Variant]:
        """Those that work as samples too. A raw kernel may have taken one by luck."""
        found: list[Variant] = []
        seed, timeout = self.settings.seed, self.settings.timeout
        for variant in variants:
            sample = {
                len(self.samples) + len(found): with_call(self.like, variant.call())
            }
            try:
                (run,) = run_unsharded(
                    sample, seed, timeout, self.workers.prober
                ).values()
            except BrokenSamples:
                continue
            if run.lack is None:
                found.append(variant)
        return found

    def judge(
        self, draft: Draft, more: Sequence[Variant], is_thorough: bool = True
    ) -> Judged:
        """On the samples and on ``more``, as ``verify`` will once those have been added."""
        source = emit(draft, Heading(self.function, [self.op.rule]))
        rule = rule_with(self.op, load(source, self.function))
        samples = [
            *self.samples,
            *(with_call(self.like, variant.call()) for variant in more),
        ]
        return self._verify(source, rule, op_of(rule), samples, is_thorough)

    def judge_gradient(
        self,
        draft: Draft,
        more: Sequence[Variant],
        gradient: Op,
        samples: Sequence[Sample],
    ) -> Judged:
        """The same body under both rules' names, on the gradient op's samples."""
        lacking = len(self.op.signature.tensors) - len(gradient.signature.tensors)
        rules = list(dict.fromkeys([self.op.rule, gradient.rule]))
        source = emit(draft, Heading(self.function, rules, max(lacking, 0)))
        body = load(source, self.function)
        derived = (s for s in samples if s.forward and s.options is self.like.options)
        if like := next(derived, None):
            samples = [*samples, *(with_call(like, variant.call()) for variant in more)]
        try:
            rule, forward = rule_with(gradient, body), op_of(rule_with(self.op, body))
            return self._verify(source, rule, forward, samples, is_thorough=True)
        except (RuleError, BrokenSamples) as error:
            return Judged(
                source, Report(gradient.name, "unverified", reason=str(error))
            )

    def _verify(
        self,
        source: str,
        rule: Rule,
        forward: Op,
        samples: Sequence[Sample],
        is_thorough: bool,
    ) -> Judged:
        def served(sample: Sample) -> Sample:
            origin = sample.forward and replace(sample.forward, op=forward)
            return replace(sample, op=op_of(rule), forward=origin)

        settings = replace(self.settings, limit=_LIMIT)
        numbered = dict(enumerate(map(served, samples)))
        verification = Verification(rule, numbered, settings, self.workers)
        report = verification.run()
        if report.status != "sound" or not is_thorough:
            return Judged(source, report)
        verification.settings = self.settings  # it explores as far as ``verify`` will
        explored = explore(verification)
        return Judged(source, explored.added_to(report), explored.variant)
