"""A case on a mesh of numpy arrays: cut its inputs, and run its kernel on each device."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Coordinate, Mesh
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import KINDS
from ..engine import along
from .case import Case
from .data import Array, as_list, epsilon, is_coarse, is_inexact, widened
from .errors import BrokenSamples, users_code
from .exchanges import cropped, input_bounds, merged, regrouped, spread
from .execution import KernelRun, run
from .forward_calls import forward_calls
from .ground_truth import ArrayChange, altered
from .layout import Bounds, Partition, SharePath, take
from .sample import Sample
from .shares import split
from .tolerance import Tolerance

_MOST_BYTES = 2**27  # of runs and shares that one simulation keeps


class ComparedOutput(NamedTuple):
    """An array that is compared: one that the kernel returns, or an argument that it writes.

    ``position`` is among the op's outputs, or if ``is_written`` among the call's arrays.
    """

    name: str
    position: int
    element: int | None  # of a list
    is_written: bool
    whole: Array
    tolerance: Tolerance

    def of_run(self, found: KernelRun) -> Any:
        """One device's piece of it, or None if that run gave none."""
        return self._pick(found.arguments if self.is_written else found.outputs)

    def of_answer(self, answer: Result) -> Any:
        """The spec that the answer claims for it, or None."""
        return self._pick(leaves(answer.inputs) if self.is_written else answer.outputs)

    def _pick(self, entries: Any) -> Any:
        entry = entries[self.position]
        if self.element is None or entry is None:
            return entry
        return entry[self.element] if self.element < len(entry) else None


