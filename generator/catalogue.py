"""The shipped catalogue's ops, and whether one of them can lend its rule to a namesake.

That a body binds is not enough: it binds to any op with as many tensors. The op must also
say nothing that its namesake in the catalogue does not.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spmd.core.errors import RuleError

from .bodies import Body
from .diagnostics import Diagnostic, Diagnostics, InputError
from .model import Argument, Forward, Name, Op
from .reader import load_source, read_ops

_HOME = Path(__file__).parent.parent
# Older signatures save this in place of x. A body that serves those too says the word.
_XSHAPE = "xshape"
FILES = (_HOME / "ops.yaml", _HOME / "backward.yaml")
# Paddle gives these ops the rule of another op, whose shipped body is wrong for them.
_MISNAMED = {
    "nansum": "ReductionSumInferSpmdDynamic",  # a NaN does not pass through a partial sum
    "bernoulli": "ElementwiseUnaryInferSpmd",  # each shard must draw anew
    "poisson": "ElementwiseUnaryInferSpmd",
    "moe_gate_dispatch_auto": "MoEGateDispatchInferSpmd",  # y has another rank
    "moe_gate_dispatch_auto_grad": "MoEGateDispatchGradInferSpmd",
}


class Adoption(NamedTuple):
    ops: dict[str, Op]  # all of them, with the rules that they took
    taken: dict[str, Name | None]  # by op name: the rule that its entry names, if any
    refused: dict[str, str]  # by op name: why its namesake's rule does not fit
    warnings: list[Diagnostic]


@cache
def catalogue_ops() -> Mapping[str, Op]:
    """The catalogue's ops that have a rule."""
    diagnostics = Diagnostics()
    sources = [load_source(file, "backward", diagnostics) for file in FILES]
    ops = read_ops(filter(None, sources), diagnostics)
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    return {name: op for name, op in ops.items() if op.rule}


def rule_of(name: str) -> str | None:
    """The catalogue's rule for the op of that name."""
    namesake = catalogue_ops().get(name)
    return namesake.rule.text if namesake and namesake.rule else None


def takers(ops: Mapping[str, Op], everyone: bool) -> list[str]:
    """The ops that may take their namesake's rule: all, or only the misnamed."""
    return [name for name, op in ops.items() if everyone or _is_misnamed(op)]


def adopt(
    ops: Mapping[str, Op], bodies: Mapping[str, Body], names: Iterable[str]
) -> Adoption:
    """Give each named op that no body serves its namesake's rule, where that fits."""
    adoption = Adoption(dict(ops), {}, {}, [])
    for name in names:
        op, rule = ops[name], rule_of(name)
        if rule is None or _is_served(op, bodies):
            continue
        if cause := misfit(op, ops, bodies):
            adoption.refused[name] = cause
            continue
        place = op.rule.place if op.rule else op.place
        adoption.ops[name] = replace(op, rule=Name(rule, place))
        adoption.taken[name] = op.rule
        if op.forward is None:
            adoption.warnings.extend(_unchecked_order(op, catalogue_ops()[name]))
    return adoption


def misfit(op: Op, ops: Mapping[str, Op], bodies: Mapping[str, Body]) -> str | None:
    """Why the rule of the op's namesake, which must exist, may not serve it."""
    namesake, body = catalogue_ops()[op.name], bodies.get(rule_of(op.name) or "")
    if body is None:
        return "its rule has no body"
    if (op.forward is None) != (namesake.forward is None):
        return "only one of the two has a 'forward' line"
    try:
        body.bind(op)
    except RuleError as error:
        return str(error)
    return next(_differences(op, namesake, body, ops), None)


def _is_served(op: Op, bodies: Mapping[str, Body]) -> bool:
    """A user's own body that does not fit is their mistake to mend, not to be hidden."""
    body = bodies.get(op.rule.text) if op.rule else None
    if body is None or not body.shipped:
        return body is not None
    return body.fits(op) and not _is_misnamed(op)


def _is_misnamed(op: Op) -> bool:
    return op.rule is not None and _MISNAMED.get(op.name) == op.rule.text


