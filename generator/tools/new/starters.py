"""The files with which an op starts: a placeholder for its body, and its samples."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from spmd.core.literals import literal
from spmd.core.signature import python_name

from ...bodies import shipped_bodies
from ...diagnostics import InputError, suggest
from ...files import write_all
from ...model import Argument, Location, OpDef
from ...project import Project
from ...renderer import Templates
from ...targets.formatter import format_python
from ...targets.python_syntax import MODULE_GLOBALS, annotation, function_name
from .samples import placeholder_answer, placeholder_call

BODY_GLOBALS = MODULE_GLOBALS | {"MissingBodyError", "Notation", "notation", "rule"}
_NOTE_MARK = "| "  # tells a note of discovery's from a comment that a person added
_NOTE = re.compile(rf"(?m)^ *# {re.escape(_NOTE_MARK.strip())}.*\n")


def find_op(name: str, project: Project) -> tuple[OpDef, str]:
    """The op and its rule."""
    op = project.ops.get(name)
    if op is None:
        hint = suggest(name, project.ops)
        if users := users_of(name, project):
            hint = (
                f" (that is a rule: name an op that has it, such as '{users[0].name}')"
            )
        raise InputError.at(None, f"unknown op '{name}'{hint}")
    if op.rule is None:
        example = f"{name.title().replace('_', '')}InferSpmd"
        message = (
            f"'{name}' names no rule: add 'spmd_rule: {example}' to its 'infer_meta'"
        )
        raise InputError.at(op.place, message)
    return op, op.rule.text


def users_of(rule: str, project: Project) -> list[OpDef]:
    return [op for op in project.ruled.values() if op.rule and op.rule.text == rule]


def unused_rule(name: str, project: Project) -> str:
    """A rule's name for an op. One that is in use would bind another op's body to it."""
    taken = {op.rule.text for op in project.ruled.values() if op.rule}
    taken.update(shipped_bodies())
    rule = f"{name.title().replace('_', '')}InferSpmd"
    while rule in taken or rule[0].isdigit():
        rule = f"My{rule}"
    return rule


def why_no_samples(op: OpDef, project: Project, file: Path) -> str | None:
    if op.forward:
        return f"'{op.name}' takes its samples from its forward op, '{op.forward.name}'"
    if not op.takes_tensors:
        return f"'{op.name}' takes no tensor, so there is nothing to shard"
    if own := project.own_samples.get(op.name):
        return f"'{op.name}' already has samples at {own.place}"
    return f"'{file}' exists already" if file.exists() else None


def body_text(
    op: OpDef,
    rule: str,
    project: Project,
    templates: Templates,
    notes: Sequence[str] = (),
    written: Sequence[str] = (),
) -> str:
    """A body must fit every op that names its rule, so it takes what they share.

    ``written`` are the arguments that the kernel is known to write.
    """
    users = users_of(rule, project) or [op]
    shared = set.intersection(*({a.name for a in o.attributes} for o in users))
    attributes = [_parameter(arg) for arg in op.attributes if arg.name in shared]
    tensors = _tensor_parameters(op)
    if all(_tensor_parameters(other) == tensors for other in users) or (
        not any(other.forward for other in users)
        and len({_tensor_shape(other) for other in users}) == 1
    ):
        parameters = [*tensors, "/"] if tensors else []
        if attributes:
            parameters.append("*")
    else:
        parameters = ["*tensors: TensorSpec"]
    parameters += attributes
    return templates.render(
        "body.py.jinja",
        op=op,
        rule=rule,
        function=function_name(op.name, BODY_GLOBALS),
        notes=[f"{_NOTE_MARK}{note}" for note in notes],
        mutates=_mutates(op, written),
        elementwise=_elementwise(op),
        parameters=parameters,
        takes_list=any("Sequence[" in parameter for parameter in parameters),
    )


def is_as_started(file: Path, op: OpDef, project: Project) -> bool:
    """Whether a body's file holds only what ``body_text`` gave, with whatever notes."""
    assert op.rule
    text = file.read_text(encoding="utf-8", errors="replace")
    stated = re.search(r"mutates=\[(.*?)\]", text)
    written = re.findall(r"\w+", stated[1]) if stated else []
    templates = Templates("new", project.config.templates)
    started = body_text(op, op.rule.text, project, templates, written=written)
    return _NOTE.sub("", text) == format_python(file.name, started)


def _mutates(op: OpDef, written: Sequence[str]) -> str | None:
    """An op with no outputs writes some argument, which is most often its first."""
    if not written and not op.outputs:
        written = [arg.name for arg in op.tensors[:1]]
    return literal(list(written)) if written else None


def _elementwise(op: OpDef) -> str:
    sides = (op.tensors, op.outputs)
    terms = (("*..." if a.type.is_list else "..." for a in side) for side in sides)
    return "->".join(map(",".join, terms))


def _tensor_parameters(op: OpDef) -> list[str]:
    """A parameter that ends in ``_grad`` binds to an output's gradient: no other may."""
    parameters = []
    for arg, role in zip(op.tensors, op.to_runtime().argument_roles(), strict=True):
        is_gradient = role is not None and role.kind == "output_grad"
        misleads = op.forward and arg.name.endswith("_grad") and not is_gradient
        parameters.append(
            _parameter(arg._replace(name=f"{arg.name}_") if misleads else arg)
        )
    return parameters


def _tensor_shape(op: OpDef) -> tuple[bool, ...]:
    return tuple(arg.is_list for arg in op.to_runtime().tensors)


def _parameter(arg: Argument) -> str:
    return f"{python_name(arg.name)}: {annotation(arg)}"


def samples_text(op: OpDef, templates: Templates) -> str:
    arguments = placeholder_call(op)
    parameters = [python_name(arg.name) for arg in op.args]
    return templates.render(
        "samples.py.jinja",
        op=op,
        parameters=parameters,
        arguments=arguments,
        given=placeholder_answer(op),
    )


def create(files: dict[Path, str]) -> None:
    """Create all the files or none."""
    for file in filter(os.path.lexists, files):
        raise InputError.at(Location(str(file)), "this file exists: move it away")
    write_all({file: text.encode() for file, text in files.items()})
