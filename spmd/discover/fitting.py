"""Widen a body from its examples, for as long as it stays right and keeps its strategies."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.signature import python_name
from ..variations import Variant
from .describing import Describer, Description
from .frames import Frame
from .guards import OF_VALUES, Ladder, admits, literal
from .observations import Observation

_MOST_BRANCHES = 16
_FEWEST_GAINS = 8  # calls that a new branch must give more strategies
_ANY: Any = object()


class Key(NamedTuple):
    """What a body branches on: an argument's value, or whether it is ``special``."""

    position: int
    name: str
    special: Any = _ANY
    is_rank: bool = False

    @property
    def is_exhaustive(self) -> bool:
        """Whether each value has a branch, so that the body knows no others."""
        return self.special is _ANY

    def of(self, variant: Variant) -> Any:
        value = variant.values[self.position]
        value = len(value.shape) if self.is_rank else value
        if self.is_exhaustive:
            return value
        return value is None if self.special is None else bool(value == self.special)

    def test(self, outcome: Any) -> str:
        """The condition under which ``of`` gives this."""
        if self.special is None:
            return f"{self.name} is {'' if outcome else 'not '}None"
        if not self.is_exhaustive:
            return f"{self.name} {'==' if outcome else '!='} {literal(self.special)}"
        if isinstance(outcome, bool):
            return self.name if outcome else f"not {self.name}"
        return f"{self.name} {'is' if outcome is None else '=='} {literal(outcome)}"


@dataclass
class Fit:
    """A description for each outcome of the keys, of the calls that ``checks`` admit."""

    checks: dict[Ladder, str]
    keys: tuple[Key, ...]
    branches: dict[tuple[Any, ...], Description]

    @functools.cached_property
    def worth(self) -> dict[Observation, int]:
        return {s: w for d in self.branches.values() for s, w in d.worth.items()}

    @property
    def unknown(self) -> int:
        return max(len(d.sizes.unknown) for d in self.branches.values() if d.sizes)

    @property
    def length(self) -> int:
        return max(description.length for description in self.branches.values())

    @property
    def splits(self) -> bool:
        return any(description.splits for description in self.branches.values())

    def admits(self, variant: Variant) -> bool:
        return all(admits(check, variant) for check in self.checks.values() if check)

    def branch_of(self, variant: Variant) -> tuple[Any, ...]:
        return tuple(key.of(variant) for key in self.keys)

    def keeps(self, other: Fit) -> bool:
        """Whether it is as good on each call that the other describes."""
        worth = self.worth
        is_worth = all(worth.get(seen, 0) >= w for seen, w in other.worth.items())
        return is_worth and self.unknown <= other.unknown


