"""Start an op's body and its samples in the rules folder."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...bodies import SAMPLES_SUFFIX
from ...config import DEFAULT_RULES, Config
from ...diagnostics import InputError, printable
from ...files import check_writable, locked
from ...model import OpDef
from ...project import Project, load_project
from ...renderer import Templates
from ...targets.formatter import format_python
from . import from_kernel
from .places import file_stem, with_catalogue_folder
from .starters import (
    body_text,
    create,
    find_op,
    samples_text,
    unused_rule,
    users_of,
    why_no_samples,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", help="an op that names an spmd_rule")
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--discover",
        action="store_true",
        help="write the body from the samples and their kernel; exit 1 if none is found",
    )
    what.add_argument(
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
        "  spmdgen new rms_norm --kernel my_ops:rms_norm\n"
        "  spmdgen new rms_norm --discover"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    config = with_catalogue_folder(config)
    folder = config.rules or DEFAULT_RULES
    if args.discover:
        # The search takes a while, and would be lost.
        stem = file_stem(args.op, folder)
        check_writable(folder / f"{stem}.py", folder / f"{stem}{SAMPLES_SUFFIX}")
        from . import discover  # it brings numpy and the verifier

        if args.kernel:
            from_kernel.start(args.op, args.kernel, config, args.github, exist_ok=True)
        return discover.run(args.op, config)
    if args.kernel:
        from_kernel.run(args.op, args.kernel, config, args.github)
        return 0
    # A new body is for the rule that the entry names, not for one that it borrows.
    config = replace(config, catalogue=config.catalogue and args.samples)
    config = replace(config, rules=folder if folder.exists() else None)
    with locked(Path()):
        _start(args.op, load_project(config, allow_doubts=True), folder, args.samples)
    return 0


def _start(name: str, project: Project, folder: Path, only_samples: bool) -> None:
    op, rule = find_op(name, project)
    templates = Templates("new", project.config.templates)
    stem = file_stem(op.name, folder)
    samples = folder / f"{stem}{SAMPLES_SUFFIX}"
    obstacle = why_no_samples(op, project, samples)
    files: dict[Path, str] = {}
    advice: list[str] = []
    if not only_samples:
        if (body := project.bodies.get(rule)) and not body.shipped:
            hint = "" if obstacle else "; add --samples to start only the samples"
            raise InputError.at(body.place, f"'{rule}' already has a body{hint}")
        own = _rule_to_start(op, rule, project)
        files[folder / f"{stem}.py"] = body_text(op, own, project, templates)
        advice += _advice(op, own, project)
    elif obstacle:
        raise InputError.at(None, obstacle)
    if not obstacle:
        files[samples] = samples_text(op, templates)
    create({file: format_python(file.name, text) for file, text in files.items()})

    for line in (*(f"started {file}" for file in files), *advice):
        print(printable(line))
    print(f"fill in, then run `spmdgen` and `spmdgen verify {op.name}`")


def _rule_to_start(op: OpDef, rule: str, project: Project) -> str:
    """A body under a shipped rule's name takes over every op that names that rule."""
    is_replacement = project.state_of(op) == "shipped" and users_of(rule, project) == [
        op
    ]
    if rule in project.bodies and not is_replacement:
        return unused_rule(op.name, project)
    return rule


def _advice(op: OpDef, started: str, project: Project) -> Iterator[str]:
    assert op.rule
    rule = op.rule.text
    if started != rule:
        yield (
            f"change 'spmd_rule' to {started} at {op.rule.place}; the body has a name of"
            f" its own, so that other ops keep the shipped {rule}"
        )
    elif rule in project.bodies:
        yield f"the body replaces the shipped one for every op that names {rule}"
    if project.state_of(op) == "shipped":
        yield "if you want only the samples, delete the body (--samples leaves it out)"
    gradient = project.gradient_of(op)
    if gradient and gradient.rule and gradient.rule.text not in (rule, *project.bodies):
        name = gradient.rule.text
        yield f'the body can serve {gradient.name} too: add "{name}" to its @rule'
