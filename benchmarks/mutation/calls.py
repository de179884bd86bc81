"""Many calls near an op's samples, to tell a harmful mutant from a harmless one.

Unlike the calls that ``verify`` explores, these do not keep what the samples share, since
that is what is in question. The unchanged rule and the kernel decide which are valid.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence

from spmd import Mesh, SpmdError
from spmd.simulator.sample import Call, Sample
from spmd.variations import Variant, Walk, bold_moves, read_examples, redrawn
from spmd.variations.shape_moves import Attempts

CALLS = 300  # for each op
_MESH = Mesh((2,))


def nearby(samples: Sequence[Sample], words: Sequence[str], count: int) -> list[Call]:
    """Calls like those of ``samples``. ``words`` are the strings that an attribute may take."""

    def other_words(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
        for position, arg in enumerate(variant.op.signature.args):
            value = variant.values[position]
            if arg.type == "str" and isinstance(value, str):
                alike = [word for word in words if word.isupper() == value.isupper()]
                yield (variant.with_value(position, w) for w in _shuffled(alike, rng))

    examples = read_examples(samples[0].op, [sample.call for sample in samples])
    moves = [other_words, bold_moves.odd_numbers, bold_moves.broadcast]
    moves += [bold_moves.other_lists, bold_moves.other_dtypes]
    starts = list(map(redrawn, examples))
    walk = Walk(starts, _is_bound, 0, [bold_moves.flatten], moves)
    return [variant.call() for variant in itertools.islice(walk.far(4 * count), count)]


def _shuffled(words: Sequence[str], rng: random.Random) -> list[str]:
    return rng.sample(words, len(words))


def _is_bound(variant: Variant) -> bool:
    try:
        variant.op.bind(variant.specs(_MESH))
    except SpmdError:
        return False
    return True
