"""One call to a rule, answered and put into words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spmd import Mesh, Result, TensorSpec, reverse
from spmd.core.signature import Arg
from spmd.core.spec import Operand
from spmd.core.text import format_attribute
from spmd.engine import BoundCall, choose
from spmd.op import Rule, op_of
from spmd.runtime.arguments import REQUIRED

from ...diagnostics import InputError, printable
from .. import spec_text
from . import effects
from .picture import GAP, locate, sample

_DEVICES_SHOWN = 8


class Row(NamedTuple):
    """One tensor. ``stated`` is an input as given, or an output as asked for."""

    name: str
    term: str
    stated: TensorSpec | None
    inferred: TensorSpec | None


class Inference(NamedTuple):
    facts: list[effects.Fact]  # the notation, and what happens around the kernel
    inputs: list[Row]
    outputs: list[Row]
    local: list[tuple[str, str]]  # devices, and the attributes that they pass


def infer(
    rule: Rule, mesh: Mesh, words: Sequence[str], wanted: Sequence[str]
) -> Inference:
    """Answer the call that ``words`` spell, in reverse if any outputs are ``wanted``.

    Where a merge, a halo or a group slice is cheapest, the answer is that of ``sharded``.
    """
    op = op_of(rule)
    signature = op.signature
    values = op.arguments((), spec_text.parse_call(words, signature, mesh))
    named = list(zip(signature.args, values))
    if missing := [arg.name for arg, value in named if value is REQUIRED]:
        raise InputError.at(None, f"{op.name} also needs {', '.join(missing)}")
    result = plain = rule(*values)
    asked = spec_text.parse_outputs(wanted, signature, mesh, result.outputs)
    call, is_exchanged = op.bind(values), False
    if wanted:
        result = reverse(rule, asked, *values)
    elif call.stated is None:
        exchanging = call.with_exchanges()
        if is_exchanged := bool(exchanging.exchanges(chosen := choose(exchanging))):
            call, result = exchanging, chosen

    notation, terms = "none: the body places the tensors itself", []
    if call.stated is None:
        notation, terms = str(call.notation), _terms(call)
        if call.is_transposed:
            notation += "  (the forward op's, transposed)"
    given = [value for arg, value in named if arg.type == "Tensor"]
    remaining = iter(terms)
    inputs = list(_rows(signature.tensors, given, result.inputs, remaining))
    outputs = list(_rows(signature.outputs, asked, result.outputs, remaining))
    names = [[row.name for row in rows if row.inferred] for rows in (inputs, outputs)]
    facts = [("notation", notation), *effects.writes(call, result, names[0])]
    facts += effects.draws(call, result)
    if is_exchanged:
        facts += effects.exchanges(call, result, *names)
        facts.append(effects.plain_call(call, plain, names[0]))
    return Inference(facts, inputs, outputs, _local_attributes(result, mesh))


def _terms(call: BoundCall) -> list[str]:
    """Each input's and then each output's factors, with a dot for each of ``...``."""
    spelt = [
        "." if label == "..." else f"({label})" if len(label) > 1 else label
        for label in call.labels
    ]
    terms = (*call.input_factors, *call.output_factors)
    return ["".join(spelt[factor] for factor in dims) for dims in terms]


def _rows(
    declared: Sequence[Arg],
    stated: Sequence[Any],
    inferred: Sequence[Operand],
    terms: Iterator[str],
) -> Iterator[Row]:
    for arg, old, new in zip(declared, stated, inferred):
        if isinstance(new, TensorSpec):
            yield Row(arg.name, next(terms, ""), old, new)
        elif not new:
            yield Row(arg.name, "", None, None)
        else:
            for i, tensor in enumerate(new):
                yield Row(f"{arg.name}[{i}]", next(terms, ""), old and old[i], tensor)


def _local_attributes(result: Result, mesh: Mesh) -> list[tuple[str, str]]:
    devices: dict[str, list[str]] = {}
    numbers = sample(mesh.size, _DEVICES_SHOWN)
    for number in numbers:
        if number is not None:
            passed = result.local_attrs(locate(mesh, tuple(range(mesh.ndim)), number))
            words = (f"{k}={format_attribute(v)}" for k, v in passed.items())
            devices.setdefault(printable(" ".join(words)), []).append(str(number))
    if not any(devices):
        return []
    rows = [(" ".join(ids), text) for text, ids in devices.items()]
    if None in numbers:
        rows.append((GAP, f"{mesh.size - len(numbers) + 1:,} more devices"))
    return rows
