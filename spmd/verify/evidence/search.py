"""Run each strategy on more data, until there is evidence or nothing left to try."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

from ...core.errors import MissingBodyError, SpmdError
from ...core.mesh import Mesh
from ...core.operands import leaves
from ...core.result import Result
from ...engine import ELLIPSIS
from ...simulator.case import Case
from ...simulator.data import epsilon, is_inexact, magnitude
from ...simulator.ground_truth import draw, draw_blind
from ...simulator.recombination import Fault, Mismatch
from ...simulator.runner import OnCases, Runner
from ...simulator.sample import Sample
from ...simulator.simulation import Simulation
from ...simulator.validation import is_repeatable, rival_kinds, validate
from ...simulator.workers import Death
from ...variations.alterations import (
    IN_FLOAT64,
    REPAIRS,
    Alteration,
    agrees,
    one_at_a_time,
    rare,
    routine,
)
from ..trial import Trial, Unsound
from .record import Gap, SampleRecord
from .witnesses import Witness, describe, resized, witnesses

# Of a call or data that were made up, by the kernel or by a gradient's forward rule.
_REFUSALS = (SpmdError, MissingBodyError)


class Evidence:
    """The evidence from all of an op's samples, since one may supply what another lacks."""

    def __init__(
        self, records: Iterable[SampleRecord], runner: Runner, mesh: Mesh | None
    ) -> None:
        self.records = list(records)
        self._runner = runner
        self._mesh = mesh
        self._unsplit: list[tuple[SampleRecord, Witness]] = []

    def gather(self) -> None:
        """Run each strategy on resized samples and on other data. Raises Unsound."""
        self._resize()
        records = [record for record in self.records if record.real]
        self._judge([(record, record.case) for record in records])
        self._try((s, a) for s in records for a in routine(s.case))
        coarse = (
            s
            for s in records
            if IN_FLOAT64.how not in s.data and not s.case.differences
        )
        self._try((s, a) for s in coarse for a in one_at_a_time(s.case))
        for repair in REPAIRS:
            records = [record for record in records if record.is_weak()]
            self._try((record, repair) for record in records)
        records = [record for record in records if record.gaps()]
        self._try((r, a) for r in records for a in rare(r.sample, r.case))

    def gaps(self) -> list[Gap]:
        """What no sample has shown, the fatal ones first."""
        gaps = [gap for record in self.records for gap in record.gaps()]
        if gaps:
            shown = set().union(*(record.shown() for record in self.records))
            gaps = [
                gap.lesser if gap.lesser and gap.lesser.key in shown else gap
                for gap in gaps
                if gap.key not in shown
            ]
        split = {w.key for record in self.records for w in record.real if w.key}
        split |= {key.loose for key in split}
        for record, witness in self._unsplit:
            if witness.key not in split:
                text = (
                    f"no sample can be split as {describe(record.case, witness.answer)},"
                    f" which the rule offers for sample {record.number}: add one that is"
                    " longer there, or keep that dimension whole"
                )
                if self._mesh is not None:
                    text += ". Another mesh than the given one may split it"
                gaps.append(Gap(witness.key, text, True))
        if self._never_has_leading_dimensions():
            gaps.append(
                Gap(None, "no sample has a dimension where the notation has ...", False)
            )
        return sorted(gaps, key=lambda gap: not gap.is_fatal)

    def _never_has_leading_dimensions(self) -> bool:
        calls = [s.sample.op.bind(s.case.replicated(Mesh((1,)))) for s in self.records]
        written = [call for call in calls if ELLIPSIS in call.notation.parsed.text]
        return bool(written) and not any(ELLIPSIS in c.labels for c in calls)

    def _resize(self) -> None:
        narrow = [(s, w) for s in self.records for w in s.witnesses if not w.is_real]
        samples = [
            resized(s.sample, s.case, w.answer.inputs, w.answer.outputs, w.times)
            for s, w in narrow
        ]
        tasks = [(sample, s.case.seed) for sample, (s, _) in zip(samples, narrow)]
        cases = self._runner.probe(_drawn, tasks)
        for (record, witness), sample, case in zip(narrow, samples, cases):
            assert witness.key is not None
            try:
                if not isinstance(case, Case):
                    case = draw_blind(sample, record.case.seed)
                offered = witnesses(sample, case, self._mesh)
            except SpmdError:
                # An attribute fixes the size, and with it perhaps the notation.
                loose = witness._replace(key=witness.key.loose)
                self._unsplit.append((record, loose))
                continue
            # If there is none, the rule offers it only where one device has it all.
            alike = [w for w in offered if w.cuts == witness.cuts]
            real = [w._replace(key=witness.key) for w in alike if w.is_real]
            if real and case.expected is not None:
                self.records.append(
                    SampleRecord(record.number, sample, case, real, True)
                )
            elif alike:
                self._unsplit.append((record, witness))

    def _try(self, wanted: Iterable[tuple[SampleRecord, Alteration]]) -> None:
        pairs = [(s, a) for s, a in wanted if a.applies(s.sample, s.case)]
        cases = self._runner.probe(_altered, [(s.sample, s.case, a) for s, a in pairs])
        usable = [
            (s, case) for (s, _), case in zip(pairs, cases) if isinstance(case, Case)
        ]
        self._judge(usable)

    def _judge(self, data: Sequence[tuple[SampleRecord, Case]]) -> None:
        work = OnCases({i: (r.sample, case) for i, (r, case) in enumerate(data)})
        trials = [(i, w) for i, (record, _) in enumerate(data) for w in record.real]
        tasks = [(_tested, i, witness.answer) for i, witness in trials]
        with contextlib.closing(self._runner.judge(work, tasks)) as outcomes:
            for (i, witness), outcome in zip(trials, outcomes):
                record, case = data[i]
                if isinstance(outcome, Death):
                    outcome = Mismatch(Fault.KERNEL, outcome.cause)
                if isinstance(outcome, set):
                    record.passed(witness, case, outcome)
                elif outcome and counts(outcome, case, record.case):
                    given = tuple(leaves(witness.answer.inputs))
                    trial = Trial(record.number, given, witness.answer)
                    raise Unsound(trial, outcome, case, record.provenance(case))


