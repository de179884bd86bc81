"""Show every op and its coverage."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator

from .. import terminal
from ..config import Config
from ..diagnostics import Diagnostic
from ..model import OpDef
from ..project import Project, load_project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    parser.epilog = "example:\n  spmdgen list | grep missing"


def run(args: argparse.Namespace, config: Config) -> int:
    project = load_project(config, allow_doubts=True)
    ops = [op for _, op in sorted(project.ops.items())]
    if args.json:
        print(json.dumps([_record(op, project) for op in ops], indent=2))
    else:
        heading = ("op", "kind", "rule", "body", "samples")
        terminal.print_table(heading, [_row(op, project) for op in ops])
        print(f"\n{_summary('forward', project)}\n{_summary('backward', project)}")
    terminal.print_diagnostics([*project.warnings, *_refusals(project)], args.github)
    return 0


def _refusals(project: Project) -> Iterator[Diagnostic]:
    for doubts in project.doubts.values():
        yield from (doubt._replace(severity="warning") for doubt in doubts)
    for name, cause in project.refused.items():
        message = f"the catalogue's rule for '{name}' does not fit: {cause}"
        yield Diagnostic("warning", project.ops[name].place, message)


def _has_body(op: OpDef, project: Project) -> bool:
    return project.state_of(op) in ("project", "shipped")


def _record(op: OpDef, project: Project) -> dict[str, object]:
    return {
        "op": op.name,
        "kind": op.kind,
        "rule": op.rule.text if op.rule else None,
        "body": _has_body(op, project),
        "samples": op.name in project.samples,
        **({"catalogue": op.name in project.taken} if project.config.catalogue else {}),
    }


def _row(op: OpDef, project: Project) -> tuple[str, ...]:
    if op.rule is None:
        source = "misfit" if op.name in project.refused else "-"
        return op.name, op.kind, "-", source, "-"
    if _has_body(op, project) and (body := project.body_of(op)):
        source = "shipped" if body.shipped else body.place.file
        if op.name in project.taken:
            source = "catalogue" if body.shipped else f"catalogue:{source}"
    else:
        source = project.state_of(op)
    samples = "yes" if op.name in project.samples else "missing"
    return op.name, op.kind, op.rule.text, source, samples


def _summary(kind: str, project: Project) -> str:
    ops = [op for op in project.ops.values() if op.kind == kind]
    ruled = [op for op in ops if op.rule]
    with_body = sum(_has_body(op, project) for op in ruled)
    with_samples = sum(op.name in project.samples for op in ruled)
    taken = sum(op.name in project.taken for op in ruled)
    note = f" ({taken} from the catalogue)" if project.config.catalogue else ""
    return (
        f"{kind} ops: {len(ops)}, with a rule: {len(ruled)}{note},"
        f" with a body: {with_body}, with samples: {with_samples}"
    )
