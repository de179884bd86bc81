"""A mesh of numpy arrays: place a case's tensors, and run its kernel on each device."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Axes, Coordinate, Mesh, cut
from ..core.spec import KINDS, Shape, TensorSpec, flatten
from .case import Case, run
from .data import Array, as_list
from .sample import Sample
from .shares import split

Bounds = tuple[tuple[int, int], ...]  # the start and length of a piece, per dimension


def bounds(shape: Shape, spec: TensorSpec, coordinate: Coordinate) -> Bounds:
    """``shape`` is the real one, where the spec's may hold unknown sizes."""
    return _bounds(shape, spec.mesh, spec.placement.dims, coordinate)


@functools.lru_cache(maxsize=65536)
def _bounds(shape: Shape, mesh: Mesh, dims: tuple[Axes, ...], at: Coordinate) -> Bounds:
    return tuple([cut(size, mesh, axes, at) for size, axes in zip(shape, dims)])


def take(array: Array, where: Bounds) -> Array:
    return np.asarray(array[tuple([slice(start, start + n) for start, n in where])])


class Output(NamedTuple):
    """One array that the kernel returned, and where among its outputs."""

    name: str
    position: int
    element: int | None
    whole: Array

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
        self._arrays = case.arrays
        self._positions = {arg.name: i for i, arg in enumerate(case.signature.args)}
        self._shares: dict[Any, list[Array]] = {}
        self._runs: dict[Any, list[Any]] = {}

    @functools.cached_property
    def outputs(self) -> list[Output]:
        """The kernel's, but for the ignored ones and the gradients of absent inputs."""
        case, ignored = self.case, self.sample.options.ignore
        signature = case.signature
        assert case.expected is not None
        passed = zip(signature.argument_roles(), case.entries)
        absent = {
            r.position for r, e in passed if r and r.kind == "input" and e is None
        }
        described = zip(signature.outputs, signature.output_roles(), case.expected)
        outputs = []
        for position, (output, role, entry) in enumerate(described):
            if output.name in ignored or (role is not None and role.position in absent):
                continue
            if isinstance(entry, list):
                for i, array in enumerate(entry):
                    if array is not None:
                        outputs.append(
                            Output(f"{output.name}[{i}]", position, i, array)
                        )
            elif entry is not None:
                outputs.append(Output(output.name, position, None, entry))
        return outputs

    @functools.cached_property
    def tolerance(self) -> float:
        """The samples' own, else one that suits the coarsest float of the call."""
        sample = self.sample
        arrays = [*self._arrays, *(output.whole for output in self.outputs)]
        bits = min(
            (np.finfo(a.dtype).bits for a in arrays if a.dtype.kind in "fc"), default=64
        )
        tolerance = {16: 2e-2, 32: 1e-4}.get(bits, 1e-6)
        if sample.kernel is None and sample.differentiate is None:
            tolerance = min(100 * tolerance, 0.05)
        return sample.options.tolerance or tolerance

    def run(
        self,
        inputs: Sequence[TensorSpec],
        attributes: Mapping[str, Any],
        coordinate: Coordinate,
        outputs: Sequence[Any] = (),
    ) -> list[Any]:
        """One device's outputs. Differentiating also needs to know the ``outputs``."""
        places = [
            (
                bounds(spec.shape, spec, coordinate),
                tuple(
                    [
                        (k, spec.mesh.shape[a], coordinate[a])
                        for a, k in spec.placement.partial
                    ]
                ),
            )
            for spec in inputs
        ]
        forward: list[Any] = []
        key: Any = (*places, repr(attributes))
        if self.sample.kernel is None:
            forward, told = self._forward_values(inputs, outputs, coordinate)
            key = (key, told)
        if key not in self._runs:
            pieces = [
                take(self._share(i, path), at) for i, (at, path) in enumerate(places)
            ]
            values = self.case.with_tensors(pieces)
            for name, value in attributes.items():
                if name not in self._positions:
                    raise SpmdError(f"the op has no attribute '{name}' to rewrite")
                values[self._positions[name]] = value
            self._runs[key] = run(self.sample, self.case, values, forward)
        return self._runs[key]

    def _share(self, index: int, path: tuple[tuple[str, int, int], ...]) -> Array:
        """A tensor's share after one split per pending reduction."""
        if not path:
            return self._arrays[index]
        kind, count, position = path[-1]
        key = (index, path[:-1], kind, count)
        if key not in self._shares:
            parent = self._share(index, path[:-1])
            # Seeded by the data, so that each data set is split differently.
            seed = [index, KINDS.index(kind), *(p for *_, p in path[:-1]), len(path)]
            rng = np.random.default_rng([*seed, *parent.tobytes()[:16]])
            self._shares[key] = split(parent, kind, count, rng)
        return self._shares[key][position]

    def _forward_values(
        self,
        inputs: Sequence[TensorSpec],
        outputs: Sequence[Any],
        coordinate: Coordinate,
    ) -> tuple[list[Any], Any]:
        """The forward call on this device, and a key for it.

        An input that the gradient op is not given is cut as its gradient is.
        """
        whole, source, signature = (
            self.case.forward,
            self.sample.forward,
            self.case.signature,
        )
        assert whole is not None and source is not None
        mesh = inputs[0].mesh
        known = {
            role.position: flatten([entry])
            for role, entry in (
                *zip(signature.output_roles(), outputs),
                *zip(signature.argument_roles(), self.case.grouped(inputs)),
            )
            if role is not None and role.kind.startswith("input")
        }
        specs = []
        for position, entry in enumerate(whole.entries):
            arrays = as_list(entry)
            placed = known.get(position) or [TensorSpec(a.shape, mesh) for a in arrays]
            specs += [TensorSpec(a.shape, mesh, s.dims) for a, s in zip(arrays, placed)]
        cuts = [bounds(spec.shape, spec, coordinate) for spec in specs]
        values = whole.with_tensors(list(map(take, whole.arrays, cuts)))
        attributes = _local_attributes(source, whole, specs, coordinate)
        for position, arg in enumerate(whole.signature.args):
            values[position] = attributes.get(arg.name, values[position])
        return values, (*cuts, repr(attributes))


def _local_attributes(
    sample: Sample, case: Case, specs: list[TensorSpec], at: Coordinate
) -> dict[str, Any]:
    """What the forward rule rewrites, if it has a body and takes ``specs`` as they are."""
    try:
        answer = sample.op.infer(*case.with_tensors(specs))
    except MissingBodyError:
        return {}
    is_kept = [s.dims for s in flatten(answer.inputs)] == [s.dims for s in specs]
    return answer.local_attrs(at) if is_kept else {}
