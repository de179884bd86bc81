"""Say in words what a fit splits, and what it keeps whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .describing import Description
from .fitting import Fit
from .matching import Unit
from .spelling import Names, whole_units

_RESULTS = {
    "sum": "sum",
    "avg": "average",
    "max": "maximum",
    "min": "minimum",
    "prod": "product",
}
_RUNS = {
    "before": "the dimensions of {} before the axis",
    "after": "the dimensions of {} after the axis",
    "kept": "the other dimensions of {}",
    "gone": "the chosen axes of {}",
    "dims": "every dimension of {}",
    "at": "the first axis of {}",
    "other": "the second axis of {}",
}


def sentences(fit: Fit, names: Sequence[Names]) -> list[str]:
    phrases: dict[str, str] = {}
    effects: dict[str, dict[str | None, None]] = {}
    for found, own in zip(fit.branches.values(), names):
        for unit in (*found.splits, *whole_units(found)):
            name = own[unit] if isinstance(unit, int) else unit
            phrases.setdefault(name, describe_unit(found, unit))
            effects.setdefault(name, {})[_effect(found, unit)] = None
    keys = _listed([key.name for key in fit.keys])
    split: list[str] = []
    whole: list[str] = []
    for name, phrase in phrases.items():
        told = [effect for effect in effects[name] if effect is not None]
        notes = [
            " or ".join(filter(None, told)),
            f"depending on {keys}" * (len(effects[name]) > 1),
        ]
        note = ", ".join(filter(None, notes))
        (split if told else whole).append(f"{phrase} ({note})" if note else phrase)
    return [
        f"Splits {_listed(_merged(split)) or 'nothing'}.",
        *[f"Keeps whole {_listed(_merged(whole))}."] * bool(whole),
    ]


def describe_unit(found: Description, unit: Unit) -> str:
    terms = found.terms
    frame, tensors = terms.frame, terms.signature.tensors
    lead = tensors[frame.lead].name
    if frame.around and isinstance(unit, str):
        before, after = frame.around
        where = "inner" if before and after else "trailing" if before else "leading"
        return (
            f"the {where} dimensions of {lead}"
            if before or after
            else f"every dimension of {lead}"
        )
    if isinstance(unit, str) and unit.startswith("after") and not frame.middle:
        return f"the dimensions of {lead} from the axis on"
    if isinstance(unit, str):
        return _RUNS[unit.rstrip("_")].format(lead)
    uses = [(k, i, item) for k, i, item in terms.uses(unit) if k < terms.inputs]
    operand, index, item = min(uses, key=lambda use: len(use[2]))
    term = terms.terms[operand] or ()
    runs = [i for i, other in enumerate(term) if other in frame.runs]
    dim = index - len(term) * bool(runs and index > runs[0])
    place = "the last dimension" if dim == -1 else f"dimension {dim}"
    if runs and runs[0] < index < runs[-1]:
        place = "the axis"
    part = (
        ""
        if len(item) == 1
        else "the groups in " if item[0] == unit else "each group in "
    )
    return f"{part}{place} of {tensors[operand].name}"


def _effect(found: Description, unit: Unit) -> str | None:
    split = found.splits.get(unit)
    if split is None:
        return None
    args = found.terms.signature.args
    local = _listed([args[local.position].name for local in split.local])
    effects = [
        split.kind and f"a partial {_RESULTS.get(split.kind, repr(split.kind))}",
        local and f"with a local {local}",
    ]
    return ", ".join(filter(None, effects))


def _merged(phrases: Sequence[str]) -> list[str]:
    """Those of one tensor's dimensions that need no remark share a phrase."""
    groups: dict[str, list[str]] = {}
    for phrase in _beside_the_axis(phrases):
        if plain := re.fullmatch(r"dimension (-?\d+) of (\w+)", phrase):
            groups.setdefault(plain[2], []).append(plain[1])
        else:
            groups[phrase] = []
    return [
        f"dimension{'s' * (len(dims) > 1)} {_listed(dims)} of {key}" if dims else key
        for key, dims in groups.items()
    ]


def _beside_the_axis(phrases: Sequence[str]) -> Iterator[str]:
    """The dimensions on both sides of an axis are simply the others."""
    for phrase in phrases:
        if (
            " before the axis" in phrase
            and phrase.replace(" before ", " after ") in phrases
        ):
            yield phrase.replace(" before the axis", " beside the axis")
        elif (
            " after the axis" not in phrase
            or phrase.replace(" after ", " before ") not in phrases
        ):
            yield phrase


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
