"""What discovery has to say beside the body."""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from spmd.generated import REGISTRY

from .. import rules
from ..core.errors import RuleError
from ..core.signature import python_name
from ..op import Op, op_of
from ..variations import KernelProbe, Variant, redrawn
from .candidate import offered, rule_with
from .describing import Description
from .fitting import Fit
from .frames import Frame
from .matching import Unit
from .observations import Observation, is_inexact, present
from .search import Search
from .spelling import name_letters, option_sources, term_sources, whole_units
from .trials import Dim
from .wording import describe_unit

_MOST_SAMPLES, _MOST_WITNESSES = 8, 3
_SMALL = 600  # elements in a sample, whose gradient may be found by differences
_PROBED = 6
_COMPARED = 40  # calls on which a shipped body must agree
_EQUATION = re.compile(
    r"[a-zA-Z. ]*(,[a-zA-Z. ]*)*->[a-zA-Z. ]*|[a-zA-Z.]+(,[a-zA-Z.]+)+"
)


def refusal_of(examples: Sequence[Observation]) -> str | None:
    """Why no search is worth making."""
    if any(seen.is_random for seen in examples):
        return "its kernel is random, so no run can be compared with another"
    for position, arg in enumerate(examples[0].variant.op.signature.args):
        values = [seen.values[position] for seen in examples]
        if any(isinstance(v, str) and _EQUATION.fullmatch(v) for v in values):
            return f"it is einsum-like: its terms are in '{arg.name}', which a body must parse"
        is_sizes = (
            arg.is_list
            and arg.type == "int"
            and position not in examples[0].variant.axes
        )
        if is_sizes and all(map(_is_reshape, examples, values)):
            return (
                f"it is a general reshape: '{arg.name}' regroups its dimensions at will"
            )
    return None


def samples_to_keep(fit: Fit, search: Search) -> list[Variant]:
    """The counterexamples, and a call for each value that the examples do not show."""
    calls = [s.variant for s in fit.worth if s.is_telling and not s.is_random]
    usual = [v for v in search.walk.parents if v in set(calls) and v.elements <= _SMALL]
    usual.sort(
        key=lambda v: (len(v.source()) > 160, 1 in v.numbers.values(), v.elements)
    )
    witnesses = [
        s.variant
        for found in fit.branches.values()
        for s in found.witnesses
        if s in fit.worth and not s.is_random and s.variant not in search.examples
    ]
    kept = sorted(dict.fromkeys(witnesses), key=lambda v: v.elements)[:_MOST_WITNESSES]
    while usual and len(kept) < _MOST_SAMPLES:
        shown = {
            f for v in (*search.examples, *kept) for f in _features(v, fit, search)
        }
        best = max(usual, key=lambda v: len(_features(v, fit, search) - shown))
        if _features(best, fit, search) <= shown:
            break
        kept.append(best)
    return kept


def doubts(fit: Fit, checks: Sequence[str]) -> Iterator[str]:
    """What discovery could not tell."""
    for check in checks:
        if match := re.search(r'check_choice\("(.*?)", .*?, \[(.*)\]\)$', check):
            yield f"what other values of {match[1]} than {match[2]} do"
        elif match := re.search(r"known for (a call with.*)['\"]\)$", check):
            yield f"what {match[1]} does"
        elif match := re.search(r'check_rank\("(.*?)", .*?, ([\d, ]+)\)$', check):
            yield f"what other ranks of {match[1]} than {match[2]} do"
    for found in fit.branches.values():
        terms, unknown = found.terms, found.sizes.unknown if found.sizes else ()
        for operand, output in enumerate(terms.signature.outputs, terms.inputs):
            if any(operand in terms.holders(letter) for letter in unknown):
                yield f"a size of {output.name}, which the body leaves unknown"
    for n, output in enumerate(terms.signature.outputs):
        if not any(seen.outputs[n] for seen in fit.worth):
            yield f"the shape of {output.name}, which no call gave"


def hints(fit: Fit, run: KernelProbe) -> Iterator[str]:
    """Whole dimensions that might split, were a device told where its shard lies."""
    for found in fit.branches.values():
        for unit in whole_units(found):
            if isinstance(unit, int) and _is_indexed(found, unit):
                yield f"{describe_unit(found, unit)}, given the offset of its indices"
            elif not found.terms.lacking(unit) and _is_positional(found, unit, run):
                yield f"{describe_unit(found, unit)}, given its offset or its whole size"


