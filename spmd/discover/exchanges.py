"""Find the merges and halos that let ``sharded`` split what a notation keeps whole.

The engine knows how each is carried out, so a candidate is drafted as a body, and the
simulator runs that body's answers.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..engine import strategies
from ..op import Op, op_of
from ..simulator.data import is_inexact
from ..simulator.layout import Layout, Partition
from ..simulator.runner import Experiment
from .body.expressions import Const, Expr, builtin
from .body.function import Draft
from .draft.arguments import spell_letters
from .draft.code import code_of
from .fit.branches import BodyFit
from .fit.formulas import Formula, find_formula
from .fit.labels import Unit
from .fit.linearity import EVIDENCE
from .fit.notations import FoldFit, HaloFit, MergeFit, NotationFit
from .fit.sizes import atoms_of
from .observe.observations import CallObserver, Observation
from .observe.perturbation import reach
from .observe.trials import Cut

_MOST_MERGES = 120  # candidates for one factor
_TRIED, _LATEST, _MEASURED = 24, 6, 80  # calls
_ORDERED = ("largest along", "smallest along")
# The folds that read another output, and what that one's own fold must be.
_SOURCES = {
    "avg by": ("sum",),
    "avg by exp": ("logsumexp",),
    "index of": ("max", "min", *_ORDERED),
}


def with_exchanges(op: Op, fit: BodyFit, observer: CallObserver) -> BodyFit:
    branches = {}
    for outcomes, found in fit.branches.items():
        has_effects = found.labels.written or any(s.draws for s in found.labels.seen)
        units = () if has_effects else found.whole
        fitted = {unit: _exchange(op, found, unit, observer) for unit in units}
        exchanges = {unit: each for unit, each in fitted.items() if each}
        branches[outcomes] = replace(found, exchanges=exchanges)
    return replace(fit, branches=branches)


def _exchange(
    op: Op, found: NotationFit, unit: Unit, observer: CallObserver
) -> MergeFit | HaloFit | None:
    cuts = {seen: cut for seen, cut in found.labels.cuts(unit) if seen.is_telling}
    if len(cuts) < EVIDENCE:
        return None
    candidates: Iterator[MergeFit | HaloFit]
    if found.labels.lacking(unit):
        candidates = itertools.islice(_merges(found, unit), _MOST_MERGES)
    else:
        candidates = _halos(found, unit, cuts, observer)
    # The latest calls are the rare values and the counterexamples.
    calls = list(cuts)
    longest = sorted(calls, key=lambda seen: -cuts[seen].size)[:EVIDENCE]
    calls = [*calls[:: -(-len(calls) // _TRIED)], *calls[-_LATEST:], *longest]
    for candidate in candidates:
        alone = replace(found, exchanges={unit: candidate})
        code = code_of(
            op.signature, BodyFit({}, (), {(): alone}), spell_letters([alone])
        )
        drafted = op_of(Draft(op.signature, (), code).rule_for(op))
        if _holds(drafted, calls, observer) and _takes_all(drafted, found.labels.seen):
            return candidate
    return None


def _merges(found: NotationFit, unit: Unit) -> Iterator[MergeFit]:
    lacking = sorted(found.labels.lacking(unit))
    for folds in itertools.product(*(_folds(found, k, lacking) for k in lacking)):
        kinds = {fold.output: fold.kind for fold in folds}
        if all(f.source is None or kinds[f.source] in _SOURCES[f.kind] for f in folds):
            yield MergeFit(folds)


def _folds(found: NotationFit, output: int, lacking: Sequence[int]) -> list[FoldFit]:
    labels = found.labels
    is_float = all(map(is_inexact, labels.seen[0].outputs[output - labels.inputs]))
    kinds = ["sum", "max", "min", *(["logsumexp"] if is_float else [])]
    folds = [FoldFit(output, kind) for kind in kinds]
    for kind in ("avg by", "avg by exp") if is_float else ("index of",):
        folds += [FoldFit(output, kind, source=k) for k in lacking if k != output]
    for letter in labels.letters:
        if output in labels.holders(letter) and letter not in labels.units:
            folds += [FoldFit(output, kind, along=letter) for kind in _ORDERED]
    return folds


def _halos(
    found: NotationFit, unit: Unit, cuts: dict[Observation, Cut], observer: CallObserver
) -> Iterator[HaloFit]:
    """How far a change at either end of the inputs reaches, as a formula."""
    labels = found.labels
    if not isinstance(unit, int) or any(len(use[2]) > 1 for use in labels.uses(unit)):
        return
    usual = [
        s for s, cut in cuts.items() if cut.size > 2 and _is_ordinary(s, labels.seen[0])
    ]
    # The longest tell whether there is a window, and the others how it varies.
    longest = sorted(usual, key=lambda seen: -cuts[seen].size)[:EVIDENCE]
    usual = list(dict.fromkeys([*longest, *usual]))
    widths = []
    for end in (0, -1):
        measured: dict[Observation, int] = {}
        for n, seen in enumerate(usual[:_MEASURED]):
            if n == EVIDENCE and not measured:  # it reaches across even the longest
                return
            if (width := reach(seen, cuts[seen], end, observer)) is not None:
                measured[seen] = width
        if len(measured) < EVIDENCE:
            return
        widths.append(list(_widths(found, measured)))
    for before, after in itertools.product(*widths):
        if (before, after) != (Const(0), Const(0)):
            yield HaloFit(before, after)


def _is_ordinary(seen: Observation, sample: Observation) -> bool:
    """Whether no change to its data would be lost to a zero, or to rounding."""
    has_zero = any(is_inexact(array) and not array.all() for array in seen.case.arrays)
    is_alike = sample.magnitude / 2 <= seen.magnitude <= 2 * sample.magnitude
    return seen.is_finite and is_alike and not has_zero


def _widths(found: NotationFit, measured: dict[Observation, int]) -> Iterator[Expr]:
    rows = np.array([seen in measured for seen in found.labels.seen])
    target = np.array([measured[s] for s in found.labels.seen if s in measured])
    atoms = atoms_of(found.labels)
    some: list[Formula] = [replace(atom, values=atom.values[rows]) for atom in atoms]
    if formula := find_formula(target, some):
        yield formula.expression
        if not formula.sizes and not isinstance(formula.expression, Const):
            yield builtin("max")(formula.expression, 0)


def _holds(drafted: Op, calls: Sequence[Observation], observer: CallObserver) -> bool:
    """Whether its exchanges are right on every call, and ran on enough."""
    ran = 0
    for batch in (calls[:1], calls[1:4], calls[4:]):
        try:
            experiments = [
                e
                for n, s in enumerate(batch)
                for e in _experiments(drafted, s, 2 + n % 2)
            ]
        except SpmdError:  # the engine cannot express this candidate
            return False
        fits = observer.runner.fits(observer.sample, experiments)
        if not all(isinstance(layouts, list) and all(layouts) for layouts in fits):
            return False
        ran += len(fits)
    return ran >= EVIDENCE


def _experiments(drafted: Op, seen: Observation, devices: int) -> Iterator[Experiment]:
    call = drafted.bind(seen.variant.specs(Mesh((devices,)))).with_exchanges(
        slices=False
    )
    for answer in strategies(call):
        if exchanges := call.exchanges(answer):
            pairs = zip(leaves(answer.outputs), leaves(seen.outputs))
            claimed = [[Layout.of(spec, array.shape)] for spec, array in pairs]
            yield Experiment(seen.case, Partition.of(answer, (), exchanges), claimed)


def _takes_all(drafted: Op, calls: Sequence[Observation]) -> bool:
    """A halo's formula may give a negative width for an odd call."""
    try:
        for seen in calls:
            drafted.infer(*seen.arguments.values())
    except SpmdError:
        return False
    return True