def counts(mismatch: Mismatch, case: Case, own: Case) -> bool:
    """Whether a failure on ``case`` is the rule's, where ``own`` has the sample's own data."""
    if not case.altered or mismatch.fault in (Fault.WRITE, Fault.DRAWS):
        return True
    if mismatch.wrong is None or mismatch.expected is None or mismatch.actual is None:
        return False  # a kernel may refuse a share of data that were made up for it
    if case.altered != IN_FLOAT64.how or not is_inexact(mismatch.expected):
        return True
    # More bits show what rounding hid. Any more than that is the kernel's own in float64.
    error = magnitude(mismatch.actual - mismatch.expected)
    hidden = min(100 * max(map(epsilon, own.arrays)) ** 0.5, 0.25)
    return error <= hidden * magnitude(mismatch.expected)


def _drawn(task: tuple[Sample, Sequence[int]]) -> Case | None:
    with contextlib.suppress(*_REFUSALS):
        return draw(*task)
    return None


def _altered(task: tuple[Sample, Case, Alteration]) -> Case | None:
    sample, case, alteration = task
    with contextlib.suppress(*_REFUSALS):
        new = Simulation(sample, alteration.applied(sample, case))
        if [a.shape for a in new.case.arrays] != [a.shape for a in case.arrays]:
            return None  # a saved output's shape depends on the data
        if alteration.how == IN_FLOAT64.how:
            pairs = zip(Simulation(sample, case).outputs, new.outputs)
            if not all(agrees(old.whole, precise.whole) for old, precise in pairs):
                return None
        # The sample's own data may have been chosen to leave nothing to chance.
        return new.case if not new.case.altered or is_repeatable(new) else None
    return None


def _tested(
    simulation: Simulation, answer: Result
) -> Mismatch | set[tuple[str, str]] | None:
    return validate(simulation, answer, is_thorough=True) or rival_kinds(
        simulation, answer
    )
