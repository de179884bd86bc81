"""Import the kernel that ``MODULE:NAME`` names, and read how it is declared."""

from __future__ import annotations

import ast
import inspect
import pkgutil
import re
import sys
import textwrap
import traceback
import typing
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from typing import Any, NamedTuple

from ...diagnostics import InputError, suggest
from ...model import Location

NO_DEFAULT = inspect.Parameter.empty
_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"


class Parameter(NamedTuple):
    """A parameter or a result. Its type is Python's text for it, or empty if not declared."""

    name: str
    type: str
    default: Any = NO_DEFAULT
    by_keyword: bool = False


class Kernel(NamedTuple):
    imports: str  # the statement after which ``expression`` is the kernel
    expression: str
    parameters: list[Parameter]
    results: list[Parameter]
    place: Location | None = None
    is_torch_op: bool = False


def load_kernel(reference: str) -> Kernel:
    if not re.fullmatch(f"{_DOTTED}:{_DOTTED}", reference) or ".py:" in reference:
        examples = "such as kernels.norms:rms_norm or torch:ops.aten.mm.default"
        message = f"--kernel takes MODULE:NAME, {examples}, not '{reference}'"
        raise InputError.at(None, message)
    module, name = reference.split(":")
    found = _import(module)
    for part in name.split("."):
        if not hasattr(found, part):
            message = f"there is no '{part}' in {reference}{suggest(part, dir(found))}"
            raise InputError.at(None, message)
        found = getattr(found, part)
    if not callable(found) or inspect.isclass(found):
        raise InputError.at(None, f"{reference} is neither a function nor a torch op")

    if module in sys.modules:
        imports = f"from {module} import {name.partition('.')[0]}"
    else:  # torch.ops.aten is an attribute, which no statement imports
        imports, name = f"import {module.partition('.')[0]}", f"{module}.{name}"
    if schema := _torch_schema(found, reference):
        return Kernel(imports, name, *_read_schema(schema), is_torch_op=True)
    return Kernel(imports, name, *_read_function(found, reference))


def _import(module: str) -> Any:
    try:
        with redirect_stdout(sys.stderr):
            return pkgutil.resolve_name(module)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        ran = [
            Location(f.filename, f.lineno or 1) for f in frames if f.name == "<module>"
        ]
        if isinstance(error, SyntaxError) and error.filename:
            ran = [Location(error.filename, error.lineno or 1)]
        message = f"cannot import {module}: {type(error).__name__}: {error}"
        raise InputError.at(ran[0] if ran else None, message) from None


def _torch_schema(kernel: Any, reference: str) -> Any:
    if not type(kernel).__module__.startswith("torch."):
        return None
    if hasattr(kernel, "overloads"):
        if "default" not in (names := kernel.overloads()):
            message = f"{reference} has overloads: add one of .{', .'.join(names)}"
            raise InputError.at(None, message)
        kernel = kernel.default
    return getattr(getattr(kernel, "_opoverload", kernel), "_schema", None)


def _read_schema(schema: Any) -> tuple[list[Parameter], list[Parameter]]:
    parameters = []
    for arg in schema.arguments:
        type_ = str(arg.real_type)
        default = arg.default_value if arg.has_default_value() else NO_DEFAULT
        if "ScalarType" in type_ and isinstance(default, int):
            # A schema holds a dtype as its number, which only the dispatcher reads.
            empty = sys.modules["torch"].ops.aten.empty
            default = empty([0], dtype=default, device="meta").dtype
        parameters.append(Parameter(arg.name, type_, default, arg.kwarg_only))
    return parameters, [Parameter(r.name, str(r.real_type)) for r in schema.returns]


def _read_function(
    function: Any, reference: str
) -> tuple[list[Parameter], list[Parameter], Location | None]:
    try:
        signature = _signature(function)
    except (TypeError, ValueError):
        message = f"{reference} has no signature: call it from an annotated function"
        raise InputError.at(None, message) from None
    function = inspect.unwrap(getattr(function, "forward", function))
    if hasattr(function, "__self__"):  # a layer, which declares its arguments there
        signature = _signature(function)
    code = getattr(function, "__code__", None)
    place = code and Location(code.co_filename, code.co_firstlineno)
    parameters = []
    for name, declared in signature.parameters.items():
        if declared.kind is declared.VAR_POSITIONAL:
            message = f"an op has no '*{name}': name each argument, or take a list"
            raise InputError.at(place, message)
        if declared.kind is not declared.VAR_KEYWORD:
            type_ = _text(_evaluated(declared.annotation, function))
            by_keyword = declared.kind is declared.KEYWORD_ONLY
            parameters.append(Parameter(name, type_, declared.default, by_keyword))
    returned = _evaluated(signature.return_annotation, function)
    return parameters, _results(returned, function), place


def _signature(function: Any) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # which would evaluate every annotation here
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _evaluated(annotation: Any, function: Any) -> Any:
    """A name that is imported for type checkers alone stays text, which serves as well."""
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        with suppress(Exception):
            return eval(annotation, getattr(function, "__globals__", {}))
    return annotation


def _text(annotation: Any) -> str:
    if annotation is inspect.Parameter.empty:
        return ""
    if typing.get_origin(annotation) is typing.Annotated:
        return _text(annotation.__origin__)
    if isinstance(annotation, str):
        return annotation
    text = inspect.formatannotation(annotation)
    return re.sub(r"ForwardRef\('(.*?)'.*?\)", r"\1", text)


def _results(annotation: Any, function: Any) -> list[Parameter]:
    """Names come from a named tuple's fields, or else from the ``return`` statements."""
    if fields := getattr(annotation, "_fields", None):
        types = getattr(annotation, "__annotations__", {})
        return [
            Parameter(name, _text(_evaluated(types.get(name, ""), function)))
            for name in fields
        ]
    names = max(_returned_names(function), key=len, default=[""])
    text = _text(annotation)
    if not text:
        return [Parameter(name, "") for name in names]
    types = [] if text == "None" else _tuple_items(text) or [text]
    names = names if len(names) == len(types) else [""] * len(types)
    return list(map(Parameter, names, types))


def _tuple_items(text: str) -> list[str] | None:
    with suppress(SyntaxError):
        match ast.parse(text, mode="eval").body:
            case ast.Subscript(outer, ast.Tuple(items)):
                written = list(map(ast.unparse, items))
                if (
                    ast.unparse(outer).lower().endswith("tuple")
                    and "..." not in written
                ):
                    return written
    return None


def _returned_names(function: Any) -> Iterator[list[str]]:
    """For each ``return a, b`` of the function itself, the variables that it returns."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return
    pending = list(ast.iter_child_nodes(tree.body[0]))
    for node in pending:
        match node:
            case ast.Return(ast.Tuple(items)):
                yield [item.id if isinstance(item, ast.Name) else "" for item in items]
            case ast.stmt() if not isinstance(node, ast.FunctionDef | ast.ClassDef):
                pending += ast.iter_child_nodes(node)
