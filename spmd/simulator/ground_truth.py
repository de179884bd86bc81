"""Make a case from a sample: draw its data, and run its kernel on the whole tensors."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..runtime.arguments import REQUIRED
from .backends import imported_frameworks
from .case import Case
from .data import Array, as_list, floats, is_inexact, is_key, is_numeric, realise
from .errors import BrokenSamples, NoKernel, TooLarge, place_of_function, users_code
from .execution import KernelRun, run
from .kernel import Bridged
from .sample import DIFFERENCES, Sample
from .seeds import next_draws, seed_from, seeded

# Takes an array and what it was drawn from, which is GRADIENT for an output's gradient.
ArrayChange = Callable[[Array, Any], Array]
GRADIENT = object()
# In a call's inputs, and in its outputs. A run on 8 devices holds many copies of each.
MOST_ELEMENTS = 2**21


def draw(sample: Sample, seed: Sequence[int]) -> Case:
    """Draw the sample's data, and run its kernel. Raises NoKernel or BrokenSamples."""
    forward = None
    if sample.forward is not None:
        forward = _with_outputs(sample.forward, draw(sample.forward, seed))
    case = _unsolved(sample, forward, seed)
    _check_size(case.arrays, "inputs")
    return solved(sample, _with_declarations(sample, case))


def draw_blind(sample: Sample, seed: Sequence[int]) -> Case:
    """Draw the sample's data, and run no kernel. A rule's shapes stand in for outputs."""
    forward = None
    if sample.forward is not None:
        forward = _with_inferred_outputs(
            sample.forward, draw_blind(sample.forward, seed)
        )
    return _unsolved(sample, forward, seed)


def altered(sample: Sample, case: Case, change: ArrayChange, how: str) -> Case:
    """The case on changed data. What a gradient saved is computed again, and so agrees."""
    if sample.forward is None or case.forward is None:
        # A case may have been made from other values than the sample's own.
        sources = itertools.chain(origins(sample), itertools.repeat(None))
        arrays = [np.asarray(change(*pair)) for pair in zip(case.arrays, sources)]
        values = case.with_tensors(arrays)
        return _run_whole(sample, replace(case, values=values, altered=how))
    forward = altered(sample.forward, case.forward, change, how)
    forward = _with_outputs(sample.forward, forward)
    before = dict(zip((arg.name for arg in case.signature.args), case.values))
    rng = np.random.default_rng(case.seed)

    def gradient(name: str, output: Any) -> Any:
        new = _like(output, rng)
        kept = [
            np.asarray(change(old if old.shape == fresh.shape else fresh, GRADIENT))
            for old, fresh in zip(as_list(before[name]), as_list(new))
        ]
        return kept if isinstance(new, list) else kept[0] if kept else new

    values = _gradient_values(sample, forward, gradient)
    return _run_whole(
        sample, replace(case, values=values, forward=forward, altered=how)
    )


def origins(sample: Sample) -> list[Any]:
    """The recipe, or the given data, of each array of a sample's own call."""
    given = zip(sample.op.signature.args, sample.op.arguments(*sample.call))
    return [
        origin
        for arg, value in given
        if arg.type == "Tensor" and value is not None
        for origin in (value if arg.is_list else [value])
    ]


def _unsolved(sample: Sample, forward: Case | None, seed: Sequence[int]) -> Case:
    rng = np.random.default_rng([*seed, sample.order])
    if forward is None:
        values = _own_values(sample, rng)
    else:
        values = _gradient_values(sample, forward, lambda _, out: _like(out, rng))
    return Case(sample.op.signature, values, None, forward, tuple(seed))


def solved(sample: Sample, case: Case) -> Case:
    """The case with its kernel's outputs and writes, and whether that draws."""
    if sample.unverified:
        return replace(case, expected=None)
    if not case.judge and (autodiff := _autodiff(sample, case)):
        try:
            return solved(sample, replace(case, judge=autodiff))
        except BrokenSamples as error:
            case = replace(case, note=f"{autodiff} fails on it: {error}")
    case = replace(case, judge=case.judge or sample.judge)
    if sample.kernel is None:
        assert case.forward is not None
        return _run_whole(sample, replace(case, draws=case.forward.draws))
    if not any(map(is_key, case.arrays)):
        # The first call may import a framework, whose generator is then yet to be seen.
        for _ in range(2):
            found, has_drawn = _run_and_watch_generators(sample, case)
            if not has_drawn:
                return found
    return _run_whole(sample, replace(case, draws=True))


def _run_and_watch_generators(sample: Sample, case: Case) -> tuple[Case, bool]:
    device = sample.options.device
    with seeded(1, device):
        found, after = _run_whole(sample, case), next_draws(device)
    return found, after != _first_draws(device, tuple(imported_frameworks()))


@functools.cache
def _first_draws(device: str | None, _frameworks: object) -> list[object]:
    with seeded(1, device):
        return next_draws(device)


def _run_whole(sample: Sample, case: Case) -> Case:
    if sample.unverified:
        return replace(case, expected=None)
    found = run(sample, case, case.values, seed=case.seed_of_draw(0))
    if sample.kernel is not None:
        _check_returned(sample, found)
    _check_size(leaves(found.outputs), "outputs")
    backend = sample.kernel.backend if isinstance(sample.kernel, Bridged) else None
    autodiff = backend.autodiff if backend else None
    written = {number: found.arguments[number] for number in found.written}
    return replace(case, expected=found.outputs, written=written, autodiff=autodiff)


