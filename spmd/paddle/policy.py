"""Paddle's policy: pick one of the arrangements that the op's notation allows.

Whatever the table and the votes ask for, the answer is built of the call's strategies, so
it is as sound as the body.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..core.operands import leaves
from ..core.spec import TensorSpec
from ..engine import BoundCall, Choice, Dims, MeshStrategy
from .attrs import longest
from .direction import CallArguments, Direction
from .votes import Vote


def choose(
    call: BoundCall, direction: Direction, values: CallArguments, voters: Sequence[str]
) -> MeshStrategy:
    splits = dict(call.splits)
    for factor in _declined(call, direction, values):
        splits.pop(factor, None)

    def splittable(factor: int) -> int | None:
        """The factor, or the major part of a product, that has something to split."""
        parts = [part for part in call.parts([factor]) if part in splits]
        return min(parts, key=lambda part: call.sizes[part] == 1, default=None)

    votes = [
        Vote(name, _as_seen(tensor, direction), tuple(map(splittable, dims)))
        for voter in voters
        for (name, dims), tensor in zip(terms(call, voter), leaves([values[voter]]))
    ]
    claims = direction.merge(call, votes) if votes else []
    wanted = [(axis, splits[factor]) for axis, factor in claims if factor in splits]
    if direction.pending:
        wanted += _pending(call, votes, direction.is_reverse)
    return _grant(call, wanted)


def terms(call: BoundCall, name: str) -> list[tuple[str, Dims]]:
    """The factors of an argument or output: of each element, if it is a list."""
    names = call.input_names + call.output_names
    return [
        (own, dims)
        for own, dims in zip(names, call.input_factors + call.output_factors)
        if own.partition("[")[0] == name
    ]


def _as_seen(tensor: TensorSpec, direction: Direction) -> TensorSpec:
    if not direction.flat:
        return tensor
    dims = [longest(tensor.mesh.shape, axes) if axes else -1 for axes in tensor.dims]
    return tensor.with_placement(dims, tensor.partial)


def _declined(
    call: BoundCall, direction: Direction, values: CallArguments
) -> Iterator[int]:
    whole = direction.whole(values) if direction.whole else {}
    for name, numbers in whole.items():
        for _, dims in terms(call, name):
            chosen = [dims[number % len(dims)] for number in numbers if dims]
            yield from call.parts(chosen)


def _pending(call: BoundCall, votes: Sequence[Vote], is_reverse: bool) -> Choice:
    """The ways to pass on a reduction that ask no voter for one that it does not have."""
    names = call.output_names if is_reverse else call.input_names
    given = {vote.name: vote.tensor.partial for vote in votes}
    return tuple(
        (axis, index)
        for axis in range(call.mesh.ndim)
        for index, strategy in enumerate(call.strategies)
        if strategy.factor is None
        and all(
            given.get(names[i], {}).get(axis) == strategy.kind
            for i in (
                strategy.partial_outputs if is_reverse else strategy.partial_inputs
            )
        )
    )


def _grant(call: BoundCall, wanted: Sequence[tuple[int, int]]) -> MeshStrategy:
    """Take each wish in turn, if its mesh dimension is free and the sizes allow it."""
    choice: Choice = ()
    granted = call.combine(choice)
    assert granted is not None  # replicating everything is always possible
    for axis, index in wanted:
        if axis not in dict(choice):
            tried = call.combine((*choice, (axis, index)))
            if tried is not None and call.fits(tried):
                choice, granted = (*choice, (axis, index)), tried
    return granted
