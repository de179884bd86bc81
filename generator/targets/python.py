"""The Python target: stubs, the registry, test skeletons and a page of ops."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from spmd.core.literals import literal
from spmd.core.signature import python_name

from ..bodies import SHIPPED_RULES
from ..diagnostics import InputError
from ..findings import body_problems
from ..model import Argument, OpDef
from ..project import Project
from ..renderer import Templates
from . import TargetOutput
from .formatter import format_python
from .python_syntax import (
    WIDTH,
    annotation,
    bracketed,
    function_name,
    long_string,
    module_name,
)

_ROWS = {
    "registry.py": re.compile(rb'(?m)^    "(\w+)": Entry\("(\w+)", "\w+"[^#\n]*$'),
    "OPS.md": re.compile(rb"(?m)^\| `.*"),
}
_AMBIGUOUS_NAMES = {"l", "O", "I"}  # to linters
_NEEDED_MODULES = {
    "spmd",
    "generator",
    "black",
    "jinja2",
    "numpy",
    "pytest",
    "rich",
    "yaml",
}


class Stub(NamedTuple):
    """What stub.py.jinja lays out. Each string is ready Python."""

    standard_imports: list[str]
    runtime_names: str
    op_names: str
    has_ambiguous_name: bool
    constant: str
    op_arguments: list[str]
    definition: str
    call: str


def build(project: Project) -> TargetOutput:
    _refuse_shadowing(project.config.out)
    templates = Templates("python", project.config.templates)
    files = {
        **_render_skeletons(project, templates),
        "OPS.md": _render_page(project, templates),
        ".gitattributes": templates.render("gitattributes.jinja"),
        **render_package(project, templates),
    }
    patterns = ("stubs/*.py", "tests/*.py")
    problems = body_problems(project)
    return TargetOutput(
        files,
        patterns,
        problems,
        format_python if project.config.templates else _format_if_needed,
        templates.unused(),
        _ROWS,
        ("tests/test_",),
    )


def _format_if_needed(path: str, text: str) -> str:
    """The shipped templates lay code out as black does, but for long lines and escapes."""
    lines = [] if path == "registry.py" else text.splitlines()  # it has "fmt: off"
    is_plain = all(len(line) <= WIDTH for line in lines) and "\\" not in text
    return text if is_plain else format_python(path, text)


def _refuse_shadowing(out: Path) -> None:
    """``python -m`` looks in the working folder first, so such a package breaks it."""
    parent, name = os.path.split(os.path.abspath(out))
    if parent == os.getcwd() and name in _NEEDED_MODULES | sys.stdlib_module_names:
        message = f"a package in '{out}' would hide the module {name}"
        raise InputError.at(None, f"{message}: choose another --out")


def render_package(
    project: Project, templates: Templates | None = None
) -> dict[str, str]:
    """The files that ``get_rule`` needs. The registry follows the stubs that it names."""
    templates = templates or Templates("python", project.config.templates)
    rules = _rules_from("stubs", project)
    files = {"stubs/__init__.py": ""}
    for name, op in project.ruled.items():
        files[f"stubs/{module_name(name)}.py"] = templates.render(
            "stub.py.jinja", op=op, stub=_stub(op, _body_arguments(op, project, rules))
        )
    entries = {name: _entry(op, project) for name, op in project.ruled.items()}
    files["registry.py"] = templates.render("registry.py.jinja", entries=entries)
    files["__init__.py"] = templates.render("__init__.py.jinja")
    return files


def _render_skeletons(project: Project, templates: Templates) -> dict[str, str]:
    rules = _rules_from("tests", project)
    package = templates.render("tests.py.jinja", rules=rules and literal(rules))
    files = {"tests/__init__.py": package}
    for name, op in project.ruled.items():
        path = f"tests/test_{module_name(name)}.py"
        files[path] = templates.render("test.py.jinja", op=op)
    return files


def _stub(op: OpDef, body_arguments: list[str]) -> Stub:
    assert op.rule
    names = [python_name(arg.name) for arg in op.args]
    function = function_name(op.name)
    constant = "OP"
    while constant in (*names, function):
        constant += "_"

    signature = op.to_runtime()
    op_arguments = [long_string(str(signature))]
    if signature.forward:
        op_arguments.append(long_string(str(signature.forward), "forward"))
    op_arguments += [long_string(op.rule.text, "rule"), *body_arguments]
    if pairs := [f"{literal(k)}: {literal(v)}" for k, v in op.renamed.items()]:
        op_arguments.append(bracketed("attrs={", pairs, "},", depth=1)[:-1])

    defaults = _defaults(op.args)
    parameters = [_parameter(*pair) for pair in zip(op.args, defaults, strict=True)]
    imports = []
    if any(arg.type.is_list for arg in op.args):
        imports.append("from collections.abc import Sequence")
    return Stub(
        standard_imports=imports,
        runtime_names="Result, TensorSpec" if signature.tensors else "Result",
        op_names="REQUIRED, Op" if "REQUIRED" in defaults else "Op",
        has_ambiguous_name=not _AMBIGUOUS_NAMES.isdisjoint([*names, function]),
        constant=constant,
        op_arguments=op_arguments,
        definition=bracketed(f"def {function}(", parameters, ") -> Result:"),
        call=bracketed(f"return {constant}.infer(", names, ")", depth=1),
    )


def _defaults(args: tuple[Argument, ...]) -> list[str | None]:
    """Python wants a default for every parameter after the first that has one."""
    required = [i for i, arg in enumerate(args) if not (arg.default or arg.optional)]
    last_required = max(required, default=-1)
    defaults: list[str | None] = []
    for position, arg in enumerate(args):
        after_default = any(defaults[-1:])
        if arg.default:
            defaults.append(literal(arg.default.value))
        elif arg.optional and (after_default or position > last_required):
            defaults.append("None")
        else:
            defaults.append("REQUIRED" if after_default else None)
    return defaults


def _parameter(arg: Argument, default: str | None) -> str:
    head = f"{python_name(arg.name)}: {annotation(arg)}"
    if arg.default and isinstance(items := arg.default.value, tuple) and len(items) > 1:
        # The tail carries the parameter's comma, so that the width counts it.
        return bracketed(f"{head} = (", list(map(literal, items)), "),", depth=1)[:-1]
    return f"{head} = {default}" if default else head


def _body_arguments(op: OpDef, project: Project, rules: str | None) -> list[str]:
    """The arguments of the runtime's Op that say where the body is."""
    if op.name in project.misfits:
        return [long_string(project.misfits[op.name], "misfit")]
    assert op.rule
    body = project.bodies.get(
        op.rule.text
    )  # a placeholder too, so that filling it in works
    if body is None:
        return []
    if body.shipped:
        module = Path(body.place.file).relative_to(SHIPPED_RULES).with_suffix("")
        return [long_string(".".join(("spmd.rules", *module.parts)), "body")]
    assert rules and project.config.rules
    file = _portable(Path(body.place.file).relative_to(project.config.rules))
    return [long_string(file, "body"), long_string(rules, "rules"), "origin=__file__"]


