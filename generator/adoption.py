"""Decide whether an op of the catalogue can lend its rule to a namesake.

That a body binds is not enough: it binds to any op with as many tensors. The op must also
say nothing that its namesake in the catalogue does not.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from spmd.core.errors import RuleError

from .bodies import Body
from .catalogue import op_named, rule_of
from .diagnostics import Diagnostic, counted
from .model import Argument, ForwardDef, Name, OpDef

# Older signatures save this in place of x. A body that serves those too says the word.
_XSHAPE = "xshape"
# Paddle gives these ops the rule of another op, whose shipped body is wrong for them.
_MISNAMED = {
    "nansum": "ReductionSumInferSpmdDynamic",  # a NaN does not pass through a partial sum
    "bernoulli": "ElementwiseUnaryInferSpmd",  # each shard must draw anew
    "poisson": "ElementwiseUnaryInferSpmd",
    "moe_gate_dispatch_auto": "MoEGateDispatchInferSpmd",  # y has another rank
    "moe_gate_dispatch_auto_grad": "MoEGateDispatchGradInferSpmd",
}


class Adoption(NamedTuple):
    ops: dict[str, OpDef]  # all of them, with the rules that they took
    taken: dict[str, Name | None]  # by op name: the rule that its entry names, if any
    refused: dict[str, str]  # by op name: why its namesake's rule does not fit
    warnings: list[Diagnostic]


def takers(ops: Mapping[str, OpDef], everyone: bool) -> list[str]:
    """The ops that may take their namesake's rule: all, or only the misnamed."""
    return [name for name, op in ops.items() if everyone or is_misnamed(op)]


def adopt(
    ops: Mapping[str, OpDef], bodies: Mapping[str, Body], names: Iterable[str]
) -> Adoption:
    """Give each named op that no body serves its namesake's rule, where that fits."""
    adoption = Adoption(dict(ops), {}, {}, [])
    for name in names:
        op = ops[name]
        namesake = None if _is_served(op, bodies) else op_named(name)
        if namesake is None or namesake.rule is None:
            continue
        if cause := misfit(op, ops, bodies):
            adoption.refused[name] = cause
            continue
        place = op.rule.place if op.rule else op.place
        adoption.ops[name] = replace(op, rule=Name(namesake.rule.text, place))
        adoption.taken[name] = op.rule
        if op.forward is None:
            adoption.warnings.extend(_unchecked_order(op, namesake))
    return adoption


def misfit(
    op: OpDef, ops: Mapping[str, OpDef], bodies: Mapping[str, Body]
) -> str | None:
    """Why the rule of the op's namesake may not serve it."""
    namesake, body = op_named(op.name), bodies.get(rule_of(op.name) or "")
    if namesake is None or body is None:
        return "its rule has no body"
    if (op.forward is None) != (namesake.forward is None):
        return "only one of the two has a 'forward' line"
    try:
        body.bind(op)
    except RuleError as error:
        return str(error)
    return next(_differences(op, namesake, body, ops), None)


def _is_served(op: OpDef, bodies: Mapping[str, Body]) -> bool:
    """A user's own body that does not fit is their mistake to mend, not to be hidden."""
    body = bodies.get(op.rule.text) if op.rule else None
    if body is None or not body.shipped:
        return body is not None
    return body.fits(op) and not is_misnamed(op)


def is_misnamed(op: OpDef) -> bool:
    return op.rule is not None and _MISNAMED.get(op.name) == op.rule.text


def misnamed_doubt(op: OpDef, cause: str) -> Diagnostic:
    """For a misnamed op that cannot take the catalogue's rule, for that cause."""
    assert op.rule
    message = (
        f"the shipped body of '{op.rule.text}' is another op's, and answers wrongly for"
        f" '{op.name}'. The catalogue's '{rule_of(op.name)}' is for another signature"
        f" ({cause}): name it in 'spmd_rule' if it is right here too, or start a body"
        f" with `spmdgen new {op.name}`"
    )
    return Diagnostic("error", op.rule.place, message)


def _differences(
    op: OpDef, namesake: OpDef, body: Body, ops: Mapping[str, OpDef]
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
            usual = op_named(parent.name) or namesake.forward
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
    op: OpDef | ForwardDef, namesake: OpDef | ForwardDef, body: Body
) -> Iterator[str]:
    """Tensors match by position and may have new names, but not one another's."""
    outputs = op.outputs
    if outputs[len(namesake.outputs) :] and outputs[-1].name == _XSHAPE:
        outputs = outputs[:-1] if body.mentions({_XSHAPE}) else outputs
    for noun, mine, theirs in (
        ("tensor argument", op.tensors, namesake.tensors),
        ("output", outputs, namesake.outputs),
    ):
        names = [arg.name for arg in theirs]
        if len(mine) != len(theirs):
            count = counted(len(mine), noun)
            yield f"'{op.name}' has {count}, not {len(theirs)} ({', '.join(names)})"
        for arg, other in zip(mine, theirs):
            if arg.name != other.name and arg.name in names:
                yield f"'{arg.name}' stands in the place of '{other.name}'"
            if arg.type.is_list != other.type.is_list:
                yield f"'{arg.name}' is {arg.type.spelling}, not {other.type.spelling}"


def _role_differences(op: OpDef, namesake: OpDef, body: Body) -> Iterator[str]:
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
    meant = dict(zip(namesake.tensors, theirs.argument_roles()))
    given = dict(zip(op.tensors, roles[0]))
    named = sum(parameter.kind == "tensor" for parameter in body.parameters)
    for at, usually in zip(body.bind(op).tensors[:named], usual):
        arg, other = op.args[at], namesake.args[usually]
        is_expected = arg.name == _XSHAPE and _XSHAPE in ast.unparse(body.node)
        if given[arg] != meant[other] and not is_expected:
            yield f"'{arg.name}' stands in the place of '{other.name}'"


def _unchecked_order(op: OpDef, namesake: OpDef) -> Iterator[Diagnostic]:
    for mine, theirs in (
        (op.tensors, namesake.tensors),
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
