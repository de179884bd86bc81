"""Choose the calls that are added to an op's samples, so that ``verify`` keeps trying them."""

from __future__ import annotations

import numpy as np

from ..variations import Variant
from .fit.branches import BodyFit
from .search import Search

_MOST_SAMPLES, _MOST_WITNESSES = 8, 3
_SMALL = 600  # elements in a sample, whose gradient may be found by differences
_LONGEST = 160  # characters in a sample that is pleasant to read


def samples_to_keep(fit: BodyFit, search: Search) -> list[Variant]:
    """The counterexamples, and a call for each value that the examples do not show."""
    judged = {seen.variant for seen in fit.worth if seen.is_repeatable}
    telling = {seen.variant for seen in fit.worth if seen.is_telling} & judged
    witnesses = dict.fromkeys(
        seen.variant for found in fit.branches.values() for seen in found.witnesses
    )
    kept = [v for v in witnesses if v in judged and v not in search.examples]
    kept = sorted(kept, key=lambda variant: variant.elements)[:_MOST_WITNESSES]
    usual = [v for v in search.walk.parents if v in telling and v.elements <= _SMALL]
    usual.sort(
        key=lambda v: (len(v.source()) > _LONGEST, 1 in v.numbers.values(), v.elements)
    )
    features = {v: _features(v, fit, search) for v in (*search.examples, *kept, *usual)}
    while usual and len(kept) < _MOST_SAMPLES:
        shown = set().union(*(features[v] for v in (*search.examples, *kept)))
        best = max(usual, key=lambda variant: len(features[variant] - shown))
        if features[best] <= shown:
            break
        kept.append(best)
    return kept


def _features(variant: Variant, fit: BodyFit, search: Search) -> set[object]:
    """The ways in which a call differs from the first example."""
    first = search.examples[0]
    is_untied = len(variant.ties) > len(first.ties)
    found: set[object] = {
        ("branch", fit.branch_of(variant)),
        ("rank", np.sign(variant.rank - first.rank)),
        ("untied", is_untied and variant.tensors.keys() <= first.tensors.keys()),
    }
    for arg, value, old in zip(variant.op.signature.args, variant.values, first.values):
        found.add((arg, value is None, arg.type != "Tensor" and value != old))
    return found
