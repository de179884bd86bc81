"""Write an op's stated answers as a test in the style of Paddle's own.

This imports the samples files, where the answers are stated, and no body.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spmd.core.errors import SpmdError, did_you_mean
from spmd.core.literals import literal
from spmd.core.mesh import Mesh
from spmd.core.operands import leaves
from spmd.core.spec import Operand, TensorSpec
from spmd.core.text import parse_literal, parse_operand, split_named
from spmd.paddle.cpp.resharding import can_move
from spmd.simulator.errors import BrokenSamples
from spmd.verify.files import shipped_declarations, user_declarations
from spmd.verify.stated import Answer, collect_answers

from .. import catalogue
from ..bodies import SHIPPED_RULES
from ..diagnostics import Diagnostics, InputError
from ..model import Argument, Location, OpDef, constant_value
from ..project import Project
from ..renderer import Templates
from ..samples import find_mentions

_METHODS = ("infer_forward", "infer_backward")
_ANY_SHAPE = (-1,) * 9  # for an output stated without one. Paddle has no higher rank


class RuleTest(NamedTuple):
    """One test method. All but the names is Python source."""

    name: str
    method: str
    mesh: str
    arguments: list[str]
    checks: list[str]
    skip: str  # the reason, if Paddle cannot be asked


def render_tests(
    project: Project,
    tabled: Mapping[str, Sequence[OpDef]],
    package: str,
    templates: Templates,
) -> dict[str, str]:
    """``tabled`` has, for each name in Paddle's table, the ops behind its two methods."""
    stated = _StatedAnswers(project, package)
    files = {}
    for name, ops in tabled.items():
        tests = [
            _test(op, method, number, answer)
            for op, method in zip(ops, _METHODS)
            for number, answer in enumerate(stated.of(op), 1)
        ]
        files[f"test_{name}_rule.py"] = templates.render(
            "test_rule.py.jinja",
            name=name,
            title=name.title().replace("_", ""),
            tests=tests,
        )
    return files


class _StatedAnswers:
    """Samples may import a framework, so only a folder that states an answer is imported."""

    def __init__(self, project: Project, package: str) -> None:
        self._own = project.config.rules
        self._is_catalogue = package == "spmd"
        self._project = project
        self._declared = functools.cache(
            lambda own: user_declarations(self._own) if own else shipped_declarations()
        )
        self._in_own, self._in_shipped = (
            {
                m.op
                for m in find_mentions(folder, Diagnostics())
                if m.decorator == "answers"
            }
            for folder in (self._own, SHIPPED_RULES)
        )

    def of(self, op: OpDef) -> list[Answer]:
        is_own = op.name in self._in_own
        if not (is_own or self._takes_shipped(op)):
            return []
        declared = self._declared(is_own)
        try:
            declared.check_imported(op.name)
            return collect_answers(declared.answers.get(op.name, ()))
        except BrokenSamples as error:
            place = Location(*error.place) if error.place else op.place
            raise InputError.at(place, str(error)) from None

    def _takes_shipped(self, op: OpDef) -> bool:
        shipped = catalogue.op_named(op.name) if op.name in self._in_shipped else None
        if not shipped or (shipped.args, shipped.outputs) != (op.args, op.outputs):
            return False
        body = self._project.bodies.get(op.rule.text) if op.rule else None
        return self._is_catalogue or bool(body and body.shipped)


def _test(op: OpDef, method: str, number: int, answer: Answer) -> RuleTest:
    try:
        values = _values(op, answer)
        inputs = values | _operands(answer.inputs, op.tensors, answer.mesh, values)
        outputs = _operands(answer.outputs or "", op.outputs, answer.mesh, {})
        values = (
            inputs if answer.wanted else values
        )  # the reverse's answer, run forward
        args = {arg.name: arg for arg in op.args}
        arguments = [
            (
                _argument(args[word], values[word])
                if word in args
                else literal(constant_value(word))
            )
            for word in op.passed
        ]
    except SpmdError as error:
        file, _, line = answer.place.rpartition(":")
        raise InputError.at(Location(file, int(line)), f"{op.name}: {error}") from None

    passed = [word for word in op.passed if word in args and args[word] in op.tensors]
    checks = [
        *_checks("inputs", passed, inputs),
        *_checks("outputs", [output.name for output in op.outputs], outputs),
    ]
    skip = ""
    if not answer.outputs and (op.outputs or answer.outputs is None):
        skip = "no outputs are stated yet"
    elif any(
        set(t.partial.values()) - {"sum"} for t in leaves(map(values.get, passed))
    ):
        skip = "Python can pass Paddle no partial but a sum"
    elif not all(
        can_move(given, wanted)
        for name in passed
        for given, wanted in zip(leaves([values[name]]), leaves([inputs[name]]))
    ):
        skip = "Paddle cannot reshard the inputs as this answer asks"
    mesh = literal(list(answer.mesh.shape))
    return RuleTest(f"test_{method}_{number}", method, mesh, arguments, checks, skip)