def _check_size(arrays: Sequence[Array], side: str) -> None:
    if (count := sum(array.size for array in arrays)) > MOST_ELEMENTS:
        raise TooLarge(
            f"its {side} have {count:,} elements, and the simulator takes at most"
            f" {MOST_ELEMENTS:,}. Give it smaller sizes"
        )


def _autodiff(sample: Sample, case: Case) -> str | None:
    """The forward kernel's autodiff, for a gradient that has no kernel of its own."""
    if sample.judge != DIFFERENCES or sample.options.differences or not case.forward:
        return None
    return case.forward.autodiff


def _check_returned(sample: Sample, found: KernelRun) -> None:
    arrays = leaves(found.outputs)
    odd = [array for array in arrays if not (is_numeric(array) or is_key(array))]
    if odd or (sample.op.signature.outputs and not arrays and not found.written):
        what = f"{type(odd[0].flat[0]).__name__}, not a tensor" if odd else "nothing"
        place = place_of_function(sample.kernel)
        raise BrokenSamples.at(place, f"the kernel returns {what}")


def _with_declarations(sample: Sample, case: Case) -> Case:
    """The case with the states, writes and exchanges that the body declares for it."""
    try:
        call = sample.op.bind(case.replicated(Mesh((1,))))
    except (SpmdError, MissingBodyError):  # which the verdict reports
        return case
    names = call.input_names + call.output_names
    states = frozenset(
        name.partition("[")[0]
        for name, factors in zip(names, call.input_factors + call.output_factors)
        if call.state_owner(factors) is not None
    )
    # A gradient's body has no way to declare its own kernel's writes.
    mutates = None if case.signature.forward else frozenset(call.written)
    has_more = len(call.with_exchanges().strategies) > len(call.strategies)
    may_exchange = has_more and sample.kernel is not None
    return replace(case, states=states, mutates=mutates, may_exchange=may_exchange)


def _own_values(sample: Sample, rng: np.random.Generator) -> list[Any]:
    values = sample.op.arguments(*sample.call)
    for position, (arg, value) in enumerate(zip(sample.op.signature.args, values)):
        if value is REQUIRED:
            raise BrokenSamples(f"the sample gives no '{arg.name}'")
        if arg.type == "Tensor":
            with users_code():
                values[position] = realise(value, arg.is_list, rng)
        elif arg.is_list:
            values[position] = (value,) if isinstance(value, int) else tuple(value)
    return values


def _with_outputs(sample: Sample, case: Case) -> Case:
    """Every output that a gradient op may take, whether or not a kernel computes it."""
    outputs = case.expected
    if outputs is None and sample.kernel is not None:
        # It cannot judge, but its outputs may still feed the gradient's kernel.
        with contextlib.suppress(NoKernel):
            outputs = run(sample, case, case.values, seed=seed_from(case.seed)).outputs
    if outputs is None:
        return _with_inferred_outputs(sample, case)
    pairs = zip(case.signature.outputs, outputs)
    outputs = [
        np.zeros(1) if e is None and o.name in case.states else e for o, e in pairs
    ]
    return replace(case, expected=outputs)


def _with_inferred_outputs(sample: Sample, case: Case) -> Case:
    """Outputs of the shapes that the forward rule gives."""
    rng = np.random.default_rng(0)

    def invent(entry: Any) -> Any:
        if isinstance(entry, tuple):
            return list(map(invent, entry))
        return entry and realise(floats(*map(abs, entry.shape)), False, rng)

    outputs = sample.op.infer(*case.replicated(Mesh((1,)))).outputs
    return replace(case, expected=list(map(invent, outputs)))


def _gradient_values(
    sample: Sample, forward: Case, gradient: Callable[[str, Any], Any]
) -> list[Any]:
    """A gradient op's arguments. ``gradient`` makes one, from its name and its output."""
    signature = sample.op.signature
    assert signature.forward is not None and forward.expected is not None
    attributes = dict(sample.op.defaults)
    chain: list[Case] = [forward]
    while chain[0].forward is not None:
        chain.insert(0, chain[0].forward)
    for earlier in chain:
        attributes.update(zip((a.name for a in earlier.signature.args), earlier.values))
    renamed = (arg.name for arg in signature.forward.args)  # by the forward: line
    attributes.update(zip(renamed, forward.values))
    roles = iter(signature.argument_roles())
    values = []
    for arg in signature.args:
        role = next(roles) if arg.type == "Tensor" else None
        if role is not None:
            source = forward.entries if role.kind == "input" else forward.expected
            value = source[role.position]
            is_gradient = role.kind == "output_grad"
            values.append(gradient(arg.name, value) if is_gradient else value)
        elif arg.name in attributes:
            values.append(attributes[arg.name])
        else:
            raise BrokenSamples(
                f"the forward op's samples do not tell '{arg.name}':"
                f" give {signature.name} samples of its own"
            )
    return values


def _like(value: Any, rng: np.random.Generator) -> Any:
    if isinstance(value, list):
        return [_like(item, rng) for item in value]
    if value is None:
        return None
    dtype = value.dtype.name if is_inexact(value) else "float64"
    return realise(floats(*value.shape, dtype=dtype), False, rng)
