"""Read sample calls as variants, and tell which attributes are axes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.spec import Shape
from ..op import Op
from ..simulator.data import as_list, realise
from ..simulator.sample import Call
from .induction import exactly, generalised
from .laws import Verbatim
from .probe import KernelProbe
from .variant import Variant

_AXIS_NAME = re.compile(
    r"(?<!head)(^|_)(axis|axes|dims?|perm)_?\d*($|_)", re.IGNORECASE
)


def read_examples(
    op: Op, calls: Sequence[Call], run: KernelProbe | None = None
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
                exactly(item, sizes, [len(values), n]) for n, item in enumerate(items)
            ]
        else:
            items = [i.item() if isinstance(i, np.generic) else i for i in items]
            cast = {"float": float, "bool": bool}.get(arg.type)
            items = list(map(cast, items)) if cast else items
        values.append(tuple(items) if arg.is_list else items[0])
    return tuple(values)


def _is_axis(
    position: int, examples: Sequence[Variant], run: KernelProbe | None
) -> bool:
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


def _counts_from_the_end(position: int, example: Variant, run: KernelProbe) -> bool:
    """Whether -1 means the last dimension, and the kernel refuses a number beyond it."""
    value, rank = example.values[position], example.rank
    if value in (None, ()):
        return False

    def outputs(*items: int) -> list[bytes] | None:
        changed = example.with_value(
            position, items if isinstance(value, tuple) else items[0]
        )
        runs = run(changed.draw(np.random.default_rng(0)))
        arrays = (
            a for entry in (runs or [[]])[0] for a in as_list(entry) if a is not None
        )
        return [array.tobytes() for array in arrays] if runs else None

    items = as_list(value)
    mirrored = outputs(*(item + rank if item < 0 else item - rank for item in items))
    is_alike = mirrored is not None and mirrored == outputs(*items)
    return is_alike and outputs(*(rank + 2 for _ in items)) is None
