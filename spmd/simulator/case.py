"""A sample with its data drawn, and what the kernel makes of the whole tensors."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Mesh
from ..core.signature import Arg, Signature
from ..core.spec import TensorSpec, regroup
from ..runtime.arguments import REQUIRED
from .data import Array, as_list, copied, floats, is_inexact, is_numeric, realise
from .derivatives import gradients
from .errors import BrokenSamples, brief, place_of_function
from .kernel import Bridged, as_numpy
from .sample import DIFFERENCES, Sample

# Takes an array and what it was drawn from, which is GRADIENT for an output's gradient.
Change = Callable[[Array, Any], Array]
GRADIENT = object()


@dataclass(frozen=True)
class Case:
    """Plain data, so that a worker can send it back. ``expected`` is None if unverified."""

    signature: Signature
    values: list[Any]
    expected: list[Any] | None
    forward: Case | None = None
    seed: tuple[int, ...] = ()  # of the shares of partial inputs
    judge: str = ""
    states: frozenset[str] = frozenset()  # tensors that are each device's own
    altered: str = ""  # how the data differ from what the sample asks for
    note: str = ""

    @functools.cached_property
    def entries(self) -> list[Any]:
        return [self.values[position] for position in self._positions]

    @functools.cached_property
    def arrays(self) -> list[Array]:
        return [array for entry in self.entries for array in as_list(entry)]

    @functools.cached_property
    def names(self) -> list[str]:
        """Of the argument that each array belongs to."""
        pairs = zip(self.signature.tensors, self.entries)
        return [arg.name for arg, entry in pairs for _ in as_list(entry)]

    @property
    def differences(self) -> int:
        """How many times over finite differences are taken."""
        if self.forward is None or self.judge != DIFFERENCES:
            return 0
        return 1 + self.forward.differences

    def grouped(self, tensors: Sequence[Any]) -> tuple[Any, ...]:
        """One stand-in per array, as one entry per tensor argument."""
        return regroup(tensors, self._counts)

    def with_tensors(self, tensors: Sequence[Any]) -> list[Any]:
        """The call's values, with these in place of its arrays."""
        values = list(self.values)
        for position, entry in zip(self._positions, regroup(tensors, self._counts)):
            values[position] = entry
        return values

    def replicated(self, mesh: Mesh) -> list[Any]:
        """The call's values, as a rule takes them."""
        return self.with_tensors([TensorSpec(a.shape, mesh) for a in self.arrays])

    @functools.cached_property
    def _positions(self) -> list[int]:
        return [i for i, arg in enumerate(self.signature.args) if arg.type == "Tensor"]

    @functools.cached_property
    def _counts(self) -> tuple[int | None, ...]:
        return tuple(
            len(e) if isinstance(e, (list, tuple)) else None if e is None else -1
            for e in self.entries
        )


def draw(sample: Sample, seed: Sequence[int]) -> Case:
    """Raises NotImplementedError where there is no kernel to ask."""
    forward = None
    if sample.forward is not None:
        forward = _with_outputs(sample.forward, draw(sample.forward, seed))
    case = _unsolved(sample, forward, seed)
    return _solved(sample, replace(case, states=_states(sample, case)))


def draw_blind(sample: Sample, seed: Sequence[int]) -> Case:
    """A case for the structural checks alone: no kernel runs."""
    forward = None
    if sample.forward is not None:
        forward = _with_inferred_outputs(
            sample.forward, draw_blind(sample.forward, seed)
        )
    return _unsolved(sample, forward, seed)


def altered(sample: Sample, case: Case, change: Change, how: str) -> Case:
    """The case on changed data. What a gradient saved is computed again, and so agrees."""
    if sample.forward is None or case.forward is None:
        arrays = [
            np.asarray(change(*pair)) for pair in zip(case.arrays, origins(sample))
        ]
        return _solved(
            sample, replace(case, values=case.with_tensors(arrays), altered=how)
        )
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
    return _solved(sample, replace(case, values=values, forward=forward, altered=how))


def origins(sample: Sample) -> list[Any]:
    """The recipe, or the given data, of each array of a sample's own call."""
    given = zip(sample.op.signature.args, sample.op.arguments(*sample.call))
    return [
        origin
        for arg, value in given
        if arg.type == "Tensor" and value is not None
        for origin in (value if arg.is_list else [value])
    ]


def run(
    sample: Sample,
    case: Case,
    values: Sequence[Any],
    earlier: Sequence[Sequence[Any]] = (),
) -> list[Any]:
    """The kernel's outputs: an array, a list of them or None each.

    Differentiating takes what a gradient op is not given from ``earlier``: the values of
    its forward op's call, then of that one's forward op, and so on.
    """
    if sample.kernel is not None:
        with np.errstate(all="ignore"):
            returned = _arranged(sample, case, sample.kernel(*map(copied, values)))
        return list(map(_as_arrays, case.signature.outputs, returned))
    source, whole = sample.forward, case.forward
    assert source is not None and whole is not None
    differentiate = sample.differentiate
    if isinstance(source.kernel, Bridged) and case.judge not in ("", sample.judge):
        arrange = functools.partial(_arranged, source, whole)
        differentiate = functools.partial(source.kernel.gradients, arrange)
    with np.errstate(all="ignore"):
        return gradients(
            case.signature,
            values,
            earlier[0] if earlier else whole.values,
            lambda inputs: run(source, whole, inputs, earlier[1:]),
            differentiate,
            case.states,
        )


