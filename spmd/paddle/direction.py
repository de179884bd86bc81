"""What the table says of a name: a direction for each of its two methods."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .votes import VoteMerger, first_wins

CallArguments = Mapping[str, Any]  # a call's arguments, under the op's names
Whole = Callable[[CallArguments], Mapping[str, Iterable[int]]]


@dataclass(frozen=True)
class Direction:
    """How one method of a rule of Paddle's maps to an op of the catalogue.

    A list of names is one string, parted by spaces, and has the op's own names.

    Attributes:
        op: The catalogue's op.
        attributes: The attributes that Paddle passes, after the tensors. ``_`` is one that
            no placement depends on.
        tensors: The tensors that Paddle passes; by default the op's.
        outputs: The outputs that Paddle answers for; by default the op's.
        unanswered: Tensors that Paddle passes but does not answer for.
        assume: Values for what Paddle does not pass, where the op has no default.
        adapt: Gives the arguments to use in place of those passed.
        blanks: Absent tensors for which Paddle gives a replicated attr, of this rank.
        unfolded: Tensors that Paddle sees with a dimension per factor of a product.
        is_reverse: The outputs are passed too, after the tensors, and they vote.
        echo: Outputs that a reverse answer gives back as they were asked for.
        voters: The tensors whose placements count, the strongest first; by default all.
        merge: Settles the voters' disagreements.
        whole: Gives the dimensions, by tensor, that Paddle does not shard though it could.
        pending: Whether pending sums stay pending, where the op is linear.
        flat: Placements are read as ``dims_mapping`` shows them.
        strict: Refuses sizes that disagree, and a mesh dimension used twice.
    """

    op: str
    attributes: str = ""
    tensors: str | None = None
    outputs: str | None = None
    unanswered: str = ""
    assume: CallArguments = field(default_factory=dict)
    adapt: Callable[[CallArguments], CallArguments] | None = None
    blanks: Mapping[str, int] = field(default_factory=dict)
    unfolded: str = ""
    is_reverse: bool = False
    echo: str = ""
    voters: str | None = None
    merge: VoteMerger = first_wins
    whole: Whole | None = None
    pending: bool = False
    flat: bool = False
    strict: bool = False


Directions = tuple[Direction, Direction | None]  # infer_forward, infer_backward


def alone(forward: Direction) -> Directions:
    return forward, None


def reversible(forward: Direction, **changes: Any) -> Directions:
    """In reverse the outputs vote and no sum stays pending, unless ``changes`` say so."""
    plain = replace(forward, is_reverse=True, voters=None, adapt=None, pending=False)
    return forward, replace(plain, **changes)


def differentiable(forward: Direction, **changes: Any) -> Directions:
    """The gradient has the attributes and the policy of ``forward``, but for ``changes``."""
    op = f"{forward.op}_grad"
    plain = replace(forward, op=op, tensors=None, outputs=None, voters=None, adapt=None)
    return forward, replace(plain, **changes)
