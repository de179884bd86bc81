"""One run of a sample's kernel, on whole tensors or on a device's pieces."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.operands import leaves
from ..core.signature import Arg
from .backends import FRAMEWORKS
from .case import Case
from .data import Array, arrays_in, map_arrays
from .derivatives import gradients
from .errors import BrokenSamples, place_of_function, users_code
from .kernel import Bridged
from .sample import Sample
from .seeds import rekeyed, seeded
from .workers import restart_clock


class KernelRun(NamedTuple):
    """What one run gave, and what it left in its arguments."""

    outputs: list[Any]  # an array, a list of them or None, per output
    arguments: list[Array]  # the call's arrays afterwards
    written: tuple[int, ...]  # the numbers of those that changed


def run(
    sample: Sample,
    case: Case,
    values: Sequence[Any],
    earlier: Sequence[Sequence[Any]] = (),
    seed: int | None = None,
    copy: Callable[[Array], Array] = np.ndarray.copy,
) -> KernelRun:
    """Run on copies of ``values``. Raises BrokenSamples if the kernel fails.

    Differentiating takes what a gradient op is not given from ``earlier``: the values of
    its forward op's call, then of that one's forward op, and so on.
    """
    restart_clock()
    if seed is not None:
        values = map_arrays(lambda array: rekeyed(array, seed), values)
        earlier = [map_arrays(lambda a: rekeyed(a, seed), each) for each in earlier]
    copies = map_arrays(copy, values)
    with np.errstate(all="ignore"), users_code():
        outputs = _outputs(sample, case, copies, earlier, seed)
    arguments, written = arrays_in(values), []
    for number, array in enumerate(arrays_in(copies)):
        if array.tobytes() != arguments[number].tobytes():
            arguments[number] = array
            written.append(number)
    return KernelRun(outputs, arguments, tuple(written))


def _outputs(
    sample: Sample,
    case: Case,
    values: Sequence[Any],
    earlier: Sequence[Sequence[Any]],
    seed: int | None,
) -> list[Any]:
    if sample.kernel is not None:
        with _generators(sample, seed):
            returned = sample.kernel(*values)
        _, new_values = _without_new_values(sample, case, returned)
        for number, value in zip(sorted(case.mutates or ()), new_values):
            array = arrays_in(values)[number]
            if value.shape != array.shape:
                cause = f"the new value of {case.label(number)} has shape {value.shape}"
                raise BrokenSamples.at(place_of_function(sample.kernel), cause)
            array[...] = value
        entries = arranged(sample, case, returned)
        return list(map(_as_arrays, case.signature.outputs, entries))
    source, whole = sample.forward, case.forward
    assert source is not None and whole is not None
    differentiate = sample.differentiate
    if isinstance(source.kernel, Bridged) and case.judge not in ("", sample.judge):
        arrange = functools.partial(arranged, source, whole)
        differentiate = functools.partial(source.kernel.gradients, arrange)

    def forward(inputs: Sequence[Any]) -> list[Any]:
        copies = map_arrays(np.ndarray.copy, inputs)
        return _outputs(source, whole, copies, earlier[1:], seed)

    def exactly(inputs: list[Any], weights: Any) -> list[Any]:
        assert differentiate is not None
        with _generators(sample, seed):
            return differentiate(inputs, weights)

    fallback = earlier[0] if earlier else whole.values
    exact = exactly if differentiate else None
    return gradients(case.signature, values, fallback, forward, exact, case.states)


def _generators(
    sample: Sample, seed: int | None
) -> contextlib.AbstractContextManager[None]:
    if seed is None:
        return contextlib.nullcontext()
    return seeded(seed, sample.options.device)


def _without_new_values(
    sample: Sample, case: Case, returned: Any
) -> tuple[Any, list[Any]]:
    """JAX cannot write an array, so its kernels return the new values after their outputs."""
    backend = sample.kernel.backend if isinstance(sample.kernel, Bridged) else None
    declared = case.signature.outputs
    if not case.mutates or backend != FRAMEWORKS["jax"]:
        return returned, []
    items = list(returned) if isinstance(returned, (list, tuple)) else [returned]
    new_values = leaves(items[len(declared) :])
    is_one_list = len(declared) == 1 and declared[0].is_list
    if len(new_values) != len(case.mutates) or (
        is_one_list and not isinstance(items[0], (list, tuple))
    ):
        return returned, []
    return items[0] if len(declared) == 1 else tuple(items[: len(declared)]), new_values


def arranged(sample: Sample, case: Case, returned: Any) -> list[Any]:
    """What the kernel returns, as an entry per output."""
    declared = case.signature.outputs
    returned, _ = _without_new_values(sample, case, returned)
    if returned is None:
        return [None] * len(declared)
    is_several = isinstance(returned, tuple) and not (
        len(declared) == 1 and declared[0].is_list
    )
    if isinstance(returned, list) and declared and not declared[0].is_list:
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