def _unsolved(sample: Sample, forward: Case | None, seed: Sequence[int]) -> Case:
    rng = np.random.default_rng([*seed, sample.order])
    if forward is None:
        values = _own_values(sample, rng)
    else:
        values = _gradient_values(sample, forward, lambda _, out: _like(out, rng))
    return Case(sample.op.signature, values, None, forward, tuple(seed))


def _solved(sample: Sample, case: Case) -> Case:
    if sample.unverified:
        return replace(case, expected=None)
    if not case.judge and (autodiff := _autodiff(sample)):
        try:
            return _solved(sample, replace(case, judge=autodiff))
        except Exception as error:  # noqa: BLE001 - frameworks refuse in many ways
            case = replace(case, note=f"{autodiff} fails on it: {brief(error)}")
    case = replace(case, judge=case.judge or sample.judge)
    expected = run(sample, case, case.values)
    if sample.kernel is not None:
        _check_returned(sample, expected)
    return replace(case, expected=expected)


def _autodiff(sample: Sample) -> str | None:
    """That of the framework whose tensors the forward kernel has turned out to take."""
    if sample.judge != DIFFERENCES or sample.options.differences or not sample.forward:
        return None
    kernel = sample.forward.kernel
    framework = kernel.framework if isinstance(kernel, Bridged) else None
    return framework.autodiff if framework else None


def _check_returned(sample: Sample, outputs: list[Any]) -> None:
    arrays = [a for entry in outputs for a in as_list(entry) if a is not None]
    odd = [array for array in arrays if not is_numeric(array)]
    if odd or not arrays:
        what = f"{type(odd[0].flat[0]).__name__}, not a tensor" if odd else "nothing"
        place = place_of_function(sample.kernel)
        raise BrokenSamples.at(place, f"the kernel returns {what}")


def _states(sample: Sample, case: Case) -> frozenset[str]:
    """The tensors that the body writes as ``~b``. What it refuses is reported elsewhere."""
    with contextlib.suppress(SpmdError, MissingBodyError):
        call = sample.op.bind(case.replicated(Mesh((1,))))
        names = call.input_names + call.output_names
        return frozenset(
            name.partition("[")[0]
            for name, factors in zip(names, call.input_factors + call.output_factors)
            if call.state_owner(factors) is not None
        )
    return frozenset()


def _arranged(sample: Sample, case: Case, returned: Any) -> list[Any]:
    """What the kernel returns, as an entry per output."""
    declared = case.signature.outputs
    if returned is None:
        return [None] * len(declared)
    is_several = isinstance(returned, tuple) and not (
        len(declared) == 1 and declared[0].is_list
    )
    if isinstance(returned, list) and not declared[0].is_list:
        is_several = len(declared) > 1
    items = list(returned) if is_several else [returned]
    if len(items) == len(declared):
        return items
    # A kernel may leave out the outputs that are not compared.
    unseen = {*sample.options.ignore, *case.states}
    computed = [out for out in declared if out.name not in unseen]
    if len(items) != len(computed):
        names = ", ".join(out.name for out in declared)
        cause = f"the kernel returns {len(items)} output(s) for ({names})"
        raise BrokenSamples.at(place_of_function(sample.kernel), cause)
    return list(map(dict(zip(computed, items)).get, declared))


def _as_arrays(output: Arg, value: Any) -> Any:
    if value is None:
        return None
    if output.is_list:
        return [None if item is None else np.asarray(item) for item in value]
    return np.asarray(value)


def _own_values(sample: Sample, rng: np.random.Generator) -> list[Any]:
    values = sample.op.arguments(*sample.call)
    for position, (arg, value) in enumerate(zip(sample.op.signature.args, values)):
        if value is REQUIRED:
            raise BrokenSamples(f"the sample gives no '{arg.name}'")
        if arg.type == "Tensor":
            values[position] = realise(as_numpy(value), arg.is_list, rng)
        elif arg.is_list:
            values[position] = (value,) if isinstance(value, int) else tuple(value)
    return values


def _with_outputs(sample: Sample, case: Case) -> Case:
    """Every output that a gradient op may take, whether or not a kernel computes it."""
    outputs = case.expected
    if outputs is None and sample.kernel is not None:
        # It cannot judge, but its outputs may still feed the gradient's kernel.
        with contextlib.suppress(NotImplementedError):
            outputs = run(sample, case, case.values)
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
    """``gradient`` takes an argument's name, and the output that it is the gradient of."""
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
