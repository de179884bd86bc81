"""Verify one rule: draw its samples, collect its answers, and judge each once."""

from __future__ import annotations

import contextlib
import os
import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Mesh
from ..core.result import Result
from ..core.spec import flatten
from ..core.text import explain_command, format_tensor
from ..op import Op, Rule, op_of
from ..runtime.body import Body, declined
from . import missed
from .declarations import Call, Declarations, Kernel, Samples
from .files import BrokenSamples, user_declarations
from .placements import to_try
from .processes import Death, Worker, WorkerLost
from .report import Failure, Report, show_call, show_failure
from .sample import Sample, samples_of
from .simulation import Simulation
from .soundness import Mismatch, brief, judge
from .structure import Structure
from .unsharded import run_unsharded
from .unvaried import unvaried

# Each with its share of the limit. Sizes of 3 and 4 give uneven and empty pieces.
MESHES = {(2,): 3.0, (3,): 0.5, (4,): 0.5, (2, 2): 1.0, (2, 3): 0.5, (2, 2, 2): 0.25}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    limit: int = 100  # placements per sample, on a mesh with a share of 1
    timeout: float = 30.0
    sample: int | None = None
    mesh: tuple[int, ...] | None = None


class Workers(NamedTuple):
    """Where kernels run. A wrong piece may spoil memory, so ``prober`` gives no verdicts."""

    judge: Worker
    prober: Worker


class _Trial(NamedTuple):
    sample: int
    given: missed.Given
    answer: Result | None


class _Unsound(Exception):
    def __init__(self, trial: _Trial, mismatch: Mismatch) -> None:
        self.trial, self.mismatch = trial, mismatch


def verify(
    rule: Rule,
    calls: Iterable[Call] | None = None,
    *,
    kernel: Kernel | None = None,
    rules: str | Path | None = None,
    seed: int = Settings.seed,
    limit: int = Settings.limit,
    timeout: float = Settings.timeout,
) -> Report:
    """Check ``rule``, as ``get_rule`` gives it, against ``kernel`` on ``calls``.

    Without ``calls``, both come from the samples files in the folder ``rules``, or from the
    catalogue. ``limit`` scales how many placements are tried, and ``timeout`` is the
    seconds that the kernel may take over one of them.
    """
    name = op_of(rule).name
    declared = user_declarations(rules)
    if calls is not None:
        declared.samples[name] = [Samples(list(calls).copy, kernel)]
    elif kernel is not None:
        declared.kernels[name] = kernel
    return check(rule, declared, Settings(seed, limit, timeout))


def check(
    rule: Rule,
    declared: Declarations,
    settings: Settings,
    workers: Workers | None = None,
) -> Report:
    """Pass ``workers`` to keep their processes from one check to the next."""
    if workers is None:
        with Worker() as worker:
            return check(rule, declared, settings, Workers(worker, worker))
    op = op_of(rule)
    try:
        body = _import_body(op)
        samples = dict(enumerate(samples_of(rule, declared)))
        if not samples:
            return Report(op.name, "unverified", reason="it has no samples")
        if settings.sample is not None:
            if settings.sample not in samples:
                raise BrokenSamples(f"its samples are numbered 0 to {len(samples) - 1}")
            samples = {settings.sample: samples[settings.sample]}
        report = _Verification(rule, samples, settings, workers).run()
    except MissingBodyError as error:
        return Report(
            op.name, "unverified", reason=str(error).removeprefix(f"{op.name}: ")
        )
    except WorkerLost:
        raise
    except Exception as error:  # noqa: BLE001 - a user's file may raise anything
        reason = str(error) if isinstance(error, SpmdError) else brief(error)
        place = error.place if isinstance(error, BrokenSamples) else None
        return Report(op.name, "unverified", reason=reason, broken=True, place=place)
    return replace(report, declined=declined(body) is not None)


def _import_body(op: Op) -> Body:
    try:
        return op.bound[0]
    except MissingBodyError:
        raise
    except (Exception, SystemExit) as error:
        if op.body_file is None:
            raise
        raise BrokenSamples.raised_in(os.path.relpath(op.body_file), error) from error


