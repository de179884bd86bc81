"""Say in words what a fit splits, and what it keeps whole."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..body.emitter import source_of
from ..fit.branches import BodyFit
from ..fit.labels import Unit
from ..fit.notations import HaloFit, NotationFit
from .arguments import Letters

_RESULTS = {
    "sum": "sum",
    "avg": "average",
    "max": "maximum",
    "min": "minimum",
    "prod": "product",
}


class Phrase(NamedTuple):
    """Words for some dimensions of a tensor, in which ``{}`` is its name.

    ``dim`` is set for one plain dimension, which can share a phrase with others.
    """

    tensor: str
    words: str
    dim: int | None = None

    def __str__(self) -> str:
        return self.words.format(self.tensor)


def summary_of(fit: BodyFit, letters: Sequence[Letters]) -> list[str]:
    phrases: dict[str, Phrase] = {}
    effects: dict[str, dict[str | None, None]] = {}
    for found, own in zip(fit.branches.values(), letters):
        for unit in (*found.splits, *found.exchanges, *found.whole):
            name = own[unit] if isinstance(unit, int) else unit
            phrases.setdefault(name, phrase_for(found, unit))
            effects.setdefault(name, {})[_effect(found, unit)] = None
    subjects = listed(dict.fromkeys(source_of(s.subject) for s in fit.selectors))
    split: dict[Phrase, str] = {}
    whole: dict[Phrase, str] = {}
    for name, phrase in phrases.items():
        told = [effect for effect in effects[name] if effect is not None]
        notes = [" or ".join(filter(None, told))]
        if len(effects[name]) > 1:
            notes.append(f"depending on {subjects}")
        (split if told else whole)[phrase] = ", ".join(filter(None, notes))
    sentences = [f"Splits {_merged(split) or 'nothing'}."]
    if whole:
        sentences.append(f"Keeps whole {_merged(whole)}.")
    return sentences


def phrase_for(found: NotationFit, unit: Unit) -> Phrase:
    labels, tensors = found.labels, found.labels.signature.tensors
    if isinstance(unit, str):
        return Phrase(tensors[labels.scheme.lead].name, labels.scheme.units[unit])
    uses = [use for use in labels.uses(unit) if use[0] < labels.inputs]
    operand, index, label = min(uses, key=lambda use: len(use[2]))
    name, dim = tensors[operand].name, labels.position(operand, index)
    words = {None: "the axis", -1: "the last dimension"}.get(dim, f"dimension {dim}")
    if len(label) > 1:
        part = "the groups" if label[0] == unit else "each group"
        return Phrase(name, f"{part} in {words} of {{}}")
    return Phrase(name, f"{words} of {{}}", None if dim == -1 else dim)


def listed(items: Iterable[str]) -> str:
    """``a, b and c``."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _effect(found: NotationFit, unit: Unit) -> str | None:
    """What splitting the unit entails. None if it stays whole."""
    if exchange := found.exchanges.get(unit):
        return "with a halo" if isinstance(exchange, HaloFit) else "with a merge"
    split, effects = found.splits.get(unit), []
    if split is None:
        return None
    if split.kind:
        effects.append(f"a partial {_RESULTS.get(split.kind, repr(split.kind))}")
    if split.local:
        args = found.labels.signature.args
        effects.append(
            f"with a local {listed(args[a.position].name for a in split.local)}"
        )
    return ", ".join(effects)


def _merged(notes: Mapping[Phrase, str]) -> str:
    """The dimensions of one tensor that need no note share a phrase."""
    parts: dict[str, list[str]] = {}
    for phrase, note in notes.items():
        if phrase.dim is not None and not note:
            parts.setdefault(phrase.tensor, []).append(str(phrase.dim))
        else:
            parts[f"{phrase} ({note})" if note else str(phrase)] = []
    return listed(
        f"dimension{'s' if dims[1:] else ''} {listed(dims)} of {key}" if dims else key
        for key, dims in parts.items()
    )
