"""The checks with which a body refuses the calls that it is not known to be right for.

Each thing that may vary has a ladder of checks. The first admits only what the examples
show, and each later one more.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, Literal, NamedTuple

from .. import terms
from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.signature import Arg, Signature, python_name
from ..op import Op
from ..simulator.data import as_list
from ..variations import Variant
from ..variations.variant import Spot

# In the order in which they are climbed.
Kind = Literal["accident", "number", "axis", "switch", "rank", "shape", "modest"]
KINDS: Sequence[Kind] = (
    "accident",
    "number",
    "axis",
    "switch",
    "rank",
    "shape",
    "modest",
)

OF_VALUES = ("number", "axis", "switch")

_NAMES = {"SpmdError": SpmdError, "math": math}
_NAMES |= {name: getattr(terms, name) for name in terms.__all__}
_MESH = Mesh((1,))
_INDEXED = re.compile(r"(\w+(?:\[0\])?)\.shape\[(-?\d+)\]")


class Ladder(NamedTuple):
    """Each rung is a statement, and an empty one checks nothing.

    ``position`` is that of the argument whose value or rank it checks.
    """

    kind: Kind
    rungs: tuple[str, ...]
    position: int | None = None


def admits(check: str, variant: Variant) -> bool:
    return _admits(check, variant, variant.op)


@functools.lru_cache(maxsize=200_000)
def _admits(check: str, variant: Variant, op: Op) -> bool:
    """``op`` is part of the key, as calls of two ops may be equal."""
    try:
        exec(_compiled(check), _NAMES, _arguments(variant, op))  # noqa: S102
    except SpmdError:
        return False
    except IndexError:  # too low a rank, which another check is there for
        return True
    return True


def ladders_for(examples: Sequence[Variant], usual: Sequence[Variant]) -> list[Ladder]:
    """``usual`` are valid calls in which nothing was made to broadcast."""
    signature = examples[0].op.signature
    found = [*_of_values(examples), *_of_ranks(signature, examples, usual)]
    found += [*_of_sizes(signature, examples, usual), *_of_lengths(examples)]
    found += _of_one_tensor(examples)
    return sorted(dict.fromkeys(found), key=lambda ladder: KINDS.index(ladder.kind))


def literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def refusal(condition: str, message: str) -> str:
    return f"if {condition}:\n    raise SpmdError({message!r})"


def rank_safe(check: str, calls: Sequence[Variant]) -> str:
    """The check, made to pass those calls in which a dimension that it compares is lacking."""
    for name, index in dict.fromkeys(_INDEXED.findall(check)):
        needed = max(int(index) + 1, -int(index))
        test = f"{name}.ndim >= {needed}"
        is_short = refusal(f"{name} and not {test}", "")
        if not all(admits(is_short, call) for call in calls):
            check = re.sub(
                r"(\S+\.shape\[-?\d+\] !=)", rf"{test} and \1", check, count=1
            )
    return check


def rank_check(arg: Arg, limits: str) -> str:
    name = python_name(arg.name)
    return _if_present(
        arg, f'check_rank("{name}", {name}{"[0]" * arg.is_list}, {limits})'
    )


@functools.cache
def _compiled(check: str) -> CodeType:
    return compile(check, "<check>", "exec")


@functools.lru_cache(maxsize=8192)
def _arguments(variant: Variant, op: Op) -> dict[str, Any]:
    names = (python_name(arg.name) for arg in op.signature.args)
    return dict(zip(names, variant.specs(_MESH)))


def _if_present(arg: Arg, statement: str) -> str:
    if not arg.optional:
        return statement
    return f"if {python_name(arg.name)} is not None:\n    " + statement.replace(
        "\n", "\n    "
    )


def _of_values(examples: Sequence[Variant]) -> Iterator[Ladder]:
    op = examples[0].op
    for position, arg in enumerate(op.signature.args):
        name, values = python_name(arg.name), [e.values[position] for e in examples]
        given = list(dict.fromkeys(v for v in values if v is not None))
        if arg.optional and (not given or None not in values):
            test, word = ("is None", "without") if given else ("is not None", "with")
            check = refusal(
                f"{name} {test}", f"no rule is known for a call {word} {name}"
            )
            yield Ladder("switch", (check, ""), position)
        if arg.type == "Tensor":
            if arg.is_list and given:
                lengths = sorted({len(value) for value in given})
                check = f'check_choice("len({name})", len({name}), {lengths})'
                yield Ladder("rank", (_if_present(arg, check), ""))
            continue

        def choice(choices: Sequence[Any], name: str = name) -> str:
            spelt = ", ".join(map(literal, dict.fromkeys(choices)))
            return f'check_choice("{name}", {name}, [{spelt}])'

        choices = values + [None] * arg.optional
        items = [item for value in given for item in as_list(value)]
        if arg.type == "bool" and not arg.is_list:
            first = [choice(choices)] if len(given) < 2 else []
            yield Ladder("switch", (*first, ""), position)
        elif arg.type in ("int", "float", "Scalar") and all(
            type(i) in (int, float) for i in items
        ):
            first = [choice(choices)] if given else []
            kind: Kind = "axis" if position in examples[0].axes else "number"
            yield Ladder(kind, (*first, *_bounds(arg, given, items), ""), position)
        else:
            default = [op.defaults[arg.name]] if arg.name in op.defaults else []
            yield Ladder(
                "switch", (choice(choices), choice(choices + default)), position
            )


def _of_lengths(examples: Sequence[Variant]) -> Iterator[Ladder]:
    """A list with an item for each dimension, such as a permutation."""
    signature = examples[0].op.signature
    lead = signature.tensors[0]
    for position, arg in enumerate(signature.args):
        if arg.is_list and arg.type == "int":
            name, ndim = python_name(arg.name), f"{_source(lead)}.ndim"
            message = f"{arg.name} needs an item for each dimension of {lead.name}"
            check = _between((lead, arg), f"len({name}) != {ndim}", message)
            is_shown = any(example.values[position] for example in examples)
            if is_shown and all(admits(check, example) for example in examples):
                yield Ladder("shape", (check, ""))


def _of_one_tensor(examples: Sequence[Variant]) -> Iterator[Ladder]:
    """What the examples show of a tensor's own sizes, which a raw kernel takes on trust."""
    first = examples[0]
    tied = {s.position for tie in first.ties if len(tie) > 1 for s in tie}
    for position, arg in enumerate(first.op.signature.args):
        if arg.type != "Tensor" or not (shown := _shapes(examples, position)):
            continue
        name, shapes = python_name(arg.name), {shape for (shape,) in shown}
        if arg.is_list:
            condition = f"len({{t.shape for t in {name}}}) > 1"
            check = _between([arg], condition, f"{arg.name} needs tensors of one shape")
        elif arg == first.op.signature.tensors[0]:
            continue
        elif all(math.prod(shape) == 1 for shape in shapes):
            condition = f"math.prod({name}.shape) != 1"
            check = _between([arg], condition, f"{arg.name} needs one element")
        elif len(shapes) == 1 and position not in tied:  # such as a table
            (shape,) = shapes
            condition = f"{name}.shape != {shape}"
            check = _between([arg], condition, f"{arg.name} needs shape {shape}")
        else:
            continue
        if all(admits(check, example) for example in examples):
            yield Ladder("shape", (check, ""))


