"""``new OP --kernel MODULE:NAME``: an op's YAML entry and samples, from its kernel."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from ... import terminal
from ...bodies import SAMPLES_SUFFIX
from ...config import DEFAULT_RULES, Config
from ...diagnostics import Diagnostics, InputError, printable
from ...files import check_writable, locked, write_all
from ...model import Argument, ForwardDef, Location, Name, OpDef
from ...project import Project, load_project
from ...reader import load_source
from ...reader.scanner import name_problem
from ...renderer import Templates
from ...targets.formatter import format_python
from .entries import with_entry
from .kernels import KernelDeclaration, load_kernel
from .places import file_stem
from .samples import render_samples
from .signature import arguments_of, outputs_of
from .starters import body_text, unused_rule


def run(name: str, reference: str, config: Config, github: bool = False) -> None:
    op = start(name, reference, config, github)
    if op.rule is None:
        print(f"'{name}' names no rule yet: add an 'spmd_rule' to its 'infer_meta'")
    elif op.forward:
        print(f'add "{op.rule.text}" to the @rule of the body of {op.forward.name}')
    else:
        print(f"give the samples real shapes, then run `spmdgen new {name} --discover`")


def start(
    name: str,
    reference: str,
    config: Config,
    github: bool = False,
    exist_ok: bool = False,
) -> OpDef:
    """Write the entry and the samples, whichever the op lacks; all of that or nothing."""
    if problem := name_problem(name):
        raise InputError.at(None, problem)
    kernel, notes = load_kernel(reference), Diagnostics()
    # The op file is read, extended and replaced, so no other run may come between.
    with locked(next(filter(Path.is_dir, config.ops[0].resolve().parents))):
        project, entry = _project_so_far(config), {}
        if (op := project.ops.get(name)) is None:
            op = _declare(name, kernel, project, notes)
            file = _op_file(op, config)
            others = [(p, kind) for p, kind in config.op_files() if p != file]
            sources = [load_source(*other, Diagnostics()) for other in others]
            entry[file] = with_entry(file, op, [source for source in sources if source])
            project = replace(project, ops={**project.ops, name: op})
        folder = config.rules or DEFAULT_RULES
        samples, started = _start_files(op, kernel, project, folder)
        if samples not in started and (entry or started):
            notes.warning(Location(str(samples)), "these samples are kept as they are")
        elif samples not in started and not exist_ok:
            message = f"'{name}' has its entry and its samples already"
            raise InputError.at(Location(str(samples)), message)
        check_writable(*entry)
        write_all(entry | started)

    terminal.print_diagnostics(notes.items, github)
    added = f"{name}, with the rule {op.rule.text}," if op.rule else name
    for file in entry:
        print(printable(f"added {added} to {file}"))
    for file in started:
        print(printable(f"started {file}"))
    return op


def _start_files(
    op: OpDef, kernel: KernelDeclaration, project: Project, folder: Path
) -> tuple[Path, dict[Path, bytes]]:
    """Where the op's samples are, and the files that are to be created.

    The YAML has no place for what a kernel writes, so a body is started to hold that.
    """
    templates, texts = Templates("new", project.config.templates), {}
    stem = file_stem(op.name, folder)
    samples, body = folder / f"{stem}{SAMPLES_SUFFIX}", folder / f"{stem}.py"
    if op.forward is None and (own := project.own_samples.get(op.name)):
        samples = Path(own.place.file)
    if not samples.exists():
        texts[samples] = render_samples(op, kernel, templates)
    written = [arg.name for arg in op.tensors if arg.name in kernel.written]
    rule = op.rule.text if op.rule and op.forward is None else None
    if written and rule and rule not in project.bodies and not os.path.lexists(body):
        texts[body] = body_text(op, rule, project, templates, written=written)
    return samples, {
        f: format_python(f.name, text).encode() for f, text in texts.items()
    }


def _project_so_far(config: Config) -> Project:
    """The files that this command writes to need not exist yet."""
    ops, backward = config.ops, config.backward
    return load_project(
        replace(
            config,
            ops=ops if ops[0].exists() else ops[1:],
            backward=backward if all(map(Path.exists, backward[:1])) else backward[1:],
            rules=config.rules if config.rules and config.rules.exists() else None,
            catalogue=False,
        ),
        allow_doubts=True,
    )


def _declare(
    name: str, kernel: KernelDeclaration, project: Project, notes: Diagnostics
) -> OpDef:
    args, outputs = arguments_of(kernel, notes), outputs_of(kernel, notes)
    if not any(arg.type.base == "Tensor" for arg in args):
        notes.error(kernel.place, "the kernel takes no tensor, so nothing is sharded")
    if notes.failed:
        raise InputError(item for item in notes.items if item.severity == "error")
    place = kernel.place or Location(name)
    rule = Name(unused_rule(name, project), place)
    parent = project.ops.get(name.removesuffix("_grad"))
    if parent is None:
        return OpDef(name, "forward", tuple(args), tuple(outputs), place, rule)
    forward = ForwardDef(parent.name, parent.args, parent.outputs, place)
    gradients = _as_gradient(args, outputs, parent, notes)
    return OpDef(name, "backward", *gradients, place, rule, forward=forward)


def _as_gradient(
    args: list[Argument], outputs: list[Argument], parent: OpDef, notes: Diagnostics
) -> tuple[tuple[Argument, ...], tuple[Argument, ...]]:
    """Name a backward kernel's ``dy`` and ``dx`` in order, after the forward op's tensors."""
    tensors = [arg.name for arg in parent.tensors]
    results = [output.name for output in parent.outputs]

    def rename(items: list[Argument], kept: list[str], of: list[str]) -> list[Argument]:
        kept = [
            *kept,
            *(f"{name}_grad" for name in of),
            *(f"grad_{name}" for name in of),
        ]
        used = {item.name for item in items}
        free = [f"{n}_grad" for n in of if used.isdisjoint((f"{n}_grad", f"grad_{n}"))]
        renamed = []
        for item in items:
            if item.type.base == "Tensor" and item.name not in kept and free:
                notes.warning(
                    None, f"the kernel's '{item.name}' is taken for {free[0]}"
                )
                item = item._replace(name=free.pop(0))
            renamed.append(item)
        return renamed

    return (
        tuple(rename(args, tensors + results, results)),
        tuple(rename(outputs, [], tensors)),
    )


def _op_file(op: OpDef, config: Config) -> Path:
    files = [path for path, kind in config.op_files() if kind == op.kind]
    return (files or config.ops)[0]  # any file may hold a backward op
