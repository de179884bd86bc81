"""Make a rule the way in which an op runs on DTensors.

DTensor's ``register_sharding`` takes strategies for one mesh dimension and combines them
freely, but sound ones can combine into a wrong one: 6 rows halve evenly, and not twice. Its
cache also holds an entry for every value of a float. So the op gets a handler of its own.
"""

from __future__ import annotations

import torch

from ..core.errors import SpmdError, SpmdTypeError
from ..op import Rule, op_of
from ..sharding.backward import gradient_rule
from ..sharding.shortfalls import Shortfall
from . import compile_cache, private
from .handler import Handler
from .matching import Match, Names
from .private import CustomOpDef, OpOverload, OpOverloadPacket
from .schema import read_schema, sole_overload

TorchOp = CustomOpDef | OpOverload | OpOverloadPacket

_DECOMPOSED = Shortfall(
    "torch breaks this op into others before DTensor sees it, so the rule goes unused",
    "Register those ops, or call it through sharded()",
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
    table = private.custom_handlers()
    is_replacing = any(
        isinstance(table.get(overload), Handler) for overload in handlers
    )
    table.update(handlers)
    for overload, handler in handlers.items():
        compile_cache.note(overload, handler.op, names)
    if is_replacing:  # graphs that this process has compiled hold the earlier rule
        torch.compiler.reset()


def _handler(rule: Rule, overload: OpOverload, names: Names, strict: bool) -> Handler:
    if not private.is_dispatched(overload):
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
    if private.is_decomposed(overload) and overload.namespace == "aten":
        handler.reporter.report(_DECOMPOSED)
    return handler


def _overload(op: TorchOp) -> OpOverload:
    overload = sole_overload(op)
    if overload is None:
        raise SpmdTypeError(
            f"expected a torch.library.custom_op, or one overload of an op, not {op!r}"
        )
    return overload
