"""Audit one of Paddle's rules: the verifier's driver, asking C++ in a worker of its own."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spmd import TensorSpec
from spmd.core.operands import leaves
from spmd.core.text import format_mesh
from spmd.simulator.case import Case
from spmd.simulator.recombination import Fault, Mismatch
from spmd.simulator.runner import Refusal, Workers
from spmd.simulator.sample import Sample
from spmd.simulator.workers import Death, Worker
from spmd.verify.driver import Driver, Settings
from spmd.verify.report import Report, show_call
from spmd.verify.trial import InputSpecs, Trial, Unsound
from spmd.verify.unsharded import Lack

from .answers import read
from .judge import Ruling, judge
from .subjects import AuditedRule
from .wheel import PaddleAnswer, Wheel


class Audit(Driver):
    """One rule's audit. A rule may spoil its process's memory, so no kernel runs in ``asker``."""

    def __init__(
        self,
        name: str,
        subject: AuditedRule,
        samples: Mapping[int, Sample],
        settings: Settings,
        wheel: Wheel,
        asker: Worker,
        kernels: Worker,
    ) -> None:
        super().__init__(name, samples, settings, Workers(kernels, kernels))
        self._subject, self._wheel, self._asker = subject, wheel, asker
        # Paddle's rules say nothing of what a kernel writes, nor of how it draws.
        self.cases = {n: replace(c, mutates=None) for n, c in self.cases.items()}
        for number, case in self.cases.items():
            if case.draws and self.runs[number].depends_on_seed:
                self.lacks.setdefault(number, Lack("its output is random"))
        self._told: dict[tuple[int, InputSpecs], PaddleAnswer] = {}
        self._rulings: dict[tuple[int, InputSpecs], Ruling] = {}
        self._refusals: list[tuple[str, str]] = []  # a call, and Paddle's error
        self._excuses: dict[int, str] = {}  # by sample, why its failure does not count

    def ask(self, number: int, placements: Sequence[InputSpecs]) -> Iterator[Trial]:
        if number in self._excuses:
            return
        case, seen = self.cases[number], set()
        possible = [given for given in placements if all(map(_paddle_can_hold, given))]
        for given, told in self._ask_until_death(case, possible):
            if isinstance(told, Mismatch):
                yield Trial(number, given, None, told)
            elif isinstance(told, Refusal):
                call = f"{show_call(case, given)} on mesh {format_mesh(given[0].mesh)}"
                self._refusals.append((call, told.cause))
            else:
                self.placements += 1
                if repr(told) not in seen:
                    seen.add(repr(told))
                    self._told[number, given] = told
                    yield Trial(number, given, None)

    def task(self, trial: Trial) -> tuple[Any, ...]:
        told = self._told[trial.sample, trial.given]
        return judge, trial.sample, self._subject, trial.given[0].mesh, told

    def settle(self, trial: Trial, outcome: Ruling | Mismatch) -> Trial:
        number, given, *_ = trial
        if isinstance(outcome, Mismatch):  # the kernel died, and took the reading along
            sample, case = self.samples[number], self.cases[number]
            told = self._told[number, given]
            answer = read(self._subject, sample, case, given[0].mesh, told).answer
            outcome = Ruling(answer, outcome)
        self._rulings[number, given] = outcome
        return trial._replace(answer=outcome.answer, mismatch=outcome.mismatch)

    def counts(self, trial: Trial, case: Case) -> bool:
        """A sample may be unfair to the rule, but only if another one is fair."""
        number, mismatch = trial.sample, trial.mismatch
        assert mismatch is not None
        if number in self._excuses:
            return False
        is_unfair: Callable[[int], object] = self._untold
        why = f"the rule is not passed {self._untold(number)}"
        others = self.judged
        if (number, trial.given) not in self._rulings:  # the rule itself died
            others = self.cases
            is_unfair, why = self._is_trivial, "it has nothing to shard"
        if not is_unfair(number) or all(map(is_unfair, others)):
            return True
        excuse = f"sample {number} is left out, as {why}; on it, {mismatch.cause}"
        self._excuses[number] = excuse
        return False

    def unsound(self, found: Unsound) -> Report:
        number, given, *_ = found.trial
        notes = list(self._rulings.get((number, given), Ruling()).doubts)
        if untold := self._untold(number):
            notes.append(f"the rule is not passed {untold}")
        return replace(super().unsound(found), notes=tuple(notes))

    def conclude(self) -> Report:
        held = [ruling for ruling in self._rulings.values() if not ruling.mismatch]
        lacks = list(self.lacks.values())
        if not self.placements:
            lacks = [Lack("the rule refuses every call")]
        elif not lacks and not any(ruling.answer for ruling in held):
            lacks = [Lack("no answer could be compared with the kernel")]
        elif not lacks and not any(map(_has_telling_values, self.cases.values())):
            lacks = [
                Lack("every output is 0, infinite or NaN: give samples other values")
            ]
        return replace(
            self.unverified(lacks) if lacks else self.report("sound"),
            placements=self.placements,
            judge=next(iter(self.cases.values())).judge,
            ignored=tuple(name for ruling in held for name in ruling.unsaid),
            notes=tuple(self._notes(held)),
            excused=bool(lacks),  # an audit fails only on a finding
        )

    def _ask_until_death(
        self, case: Case, placements: Sequence[InputSpecs]
    ) -> Iterator[tuple[InputSpecs, PaddleAnswer | Refusal | Mismatch]]:
        ask = functools.partial(_ask, self._wheel, self._subject, case)
        outcomes = self._asker.map(ask, placements, self.settings.timeout)
        with contextlib.closing(outcomes):
            for given, told in zip(placements, outcomes):
                if isinstance(told, Death):
                    break
                yield given, told
            else:
                return
        cause = f"the rule {told.what}"
        (alone,) = self._asker.map(ask, [given], self.settings.timeout)
        if not isinstance(alone, Death):
            cause += (
                ", though not on this call alone: an earlier one spoiled its memory"
            )
        yield given, Mismatch(Fault.RULE, cause)

    def _is_trivial(self, number: int) -> bool:
        """Whether the sample's tensors are all scalars, or one has no elements."""
        arrays = self.cases[number].arrays
        return not any(a.ndim for a in arrays) or not all(a.size for a in arrays)

    def _untold(self, number: int) -> str:
        """The arguments that the rule is not passed, and that are not what it may assume."""
        case = self.cases[number]
        usual = {**self.samples[number].op.defaults, **self._subject.assumed}
        return ", ".join(
            arg.name
            for arg, value in zip(case.signature.args, case.values)
            if arg.name not in self._subject.passed
            and (
                value is not None
                if arg.type == "Tensor"
                else value != usual.get(arg.name)
            )
        )

    def _notes(self, held: Iterable[Ruling]) -> Iterator[str]:
        for ruling in held:
            yield from ruling.doubts
        yield from self._excuses.values()
        if unsplit := _never_split(self.cases.values()):
            yield f"no sample is long enough to split {unsplit}"
        if self._refusals:
            (call, cause), count = self._refusals[0], len(self._refusals)
            yield f"it refuses {count} placement(s), such as {call}: {cause}"


def _ask(
    wheel: Wheel, subject: AuditedRule, case: Case, given: InputSpecs
) -> PaddleAnswer | Refusal:
    args = subject.arguments(case.signature, case.with_tensors(given))
    return wheel.ask(subject.registered, subject.method, args)


def _has_telling_values(case: Case) -> bool:
    return any((np.isfinite(a) & (a != 0)).any() for a in leaves(case.expected or ()))


def _never_split(cases: Iterable[Case]) -> str:
    """The dimensions that have size 1 in every sample."""
    longest: Counter[str] = Counter()
    for case in cases:
        for name, array in zip(case.names, case.arrays):
            sizes = enumerate(array.shape)
            longest |= {f"dimension {d} of {name}": size for d, size in sizes}
    return ", ".join(dim for dim, size in longest.items() if size == 1)


def _paddle_can_hold(spec: TensorSpec) -> bool:
    """Python can pass no partial but a sum, and Paddle cuts no empty shards."""
    last = [size - 1 for size in spec.mesh.shape]
    is_empty = 0 in spec.local_shape(last) and 0 not in spec.shape
    return not is_empty and set(spec.partial.values()) <= {"sum"}
