"""The text of a samples file that calls a kernel."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from spmd.core.signature import python_name

from ...diagnostics import InputError
from ...model import Argument, OpDef
from ...renderer import Templates
from .kernels import NO_DEFAULT, KernelDeclaration

_PLACEHOLDERS = {
    "Tensor": "floats(4, 6)",
    "bool": "False",
    "int": "1",
    "str": '""',
    "DataType": '"float32"',
    "Place": "None",
}
_TENSOR_TYPES = {"torch": "torch.Tensor", "jax": "jax.Array", "paddle": "paddle.Tensor"}
_TYPED_TENSOR = re.compile(r"\b(Bool|Byte|Char|Short|Int|Long)Tensor\b")
_GLOBALS = {
    *("answer", "answers", "call", "calls", "expected"),
    *("bools", "floats", "ints", "kernel_of", "samples"),
}


def placeholder_call(op: OpDef, types: Mapping[str, str] | None = None) -> list[str]:
    """A first sample's arguments, for the user to edit. ``types`` are the annotations."""
    arguments, by_name = [], False
    for arg in op.args:
        by_name = by_name or arg.type.base != "Tensor"
        if arg.default is None:
            value = _PLACEHOLDERS.get(arg.type.base, "1.0")
            if typed := _TYPED_TENSOR.search((types or {}).get(arg.name, "")):
                value = "bools(4, 6)" if typed[1] == "Bool" else "ints(4, 6, high=4)"
            value = f"[{value}]" if arg.type.is_list else value
            value = "None" if arg.optional and arg.type.base != "Tensor" else value
            arguments.append(f"{python_name(arg.name)}={value}" if by_name else value)
    return arguments


def helpers_for(arguments: Sequence[str]) -> list[str]:
    """What a samples file with this call imports from ``spmd.verify``."""
    recipes = re.findall(r"\b(bools|floats|ints)\(", " ".join(arguments))
    return sorted({"answer", "answers", "call", "samples", *recipes})


def placeholder_answer(op: OpDef) -> str:
    """The same call as a stated answer spells it, with its first tensor sharded."""
    named, placement = [], "S0"
    for arg in op.args:
        if arg.type.base == "Tensor":
            value, placement = f"[4,6] {placement}", "R"
            named.append(f"{arg.name}={f'({value})' if arg.type.is_list else value}")
        elif arg.default is None and not arg.optional:
            value = _PLACEHOLDERS.get(arg.type.base, "1.0").replace('"', "'")
            named.append(f"{arg.name}={f'[{value}]' if arg.type.is_list else value}")
    return ", ".join(named)


def render_samples(op: OpDef, kernel: KernelDeclaration, templates: Templates) -> str:
    """A kernel gets the op's arguments by position, so one that wants others is wrapped."""
    framework = kernel.framework
    statement, expression = kernel.imports, kernel.expression
    names = [python_name(arg.name) for arg in op.args]
    head = expression.partition(".")[0]
    if head in {*_GLOBALS, *names, "kernel"} and kernel.imports.startswith("from"):
        statement, expression = f"{statement} as _{head}", f"_{expression}"
    passed = _passed(op, kernel, framework)
    is_hidden = framework is not None and not kernel.shows_framework
    is_wrapped = passed != names or op.forward is not None or is_hidden
    arguments = placeholder_call(op, {p.name: p.type for p in kernel.parameters})
    helpers = "kernel_of" if op.forward else ", ".join(helpers_for(arguments))
    installed = {f"from spmd.verify import {helpers}"}
    if is_wrapped and framework:
        installed.add(f"import {framework}")
    package = statement.split()[1].partition(".")[0]
    is_own = os.path.isdir(package) or os.path.isfile(f"{package}.py")
    if not is_own:
        installed.add(statement)
    return templates.render(
        "kernel_samples.py.jinja",
        op=op,
        imports=sorted(installed, key=lambda line: (line.startswith("from"), line)),
        own_import=statement if is_own else None,
        kernel=expression,
        parameters=[_parameter(arg, framework) for arg in op.args],
        passed=passed if is_wrapped else None,
        arguments=arguments,
        given=placeholder_answer(op),
    )


def _parameter(arg: Argument, framework: str | None) -> str:
    name = python_name(arg.name)
    if arg.type.base != "Tensor" or framework is None:
        return name
    type_ = _TENSOR_TYPES[framework]
    type_ = f"list[{type_}]" if arg.type.is_list else type_
    return f"{name}: {type_} | None" if arg.optional else f"{name}: {type_}"


def _passed(op: OpDef, kernel: KernelDeclaration, framework: str | None) -> list[str]:
    """What the kernel is called with. Arguments match by name, and the others in order."""
    by_name = {python_name(arg.name): arg for arg in op.args}
    own = {python_name(parameter.name) for parameter in kernel.parameters}
    unmatched = [arg for name, arg in by_name.items() if name not in own]
    passed, by_keyword = [], False
    for parameter in kernel.parameters:
        arg = by_name.get(python_name(parameter.name))
        arg = arg or (unmatched.pop(0) if unmatched else None)
        if arg is None and parameter.default is NO_DEFAULT:
            message = f"the kernel needs '{parameter.name}', which '{op.name}' lacks"
            raise InputError.at(op.place, message)
        by_keyword = by_keyword or parameter.by_keyword or arg is None
        if arg is None:
            continue
        value = python_name(arg.name)
        if arg.type.base == "DataType" and framework == "torch":
            value = f"{value} and getattr(torch, {value})"
        if by_keyword and python_name(parameter.name) != parameter.name:
            passed.append(f"**{{{parameter.name!r}: {value}}}")
        else:
            passed.append(f"{parameter.name}={value}" if by_keyword else value)
    if unmatched:
        message = f"the kernel does not take '{unmatched[0].name}' of '{op.name}'"
        raise InputError.at(unmatched[0].place, message)
    return passed