def _rules_from(subfolder: str, project: Project) -> str | None:
    """The way to the user's rules. Links are resolved, since ``..`` does not undo one."""
    config = project.config
    if config.rules is None or not project.has_own_code:
        return None
    start = os.path.realpath(config.out / subfolder)
    return _portable(Path(os.path.relpath(os.path.realpath(config.rules), start)))


def _portable(path: Path) -> str:
    """The same text under any locale."""
    return os.fsencode(path.as_posix()).decode("utf-8", "surrogateescape")


def _entry(op: OpDef, project: Project) -> str:
    """The arguments of the op's Entry. A link is left out if it leads to no rule."""
    assert op.rule
    gradient = project.gradient_of(op)
    links = {
        "forward": op.forward and op.forward.name,
        "backward": gradient and gradient.name,
    }
    arguments = [literal(op.rule.text), literal(op.kind)]
    arguments += [f'{key}="{to}"' for key, to in links.items() if to in project.ruled]
    stub = f"{module_name(op.name)}.{function_name(op.name)}"
    if stub != f"{op.name}.{op.name}":
        arguments.append(f"stub={literal(stub)}")
    arguments.append(f'body="{project.state_of(op)}"')
    if project.is_excused(op):
        arguments.append("excused=True")
    return ", ".join(arguments)


def _render_page(project: Project, templates: Templates) -> str:
    """A template gets ``ops``, with cells for each op, and ``rows``, for each pair."""
    ops = []
    for op in project.ruled.values():
        gradient, samples = project.gradient_of(op), "yes"
        if not op.takes_tensors:
            samples = "needs none"
        elif project.lacks_samples(op):
            samples = "excused" if project.is_excused(op) else "missing"
        state = project.state_of(op)
        ops.append([*_page_cells(op), state, samples, _page_cells(gradient)[0]])
    pairs = project.pairs()
    rows = [[*_page_cells(op), *_page_cells(gradient)] for op, gradient in pairs]
    return templates.render("OPS.md.jinja", ops=ops, rows=rows)


def _page_cells(op: OpDef | None) -> tuple[str, str]:
    if op is None:
        return "", ""
    return f"`{op.name}`", f"`{op.rule.text}`" if op.rule else "none"
