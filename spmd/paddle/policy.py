"""Paddle's policy: pick one of the arrangements that the op's notation allows.

Whatever the table and the votes ask for, the answer is built of the plan's strategies, so
it is as sound as the body.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..engine.layout import Dims
from ..engine.plan import Arrangement, Choice, arrange
from ..engine.problem import Problem
from ..spec import TensorSpec, flatten
from .attrs import longest
from .direction import Direction, Values
from .merging import Vote


def choose(
    problem: Problem, direction: Direction, values: Values, voters: Sequence[str]
) -> Arrangement:
    plan = problem.plan
    splits = dict(plan.splits)
    for factor in _declined(problem, direction, values):
        splits.pop(factor, None)

    def splittable(factor: int) -> int | None:
        """Of a product, the major factor that has something to split."""
        parts = [part for part in plan.layout.parts([factor]) if part in splits]
        return min(parts, key=lambda part: problem.sizes[part] == 1, default=None)

    votes = [
        Vote(name, _as_seen(tensor, direction), tuple(map(splittable, dims)))
        for voter in voters
        for (name, dims), tensor in zip(terms(problem, voter), flatten([values[voter]]))
    ]
    claims = direction.merge(problem, votes) if votes else []
    wanted = [(axis, splits[factor]) for axis, factor in claims if factor in splits]
    if direction.pending:
        wanted += _pending(problem, votes, direction.is_reverse)
    return _grant(problem, wanted)


def terms(problem: Problem, name: str) -> list[tuple[str, Dims]]:
    """The factors of an argument or output: of each element, if it is a list."""
    plan = problem.plan
    uses = (*plan.layout.arguments, *plan.layout.results)
    return [
        (use.name, dims)
        for use, dims in zip(uses, (*plan.inputs, *plan.outputs))
        if use.name.partition("[")[0] == name
    ]


def _as_seen(tensor: TensorSpec, direction: Direction) -> TensorSpec:
    if not direction.flat:
        return tensor
    dims = [longest(tensor.mesh.shape, axes) if axes else -1 for axes in tensor.dims]
    return tensor.with_placement(dims, tensor.partial)


def _declined(problem: Problem, direction: Direction, values: Values) -> Iterator[int]:
    whole = direction.whole(values) if direction.whole else {}
    for name, numbers in whole.items():
        for _, dims in terms(problem, name):
            chosen = [dims[number % len(dims)] for number in numbers if dims]
            yield from problem.plan.layout.parts(chosen)


def _pending(problem: Problem, votes: Sequence[Vote], is_reverse: bool) -> Choice:
    """The ways to pass on a reduction that ask no voter for one that it does not have."""
    layout = problem.plan.layout
    uses = layout.results if is_reverse else layout.arguments
    given = {vote.name: vote.tensor.partial for vote in votes}
    return tuple(
        (axis, index)
        for axis in range(problem.mesh.ndim)
        for index, strategy in enumerate(problem.plan.strategies)
        if strategy.factor is None
        and all(
            kind is None or given.get(use.name, {}).get(axis) == kind
            for use, kind in zip(
                uses, strategy.outputs if is_reverse else strategy.inputs
            )
        )
    )


def _grant(problem: Problem, wanted: Sequence[tuple[int, int]]) -> Arrangement:
    """Take each wish in turn, if its mesh dimension is free and the sizes allow it."""
    choice: Choice = ()
    granted = arrange(problem.plan, choice)
    assert granted is not None  # replicating everything is always possible
    for axis, index in wanted:
        if axis not in dict(choice):
            tried = arrange(problem.plan, (*choice, (axis, index)))
            if tried is not None and problem.fits(tried):
                choice, granted = (*choice, (axis, index)), tried
    return granted
