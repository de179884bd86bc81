"""A project: its ops, and the bodies bound to them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from spmd.core.errors import RuleError

from . import adoption, catalogue
from .attributes import attribute_doubts, check_attrs, mapping_for
from .baseline import key_of, read_baseline
from .bodies import Body, load_bodies
from .config import Config
from .diagnostics import Diagnostic, Diagnostics, InputError
from .model import Location, Name, OpDef
from .python_files import check_rules_folder, holds_code
from .reader import load_source, read_ops
from .samples import Mention, find_mentions, shipped_samples
from .tensor_order import order_doubts

if TYPE_CHECKING:
    from spmd.registry import BodyState


@dataclass(frozen=True)
class Project:
    """The mappings are by op name, but for ``bodies``, which is by rule name."""

    config: Config
    ops: Mapping[str, OpDef]
    written: Mapping[str, OpDef]  # as in the YAML, with nothing inherited or adopted
    bodies: Mapping[str, Body]
    misfits: Mapping[str, str]  # why the op's body does not fit it
    warnings: tuple[Diagnostic, ...]  # of reading; see also findings.py
    taken: Mapping[str, Name | None]  # the rule that it named before the catalogue's
    refused: Mapping[str, str]  # why it could not take the catalogue's rule

    @cached_property
    def ruled(self) -> Mapping[str, OpDef]:
        """The ops that name a rule, sorted by name."""
        return {name: op for name, op in sorted(self.ops.items()) if op.rule}

    def body_of(self, op: OpDef) -> Body | None:
        """The body that serves an op, if there is one that is written and fits."""
        body = self.bodies.get(op.rule.text) if op.rule else None
        if body is None or body.is_placeholder or op.name in self.misfits:
            return None
        return body

    @cached_property
    def doubts(self) -> Mapping[str, Sequence[Diagnostic]]:
        """By op name: why a body that fits the op could answer wrongly."""
        found = {name: list(self._doubts(op)) for name, op in self.ruled.items()}
        return {name: doubts for name, doubts in found.items() if doubts}

    def _doubts(self, op: OpDef) -> Iterator[Diagnostic]:
        body = self.body_of(op)
        if body is None:
            return
        if body.shipped and adoption.is_misnamed(op) and op.name in self.refused:
            yield adoption.misnamed_doubt(op, self.refused[op.name])
            return
        parent = self.ops.get(op.forward.name) if op.forward else None
        yield from attribute_doubts(op, body, parent)
        samples = self.own_samples_of(op)
        samples = None if samples and samples.is_placeholder else samples
        yield from order_doubts(op, self.written[op.name], body, samples)

    def state_of(self, op: OpDef) -> BodyState:
        if op.name in self.misfits or op.name in self.doubts:
            return "misfit"
        if body := self.body_of(op):
            return "shipped" if body.shipped else "project"
        return "missing"

    def body_to_share(self, gradient: OpDef) -> Location | None:
        """Where the project has a body for the forward op, which can serve both."""
        parent = self.ruled.get(gradient.forward.name) if gradient.forward else None
        body = self.bodies.get(parent.rule.text) if parent and parent.rule else None
        return body.place if body and not body.shipped else None

    @cached_property
    def unused_bodies(self) -> Mapping[str, Body]:
        """By rule name: the user's bodies that no op names."""
        named = {op.rule.text for op in self.ruled.values() if op.rule}
        own = {rule: body for rule, body in self.bodies.items() if not body.shipped}
        return {rule: body for rule, body in own.items() if rule not in named}

    @cached_property
    def has_own_code(self) -> bool:
        """Git keeps no empty folder, so a rules folder without code counts as none."""
        return self.config.rules is not None and holds_code(self.config.rules)

    @cached_property
    def own_samples(self) -> Mapping[str, Mention]:
        """By op name: its first ``@samples`` in the rules folder.

        A half-written samples file stops no other op, so only ``lint`` reports it.
        """
        mentions = reversed(find_mentions(self.config.rules, Diagnostics()))
        return {each.op: each for each in mentions if each.decorator == "samples"}

    @cached_property
    def samples(self) -> Mapping[str, Location]:
        places = {name: self.samples_of(op) for name, op in self.ops.items()}
        return {name: place for name, place in places.items() if place}

    def samples_of(self, op: OpDef) -> Location | None:
        """Where ``verify`` will find the op's samples, unless their kernel is a placeholder.

        The shipped ones call the catalogue's op, so they serve only its very signature.
        """
        if own := self.own_samples_of(op):
            return None if own.is_placeholder else own.place
        for place in filter(None, map(shipped_samples().get, self.sample_origins(op))):
            namesake = catalogue.op_named(op.name) or op
            return place if namesake.to_runtime() == op.to_runtime() else None
        return None

    def own_samples_of(self, op: OpDef) -> Mention | None:
        found = map(self.own_samples.get, self.sample_origins(op))
        return next(filter(None, found), None)

    def sample_origins(self, op: OpDef) -> list[str]:
        """The ops whose samples would serve it, nearest first, as ``verify`` seeks them."""
        names = [op.name]
        while op.forward and op.forward.name not in names:
            names.append(op.forward.name)
            op = self.ruled.get(op.forward.name, op)
        return names

    def lacks_samples(self, op: OpDef) -> bool:
        return op.takes_tensors and self.samples_of(op) is None

    @cached_property
    def baseline(self) -> set[str]:
        """The keys of the findings that the project accepts."""
        return read_baseline(self.config.baseline) if self.config.baseline else set()

    def is_excused(self, op: OpDef) -> bool:
        """Whether the op may stay unverified, as the baseline accepts its lack of samples."""
        is_listed = key_of("missing-samples", op.name) in self.baseline
        return is_listed and self.body_of(op) is not None and self.lacks_samples(op)

    def gradient_of(self, op: OpDef) -> OpDef | None:
        """The op's backward op, whichever of the two declares the link."""
        if op.backward is None:
            return self._by_forward_line.get(op.name)
        gradient = self.ops.get(op.backward.text)
        return gradient if gradient and gradient.kind == "backward" else None

    def pairs(self) -> list[tuple[OpDef, OpDef | None]]:
        """Ops with their gradient ops, sorted, so that every op with a rule appears."""
        pairs = [(op, self.gradient_of(op)) for _, op in sorted(self.ops.items())]
        gradients = {gradient.name for _, gradient in pairs if gradient}
        return [
            (op, gradient)
            for op, gradient in pairs
            if (gradient and gradient.rule) or (op.rule and op.name not in gradients)
        ]

    @cached_property
    def _by_forward_line(self) -> Mapping[str, OpDef]:
        ops = sorted(self.ops.values(), key=lambda op: op.name, reverse=True)
        return {op.forward.name: op for op in ops if op.forward}


