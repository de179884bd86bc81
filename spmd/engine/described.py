"""What a notation says of the op that it describes: which factors split, what is linear."""

from __future__ import annotations

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .factors import ONE, FactorMap, Key
from .grammar import Member
from .sizes import Broadcasts

Group = frozenset[Key]


class Strategy(NamedTuple):
    """One sound way to use one mesh dimension.

    The tensors that have ``factor`` are sharded on it, those with the listed indices are
    partial, all of one kind, and the rest are replicated.
    """

    factor: int | None
    kind: str | None
    partial_inputs: frozenset[int]
    partial_outputs: frozenset[int]

    @classmethod
    def of(
        cls,
        factor: int | None,
        kind: str | None,
        inputs: Iterable[int],
        outputs: Iterable[int],
    ) -> Strategy:
        sides = frozenset(inputs), frozenset(outputs)
        return cls(factor, kind, *sides) if kind and any(sides) else cls(factor, *_NONE)


_NONE = None, frozenset[int](), frozenset[int]()


class Described:
    """The op that the notation describes: the forward op, also in a call of its gradient."""

    def __init__(self, factor_map: FactorMap, broadcasts: Broadcasts) -> None:
        self.factor_map = factor_map
        self.parsed = factor_map.parsed
        self.named = factor_map.named
        self.terms = {
            key: tuple(ONE if (key, d) in broadcasts else f for d, f in enumerate(dims))
            for key, dims in factor_map.terms.items()
        }
        self.varying = frozenset(filter(self.varies, self.terms))
        # The written arguments whose new values depend on the inputs' values.
        self.rewritten = frozenset(
            key
            for key in self.terms
            if key.side == "input"
            and key.position in self.named.mutates - self.named.constant_writes
        )
        self.holders: defaultdict[int, set[Key]] = defaultdict(set)
        self.diagonals: set[int] = set()
        members: defaultdict[Member, list[Key]] = defaultdict(list)
        for key, dims in self.terms.items():
            for factor in factor_map.parts(dims):
                if key in self.holders[factor]:
                    self.diagonals.add(factor)
                self.holders[factor].add(key)
            if key.side == "input":
                members[key.position, None].append(key)
                members[key.position, key.element].append(key)
        present = (
            [m for m in summand if m in members] for summand in self.named.linear
        )
        self.summands = [[frozenset(members[m]) for m in s] for s in present if s]
        # For each input, the summand of each member that it is in.
        self._stands_in: defaultdict[Key, list[tuple[int, int]]] = defaultdict(list)
        for number, summand in enumerate(self.summands):
            for place, keys in enumerate(summand):
                for key in keys:
                    self._stands_in[key].append((number, place))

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

    @functools.cached_property
    def groups(self) -> list[Group]:
        """Each set of inputs in which the op is jointly linear: one from every summand."""
        if not self.summands or self.factor_map.states:
            return []
        groups = (frozenset().union(*g) for g in itertools.product(*self.summands))
        # A written argument lies alike before and after, so if it is read it is a member.
        read = {key for key in self.rewritten if self._stands_in[key]}
        return [g for g in groups if self._once_in_each_summand(g) and read <= g]

    def addends(self, factor: int) -> list[list[Group]]:
        """The summands that every device would add again, were ``factor`` summed over."""
        if self.reduction(factor) != "sum":
            return []
        having = {n for key in self.holders[factor] for n, _ in self._stands_in[key]}
        return [s for n, s in enumerate(self.summands) if having and n not in having]

    def counted_once(self, factor: int) -> Group:
        """The inputs that are made partial when ``factor`` is split: one of each addend.

        A written argument that lacks the factor is among them, so that what it held before
        counts once whether the kernel overwrites it or adds to it.
        """
        members = (
            next((m for m in summand if m <= self.rewritten), summand[0])
            for summand in self.addends(factor)
        )
        return self.rewritten.difference(self.holders[factor]).union(*members)

    def _accumulates(self, key: Key, factor: int) -> bool:
        """Whether each device can write its share of a reduction over ``factor``."""
        if self.reduction(factor) is None:
            return False
        having = {n for k in self.holders[factor] for n, _ in self._stands_in[k]}
        return having.isdisjoint(n for n, _ in self._stands_in[key])

    def _once_in_each_summand(self, group: Group) -> bool:
        """An input that stands twice may put two of a group into one product."""
        places = {place for key in group for place in self._stands_in[key]}
        return set(Counter(number for number, _ in places).values()) == {1}

    def _splits(self, factor: int) -> bool:
        parsed, label = self.parsed, self.factor_map.labels[factor]
        if label not in parsed.labels or label in parsed.whole | parsed.exchanged:
            return False
        if factor in self.diagonals:
            return False  # one mesh dimension cannot cut a tensor twice
        if any(owner != factor for owner in self.factor_map.states.values()):
            return False  # the state's placement could not tell which factor was split
        holders = self.holders[factor]
        if not all(self._accumulates(key, factor) for key in self.rewritten - holders):
            return False
        if label in parsed.free:
            return True
        if not any(key.side == "input" for key in holders):
            return False
        if label in parsed.reduce:
            return True
        allowed = parsed.shard is None or label in parsed.shard
        return allowed and self.varying <= holders
