"""From an op's samples to a verified body."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..core.errors import RuleError
from ..op import Op, Rule, op_of
from ..simulator.errors import BrokenSamples
from ..simulator.runner import Workers
from ..simulator.sample import Sample
from ..variations import KernelProbe, Variant, read_examples
from ..variations.examples import by_kernel, with_call
from ..variations.probe import OutOfTime
from ..verify.declarations import Declarations
from ..verify.driver import Settings
from ..verify.exploration import check_variant
from ..verify.lookup import samples_of
from ..verify.report import Report
from ..verify.unsharded import run_unsharded
from ..verify.verification import Verification
from . import findings
from .candidate import compile_body, first_misfit, rule_with
from .describing import constant_outputs
from .fitting import Fit
from .search import Search
from .writing import Draft, Header

_LIMIT = 30  # placements for each sample, as ``verify --limit`` counts them
_FRESH = 8  # calls on which the verifier judges a body that was not fitted to them
_ATTEMPTS = 5


@dataclass(frozen=True)
class Discovery:
    """``source`` is the file of a verified body. Without it, ``reason`` says why.

    ``samples`` and ``notations`` are lines of Python.
    """

    source: str = ""
    reason: str = ""
    calls: frozenset[str] = frozenset()  # the valid ones that were tried
    summary: Sequence[str] = ()
    reports: Sequence[Report] = ()
    samples: Sequence[str] = ()
    doubts: Sequence[str] = ()
    hints: Sequence[str] = ()
    alike: Sequence[str] = ()  # shipped rules
    notations: Sequence[str] = ()


@dataclass(frozen=True)
class Request:
    """``gradient`` is a rule that the same body is to serve, if it can."""

    rule: Rule
    function: str
    gradient: Rule | None = None
    compare: bool = True  # with the shipped bodies
    seconds: float = 600  # for the search


def discover(
    request: Request,
    declared: Declarations,
    settings: Settings,
    workers: Workers,
    progress: Callable[[str], None] = lambda _: None,
) -> Discovery:
    """Raises BrokenSamples. The rule's own body, if it has one, is never called."""
    try:
        return _discover(request, declared, settings, workers, progress)
    except OutOfTime:
        return Discovery(
            reason=f"the search did not end in {request.seconds:g} s:"
            " its kernel is slow, or crashes on many calls"
        )


def _discover(
    request: Request,
    declared: Declarations,
    settings: Settings,
    workers: Workers,
    progress: Callable[[str], None],
) -> Discovery:
    op = op_of(request.rule)
    samples = samples_of(request.rule, declared)
    if not samples:
        raise BrokenSamples(f"'{op.name}' has no samples")
    runs = run_unsharded(
        dict(enumerate(samples)), settings.seed, settings.timeout, workers.judge
    )
    judged = [samples[n] for n, run in runs.items() if not run.lack]
    if not judged:
        return _without_a_judge(samples[0], runs[0].lack.reason if runs[0].lack else "")
    judged = by_kernel(judged)[0]
    run = KernelProbe(judged[0], workers.prober, settings.timeout)
    run.deadline = time.monotonic() + request.seconds
    examples = read_examples(op, [sample.call for sample in judged], run)
    progress(f"varying {len(examples)} sample(s) of {op.name}")
    search = Search(examples, run, settings.seed, progress)
    if not search.examples:
        return Discovery(reason="its samples give no output that could be compared")
    if reason := findings.refusal_of(
        [search.observer.seen[e] for e in search.examples]
    ):
        return Discovery(reason=reason)

    judge = _Judge(request, samples, judged[0], declared, settings, workers)
    reason = "its outputs' shapes follow no pattern that discovery knows"
    for fit, draft in itertools.islice(search.fits(), _ATTEMPTS):
        if not fit.splits and constant_outputs(list(fit.worth)):
            reason = (
                "an output never changes with the data, so no split could be tested"
            )
            break
        if misfit := first_misfit(op, fit, draft, search.observer):
            reason = f"the best body does not fit {misfit.variant.source()}"
            break
        progress("verifying it")
        kept = judge.runnable(findings.samples_to_keep(fit, search))
        found = judge.verified(draft, kept, _fresh(fit, search))
        if found.source:
            rule = rule_with(op, compile_body(found.source, request.function))
            return replace(
                found,
                calls=frozenset(variant.source() for variant in search.observer.seen),
                summary=draft.summary,
                samples=[f"yield {variant.source()}" for variant in kept],
                doubts=list(
                    dict.fromkeys([*findings.doubts(fit, draft.limits), *found.doubts])
                ),
                hints=list(dict.fromkeys(findings.hints(fit, run))),
                alike=(
                    findings.shipped_alike(op_of(rule), fit) if request.compare else ()
                ),
            )
        reason = found.reason
    return Discovery(reason=reason, notations=[*findings.notations(search)])


