"""Check how an op's attributes reach its body, which takes them by name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping

from spmd.core.signature import python_name

from . import catalogue
from .bodies import Body
from .diagnostics import Diagnostic, Diagnostics, nearest, suggest
from .model import Argument, OpDef


def check_attrs(op: OpDef, body: Body | None, diagnostics: Diagnostics) -> bool:
    """Report each pair of ``spmd_attrs`` that names nothing, and say if all are right."""
    before = len(diagnostics.items)
    for key, value in op.attrs:
        own = [arg.name for arg in op.attributes]
        if value and value.text not in own:
            hint = suggest(value.text, own)
            if key.text in own:
                hint = f" (the body's name comes first: '{value.text}: {key.text}')"
            message = f"'{op.name}' has no attribute '{value.text}'{hint}"
            diagnostics.error(value.place, message)
        elif body and not _takes(body, key.text):
            taken = [p.name for p in body.parameters if p.kind == "attribute"]
            hint = (
                suggest(key.text, taken) or f" (it takes {', '.join(taken) or 'none'})"
            )
            message = f"the body at {body.place} takes no '{key.text}'{hint}"
            diagnostics.error(key.place, message)
    return len(diagnostics.items) == before


def attribute_doubts(
    op: OpDef, body: Body, parent: OpDef | None
) -> Iterator[Diagnostic]:
    """An error for each attribute that the body may misread, or miss under another name.

    ``parent`` is the op that a gradient op differentiates.
    """
    reads = body.reads(op) if op.attributes else {}
    if body.shipped:
        yield from _mistyped(op, body, reads)
    defaults = _defaults_used(op, body, reads)
    if body.shipped and parent and defaults:
        yield from _not_passed_on(op, body, parent, defaults)
    pairs = {
        (name, arg.name)
        for arg in _unread(op, reads)
        for name in defaults
        # A float, such as an epsilon, is no axis or flag under another name.
        if arg.type.base != "float" or "float" in _types_of(body, name)
    }
    # The catalogue's own ops show which attributes its bodies have no need of.
    for peer in (
        catalogue.sampled_ops(body.rules, op.name) if body.shipped and pairs else ()
    ):
        if body.fits(peer):
            harmless = {arg.name for arg in _unread(peer, body.reads(peer))}
            pairs = {pair for pair in pairs if pair[1] not in harmless}
        if not pairs:
            break
    for arg in op.attributes:
        if choices := {n: d for n, d in defaults.items() if (n, arg.name) in pairs}:
            yield Diagnostic("error", arg.place, _describe(op, arg, choices))


def _describe(op: OpDef, arg: Argument, defaults: dict[str, ast.expr]) -> str:
    assert op.rule
    used = ", ".join(f"{name}={ast.unparse(d)}" for name, d in defaults.items())
    same = " or ".join(f"'spmd_attrs: {{{name}: {arg.name}}}'" for name in defaults)
    neither = ", ".join(f"{name}: null" for name in defaults)
    return (
        f"the body of '{op.rule.text}' never reads '{arg.name}' of '{op.name}', and"
        f" assumes {used}. Under 'infer_meta', say what '{arg.name}' is with {same},"
        f" or that it has no bearing on sharding with 'spmd_attrs: {{{neither}}}'"
    )


def mapping_for(op: OpDef, body: Body) -> str | None:
    """The ``spmd_attrs`` that would give a body the attributes that it finds missing."""
    own = {python_name(arg.name): arg.name for arg in op.attributes}
    taken = [p for p in body.parameters if p.kind == "attribute"]
    spare = [name for key, name in own.items() if all(p.name != key for p in taken)]
    known = {*own, *op.renamed}
    wanted = [p.name for p in taken if not p.has_default and p.name not in known]
    if not wanted or len(spare) < len(wanted):
        return None
    pairs = []
    for name in wanted:
        # Following a wrong guess would bind, so one that is in doubt is left to the user.
        only = spare[0] if len(spare) == 1 else nearest(name, spare, cutoff=0.8)
        pairs.append(f"{name}: {only or ' or '.join(spare)}")
    return f"spmd_attrs: {{{', '.join(pairs)}}}"


def _mistyped(op: OpDef, body: Body, reads: Mapping[str, str]) -> Iterator[Diagnostic]:
    """The text "N" is true, so a flag that is spelt as text must not reach a bool."""
    assert op.rule
    for arg in op.attributes:
        name = reads.get(arg.name) if arg.type.base == "str" else None
        types = _types_of(body, name) if name else set()
        if types & {"bool", "int", "float"} and "str" not in types:
            message = (
                f"'{arg.name}' of '{op.name}' is text, but the body of '{op.rule.text}'"
                f" takes '{name}' as a flag or a number: change its type, or start a body"
                f" of its own with `spmdgen new {op.name}`"
            )
            yield Diagnostic("error", arg.place, message)


def _not_passed_on(
    op: OpDef, body: Body, parent: OpDef, defaults: Mapping[str, ast.expr]
) -> Iterator[Diagnostic]:
    """A gradient op that lacks its forward op's attribute gets the default whatever was set."""
    assert op.rule
    own = {arg.name for arg in op.attributes}
    given = {arg.name: arg.name for arg in parent.attributes} | parent.renamed
    lacking = [name for name in defaults if given.get(name) not in (None, *own)]
    for peer in catalogue.sampled_ops(body.rules, op.name) if lacking else ():
        if peer.forward and body.fits(peer):
            dropped = {arg.name for arg in peer.forward.args} - body.reads(peer).keys()
            lacking = [name for name in lacking if name not in dropped]
        if not lacking:
            break
    for name in lacking:
        message = (
            f"'{op.name}' lacks '{given[name]}' of '{parent.name}', so the body of"
            f" '{op.rule.text}' assumes {name}={ast.unparse(defaults[name])}. Add it to"
            f" 'args', or say that it has no bearing on the gradient with"
            f" 'spmd_attrs: {{{name}: null}}' under 'infer_meta'"
        )
        yield Diagnostic("error", op.rule.place, message)


def _defaults_used(
    op: OpDef, body: Body, reads: Mapping[str, str]
) -> dict[str, ast.expr]:
    """The body's parameters that keep their defaults, though ``spmd_attrs`` does not say so."""
    settled = {*reads.values(), *map(python_name, op.renamed)}
    args = body.node.args
    return {
        parameter.arg: default
        for parameter, default in zip(args.kwonlyargs, args.kw_defaults)
        if default and parameter.arg not in settled
    }


def _unread(op: OpDef, reads: Mapping[str, str]) -> list[Argument]:
    read = {*reads, *op.renamed.values()}
    return [arg for arg in op.attributes if arg.name not in read]


def _types_of(body: Body, name: str) -> set[str]:
    """The words of a parameter's annotation, and the types in its default."""
    args = body.node.args
    at = [parameter.arg for parameter in args.kwonlyargs].index(name)
    annotation, default = args.kwonlyargs[at].annotation, args.kw_defaults[at]
    words = set(re.findall(r"\w+", ast.unparse(annotation))) if annotation else set()
    nodes = ast.walk(default) if default else ()
    return words | {
        type(n.value).__name__ for n in nodes if isinstance(n, ast.Constant)
    }


def _takes(body: Body, name: str) -> bool:
    """Whether the body has the attribute as a parameter, or may set it for each device."""
    return body.mentions({"local"}) or any(
        (p.kind, p.name) == ("attribute", python_name(name)) or p.kind == "attributes"
        for p in body.parameters
    )
