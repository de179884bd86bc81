"""Try each of a rule's strategies on one varied call, in a worker.

The samples have shown that the engine picks among the strategies soundly, so a variation
needs only one answer for each.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.errors import RuleError, SpmdError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import Shape
from ..engine import Exchanges, strategies
from ..simulator.case import Case
from ..simulator.data import (
    Array,
    count_not_finite,
    epsilon,
    is_finite,
    is_inexact,
    magnitude,
    widened,
)
from ..simulator.errors import BrokenSamples, LimitReached
from ..simulator.ground_truth import draw
from ..simulator.layout import Layout, take
from ..simulator.recombination import Fault, Mismatch
from ..simulator.sample import Call, Sample
from ..simulator.simulation import Simulation
from ..simulator.validation import is_repeatable, partition_of, validate
from ..variations.examples import with_call
from .evidence import witnesses

_UNEVEN, _MANY = Mesh((3,)), Mesh((8,))
_TWINS = {"avg": "sum", "min": "max"}
_LONG = 24  # from this size on, a dimension is also cut into many pieces
_MOST_SHARED = 50_000  # elements, up to which inputs are split into shares


class VariedCall(NamedTuple):
    """A task for a Screen.

    Attributes:
        is_doubtful: It may well be invalid, so only wrong values count against the rule.
        is_new: No call so far has had these shapes and attributes.
    """

    call: Call
    is_doubtful: bool
    is_new: bool


class Screened(NamedTuple):
    """A call that the kernel and the rule take, and the first answer that is wrong on it.

    ``case`` comes only with a mismatch. ``answer`` indexes its ``answers``, and is None if
    the body breaks.
    """

    answers: int
    shapes: dict[str, Shape]
    mismatch: Mismatch | None = None
    case: Case | None = None
    answer: int | None = None


@dataclass(frozen=True)
class Screen:
    """Work for a worker. The kernel and the options of ``like`` judge the calls.

    ``spared`` are the outputs that other samples ignore, and so a call may leave unwritten.
    """

    like: Sample
    seed: int
    mesh: Mesh | None
    spared: frozenset[str]

    def __call__(self, task: VariedCall) -> Screened | None:
        """None if the call cannot be judged."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return self._screened(with_call(self.like, task.call), task)
        except (BrokenSamples, LimitReached, MemoryError):
            return None

    def answers(self, sample: Sample, case: Case, is_new: bool) -> list[Result]:
        """Each strategy on the smallest mesh that suits it, then on uneven or many pieces."""
        found = [w.answer for w in witnesses(sample, case, self.mesh) if w.is_real]
        found = _one_of_each_kind(found)
        if self.mesh is None and (is_new or case.draws):
            more = list(_on_more_devices(sample, case))
            # On two devices, a distribution would be tested, with hundreds of runs.
            found = more if case.draws and more else found + more
        if sum(array.size for array in case.arrays) > _MOST_SHARED:
            found = [answer for answer in found if not _has_partial(answer.inputs)]
        # With no strategy, a rule can still be wrong about its outputs.
        return found or [sample.op.infer(*case.replicated(self.mesh or _UNEVEN))]

    def _screened(self, sample: Sample, task: VariedCall) -> Screened | None:
        try:
            case = draw(sample, [self.seed])
        except SpmdError:  # a gradient's forward rule may refuse the call
            return None
        if case.expected is None or not (case.written or _has_elements(case.expected)):
            return None
        shapes = dict(zip(case.names, (array.shape for array in case.arrays)))
        try:
            answers = self.answers(sample, case, task.is_new)
        except RuleError as error:
            broken = Mismatch(Fault.RULE, f"the rule raises: {error}")
            return None if task.is_doubtful else Screened(0, shapes, broken, case)
        except SpmdError:
            return None
        sides = zip(case.signature.outputs, case.expected, answers[0].outputs)
        lacking = (
            out.name for out, real, told in sides if real is None or told is None
        )
        absent = self.spared.intersection(lacking)
        options = replace(
            sample.options, ignore=(*sample.options.ignore, *sorted(absent))
        )
        sample = replace(sample, options=options)
        strict = Simulation(sample, case)
        lenient = Simulation(sample, replace(case, altered="varied"))
        for number, answer in enumerate(answers):
            if (mismatch := validate(strict, answer)) is None:
                continue
            if (
                mismatch.fault is Fault.SHAPE
                and mismatch.device is None
                and task.is_doubtful
            ):
                return None  # the kernel made something else of an invalid call
            if mismatch.fault is Fault.DRAWS and not all(map(is_finite, case.arrays)):
                continue  # such values have no distribution
            if mismatch.fault is Fault.VALUES:
                exchanges = partition_of(strict, answer).exchanges
                finite = validate(lenient, answer)
                mismatch = self._real(mismatch, finite, case, answer, exchanges)
            if mismatch is not None:
                found = Screened(number + 1, shapes, mismatch, case, number)
                return found if is_repeatable(strict) else None
        return Screened(len(answers), shapes)

    def _real(
        self,
        strict: Mismatch,
        finite: Mismatch | None,
        case: Case,
        answer: Result,
        exchanges: Exchanges,
    ) -> Mismatch | None:
        """The mismatch, unless overflow, cancellation or the spread of NaN accounts for it.

        ``finite`` is what remains of ``strict`` when only finite values are compared.
        """
        arrays = [*case.arrays, *leaves(case.expected or ())]
        has_nan = any(np.isnan(widened(a)).any() for a in arrays if is_inexact(a))
        is_merged = bool(exchanges.merges)
        reorders = _has_partial(answer.inputs + answer.outputs) or is_merged
        if _has_partial(answer.inputs) and any(map(_is_degenerate, case.arrays)):
            return (
                None  # a singular matrix magnifies the rounding of shares without bound
            )
        if finite is not None:
            return None if reorders and _is_cancellation(finite, case) else finite
        expected, actual = _wrong_values(strict)
        if reorders:  # only a NaN that comes from nowhere cannot be an overflow
            is_made = np.isnan(actual) & np.isfinite(expected)
            is_wide = max(map(epsilon, case.arrays)) < 1e-6
            # Where the whole has NaNs of its own, the planted value was no mask.
            is_spoilt = is_merged and any(
                np.isnan(widened(a)).any()
                for a in leaves(case.expected or ())
                if is_inexact(a)
            )
            is_excused = (
                has_nan or is_spoilt or not is_wide or _has_partial(answer.inputs)
            )
            return strict if is_made.any() and not is_excused else None
        # How far a NaN spreads within a piece may depend on the blocks that it is cut into.
        # A mask that multiplies spreads it too, by accident, but seldom to a whole piece.
        assert strict.expected is not None
        is_poisoned = not np.isfinite(widened(strict.expected)).any()
        # A dense kernel masks what lies beyond its halo, so many such values can reach
        # all of a piece. Only a single one shows that the kernel looks for them.
        is_masked = (
            bool(exchanges.halos) and sum(map(count_not_finite, case.arrays)) > 1
        )
        is_lost = is_poisoned and not is_masked and np.isfinite(actual).any()
        is_new = (np.isfinite(expected) & ~np.isfinite(actual)).any()
        is_real = (is_lost or is_new) and _holds_finite(strict, case, answer)
        return strict if is_real else None


