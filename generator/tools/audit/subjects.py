"""What to audit under a name: which of Paddle's rules, on which op, with which arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import spmd
from spmd.core.signature import Arg, Signature
from spmd.generated import REGISTRY
from spmd.op import op_of
from spmd.paddle.direction import Direction
from spmd.paddle.table import TABLE

from ...model import OpDef, constant_value
from ...project import Project

_DTYPE = Arg("dtype", "DataType")


@dataclass(frozen=True)
class AuditedRule:
    """One method of a registered rule, and the op whose samples and kernel judge it.

    Attributes:
        passed: What the method takes: the op's arguments by name, or else constants.
        answered: The tensors that its answer's inputs stand for.
        outputs: Those that its answer's outputs stand for.
        assumed: What the rule takes for granted of the arguments that it is not passed.
        unfolded: Outputs that the rule sees with another rank than the kernel gives.
        misfit: Why the op's samples cannot judge the rule.
        keeps_attributes: Whether the rule promises that devices pass the call's own.
    """

    registered: str
    method: str
    op: str
    is_own: bool  # the project's op, not the catalogue's
    passed: tuple[str | tuple[Arg, Any], ...]
    answered: tuple[str, ...]
    outputs: tuple[str, ...]
    assumed: Mapping[str, Any] = field(default_factory=dict)
    unfolded: tuple[str, ...] = ()
    misfit: str = ""
    keeps_attributes: bool = False

    def arguments(
        self, signature: Signature, values: Sequence[Any]
    ) -> list[tuple[Arg, Any]]:
        named = {arg.name: (arg, value) for arg, value in zip(signature.args, values)}
        return [named[item] if isinstance(item, str) else item for item in self.passed]


def names_to_look_for(project: Project | None) -> tuple[str, ...]:
    return tuple({*TABLE, *REGISTRY.entries, *(project.ops if project else ())})


def find_subjects(
    registered: Mapping[str, bool], project: Project | None
) -> dict[str, AuditedRule]:
    """The rules to audit. ``registered`` tells of each name whether a library put it there.

    A gradient's rule is the ``infer_backward`` of NAME, and goes by NAME_grad.
    """
    subjects = {}
    for name, is_loaded in sorted(registered.items()):
        own = project.ops.get(name) if project else None
        if project and own and (is_loaded or name not in TABLE):
            subjects[name] = _as_declared(name, "infer_forward", own)
            gradient = project.gradient_of(own)
            # So paddle-cpp pairs them. In Paddle's own table it may be a reverse rule.
            if is_loaded and gradient and gradient.rule:
                subjects[gradient.name] = _as_declared(name, "infer_backward", gradient)
        elif name in TABLE:
            forward, backward = TABLE[name]
            subjects[name] = _as_tabled(name, "infer_forward", forward, project)
            if backward and not backward.is_reverse:
                subject = _as_tabled(name, "infer_backward", backward, project)
                subjects[f"{name}_grad"] = subject
        else:
            signature = op_of(spmd.get_rule(name)).signature
            subjects[name] = _taking(name, "infer_forward", signature, is_own=False)
    return subjects


def _as_declared(name: str, method: str, op: OpDef) -> AuditedRule:
    return _taking(name, method, op.to_runtime(), True, op.kernel_params)


def _taking(
    name: str,
    method: str,
    signature: Signature,
    is_own: bool,
    words: Sequence[str] | None = None,
) -> AuditedRule:
    """A rule that takes what Paddle's API passes: ``kernel.param``, or every argument."""
    names, tensors = _names(signature.args), _names(signature.tensors)
    words = names if words is None else words
    passed = tuple(word if word in names else _constant(word) for word in words)
    answered = tuple(word for word in words if word in tensors)
    outputs = _names(signature.outputs)
    return AuditedRule(name, method, signature.name, is_own, passed, answered, outputs)


def _constant(word: str) -> tuple[Arg, Any]:
    value = constant_value(word)
    return Arg(word, "str" if isinstance(value, str) else "Scalar"), value


def _as_tabled(
    name: str, method: str, direction: Direction, project: Project | None
) -> AuditedRule:
    """A rule of Paddle 3.3.1, whose arguments ``spmd.paddle`` knows."""
    own = _with_own_samples(project, direction.op)
    signature = (
        own.to_runtime() if own else op_of(spmd.get_rule(direction.op)).signature
    )
    tensors = (direction.tensors or "").split() or _names(signature.tensors)
    known, attributes = _names(signature.args), direction.attributes.split()
    # What the op lacks is a tensor that only Paddle's rule has, or a dtype.
    passed = (
        *(t if t in known else (Arg(t, "Tensor"), None) for t in tensors),
        *((_DTYPE, "int64") if a == "_" else a for a in attributes),
    )
    misfit = ""
    if missing := [a for a in attributes if a not in (*known, "_")]:
        misfit = f"Paddle's rule takes {', '.join(missing)}, which the op lacks"
    elif (
        method == "infer_forward" and name != direction.op and name in REGISTRY.entries
    ):
        misfit = f"Paddle registers the rule of {direction.op}, with other arguments"
    return AuditedRule(
        name,
        method,
        direction.op,
        own is not None,
        passed,
        answered=tuple(t for t in tensors if t not in direction.unanswered.split()),
        outputs=tuple((direction.outputs or "").split() or _names(signature.outputs)),
        assumed=direction.assume,
        unfolded=tuple(direction.unfolded.split()),
        misfit=misfit,
    )


def _with_own_samples(project: Project | None, name: str) -> OpDef | None:
    if project is None or project.config.rules is None or name not in project.samples:
        return None
    is_own = Path(project.samples[name].file).is_relative_to(project.config.rules)
    return project.ops.get(name) if is_own else None


def _names(args: Sequence[Arg]) -> tuple[str, ...]:
    return tuple(arg.name for arg in args)
