"""The files with which an op starts: the stub of a body, and its samples."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from spmd.core.signature import python_name

from ...diagnostics import InputError, suggest
from ...files import write_all
from ...model import Argument, Location, Op
from ...project import Project
from ...renderer import Templates
from ...targets.python_syntax import MODULE_GLOBALS, annotation, function_name
from . import from_kernel

BODY_GLOBALS = MODULE_GLOBALS | {"MissingBodyError", "Notation", "notation", "rule"}


def find_op(name: str, project: Project) -> tuple[Op, str]:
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


def users_of(rule: str, project: Project) -> list[Op]:
    return [op for op in project.ruled.values() if op.rule and op.rule.text == rule]


def why_no_samples(op: Op, project: Project, file: Path) -> str | None:
    if op.forward:
        return f"'{op.name}' takes its samples from its forward op, '{op.forward.name}'"
    if not op.takes_tensors:
        return f"'{op.name}' takes no tensor, so there is nothing to shard"
    place = project.samples.get(op.name)
    if place and Path(place.file).is_relative_to(file.parent):
        return f"'{op.name}' already has samples at {place}"
    return f"'{file}' exists already" if file.exists() else None


def body_text(
    op: Op, rule: str, project: Project, templates: Templates, notes: Sequence[str] = ()
) -> str:
    """A body must fit every op that names its rule, so it takes what they share."""
    users = users_of(rule, project)
    shared = set.intersection(*({a.name for a in _attributes(o)} for o in users))
    attributes = [_parameter(arg) for arg in _attributes(op) if arg.name in shared]
    tensors = _tensor_parameters(op)
    if all(_tensor_parameters(other) == tensors for other in users) or (
        not any(other.forward for other in users)
        and len({_tensor_shape(other) for other in users}) == 1
    ):
        parameters = [*tensors, *["/"] * bool(tensors), *["*"] * bool(attributes)]
    else:
        parameters = ["*tensors: TensorSpec"]
    parameters += attributes
    return templates.render(
        "body.py.jinja",
        op=op,
        rule=rule,
        function=function_name(op.name, BODY_GLOBALS),
        notes=notes,
        parameters=parameters,
        takes_list=any("Sequence[" in parameter for parameter in parameters),
    )


def _tensor_parameters(op: Op) -> list[str]:
    """A parameter that ends in ``_grad`` binds to an output's gradient: no other may."""
    tensors = [arg for arg in op.args if arg.type.base == "Tensor"]
    parameters = []
    for arg, role in zip(tensors, op.to_runtime().argument_roles(), strict=True):
        is_gradient = role is not None and role.kind == "output_grad"
        misleads = op.forward and arg.name.endswith("_grad") and not is_gradient
        parameters.append(
            _parameter(arg._replace(name=f"{arg.name}_") if misleads else arg)
        )
    return parameters


def _tensor_shape(op: Op) -> tuple[bool, ...]:
    return tuple(arg.is_list for arg in op.to_runtime().tensors)


def _attributes(op: Op) -> list[Argument]:
    return [arg for arg in op.args if arg.type.base != "Tensor"]


def _parameter(arg: Argument) -> str:
    return f"{python_name(arg.name)}: {annotation(arg)}"


def samples_text(op: Op, templates: Templates) -> str:
    arguments = from_kernel.placeholder_call(op)
    parameters = [python_name(arg.name) for arg in op.args]
    return templates.render(
        "samples.py.jinja",
        op=op,
        parameters=parameters,
        arguments=arguments,
        given=from_kernel.placeholder_answer(op),
    )


def create(files: dict[Path, str]) -> None:
    """Create all the files or none."""
    for file in filter(os.path.lexists, files):
        raise InputError.at(Location(str(file)), "this file exists: move it away")
    write_all({file: text.encode() for file, text in files.items()})
