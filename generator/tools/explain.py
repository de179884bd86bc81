"""``explain``: show one inference, or an op's signature, rule and body."""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import spmd
from spmd.core.signature import Signature
from spmd.op import Op, Rule, op_of

from ..config import DEFAULTS, Config
from ..diagnostics import InputError, suggest
from ..model import Location
from ..project import load_project
from ..reader.signatures import format_args, format_outputs
from .explaining.inference import Inference, infer
from .explaining.page import print_facts, print_inference
from .live_rules import load_rules
from .spec_text import format_attribute, format_mesh, parse_named_mesh

_EPILOG = """\
tensors:
  x=64x32             replicated           x=scalar     no dimensions
  x=64x32:0,-1        rows cut over 0      x=?x32       an unknown size
  x=64x32:0+1,-1      over 0, then 1       x=4 x=6:0    a list
  x=64x32:0,-1:sum@1  and a pending sum    x=none       an absent optional

examples:
  spmdgen explain matmul
  spmdgen explain matmul x=64x32:0,1 y=32x48:1,-1 --mesh 2x2
  spmdgen explain sum x=8x6:dp,tp axis=1 keepdim=true --mesh dp=2,tp=3
  spmdgen explain matmul x=64x32 y=32x48 --want out=:0,1 --mesh 2x2"""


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
    print_facts([*subject.facts, ("notation", inference.notation), ("mesh", mesh)])
    print_inference(inference)
    return 0


def _has_no_project(args: argparse.Namespace, config: Config) -> bool:
    is_default = config == Config(DEFAULTS.ops) and not args.ops
    return is_default and not config.ops[0].exists()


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
            raise InputError(alone.body_problems("error"))
        rule: Rule = stack.enter_context(load_rules(alone)).get_rule(name)
        return rule

    facts = [("op", f"{name}{format_args(op.args)} -> {format_outputs(op.outputs)}")]
    if optional := [a.name for a in (*op.args, *op.outputs) if a.optional]:
        facts.append(("optional", ", ".join(optional)))
    facts += [("defined", _line(op.place)), *_forward(op.to_runtime())]
    facts.append(("rule", op.rule.text if op.rule else "none"))
    if body is not None:
        facts.append(("body", _line(body.place)))
    elif name in project.misfits:
        facts.append(("body", f"the shipped one does not fit: {project.misfits[name]}"))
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
    facts = [("op", _with_defaults(op)), *_forward(op.signature)]
    facts += [("rule", op.rule), ("body", _line(body))]
    return _Subject(facts, body, lambda: rule)


def _with_defaults(op: Op) -> str:
    defaults = {k: f" = {format_attribute(v)}" for k, v in op.defaults.items()}
    args = ", ".join(f"{a}{defaults.get(a.name, '')}" for a in op.signature.args)
    return f"{op.name}({args}) -> {', '.join(map(str, op.signature.outputs))}"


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
