"""What a notation says of the op that it describes: which factors split, what is linear."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from .grammar import Member
from .layout import ONE, Key, Layout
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

    def __init__(self, layout: Layout, broadcasts: Broadcasts) -> None:
        self.layout = layout
        self.form = layout.form
        self.terms = {
            key: tuple(ONE if (key, d) in broadcasts else f for d, f in enumerate(dims))
            for key, dims in layout.terms.items()
        }
        self.factors = {key: layout.parts(dims) for key, dims in self.terms.items()}
        summands = ([*filter(None, map(self._keys, s))] for s in self.form.linear)
        self.summands = [summand for summand in summands if summand]

    def splittable(self) -> list[int]:
        return [f for f in range(len(self.layout.labels)) if self._splits(f)]

    def reduction(self, factor: int) -> str | None:
        return self.form.reduce.get(self.layout.labels[factor])

    def varies(self, key: Key) -> bool:
        """Whether this is an output that depends on the inputs' values."""
        return key.side == "output" and key.position not in self.form.constant

    def original(self, key: Key) -> Key:
        """The input of which this is a saved copy, or else itself."""
        if key.side == "output" and key.position in self.form.saves:
            return Key("input", self.form.saves[key.position], key.element)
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
        form, label = self.form, self.layout.labels[factor]
        if label not in form.labels or label in form.whole:
            return False
        if any(factors.count(factor) > 1 for factors in self.factors.values()):
            return False  # a diagonal: one mesh dimension cannot cut a tensor twice
        if label in form.free:
            return True
        holders = [key for key, factors in self.factors.items() if factor in factors]
        if not any(key.side == "input" for key in holders):
            return False
        if label in form.reduce:
            return True
        allowed = form.shard is None or label in form.shard
        return allowed and all(k in holders for k in self.terms if self.varies(k))
