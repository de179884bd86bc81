"""Find needless resharding: placements on which the kernel could have run unmoved.

The rule says nothing of such a placement's outputs, so every placement of them is tried.
That is affordable on one mesh dimension, and what a rule misses there it misses anywhere.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import Placement, TensorSpec, assemble
from ..core.text import format_tensor
from ..engine import received
from ..simulator.case import Case
from ..simulator.data import Array, is_inexact
from ..simulator.errors import BrokenSamples, LimitReached
from ..simulator.ground_truth import draw
from ..simulator.layout import Layout, Partition
from ..simulator.recombination import Mismatch, compare, run_devices
from ..simulator.sample import Sample
from ..simulator.shares import kinds_for
from ..simulator.simulation import Simulation
from .evidence import altered_alike
from .report import show_call
from .trial import InputSpecs

MESH = Mesh((2,))
# Other data sets, and the elements that they give in all: on few, a match may be luck.
_CONFIRMATIONS, _CONFIRMING_ELEMENTS = 6, 64


def is_suspect(sample: Sample, case: Case, given: InputSpecs, answer: Result) -> bool:
    """Whether the answer moves data that a kernel could show to be well placed."""
    if case.states.intersection(case.names):
        return False  # only the forward op can place a state
    if not any(map(received, given, leaves(answer.inputs))):
        return False
    for spec, array in zip(given, case.arrays):
        if any(axes and size < 2 for axes, size in zip(spec.dims, spec.shape)):
            return False  # one device has it all, which proves nothing
        if spec.partial and (spec.partial[0] != "sum" or not is_inexact(array)):
            return False
    if case.may_exchange and _cuts_an_exchanged_factor(sample, case, given):
        return False  # sharded keeps it split
    is_gradient = case.signature.forward is not None
    if is_gradient and not _can_occur(sample, case, given):
        return False
    return _pieces_fit_together(sample, case, given)


def _cuts_an_exchanged_factor(sample: Sample, case: Case, given: InputSpecs) -> bool:
    call = sample.op.bind(case.with_tensors(given))
    exchanged = call.with_exchanges(slices=False).splits.keys() - call.splits.keys()
    return any(
        axes and not exchanged.isdisjoint(call.parts([factor]))
        for spec, factors in zip(given, call.input_factors)
        for axes, factor in zip(spec.dims, factors)
    )


def _can_occur(sample: Sample, case: Case, given: InputSpecs) -> bool:
    forward = case.signature.forward
    assert forward is not None
    roles = [role and role.kind for role in case.signature.argument_roles()]
    # The forward pass has already reduced what it could not leave pending.
    saved = [e for r, e in zip(roles, case.grouped(given)) if r != "output_grad"]
    if any(spec.partial for spec in leaves(saved)):
        return False
    # Differentiating would not know how to cut an input that the op is not given.
    return sample.kernel is not None or roles.count("input") == len(forward.tensors)


def _pieces_fit_together(sample: Sample, case: Case, given: InputSpecs) -> bool:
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


class MissSearch:
    """Work for a worker. A task is a sample's number, and a placement of its inputs."""

    def __init__(
        self,
        samples: Mapping[int, Sample],
        cases: Mapping[int, Case],
        variations: Sequence[Sample],
    ) -> None:
        self._simulations = {n: [Simulation(samples[n], c)] for n, c in cases.items()}
        self._variations = variations

    def __call__(self, task: tuple[int, InputSpecs]) -> str | None:
        """The call and how its outputs would lie, if the kernel can run on it unmoved."""
        number, given = task
        first, *_ = self._simulations[number]
        fitting = _fitting(first, given)
        others = self._confirmations(number)
        while fitting and (other := next(others, None)):
            fitting = _shared(fitting, _fitting(other, given))
        if not fitting:
            return None
        # A tensor that the kernel never looks at may lie anywhere. That is no finding.
        for i, spec in enumerate(given):
            simpler = (*given[:i], spec.with_placement(), *given[i + 1 :])
            if any(spec.dims) and _shared(fitting, _fitting(first, simpler)):
                return None
        outputs = (
            format_tensor(assemble(output.whole.shape, MESH, placements[0]))
            for output, placements in zip(first.outputs, fitting)
            if not output.is_written
        )
        return f"{show_call(first.case, given)} -> {', '.join(outputs)}".rstrip()

    def _confirmations(self, number: int) -> Iterator[Simulation]:
        """The sample on other data, and then the variations that are like it."""
        known = self._simulations[number]
        sample, first = known[0].sample, known[0].case
        size = max(sum(output.whole.size for output in known[0].outputs), 1)
        for draws in range(1, max(_CONFIRMATIONS, _CONFIRMING_ELEMENTS // size) + 1):
            if draws == len(known):
                try:
                    case = draw(sample, [*first.seed, draws])
                    case = altered_alike(sample, case, first.altered)
                except BrokenSamples:  # the kernel need not take altered data
                    case = first
                known.append(Simulation(sample, case))
            yield known[draws]
        yield from (other for other in self._varied if _is_like(other, known[0]))

    @functools.cached_property
    def _varied(self) -> list[Simulation]:
        found = []
        for number, sample in enumerate(self._variations):
            with contextlib.suppress(BrokenSamples):
                found.append(Simulation(sample, draw(sample, [0, number])))
        return found


def _is_like(other: Simulation, first: Simulation) -> bool:
    """Whether two calls differ only in data, sizes and numbers that name no dimension.

    A body can tell other calls apart, so advice for one need not hold for the other.
    """

    def pattern(simulation: Simulation) -> list[Any]:
        arrays = [*simulation.case.arrays, *(o.whole for o in simulation.outputs)]
        rank = max(array.ndim for array in arrays)
        pairs = zip(simulation.case.signature.args, simulation.case.values)
        attributes = [value for arg, value in pairs if arg.type != "Tensor"]
        broadcasts = [[size < 2 for size in array.shape] for array in arrays]
        return [simulation.case.names, broadcasts, attributes, rank]

    *ours, our_values, rank = pattern(first)
    *theirs, their_values, _ = pattern(other)

    def is_threshold(old: Any, new: Any) -> bool:
        if type(old) is int and type(new) is int:
            return not (-rank <= old <= rank and -rank <= new <= rank)
        return isinstance(old, float)

    return ours == theirs and all(
        repr(old) == repr(new) or is_threshold(old, new)
        for old, new in zip(our_values, their_values)
    )


# For each output, the placements under which the devices' pieces make it up. Empty as soon
# as one output has none.
_Fitting = list[list[Placement]]


def _fitting(simulation: Simulation, given: InputSpecs) -> _Fitting:
    """Advice must be certain, so no difference is excused as rounding or chance."""
    pairs = zip(given, simulation.case.arrays)
    inputs = tuple(Layout.of(spec, array.shape) for spec, array in pairs)
    partition = Partition(inputs)
    try:
        runs = run_devices(simulation, partition, MESH.coordinates())
    except LimitReached:  # pieces that do not fit together can ask for any size
        return []
    if isinstance(runs, Mismatch):
        return []
    # A stated tolerance may be there to show an effect that is as small as rounding.
    reorders = partition.has_partial and simulation.sample.options.tolerance is None
    fitting = []
    for output in simulation.outputs:
        possible = _possible(output.whole, partition.has_partial)
        found = [
            layout.placement
            for layout in ([inputs[output.position]] if output.is_written else possible)
            if not any(compare(simulation, output, layout, runs, reorders))
        ]
        if not found:
            return []
        fitting.append(found)
    return fitting


def _shared(first: _Fitting, second: _Fitting) -> _Fitting:
    both = [[p for p in ours if p in theirs] for ours, theirs in zip(first, second)]
    return both if all(both) else []


def _possible(whole: Array, is_pending: bool) -> list[Layout]:
    # A sum passes through as a sum: that exp makes a product of it serves nobody.
    return _every_layout(whole.shape, ("sum",) if is_pending else kinds_for(whole))


@functools.lru_cache(maxsize=256)
def _every_layout(shape: tuple[int, ...], kinds: tuple[str, ...]) -> list[Layout]:
    dims = range(len(shape))
    sharded = (
        TensorSpec(shape, MESH, [0 if d == n else -1 for d in dims]) for n in dims
    )
    return [
        Layout.replicated(shape, MESH.size),
        *map(Layout.of, sharded),
        *(Layout.partial(shape, kind, MESH.size) for kind in kinds),
    ]