def _one_of_each_kind(answers: Sequence[Result]) -> list[Result]:
    """What lets a partial sum through lets an average, and a maximum goes with a minimum."""
    found: dict[object, Result] = {}
    for answer in answers:
        specs = leaves(answer.inputs + answer.outputs)
        kinds = (
            tuple(_TWINS.get(k, k) for k in spec.partial.values()) for spec in specs
        )
        found.setdefault(
            (specs[0].mesh, *(spec.dims for spec in specs), *kinds), answer
        )
    return list(found.values())


def _on_more_devices(sample: Sample, case: Case) -> Iterator[Result]:
    """A long dimension in many pieces, or else each even one in three."""
    longest = max((size for array in case.arrays for size in array.shape), default=0)
    is_long = longest >= _LONG and not case.draws
    call = sample.op.bind(case.replicated(_MANY if is_long else _UNEVEN))
    for answer in strategies(call) if call.stated is None else ():
        specs = leaves(answer.inputs)
        cut = [n for s in specs for n, axes in zip(s.shape, s.dims) if axes]
        if longest in cut if is_long else any(n % 2 == 0 or case.draws for n in cut):
            yield answer


def _has_elements(outputs: list[object]) -> bool:
    return any(array.size for array in leaves(outputs))


def _has_partial(entries: tuple[object, ...]) -> bool:
    return any(spec.partial for spec in leaves(entries))


def _wrong_values(mismatch: Mismatch) -> tuple[Array, Array]:
    expected, actual, wrong = mismatch.expected, mismatch.actual, mismatch.wrong
    assert expected is not None and actual is not None and wrong is not None
    return widened(expected)[wrong], widened(actual)[wrong]


def _is_cancellation(mismatch: Mismatch, case: Case) -> bool:
    """Beside a huge value that was planted, a sum in another order loses the small ones."""
    if mismatch.wrong is None:
        return False
    expected, actual = _wrong_values(mismatch)
    if not is_inexact(expected):
        return False
    lost = max(8 * epsilon(array) * magnitude(array) for array in case.arrays)
    return magnitude(actual - expected) <= lost


def _holds_finite(mismatch: Mismatch, case: Case, answer: Result) -> bool:
    """Whether all the inputs of the device at fault are finite."""
    assert mismatch.device is not None
    for array, spec in zip(case.arrays, leaves(answer.inputs)):
        bounds, _ = Layout.of(spec, array.shape).parts[mismatch.device]
        if not is_finite(take(array, bounds)):
            return False
    return True


def _is_degenerate(array: Array) -> bool:
    """Whether many of its floats are tied, as no random ones of 32 bits or more are."""
    is_wide = 0 < epsilon(array) < 1e-6
    return is_wide and 1 < len(np.unique(array)) <= 0.75 * array.size
