"""Drift between a project's ops, bodies and samples."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...bodies import SAMPLES_SUFFIX
from ...diagnostics import (
    MOST_HINTS,
    Diagnostics,
    InputError,
    counted,
    nearest,
    nearest_rule,
)
from ...findings import Finding, dangling, missing_body, missing_gradient_rule
from ...model import Argument, ForwardDef, Location, OpDef
from ...project import Project
from ...samples import Mention, find_mentions
from ..new.places import with_catalogue_folder

# Baselines hold these codes, so they never change.
CODES = {
    "missing-gradient-rule": "a forward op has a rule, and its backward op has none",
    "unused-body": "no op names this body of yours",
    "unused-samples": "@samples or @kernel_of serves no op that has a rule",
    "unused-answers": "@answers names no op that has a rule, so no test checks them",
    "missing-body": "an op's body is missing, is a placeholder, or does not fit",
    "missing-samples": "an op has a body, and no samples to verify it with",
    "dangling-backward": "'backward' names no op",
    "dangling-forward": "'forward' names no op",
    "forward-mismatch": "a 'forward' line disagrees with its op",
}


def find_drift(project: Project) -> list[Finding]:
    """All findings, in the order of their places."""
    findings = [*_unused_bodies(project), *_broken_links(project.ops)]
    findings += _unused_declarations(project)
    for op in project.ruled.values():
        findings += filter(None, [missing_gradient_rule(project, op)])
        if project.body_of(op) is None:
            findings.append(missing_body(project, op, len(findings) < MOST_HINTS))
        elif project.lacks_samples(op):
            findings.append(_missing_samples(project, op))
    return sorted(findings, key=lambda finding: (finding.place, finding.code))


def _unused_bodies(project: Project) -> Iterator[Finding]:
    named = {op.rule.text for op in project.ruled.values() if op.rule}
    wanting = named - project.bodies.keys()
    for count, (rule, body) in enumerate(project.unused_bodies.items()):
        message = f"no op names the rule '{rule}'"
        if count < MOST_HINTS and (close := nearest_rule(rule, wanting)):
            message += f" (did you mean '{close}'?)"
        message += "; name it in an 'spmd_rule', or delete it"
        yield Finding(body.place, "unused-body", message, None, rule)


def _unused_declarations(project: Project) -> Iterator[Finding]:
    """Samples also serve the gradients of an op that has no rule itself."""
    diagnostics = Diagnostics()
    mentions = find_mentions(with_catalogue_folder(project.config).rules, diagnostics)
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    served = {
        name for op in project.ruled.values() for name in project.sample_origins(op)
    }
    unused: dict[tuple[str, str], Mention] = {}
    for mention in mentions:
        is_answers = mention.decorator == "answers"
        if mention.op not in (project.ruled if is_answers else served):
            code = "unused-answers" if is_answers else "unused-samples"
            unused.setdefault((code, mention.op), mention)
    for count, ((code, name), mention) in enumerate(unused.items()):
        what = "no test checks these answers"
        if code == "unused-samples":
            what = f"this @{mention.decorator} serves no op"
        cure = "name an op that has one, or delete it"
        if count < MOST_HINTS and (heir := _heir(project, mention, mentions)):
            lacked = "kernel" if mention.decorator == "kernel_of" else mention.decorator
            cure = f"did you mean '{heir}'? It has no {lacked} of its own"
        message = f"{what}, as no op '{name}' has a rule; {cure}"
        yield Finding(mention.place, code, message, name)


def _heir(project: Project, orphan: Mention, mentions: Sequence[Mention]) -> str | None:
    """The op that the orphan's op was most likely renamed to."""
    has_own = {each.op for each in mentions if each.decorator == orphan.decorator}
    lacking = [op for op in project.ruled.values() if op.name not in has_own]
    if orphan.decorator == "samples":
        lacking = [op for op in lacking if op.forward is None]
    body_file = Path(orphan.place.file.removesuffix(SAMPLES_SUFFIX) + ".py")
    bodies = ((op, project.body_of(op)) for op in lacking)
    beside = [op for op, body in bodies if body and Path(body.place.file) == body_file]
    unsampled = [op for op in beside or lacking if project.lacks_samples(op)]
    if likely := unsampled or beside:
        return nearest(orphan.op, [op.name for op in likely], cutoff=0)
    return nearest(orphan.op, [op.name for op in lacking])


def _missing_samples(project: Project, op: OpDef) -> Finding:
    assert op.rule
    cure = f"start them with `spmdgen new {project.sample_origins(op)[-1]} --samples`"
    if started := project.own_samples_of(op):
        cure = f"those at {started.place} have a placeholder for a kernel, so write it"
    message = f"'{op.name}' has no samples, so its rule cannot be verified; {cure}"
    return Finding(op.rule.place, "missing-samples", message, op.name, op.rule.text)


def _broken_links(ops: Mapping[str, OpDef]) -> list[Finding]:
    findings: list[Finding] = []
    for op in ops.values():
        for key in ("backward", "forward"):
            findings += filter(
                None, [dangling(op, key, ops, len(findings) < MOST_HINTS)]
            )
        parent = ops.get(op.forward.name) if op.forward else None
        if op.forward and parent and (found := _disagreement(op.forward, parent)):
            message = f"the forward line of '{op.name}' has {found[1]}"
            findings.append(Finding(found[0], "forward-mismatch", message, op.name))
    return findings


def _disagreement(line: ForwardDef, op: OpDef) -> tuple[Location, str] | None:
    """Tensors match by position, so the line may name them as it likes."""
    for noun, written, actual in (
        ("argument", line.args, op.args),
        ("output", line.outputs, op.outputs),
    ):
        if len(written) != len(actual):
            count = counted(len(written), noun)
            return line.place, f"{count}, but '{op.name}' has {len(actual)}"
        for mine, theirs in zip(written, actual, strict=True):
            if not _agree(mine, theirs, actual):
                shown = [f"'{a.type.spelling} {a.name}'" for a in (mine, theirs)]
                return mine.place, f"{shown[0]} where '{op.name}' has {shown[1]}"
    return None


def _agree(mine: Argument, theirs: Argument, actual: Sequence[Argument]) -> bool:
    types = mine.type, theirs.type
    scalars = all(type_.spelling.startswith("Scalar") for type_ in types)
    if mine.type.is_list != theirs.type.is_list:
        return False
    if mine.type.base != theirs.type.base and not scalars:
        return False
    # A new name is a renaming, but another argument's name means that the order differs.
    return mine.name == theirs.name or all(mine.name != arg.name for arg in actual)
