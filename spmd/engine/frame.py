"""An op's tensors, and what each is of the op that its notation describes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ..core.signature import Role, Signature

# A body's parameters, each with a tensor's position.
ParameterPositions = tuple[tuple[str, int], ...]


class Operands:
    """An op's tensors. Ops with like tensors share one object, and so their factor maps.

    ``chain`` is the op and, for a gradient of a gradient, the gradient ops before it. The
    notation describes the forward op of ``chain[depth]``, or of a later one if it fits only
    that. ``own`` names the op's tensor arguments, and ``forward`` the described op's.
    """

    def __init__(
        self,
        chain: tuple[Signature, ...],
        depth: int,
        own: ParameterPositions,
        forward: ParameterPositions,
    ) -> None:
        self.chain = chain
        self.depth = depth
        self.own, self.forward = own, forward


class Frame:
    """What every call needs of an op's signature."""

    def __init__(
        self,
        signature: Signature,
        own: ParameterPositions = (),
        forward: ParameterPositions = (),
        earlier: Sequence[Signature] = (),
        depth: int = 0,
    ) -> None:
        chain = tuple(map(_tensors_only, (signature, *earlier)))
        self.operands = _shared(chain, depth, own, forward)
        self.attribute_names = frozenset(arg.name for arg in signature.attributes)


class Roles(NamedTuple):
    arguments: Sequence[Role | None]
    results: Sequence[Role | None]


def trace(chain: Sequence[Signature]) -> Roles:
    """The role that each tensor of ``chain[0]`` goes back to, in the last one's forward op."""
    own = Roles(chain[0].argument_roles(), chain[0].output_roles())
    if len(chain) == 1:
        return own
    before = trace(chain[1:])

    def follow(role: Role | None) -> Role | None:
        if role is None:
            return None
        roles = before.arguments if role.kind.startswith("input") else before.results
        return roles[role.position] if role.position < len(roles) else None

    return Roles(*(list(map(follow, roles)) for roles in own))


def _tensors_only(signature: Signature) -> Signature:
    forward = signature.forward and _tensors_only(signature.forward)
    return Signature("", signature.tensors, signature.outputs, forward)


_shared = functools.lru_cache(maxsize=4096)(Operands)
