"""Carry a call over from one version of an op to the other."""

from __future__ import annotations

from collections.abc import Sequence

from ...model import Argument, OpDef
from .worker import PlainCall


def counterparts(old: Sequence[Argument], new: Sequence[Argument]) -> dict[int, int]:
    """Old positions to new ones: by name, and in order if the rest were only renamed."""

    def kind(arg: Argument) -> tuple[bool, bool]:
        return arg.type.base == "Tensor", arg.type.is_list

    places = {(arg.name, kind(arg)): j for j, arg in enumerate(new)}
    found = {i: places.get((arg.name, kind(arg))) for i, arg in enumerate(old)}
    pairs = {i: j for i, j in found.items() if j is not None}
    for type_ in {arg.type for arg in old}:
        gone = [i for i, a in enumerate(old) if a.type == type_ and i not in pairs]
        come = [
            j for j, a in enumerate(new) if a.type == type_ and j not in found.values()
        ]
        if len(gone) == len(come):
            pairs.update(zip(gone, come))
    return pairs


def carried(
    calls: list[PlainCall], source: OpDef, target: OpDef
) -> list[tuple[PlainCall, PlainCall]]:
    """The calls that ``target`` can take too, each with the values that it takes."""
    pairs = counterparts(target.args, source.args)
    lacking = [arg for i, arg in enumerate(target.args) if i not in pairs]
    if not all(arg.default or arg.optional for arg in lacking):
        return []
    extra = [(j, a) for j, a in enumerate(source.args) if j not in pairs.values()]
    # A call that sets what the target lacks may mean something else there.
    neutral = [c for c in calls if all(c[j] == _default(arg) for j, arg in extra)]

    def translated(call: PlainCall) -> PlainCall:
        return [
            call[pairs[i]] if i in pairs else _default(arg)
            for i, arg in enumerate(target.args)
        ]

    return [(call, translated(call)) for call in neutral or calls]


def _default(arg: Argument) -> object:
    value = arg.default.value if arg.default else None
    return list(value) if isinstance(value, tuple) else value
