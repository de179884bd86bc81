"""Check how an op's attributes reach its body, which takes them by name."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from spmd.core.signature import python_name

from . import catalogue
from .bodies import LIST_TYPES, Body
from .diagnostics import Diagnostic, Diagnostics, suggest
from .model import Argument, Op

_BASES = {"bool", "int", "float", "str"}


def inherit_attrs(ops: Mapping[str, Op]) -> dict[str, Op]:
    """A gradient op maps the attributes that it has as its forward op does."""
    gradients: dict[str, list[Op]] = {}
    for op in ops.values():
        if op.forward and not op.attrs:
            gradients.setdefault(op.forward.name, []).append(op)
    mapping = [op for op in ops.values() if op.attrs]
    for parent in mapping:
        for op in gradients.get(parent.name, ()):
            names = {arg.name for arg in op.args}
            kept = [(k, own) for k, own in parent.attrs if not own or own.text in names]
            mapping.append(replace(op, attrs=tuple(kept)))
    return {**ops, **{op.name: op for op in mapping}}


def check_attrs(op: Op, body: Body | None, diagnostics: Diagnostics) -> bool:
    """Report each pair of ``spmd_attrs`` that names nothing, and say if all are right."""
    before, own = len(diagnostics.items), [arg.name for arg in _attributes(op)]
    for key, value in op.attrs:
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


def unread_attributes(op: Op, body: Body) -> Iterator[Diagnostic]:
    """A warning where the body uses a default, and the op has what may be that attribute."""
    reads = body.reads(op)
    read, settled = set(reads), {*reads.values(), *op.renamed}
    args = body.node.args
    pairs = [
        (_likeness(parameter.arg, arg.name), parameter.arg, arg, default)
        for parameter, default in zip(args.kwonlyargs, args.kw_defaults)
        if default and parameter.arg not in settled
        for arg in _attributes(op)
        if arg.name not in read and _could_be(arg, parameter, default)
    ]
    if pairs and body.shipped:
        read |= _known_to_be_unread(op, body)
    for _, name, arg, default in sorted(pairs, key=lambda pair: -pair[0]):
        if name in settled or arg.name in read:
            continue
        settled.add(name)
        read.add(arg.name)
        assert op.rule
        message = (
            f"the body of '{op.rule.text}' never reads '{arg.name}' of '{op.name}', and"
            f" uses its own default for '{name}', {ast.unparse(default)}; if they are the"
            f" same, add 'spmd_attrs: {{{name}: {arg.name}}}' under 'infer_meta',"
            f" and if not, 'spmd_attrs: {{{name}: null}}'"
        )
        yield Diagnostic("warning", arg.place, message)


def _takes(body: Body, name: str) -> bool:
    """As a parameter, or as an attribute that it sets for each device."""
    return body.mentions({"local"}) or any(
        (p.kind, p.name) == ("attribute", python_name(name)) or p.kind == "attributes"
        for p in body.parameters
    )


def _known_to_be_unread(op: Op, body: Body) -> set[str]:
    """The attributes of the catalogue's ops that this body serves, and so was written for."""
    if os.path.abspath(op.place.file) in map(str, catalogue.FILES):
        return {arg.name for arg in op.args}
    return {
        arg.name
        for other in catalogue.catalogue_ops().values()
        if other.rule and other.rule.text in body.rules
        for arg in other.args
    }


def _could_be(arg: Argument, parameter: ast.arg, default: ast.expr) -> bool:
    """By type, since ``dim`` may be ``axis``; or by name, since a flag may be an int."""
    words = set(re.findall(r"\w+", ast.unparse(parameter.annotation or ast.Tuple([]))))
    words |= {
        type(n.value).__name__ for n in ast.walk(default) if isinstance(n, ast.Constant)
    }
    is_list = isinstance(default, ast.Tuple | ast.List) or bool(words & LIST_TYPES)
    bases = words & _BASES
    if not bases:
        return arg.type.is_list or not is_list
    is_number = arg.type.base == "Scalar" and bool(bases & {"int", "float"})
    # A rule takes an int for a list of one, as ``axis`` often is.
    is_shaped_alike = is_list == arg.type.is_list or arg.type.base == "int"
    if (arg.type.base in bases or is_number) and is_shaped_alike:
        return True
    return _likeness(parameter.arg, arg.name) >= 0.7


def _likeness(first: str, second: str) -> float:
    from difflib import SequenceMatcher  # a clean run never needs it

    return SequenceMatcher(None, first.lower(), second.lower()).ratio()


def _attributes(op: Op) -> list[Argument]:
    return [arg for arg in op.args if arg.type.base != "Tensor"]
