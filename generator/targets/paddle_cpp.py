"""The paddle-cpp target: C++ declarations and lists, and stubs that ask Python bodies."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..diagnostics import Diagnostic, InputError, suggest
from ..model import Argument, OpDef
from ..project import Project
from ..renderer import Templates
from . import TargetOutput
from .python_syntax import module_name

_ROWS = {
    "rules.h": re.compile(rb'(?m)^#include "declarations/(\w+)\.h"'),
    "rules.cc": re.compile(rb"(?m)^PD_REGISTER_SPMD_RULE\(.*\);"),
    "bodies.cc": re.compile(rb"(?m)^SPMDGEN_BODY .*\}"),
    "tests.cmake": re.compile(rb"(?m)^    test_\w+_rule\b"),
}
_PATTERNS = ("declarations/*.h", "bodies.cc", "bridge.h", "test_*_rule.py")
_WIDTH = 80  # Paddle's
_TENSORS = ("const DistMetaTensor&", "const std::vector<DistMetaTensor>&")
_ELEMENTS = {"Tensor": "DistMetaTensor", "str": "std::string"}
_SAME_TYPES = {"long": "int64_t", "size_t": "uint64_t"}  # so no two overloads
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


Pair = tuple[OpDef, OpDef | None]  # an op and its gradient
# By rule name and parameter types: the ops that the C++ function serves.
Functions = Mapping[str, Mapping[tuple[str, ...], Sequence[OpDef]]]


def build(
    project: Project, only: Sequence[str] = (), package: str | None = None
) -> TargetOutput:
    """``only`` names the ops to write, and ``package`` has the rules that stubs ask."""
    pairs = _selected(project, only)
    written = {op.name: op for pair in pairs for op in pair if op and op.rule}
    _refuse_reserved_rules(written.values())
    templates = Templates("paddle-cpp", project.config.templates)
    functions: dict[str, dict[tuple[str, ...], list[OpDef]]] = defaultdict(dict)
    for op in project.ruled.values():
        functions[_rule(op)].setdefault(_overload(op), []).append(op)

    files: dict[str, str] = {}
    tabled: dict[str, list[OpDef]] = {}  # for infer_forward, and for infer_backward
    for op, gradient in pairs:
        ruled = [each for each in (op, gradient) if each and each.rule]
        files[f"declarations/{module_name(op.name)}.h"] = templates.render(
            "declarations.h.jinja", op=op, declarations=list(map(_declaration, ruled))
        )
        if op.rule:
            tabled[op.name] = ruled
        else:  # the table has no place for a gradient rule alone but under its own name
            tabled.setdefault(ruled[0].name, ruled)
    tabled = dict(sorted(tabled.items()))
    entry_point = _stub_entry_point if package else _entry_point
    registered = {
        name: [entry_point(op, functions) for op in ops] for name, ops in tabled.items()
    }
    headers = sorted(files)
    files["adapter.h"] = templates.render("adapter.h.jinja")
    files["rules.h"] = templates.render("rules.h.jinja", headers=headers)
    files["rules.cc"] = templates.render(
        "rules.cc.jinja", registered=registered, package=package
    )
    files["tests.cmake"] = templates.render("tests.cmake.jinja", ops=list(registered))
    if package:
        from .paddle_tests import render_tests  # it loads the verifier

        stubs = sorted(
            {_stub(functions[_rule(op)][_overload(op)]) for op in written.values()}
        )
        files["bridge.h"] = templates.render("bridge.h.jinja", package=package)
        files["bodies.cc"] = templates.render("bodies.cc.jinja", stubs=stubs)
        files.update(render_tests(project, tabled, package, templates))
    return TargetOutput(files, _PATTERNS, (), warnings=templates.unused(), rows=_ROWS)


def _selected(project: Project, only: Sequence[str]) -> list[Pair]:
    """An op comes with its gradient, as Paddle registers the two as one rule."""
    pairs = project.pairs()
    known = {op.name for pair in pairs for op in pair if op}
    if unknown := [name for name in only if name not in known]:
        raise InputError(
            (
                Diagnostic(
                    "error", project.ops[name].place, f"'{name}' names no spmd_rule"
                )
                if name in project.ops
                else Diagnostic(
                    "error", None, f"there is no op '{name}'{suggest(name, known)}"
                )
            )
            for name in unknown
        )
    return [
        pair for pair in pairs if not only or any(op and op.name in only for op in pair)
    ]


def _refuse_reserved_rules(ops: Iterable[OpDef]) -> None:
    errors = [
        Diagnostic("error", op.rule.place, f"'{op.rule.text}' is reserved in C++")
        for op in ops
        if op.rule and _RESERVED.fullmatch(op.rule.text)
    ]
    if errors:
        raise InputError(errors)


def _rule(op: OpDef) -> str:
    assert op.rule
    return op.rule.text


def _parameters(op: OpDef) -> list[CppParameter]:
    args = {arg.name: CppParameter(_type(arg), _name(arg.name)) for arg in op.args}
    parameters: list[CppParameter] = []
    for word in op.passed:
        parameter = args.get(word) or CppParameter(_constant_type(word), "/*constant*/")
        repeated = parameter in parameters and word in args
        parameters.append(
            parameter._replace(name=f"/*{word}*/") if repeated else parameter
        )
    return parameters


def _types(op: OpDef) -> tuple[str, ...]:
    return tuple(parameter.type for parameter in _parameters(op))


def _overload(op: OpDef) -> tuple[str, ...]:
    """The parameters' types, spelt alike where C++ takes them for one."""
    return tuple(
        re.sub(r"\w+", lambda word: _SAME_TYPES.get(word[0], word[0]), text)
        for text in _types(op)
    )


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


def _stub(ops: Sequence[OpDef]) -> str:
    """The definition of a function that these ops share.

    It names each op's arguments, so that a package whose op has changed is not misread.
    """
    types = _overload(ops[0])
    parameters = ", ".join(f"{text} a{n}" for n, text in enumerate(types))
    values = "".join(f", a{n}" for n in range(len(types)))
    served = " ".join(f"{op.name}:{','.join(_passed_names(op))}" for op in ops)
    return (
        f'{_rule(ops[0])}({parameters}) {{ return spmdgen::Ask("{served}"{values}); }}'
    )


def _passed_names(op: OpDef) -> list[str]:
    """A constant has no name."""
    names = {arg.name for arg in op.args}
    return [word if word in names else "" for word in op.passed]


def _entry_point(op: OpDef, functions: Functions) -> str:
    """Paddle's own macro where it serves, and otherwise the adapter."""
    rule, types = _rule(op), _types(op)
    tensors = sum(text in _TENSORS for text in types)
    if len(functions[rule]) == 1 and _NATIVE.issuperset(types[tensors:]):
        return f"PD_INFER_SPMD(phi::distributed::{rule})"
    return _adapted(op)


def _stub_entry_point(op: OpDef, functions: Functions) -> str:
    """Never Paddle's macro: Paddle exports its expansions, which call Paddle's functions."""
    is_shared = len(functions[_rule(op)][_overload(op)]) > 1
    return f"SPMDGEN_FOR_OP({op.name}, {_adapted(op)})" if is_shared else _adapted(op)


def _adapted(op: OpDef) -> str:
    types = ", ".join(_types(op))
    return f"spmdgen::Adapter<{types}>::Call<phi::distributed::{_rule(op)}>"
