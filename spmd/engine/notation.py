"""How a body describes its op."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import RuleError, did_you_mean
from .grammar import NamedTerms, ParsedNotation, write
from .options import OPTIONS, Options
from .piece import Piece

if TYPE_CHECKING:
    from typing_extensions import Unpack

TermLike = str | Sequence[str] | None
Terms = Sequence[TermLike] | Mapping[str, TermLike]

_READERS = {name: option.read for name, option in OPTIONS.items()}


class Notation(NamedTuple):
    """What ``notation`` returns. Its fields are the engine's."""

    parsed: ParsedNotation
    sizes: Mapping[str, int]
    local: Callable[[Piece], Mapping[str, Any]] | None

    def __str__(self) -> str:
        """The text, and the options that are not at their defaults."""
        stated = {**self.parsed.options, "sizes": tuple(self.sizes.items())}
        words = [self.parsed.text]
        for name, option in OPTIONS.items():
            value = stated.get(name, option.default)
            if value != option.default and (name != "kinds" or self.parsed.linear):
                shown = (
                    dict(value)
                    if name in ("sizes", "reduce", "saves", "halo")
                    else value
                )
                if name == "merge":
                    shown = {factors: dict(folds) for factors, folds in value}
                spelt = value is True or json.dumps(shown, ensure_ascii=False)
                words.append(f"{name}={spelt}")
        return "  ".join(words)


def notation(
    text: str | Terms, outputs: Terms | None = None, **options: Unpack[Options]
) -> Notation:
    """Describe an op as an einsum does: ``notation("ij,jk->ik", reduce={"j": "sum"})``.

    A letter is a factor. ``...`` stands for leading dimensions that broadcast, ``(ab)`` for a
    product of factors, ``_`` for a dimension that stays whole, and a digit for one of that
    size. ``*ab`` and ``[a,b]`` are lists, ``-`` is an absent output, and a final ``?`` marks
    a tensor that some ops lack. ``~b`` is a buffer that is private to each shard of ``b``.
    A factor may be sharded if an input and all outputs have it.

    In place of the text, give the inputs' terms and the outputs', each a string, a sequence
    of factors, or None if absent: ``notation([dims], [[dims[i] for i in perm]])``. A mapping
    also names them for the options: ``notation({"x": "ab"}, {"out": "ab", "mask": "a"})``.
    """
    stated: Any = options
    sizes, local = stated.pop("sizes", None), stated.pop("local", None)
    try:
        key: list[Any] = []
        for name, value in stated.items():
            key += name, value if type(value) is str else _READERS[name](value)
        if outputs is None:
            parsed = _parse(text, None, *key)
        else:
            parsed = _parse(_side(text), _side(outputs), *key)
        if local is not None:
            _READERS["local"](local)
        return Notation(parsed, dict(sizes.items()) if sizes else {}, local)
    except (KeyError, TypeError, AttributeError) as error:
        given = {**stated, "sizes": sizes, "local": local}
        raise RuleError(_misuse(text, outputs, given)) from error


def _side(terms: Any) -> NamedTerms:
    names = ()
    if type(terms) is not list:
        if isinstance(terms, str):
            raise TypeError("each side is a list of terms")
        if type(terms) is dict or isinstance(terms, Mapping):
            names, terms = tuple(terms), terms.values()
    frozen = []
    for term in terms:
        frozen.append(term if term is None or type(term) is str else tuple(term))
    return names, tuple(frozen)


@functools.lru_cache(maxsize=4096)
def _parse(inputs: Any, outputs: NamedTerms | None, *options: Any) -> ParsedNotation:
    """``options`` are names and values in turn, which is the quickest key to build."""
    read = {
        name: _READERS[name](value) if isinstance(value, str) else value
        for name, value in zip(options[::2], options[1::2])
    }
    if outputs is None:
        return ParsedNotation(inputs, (), (), read)
    return ParsedNotation(write(inputs, outputs), inputs[0], outputs[0], read)


def _misuse(inputs: Any, outputs: Any, options: Mapping[str, Any]) -> str:
    quoted = f"notation {inputs!r}" + ("" if outputs is None else f" -> {outputs!r}")
    for name, value in options.items():
        if name not in OPTIONS:
            return f"{quoted}: there is no option '{name}'{did_you_mean(name, OPTIONS)}"
        try:
            hash(OPTIONS[name].read(value))
        except (TypeError, AttributeError):
            return f"{quoted}: {name} takes {OPTIONS[name].wanted}, not {value!r}"
    return (
        f"{quoted}: give one text, as in notation('ab->ba'),"
        " or two lists of terms, as in notation(['ab'], [['b', 'a']])"
    )
