"""Make a rule the way in which an op runs on DTensors.

DTensor's ``register_sharding`` takes strategies for one mesh dimension and combines them
freely, but sound ones can combine into a wrong one: 6 rows halve evenly, and not twice. Its
cache also holds an entry for every value of a float. So the op gets a handler of its own.
"""

from __future__ import annotations

from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef
from torch._ops import OpOverload, OpOverloadPacket
from torch.distributed.tensor import DTensor

from ..core.errors import SpmdError, SpmdTypeError
from ..op import Rule, op_of
from ..sharding.backward import gradient_rule
from ..sharding.shortfalls import Shortfall
from .handler import Handler
from .matching import Match, Names
from .schema import read_schema

TorchOp = CustomOpDef | OpOverload | OpOverloadPacket

_DECOMPOSED = Shortfall(
    "torch breaks this op into others before DTensor sees it, so the rule goes unused",
    "Register those ops, or call it through sharded()",
)
_RANDOM = Shortfall(
    "DTensor does not coordinate the random numbers of an op that is registered",
    "Seed devices that hold different shards differently, and replicas alike",
)


def register(
    rule: Rule,
    op: TorchOp,
    backward: TorchOp | None = None,
    *,
    names: Names | None = None,
    strict: bool = False,
) -> None:
    """Let ``op`` run on DTensors by ``rule``, and ``backward`` by its gradient rule.

    ``rule`` is what a generated package's ``get_rule`` gives. Arguments match by name, and the
    rest by position; ``names`` maps torch's names to the YAML's, or to None for one that has no
    bearing on sharding. Where less is sharded than the rule allows, the op warns, or if
    ``strict`` raises. An earlier registration is replaced.
    """
    names = names or {}
    pairs = [(rule, _overload(op))]
    if backward is not None:
        pairs.append((gradient_rule(rule), _overload(backward)))
    known = {p.name for _, overload in pairs for p in read_schema(overload).parameters}
    for name in sorted(set(names) - known):
        raise SpmdError(f"names has '{name}', which is no argument of {pairs[0][1]}")
    handlers = {
        overload: _handler(own, overload, names, strict) for own, overload in pairs
    }
    _custom_handlers().update(handlers)


def _handler(rule: Rule, overload: OpOverload, names: Names, strict: bool) -> Handler:
    name = overload.name()  # type: ignore[no-untyped-call]
    if not torch._C._dispatch_has_kernel(name):
        raise SpmdError(
            f"{overload} is no op that torch dispatches: name another overload"
        )
    if {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & {
        *overload.tags
    }:
        raise SpmdError(
            f"the size of what {overload} returns depends on the data, so a rule cannot"
            " place it ahead of the call: gather its inputs, or call it through sharded()"
        )
    handler = Handler(rule, Match(overload, op_of(rule), names), strict)
    if overload._can_decompose() and overload.namespace == "aten":
        handler.reporter.report(_DECOMPOSED)
    if torch.Tag.nondeterministic_seeded in overload.tags:
        handler.reporter.report(_RANDOM)
    return handler


def _custom_handlers() -> dict[OpOverload, Any]:
    try:
        return DTensor._op_dispatcher._custom_op_handlers
    except AttributeError as error:
        raise SpmdError(
            f"register relies on a private part of DTensor that torch {torch.__version__}"
            f" lacks ({error}). Use sharded(), which does not, or torch 2.13 or 2.14"
        ) from None


def _overload(op: TorchOp) -> OpOverload:
    if isinstance(op, CustomOpDef):
        op = op._opoverload
    elif isinstance(op, OpOverloadPacket):
        names = op.overloads()  # type: ignore[no-untyped-call]
        op = op.default if names == ["default"] else op
    if not isinstance(op, OpOverload):
        raise SpmdTypeError(
            f"expected a torch.library.custom_op, or one overload of an op, not {op!r}"
        )
    return op
