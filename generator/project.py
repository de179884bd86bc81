"""A project: its ops, and the bodies bound to them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from spmd.core.errors import RuleError

from . import catalogue
from .attributes import check_attrs, inherit_attrs, unread_attributes
from .bodies import Body, load_bodies, load_samples, shipped_bodies
from .config import Config
from .diagnostics import MOST_HINTS, Diagnostic, Diagnostics, InputError, nearest_rule
from .gradient_names import unnamed_roles
from .model import Location, Name, Op
from .python_files import check_rules_folder, holds_code
from .reader import load_source, read_ops


@dataclass(frozen=True)
class Project:
    config: Config
    ops: Mapping[str, Op]
    bodies: Mapping[str, Body]  # by rule name
    misfits: Mapping[str, str]  # by op name: why its shipped body does not fit
    warnings: tuple[Diagnostic, ...]  # of reading; see also body_problems
    # By op name: the rule that an op named before it took the catalogue's, and why
    # others could not take it.
    taken: Mapping[str, Name | None] = field(default_factory=dict)
    refused: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def ruled(self) -> Mapping[str, Op]:
        """The ops that name a rule, sorted by name."""
        return {name: op for name, op in sorted(self.ops.items()) if op.rule}

    @cached_property
    def samples(self) -> Mapping[str, Location]:
        """By op name. A gradient op's samples are derived from its forward op's."""
        diagnostics = Diagnostics()
        places = load_samples(self.config.rules, diagnostics)
        if diagnostics.failed:
            raise InputError(diagnostics.items)
        origins = {name: self.sample_origins(op) for name, op in self.ops.items()}
        derived = {
            name: places[origin]
            for name, found in origins.items()
            for origin in reversed(found)
            if origin in places
        }
        return derived | places

    def sample_origins(self, op: Op) -> list[str]:
        """The ops whose samples would serve it, nearest first, as ``verify`` seeks them."""
        names = [op.name]
        while op.forward and op.forward.name not in names:
            names.append(op.forward.name)
            op = self.ruled.get(op.forward.name, op)
        return names

    @cached_property
    def has_own_code(self) -> bool:
        """Git keeps no empty folder, so a rules folder without code counts as none."""
        return self.config.rules is not None and holds_code(self.config.rules)

    def body_of(self, op: Op) -> Body | None:
        """The body that serves an op, if there is one and it fits."""
        if op.rule is None or op.name in self.misfits:
            return None
        return self.bodies.get(op.rule.text)

    def gradient_of(self, op: Op) -> Op | None:
        """The op's backward op, whichever of the two declares the link."""
        if op.backward is None:
            return self._by_forward_line.get(op.name)
        gradient = self.ops.get(op.backward.text)
        return gradient if gradient and gradient.kind == "backward" else None

    def pairs(self) -> list[tuple[Op, Op | None]]:
        """Ops with their gradient ops, sorted, so that every op with a rule appears."""
        pairs = [(op, self.gradient_of(op)) for _, op in sorted(self.ops.items())]
        gradients = {gradient.name for _, gradient in pairs if gradient}
        return [
            (op, gradient)
            for op, gradient in pairs
            if (gradient and gradient.rule) or (op.rule and op.name not in gradients)
        ]

    @cached_property
    def _by_forward_line(self) -> Mapping[str, Op]:
        ops = sorted(self.ops.values(), key=lambda op: op.name, reverse=True)
        return {op.forward.name: op for op in ops if op.forward}

    @cached_property
    def unused_bodies(self) -> Mapping[str, Body]:
        """By rule name: the user's bodies that no op names."""
        named = {op.rule.text for op in self.ruled.values() if op.rule}
        own = {rule: body for rule, body in self.bodies.items() if not body.shipped}
        return {rule: body for rule, body in own.items() if rule not in named}

    def body_problems(
        self, severity: Literal["error", "warning"] = "warning"
    ) -> list[Diagnostic]:
        """A diagnostic for each op whose stub can only raise."""
        problems: list[Diagnostic] = []
        for op in self.ruled.values():
            assert op.rule
            if body := self.body_of(op):
                found = unnamed_roles(op, body)
                problems += (problem._replace(severity=severity) for problem in found)
                continue
            rule, cure = op.rule.text, f"start one with `spmdgen new {op.name}`"
            if op.name in self.misfits:
                cause = f"the shipped body of '{rule}' does not fit '{op.name}'"
                cause += f": {self.misfits[op.name]}"
            else:
                cause = f"'{op.name}' has no body for its rule '{rule}'"
            if len(problems) < MOST_HINTS and (hint := self._hint(op, rule)):
                cure = f"{hint} {cure}"
            problems.append(Diagnostic(severity, op.rule.place, f"{cause}; {cure}"))
        return problems

    def _hint(self, op: Op, rule: str) -> str | None:
        """Following a hint passes ``--strict``, so it offers only what is this op's."""
        is_missing = op.name not in self.misfits
        if is_missing and (close := nearest_rule(rule, self.unused_bodies)):
            return f"did you mean '{close}' at {self.bodies[close].place}? If not,"
        if op.name in self.refused:
            return f"nor does the catalogue's rule fit ({self.refused[op.name]}), so"
        bodies = {**shipped_bodies(), **self.bodies}
        usual = catalogue.rule_of(op.name)
        if usual and not catalogue.misfit(op, self.ops, bodies):
            return f"name the catalogue's '{usual}', or pass --catalogue, or"
        # A rule that is named after its op is no slip, whatever it resembles.
        is_meant = rule.lower().startswith(op.name.replace("_", "") + "infer")
        if is_missing and not is_meant:
            close = nearest_rule(rule, shipped_bodies())
            if close and bodies[close].fits(op):
                return f"did you mean the shipped '{close}'? If not,"
        return None


def load_project(config: Config, *, bodies: bool = True) -> Project:
    """Read the YAML and bind the bodies, or raise InputError with every mistake.

    Without ``bodies`` the ops are as written, and take no rule from the catalogue.
    """
    diagnostics = Diagnostics()
    sources = [load_source(path, kind, diagnostics) for path, kind in config.op_files()]
    written = read_ops([source for source in sources if source], diagnostics)
    found: dict[str, Body] = {}
    adoption = catalogue.Adoption(inherit_attrs(written), {}, {}, [])
    if bodies and check_rules_folder(config.rules, diagnostics):
        needed = {op.rule.text for op in written.values() if op.rule}
        takers = catalogue.takers(written, config.catalogue)
        needed.update(filter(None, map(catalogue.rule_of, takers)))
        found = load_bodies(config.rules, diagnostics, needed)
        adoption = catalogue.adopt(adoption.ops, found, takers)
    ops, taken, refused, warnings = adoption
    misfits = {}
    for name, op in ops.items():
        body = found.get(op.rule.text) if op.rule else None
        is_mapped = check_attrs(written[name], body, diagnostics)
        if body and is_mapped and (cause := _bind(op, body, diagnostics)):
            misfits[name] = cause
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    notes = (*diagnostics.items, *warnings)
    return Project(config, ops, found, misfits, notes, taken, refused)


def _bind(op: Op, body: Body, diagnostics: Diagnostics) -> str | None:
    """Report a user's body that does not fit, and return the cause for a shipped one."""
    assert op.rule
    try:
        diagnostics.items += unread_attributes(op, body)
    except RuleError as error:
        if body.shipped:
            return str(error)
        diagnostics.error(
            body.place,
            f"the body of '{op.rule.text}' does not fit '{op.name}',"
            f" which names it at {op.rule.place}: {error}",
        )
    return None
