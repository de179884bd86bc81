"""What ``--strict`` and ``lint`` both report: missing bodies, and broken gradient links."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from . import adoption, catalogue
from .attributes import mapping_for
from .baseline import key_of
from .bodies import shipped_bodies
from .diagnostics import MOST_HINTS, Diagnostic, nearest_rule, suggest
from .gradient_names import unnamed_roles
from .model import Location, OpDef
from .project import Project


class Finding(NamedTuple):
    place: Location
    code: str
    message: str
    op: str | None
    rule: str | None = None

    @property
    def key(self) -> str:
        return key_of(self.code, self.op or self.rule or "")


def body_problems(project: Project) -> list[Diagnostic]:
    """A warning for each op whose stub can only raise."""
    problems: list[Diagnostic] = []
    for op in project.ruled.values():
        if body := project.body_of(op):
            problems += unnamed_roles(op, body)
        else:
            finding = missing_body(project, op, len(problems) < MOST_HINTS)
            problems.append(Diagnostic("warning", finding.place, finding.message))
    return problems


def link_problems(project: Project) -> Iterator[Diagnostic]:
    """For ``--strict``: each pair of an op and its gradient of which only one has a rule.

    Paddle runs an op that has no rule on replicas, and spreads its ops over sets of files.
    So where the entry names a kernel of Paddle's, this is only a warning.
    """
    for op in project.ruled.values():
        found = [
            missing_gradient_rule(project, op),
            dangling(op, "forward", project.ops),
        ]
        for finding in filter(None, found):
            if finding.key not in project.baseline:
                problem = Diagnostic("error", finding.place, finding.message)
                yield problem._replace(severity="warning") if op.has_kernel else problem


def missing_body(project: Project, op: OpDef, with_hint: bool) -> Finding:
    """For an op that no working body serves. A hint costs a search of all the rules."""
    assert op.rule
    rule, cure = op.rule.text, f"start one with `spmdgen new {op.name}`"
    cause = f"'{op.name}' has no body for its rule '{rule}'"
    body = project.bodies.get(rule)
    if body and op.name in project.misfits:
        cause = f"body of '{rule}' does not fit '{op.name}': {project.misfits[op.name]}"
        if body.shipped:
            cause = f"the shipped {cause}"
            cure = f"start a body of its own with `spmdgen new {op.name}`"
        else:
            cause, cure = f"the {cause}", f"change the body at {body.place}"
    elif body:
        cure = f"the one at {body.place} is still a placeholder, so write its notation"
        with_hint = False
    if with_hint and (hint := _hint(project, op, rule)):
        cure = f"{hint} {cure}"
    if body and op.name in project.misfits and (mapping := mapping_for(op, body)):
        cure = f"if only the name differs, add '{mapping}' under 'infer_meta'. If not, {cure}"
    return Finding(op.rule.place, "missing-body", f"{cause}; {cure}", op.name, rule)


def _hint(project: Project, op: OpDef, rule: str) -> str | None:
    """Following a hint passes ``--strict``, so it offers only what is this op's."""
    is_missing = op.name not in project.misfits
    if is_missing and (close := nearest_rule(rule, project.unused_bodies)):
        return f"did you mean '{close}' at {project.bodies[close].place}? If not,"
    if is_missing and (shared := project.body_to_share(op)):
        return f'add "{rule}" to the @rule at {shared}, as a gradient needs no body, or'
    for own, body in project.unused_bodies.items():
        if body.node.name == op.name:  # as ``new`` starts one beside a shipped rule
            return f"name '{own}' in 'spmd_rule', as its body is at {body.place}, or"
    if op.name in project.refused:
        return f"nor does the catalogue's rule fit ({project.refused[op.name]}), so"
    usual = catalogue.rule_of(op.name)
    if usual and usual != rule:
        bodies = {**shipped_bodies(), **project.bodies}
        if not adoption.misfit(op, project.ops, bodies):
            return f"name the catalogue's '{usual}', or pass --catalogue, or"
    # A rule that is named after its op is no slip, whatever it resembles.
    is_meant = rule.lower().startswith(op.name.replace("_", "") + "infer")
    if is_missing and not is_meant:
        close = nearest_rule(rule, shipped_bodies())
        if close and shipped_bodies()[close].fits(op):
            return f"did you mean the shipped '{close}'? If not,"
    return None


def missing_gradient_rule(project: Project, op: OpDef) -> Finding | None:
    assert op.rule
    gradient = project.gradient_of(op) if op.kind == "forward" else None
    if gradient is None or _is_covered(gradient, project.ops):
        return None
    message = f"'{op.name}' has a rule, but its backward op '{gradient.name}' has none"
    if gradient.invoke:
        message += f", nor has '{gradient.invoke.text}', which that invokes"
    message += f"; add an 'spmd_rule' to the 'infer_meta' at {gradient.place}"
    return Finding(
        op.rule.place, "missing-gradient-rule", message, op.name, op.rule.text
    )


def _is_covered(op: OpDef, ops: Mapping[str, OpDef]) -> bool:
    """Whether the op that finally runs has a rule, or is defined elsewhere."""
    seen = set()
    while op.rule is None and op.invoke and op.name not in seen:
        seen.add(op.name)
        if op.invoke.text not in ops:
            return True
        op = ops[op.invoke.text]
    return op.rule is not None


def dangling(
    op: OpDef, key: str, ops: Mapping[str, OpDef], with_hint: bool = True
) -> Finding | None:
    """If the op's ``forward`` or ``backward``, as ``key`` says, names no op."""
    if key == "forward" and op.forward:
        name, place, unneeded = op.forward.name, op.forward.place, f"'{op.name}'"
    elif key == "backward" and op.backward:
        name, place, unneeded = op.backward.text, op.backward.place, "this line"
    else:
        return None
    if name in ops:
        return None
    hint = suggest(name, _linking_to(op, ops)) if with_hint else ""
    message = (
        f"the {key} op '{name}' of '{op.name}' is not defined{hint};"
        f" define it or load its file, or delete {unneeded}"
    )
    return Finding(place, f"dangling-{key}", message, op.name)


def _linking_to(op: OpDef, ops: Mapping[str, OpDef]) -> Collection[str]:
    """Only an op that links back is a likely meaning: most names end alike, in _grad."""
    return [
        other.name
        for other in ops.values()
        if (other.forward and other.forward.name == op.name)
        or (other.backward and other.backward.text == op.name)
    ]
