"""Read sample calls as variants, and tell which attributes are axes."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.operands import leaves
from ..core.spec import Shape
from ..op import Op
from ..simulator.data import as_list, is_key, realise
from ..simulator.sample import Call, Sample
from .induction import exactly, generalised
from .laws import Keys, Verbatim
from .variant import Variant

# From a call's values to the kernel's outputs, or to None if it fails on them.
RunKernel = Callable[[Sequence[Any]], "list[Any] | None"]

_AXIS_NAME = re.compile(
    r"(?<!head)(^|_)(axis|axes|dims?|perm)_?\d*($|_)", re.IGNORECASE
)


def read_examples(
    op: Op, calls: Sequence[Call], run: RunKernel | None = None
) -> list[Variant]:
    """The calls with their very values. They must be valid."""
    rows = [_read(op, call) for call in calls]
    plain = [Variant(row, op, frozenset()) for row in rows]
    axes = frozenset(
        i for i in range(len(op.signature.args)) if _is_axis(i, plain, run)
    )
    return [Variant(row, op, axes) for row in rows]


def redrawn(example: Variant) -> Variant:
    """An example whose tensors follow laws, where their values show one."""
    given = {s: t for s, t in example.tensors.items() if isinstance(t, Verbatim)}
    return example.with_items({s: generalised(t) for s, t in given.items()})


def source_of(sample: Sample) -> Sample:
    """The sample whose call this one is derived from: itself, or its forward op's."""
    return sample if sample.forward is None else source_of(sample.forward)


def by_kernel(samples: Sequence[Sample]) -> list[list[Sample]]:
    """The samples that a kernel judges, each with the others that it judges alike."""
    groups: dict[object, list[Sample]] = {}
    for sample in samples:
        if not sample.unverified and source_of(sample).kernel:
            kernel = sample.options.kernel and inspect.unwrap(sample.options.kernel)
            options = replace(sample.options, calls=list, kernel=None)
            groups.setdefault((id(kernel), options), []).append(sample)
    return list(groups.values())


def with_call(sample: Sample, call: Call) -> Sample:
    """The sample, with another call in place of its source's."""
    forward = sample.forward and with_call(sample.forward, call)
    return replace(sample, call=call, forward=forward)


def _read(op: Op, call: Call) -> tuple[Any, ...]:
    pairs = list(zip(op.signature.args, op.arguments(*call)))
    rng = np.random.default_rng(0)
    shapes: list[Shape] = [
        array.shape
        for arg, value in pairs
        if arg.type == "Tensor"
        for array in as_list(realise(value, arg.is_list, rng))
    ]
    sizes = {size for shape in shapes for size in shape}
    values: list[Any] = []
    for arg, value in pairs:
        if value is None:
            values.append(value)
            continue
        items = [value] if not arg.is_list or isinstance(value, int) else list(value)
        if arg.type == "Tensor":
            items = [
                _keys(item) or exactly(item, sizes, [len(values), n])
                for n, item in enumerate(items)
            ]
        else:
            items = [i.item() if isinstance(i, np.generic) else i for i in items]
            cast = {"float": float, "bool": bool}.get(arg.type)
            items = list(map(cast, items)) if cast else items
        values.append(tuple(items) if arg.is_list else items[0])
    return tuple(values)


def _keys(tensor: Any) -> Keys | None:
    array = realise(tensor, False, np.random.default_rng(0))
    if not is_key(array):
        return None
    (algorithm,) = array.dtype.names
    return Keys(array.shape, algorithm, array[algorithm].shape[-1])


def _is_axis(position: int, examples: Sequence[Variant], run: RunKernel | None) -> bool:
    """By its name or its behaviour, if its values are in range: ``dim=64`` is a size."""
    arg = examples[0].op.signature.args[position]
    is_in_range = arg.type in ("int", "Scalar") and all(
        type(item) is int and -example.rank - 2 <= item <= example.rank + 1
        for example in examples
        for item in as_list(example.values[position])
    )
    if not is_in_range or _AXIS_NAME.search(arg.name):
        return is_in_range
    return run is not None and _counts_from_the_end(position, examples[0], run)


def _counts_from_the_end(position: int, example: Variant, run: RunKernel) -> bool:
    """Whether -1 means the last dimension, and the kernel refuses a number beyond it."""
    value, rank = example.values[position], example.rank
    if value in (None, ()):
        return False

    def outputs(*items: int) -> list[bytes] | None:
        changed = example.with_value(
            position, items if isinstance(value, tuple) else items[0]
        )
        found = run(changed.draw(np.random.default_rng(0)))
        return found and [array.tobytes() for array in leaves(found)]

    items = as_list(value)
    mirrored = outputs(*(item + rank if item < 0 else item - rank for item in items))
    is_alike = mirrored is not None and mirrored == outputs(*items)
    return is_alike and outputs(*(rank + 2 for _ in items)) is None
