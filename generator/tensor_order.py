"""Check the order of an op's tensors, which a body takes by position.

A tensor may have a new name. One that has another's name is most likely in another's place.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spmd.core.signature import python_name

from . import catalogue
from .bodies import Body
from .diagnostics import Diagnostic
from .model import Argument, ForwardDef, OpDef
from .samples import Mention


class Pairing(NamedTuple):
    """One of the op's tensors, and the name that the rule has for its position."""

    theirs: str
    own: Argument
    is_crossed: bool

    @property
    def names(self) -> tuple[str, str]:
        return self.theirs, self.own.name


def order_doubts(
    op: OpDef, written: OpDef, body: Body, samples: Mention | None
) -> Iterator[Diagnostic]:
    """An error if names are crossed, or if ``spmd_tensors`` states what is not so.

    ``written`` is the op without what it inherits from its forward op. Its own ``samples``
    confirm the order of a shipped body, as ``verify`` then checks it against the kernel.
    """
    assert op.rule
    pairings = _with_parameters(op, body)
    if body.shipped:
        pairings = _with_catalogue(op, body, pairings)
    cure = (
        f"put them in the body's order, or start a body of its own with"
        f" `spmdgen new {op.name}`"
        if body.shipped
        else f"give the op and the body at {body.place} one order"
    )
    actual = {pairing.names for pairing in pairings}
    for key, own in written.order:
        if own is None or (key.text, own.text) not in actual:
            message = (
                f"the body's '{key.text}' is not '{own.text if own else 'null'}' of"
                f" '{op.name}'. Tensors bind by position, and 'spmd_tensors' only confirms"
                f" that: {cure}"
            )
            yield Diagnostic("error", key.place, message)
            return
    confirmed = {
        own.text for key, own in op.order if own and (key.text, own.text) in actual
    }
    crossed: dict[str, Pairing] = {}
    for pairing in pairings:
        if pairing.is_crossed and pairing.own.name not in confirmed:
            crossed.setdefault(pairing.own.name, pairing)
    # A kernel that has the op's names too shows that they mean what they say.
    if body.shipped and samples and not crossed.keys() <= set(samples.parameters):
        return
    if found := list(crossed.values()):
        taken = " and ".join(f"'{p.own.name}' for its '{p.theirs}'" for p in found)
        stated = ", ".join(": ".join(pairing.names) for pairing in found)
        message = (
            f"tensors bind by position, so the body of '{op.rule.text}' takes {taken} in"
            f" '{op.name}'. If that is right, add 'spmd_tensors: {{{stated}}}' under"
            f" 'infer_meta'. If not, {cure}"
        )
        yield Diagnostic("error", found[0].own.place, message)


def _with_parameters(op: OpDef, body: Body) -> list[Pairing]:
    """A gradient op may hand the body other tensors, which matters only where it reads one."""
    names = [
        parameter.name for parameter in body.parameters if parameter.kind == "tensor"
    ]
    bound = [op.args[position] for position in body.bind(op).tensors]
    pairings = _pair(names, bound, op.tensors)
    if op.forward is None or not any(pairing.is_crossed for pairing in pairings):
        return pairings
    read = {node.id for node in ast.walk(body.node) if isinstance(node, ast.Name)}
    # In a gradient of a gradient, the runtime finds each parameter's tensor by its role.
    by_role = op.forward.name.endswith("_grad")
    return [
        p if p.theirs in read and not by_role else p._replace(is_crossed=False)
        for p in pairings
    ]


def _with_catalogue(op: OpDef, body: Body, pairings: list[Pairing]) -> list[Pairing]:
    """The catalogue's ops also name the outputs, and what the body takes as ``*tensors``."""
    is_plain = len(op.tensors) < 2 and len(op.outputs) < 2 and op.forward is None
    if is_plain and not op.order:
        return []
    found = list(pairings)
    for peer in catalogue.sampled_ops(body.rules, op.name):
        is_alike = _names(op) == _names(peer)
        if is_alike and not op.order:
            return []
        compared = [
            pairing
            for own, theirs in _counterparts(op, peer, body)
            for pairing in _pair([arg.name for arg in theirs], own, own)
        ]
        if is_alike:
            return [pairing._replace(is_crossed=False) for pairing in found + compared]
        found += compared
    return found


def _counterparts(
    op: OpDef, peer: OpDef, body: Body
) -> Iterator[tuple[Sequence[Argument], Sequence[Argument]]]:
    """The lists of tensors whose order the body's notation takes for granted."""
    described: list[tuple[OpDef | ForwardDef, OpDef | ForwardDef]] = []
    if op.forward and peer.forward:
        described.append((op.forward, peer.forward))
    if op.kind == peer.kind and (op.forward is None or body.describes_itself()):
        described.append((op, peer))
    for own, theirs in described:
        if len(own.tensors) == len(theirs.tensors):
            yield own.tensors, theirs.tensors
            yield own.outputs, theirs.outputs


def _names(op: OpDef) -> list[list[str]]:
    parts = (op, op.forward) if op.forward else (op,)
    return [[a.name for a in args] for p in parts for args in (p.tensors, p.outputs)]


def _pair(
    names: Sequence[str], tensors: Sequence[Argument], among: Sequence[Argument]
) -> list[Pairing]:
    own = {python_name(arg.name) for arg in among}
    theirs = list(map(python_name, names))
    pairings = []
    for name, arg in zip(theirs, tensors):
        is_elsewhere = python_name(arg.name) in theirs or name in own
        pairings.append(
            Pairing(name, arg, python_name(arg.name) != name and is_elsewhere)
        )
    return pairings