def load_project(
    config: Config, *, bodies: bool = True, allow_doubts: bool = False
) -> Project:
    """Read the YAML and bind the bodies, or raise InputError with every mistake.

    Without ``bodies`` the ops are as written, and take no rule from the catalogue. A binding
    that could answer wrongly is a mistake, but for commands that help to mend it.
    """
    diagnostics = Diagnostics()
    sources = [load_source(path, kind, diagnostics) for path, kind in config.op_files()]
    written = read_ops([source for source in sources if source], diagnostics)
    found = None
    if bodies and check_rules_folder(config.rules, diagnostics):
        needed = {op.rule.text for op in written.values() if op.rule}
        takers = adoption.takers(written, config.catalogue)
        needed.update(filter(None, map(catalogue.rule_of, takers)))
        found = load_bodies(config.rules, diagnostics, needed)
    project = bind_project(config, written, found, diagnostics)
    if not allow_doubts:
        diagnostics.items += (d for doubts in project.doubts.values() for d in doubts)
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    return project


def bind_project(
    config: Config,
    written: Mapping[str, OpDef],
    bodies: Mapping[str, Body] | None,
    diagnostics: Diagnostics,
) -> Project:
    """Bind each op to its body. A body of the user's that does not fit is an error."""
    takers = [] if bodies is None else adoption.takers(written, config.catalogue)
    bodies = bodies or {}
    ops, taken, refused, warnings = adoption.adopt(_inherit(written), bodies, takers)
    misfits = {}
    for name, op in ops.items():
        body = bodies.get(op.rule.text) if op.rule else None
        if not check_attrs(written[name], body, diagnostics):
            misfits[name] = "its 'spmd_attrs' name what does not exist"
        elif body and (cause := _misfit(op, body, diagnostics)):
            misfits[name] = cause
    notes = (*diagnostics.items, *warnings)
    return Project(config, ops, written, bodies, misfits, notes, taken, refused)


def _misfit(op: OpDef, body: Body, diagnostics: Diagnostics) -> str | None:
    assert op.rule
    try:
        body.bind(op)
    except RuleError as error:
        if not body.shipped:
            mapping = mapping_for(op, body)
            cure = f"; change the body, or add '{mapping}' to the op" if mapping else ""
            diagnostics.error(
                body.place,
                f"the body of '{op.rule.text}' does not fit '{op.name}',"
                f" which names it at {op.rule.place}: {error}{cure}",
            )
        return str(error)
    return None


def _inherit(written: Mapping[str, OpDef]) -> dict[str, OpDef]:
    """A gradient op with no ``spmd_attrs`` or ``spmd_tensors`` takes its forward op's."""
    ops = dict(written)
    gradients: dict[str, list[OpDef]] = {}
    for op in ops.values():
        if op.forward:
            gradients.setdefault(op.forward.name, []).append(op)
    parents = [name for name, op in ops.items() if op.attrs or op.order]
    for name in parents:
        parent = ops[name]
        for op in gradients.get(name, ()):
            names = {arg.name for arg in op.args}
            kept = tuple(
                (k, own) for k, own in parent.attrs if not own or own.text in names
            )
            heir = replace(op, attrs=op.attrs or kept, order=op.order or parent.order)
            if heir != ops[op.name]:
                ops[op.name] = heir
                parents.append(op.name)
    return ops
