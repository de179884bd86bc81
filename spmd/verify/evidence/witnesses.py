"""For each strategy that a rule offers on a call, an answer that puts it to the test."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.mesh import Mesh, smallest_piece
from ...core.operands import leaves
from ...core.result import Result
from ...core.spec import TensorSpec
from ...core.text import format_placement
from ...engine import BoundCall, Choice, Halo
from ...simulator.backends import as_numpy
from ...simulator.case import Case
from ...simulator.data import Array, Recipe, is_inexact, is_key, realise, widened
from ...simulator.forward_calls import placed_alike
from ...simulator.sample import Call, Sample
from ...simulator.seeds import rekeyed
from ...simulator.shares import kinds_for
from ..placements import to_try

_MESH = Mesh((2,))
_MOST_DEVICES = 16
_STATED_PLACEMENTS = 100
_MOST_CHOICES = (
    400  # of a strategy per mesh dimension, among which exchanges are sought
)


class StrategyKey(NamedTuple):
    """Names a strategy across calls. A factor's name has a meaning only in its notation."""

    notation: str
    use: Hashable

    @property
    def loose(self) -> StrategyKey:
        """The key of any strategy with this factor's name, in any notation."""
        return StrategyKey("", self.use)


class Witness(NamedTuple):
    key: StrategyKey | None  # None for an answer that is only worth a try
    answer: Result
    is_real: (
        bool  # False if the call's sizes cannot be split so, or leave one device all
    )
    times: int = (
        1  # at least how many times as long the sample must be, if it is not real
    )

    @property
    def cuts(self) -> list[list[bool]]:
        """Which dimensions of each tensor are sharded."""
        tensors = leaves(self.answer.inputs + self.answer.outputs)
        return [list(map(bool, tensor.dims)) for tensor in tensors]


def witnesses(sample: Sample, case: Case, mesh: Mesh | None) -> list[Witness]:
    """A witness for each strategy: on ``mesh``, or else on the smallest mesh that suits it."""
    call = _bound(sample, case, mesh or _MESH)
    if call.stated is not None:
        return list(_of_stated_answers(sample, case, call.mesh))
    return [*_of_strategies(sample, case, call, mesh), *_of_unread(sample, case, call)]


def exchanging_answers(
    sample: Sample, case: Case, mesh: Mesh, count: int, rng: random.Random
) -> list[Result]:
    """Up to ``count`` answers that have an exchange, alone or beside other strategies.

    A rule's own answers have none, and on small tensors ``sharded`` would seldom choose one.
    """
    if not case.may_exchange:
        return []
    call = _bound(sample, case, mesh)
    usable = [
        index
        for index, strategy in enumerate(call.strategies)
        if all(_can_be(strategy.kind, case.arrays[i]) for i in strategy.partial_inputs)
    ]
    choices = list(itertools.product([None, *usable], repeat=mesh.ndim))
    rng.shuffle(choices)
    found: list[Result] = []
    for indices in choices[:_MOST_CHOICES]:
        uses = [(axis, n) for axis, n in enumerate(indices) if n is not None]
        combined = call.combine(tuple(rng.sample(uses, len(uses))))
        if combined and call.fits(combined) and len(found) < count:
            answer = call.answer(combined)
            found += [answer] if call.exchanges(answer) else []
    return found


def _bound(sample: Sample, case: Case, mesh: Mesh) -> BoundCall:
    """The bound call, with every strategy that ``sharded`` may use."""
    call = sample.op.bind(case.replicated(mesh))
    return call.with_exchanges() if case.may_exchange else call


def describe(case: Case, answer: Result) -> str:
    """``x S0, w S1``: the tensors that a strategy does not replicate."""
    signature = case.signature
    for args, entries in (signature.tensors, answer.inputs), (
        signature.outputs,
        answer.outputs,
    ):
        shown = [
            f"{arg.name} {format_placement(spec)}"
            for arg, entry in zip(args, entries)
            for spec in leaves([entry])
            if any(spec.dims) or spec.partial
        ]
        if shown:
            break
    return ", ".join(dict.fromkeys(shown))


def _of_strategies(
    sample: Sample, case: Case, call: BoundCall, mesh: Mesh | None
) -> Iterator[Witness]:
    described = str(call.notation._replace(sizes={}))
    for index, strategy in enumerate(call.strategies):
        partial = sorted(strategy.partial_inputs)
        if not all(_can_be(strategy.kind, case.arrays[i]) for i in partial):
            continue
        factor, alone = strategy.factor, call.combine(((0, index),))
        if alone is None or not any(
            any(p.dims) or p.partial for p in alone.inputs + alone.outputs
        ):
            continue  # only an absent tensor has the factor
        label = None if factor is None else call.labels[factor]
        use = label, strategy.kind, frozenset(case.names[i] for i in partial)
        key = StrategyKey(described if label else "", use)
        if factor is None:
            yield Witness(key, call.answer(alone), True)
        elif call.sizes[factor] == 0:  # any other call that splits it will do
            yield Witness(key.loose, call.answer(alone), False)
        elif halos := call.exchanges(call.answer(alone)).halos:
            yield from _of_halo(sample, case, key, index, halos[0], mesh)
        elif found := _splitting(sample, case, call, factor, mesh):
            yield Witness(key, found, True)
        elif (
            not _majors(call, factor) and not call.exchanges(call.answer(alone)).slices
        ):
            yield Witness(key, call.answer(alone), False)


