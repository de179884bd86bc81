"""A mesh of numpy arrays: place a case's tensors, and run its kernel on each device."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Coordinate, Mesh, cut
from ..core.signature import Role, Signature
from ..core.spec import KINDS, Placement, Shape, TensorSpec, assemble, flatten
from .case import Case, Change, altered, run
from .data import Array, as_list, epsilon, is_coarse, is_inexact, widened
from .sample import Sample
from .shares import split
from .tolerance import Tolerance

Bounds = tuple[tuple[int, int], ...]  # the start and length of a piece, per dimension
Path = tuple[tuple[str, int, int], ...]  # per pending reduction: kind, count, position


@functools.lru_cache(maxsize=16384)
def _places(
    shape: Shape, mesh: Mesh, placement: Placement
) -> dict[Coordinate, tuple[Bounds, Path]]:
    """``shape`` is the real one, where a spec's may hold unknown sizes."""
    return {
        at: (
            tuple(
                [cut(size, mesh, axes, at) for size, axes in zip(shape, placement.dims)]
            ),
            tuple([(kind, mesh.shape[a], at[a]) for a, kind in placement.partial]),
        )
        for at in mesh.coordinates()
    }


@functools.lru_cache(maxsize=16384)
def holders(
    shape: Shape, mesh: Mesh, placement: Placement
) -> list[tuple[Bounds, Shape, list[Coordinate]]]:
    """Each replica of each piece, with the devices that hold its shares."""
    pending = dict(placement.partial)
    groups: dict[Coordinate, tuple[Bounds, Shape, list[Coordinate]]] = {}
    for at, (where, _) in _places(shape, mesh, placement).items():
        first = tuple([0 if axis in pending else n for axis, n in enumerate(at)])
        if first not in groups:
            groups[first] = where, tuple([length for _, length in where]), []
        groups[first][2].append(at)
    return list(groups.values())


def take(array: Array, where: Bounds) -> Array:
    return np.asarray(array[tuple([slice(start, start + n) for start, n in where])])


class Output(NamedTuple):
    """One array that the kernel returned, and where among its outputs."""

    name: str
    position: int
    element: int | None
    whole: Array
    tolerance: Tolerance

    def pick(self, entries: Any) -> Any:
        entry = entries[self.position]
        if self.element is None or entry is None:
            return entry
        return entry[self.element] if self.element < len(entry) else None


class Simulation:
    """Devices that hold the same pieces share one run of the kernel."""

    def __init__(self, sample: Sample, case: Case) -> None:
        self.sample = sample
        self.case = case
        self.ignored = {*sample.options.ignore, *case.states}
        self.matched: set[Any] = set()  # comparisons that need not be made again
        self._positions = {arg.name: i for i, arg in enumerate(case.signature.args)}
        self._shares: dict[Any, list[Array]] = {}
        self._runs: dict[Any, list[Any]] = {}
        self._nudged: dict[int, Simulation | None] = {}
        self._needs_forward = case.forward is not None and (
            sample.kernel is None or not case.states.isdisjoint(case.names)
        )

    @functools.cached_property
    def outputs(self) -> list[Output]:
        """The kernel's, but for the ignored ones and the gradients of absent inputs."""
        case, needless = self.case, self._needless_gradients()
        assert case.expected is not None
        described = zip(case.signature.outputs, case.expected)
        outputs = []
        for position, (output, entry) in enumerate(described):
            if output.name in self.ignored or position in needless:
                continue
            for i, array in enumerate(as_list(entry)):
                if array is not None:
                    name = f"{output.name}[{i}]" if output.is_list else output.name
                    element = i if output.is_list else None
                    outputs.append(
                        Output(name, position, element, array, self._tolerance(array))
                    )
        return outputs

    def _needless_gradients(self) -> set[int]:
        """Those of absent inputs, unless the rule gives them, as where absent means 0."""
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
        """On the same values, if they are of a coarser float and the kernel can do better."""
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
        """On values that are each a few units in the last place off."""
        rng = np.random.default_rng(0)

        def jitter(array: Array, _: object) -> Array:
            factors = 1 + epsilon(array) * rng.integers(-4, 5, array.shape)
            return (
                (widened(array) * factors).astype(array.dtype)
                if is_inexact(array)
                else array
            )

        return [self._altered(jitter) for _ in range(3)]

    def nudged(self, number: int) -> Simulation | None:
        """On slightly greater values, which keep their order, ties and zeros."""
        if number not in self._nudged:
            coarsest = max(map(epsilon, self.case.arrays))
            factor = 1 + number * max(coarsest, 0.9 * min(coarsest**0.5, 3e-4), 1.1e-5)
            self._nudged[number] = self._altered(
                lambda a, _: (
                    (widened(a) * factor).astype(a.dtype) if is_inexact(a) else a
                )
            )
        return self._nudged[number]

    def run(
        self,
        inputs: Sequence[TensorSpec],
        attributes: Mapping[str, Any],
        coordinate: Coordinate,
        outputs: Sequence[Any] = (),
    ) -> list[Any]:
        """One device's outputs. Differentiating also needs to know the ``outputs``."""
        places = [_places(s.shape, s.mesh, s.placement)[coordinate] for s in inputs]
        earlier: list[list[Any]] = []
        key: list[Any] = [*places, attributes and repr(attributes) or ""]
        if self._needs_forward:
            chain = _forward_calls(self.sample, self.case, inputs, outputs, coordinate)
            for values, told in chain:
                earlier.append(values)
                key.append(told)
        found = self._runs.get(tuple(key))
        if found is None:
            pieces = [
                take(self._share(i, path), at) for i, (at, path) in enumerate(places)
            ]
            values = self.case.with_tensors(pieces)
            for name, value in attributes.items():
                if name not in self._positions:
                    raise SpmdError(f"the op has no attribute '{name}' to rewrite")
                values[self._positions[name]] = value
            if earlier and self.sample.kernel is not None:
                self._give_own_states(values, earlier)
            found = self._runs[tuple(key)] = run(
                self.sample, self.case, values, earlier
            )
        return found

    def _tolerance(self, whole: Array) -> Tolerance:
        case, stated = self.case, self.sample.options.tolerance
        return Tolerance(
            whole, case.arrays, stated, case.differences, bool(case.altered)
        )

    def _altered(self, change: Change) -> Simulation | None:
        try:
            case = altered(self.sample, self.case, change, self.case.altered)
        except Exception:  # noqa: BLE001 - the kernel need not take such data
            return None
        other = Simulation(self.sample, case)
        other.ignored = self.ignored
        return other

    def _give_own_states(self, values: list[Any], earlier: list[list[Any]]) -> None:
        """An opaque state is no piece of a whole: it is what this device's forward run wrote."""
        case, source = self.case, self.sample.forward
        assert source is not None and case.forward is not None
        written = run(source, case.forward, earlier[0], earlier[1:])
        for arg, role in zip(case.signature.tensors, case.signature.argument_roles()):
            if arg.name in case.states and role and role.kind == "output":
                values[self._positions[arg.name]] = written[role.position]

    def _share(self, index: int, path: Path) -> Array:
        """A tensor's share after one split per pending reduction."""
        if not path:
            return self.case.arrays[index]
        kind, count, position = path[-1]
        key = (index, path[:-1], kind, count)
        if key not in self._shares:
            seed = [index, KINDS.index(kind), *(p for *_, p in path[:-1]), len(path)]
            rng = np.random.default_rng([*self.case.seed, *seed])
            self._shares[key] = split(self._share(index, path[:-1]), kind, count, rng)
        return self._shares[key][position]


