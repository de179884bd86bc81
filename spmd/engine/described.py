"""What a notation says of the op that it describes: which factors split, what is linear."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from .factors import ONE, FactorMap, Key
from .grammar import Member
from .sizes import Broadcasts

Group = frozenset[Key]


class Strategy(NamedTuple):
    """One sound way to use one mesh dimension.

    The tensors that have ``factor`` are sharded on it. Each other tensor of the call is
    replicated (None) or partial (the kind).
    """

    factor: int | None
    inputs: tuple[str | None, ...]
    outputs: tuple[str | None, ...]


class Described:
    """The forward op, whether the call is to it or to its gradient."""

    def __init__(self, factor_map: FactorMap, broadcasts: Broadcasts) -> None:
        self.factor_map = factor_map
        self.parsed = factor_map.parsed
        self.named = factor_map.named
        self.terms = {
            key: tuple(ONE if (key, d) in broadcasts else f for d, f in enumerate(dims))
            for key, dims in factor_map.terms.items()
        }
        self.factors = {key: factor_map.parts(dims) for key, dims in self.terms.items()}
        summands = ([*filter(None, map(self._keys, s))] for s in self.named.linear)
        self.summands = [summand for summand in summands if summand]

    def splittable(self) -> list[int]:
        return [f for f in range(len(self.factor_map.labels)) if self._splits(f)]

    def reduction(self, factor: int) -> str | None:
        return self.parsed.reduce.get(self.factor_map.labels[factor])

    def varies(self, key: Key) -> bool:
        """Whether this is an output that depends on the inputs' values."""
        return key.side == "output" and key.position not in self.named.constant

    def original(self, key: Key) -> Key:
        """The input of which this is a saved copy, or else itself."""
        if key.side == "output" and key.position in self.named.saves:
            return Key("input", self.named.saves[key.position], key.element)
        return key

    def groups(self) -> list[Group]:
        """Each set of inputs in which the op is jointly linear: one from every summand."""
        if not self.summands:
            return []
        groups = (frozenset().union(*g) for g in itertools.product(*self.summands))
        # An input that stands twice may put two of a group into one product.
        return [
            group
            for group in groups
            if all(sum(not group.isdisjoint(m) for m in s) == 1 for s in self.summands)
        ]

    def addends(self, factor: int) -> list[list[Group]]:
        """The summands that every device would add again, were ``factor`` summed over."""
        lacking = [
            summand
            for summand in self.summands
            if not any(factor in self.factors[k] for keys in summand for k in keys)
        ]
        is_summed = self.reduction(factor) == "sum"
        return lacking if is_summed and len(lacking) < len(self.summands) else []

    def _keys(self, member: Member) -> Group:
        position, element = member
        return frozenset(
            key
            for key in self.terms
            if key[:2] == ("input", position) and element in (None, key.element)
        )

    def _splits(self, factor: int) -> bool:
        parsed, label = self.parsed, self.factor_map.labels[factor]
        if label not in parsed.labels or label in parsed.whole:
            return False
        if any(factors.count(factor) > 1 for factors in self.factors.values()):
            return False  # a diagonal: one mesh dimension cannot cut a tensor twice
        if label in parsed.free:
            return True
        holders = [key for key, factors in self.factors.items() if factor in factors]
        if not any(key.side == "input" for key in holders):
            return False
        if label in parsed.reduce:
            return True
        allowed = parsed.shard is None or label in parsed.shard
        return allowed and all(k in holders for k in self.terms if self.varies(k))