def _bounds(arg: Arg, given: Sequence[Any], items: Sequence[Any]) -> Iterator[str]:
    name, least = python_name(arg.name), min(items, default=1)
    if arg.type == "int" or (items and all(type(item) is int for item in items)):
        lengths = {len(value) for value in given} if arg.is_list else set()
        count = f", count={lengths.pop()}" if len(lengths) == 1 else ""
        options = [f", lowest={n}{count}" for n in (1, 0) if n <= least] + [count]
        for option in filter(None, options):
            yield _if_present(arg, f'check_ints("{name}", {name}{option})')
        if arg.is_list and all(given):
            yield _if_present(arg, refusal(f"not {name}", f"{name} must not be empty"))
    elif not arg.is_list:
        if least > 0:
            yield _if_present(arg, refusal(f"{name} <= 0", f"{name} must be above 0"))
        if least >= 0:
            yield _if_present(
                arg, refusal(f"{name} < 0", f"{name} must not be negative")
            )


def _shapes(
    variants: Sequence[Variant], *positions: int
) -> list[list[tuple[int, ...]]]:
    """Of those calls that have all these tensors. A list's first stands for it."""
    rows = ([as_list(v.values[p]) for p in positions] for v in variants)
    return [[items[0].shape for items in row] for row in rows if all(row)]


def _source(arg: Arg) -> str:
    return python_name(arg.name) + "[0]" * arg.is_list


def _between(args: Sequence[Arg], condition: str, message: str) -> str:
    present = [f"{python_name(a.name)} is not None and " for a in args if a.optional]
    return refusal("".join(dict.fromkeys(present)) + condition, message)