class Fitter:
    def __init__(
        self,
        describer: Describer,
        examples: Sequence[Variant],
        ladders: Sequence[Ladder],
        seen: Sequence[Observation],
    ) -> None:
        self._describer = describer
        self._examples = examples
        self._ladders = ladders
        self._seen = seen
        self._args = examples[0].op.signature.args

    def fit(self) -> Fit | None:
        found = self._narrowest()
        return found and self.widen(found)

    def widen(self, found: Fit) -> Fit:
        while True:  # one ladder's rung may open the way up another
            before = found
            for _, some in itertools.groupby(self._ladders, lambda ladder: ladder.kind):
                ladders = list(some)
                found = self._leap(found, ladders) or functools.reduce(
                    self._climb, ladders, found
                )
            found = self._branched(found)
            if found is before:
                return found

    def again(self, found: Fit) -> Fit | None:
        """With the calls seen since, if it is still as good."""
        return self._keeping(found, found.checks, found.keys)

    def tidy(self, found: Fit) -> Fit:
        """Without needless branches, in the best frames, and in one frame if that serves."""
        for key in found.keys:
            fewer = tuple(other for other in found.keys if other != key)
            found = self._keeping(found, found.checks, fewer) or found
        best = self._attempt(found.checks, found.keys)
        found = best if best and best.keeps(found) else found
        for frame in dict.fromkeys(d.terms.frame for d in found.branches.values()):
            alike = self._attempt(
                found.checks, found.keys, dict.fromkeys(found.branches, frame)
            )
            if alike and alike.keeps(found):
                found = alike
                break
        kinds = self._describer.with_other_kinds
        return Fit(
            found.checks, found.keys, {b: kinds(d) for b, d in found.branches.items()}
        )

    def _narrowest(self) -> Fit | None:
        """The examples' own values, with a branch for whichever of them matter."""
        checks = {ladder: ladder.rungs[0] for ladder in self._ladders}
        switches, numbers, ranks, lowest = [], [], [], []
        for position, arg in enumerate(self._args):
            values = {example.values[position] for example in self._examples}
            name = python_name(arg.name)
            if None in values and len(values) > 1:
                switches.append(Key(position, name, None))
            if arg.type != "Tensor" and len(values - {None}) > 1:
                is_number = arg.type in ("int", "float", "Scalar")
                switches += (
                    self._specials(position) if is_number else [Key(position, name)]
                )
                numbers += [Key(position, name)] * is_number
            is_plain = arg.type == "Tensor" and not (arg.is_list or None in values)
            if is_plain and len({len(value.shape) for value in values}) > 1:
                ranks.append(Key(position, f"{name}.ndim", is_rank=True))
                # A scalar or a vector is often a case apart, and the higher ranks alike.
                if (least := min(len(value.shape) for value in values)) < 2:
                    lowest.append(ranks[-1]._replace(special=least))
        switches += [] if len(ranks) > 2 else lowest + ranks
        best = self._attempt(checks, ())
        for count in (1, 2, 3):
            for keys in itertools.combinations(switches, count) if best is None else ():
                best = best or self._attempt(checks, keys)
        for key in numbers:
            best = best or self._attempt(checks, (key,))
        return best and self._branched(best, switches)

    def _branched(self, found: Fit, more: Sequence[Key] = ()) -> Fit:
        """With a branch for each flag, string or optional that has strategies of its own."""
        switches = (ladder for ladder in self._ladders if ladder.kind == "switch")
        for key in dict.fromkeys(
            [*more, *(k for s in switches for k in self._keys_for(s))]
        ):
            if (
                key in found.keys
                or len({key.of(seen.variant) for seen in found.worth}) < 2
            ):
                continue
            finer = self._attempt(found.checks, (*found.keys, key))
            if finer is None or finer.unknown > found.unknown:
                continue
            # A rare branch may lack the evidence for a strategy that it had before.
            changes = [finer.worth.get(s, 0) - w for s, w in found.worth.items()]
            gains, losses = sum(c > 0 for c in changes), sum(c < 0 for c in changes)
            found = finer if gains >= _FEWEST_GAINS + 4 * losses else found
        return found

    def _leap(self, found: Fit, ladders: Sequence[Ladder]) -> Fit | None:
        """Up all these ladders at once: to the top, or else by one rung.

        The top is the usual outcome, and checks that imply one another only go together.
        """
        top, lower = dict(found.checks), dict(found.checks)
        for ladder in ladders:
            if (
                ladder.kind == "modest"
                or found.unknown
                or self._is_frozen(found, ladder)
            ):
                return None
            if rungs := self._rungs_above(found, ladder, ladders):
                top[ladder], lower[ladder] = rungs[-1], rungs[0]
        if top == found.checks:
            return found
        wider = self._keeping(found, top, found.keys)
        if wider is None and lower != top and ladders[0].kind == "shape":
            wider = self._keeping(found, lower, found.keys)
        return wider

    def _climb(self, found: Fit, ladder: Ladder) -> Fit:
        for rung in (
            () if self._is_frozen(found, ladder) else self._rungs_above(found, ladder)
        ):
            wider = self._step(found, ladder, rung)
            if wider is None and ladder.kind != "shape":
                break
            found = wider or found
        return found

    def _step(self, found: Fit, ladder: Ladder, rung: str) -> Fit | None:
        checks = {**found.checks, ladder: rung}
        wider = self._keeping(found, checks, found.keys)
        if ladder.kind == "modest":
            return wider if wider and wider.length <= found.length else None
        if (
            wider is None and ladder.kind == "axis"
        ):  # other tensors' ranks may follow it
            free = {other: "" for other in checks if other.kind in ("shape", "modest")}
            wider = self._keeping(found, checks | free, found.keys)
        for key in self._keys_for(ladder):
            if wider is None and key not in found.keys:
                wider = self._keeping(found, checks, (*found.keys, key))
        if wider or ladder.kind != "number" or found.checks[ladder] != ladder.rungs[0]:
            return wider
        # What holds only for the examples' very numbers is an accident, and is let go.
        wider = self._attempt(checks, found.keys)
        is_useful = (
            wider and wider.splits >= found.splits and wider.unknown <= found.unknown
        )
        return wider if is_useful else None

    def _rungs_above(
        self, found: Fit, ladder: Ladder, fellows: Sequence[Ladder] = ()
    ) -> list[str]:
        """Those that admit some valid call which the one below does not."""
        others = [
            c
            for other, c in found.checks.items()
            if c and other not in (ladder, *fellows)
        ]
        below, rungs = found.checks[ladder], []
        outside = [
            s.variant for s in self._seen if below and not admits(below, s.variant)
        ]
        outside = [v for v in outside if all(admits(check, v) for check in others)]
        for rung in ladder.rungs[ladder.rungs.index(below) + 1 :]:
            left = [variant for variant in outside if not admits(rung, variant)]
            if len(left) < len(outside):
                rungs.append(rung)
            outside = left
        return rungs

    def _is_frozen(self, found: Fit, ladder: Ladder) -> bool:
        """A body that branches on a number's values, or on a rank, knows no others."""
        is_keyed = any(
            k.position == ladder.position and k.is_exhaustive for k in found.keys
        )
        return is_keyed and ladder.kind != "switch"

    def _keys_for(self, ladder: Ladder) -> Iterator[Key]:
        if ladder.position is not None and ladder.kind in OF_VALUES:
            arg = self._args[ladder.position]
            if arg.optional:
                yield Key(ladder.position, python_name(arg.name), None)
            if ladder.kind != "switch":
                yield from self._specials(ladder.position)
            elif arg.type != "Tensor" and arg.type not in ("int", "float", "Scalar"):
                yield Key(ladder.position, python_name(arg.name))

    def _specials(self, position: int) -> list[Key]:
        """A number's value may mean "off" if it is the default, or not positive."""
        arg, first = self._args[position], self._examples[0]
        default = first.op.defaults.get(arg.name)
        values = dict.fromkeys(example.values[position] for example in self._examples)
        return [
            Key(position, python_name(arg.name), value)
            for value in values
            if value == ()
            or (value is not None and position not in first.axes)
            and (value == default or (not arg.is_list and value <= 0))
        ]

    def _keeping(
        self, found: Fit, checks: dict[Ladder, str], keys: tuple[Key, ...]
    ) -> Fit | None:
        """The frames that served so far are tried first, as they mostly serve again."""
        if keys == found.keys:
            frames = {b: d.terms.frame for b, d in found.branches.items()}
            same = self._attempt(checks, keys, frames)
            if same and same.keeps(found):
                return same
        other = self._attempt(checks, keys)
        return other if other and other.keeps(found) else None

    def _attempt(
        self,
        checks: dict[Ladder, str],
        keys: tuple[Key, ...],
        frames: Mapping[Any, Frame] | None = None,
    ) -> Fit | None:
        found = Fit(checks, keys, {})
        calls = defaultdict(list)
        for seen in self._seen:
            if found.admits(seen.variant):
                calls[found.branch_of(seen.variant)].append(seen)
        if not 0 < len(calls) <= _MOST_BRANCHES:
            return None
        for branch, some in calls.items():
            description = self._describer.describe(some, (frames or {}).get(branch))
            if description is None:
                return None
            found.branches[branch] = description
        return found
