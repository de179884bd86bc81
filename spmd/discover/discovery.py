"""From an op's samples to a verified body."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..op import Rule, op_of
from ..simulator.errors import BrokenSamples
from ..simulator.runner import OutOfTime, Runner, Workers
from ..simulator.sample import Sample
from ..variations import Variant, read_examples
from ..variations.examples import by_kernel
from ..verify.declarations import Declarations
from ..verify.driver import Settings
from ..verify.lookup import samples_of
from ..verify.report import Report
from ..verify.unsharded import Lack, run_unsharded
from .body.function import Draft
from .doubts import doubts_about, hints_for
from .draft.assembly import draft_of, first_misfit
from .exchanges import with_exchanges
from .fit.branches import BodyFit, BranchClaim
from .fit.notations import unvarying_outputs
from .new_samples import samples_to_keep
from .no_body import RANDOM, notes_on_examples, obstacle_in
from .observe.observations import CallObserver
from .search import Search
from .shipped import shipped_alike
from .verdict import DraftJudge, Judged

_VERDICTS = 6  # before discovery gives up
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    """``gradient`` is a rule that the same body is to serve, if it can."""

    rule: Rule
    function: str
    gradient: Rule | None = None
    compare: bool = True  # with the shipped bodies
    seconds: float = 600  # for the search


@dataclass(frozen=True)
class Discovery:
    """``source`` is the file of a verified body. Without it, ``reason`` says why."""

    source: str = ""
    reason: str = ""
    calls: frozenset[str] = frozenset()  # the valid ones that were tried
    summary: Sequence[str] = ()
    reports: Sequence[Report] = ()  # the op's, and its gradient's if the body serves it
    samples: Sequence[str] = ()  # calls to add, as Python
    doubts: Sequence[str] = ()
    hints: Sequence[str] = ()
    alike: Sequence[str] = ()  # shipped rules
    notes: Sequence[str] = ()  # for the stub, where there is no body


class _NoBody(Exception):
    """Its text is the reason."""


def discover(
    request: Request,
    declared: Declarations,
    settings: Settings,
    workers: Workers,
    progress: Progress = lambda _: None,
) -> Discovery:
    """Raises BrokenSamples."""
    op, samples = op_of(request.rule), samples_of(request.rule, declared)
    if not samples:
        raise BrokenSamples(f"'{op.name}' has no samples")
    runner = Runner(workers, settings.timeout)
    runner.deadline = time.monotonic() + request.seconds
    try:
        judged = _with_a_kernel(samples, settings, workers)
        observer = CallObserver(runner, judged[0])
        examples = read_examples(op, [s.call for s in judged], observer.outputs_of)
        progress(f"varying {len(examples)} sample(s) of {op.name}")
        search = Search(examples, observer, settings.seed, progress)
        if obstacle := obstacle_in([observer.seen[e] for e in search.examples]):
            raise _NoBody(obstacle)
        search.vary()
        judge = DraftJudge(op, request.function, samples, judged[0], settings, workers)
        try:
            return _Review(request, declared, search, judge, progress).run()
        except _NoBody as error:
            return Discovery(reason=str(error), notes=list(notes_on_examples(search)))
    except _NoBody as error:
        return Discovery(reason=str(error))
    except OutOfTime:
        return Discovery(
            reason=f"the search did not end in {request.seconds:g} s."
            " Smaller samples, or fewer, make it quicker"
        )


def _with_a_kernel(
    samples: Sequence[Sample], settings: Settings, workers: Workers
) -> list[Sample]:
    """The samples that share the first kernel which can judge any."""
    numbered = dict(enumerate(samples))
    runs = run_unsharded(numbered, settings.seed, settings.timeout, workers.judge)
    if judged := [samples[n] for n, run in runs.items() if run.lack is None]:
        return by_kernel(judged)[0]
    lack: Lack | None = runs[0].lack
    assert lack is not None
    if lack.is_random:
        raise _NoBody(RANDOM)
    if lack.is_stated:
        raise _NoBody(f"no kernel can judge it: {lack.reason}")
    raise BrokenSamples(f"discovery needs a kernel, but {lack.reason}")


class _Review:
    """Takes the search's fit to the verifier, and the verifier's counterexamples back."""

    def __init__(
        self,
        request: Request,
        declared: Declarations,
        search: Search,
        judge: DraftJudge,
        progress: Progress,
    ) -> None:
        self._request, self._declared = request, declared
        self._search, self._judge, self._progress = search, judge, progress
        self._op = judge.op
        self._counterexamples: list[Variant] = []
        self._withdrawals: list[str] = []  # the reasons

    def run(self) -> Discovery:
        fit, draft = self._settled()
        for _ in range(_VERDICTS):
            self._progress("verifying it")
            chosen = [*self._counterexamples, *samples_to_keep(fit, self._search)]
            kept = self._judge.runnable(
                [v for v in dict.fromkeys(chosen) if self._takes(fit, v)]
            )
            judged = self._judge.judge(draft, kept)
            report = judged.report
            if report.status == "sound":
                return self._result(fit, draft, kept, judged)
            if variant := judged.counterexample:
                self._counterexamples.append(variant)
                kept.append(variant)
                if not self._withdrawals and self._search.observer.accepts(variant):
                    refitted, redrafted = self._settled()
                    if redrafted != draft:
                        fit, draft = refitted, redrafted
                        continue
            safer = self._without_refuted(fit, kept)
            if safer is None:
                break
            self._withdrawals.append(report.reason)
            fit, draft = safer, draft_of(self._op, safer, self._search.observer)
        raise _NoBody(f"the best body is {report.status}: {report.reason}")

    def _takes(self, fit: BodyFit, variant: Variant) -> bool:
        seen = self._search.observer.seen.get(variant)
        return seen in fit.worth if seen else fit.admits(variant)

    def _settled(self) -> tuple[BodyFit, Draft]:
        settled = self._search.settle()
        if settled is None:
            raise _NoBody("its outputs' shapes follow no pattern that discovery knows")
        fit, draft = settled
        if not fit.has_splits and unvarying_outputs(list(fit.worth)):
            raise _NoBody(
                "an output never changes with the data, so no split could be tested"
            )
        if misfit := first_misfit(self._op, fit, draft, self._search.observer):
            raise _NoBody(f"the best body does not fit {misfit.variant.source()}")
        fit = with_exchanges(self._op, fit, self._search.observer)
        return fit, draft_of(self._op, fit, self._search.observer)

    def _without_refuted(self, fit: BodyFit, kept: Sequence[Variant]) -> BodyFit | None:
        """For what trials cannot see, such as a gradient: each claim is judged alone.

        If all pass, they fail only together, and the one that takes most on trust goes.
        """
        claims = fit.claims()
        passed: list[BranchClaim] = []
        for claim in claims:
            # A split's addends are in its branch's polynomial, which was judged first.
            linear = [other for other in passed if other == (claim[0], None)]
            alone = fit.with_claims([claim, *linear])
            draft = draft_of(self._op, alone, self._search.observer)
            if (
                self._judge.judge(draft, kept, is_thorough=False).report.status
                == "sound"
            ):
                passed.append(claim)
        if not claims:
            return None
        return fit.with_claims(passed[1:] if passed == claims else passed)

    def _result(
        self, fit: BodyFit, draft: Draft, kept: Sequence[Variant], judged: Judged
    ) -> Discovery:
        observer, request = self._search.observer, self._request
        observer.runner.deadline = float("inf")
        doubts = doubts_about(fit, draft)
        doubts += (
            f"how to keep a strategy that passed its trials, but not the verifier ({reason})"
            for reason in self._withdrawals
        )
        drafted = op_of(draft.rule_for(self._op))
        found = Discovery(
            judged.source,
            calls=frozenset(variant.source() for variant in observer.seen),
            summary=draft.summary,
            reports=[judged.report],
            samples=[variant.source() for variant in kept],
            doubts=doubts,
            hints=hints_for(fit, observer),
            alike=shipped_alike(drafted, fit) if request.compare else (),
        )
        if request.gradient is None:
            return found
        gradient = op_of(request.gradient)
        samples = samples_of(request.gradient, self._declared)
        source, report, _ = self._judge.judge_gradient(draft, kept, gradient, samples)
        if report.status == "sound":
            return replace(found, source=source, reports=[judged.report, report])
        cause = f"it is {report.status} there: {report.reason}"
        doubt = f"a body for {gradient.name}, which this one does not serve ({cause})"
        return replace(found, doubts=[*doubts, doubt])
