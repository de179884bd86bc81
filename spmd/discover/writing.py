"""Write a fit as the file of a body."""

from __future__ import annotations

import ast
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import terms
from ..core.signature import Arg, Signature, python_name
from .fitting import Fit, Key
from .frames import Setup, unused_name
from .guards import rank_check
from .spelling import name_letters, option_sources, term_sources
from .wording import sentences

_TYPES = {
    "Tensor": "TensorSpec",
    "Scalar": "float",
    "DataType": "str | None",
    "Place": "str | None",
}
_DEFAULTS = {
    "broadcast": "False",
    "kinds": '["sum", "avg"]',
    "constant": "[]",
    **dict.fromkeys(("sizes", "reduce", "local"), "None"),
}
_EXPORTED = (
    "Notation",
    "SpmdError",
    "TensorSpec",
    "letters",
    "normalize_axis",
    "notation",
    "rule",
)
_WIDTH = 84


class Branch(NamedTuple):
    """Python for each term, under its operand's number, and for each option."""

    outcomes: Mapping[Key, Any]
    setup: Setup
    fields: Mapping[int | str, str | None]


class Header(NamedTuple):
    """``optional`` counts the last tensors, which a gradient op has too few to fill."""

    function: str
    rules: Sequence[str]
    optional: int = 0


class Draft:
    """``checks`` are the statements that come before the notation."""

    def __init__(self, signature: Signature, fit: Fit, checks: Sequence[str]) -> None:
        descriptions = list(fit.branches.values())
        names = name_letters(descriptions)
        branches = [
            Branch(
                dict(zip(fit.keys, outcomes)),
                found.terms.frame.setup,
                {**dict(enumerate(term_sources(found, own))), **option_sources(found, own)},  # type: ignore[dict-item]
            )
            for (outcomes, found), own in zip(fit.branches.items(), names)
        ]
        self._signature = signature
        self._outcomes = {
            k: list(dict.fromkeys(b.outcomes[k] for b in branches)) for k in fit.keys
        }
        self.summary = sentences(fit, names)
        self.code = "\n".join(self._block(branches, fit.keys))
        self.limits = checks  # those that the notation does not imply
        ranks = [c for c in checks if "check_rank" in c]
        ranks += _rank_checks(signature, fit, "\n".join([*checks, self.code]), ranks)
        self.checks = ranks + [check for check in checks if check not in ranks]

    def source(self, header: Header) -> str:
        """The whole file, not yet formatted."""
        code = "\n".join([*self.checks, self.code])
        used = _names_in(code)
        tensors = list(map(_parameter, self._signature.tensors))
        for i in range(len(tensors) - header.optional, len(tensors)):
            tensors[i] = f"{tensors[i].removesuffix(' | None')} | None = None"
        attributes = [
            a for a in self._signature.attributes if python_name(a.name) in used
        ]
        parameters = [
            *tensors,
            "/",
            *["*"] * bool(attributes),
            *map(_parameter, attributes),
        ]
        paragraphs = "\n\n".join(textwrap.fill(s, _WIDTH - 3) for s in self.summary)
        docstring = f'"""{paragraphs}{chr(10) * (chr(10) in paragraphs)}"""'
        function = (
            f"@rule({', '.join(map(repr, header.rules))})\n"
            f"def {header.function}({', '.join(parameters)}) -> Notation:\n"
            + textwrap.indent(f"{docstring}\n{code}", "    ")
        )
        own = {python_name(arg.name) for arg in (*self._signature.tensors, *attributes)}
        return (
            f"{_imports(_names_in(function) - own - _assigned(code))}\n\n\n{function}\n"
        )

    def _block(self, branches: Sequence[Branch], keys: Sequence[Key]) -> list[str]:
        if not branches:
            names = " and ".join(key.name for key in self._outcomes)
            return [f'raise SpmdError("no rule is known for these values of {names}")']
        if merged := self._merged(branches, keys):
            return merged
        key, *others = keys
        blocks: dict[tuple[str, ...], list[Any]] = {}
        for outcome in self._outcomes[key]:
            some = [branch for branch in branches if branch.outcomes[key] == outcome]
            blocks.setdefault(tuple(self._block(some, others)), []).append(outcome)
        *early, last = sorted(
            blocks, key=lambda block: (len(blocks[block]), len(block))
        )
        lines = []
        for block in early:
            lines.append(f"if {' or '.join(map(key.test, blocks[block]))}:")
            lines += [f"    {line}" for line in block]
        return [*lines, *last]

    def _merged(
        self, branches: Sequence[Branch], keys: Sequence[Key]
    ) -> list[str] | None:
        """One ``return`` for all, if each term and option depends on one key at most."""
        combinations = 1
        for key in keys:
            combinations *= len(self._outcomes[key])
        if len(branches) < combinations or len({b.setup for b in branches}) > 1:
            return None
        fields = {}
        for name in dict.fromkeys(
            name for branch in branches for name in branch.fields
        ):
            default = _DEFAULTS.get(str(name), "''")
            values = [(b, b.fields.get(name, default)) for b in branches]
            chosen = _conditional([(b, v) for b, v in values if v is not None], keys)
            if chosen is None:
                return None
            fields[name] = chosen
        if keys and sum(" else " in text for text in fields.values()) > max(
            len(keys), 2
        ):
            return None
        setup, fields = _with_keepdim(branches[0].setup, fields)
        lines = self._returning(fields)
        return [*_needed(setup, "\n".join(lines)), *lines]

    def _returning(self, fields: Mapping[int | str, str]) -> list[str]:
        signature = self._signature
        operands, count = (*signature.tensors, *signature.outputs), len(
            signature.tensors
        )
        texts = [fields[k] for k in range(len(operands))]
        options = "".join(f", {k}={v}" for k, v in fields.items() if isinstance(k, str))
        if all(re.fullmatch(r"'[^']*'|None", text) for text in texts):
            plain = [text.strip("'").replace("None", "-") for text in texts]
            text = f"{','.join(plain[:count])}->{','.join(plain[count:])}"
            return [f"return notation({text!r}{options})"]
        variables: dict[str, str] = {}
        for arg, text in zip(operands, texts):
            is_repeated = texts.count(text) > 1 and not re.fullmatch(
                r"'[^']*'|\w+", text
            )
            if (is_repeated or " else " in text) and text not in variables:
                variables[text] = unused_name(f"{arg.name}_dims", signature)
        texts = [variables.get(text, text) for text in texts]
        sides = f"[{', '.join(texts[:count])}], [{', '.join(texts[count:])}]"
        lines = [f"{name} = {text}" for text, name in variables.items()]
        return [*lines, f"return notation({sides}{options})"]