def placed_alike(
    case: Case, inputs: Sequence[Any], outputs: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """From a gradient op's entries, those of its forward op, or None where they do not tell.

    A tensor is cut as its gradient is, and so is that gradient's gradient.
    """
    assert case.forward is not None
    forward = case.forward.signature
    known = _by_role(case.signature, inputs, outputs)
    sides = [
        [known.get((side, n)) for n in range(len(tensors))]
        for side, tensors in (("input", forward.tensors), ("output", forward.outputs))
    ]
    known = _by_role(forward, *sides)
    for entries, roles in zip(
        sides, (forward.argument_roles(), forward.output_roles())
    ):
        for n, role in enumerate(roles):
            entries[n] = entries[n] or (role and known.get(_subject(role)))
    return sides[0], sides[1]


def _by_role(
    signature: Signature, inputs: Sequence[Any], outputs: Sequence[Any]
) -> dict[tuple[str, int], Any]:
    pairs = (
        *zip(signature.output_roles(), outputs),
        *zip(signature.argument_roles(), inputs),
    )
    return {_subject(role): entry for role, entry in pairs if role and entry}


def _subject(role: Role) -> tuple[str, int]:
    return role.kind.removesuffix("_grad"), role.position


def _forward_calls(
    sample: Sample,
    case: Case,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[Any],
    at: Coordinate,
) -> Iterator[tuple[list[Any], Any]]:
    """The forward call on this device and a key for it, then that call's forward call.

    An input that the gradient op is not given is cut as its gradient is.
    """
    whole, source = case.forward, sample.forward
    if whole is None or source is None:
        return
    mesh = inputs[0].mesh
    earlier_inputs, earlier_outputs = placed_alike(case, case.grouped(inputs), outputs)
    specs = []
    for position, entry in enumerate(whole.entries):
        placed = flatten([earlier_inputs[position]])
        for array, spec in itertools.zip_longest(
            as_list(entry), placed[: len(as_list(entry))]
        ):
            dims = spec.dims if spec else ((),) * array.ndim
            specs.append(assemble(array.shape, mesh, Placement(dims)))
    cuts = [_places(spec.shape, mesh, spec.placement)[at][0] for spec in specs]
    values = whole.with_tensors(list(map(take, whole.arrays, cuts)))
    attributes = _local_attributes(source, whole, specs, at)
    for position, arg in enumerate(whole.signature.args):
        values[position] = attributes.get(arg.name, values[position])
    yield values, (*cuts, repr(attributes))
    if source.kernel is None:
        yield from _forward_calls(source, whole, specs, earlier_outputs, at)


def _local_attributes(
    sample: Sample, case: Case, specs: list[TensorSpec], at: Coordinate
) -> dict[str, Any]:
    """What the forward rule rewrites, if it has a body and takes ``specs`` as they are."""
    try:
        answer = sample.op.infer(*case.with_tensors(specs))
    except MissingBodyError:
        return {}
    if not answer.has_local_attrs:
        return {}
    is_kept = [s.dims for s in flatten(answer.inputs)] == [s.dims for s in specs]
    return answer.local_attrs(at) if is_kept else {}
