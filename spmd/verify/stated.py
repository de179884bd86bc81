"""Answers that a user states beside the samples, and that need no kernel to check."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import spmd

from ..core.errors import SpmdError, SpmdTypeError, UnknownOpError, did_you_mean
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.result import Result
from ..core.signature import Arg
from ..core.spec import Operand
from ..core.text import (
    count_mesh_dimensions,
    explain_command,
    format_named,
    format_tensor,
    parse_literal,
    parse_operand,
    split_named,
)
from ..op import Op, Rule, op_of
from ..simulator.errors import BrokenSamples
from .declarations import check_names
from .files import shipped_declarations, user_declarations

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Answer(NamedTuple):
    given: str
    inputs: str
    outputs: str | None
    wanted: str
    mesh: Mesh
    place: str


class NotStated(Exception):
    """The answer has no expected outputs yet."""


def answer(
    given: str,
    *,
    outputs: str | None,
    inputs: str = "",
    wanted: str = "",
    mesh: Mesh | Sequence[int] | None = None,
) -> Answer:
    """What a rule must answer to one call. Tensors are spelt as ``verify`` prints them.

    Args:
        given: The call's arguments: ``"x=[4,6] S1, y=[6,8] R, transpose_x=False"``.
        outputs: How they come out: ``"out=[4,8] P(sum)"``, or without its shape
            ``"out=P(sum)"``. With None, the test skips and shows what the rule answers.
        inputs: Those that the rule must reshard: ``"y=S0"``. The others must stay as given.
        wanted: Infer in reverse, from these outputs.
        mesh: By default, two devices for each entry of a placement.
    """
    if not all(
        isinstance(text, str) for text in (given, inputs, outputs or "", wanted)
    ):
        raise SpmdTypeError("answer takes tensors as text, such as 'x=[4,6] S0'")
    if mesh is None:
        texts = (given, wanted, inputs, outputs or "")
        mesh = (2,) * next(filter(None, map(count_mesh_dimensions, texts)), 1)
    caller = sys._getframe(1)
    place = f"{caller.f_code.co_filename}:{caller.f_lineno}"
    mesh = mesh if isinstance(mesh, Mesh) else Mesh(mesh)
    return Answer(given, inputs, outputs, wanted, mesh, place)


def answers(*ops: str) -> Callable[[_Function], _Function]:
    """Declare that a function yields answers of ``ops``, for their generated tests."""
    check_names("answers", ops)

    def declare(function: _Function) -> _Function:
        vars(function).setdefault("answers_of", []).extend(ops)
        return function

    return declare


def answers_of(rule: Rule, rules: str | Path | None) -> list[Answer]:
    """The answers that the user states, else the catalogue's if the op and body are its own."""
    op = op_of(rule)
    declared = user_declarations(rules)
    declared.check_imported(op.name)
    functions = declared.answers.get(op.name)
    if not functions and _has_the_shipped_rule(op):
        functions = shipped_declarations().answers.get(op.name)
    return collect_answers(functions or ())


def collect_answers(functions: Iterable[Callable[[], Any]]) -> list[Answer]:
    found = []
    for function in functions:
        try:
            for item in function():
                if not isinstance(item, Answer):
                    raise TypeError(f"yield an answer(...), not {item!r}")
                found.append(item)
        except Exception as error:
            file = function.__code__.co_filename
            raise BrokenSamples.raised_in(file, error) from error
    return found


def is_stated(rule: Rule, stated: Answer) -> bool:
    """Whether an answer gives the outputs. For an op that has none, ``""`` does."""
    has_none = not op_of(rule).signature.outputs
    return bool(stated.outputs) or (has_none and stated.outputs is not None)


def disagreement(rule: Rule, stated: Answer) -> str | None:
    """How the rule's answer differs, if it does. Raises SpmdError for a faulty statement."""
    op = op_of(rule)
    signature, mesh = op.signature, stated.mesh
    values = op.arguments((), dict(_arguments(stated.given, signature.args, mesh)))
    result = op.infer(*values)
    flags = []
    if stated.wanted:
        asked = _operands(stated.wanted, signature.outputs, result.outputs, mesh)
        flags = [f"--want={name}={format_tensor(t)}" for name, t in asked.items()]
        wanted = [asked.get(output.name) for output in signature.outputs]
        result = spmd.reverse(rule, wanted, *values)
    if not is_stated(rule, stated):
        raise NotStated(
            f"no outputs are stated yet; the rule answers {_as_keywords(op, result)}"
        )

    given = {arg.name: value for arg, value in zip(signature.args, values)}
    inputs = given | _operands(stated.inputs, signature.tensors, result.inputs, mesh)
    outputs = _operands(stated.outputs or "", signature.outputs, result.outputs, mesh)
    lines = [
        *_differences("requires", signature.tensors, result.inputs, inputs),
        *_differences("gives", signature.outputs, result.outputs, outputs),
    ]
    if not lines:
        return None
    lines.append(f"see: {explain_command(signature, values, mesh, op.defaults, flags)}")
    return "\n  ".join([f"{op.name}({stated.given})", *lines])


def _has_the_shipped_rule(op: Op) -> bool:
    try:
        shipped = op_of(spmd.get_rule(op.name))
    except UnknownOpError:
        return False
    facts = ((each.signature, each.defaults, each.rule) for each in (op, shipped))
    return op.body_file is None and next(facts) == next(facts)


def _named(text: str, declared: Sequence[Arg]) -> Iterator[tuple[int, str]]:
    """The position of each name that the text gives, with its value."""
    names = [arg.name for arg in declared]
    for name, value in split_named(text).items():
        if name not in names:
            hint = did_you_mean(name, names) or f" (there are {', '.join(names)})"
            raise SpmdError(f"there is no '{name}' to put in {text!r}{hint}")
        yield names.index(name), value


def _arguments(text: str, args: Sequence[Arg], mesh: Mesh) -> Iterator[tuple[str, Any]]:
    for position, value in _named(text, args):
        name, type_, _, _ = args[position]
        is_tensor = type_ == "Tensor"
        yield name, parse_operand(value, mesh) if is_tensor else parse_literal(value)


def _operands(
    text: str, declared: Sequence[Arg], inferred: Sequence[Operand], mesh: Mesh
) -> dict[str, Operand]:
    """The tensors that the text names. ``inferred`` has the shapes that it leaves out."""
    return {
        declared[position].name: parse_operand(
            value, mesh, [tensor.shape for tensor in leaves([inferred[position]])]
        )
        for position, value in _named(text, declared)
    }


def _differences(
    verb: str,
    declared: Iterable[Arg],
    actual: Iterable[Operand],
    stated: dict[str, Any],
) -> Iterator[str]:
    for arg, operand in zip(declared, actual):
        expected = stated.get(arg.name, operand)
        if (expected or None) != (operand or None):  # an empty list is an absent one
            yield (
                f"the rule {verb} {arg.name}={format_tensor(operand)},"
                f" where {format_tensor(expected)} is expected"
            )


def _as_keywords(op: Op, result: Result) -> str:
    inputs = format_named(op.signature.tensors, result.inputs)
    outputs = format_named(op.signature.outputs, result.outputs)
    return f'inputs="{inputs}", outputs="{outputs}"'
