"""When there is no body: the ops that are not worth a search, and the notes left in a stub."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..variations import redrawn
from .body.emitter import source_of
from .body.statements import Return
from .draft.arguments import spell_letters
from .draft.code import code_of
from .fit.branches import BodyFit
from .fit.schemes import FIXED_RANKS
from .observe.observations import Observation
from .search import Search

RANDOM = (
    "its kernel is random even under one seed, so no run can be compared with another."
    " Let it draw from its framework's global generator, or from a key"
)
_EQUATION = re.compile(
    r"[a-zA-Z. ]*(,[a-zA-Z. ]*)*->[a-zA-Z. ]*|[a-zA-Z.]+(,[a-zA-Z.]+)+"
)


def obstacle_in(examples: Sequence[Observation]) -> str | None:
    """Why no search is worth making."""
    if not examples:
        return "its samples give no output that could be compared"
    if not all(seen.is_repeatable for seen in examples):
        return RANDOM
    first = examples[0].variant
    for seen in examples:
        for arg, shapes in zip(first.op.signature.tensors, seen.shapes):
            if len(set(map(len, shapes))) > 1:
                return (
                    f"the tensors in '{arg.name}' have unrelated shapes, so each may lie in"
                    " its own way. Write the body with placed(), as for a fused optimizer"
                )
    for position, arg in enumerate(first.op.signature.args):
        values = [seen.values[position] for seen in examples]
        if any(isinstance(v, str) and _EQUATION.fullmatch(v) for v in values):
            return f"it is einsum-like: its terms are in '{arg.name}', which a body must parse"
        is_sizes = arg.is_list and arg.type == "int" and position not in first.axes
        if is_sizes and all(map(_is_reshape, examples, values)):
            return (
                f"it is a general reshape: '{arg.name}' regroups its dimensions at will"
            )
    return None


def notes_on_examples(search: Search) -> Iterator[str]:
    """For each example, the notation that holds for that call alone."""
    for example in search.examples:
        seen = search.observer.seen[example]
        alike = [s for s in search.seen if s.is_repeatable and _kind(s) == _kind(seen)]
        found = search.notations.fit(alike, FIXED_RANKS)
        yield redrawn(example).source()
        if found is None:
            shapes = ", ".join(map(str, seen.shapes[len(seen.inputs) :]))
            yield f"    gives the shapes {shapes}, and fits no notation"
            continue
        alone = BodyFit({}, (), {(): found})
        for statement in code_of(search.op.signature, alone, spell_letters([found])):
            if isinstance(statement, Return):
                yield f"    {source_of(statement.value)}"


def _kind(seen: Observation) -> object:
    """All of a call but its sizes and its data."""
    args = seen.variant.op.signature.args
    attributes = [v for arg, v in zip(args, seen.values) if arg.type != "Tensor"]
    return attributes, [[(len(s), 1 in s) for s in shapes] for shapes in seen.shapes]


def _is_reshape(seen: Observation, sizes: Sequence[int] | None) -> bool:
    if not (sizes and seen.inputs[0] and seen.outputs and seen.outputs[0]):
        return False
    x, out = seen.inputs[0][0], seen.outputs[0][0]
    if len(sizes) != out.ndim or any(0 < a != b for a, b in zip(sizes, out.shape)):
        return False
    is_new = x.shape != out.shape or len(seen.inputs) == 1
    return is_new and np.array_equal(x.ravel(), out.ravel())