def _of_ranks(
    signature: Signature, examples: Sequence[Variant], usual: Sequence[Variant]
) -> Iterator[Ladder]:
    positions = [p for p, arg in enumerate(signature.args) if arg.type == "Tensor"]
    always = [p for p in positions if len(_shapes(usual, p)) == len(usual)] or positions
    lead = max(always, key=lambda p: len({len(s) for (s,) in _shapes(usual, p)}) > 1)
    for position in positions:
        arg, shown = signature.args[position], _shapes(examples, position)
        ranks = sorted(
            {len(shape) for (shape,) in shown or _shapes(usual, position)[:1]}
        )
        if not ranks:
            continue
        exact = rank_check(arg, ", ".join(map(str, ranks)))
        lower = [rank_check(arg, f"lowest={n}") for n in range(ranks[0], 0, -1)]
        pairs = _shapes(usual, position, lead)
        gaps = {
            len(a) - len(b) for a, b in _shapes(examples, position, lead) or pairs[:1]
        }
        counts = Counter((len(a) in ranks, len(a) - len(b) in gaps) for a, b in pairs)
        # A weight lacks the batch, and keeps its rank though numpy would broadcast any.
        is_weight = counts[True, False] and all(
            len(b) > 1 and b[0] not in a for a, b in pairs[:1]
        )
        is_fixed = is_weight or counts[True, False] >= counts[False, True]
        if position == lead or len(gaps) > 1 < len(ranks):
            yield Ladder("rank", (exact, *lower, ""), position)
        elif len(gaps) > 1 or (len(ranks) == 1 and is_fixed):
            yield Ladder("modest", (exact, *lower, ""), position)
        else:
            check = _relative_rank(arg, signature.args[lead], gaps.pop())
            yield Ladder("shape", (check, *lower[-2:], ""))


def _relative_rank(arg: Arg, lead: Arg, gap: int) -> str:
    wanted = f"{_source(lead)}.ndim" + f" {'+' if gap > 0 else '-'} {abs(gap)}" * bool(
        gap
    )
    condition = f"{_source(arg)}.ndim != {wanted}"
    return _between((arg, lead), condition, f"{arg.name} needs rank {wanted}")


def _of_sizes(
    signature: Signature, examples: Sequence[Variant], usual: Sequence[Variant]
) -> Iterator[Ladder]:
    """Sizes that are equal in the examples: in all the usual calls too, or by accident."""
    args = signature.args
    positions = [p for p, arg in enumerate(args) if arg.type == "Tensor"]

    def check(p: int, i: str, q: int, j: str, times: int = 1) -> str:
        left, right = (f"{_source(args[a])}.shape{at}" for a, at in ((p, i), (q, j)))
        right = f"{times} * {right}" if times > 1 else right
        return _between(
            (args[p], args[q]), f"{left} != {right}", f"{left} must equal {right}"
        )

    def holds(text: str, variants: Sequence[Variant]) -> bool:
        """A kernel may take a few calls by luck, as when half of 2 broadcasts."""
        return sum(not admits(text, v) for v in variants) <= len(variants) // 10 * (
            variants is usual
        )

    for p, q in itertools.combinations(positions, 2):
        pairs = _shapes([*examples, *usual], p, q)
        for a, b in sorted(itertools.product(range(3), repeat=2), key=sum):
            text = check(q, f"[:-{b}]" * bool(b), p, f"[:-{a}]" * bool(a))
            is_shown = any(len(shape) > a for shape, _ in pairs)
            if is_shown and holds(text, examples) and holds(text, usual):
                yield Ladder("shape", (text, ""))
                break
        text = check(q, "", p, "")
        if _shapes(examples, p, q) and holds(text, examples) and not holds(text, usual):
            yield Ladder("accident", (text, ""))
    sizes = {
        s: n
        for s, n in examples[0].numbers.items()
        if s.dim is not None and not s.element
    }
    for (whole, m), (part, n) in itertools.permutations(sizes.items(), 2):
        if m > n > 1 and m % n == 0:
            i, j = (_indices(examples[0], spot)[0] for spot in (whole, part))
            text = check(whole.position, i, part.position, j, m // n)
            if holds(text, examples) and holds(text, usual):
                yield Ladder("shape", (text, ""))
    for example in dict.fromkeys([*examples[:1], *usual[:1]]):
        for tie in example.ties:
            dims = [s for s in tie if s.dim is not None and not s.element]
            for n, spot in enumerate(dims if example.numbers[tie[0]] > 1 else ()):
                texts = [
                    check(spot.position, i, other.position, j)
                    for other in dims[:n]
                    for i in _indices(example, spot)
                    for j in _indices(example, other)
                ]
                texts = [text for text in texts if holds(text, examples)]
                lasting = [text for text in texts if holds(text, usual)]
                is_vector = len(example.tensors[spot._replace(dim=None)].shape) == 1
                if lasting:
                    yield Ladder("modest" if is_vector else "shape", (lasting[0], ""))
                elif texts:
                    yield Ladder("accident", (texts[0], ""))


def _indices(variant: Variant, spot: Spot) -> tuple[str, str]:
    rank = len(variant.tensors[spot._replace(dim=None)].shape)
    return f"[{(spot.dim or 0) - rank}]", f"[{spot.dim}]"
