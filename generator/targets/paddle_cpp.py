"""The paddle-cpp target: the declarations and lists around hand-written C++ rules."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ..diagnostics import Diagnostic, InputError
from ..model import Argument, OpDef
from ..project import Project
from ..renderer import Templates
from . import TargetOutput
from .python_syntax import module_name

_ROWS = {
    "rules.h": re.compile(rb'(?m)^#include "declarations/(\w+)\.h"'),
    "rules.cc": re.compile(rb"(?m)^PD_REGISTER_SPMD_RULE\(.*\);"),
    "tests.cmake": re.compile(rb"(?m)^    test_\w+_rule\b"),
}
_WIDTH = 80  # Paddle's
_TENSORS = ("const DistMetaTensor&", "const std::vector<DistMetaTensor>&")
_ELEMENTS = {"Tensor": "DistMetaTensor", "str": "std::string"}
_BY_REFERENCE = ("DistMetaTensor", "std::", "Scalar", "Place")
# The attribute types that PD_INFER_SPMD can unpack from whatever Python passes. It takes
# an int64_t and a float too, but Python's 1 comes as an int, which it casts to neither.
_NATIVE = {
    *("bool", "int", "DataType", "const std::string&"),
    *("const std::vector<int>&", "const std::vector<int64_t>&"),
}
# Keywords, and the lower-case macros of the standard library and the compiler.
_RESERVED = re.compile(
    """
    alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|class
    |compl|concept|const|consteval|constexpr|constinit|const_cast|continue|co_await
    |co_return|co_yield|decltype|default|delete|do|double|dynamic_cast|else|enum|explicit
    |export|extern|false|float|for|friend|goto|if|inline|int|long|mutable|namespace|new
    |noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|register
    |reinterpret_cast|requires|return|short|signed|sizeof|static|static_assert|static_cast
    |struct|switch|template|this|thread_local|throw|true|try|typedef|typeid|typename|typeof
    |union|unsigned|using|virtual|void|volatile|while|xor|xor_eq
    |errno|linux|unix|stdin|stdout|stderr|std|\\w+_t
    """,
    re.VERBOSE,
)


class CppParameter(NamedTuple):
    type: str
    name: str


def build(project: Project) -> TargetOutput:
    _refuse_reserved_rules(project)
    templates = Templates("paddle-cpp", project.config.templates)
    overloads: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for op in project.ruled.values():
        overloads[_rule(op)].add(_types(op))

    files: dict[str, str] = {}
    registered: dict[str, list[str]] = {}
    for op, gradient in project.pairs():
        ruled = [each for each in (op, gradient) if each and each.rule]
        files[f"declarations/{module_name(op.name)}.h"] = templates.render(
            "declarations.h.jinja", op=op, declarations=list(map(_declaration, ruled))
        )
        entry_points = [_entry_point(each, overloads) for each in ruled]
        if op.rule:
            registered[op.name] = entry_points
        else:  # the table has no place for a gradient rule alone but under its own name
            registered.setdefault(ruled[0].name, entry_points)
    registered = dict(sorted(registered.items()))
    headers = sorted(files)
    files["adapter.h"] = templates.render("adapter.h.jinja")
    files["rules.h"] = templates.render("rules.h.jinja", headers=headers)
    files["rules.cc"] = templates.render("rules.cc.jinja", registered=registered)
    files["tests.cmake"] = templates.render("tests.cmake.jinja", ops=list(registered))
    return TargetOutput(
        files, ("declarations/*.h",), (), warnings=templates.unused(), rows=_ROWS
    )


def _refuse_reserved_rules(project: Project) -> None:
    errors = [
        Diagnostic("error", op.rule.place, f"'{op.rule.text}' is reserved in C++")
        for op in project.ruled.values()
        if op.rule and _RESERVED.fullmatch(op.rule.text)
    ]
    if errors:
        raise InputError(errors)


def _rule(op: OpDef) -> str:
    assert op.rule
    return op.rule.text


def _parameters(op: OpDef) -> list[CppParameter]:
    """What Paddle's generated API passes: ``kernel.param``, or else every argument."""
    args = {arg.name: CppParameter(_type(arg), _name(arg.name)) for arg in op.args}
    words = args if op.kernel_params is None else op.kernel_params
    parameters: list[CppParameter] = []
    for word in words:
        parameter = args.get(word) or CppParameter(_constant_type(word), "/*constant*/")
        repeated = parameter in parameters and word in args
        parameters.append(
            parameter._replace(name=f"/*{word}*/") if repeated else parameter
        )
    return parameters


def _types(op: OpDef) -> tuple[str, ...]:
    return tuple(parameter.type for parameter in _parameters(op))


def _type(arg: Argument) -> str:
    word = re.split(r"[(\[]", arg.type.spelling)[0]
    # The API unwraps an IntArray before it calls the rule.
    text = "int64_t" if word == "IntArray" else _ELEMENTS.get(word, word)
    if arg.type.is_list:
        text = f"std::vector<{text}>"
    return f"const {text}&" if text.startswith(_BY_REFERENCE) else text


def _constant_type(word: str) -> str:
    """A word of ``kernel.param`` that names no argument is passed as a literal."""
    if word in ("true", "false"):
        return "bool"
    if re.fullmatch(r"-?\d+", word):
        return "int"
    return "double" if re.fullmatch(r"-?\d*\.\d+", word) else "const std::string&"


def _name(name: str) -> str:
    """A declaration needs no names, so one that C++ might misread becomes a comment."""
    plain = re.fullmatch(r"[a-z]\w*", name) and not _RESERVED.fullmatch(name)
    return name if plain else f"/*{name}*/"


def _declaration(op: OpDef) -> str:
    head = f"SpmdInfo {_rule(op)}("
    parameters = [" ".join(parameter) for parameter in _parameters(op)]
    if len(line := f"{head}{', '.join(parameters)});") <= _WIDTH:
        return line
    return head + ",".join(f"\n    {parameter}" for parameter in parameters) + ");"


def _entry_point(op: OpDef, overloads: Mapping[str, set[tuple[str, ...]]]) -> str:
    """Paddle's own macro where it serves, and otherwise the adapter."""
    rule, types = _rule(op), _types(op)
    tensors = sum(text in _TENSORS for text in types)
    if len(overloads[rule]) == 1 and _NATIVE.issuperset(types[tensors:]):
        return f"PD_INFER_SPMD(phi::distributed::{rule})"
    return f"spmdgen::Adapter<{', '.join(types)}>::Call<phi::distributed::{rule}>"