def _values(op: OpDef, answer: Answer) -> dict[str, Any]:
    """Every argument of the stated call, by name."""
    texts = _named(answer.given, op.args)
    values: dict[str, Any] = {}
    for arg in op.args:
        if arg.name in texts and arg in op.tensors:
            values[arg.name] = parse_operand(texts[arg.name], answer.mesh)
        elif arg.name in texts:
            values[arg.name] = parse_literal(texts[arg.name])
        elif arg.default or arg.optional:
            values[arg.name] = arg.default and arg.default.value
        else:
            raise SpmdError(f"the argument '{arg.name}' is missing")
    return values


def _named(text: str, declared: Sequence[Argument]) -> dict[str, str]:
    texts, names = split_named(text), [arg.name for arg in declared]
    for name in sorted(texts.keys() - set(names)):
        raise SpmdError(
            f"there is no '{name}' to put in {text!r}{did_you_mean(name, names)}"
        )
    return texts


def _operands(
    text: str, declared: Sequence[Argument], mesh: Mesh, given: Mapping[str, Any]
) -> dict[str, Operand]:
    def shapes(name: str) -> list[tuple[int, ...]]:
        return [tensor.shape for tensor in leaves([given.get(name)])] or [_ANY_SHAPE]

    texts = _named(text, declared)
    return {name: parse_operand(texts[name], mesh, shapes(name)) for name in texts}


def _argument(arg: Argument, value: Any) -> str:
    """Paddle's binding picks the C++ type from the Python one, and takes only a few."""
    base = arg.type.base
    if base == "Tensor":
        specs = ", ".join(map(_spec, leaves([value]))) or "DistTensorSpec()"
        return f"[{specs}]" if arg.type.is_list and value else specs
    if base == "DataType":
        return f"core.DataType.{str(value or 'undefined').upper()}"
    if not arg.type.is_list:
        return literal("" if value is None else _number(value, base == "float"))
    items = list(value) if isinstance(value, (list, tuple)) else leaves([value])
    if base == "str":
        return literal(",".join(map(str, items)))
    is_float = base == "float" or float in map(type, items)
    return literal([_number(item, is_float) for item in items])


def _number(value: Any, is_float: bool) -> Any:
    """An int travels in 32 bits, so a greater one, such as a slice's end, is clipped."""
    if type(value) is not int:
        return value
    return float(value) if is_float else max(-(2**31), min(value, 2**31 - 1))


def _spec(tensor: TensorSpec) -> str:
    partial = f", partial={list(tensor.partial)}" if tensor.partial else ""
    return f"spec(mesh, {list(tensor.shape)}, {_mapping(tensor)}{partial})"


def _mapping(tensor: TensorSpec) -> list[Any]:
    """A ``dims_mapping``, with a list where several mesh dimensions shard one dimension."""
    mapping = [list(a) if len(a) > 1 else (*a, -1)[0] for a in tensor.dims]
    while tensor.shape == _ANY_SHAPE and mapping[-1:] == [-1]:
        mapping.pop()
    return mapping


def _checks(
    side: str, names: Sequence[str], stated: Mapping[str, Operand]
) -> Iterator[str]:
    for position, name in enumerate(names):
        operand = stated.get(name)
        for index, tensor in enumerate(leaves([operand])):
            item = f"[{index}]" if isinstance(operand, tuple) else ""
            mapping = _mapping(tensor)
            rest = [...] if tensor.shape == _ANY_SHAPE else []
            expected = str(mapping + rest).replace("Ellipsis", "...")
            partial = f", {literal(dict(tensor.partial))}" if tensor.partial else ""
            yield f"{side}[{position}]{item}, {expected}{partial}"
