"""``explain``: show one inference, or an op's signature, rule and body."""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import spmd
from spmd.core.signature import Signature
from spmd.core.text import format_attribute, format_mesh
from spmd.op import Op, Rule, op_of

from ... import terminal
from ...config import DEFAULTS, PYPROJECT, Config
from ...diagnostics import Diagnostics, InputError, suggest
from ...findings import missing_body
from ...model import Location
from ...project import load_project
from ...reader.signatures import format_args, format_outputs
from ..live_rules import load_rules
from ..spec_text import parse_named_mesh
from .inference import Inference, infer
from .page import print_facts, print_inference

_EPILOG = """\
tensors: a shape, then for each mesh dimension R (replicated), S0 (shards dimension 0)
or P(sum) (partial)
  'x=[64,32] S0,P(sum)'     on a mesh of two dimensions
  'x=[64,32]'               replicated          'x=[]'     no dimensions
  'x=([4] S0, [6] R)'       a list              'x=[?,32]' an unknown size
  x=64x32:0,-1:sum@1        by dims_mapping     x=none     an absent optional

examples:
  spmdgen explain matmul
  spmdgen explain matmul 'x=[64,32] S0,S1' 'y=[32,48] R,S0' --mesh 2x2
  spmdgen explain sum 'x=[8,6] S0,S1' axis=1 keepdim=true --mesh dp=2,tp=3
  spmdgen explain matmul x=64x32 y=32x48 --want out=S0,S1 --mesh 2x2"""


class _Subject(NamedTuple):
    """An op of the project or of the catalogue. ``load`` imports its stub."""

    facts: list[tuple[str, str]]
    body: Location | None
    load: Callable[[], Rule]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("name", metavar="OP", help="a forward or backward op")
    add(
        "words",
        nargs="*",
        default=[],
        metavar="NAME=VALUE",
        help="tensors and attributes; with none, show the signature, rule and body",
    )
    add("--mesh", type=parse_named_mesh, metavar="2x2", help="or with names: dp=2,tp=4")
    add(
        "--want",
        action="append",
        default=[],
        metavar="OUTPUT=TENSOR",
        help="infer in reverse, from this output; its shape may be left out",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    with ExitStack() as stack:
        if _has_no_project(args, config):
            _warn_of_a_project_above(args.github)
            subject = _shipped(args.name)
        else:
            subject = _of_project(args.name, config, stack)
        if not args.words and not args.want:
            print_facts(subject.facts)
            return 0
        if args.mesh is None:
            raise InputError.at(None, "a call needs a mesh, as in --mesh 2x2")
        inference = _inferred(subject, args)
    mesh = f"{format_mesh(args.mesh)}, with devices numbered row by row"
    print_facts([*subject.facts, *inference.facts, ("mesh", mesh)])
    print_inference(inference)
    return 0


def _has_no_project(args: argparse.Namespace, config: Config) -> bool:
    is_default = (
        config == Config(DEFAULTS.ops, catalogue=config.catalogue) and not args.ops
    )
    return is_default and not config.ops[0].exists()


def _warn_of_a_project_above(github: bool) -> None:
    folder = next(filter(_holds_a_project, Path.cwd().parents), None)
    if folder is not None:
        diagnostics = Diagnostics()
        diagnostics.warning(
            None,
            f"this reads the shipped catalogue, and not the project in {folder}:"
            " run explain there to use its ops and rules",
        )
        terminal.print_diagnostics(diagnostics.items, github)


def _holds_a_project(folder: Path) -> bool:
    with suppress(OSError):
        if (folder / DEFAULTS.ops[0]).is_file():
            return True
        return b"tool.spmdgen" in (folder / PYPROJECT).read_bytes()
    return False


def _of_project(name: str, config: Config, stack: ExitStack) -> _Subject:
    project = load_project(config)
    op = project.ops.get(name)
    if op is None:
        raise InputError.at(
            None, f"there is no op '{name}'{suggest(name, project.ops)}"
        )
    body = project.body_of(op)
    alone = replace(project, ops={name: op})  # the other stubs need not be rendered

    def load() -> Rule:
        if op.rule is None:
            raise InputError.at(op.place, f"'{name}' names no spmd_rule")
        if body is None:
            finding = missing_body(project, op, with_hint=True)
            raise InputError.at(finding.place, finding.message)
        rule: Rule = stack.enter_context(load_rules(alone)).get_rule(name)
        return rule

    facts = [("op", f"{name}{format_args(op.args)} -> {format_outputs(op.outputs)}")]
    if optional := [a.name for a in (*op.args, *op.outputs) if a.optional]:
        facts.append(("optional", ", ".join(optional)))
    facts.append(("project", str(Path.cwd())))
    facts += [("defined", _line(op.place)), *_forward(op.to_runtime())]
    facts.append(("rule", op.rule.text if op.rule else "none"))
    if body is not None:
        facts.append(("body", _line(body.place)))
    elif name in project.misfits:
        facts.append(("body", f"the shipped one does not fit: {project.misfits[name]}"))
    elif op.rule and (started := project.bodies.get(op.rule.text)):
        facts.append(("body", f"{_line(started.place)}, still a placeholder"))
    elif op.rule is not None:
        facts.append(("body", f"none: start one with `spmdgen new {name}`"))
    return _Subject(facts, body.place if body else None, load)


def _shipped(name: str) -> _Subject:
    try:
        rule = spmd.get_rule(name)
    except spmd.UnknownOpError as error:
        cause = f"there is no ops.yaml here, and the shipped catalogue has {error}"
        raise InputError.at(None, cause) from None
    op = op_of(rule)
    code = inspect.unwrap(op.bound[0]).__code__
    body = Location(code.co_filename, code.co_firstlineno)
    source = "the shipped catalogue, as there is no ops.yaml here"
    facts = [("op", _with_defaults(op)), ("project", source), *_forward(op.signature)]
    facts += [("rule", op.rule), ("body", _line(body))]
    return _Subject(facts, body, lambda: rule)


def _with_defaults(op: Op) -> str:
    defaults = {k: f" = {format_attribute(v)}" for k, v in op.defaults.items()}
    args = ", ".join(f"{a}{defaults.get(a.name, '')}" for a in op.signature.args)
    return f"{op.name}({args}) -> {', '.join(map(str, op.signature.outputs)) or '()'}"


def _forward(signature: Signature) -> list[tuple[str, str]]:
    return [("forward", signature.forward.name)] if signature.forward else []


def _line(place: Location) -> str:
    file = Path(place.file)
    if file.is_relative_to(Path.cwd()):
        file = file.relative_to(Path.cwd())
    return f"{file}:{place.line}"


def _inferred(subject: _Subject, args: argparse.Namespace) -> Inference:
    rule = subject.load()
    try:
        return infer(rule, args.mesh, args.words, args.want)
    except InputError:
        raise
    except (spmd.RuleError, spmd.MissingBodyError) as error:
        raise InputError.at(subject.body, str(error)) from None
    except spmd.SpmdError as error:
        raise InputError.at(None, str(error)) from None
    except Exception as error:  # the body's file is imported and its `local` run here
        raise InputError.at(subject.body, f"{args.name} raised {error!r}") from error
