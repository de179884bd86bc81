"""Find needless resharding: placements that would have been sound as they stood.

The rule says nothing of such a placement's outputs, so every placement of them is tried.
That is affordable on one mesh dimension, and what a rule misses there it misses anywhere.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping

from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.result import Result
from ..core.spec import Placement, TensorSpec, assemble, flatten
from ..core.text import format_tensor
from ..engine import received
from ..simulator.case import Case, draw
from ..simulator.data import Array, is_inexact
from ..simulator.runner import Given
from ..simulator.sample import Sample
from ..simulator.shares import kinds_for
from ..simulator.simulation import Simulation
from ..simulator.validation import compare
from .evidence import altered_alike
from .report import show_call

MESH = Mesh((2,))
CONFIRMATIONS = 6  # other data sets: on few elements, a match may be luck


def is_suspect(sample: Sample, case: Case, given: Given, answer: Result) -> bool:
    """Whether the answer moves data that a kernel could show to be well placed."""
    if case.states.intersection(case.names):
        return False  # only the forward op can place a state
    if not any(map(received, given, flatten(answer.inputs))):
        return False
    for spec, array in zip(given, case.arrays):
        if any(axes and size < 2 for axes, size in zip(spec.dims, spec.shape)):
            return False  # one device has it all, which proves nothing
        if spec.partial and (spec.partial[0] != "sum" or not is_inexact(array)):
            return False
    is_gradient = case.signature.forward is not None
    if is_gradient and not _can_occur(sample, case, given):
        return False
    return _pieces_fit_together(sample, case, given)


def _can_occur(sample: Sample, case: Case, given: Given) -> bool:
    forward = case.signature.forward
    assert forward is not None
    roles = [role and role.kind for role in case.signature.argument_roles()]
    # The forward pass has already reduced what it could not leave pending.
    saved = [e for r, e in zip(roles, case.grouped(given)) if r != "output_grad"]
    if any(spec.partial for spec in flatten(saved)):
        return False
    # Differentiating would not know how to cut an input that the op is not given.
    return sample.kernel is not None or roles.count("input") == len(forward.tensors)


def _pieces_fit_together(sample: Sample, case: Case, given: Given) -> bool:
    """Raw kernels check few shapes and crash on the rest, and each crash costs a worker."""
    local = [_alone(spec) for spec in given]
    try:
        sample.op.infer(*case.with_tensors(local))
    except SpmdError:
        return False
    return True


@functools.lru_cache(maxsize=1024)
def _alone(spec: TensorSpec) -> TensorSpec:
    """The first device's piece, as a whole tensor."""
    return TensorSpec(spec.local_shape((0,)), MESH)


def probe(probers: Mapping[int, Prober], task: tuple[int, Given]) -> str | None:
    """A sample's placement and its outputs, if it is sound as it stands."""
    prober, given = probers[task[0]], task[1]
    outputs = prober.outputs_as_it_stands(given)
    if outputs is None:
        return None
    return (
        f"{show_call(prober.case, given)} -> {', '.join(map(format_tensor, outputs))}"
    )


class Prober:
    def __init__(self, sample: Sample, case: Case) -> None:
        self.case = case
        self._sample = sample
        self._first = Simulation(sample, case)
        self._others: list[Simulation] = []

    def _confirmations(self) -> Iterator[Simulation]:
        for number in range(CONFIRMATIONS):
            if number == len(self._others):
                case = draw(self._sample, [*self.case.seed, number + 1])
                case = altered_alike(self._sample, case, self.case.altered)
                self._others.append(Simulation(self._sample, case))
            yield self._others[number]

    def outputs_as_it_stands(self, given: Given) -> list[TensorSpec] | None:
        """How the outputs would lie, or None if running the op so is unsound."""
        fitting = _fitting(self._first, given)
        others = self._confirmations()
        while fitting and (simulation := next(others, None)):
            fitting = _shared(fitting, _fitting(simulation, given))
        if not fitting:
            return None
        # A tensor that the kernel never looks at may lie anywhere. That is no finding.
        for i, spec in enumerate(given):
            simpler = (*given[:i], spec.with_placement(), *given[i + 1 :])
            if any(spec.dims) and _shared(fitting, _fitting(self._first, simpler)):
                return None
        shapes = (output.whole.shape for output in self._first.outputs)
        return [assemble(s, MESH, found[0]) for s, found in zip(shapes, fitting)]


# For each output, the placements under which the devices' pieces make it up. Empty as soon
# as one output has none.
_Fitting = list[list[Placement]]


def _fitting(simulation: Simulation, given: Given) -> _Fitting:
    try:
        by_device = {d: simulation.run(given, {}, d) for d in MESH.coordinates()}
    except Exception:  # noqa: BLE001 - however the kernel refuses, it is not sound
        return []
    is_pending = any(spec.partial for spec in given)
    # A stated tolerance may be there to show an effect that is as small as rounding.
    is_shared = is_pending and simulation.sample.options.tolerance is None
    fitting = []
    for output in simulation.outputs:
        found = [
            spec.placement
            for spec in _possible(output.whole, is_pending)
            if not any(compare(simulation, output, spec, by_device, is_shared))
        ]
        if not found:
            return []
        fitting.append(found)
    return fitting


def _shared(first: _Fitting, second: _Fitting) -> _Fitting:
    both = [[p for p in ours if p in theirs] for ours, theirs in zip(first, second)]
    return both if all(both) else []


def _possible(whole: Array, is_pending: bool) -> list[TensorSpec]:
    # A sum passes through as a sum: that exp makes a product of it serves nobody.
    return _every_spec(whole.shape, ("sum",) if is_pending else kinds_for(whole))


@functools.lru_cache(maxsize=256)
def _every_spec(shape: tuple[int, ...], kinds: tuple[str, ...]) -> list[TensorSpec]:
    dims = range(len(shape))
    return [
        TensorSpec(shape, MESH),
        *(
            TensorSpec(shape, MESH, [0 if d == cut else -1 for d in dims])
            for cut in dims
        ),
        *(TensorSpec(shape, MESH, partial={0: kind}) for kind in kinds),
    ]
