"""What the samples never vary, and so what a verdict says nothing of."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.signature import Arg
from ..op import Op
from ..simulator.case import draw_blind
from ..simulator.sample import Sample


def unvaried(op: Op, calls: Sequence[Sequence[object]]) -> tuple[str, ...]:
    """Attributes with one value in all ``calls``, and optionals always present or absent."""
    return tuple(
        arg.name
        for position, arg in enumerate(op.signature.args)
        if (arg.type != "Tensor" or arg.optional)
        and len({_essence(arg, values[position]) for values in calls}) < 2
    )


def unvaried_in(samples: Sequence[Sample]) -> tuple[str, ...]:
    """The same for an op's samples, with no kernel run."""
    calls = [draw_blind(sample, [0]).values for sample in samples]
    return unvaried(samples[0].op, calls)


def _essence(arg: Arg, value: object) -> object:
    if arg.type == "Tensor":
        return value is None or (isinstance(value, (list, tuple)) and not value)
    plain = value.tolist() if hasattr(value, "tolist") else value
    return tuple(plain) if isinstance(plain, list) else plain