def _differences(
    op: Op, namesake: Op, body: Body, ops: Mapping[str, Op]
) -> Iterator[str]:
    read = body.reads(op)
    known = [*namesake.args]
    if op.forward and namesake.forward:
        known += namesake.forward.args
        yield from _tensor_differences(op.forward, namesake.forward, body)
        yield from _role_differences(op, namesake, body)
        if namesake.forward.name != op.forward.name:
            yield f"it differentiates '{op.forward.name}', not '{namesake.forward.name}'"
        # An attribute changes the gradient too, though the gradient op is not handed it.
        if parent := ops.get(op.forward.name):
            usual = catalogue_ops().get(parent.name, namesake.forward)
            taken = {*parent.renamed.values(), *(p.name for p in body.parameters)}
            yield from _unknown_attributes(parent.args, [*known, *usual.args], taken)
    else:
        yield from _tensor_differences(op, namesake, body)
    yield from _unknown_attributes(op.args, known, read)
    types = {arg.name: arg.type for arg in known}
    for arg in op.args:
        theirs = types.get(read.get(arg.name, ""), arg.type)
        bases = {theirs.base, arg.type.base}
        is_alike = len(bases) == 1 or bases <= {"int", "float", "Scalar"}
        if theirs.is_list != arg.type.is_list or not is_alike:
            yield f"'{arg.name}' is {arg.type.spelling}, not {theirs.spelling}"


def _unknown_attributes(
    args: Sequence[Argument], known: Sequence[Argument], read: Iterable[str | None]
) -> Iterator[str]:
    names = {*read, *(arg.name for arg in known)}
    for arg in args:
        if arg.type.base != "Tensor" and arg.name not in names:
            yield f"the rule knows nothing of the attribute '{arg.name}'"


def _tensor_differences(
    op: Op | Forward, namesake: Op | Forward, body: Body
) -> Iterator[str]:
    """Tensors match by position and may have new names, but not one another's."""
    outputs = op.outputs
    if outputs[len(namesake.outputs) :] and outputs[-1].name == _XSHAPE:
        outputs = outputs[:-1] if body.mentions({_XSHAPE}) else outputs
    for noun, mine, theirs in (
        ("tensor argument", _tensors(op), _tensors(namesake)),
        ("output", outputs, namesake.outputs),
    ):
        names = [arg.name for arg in theirs]
        if len(mine) != len(theirs):
            count = f"{len(mine)} {noun}{'s' * (len(mine) != 1)}"
            yield f"'{op.name}' has {count}, not {len(theirs)} ({', '.join(names)})"
        for arg, other in zip(mine, theirs):
            if arg.name != other.name and arg.name in names:
                yield f"'{arg.name}' stands in the place of '{other.name}'"
            if arg.type.is_list != other.type.is_list:
                yield f"'{arg.name}' is {arg.type.spelling}, not {other.type.spelling}"


def _role_differences(op: Op, namesake: Op, body: Body) -> Iterator[str]:
    """A gradient op may save other tensors than its namesake, if the body reads none."""
    mine, theirs = op.to_runtime(), namesake.to_runtime()
    roles = mine.argument_roles(), mine.output_roles()
    if roles == (theirs.argument_roles(), theirs.output_roles()):
        if None in (*roles[0], *roles[1]):
            yield from _tensor_differences(op, namesake, body)
        return
    if None in (*roles[0], *roles[1]) or body.describes_itself():
        yield f"its tensors are not those of {theirs}"
    try:
        usual = body.bind(namesake).tensors
    except RuleError:  # the user's body of that name was written for this op
        return
    meant = dict(zip(_tensors(namesake), theirs.argument_roles()))
    given = dict(zip(_tensors(op), roles[0]))
    named = sum(parameter.kind == "tensor" for parameter in body.parameters)
    for at, usually in zip(body.bind(op).tensors[:named], usual):
        arg, other = op.args[at], namesake.args[usually]
        is_expected = arg.name == _XSHAPE and _XSHAPE in ast.unparse(body.node)
        if given[arg] != meant[other] and not is_expected:
            yield f"'{arg.name}' stands in the place of '{other.name}'"


def _unchecked_order(op: Op, namesake: Op) -> Iterator[Diagnostic]:
    for mine, theirs in (
        (_tensors(op), _tensors(namesake)),
        (op.outputs, namesake.outputs),
    ):
        pairs = [(a, b) for a, b in zip(mine, theirs) if a.name != b.name]
        if len(pairs) > 1:
            taken = ", ".join(f"'{a.name}' for '{b.name}'" for a, b in pairs)
            message = (
                f"the catalogue's rule for '{op.name}' takes {taken}; if that is right,"
                f" say so with 'spmd_rule: {rule_of(op.name)}'"
            )
            yield Diagnostic("warning", pairs[0][0].place, message)


def _tensors(op: Op | Forward) -> list[Argument]:
    return [arg for arg in op.args if arg.type.base == "Tensor"]