def _without_a_judge(sample: Sample, cause: str) -> Discovery:
    if "other outputs on each run" in cause:
        return Discovery(
            reason="its kernel is random, so no run can be compared with another"
        )
    if sample.options.unverified:
        return Discovery(reason=f"no kernel can judge it: {cause}")
    raise BrokenSamples(f"discovery needs a kernel, but {cause}")


def _fresh(fit: Fit, search: Search) -> list[Variant]:
    found = search.walk.far(20 * _FRESH, fit.admits)
    usual = (v for v in found if v in search.walk.parents[-1:] and fit.admits(v))
    return list(itertools.islice((v for v in usual if v.elements < 600), _FRESH))


@dataclass(frozen=True)
class _Judge:
    """The verifier, on the very text that is to be written."""

    request: Request
    samples: Sequence[Sample]
    like: Sample  # the one whose kernel judges the variations
    declared: Declarations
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
            with contextlib.suppress(BrokenSamples):
                (run,) = run_unsharded(
                    sample, seed, timeout, self.workers.prober
                ).values()
                found += [variant] * (not run.lack)
        return found

    def verified(
        self, draft: Draft, kept: Sequence[Variant], fresh: Sequence[Variant]
    ) -> Discovery:
        op, gradient = op_of(self.request.rule), self.request.gradient
        header = Header(self.request.function, [op.rule])
        source = draft.source(header)
        rule = rule_with(op, compile_body(source, header.function))
        report = self._report(rule, op_of(rule), self.samples, self.like, kept, fresh)
        if report.status != "sound":
            return Discovery(
                reason=f"the best body is {report.status}: {report.reason}"
            )
        if gradient is None:
            return Discovery(source, reports=[report])

        other = op_of(gradient)
        lacking = max(len(op.signature.tensors) - len(other.signature.tensors), 0)
        both = draft.source(
            Header(header.function, [*dict.fromkeys([op.rule, other.rule])], lacking)
        )
        try:
            shared = rule_with(other, compile_body(both, header.function))
            samples = samples_of(gradient, self.declared)
            like = next(
                (s for s in samples if s.forward and s.options is self.like.options),
                None,
            )
            second = self._report(shared, op_of(rule), samples, like, kept, fresh[:2])
            cause = f"it is {second.status} there: {second.reason}"
        except (RuleError, BrokenSamples) as error:
            second, cause = None, str(error)
        if second is not None and second.status == "sound":
            return Discovery(both, reports=[report, second])
        doubt = f"a body for {other.name}, which this one does not serve ({cause})"
        return Discovery(source, reports=[report], doubts=[doubt])

    def _report(
        self,
        rule: Rule,
        forward: Op,
        samples: Sequence[Sample],
        like: Sample | None,
        kept: Sequence[Variant],
        fresh: Sequence[Variant],
    ) -> Report:
        def served(sample: Sample) -> Sample:
            source = sample.forward and replace(sample.forward, op=forward)
            return replace(sample, op=op_of(rule), forward=source)

        settings = replace(self.settings, limit=_LIMIT, misses=False)
        more = [with_call(like, variant.call()) for variant in kept] if like else []
        numbered = dict(enumerate(map(served, [*samples, *more])))
        report = Verification(rule, numbered, settings, self.workers).run()
        for variant in fresh if like and report.status == "sound" else ():
            assert like is not None
            found = check_variant(
                rule, served(like), variant, self.settings, self.workers
            )
            if (
                found
                and found.status == "unsound"
                and "the rule raises" not in found.reason
            ):
                return found
        return report