class _Verification:
    def __init__(
        self,
        rule: Rule,
        samples: dict[int, Sample],
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.workers = workers
        self.rule = rule
        self.op = op_of(rule)
        self.samples = samples
        self.settings = settings
        self.runs = run_unsharded(
            samples, settings.seed, settings.timeout, workers.judge
        )
        self.cases = {number: run.case for number, run in self.runs.items()}
        self.trials: list[_Trial] = []  # one per distinct answer, the smallest first
        self.suspects: list[_Trial] = []
        self.placements = 0

    def run(self) -> Report:
        name, judge_name = self.op.name, next(iter(self.samples.values())).judge
        try:
            self._collect_answers()
            self._judge_answers()
        except _Unsound as found:
            number, given, answer = found.trial
            values = self.cases[number].with_tensors(given)
            explain = explain_command(
                self.op.signature, values, given[0].mesh, self.op.defaults
            )
            text = show_failure(self.cases[number], given, answer, found.mismatch)
            failure = Failure(number, given[0].mesh.shape, text, explain)
            cause = found.mismatch.cause
            return Report(name, "unsound", self.placements, cause, judge_name, failure)
        answers = [trial.answer.inputs for trial in self.trials if trial.answer]
        shards = any(any(spec.dims) for inputs in answers for spec in flatten(inputs))
        if reasons := [run.unverified for run in self.runs.values() if run.unverified]:
            return Report(name, "unverified", reason=reasons[0], shards=shards)
        misses = self._find_misses()
        return Report(
            name,
            "sound",
            self.placements,
            judge=judge_name,
            misses=tuple(misses),
            shards=shards,
            unvaried=unvaried(self.op, [c.values for c in self.cases.values()]),
        )

    def _collect_answers(self) -> None:
        settings = self.settings
        meshes = [settings.mesh] if settings.mesh else list(MESHES)
        by_size = sorted(
            self.cases, key=lambda n: sum(a.size for a in self.cases[n].arrays)
        )
        for shape in meshes:
            limit = max(round(settings.limit * MESHES.get(shape, 1.0)), 4)
            for number in by_size:
                rng = random.Random(repr((settings.seed, number, shape)))
                placements = to_try(self.cases[number].arrays, Mesh(shape), limit, rng)
                self._ask(number, placements)

    def _ask(self, number: int, placements: list[missed.Given]) -> None:
        sample, case = self.samples[number], self.cases[number]
        structure = Structure(self.rule, case, placements[0])
        seen = set()
        for given in placements:
            self.placements += 1
            answer = mismatch = None
            try:
                answer = self.op.infer(*case.with_tensors(given))
                if answer not in seen:
                    mismatch = structure.check(answer)
            except SpmdError as error:
                mismatch = Mismatch(f"the rule raises: {error}")
            trial = _Trial(number, given, answer)
            if mismatch is not None or answer is None:
                raise _Unsound(trial, mismatch or Mismatch("the rule gives no answer"))
            if answer not in seen:
                seen.add(answer)
                self.trials.append(trial)
            if given[0].mesh is missed.MESH and missed.is_suspect(
                sample, case, given, answer
            ):
                self.suspects.append(trial)

    def _judge_answers(self) -> None:
        simulations = {n: Simulation(self.samples[n], c) for n, c in self.cases.items()}
        trials = [t for t in self.trials if self.cases[t.sample].expected is not None]

        def attempt(trial: _Trial) -> Mismatch | None:
            assert trial.answer is not None
            return judge(simulations[trial.sample], trial.answer)

        outcomes = self.workers.judge.map(attempt, trials, self.settings.timeout)
        with contextlib.closing(outcomes):
            for trial, outcome in zip(trials, outcomes):
                if isinstance(outcome, Death):
                    raise _Unsound(trial, Mismatch(outcome.cause))
                if outcome is not None:
                    raise _Unsound(trial, outcome)

    def _find_misses(self) -> list[str]:
        probers = {
            number: missed.Prober(
                self.samples[number], case, [self.settings.seed, number]
            )
            for number, case in self.cases.items()
        }

        cases = self.cases

        def probe(trial: _Trial) -> str | None:
            outputs = probers[trial.sample].outputs_as_it_stands(trial.given)
            if outputs is None:
                return None
            call = show_call(cases[trial.sample], trial.given)
            return f"{call} -> {', '.join(map(format_tensor, outputs))}"

        # Most of these placements are unsound, so a crash or a hang only says that.
        gamble = 0.1 + 15 * max(run.seconds for run in self.runs.values())
        outcomes = self.workers.prober.map(
            probe, self.suspects, self.settings.timeout, gamble
        )
        return [outcome for outcome in outcomes if isinstance(outcome, str)]
