"""Einsum, whose equation is nearly a notation already."""

import re
from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import listed

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


@rule("EinsumInferSpmd", "EinsumGradInferSpmd")
def einsum(x: Sequence[TensorSpec], /, *, equation: str) -> Notation:
    """inner_cache and xshape stand for the operands, which the gradient needs again.

    How a device lays out its cached copies is the kernel's own affair.
    """
    terms, out = _spell_out(equation, x)
    pairs = [list(zip(term, tensor.shape)) for term, tensor in zip(terms, x)]
    wide = {label for pair in pairs for label, size in pair if size != 1}
    operands = listed(
        ["1" if size == 1 and label in wide else label for label, size in pair]
        for pair in pairs
    )
    summed = {label for term in terms for label in term} - set(out)
    return notation(
        {"x": operands},
        {"out": out, "inner_cache": operands, "xshape": operands},
        reduce=dict.fromkeys(sorted(summed), "sum"),
        linear="*".join(f"x.{i}" for i in range(len(x))),
        saves={"inner_cache": "x", "xshape": "x"},
    )


def _spell_out(equation: str, x: Sequence[TensorSpec]) -> tuple[list[str], str]:
    """The operands' terms and the output's, with a letter for every dimension."""
    left, arrow, out = "".join(equation.split()).partition("->")
    terms = left.split(",")
    for term in (*terms, out):
        if not _TERM.fullmatch(term):
            raise SpmdError(f"{term!r} in the equation is not letters and one '...'")
    if len(terms) != len(x):
        raise SpmdError(f"the equation has {len(terms)} operand(s), but x has {len(x)}")
    spans = [t.ndim - len(term.replace("...", "")) for term, t in zip(terms, x)]
    for i, (term, span) in enumerate(zip(terms, spans)):
        if span < 0 or (span and "..." not in term):
            raise SpmdError(f"x[{i}] has rank {x[i].ndim}, which {term!r} does not fit")
    if not arrow:
        once = [c for c in sorted(set(left)) if c.isalpha() and left.count(c) == 1]
        out = "..." + "".join(once)
    if unknown := sorted(set(out) - set(left) - {"."}):
        raise SpmdError(f"the output's label {unknown[0]!r} is in no operand")
    batch = letters(max(spans), start=26)  # beyond any label of the equation
    spelt = [t.replace("...", batch[len(batch) - n :]) for t, n in zip(terms, spans)]
    return spelt, out.replace("...", batch)
