"""One sample's record: the data on which each strategy passed, and what that leaves open."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ...core.errors import MissingBodyError
from ...core.mesh import Mesh
from ...core.operands import leaves
from ...simulator.case import Case
from ...simulator.data import Array, is_key, widened
from ...simulator.sample import Sample
from ...simulator.simulation import ComparedOutput, Simulation
from .witnesses import Witness, describe

NOTHING_COMPARED = "has no output that is compared: take one out of ignore="


class Gap(NamedTuple):
    """A claim that no run could have refuted. If not fatal, it is a note on the verdict."""

    key: Hashable
    text: str
    is_fatal: bool
    lesser: Gap | None = (
        None  # a note to give instead, if another sample closes that gap
    )


class SampleRecord:
    """One sample's evidence. ``data`` has each set of data that has run, by its alteration."""

    def __init__(
        self,
        number: int,
        sample: Sample,
        case: Case,
        witnesses: list[Witness],
        is_resized: bool = False,
    ) -> None:
        self.number, self.sample, self.case = number, sample, case
        self.witnesses = witnesses
        self.real = [witness for witness in witnesses if witness.is_real]
        self.is_resized = is_resized
        self.data = {"": Simulation(sample, case)}
        self._outputs = _varying(self.data[""])
        self._passes: dict[int, list[str]] = {id(w): [] for w in self.real}
        self._rivals: dict[int, set[tuple[str, str]]] = {}
        self._differ = functools.cache(self._outputs_differ)

    def provenance(self, case: Case) -> str:
        """How ``case`` differs from what the sample gives, if it does."""
        return ", ".join(
            filter(None, ["resized" if self.is_resized else "", self._how(case)])
        )

    def passed(
        self, witness: Witness, case: Case, rivals: set[tuple[str, str]]
    ) -> None:
        how = self._how(case)
        if how not in self.data:
            self.data[how] = Simulation(self.sample, case)
        self._passes[id(witness)].append(how)
        self._rivals[id(witness)] = self._rivals.get(id(witness), rivals) & rivals

    def is_weak(self) -> bool:
        """Whether other data might show more."""
        has_gaps = bool(self._outputs and self.gaps())
        return has_gaps or any(map(self._is_never_finite, self._outputs))

    def shown(self) -> set[Hashable]:
        """The keys of the gaps that this sample closes."""
        keys: set[Hashable] = {w.key for w in self.real if self.data[""].outputs}
        # That a call leaves an argument as it was is evidence too, if that varies.
        kept = [
            o
            for o in self.data[""].outputs
            if o.is_written and o.position not in self.case.written
        ]
        for witness, output in itertools.product(self.real, self._outputs + kept):
            if witness.key and self._could_have_failed(witness, output):
                keys |= {
                    (witness.key, _slot(output)),
                    (witness.key.loose, _slot(output)),
                }
                if not self._rival_kinds(witness, output):
                    keys.add((witness.key, _slot(output), "kind"))
        return keys

    def gaps(self) -> list[Gap]:
        if not self.data[""].outputs:
            text = f"sample {self.number} {NOTHING_COMPARED}"
            return [Gap(witness.key, text, True) for witness in self.real]
        pairs = itertools.product(self.real, self._outputs)
        return list(filter(None, itertools.starmap(self._gap, pairs)))

    def liveliest(self) -> Case:
        """The first data on which most outputs have distinct, finite values."""

        def liveliness(simulation: Simulation) -> int:
            wholes = (o.whole for o in simulation.outputs if not is_key(o.whole))
            finite = (widened(whole[np.isfinite(whole)]) for whole in wholes)
            return sum(
                1 for v in finite if v.any() and (v.size == 1 or (v != v[0]).any())
            )

        return max(self.data.values(), key=liveliness).case

    def _how(self, case: Case) -> str:
        return case.altered or ("" if case.seed == self.case.seed else "drawn again")

    def _gap(self, witness: Witness, output: ComparedOutput) -> Gap | None:
        if witness.key is None:
            return None
        key = witness.key, _slot(output)
        is_tested = self._could_have_failed(witness, output)
        if is_tested and not self._rival_kinds(witness, output):
            return None
        strategy = describe(self.case, witness.answer)
        if is_tested:
            others = " or ".join(self._rival_kinds(witness, output))
            text = f"for {strategy}, a partial {others} fits {output.name} as well"
            return Gap((*key, "kind"), text, False)
        if self._is_zero_gradient(output):
            return Gap(key, f"{output.name} is 0 on all the data tried", False)
        cause, remedy = self._why_alike(output)
        cause, lesser = f"in sample {self.number}, {cause}", None
        if np.isfinite(output.whole).all():
            # Some calls are constant by right, as a power of 0 is.
            lesser = Gap((witness.key.loose, _slot(output)), cause, False)
        text = f"{cause}, so {strategy} could not have failed: {remedy}"
        return Gap(key, text, True, lesser)

    def _rival_kinds(self, witness: Witness, output: ComparedOutput) -> list[str]:
        return sorted(k for name, k in self._rivals[id(witness)] if name == output.name)

    def _could_have_failed(self, witness: Witness, output: ComparedOutput) -> bool:
        is_partial = bool(output.of_answer(witness.answer).partial)
        has_run = bool(self._passes[id(witness)])
        if is_partial and has_run and not self._rival_kinds(witness, output):
            return True  # a count, say: its shares make it up in this way alone
        return any(
            self._differ(output.name, *pair)
            and any(self._has_distinct_pieces(witness, how) for how in pair)
            for pair in itertools.combinations(self._passes[id(witness)], 2)
        )

    def _output(self, how: str, name: str) -> ComparedOutput | None:
        return next((o for o in self.data[how].outputs if o.name == name), None)

    def _outputs_differ(self, name: str, first: str, second: str) -> bool:
        one, other = self._output(first, name), self._output(second, name)
        if one is None or other is None:
            return False
        pairs = (one, other), (other, one)
        return any(a.tolerance.tells_apart(b.whole, a.whole) for a, b in pairs)

    def _has_distinct_pieces(self, witness: Witness, how: str) -> bool:
        """Whether the shards differ. If they are equal, reading the wrong one goes unseen."""
        inputs = zip(leaves(witness.answer.inputs), self.data[how].case.arrays)
        cut = [(a, d) for spec, a in inputs for d, axes in enumerate(spec.dims) if axes]
        return not cut or any((a != a.take([0], d)).any() for a, d in cut if a.size)

    def _wholes(self, output: ComparedOutput) -> list[Array]:
        found = (self._output(how, output.name) for how in self.data)
        return [each.whole for each in found if each is not None]

    def _is_never_finite(self, output: ComparedOutput) -> bool:
        """Whether some of its values are NaN or infinite on all the data so far."""
        alike = [w for w in self._wholes(output) if w.shape == output.whole.shape]
        return not functools.reduce(np.logical_or, map(np.isfinite, alike)).all()

    def _is_zero_gradient(self, output: ComparedOutput) -> bool:
        """Whether the output is a gradient that is rightly 0, as a step function's is."""
        source, forward = self.sample.forward, self.case.forward
        is_zero = not any(map(np.any, self._wholes(output)))
        if self.case.signature.forward is None or not is_zero:
            return False
        if source is None or forward is None or source.forward is not None:
            return True  # no forward output is at hand to tell, or it may be 0 itself
        runs = [
            Simulation(source, each.case.forward or forward)
            for each in self.data.values()
        ]
        values = {b"".join(o.whole.tobytes() for o in run.outputs) for run in runs}
        return len(values) > 1 or not _varying(runs[0])

    def _why_alike(self, output: ComparedOutput) -> tuple[str, str]:
        wholes, name = self._wholes(output), output.name
        if any(
            self._differ(name, *pair) for pair in itertools.combinations(self.data, 2)
        ):
            return (
                "the pieces are alike, or cannot be run",
                "give it data that vary along every dimension",
            )
        if output.whole.size and not np.isfinite(output.whole).any():
            return (
                f"every value of {name} is NaN or infinite",
                "draw the inputs from the kernel's domain, with low= and high=",
            )
        if output.tolerance.stated and any(
            not np.array_equal(w, wholes[0]) for w in wholes
        ):
            return f"{name} changes by less than the tolerance", "lower it"
        remedy = "give data on which it changes, or declare it in the body's constant="
        return f"{name} is the same on all the data tried", remedy


def _slot(output: ComparedOutput) -> tuple[bool, int]:
    """Names an output across calls, whose lists may have other lengths."""
    return output.is_written, output.position


def _varying(simulation: Simulation) -> list[ComparedOutput]:
    """The outputs that should depend on the data: all but the empty and declared ones."""
    try:
        call = simulation.sample.op.bind(simulation.case.replicated(Mesh((1,))))
    except MissingBodyError:  # a gradient's forward op need have no rule
        return simulation.outputs
    if all(call.unread):
        return []
    exempt = {
        call.output_names[number]
        for number, dims in enumerate(call.output_factors)
        if number in call.constant_outputs
        or any(call.sizes[factor] == 0 for factor in dims)
    }
    # A declared write that this call does not make has nothing to show.
    written = simulation.case.written.keys() - call.constant_writes
    return [
        output
        for output in simulation.outputs
        if (
            output.position in written
            if output.is_written
            else output.name not in exempt
        )
        and not is_key(output.whole)
    ]
