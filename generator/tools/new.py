"""Start an op's body and its samples in the rules folder."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from spmd.core.signature import python_name

from ..bodies import SAMPLES_SUFFIX
from ..config import DEFAULT_RULES, Config
from ..diagnostics import InputError, printable, suggest
from ..model import Argument, Location, Op
from ..project import Project, load_project
from ..targets.formatting import format_python
from ..targets.spelling import MODULE_GLOBALS, annotation, function_name, module_name
from ..templating import Templates
from . import from_kernel

_BODY_GLOBALS = MODULE_GLOBALS | {"MissingBodyError", "Notation", "notation", "rule"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", help="an op that names an spmd_rule")
    parser.add_argument(
        "--samples",
        action="store_true",
        help="start only the samples, and keep the body that serves the op",
    )
    parser.add_argument(
        "--kernel",
        metavar="MODULE:NAME",
        help="start the YAML entry, if there is none, and samples that call this kernel",
    )
    parser.epilog = (
        "examples:\n"
        "  spmdgen new roi_align\n"
        "  spmdgen new rms_norm --kernel kernels:rms_norm"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    folder = config.rules or DEFAULT_RULES
    if args.kernel:
        from_kernel.run(args.op, args.kernel, config, args.github)
        return 0
    # A new body is for the rule that the entry names, not for one that it borrows.
    config = replace(config, catalogue=config.catalogue and args.samples)
    project = load_project(replace(config, rules=folder if folder.exists() else None))
    op, rule = _find(args.op, project)
    templates = Templates("new", config.templates)
    stem = module_name(op.name)
    samples = folder / f"{stem}{SAMPLES_SUFFIX}"
    obstacle = _why_no_samples(op, project, samples)
    files = {}
    if not args.samples:
        if (body := project.bodies.get(rule)) and not body.shipped:
            hint = "" if obstacle else "; add --samples to start only the samples"
            raise InputError.at(body.place, f"'{rule}' already has a body{hint}")
        files[folder / f"{stem}.py"] = _body(op, rule, project, templates)
    elif obstacle:
        raise InputError.at(None, obstacle)
    if not obstacle:
        files[samples] = _samples(op, templates)
    _create({file: format_python(file.name, text) for file, text in files.items()})

    for file in files:
        print(printable(f"started {file}"))
    if rule in project.bodies and not args.samples:
        print(f"the body replaces the shipped one for every op that names {rule}")
        print("if you want only the samples, delete it (--samples leaves it out)")
    print(f"fill in, then run `spmdgen` and `spmdgen verify {op.name}`")
    gradient = project.gradient_of(op)
    if gradient and gradient.rule and gradient.rule.text not in (rule, *project.bodies):
        print(f"its gradient has no body yet: `spmdgen new {gradient.name}`")
    return 0


def _find(name: str, project: Project) -> tuple[Op, str]:
    """The op and its rule."""
    op = project.ops.get(name)
    if op is None:
        hint = suggest(name, project.ops)
        if users := _users(name, project):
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


def _users(rule: str, project: Project) -> list[Op]:
    return [op for op in project.ruled.values() if op.rule and op.rule.text == rule]


def _why_no_samples(op: Op, project: Project, file: Path) -> str | None:
    if op.forward:
        return f"'{op.name}' takes its samples from its forward op, '{op.forward.name}'"
    if not op.takes_tensors:
        return f"'{op.name}' takes no tensor, so there is nothing to shard"
    place = project.samples.get(op.name)
    if place and Path(place.file).is_relative_to(file.parent):
        return f"'{op.name}' already has samples at {place}"
    return f"'{file}' exists already" if file.exists() else None


def _body(op: Op, rule: str, project: Project, templates: Templates) -> str:
    """A body must fit every op that names its rule, so it takes what they share."""
    users = _users(rule, project)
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
        function=function_name(op.name, _BODY_GLOBALS),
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


def _samples(op: Op, templates: Templates) -> str:
    arguments = from_kernel.placeholder_call(op)
    parameters = [python_name(arg.name) for arg in op.args]
    return templates.render(
        "samples.py.jinja",
        op=op,
        parameters=parameters,
        arguments=arguments,
        given=from_kernel.placeholder_answer(op),
    )


def _create(files: dict[Path, str]) -> None:
    """Create all the files or none."""
    created: list[Path] = []
    for file, text in files.items():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with open(file, "x", encoding="utf-8") as stream:
                created.append(file)
                stream.write(text)
        except OSError as error:
            for ours in created:
                ours.unlink()
            message = f"cannot create this file: {error.strerror}"
            raise InputError.at(Location(str(file)), message) from None
