"""What the kernel makes of whole calls."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.mesh import Mesh
from ...core.operands import leaves
from ...core.signature import python_name
from ...core.spec import Shape
from ...op import Op
from ...simulator.data import Array, is_key, widened
from ...simulator.runner import Observed, Runner
from ...simulator.sample import Sample
from ...variations import Variant
from ..body.expressions import Bindings
from ..body.guards import Guard

_NO_LUCK = 12  # elements that a random kernel would hardly give twice
_LARGEST_OUTPUT = 400_000  # elements, where the inputs are small
_ONE_DEVICE = Mesh((1,))


class Observation:
    """A valid call. Its operands are its tensor arguments and then its outputs.

    Each operand is a list of arrays: one, none if it is absent, or a list's elements.
    ``written`` are the inputs that the kernel has changed in any call. Those and the outputs
    are its *results*.
    """

    def __init__(
        self,
        variant: Variant,
        observed: Observed,
        written: AbstractSet[int],
        ignored: Sequence[str] = (),
    ) -> None:
        # On data that no person chose, the tolerance lets a kernel overflow.
        case = replace(observed.case, altered="varied")
        self.variant, self.case, self.written = variant, case, written
        self.arguments = arguments_of(variant)
        self.values = case.values
        self.seed = case.seed[0]
        self.inputs: list[list[Array]] = [leaves([entry]) for entry in case.entries]
        self.outputs: list[list[Array]] = [
            [] if output.name in ignored else leaves([entry])
            for output, entry in zip(case.signature.outputs, case.expected or ())
        ]
        self.shapes: list[list[Shape]] = [
            [array.shape for array in operand] for operand in self.inputs + self.outputs
        ]
        self.is_repeatable = observed.is_repeatable
        self.depends_on_seed = observed.depends_on_seed
        # A rare draw may happen to change nothing, but a probability of 0 never does.
        is_off = any(type(value) is float and value == 0 for value in self.values)
        self.draws = self.depends_on_seed or (case.draws and not is_off)
        self.runs: dict[Any, Mapping[str, str] | None] = {}  # by scheme
        self.outcomes: dict[Any, Any] = {}  # by each strategy that has been tried on it

    @functools.cached_property
    def distinct_values(self) -> list[list[Any]]:
        """For each output, its first finite value and one that differs, if it has them."""
        return [_two_values(arrays) for arrays in self.outputs]

    @functools.cached_property
    def is_telling(self) -> bool:
        """Whether a wrong strategy could show: any gives zeros from zeros."""
        results = [*self.outputs, *([array] for array in self.case.written.values())]
        return any(
            len(values) > 1 or (any(values) and sum(a.size for a in arrays) == 1)
            for arrays, values in zip(results, map(_two_values, results))
        )

    @functools.cached_property
    def switches(self) -> tuple[object, ...]:
        """Its flags and strings, and which optionals it lacks."""
        return tuple(
            v if isinstance(v, (bool, str)) else v is None for v in self.values
        )

    @functools.cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(_flattened(self.case.arrays)).all())

    @functools.cached_property
    def magnitude(self) -> float:
        """Of the greatest finite value among the inputs."""
        values = _flattened(self.case.arrays)
        return float(abs(values[np.isfinite(values)]).max(initial=0))


class CallObserver:
    """Runs each call that it is asked about on the kernel of ``sample``, and keeps it."""

    def __init__(self, runner: Runner, sample: Sample) -> None:
        self.runner, self.sample = runner, sample
        self.seen: dict[Variant, Observation] = {}
        self.rejected: dict[Variant, None] = {}
        self._written: set[int] = set()
        # The settings under which the kernel repeats itself.
        self._steady: set[object] = set()
        # For each guard, how many calls it has been tried on, and those that it refuses.
        self._refusals: dict[Guard, tuple[int, set[Observation]]] = {}

    def accepts(self, variant: Variant) -> bool:
        if variant not in self.seen and variant not in self.rejected:
            if found := self._observe(variant):
                self.seen[variant] = found
            else:
                self.rejected[variant] = None
        return variant in self.seen

    def forget(self, variants: Iterable[Variant]) -> None:
        for variant in variants:
            del self.seen[variant]
        self._refusals.clear()

    def outputs_of(self, values: Sequence[Any]) -> list[Any] | None:
        """Of one run, always from the same seed. None if the kernel fails."""
        (runs,) = self.runner.run(self.sample, [[values]], seed=1)
        return runs[0].outputs if isinstance(runs, list) else None

    def refused(self, guard: Guard) -> set[Observation]:
        tried, refused = self._refusals.get(guard, (0, set()))
        if tried < len(self.seen):
            new = itertools.islice(self.seen.values(), tried, None)
            refused.update(seen for seen in new if not guard.holds(seen.arguments))
            self._refusals[guard] = len(self.seen), refused
        return refused

    def admitted(self, guards: Iterable[Guard | None]) -> list[Observation]:
        refused = set().union(*(self.refused(guard) for guard in guards if guard))
        return [seen for seen in self.seen.values() if seen not in refused]

    def _observe(self, variant: Variant) -> Observation | None:
        seed = len(self.seen)
        values = variant.draw(np.random.default_rng(seed))
        (observed,) = self.runner.observe(self.sample, [values], seed)
        if not isinstance(observed, Observed):
            return None
        found = Observation(
            variant, observed, self._written, self.sample.options.ignore
        )
        size = sum(
            a.size for a in (*leaves(found.outputs), *found.case.written.values())
        )
        if not 0 < size <= max(_LARGEST_OUTPUT, 4 * variant.elements):
            return None
        pairs = zip(variant.op.signature.args, variant.values)
        settings = tuple(v is None if a.type == "Tensor" else v for a, v in pairs)
        if found.is_repeatable and size >= _NO_LUCK:
            self._steady.add(settings)
        # No attribute makes it erratic, so it reads past a tensor's end: the call is invalid.
        if not found.is_repeatable and settings in self._steady:
            return None
        self._note_writes(found)
        return found

    def _note_writes(self, found: Observation) -> None:
        owners = [k for k, arrays in enumerate(found.inputs) for _ in arrays]
        if new := {owners[number] for number in found.case.written} - self._written:
            self._written |= new
            for seen in self.seen.values():  # its trials did not compare these
                seen.outcomes.clear()


def arguments_of(variant: Variant) -> Bindings:
    """What a body would be given for the call."""
    return _arguments(variant, variant.op)


@functools.lru_cache(maxsize=8192)
def _arguments(variant: Variant, op: Op) -> Bindings:
    """``op`` is part of the key, as calls of two ops may be equal."""
    names = (python_name(arg.name) for arg in op.signature.args)
    return dict(zip(names, variant.specs(_ONE_DEVICE)))


def _flattened(arrays: Sequence[Array]) -> Array:
    numbers = (widened(array).ravel() for array in arrays if not is_key(array))
    return np.concatenate([np.zeros(0), *numbers])


def _two_values(arrays: Sequence[Array]) -> list[Any]:
    values = _flattened(arrays)
    values = values[np.isfinite(values)]
    return [*values[:1], *values[values != values[:1]][:1]]
