"""A sample with its data drawn, and what the kernel makes of the whole tensors."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.mesh import Mesh
from ..core.signature import Arg, Signature
from ..core.spec import TensorSpec, regroup
from ..runtime.arguments import REQUIRED
from .data import Array, as_list, copied, floats, realise
from .derivatives import gradients
from .files import BrokenSamples
from .sample import Sample


@dataclass(frozen=True)
class Case:
    """Plain data, so that a worker can send it back. ``expected`` is None if unverified."""

    signature: Signature
    values: list[Any]
    expected: list[Any] | None
    forward: Case | None = None

    @functools.cached_property
    def entries(self) -> list[Any]:
        pairs = zip(self.signature.args, self.values)
        return [value for arg, value in pairs if arg.type == "Tensor"]

    @functools.cached_property
    def arrays(self) -> list[Array]:
        return [array for entry in self.entries for array in as_list(entry)]

    def grouped(self, tensors: Sequence[Any]) -> tuple[Any, ...]:
        """One stand-in per array, as one entry per tensor argument."""
        return regroup(tensors, self._counts)

    def with_tensors(self, tensors: Sequence[Any]) -> list[Any]:
        """The call's values, with these in place of its arrays."""
        entries = iter(self.grouped(tensors))
        pairs = zip(self.signature.args, self.values)
        return [next(entries) if a.type == "Tensor" else v for a, v in pairs]

    @functools.cached_property
    def _counts(self) -> tuple[int | None, ...]:
        return tuple(
            len(e) if isinstance(e, list) else None if e is None else -1
            for e in self.entries
        )


def draw(sample: Sample, seed: Sequence[int]) -> Case:
    """Raises NotImplementedError where there is no kernel to ask."""
    rng = np.random.default_rng([*seed, 0 if sample.forward is None else 1])
    signature = sample.op.signature
    forward = None
    if sample.forward is None:
        values = _own_values(sample, rng)
    else:
        forward = _with_outputs(sample.forward, draw(sample.forward, seed))
        values = _gradient_values(sample, forward, rng)
    case = Case(signature, values, None, forward)
    if sample.unverified:
        return case
    return Case(signature, values, run(sample, case, values), forward)


def draw_blind(sample: Sample, seed: Sequence[int]) -> Case:
    """A case for the structural checks alone: no kernel runs."""
    rng = np.random.default_rng([*seed, 0])
    if sample.forward is None:
        return Case(sample.op.signature, _own_values(sample, rng), None)
    forward = _with_inferred_outputs(sample.forward, draw_blind(sample.forward, seed))
    return Case(sample.op.signature, _gradient_values(sample, forward, rng), None)


def run(
    sample: Sample, case: Case, values: Sequence[Any], forward: Sequence[Any] = ()
) -> list[Any]:
    """The kernel's outputs: an array, a list of them or None each.

    Differentiating takes from ``forward`` what the gradient op is not given.
    """
    if sample.kernel is not None:
        with np.errstate(all="ignore"):
            returned = sample.kernel(*map(copied, values))
        return _outputs(returned, sample)
    source, whole = sample.forward, case.forward
    assert source is not None and whole is not None
    return gradients(
        case.signature,
        values,
        forward or whole.values,
        lambda inputs: run(source, whole, inputs),
        sample.differentiate,
    )


def _outputs(returned: Any, sample: Sample) -> list[Any]:
    declared = sample.op.signature.outputs
    is_several = isinstance(returned, tuple) and not (
        len(declared) == 1 and declared[0].is_list
    )
    if isinstance(returned, list) and not declared[0].is_list:
        is_several = len(declared) > 1
    items = list(returned) if is_several else [returned]
    # A kernel may leave out the outputs that are ignored.
    computed = [out for out in declared if out.name not in sample.options.ignore]
    if len(items) not in (len(declared), len(computed)):
        names = ", ".join(out.name for out in declared)
        raise ValueError(f"the kernel returns {len(items)} output(s) for ({names})")
    by_output = dict(zip(declared if len(items) == len(declared) else computed, items))
    return [_as_arrays(out, by_output.get(out)) for out in declared]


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
            values[position] = realise(value, arg.is_list, rng)
        elif arg.is_list:
            values[position] = (value,) if isinstance(value, int) else tuple(value)
    return values


def _with_outputs(sample: Sample, case: Case) -> Case:
    if case.expected is not None:
        return case
    if sample.kernel is None:
        return _with_inferred_outputs(sample, case)
    try:  # it cannot judge, but its outputs may still feed the gradient's kernel
        outputs = run(sample, case, case.values)
    except NotImplementedError:
        return _with_inferred_outputs(sample, case)
    return Case(case.signature, case.values, outputs, case.forward)


def _with_inferred_outputs(sample: Sample, case: Case) -> Case:
    """Outputs of the shapes that the forward rule gives."""
    specs = [TensorSpec(array.shape, Mesh((1,))) for array in case.arrays]
    rng = np.random.default_rng(0)

    def invent(entry: Any) -> Any:
        if isinstance(entry, tuple):
            return list(map(invent, entry))
        return entry and realise(floats(*map(abs, entry.shape)), False, rng)

    outputs = map(invent, sample.op.infer(*case.with_tensors(specs)).outputs)
    return Case(case.signature, case.values, list(outputs), case.forward)


def _gradient_values(
    sample: Sample, forward: Case, rng: np.random.Generator
) -> list[Any]:
    signature = sample.op.signature
    assert signature.forward is not None and forward.expected is not None
    attributes = dict(sample.op.defaults)
    for named in (forward.signature, signature.forward):  # the forward: line may rename
        attributes.update(zip((arg.name for arg in named.args), forward.values))
    roles = iter(signature.argument_roles())
    values = []
    for arg in signature.args:
        role = next(roles) if arg.type == "Tensor" else None
        if role is not None:
            source = forward.entries if role.kind == "input" else forward.expected
            value = source[role.position]
            values.append(_like(value, rng) if role.kind == "output_grad" else value)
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
    dtype = value.dtype.name if value.dtype.kind in "fc" else "float64"
    return realise(floats(*value.shape, dtype=dtype), False, rng)