def shipped_alike(op: Op, fit: Fit) -> list[str]:
    """The shipped rules that offer exactly what ``op`` does, on calls of every kind."""
    seen = list(fit.worth)
    calls = [s.variant for s in seen[:: max(len(seen) // _COMPARED, 1)]]
    wanted = [(call, n, offered(op, call, n)) for call in calls for n in (2, 3)]
    names: list[str] = []
    if not fit.splits:
        return names
    for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."):
        for body in vars(importlib.import_module(module.name)).values():
            if getattr(body, "__module__", None) != module.name:
                continue
            for name in getattr(body, "rule_names", ())[:1]:
                try:
                    other = op_of(rule_with(op, body))
                except RuleError:
                    continue
                if "Grad" not in name and all(
                    offered(other, c, n) == w for c, n, w in wanted
                ):
                    names.append(name)
    # The rule that serves most of the catalogue is the most general, and the best known.
    uses = Counter(entry.rule for entry in REGISTRY.entries.values())
    return sorted(names, key=lambda name: (-uses[name], name))


def notations(search: Search) -> Iterator[str]:
    """For each example, what holds for that call alone."""
    for example in search.examples:
        seen = search.observer.seen[example]
        alike = [
            other
            for other in search.seen
            if _outline(other) == _outline(seen) and not other.is_random
        ]
        found = search.describer.describe(alike, Frame())
        yield redrawn(example).source()
        if found is None:
            shapes = (f"{shapes}" for shapes in seen.shapes[len(seen.inputs) :])
            yield f"    gives the shapes {', '.join(shapes)}, and fits no notation"
            continue
        (names,) = name_letters([found])
        terms = [(text or "''").strip("'") for text in term_sources(found, names)]
        count = found.terms.inputs
        text = f"{','.join(terms[:count])}->{','.join(terms[count:])}".replace(
            "None", "-"
        )
        options = "".join(f", {k}={v}" for k, v in option_sources(found, names).items())
        yield f"    notation({text!r}{options})".replace("'", '"')


def _outline(seen: Observation) -> object:
    """All of a call but its sizes and its data."""
    args = seen.variant.op.signature.args
    attributes = [v for arg, v in zip(args, seen.values) if arg.type != "Tensor"]
    return attributes, [[(len(s), 1 in s) for s in shapes] for shapes in seen.shapes]


def _is_reshape(seen: Observation, sizes: Sequence[int] | None) -> bool:
    if not sizes or not seen.inputs[0] or not seen.outputs[0]:
        return False
    x, out = seen.inputs[0][0], seen.outputs[0][0]
    is_shape = len(sizes) == out.ndim and all(
        a < 1 or a == b for a, b in zip(sizes, out.shape)
    )
    is_new = x.shape != out.shape or len(seen.inputs) == 1
    return is_shape and is_new and np.array_equal(x.ravel(), out.ravel())


def _features(variant: Variant, fit: Fit, search: Search) -> set[object]:
    first = search.examples[0]
    found: set[object] = {fit.branch_of(variant)}
    found.add(("rank", np.sign(variant.rank - first.rank)))
    found.add(
        (
            "sizes",
            variant.tensors.keys() <= first.tensors.keys()
            and len(variant.ties) > len(first.ties),
        )
    )
    for position, (arg, value) in enumerate(
        zip(variant.op.signature.args, variant.values)
    ):
        is_new = arg.type != "Tensor" and value != first.values[position]
        found.add((python_name(arg.name), value is None, is_new))
    return found


def _is_indexed(found: Description, letter: int) -> bool:
    """Whether some input's integers always stay under this size, and reach it."""
    terms = found.terms
    for operand in set(range(terms.inputs)) - set(terms.holders(letter)):
        pairs = [
            (int(seen.inputs[operand][0].max()), int(size))
            for seen, size in zip(terms.seen, terms.sizes[letter])
            if seen.inputs[operand]
            and seen.inputs[operand][0].dtype.kind in "iu"
            and size > 2
        ]
        exact = {size for top, size in pairs if top + 1 == size}
        if len(exact) > 2 and all(top < size for top, size in pairs):
            return True
    return False


def _is_positional(found: Description, unit: Unit, run: KernelProbe) -> bool:
    """Whether each element of the outputs depends on the inputs at its own place only."""
    cuts = {
        seen: dims
        for call, seen in enumerate(found.terms.seen)
        for dims, size in found.terms.cuts(unit, call)
        if size > 2 and seen.is_telling
    }
    calls = [seen for seen in (*found.witnesses, *cuts) if seen in cuts][:_PROBED]
    return bool(calls) and all(
        _stays_in_place(seen, cuts[seen], index, run)
        for seen in calls
        for index in (0, -1)
    )


def _stays_in_place(
    seen: Observation, dims: Iterable[Dim], index: int, run: KernelProbe
) -> bool:
    """Whether a change to the inputs at one index changes the outputs only there."""
    operands = [[array.copy() for array in arrays] for arrays in seen.inputs]
    for operand, element, dim in dims:
        if operand < len(operands) and is_inexact(operands[operand][element]):
            np.moveaxis(operands[operand][element], dim, 0)[index] *= -3.0
    runs = run(seen.with_inputs(operands))
    if runs is None:
        return False
    changed, plain = operands + list(map(present, runs[0])), seen.inputs + seen.outputs
    return all(
        np.array_equal(
            np.delete(plain[k][e], index, dim), np.delete(changed[k][e], index, dim)
        )
        for k, e, dim in dims
    )
