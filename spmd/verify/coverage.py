"""What the samples reach and what they never vary, and so what a verdict covers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..core.signature import Arg, Signature
from ..core.spec import Shape
from ..simulator.case import Case


def unvaried(
    signature: Signature, calls: Sequence[Sequence[object]]
) -> tuple[str, ...]:
    """Attributes with one value in all ``calls``, and optionals always present or absent."""
    return tuple(
        arg.name
        for position, arg in enumerate(signature.args)
        if (arg.type != "Tensor" or arg.optional)
        and len({_essence(arg, values[position]) for values in calls}) < 2
    )


def largest_shapes(cases: Iterable[Case]) -> dict[str, Shape]:
    """For each tensor argument, the greatest size of each dimension."""
    shapes = (zip(case.names, case.arrays) for case in cases)
    return widest({name: array.shape} for pairs in shapes for name, array in pairs)


def widest(shapes: Iterable[Mapping[str, Shape]]) -> dict[str, Shape]:
    """Shapes of different ranks are lined up at their ends, as in broadcasting."""
    found: dict[str, Shape] = {}
    for name, shape in (item for each in shapes for item in each.items()):
        short, long = sorted([found.get(name, ()), shape], key=len)
        leading = len(long) - len(short)
        found[name] = (*long[:leading], *map(max, short, long[leading:]))
    return found


def _essence(arg: Arg, value: object) -> object:
    if arg.type == "Tensor":
        return value is None or (isinstance(value, (list, tuple)) and not value)
    plain = value.tolist() if hasattr(value, "tolist") else value
    return tuple(plain) if isinstance(plain, list) else plain
