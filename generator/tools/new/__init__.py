"""Start an op's body and its samples in the rules folder."""

from __future__ import annotations

import argparse
from dataclasses import replace

from ...bodies import SAMPLES_SUFFIX
from ...config import DEFAULT_RULES, Config
from ...diagnostics import InputError, printable
from ...project import load_project
from ...renderer import Templates
from ...targets.formatter import format_python
from . import from_kernel
from .places import file_stem, with_catalogue_folder
from .starters import body_text, create, find_op, samples_text, why_no_samples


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
        "  spmdgen new rms_norm --kernel kernels:rms_norm\n"
        "  spmdgen new rms_norm --discover"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    config = with_catalogue_folder(config)
    folder = config.rules or DEFAULT_RULES
    if args.discover:
        from . import discover  # it brings numpy and the verifier

        if args.kernel:
            from_kernel.start(args.op, args.kernel, config, args.github, exist_ok=True)
        return discover.run(args.op, config)
    if args.kernel:
        from_kernel.run(args.op, args.kernel, config, args.github)
        return 0
    # A new body is for the rule that the entry names, not for one that it borrows.
    config = replace(config, catalogue=config.catalogue and args.samples)
    project = load_project(replace(config, rules=folder if folder.exists() else None))
    op, rule = find_op(args.op, project)
    templates = Templates("new", config.templates)
    stem = file_stem(op.name, folder)
    samples = folder / f"{stem}{SAMPLES_SUFFIX}"
    obstacle = why_no_samples(op, project, samples)
    files = {}
    if not args.samples:
        if (body := project.bodies.get(rule)) and not body.shipped:
            hint = "" if obstacle else "; add --samples to start only the samples"
            raise InputError.at(body.place, f"'{rule}' already has a body{hint}")
        files[folder / f"{stem}.py"] = body_text(op, rule, project, templates)
    elif obstacle:
        raise InputError.at(None, obstacle)
    if not obstacle:
        files[samples] = samples_text(op, templates)
    create({file: format_python(file.name, text) for file, text in files.items()})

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
