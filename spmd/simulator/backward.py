"""The gradient that ``sharded`` gives an op with no backward kernel, against one device's.

There each device differentiates its own call. That is right for any true derivative, but a
custom backward may be none: one that returns a constant gives it once for each device.
"""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.mesh import Coordinate, Mesh
from ..core.operands import leaves, map_leaves, refill
from ..core.result import Result
from ..core.signature import Arg, Signature
from ..engine import transpose
from .backends import NotDifferentiable
from .case import Case
from .data import Array, arrays_in, floats, is_inexact, magnitude, realise
from .errors import BrokenSamples
from .exchange_gradients import MOST_MERGED, differ, exchanged_gradients
from .exchanges import spread
from .execution import arranged, run
from .kernel import Bridged
from .layout import Layout, Partition
from .recombination import Fault, Mismatch
from .sample import Sample
from .simulation import Simulation
from .validation import partition_of, validate_claims

_WEIGHTS = Arg("the outputs' gradients", "Tensor", is_list=True)
_SCALES = Arg("the gradients' scales", "float", is_list=True)


class BackwardPass:
    """The backward pass of a case, as an op of its own that the simulator can run.

    That op takes the case's arguments, a gradient for each float output, and a scale for
    each of those and for each gradient that it returns.
    """

    def __init__(self, sample: Sample, case: Case) -> None:
        self._sample, self._case = sample, case
        self._forward = Simulation(sample, case)
        assert case.expected is not None
        unseen = {*sample.options.ignore, *case.states}
        # The outputs that get a gradient, by position.
        self._outputs = {
            position: entry
            for position, entry in enumerate(case.expected)
            if case.signature.outputs[position].name not in unseen
            if (arrays := leaves([entry])) and all(map(is_inexact, arrays))
        }
        self._unread = sample.op.bind(case.replicated(Mesh((1,)))).unread
        # The numbers of the inputs that get one.
        self._inputs = [
            number
            for number, array in enumerate(case.arrays)
            if is_inexact(array) and not self._unread[number]
        ]

    def run_whole(self) -> str | None:
        """Differentiate the unsharded call. A string says why that cannot be compared."""
        return self._simulation if isinstance(self._simulation, str) else None

    def validate(self, answer: Result) -> Mismatch | str | None:
        """A string says why the gradient could not be checked."""
        forward = partition_of(self._forward, answer)
        if forward.exchanges:
            return self._validate_exchange(forward)
        gradients = transpose(answer, self._unread)
        if gradients is None:  # sharded refuses this answer where a gradient is needed
            return None
        simulation = self._simulation
        if not isinstance(simulation, Simulation):
            return simulation
        by_output = refill(answer.outputs, gradients.outputs)
        incoming = _each_gradient([by_output[position] for position in self._outputs])
        outgoing = [gradients.inputs[number] for number in self._inputs]
        scales = tuple(gradient.scale for gradient in (*incoming, *outgoing))

        def attributes(device: Coordinate) -> dict[str, Any]:
            return {**answer.local_attrs(device), _SCALES.name: scales}

        weights = leaves(self._outputs.values())
        inputs = (
            *map(Layout.of, leaves(answer.inputs)),
            *(Layout.of(g.spec, w.shape) for g, w in zip(incoming, weights)),
        )
        claims = {
            output.name: Layout.of(gradient.spec)
            for output, gradient in zip(simulation.outputs, outgoing)
        }
        partition = Partition(inputs, attributes, forward.independent)
        mismatch = validate_claims(simulation, partition, claims)
        if mismatch is None:
            return None
        return mismatch._replace(
            cause=f"where each device differentiates its own call, {mismatch.cause}."
            " Keep that dimension whole, or give the op a backward entry and kernel"
        )

    def _validate_exchange(self, partition: Partition) -> Mismatch | str | None:
        simulation = self._simulation
        if not isinstance(simulation, Simulation):
            return simulation
        *_, whole_weights, scales = simulation.case.values
        folds = [fold for merge in partition.exchanges.merges for fold in merge.folds]
        by_position = dict(
            zip(self._outputs, refill(self._outputs.values(), whole_weights))
        )
        weights = spread(
            partition, [by_position.get(p) for p in range(len(partition.outputs))]
        )
        merged = sum(np.size(weights[fold.output]) for fold in folds)
        if self._case.draws or merged > MOST_MERGED:
            return "the gradient through its exchange is not checked on a large or random call"

        for number in partition.exchanges.logarithmic_weights():
            alone = [
                w if n == number or w is None else np.zeros_like(w)
                for n, w in enumerate(weights)
            ]
            values = [*self._case.values, leaves(alone), scales]
            if not any(
                map(np.any, run(simulation.sample, simulation.case, values).outputs)
            ):
                return "its log-sum-exp has no gradient, so sharded merges only where none is needed"

        def pull_back(values: list[Any], gradients: list[Any]) -> list[Array]:
            values = [*values, leaves(gradients), scales]
            return run(simulation.sample, simulation.case, values).outputs

        try:
            found = exchanged_gradients(
                self._forward, partition, weights, self._inputs, pull_back
            )
        except BrokenSamples as error:
            return Mismatch(
                Fault.KERNEL, f"its backward pass fails on a piece: {error}"
            )
        scale = max(magnitude(output.whole) for output in simulation.outputs)
        tolerance = self._sample.options.tolerance or 0
        for output, actual in zip(simulation.outputs, found):
            if (wrong := differ(actual, output.whole, scale, tolerance)).any():
                cause = (
                    f"through its {'merge' if folds else 'exchange'}, {output.name} is wrong."
                    " Every float output that it uses needs its true gradient"
                )
                return Mismatch(Fault.VALUES, cause, output.whole, actual, None, wrong)
        return None

    @functools.cached_property
    def _simulation(self) -> Simulation | str | None:
        """None if the kernel is no framework's, or has no float to differentiate."""
        case = self._case
        if not (self._inputs and self._outputs and case.autodiff):
            return None
        rng = np.random.default_rng(case.seed)
        weights = [
            realise(floats(*array.shape, dtype=array.dtype.name), False, rng)
            for array in leaves(self._outputs.values())
        ]
        scales = (1.0,) * (len(weights) + len(self._inputs))
        signature = Signature(
            case.signature.name,
            (*case.signature.args, _WEIGHTS, _SCALES),
            tuple(
                Arg(f"the gradient of {case.label(n)}", "Tensor") for n in self._inputs
            ),
        )
        values = [*case.values, weights, scales]
        sample = replace(self._sample, kernel=self._pull_back)
        backward = Case(signature, values, None, seed=case.seed, draws=case.draws)
        try:
            found = run(sample, backward, values, seed=backward.seed_of_draw(0)).outputs
        except BrokenSamples as error:
            if isinstance(error.__cause__, NotDifferentiable):
                return None  # nor does sharded give it a gradient
            return f"its gradient is not checked, as {case.autodiff} fails: {error}"
        if not all(np.isfinite(array).all() for array in found):
            return (
                "its gradient is not checked on data for which that is NaN or infinite"
            )
        return Simulation(sample, replace(backward, expected=found))

    def _pull_back(self, *values: Any) -> tuple[Array, ...]:
        *args, weights, scales = values
        kernel, arrays = self._sample.kernel, arrays_in(args)
        assert isinstance(kernel, Bridged)
        scaled = refill(self._outputs.values(), map(_scaled, weights, scales))
        by_position = {p: leaves([entry]) for p, entry in zip(self._outputs, scaled)}
        arrange = functools.partial(arranged, self._sample, self._case)
        try:
            found = arrays_in(kernel.gradients(arrange, args, by_position))
        except NotDifferentiable:
            if all(array.size for array in arrays):
                raise
            found = map_leaves(
                np.zeros_like, arrays
            )  # as sharded does, for an empty piece
        wanted = [found[number] for number in self._inputs]
        return tuple(map(_scaled, wanted, scales[len(weights) :]))


def _scaled(array: Array, scale: float) -> Array:
    return array if scale == 1 else np.asarray(array * scale, array.dtype)


def _each_gradient(entries: list[Any]) -> list[Any]:
    """Like ``leaves``, for items that are tuples themselves."""
    return [g for entry in entries for g in (entry if type(entry) is list else [entry])]