def _conditional(
    values: Sequence[tuple[Branch, str]], keys: Sequence[Key]
) -> str | None:
    texts = {text for _, text in values}
    if len(texts) < 2:
        return texts.pop() if texts else "''"
    for key in keys:
        pairs = dict.fromkeys((branch.outcomes[key], text) for branch, text in values)
        if len(dict(iter(pairs))) < len(pairs):
            continue
        counts = Counter(text for _, text in pairs)
        ordered = sorted(
            pairs, key=lambda p: (counts[p[1]], p[0] is False, p[1] in ("''", "None"))
        )
        last = ordered[-1][1]
        wrapped = (
            (
                f"({text})" if " else " in text or text.startswith("lambda") else text,
                outcome,
            )
            for outcome, text in ordered
            if text != last
        )
        return "".join(f"{text} if {key.test(o)} else " for text, o in wrapped) + last
    return None


def _with_keepdim(
    setup: Setup, fields: Mapping[int | str, str]
) -> tuple[Setup, dict[int | str, str]]:
    """A flag that keeps reduced dimensions goes into the helper that makes the term."""
    alongs = r"(along\(.*?, \w+, )('\w*')\) if (\w+) else \1('\w*')\)"
    fields = {
        k: re.sub(alongs, r"\1\2 if \3 else \4)", text) for k, text in fields.items()
    }
    code = "\n".join(fields.values())
    choices = set(re.findall(r"\b(ones_*) if (\w+) else (kept_*)\b", code))
    if len(choices) == 1:
        ((ones, flag, kept),) = choices
        choice = f"{ones} if {flag} else {kept}"
        if not _names_in(code.replace(choice, "None")) & {ones, kept}:
            target, value = setup[0]
            setup = ((target, value.replace(", False)", f", {flag})")),)
            fields = {k: text.replace(choice, kept) for k, text in fields.items()}
    return setup, fields


def _needed(setup: Setup, code: str) -> list[str]:
    """The assignments that the code uses."""
    used, lines = _names_in(code), []
    for target, value in reversed(setup):
        names = [name if name in used else "_" for name in target.split(", ")]
        if set(names) != {"_"}:
            lines.append(f"{', '.join(names)} = {value}")
            used |= _names_in(value)
    return lines[::-1]


def _rank_checks(
    signature: Signature, fit: Fit, code: str, present: Sequence[str]
) -> Iterator[str]:
    """A shape may be indexed only once the rank is known to be high enough."""
    for operand, arg in enumerate(signature.tensors):
        name = python_name(arg.name)
        is_indexed = re.search(rf"\b{name}(\[0\])?\.shape\[[^:]", code)
        if is_indexed and not any(f'"{name}"' in check for check in present):
            ranks = {len(shape) for seen in fit.worth for shape in seen.shapes[operand]}
            if ranks:
                yield rank_check(arg, f"{'lowest=' * (len(ranks) > 1)}{min(ranks)}")


def _parameter(arg: Arg) -> str:
    text = _TYPES.get(arg.type, arg.type)
    text = f"Sequence[{text}]" if arg.is_list else text
    return f"{python_name(arg.name)}: {text}{' | None' * (arg.optional and 'None' not in text)}"


def _names_in(code: str, context: type = ast.Load) -> set[str]:
    nodes = ast.walk(ast.parse(code))
    return {
        n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)
    }


def _assigned(code: str) -> set[str]:
    return _names_in(code, ast.Store)


def _imports(used: set[str]) -> str:
    standard = ["import math"] * ("math" in used)
    standard += ["from collections.abc import Sequence"] * ("Sequence" in used)
    own = [
        f"from {module} import {', '.join(names)}"
        for module, offered in (("spmd", _EXPORTED), ("spmd.terms", terms.__all__))
        if (names := [name for name in offered if name in used])
    ]
    return "\n\n".join("\n".join(lines) for lines in (standard, own) if lines)
