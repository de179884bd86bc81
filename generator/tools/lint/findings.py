"""Drift between a project's ops, bodies and samples."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...bodies import SAMPLES_SUFFIX, find_samples
from ...diagnostics import MOST_HINTS, Diagnostics, InputError, nearest_rule, suggest
from ...model import Argument, Forward, Location, Op
from ...project import Project
from ...python_files import read_folder

# Baselines hold these codes, so they never change.
CODES = {
    "missing-gradient-rule": "a forward op has a rule, and its backward op has none",
    "unused-body": "no op names this body of yours",
    "unused-answers": "@answers names no op that has a rule, so no test checks them",
    "missing-body": "an op's rule has no body, or the shipped one does not fit",
    "missing-samples": "an op has a body, and no samples to verify it with",
    "dangling-backward": "'backward' names no op",
    "dangling-forward": "'forward' names no op",
    "forward-mismatch": "a 'forward' line disagrees with its op",
}


class Finding(NamedTuple):
    place: Location
    code: str
    message: str
    op: str | None
    rule: str | None = None

    @property
    def key(self) -> str:
        """What a baseline records. It outlives a move or a rewording."""
        return f"{self.code} {self.op or self.rule}"


def find_drift(project: Project) -> list[Finding]:
    """All findings, in the order of their places."""
    findings = [*_unused_bodies(project), *_broken_links(project.ops)]
    findings += _unused_answers(project)
    for op in project.ruled.values():
        findings += _rule_findings(project, op)
    return sorted(findings, key=lambda finding: (finding.place, finding.code))


def _unused_bodies(project: Project) -> Iterator[Finding]:
    named = {op.rule.text for op in project.ruled.values() if op.rule}
    wanting = named - project.bodies.keys()
    for count, (rule, body) in enumerate(project.unused_bodies.items()):
        message = f"no op names the rule '{rule}'"
        if count < MOST_HINTS and (close := nearest_rule(rule, wanting)):
            message += f" (did you mean '{close}'?)"
        yield Finding(body.place, "unused-body", message, None, rule)


def _unused_answers(project: Project) -> Iterator[Finding]:
    diagnostics = Diagnostics()
    files = read_folder(project.config.rules, diagnostics)
    stating = (f for f in files if f[0].endswith(SAMPLES_SUFFIX) and b"answers" in f[1])
    places = find_samples(stating, diagnostics, "answers")
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    for name, place in places.items():
        if name not in project.ruled:
            message = f"no test checks these answers, as no op '{name}' has a rule"
            hint = suggest(name, project.ruled)
            yield Finding(place, "unused-answers", message + hint, name)


def _rule_findings(project: Project, op: Op) -> Iterator[Finding]:
    assert op.rule
    place, rule = op.rule.place, op.rule.text
    gradient = project.gradient_of(op) if op.kind == "forward" else None
    if gradient and not _is_covered(gradient, project.ops):
        message = (
            f"'{op.name}' has a rule, but its backward op '{gradient.name}' has none"
        )
        if gradient.invoke:
            message += f", nor has '{gradient.invoke.text}', which that invokes"
        yield Finding(place, "missing-gradient-rule", message, op.name, rule)
    if project.body_of(op) is None:
        message = f"'{op.name}' has no body for its rule '{rule}'"
        if op.name in project.misfits:
            message += f", as the shipped one does not fit: {project.misfits[op.name]}"
        yield Finding(place, "missing-body", message, op.name, rule)
    elif op.name not in project.samples and op.takes_tensors:
        message = f"'{op.name}' has no samples, so its rule cannot be verified"
        subject = project.sample_origins(op)[-1]
        message += f"; start them with `spmdgen new {subject} --samples`"
        yield Finding(place, "missing-samples", message, op.name, rule)


def _is_covered(op: Op, ops: Mapping[str, Op]) -> bool:
    """Whether the op that finally runs has a rule, or is defined elsewhere."""
    seen = set()
    while op.rule is None and op.invoke and op.name not in seen:
        seen.add(op.name)
        if op.invoke.text not in ops:
            return True
        op = ops[op.invoke.text]
    return op.rule is not None


def _broken_links(ops: Mapping[str, Op]) -> Iterator[Finding]:
    dangling = []
    for op in ops.values():
        if op.backward and op.backward.text not in ops:
            dangling.append((op, "backward", op.backward.text, op.backward.place))
        if op.forward is None:
            continue
        if op.forward.name not in ops:
            dangling.append((op, "forward", op.forward.name, op.forward.place))
        elif found := _disagreement(op.forward, ops[op.forward.name]):
            message = f"the forward line of '{op.name}' has {found[1]}"
            yield Finding(found[0], "forward-mismatch", message, op.name)
    for count, (op, key, name, place) in enumerate(dangling):
        hint = _hint(name, op, ops) if count < MOST_HINTS else ""
        message = f"the {key} op '{name}' of '{op.name}' is not defined{hint}"
        yield Finding(place, f"dangling-{key}", message, op.name)


def _hint(name: str, op: Op, ops: Mapping[str, Op]) -> str:
    """Only an op that links back is a likely meaning: most names end alike, in _grad."""
    return suggest(
        name,
        (
            other.name
            for other in ops.values()
            if (other.forward and other.forward.name == op.name)
            or (other.backward and other.backward.text == op.name)
        ),
    )


def _disagreement(line: Forward, op: Op) -> tuple[Location, str] | None:
    """Tensors match by position, so the line may name them as it likes."""
    for noun, written, actual in (
        ("argument", line.args, op.args),
        ("output", line.outputs, op.outputs),
    ):
        if len(written) != len(actual):
            count = f"{len(written)} {noun}{'s' * (len(written) != 1)}"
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