def _of_halo(
    sample: Sample,
    case: Case,
    key: StrategyKey,
    index: int,
    halo: Halo,
    mesh: Mesh | None,
) -> Iterator[Witness]:
    """A shard must be longer than its halo, or a device would see all that there is."""
    before, after, stride, _ = halo.reach
    least = max(before, after) + stride
    meshes = [mesh] if mesh else [_MESH, Mesh((3,))]  # on three, one has two neighbours
    for each in meshes:
        call = _bound(sample, case, each)
        alone = call.combine(((0, index),))
        assert alone is not None
        is_long = smallest_piece(halo.size, each, (0,)) >= least
        if each is meshes[0]:
            times = math.ceil(meshes[-1].shape[0] * (least + 2) / halo.size)
            yield Witness(key, call.answer(alone), call.fits(alone) and is_long, times)
        elif call.fits(alone):
            yield Witness(None, call.answer(alone), True)


def _can_be(kind: str | None, array: Array) -> bool:
    return kind in kinds_for(array) and (kind != "avg" or is_inexact(array))


def _majors(call: BoundCall, factor: int) -> list[int]:
    """The factors of a compound that must be split in full before this one can be."""
    compounds = call.compounds.values()
    before = (parts[: parts.index(factor)] for parts in compounds if factor in parts)
    return [f for f in dict.fromkeys(itertools.chain(*before)) if call.sizes[f] != 1]


def _splitting(
    sample: Sample, case: Case, call: BoundCall, factor: int, mesh: Mesh | None
) -> Result | None:
    size, splits = call.sizes[factor], call.splits
    factors = [*_majors(call, factor), factor]
    if size == 1 or not all(f in splits and call.sizes[f] for f in factors):
        return None
    choice: Choice = tuple(enumerate(splits[f] for f in factors))
    found = call.combine(choice)
    leading = [abs(call.sizes[f]) for f in factors[:-1]]
    counts = [n for n in range(2, _MOST_DEVICES + 1) if n == 2 or size % n == 0]
    for candidate in [mesh] if mesh else [Mesh([*leading, n]) for n in counts]:
        is_usable = candidate.ndim >= len(factors) and candidate.shape[len(leading)] > 1
        if found and is_usable and (mesh or candidate.size <= _MOST_DEVICES):
            there = _bound(sample, case, candidate)
            # A body may read the mesh, and not offer the same strategies on this one.
            is_alike = there.notation.parsed == call.notation.parsed
            if is_alike and there.fits(found, pinned=False):
                return there.answer(found)
    return None


def _of_unread(sample: Sample, case: Case, call: BoundCall) -> Iterator[Witness]:
    """That an input's values are not read is a claim too: it lets the input stay partial."""
    given = list(call.tensors)
    for i, is_unread in enumerate(call.unread):
        if is_unread and i not in call.state_inputs and kinds_for(case.arrays[i]):
            given[i] = given[i].with_placement(None, {0: kinds_for(case.arrays[i])[0]})
    if given != call.tensors:
        yield Witness(None, sample.op.infer(*case.with_tensors(given)), True)


def _of_stated_answers(sample: Sample, case: Case, mesh: Mesh) -> Iterator[Witness]:
    """With no notation, a strategy is a way in which some answer leaves an input."""
    seen = set()
    for given in to_try(case.arrays, mesh, _STATED_PLACEMENTS, random.Random(0)):
        answer = sample.op.infer(*case.with_tensors(given))
        for i, spec in enumerate(leaves(answer.inputs)):
            dims = [d for d, axes in enumerate(spec.dims) if axes and spec.shape[d]]
            uses: list[int | str] = [*dims, *spec.partial.values()]
            for use in uses:
                if (i, use) not in seen:
                    seen.add((i, use))
                    is_real = isinstance(use, str) or spec.shape[use] > 1
                    yield Witness(
                        StrategyKey("", (case.names[i], use)), answer, is_real
                    )


def resized(
    sample: Sample,
    case: Case,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    times: int = 1,
) -> Sample:
    """The sample, with the dimensions that an answer shards long enough to be split."""
    signature = case.signature
    if sample.forward is not None and case.forward is not None:
        source = resized(
            sample.forward, case.forward, *placed_alike(case, inputs, outputs)
        )
        return replace(sample, call=source.call, forward=source)
    values, specs = sample.op.arguments(*sample.call), iter(inputs)
    for position, arg in enumerate(signature.args):
        entry = next(specs) if arg.type == "Tensor" else None
        if entry and values[position] is not None:
            if arg.is_list:
                values[position] = [
                    _lengthened(*pair, times) for pair in zip(values[position], entry)
                ]
            else:
                values[position] = _lengthened(values[position], entry, times)
    return replace(sample, call=Call(tuple(values), {}))


def _lengthened(origin: Any, spec: TensorSpec, times: int) -> Any:
    """A recipe that lays several draws of ``origin`` side by side, along the sharded dimension."""
    dim = next((d for d, axes in enumerate(spec.dims) if axes), None)
    if dim is None:
        return origin
    count = max(spec.mesh.shape[0] * (2 if spec.shape[dim] == 1 else 1), times)
    given = as_numpy(origin)

    def draw(rng: np.random.Generator) -> Array:
        parts = [realise(given, False, rng) for _ in range(count)]
        if not isinstance(origin, Recipe):
            parts[1:] = [_lessened(part, rng) for part in parts[1:]]
        return np.concatenate(parts, dim)

    return replace(origin, draw=draw) if isinstance(origin, Recipe) else Recipe(draw)


def _lessened(array: Array, rng: np.random.Generator) -> Array:
    """Other values like the given ones. They only shrink, so an index stays in range."""
    if array.dtype == bool:
        return np.asarray(rng.random(array.shape) < 0.5)
    if is_key(array):
        return rekeyed(array, int(rng.integers(1, 2**31)))
    least = 0.5 if is_inexact(array) else 0
    return np.asarray(widened(array) * rng.uniform(least, 1, array.shape)).astype(
        array.dtype
    )
