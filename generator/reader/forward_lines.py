"""Complete the backward ops that say only ``forward: NAME``."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from ..diagnostics import MOST_HINTS, Diagnostics, suggest
from ..model import Argument, ForwardDef, Name, OpDef
from . import limits


class ShortForm(NamedTuple):
    """A bare ``forward: NAME``, and which of ``args`` and ``output`` the entry omits."""

    forward: Name
    omitted: Collection[str]
    optional: Collection[Name]


def complete(
    ops: dict[str, OpDef], short: dict[str, ShortForm], diagnostics: Diagnostics
) -> None:
    """Fill in each short form. All files must be read, as its forward op may be in any."""
    waiting = {name: form for name, form in short.items() if name in ops}
    for first in short:
        # A gradient's gradient waits for the op that it differentiates.
        chain, name = {}, first
        while name in waiting:
            chain[name] = waiting.pop(name)
            name = chain[name].forward.text
        for name, form in reversed(chain.items()):
            parent = form.forward.text
            if parent in chain and ops[parent].forward is None:
                diagnostics.error(form.forward.place, f"'{name}' is its own forward op")
                break
            if parent not in ops:
                _report_missing(name, form.forward, ops, diagnostics)
                break
            ops[name] = _completed(ops[name], ops[parent], form, diagnostics)


def _report_missing(
    name: str, parent: Name, ops: Collection[str], diagnostics: Diagnostics
) -> None:
    hint = f": load its file too, or write '{parent.text} (arguments) -> outputs'"
    if len(diagnostics.items) < MOST_HINTS:
        hint = suggest(parent.text, (op for op in ops if op != name)) or hint
    diagnostics.error(parent.place, f"there is no op '{parent.text}'{hint}")


def _completed(
    op: OpDef, parent: OpDef, form: ShortForm, diagnostics: Diagnostics
) -> OpDef:
    place = form.forward.place
    args, outputs = (
        tuple(item._replace(place=place) for item in items)
        for items in (parent.args, parent.outputs)
    )
    tensors = tuple(arg for arg in args if arg.type.base == "Tensor")
    if "args" in form.omitted:
        attributes = (arg for arg in args if arg.type.base != "Tensor")
        op = replace(op, args=(*tensors, *map(_gradient, outputs), *attributes))
        names = [arg.name for arg in op.args]
        if len(set(names)) < len(names) or len(names) > limits.ARGUMENTS:
            message = f"the arguments of '{op.name}' do not follow from '{parent.name}'"
            diagnostics.error(place, f"{message}: write its 'args'")
            op = replace(op, args=())
    if "output" in form.omitted:
        op = replace(op, outputs=tuple(map(_gradient, tensors)))
    if form.omitted:
        op = _with_optional(op, form.optional, diagnostics)
    # As the line would read if written out, where nothing can be marked optional.
    args, outputs = (
        tuple(item._replace(optional=False) for item in items)
        for items in (args, outputs)
    )
    return replace(op, forward=ForwardDef(parent.name, args, outputs, place))


def _with_optional(
    op: OpDef, words: Collection[Name], diagnostics: Diagnostics
) -> OpDef:
    known = {item.name for item in (*op.args, *op.outputs)}
    for word in (word for word in words if word.text not in known):
        message = f"'optional' names '{word.text}', which is no argument or output"
        diagnostics.error(word.place, message + suggest(word.text, known))
    flagged = {word.text for word in words}
    args, outputs = (
        tuple(a._replace(optional=a.optional or a.name in flagged) for a in items)
        for items in (op.args, op.outputs)
    )
    return replace(op, args=args, outputs=outputs)


def _gradient(tensor: Argument) -> Argument:
    return tensor._replace(name=f"{tensor.name}_grad")