class Simulation:
    """One case, to be run under many partitions. Devices with equal pieces share one run."""

    def __init__(self, sample: Sample, case: Case) -> None:
        self.sample = sample
        self.case = case
        self.ignored = {*sample.options.ignore, *case.states}
        # Comparisons that need not be made again, with the arrays whose ids they name.
        self.matched: dict[Any, object] = {}
        self._positions = {arg.name: i for i, arg in enumerate(case.signature.args)}
        self._shares: dict[Any, list[Array]] = {}
        self._runs: dict[Any, KernelRun] = {}
        self._bytes = 0
        # For the latest partition and draw: each device's outputs after so many merges.
        self._merged_for: tuple[Partition | None, int] = None, 0
        self._merged: dict[tuple[Coordinate, int], list[Any]] = {}
        self._nudged: dict[int, Simulation | None] = {}
        self._narrowed: dict[frozenset[str], Simulation] = {}
        self._needs_forward = case.forward is not None and (
            sample.kernel is None or not case.states.isdisjoint(case.names)
        )

    @functools.cached_property
    def outputs(self) -> list[ComparedOutput]:
        """What is compared: the outputs that are not ignored, and then the declared writes."""
        case, needless = self.case, self._needless_gradients()
        assert case.expected is not None
        found: list[tuple[str, int, int | None, bool, Array]] = []
        for position, output in enumerate(case.signature.outputs):
            if output.name in self.ignored or position in needless:
                continue
            for i, array in enumerate(as_list(case.expected[position])):
                if array is not None:
                    name = f"{output.name}[{i}]" if output.is_list else output.name
                    element = i if output.is_list else None
                    found.append((name, position, element, False, array))
        for number in sorted(case.mutates or ()):
            if case.names[number] not in self.ignored:
                array = case.written.get(number, case.arrays[number])
                name = f"the written {case.label(number)}"
                found.append((name, number, None, True, array))
        return [
            ComparedOutput(*fields, self._tolerance(fields[-1])) for fields in found
        ]

    def ignoring(self, names: frozenset[str]) -> Simulation:
        """The same case, with these outputs left out as well."""
        if names not in self._narrowed:
            self._narrowed[names] = Simulation(self.sample, self.case)
            self._narrowed[names].ignored = self.ignored | names
        return self._narrowed[names]

    def _needless_gradients(self) -> set[int]:
        """The positions of absent inputs' gradients, unless the rule gives a spec for them."""
        signature = self.case.signature
        passed = zip(signature.argument_roles(), self.case.entries)
        absent = {
            r.position for r, e in passed if r and r.kind == "input" and e is None
        }
        roles = enumerate(signature.output_roles())
        found = {n for n, role in roles if role and role.position in absent}
        if not found:
            return found
        try:
            told = self.sample.op.infer(*self.case.replicated(Mesh((1,)))).outputs
        except (SpmdError, MissingBodyError):  # which the verdict reports
            return found
        return {n for n in found if told[n] is None}

    @functools.cached_property
    def in_float64(self) -> Simulation | None:
        """This simulation in float64, if its floats are coarser and the kernel can do better."""
        if not any(map(is_coarse, self.case.arrays)):
            return None
        other = self._altered(lambda a, _: widened(a) if is_inexact(a) else a)
        if other is None or len(other.outputs) != len(self.outputs):
            return None
        is_better = all(
            not is_coarse(new.whole)
            and new.whole.shape == old.whole.shape
            and (np.isfinite(new.whole) >= np.isfinite(old.whole)).all()
            for old, new in zip(self.outputs, other.outputs)
        )
        return other if is_better else None

    @functools.cached_property
    def jittered(self) -> list[Simulation | None]:
        """Three simulations whose values are each a few units in the last place off."""
        rng = np.random.default_rng(0)

        def jitter(array: Array, _: object) -> Array:
            factors = 1 + epsilon(array) * rng.integers(-4, 5, array.shape)
            return (
                (widened(array) * factors).astype(array.dtype)
                if is_inexact(array)
                else array
            )

        return [self._altered(jitter) for _ in range(3)]

    @functools.cached_property
    def untied(self) -> Simulation | None:
        """A simulation on other floats within the same range, of which no two are equal."""
        rng = np.random.default_rng(0)

        def redraw(array: Array, _: object) -> Array:
            if not is_inexact(array) or array.dtype.kind == "c":
                return array
            finite = widened(array)[np.isfinite(widened(array))]
            low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
            values = rng.uniform(low, high if low < high else low + 1, array.shape)
            return np.asarray(values, array.dtype)

        other = self._altered(redraw)
        return other and (other.in_float64 or other)

    def nudged(self, number: int) -> Simulation | None:
        """A simulation on slightly greater values, which keep their order, ties and zeros."""
        if number not in self._nudged:
            coarsest = max(map(epsilon, self.case.arrays))
            factor = 1 + number * max(coarsest, 0.9 * min(coarsest**0.5, 3e-4), 1.1e-5)
            self._nudged[number] = self._altered(
                lambda a, _: (
                    (widened(a) * factor).astype(a.dtype) if is_inexact(a) else a
                )
            )
        return self._nudged[number]

    def run(self, partition: Partition, device: Coordinate, draw: int = 0) -> KernelRun:
        """One device's outputs, after any exchanges. Each ``draw`` has other seeds.

        Raises BrokenSamples.
        """
        found = self.run_kernel(partition, device, draw)
        if not partition.exchanges:
            return found
        if self._merged_for[0] is not partition or self._merged_for[1] != draw:
            self._merged_for, self._merged = (partition, draw), {}
        arrays = self._after(partition, device, draw, len(partition.exchanges.merges))
        return found._replace(outputs=regrouped(partition, found.outputs, arrays))

    def _after(
        self, partition: Partition, device: Coordinate, draw: int, merges: int
    ) -> list[Any]:
        """The device's outputs, spread out and cropped, after the first so many merges."""
        if not merges:
            entries = self.run_kernel(partition, device, draw).outputs
            return cropped(partition, device, spread(partition, entries))
        if (device, merges) not in self._merged:
            merge = partition.exchanges.merges[merges - 1]
            group = along(partition.mesh, merge.axes, device)
            before = [self._after(partition, d, draw, merges - 1) for d in group]
            for peer, arrays in zip(
                group, merged(merge, partition.mesh, device, before)
            ):
                self._merged[peer, merges] = arrays
        return self._merged[device, merges]

    def device_values(self, partition: Partition, device: Coordinate) -> list[Any]:
        """The arguments that the device passes to the kernel."""
        parts = enumerate(_parts(partition, device))
        values = self.case.with_tensors(
            [take(self._share(i, path), at) for i, (at, path) in parts]
        )
        for name, value in _local_attributes(partition, device).items():
            if name not in self._positions:
                raise BrokenSamples(f"the op has no attribute '{name}' to rewrite")
            values[self._positions[name]] = value
        return values

    def run_kernel(
        self, partition: Partition, device: Coordinate, draw: int = 0
    ) -> KernelRun:
        """What the kernel itself gives on one device."""
        parts = _parts(partition, device)
        attributes = _local_attributes(partition, device)
        seed = self.case.seed_of_draw(draw, *(device[a] for a in partition.independent))
        earlier: list[list[Any]] = []
        key: list[Any] = [*parts, repr(attributes) if attributes else "", seed]
        if self._needs_forward:
            specs = [layout.spec for layout in partition.inputs]
            chain = forward_calls(
                self.sample, self.case, specs, partition.outputs, device
            )
            for values, identity in chain:
                earlier.append(values)
                key.append(identity)
        if (found := self._runs.get(tuple(key))) is not None:
            return found
        values = self.device_values(partition, device)
        if earlier and self.sample.kernel is not None:
            self._give_own_states(values, earlier)
        return self._kept(
            tuple(key), run(self.sample, self.case, values, earlier, seed)
        )

    def run_whole(self, draw: int) -> KernelRun:
        """The unsharded run, with the seed of that ``draw``."""
        case = self.case
        if (found := self._runs.get(draw)) is not None:
            return found
        seed = case.seed_of_draw(draw)
        return self._kept(draw, run(self.sample, case, case.values, seed=seed))

    def _kept(self, key: object, found: KernelRun) -> KernelRun:
        self._make_room([*leaves(found.outputs), *found.arguments])
        self._runs[key] = found
        return found

    def _make_room(self, arrays: list[Array]) -> None:
        """Forget all that is kept, if these arrays would make it too much."""
        size = sum([array.nbytes for array in arrays])
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            self._bytes = size
            for cache in (self._runs, self._shares, self.matched):
                cache.clear()

    def _tolerance(self, whole: Array) -> Tolerance:
        case, stated = self.case, self.sample.options.tolerance
        return Tolerance(
            whole, case.arrays, stated, case.differences, bool(case.altered)
        )

    def _altered(self, change: ArrayChange) -> Simulation | None:
        try:
            case = altered(self.sample, self.case, change, self.case.altered)
        except BrokenSamples:  # the kernel need not take such data
            return None
        other = Simulation(self.sample, case)
        other.ignored = self.ignored
        return other

    def _give_own_states(self, values: list[Any], earlier: list[list[Any]]) -> None:
        """An opaque state is no piece of a whole: it is what this device's forward run wrote."""
        case, source = self.case, self.sample.forward
        assert source is not None and case.forward is not None
        written = run(source, case.forward, earlier[0], earlier[1:]).outputs
        for arg, role in zip(case.signature.tensors, case.signature.argument_roles()):
            if arg.name in case.states and role and role.kind == "output":
                values[self._positions[arg.name]] = written[role.position]

    def _share(self, index: int, path: SharePath) -> Array:
        """A tensor's share after one split per pending reduction."""
        if not path:
            return self.case.arrays[index]
        kind, count, position = path[-1]
        key = (index, path[:-1], kind, count)
        if key not in self._shares:
            seed = [index, KINDS.index(kind), *(p for *_, p in path[:-1]), len(path)]
            rng = np.random.default_rng([*self.case.seed, *seed])
            shares = split(self._share(index, path[:-1]), kind, count, rng)
            self._make_room(shares)
            self._shares[key] = shares
        return self._shares[key][position]


def _parts(partition: Partition, device: Coordinate) -> list[tuple[Bounds, SharePath]]:
    parts = [layout.parts[device] for layout in partition.inputs]
    if not partition.exchanges:
        return parts
    return [(at, path) for at, (_, path) in zip(input_bounds(partition, device), parts)]


def _local_attributes(partition: Partition, device: Coordinate) -> Mapping[str, Any]:
    if partition.attributes is None:
        return {}
    with users_code():
        return partition.attributes(device)
