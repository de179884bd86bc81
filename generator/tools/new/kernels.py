"""Import the kernel that ``MODULE:NAME`` names, and read how it is declared."""

from __future__ import annotations

import ast
import inspect
import pkgutil
import re
import sys
import textwrap
import traceback
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from typing import Any, NamedTuple

from spmd.core.errors import SpmdError

from ...diagnostics import InputError, suggest
from ...model import Location
from .annotations import AnnotationReader, fields_of, signature_of

NO_DEFAULT = inspect.Parameter.empty
_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
# The base classes of kernels with a backward pass of their own, and their frameworks.
_AUTOGRAD_CLASSES = {("torch", "Function"), ("paddle", "PyLayer")}


class KernelParameter(NamedTuple):
    """A parameter or a result. Its type is Python's text for it, or empty if not declared."""

    name: str
    type: str
    default: Any = NO_DEFAULT
    by_keyword: bool = False


class KernelDeclaration(NamedTuple):
    parameters: Sequence[KernelParameter]
    results: Sequence[KernelParameter]
    written: Sequence[str] = ()  # the parameters that it says that it changes in place
    framework: str | None = None
    # Whether the verifier can tell from the kernel itself whose tensors to hand it.
    shows_framework: bool = True
    place: Location | None = None
    imports: str = ""  # the statement after which ``expression`` is the kernel
    expression: str = ""


def load_kernel(reference: str) -> KernelDeclaration:
    if not re.fullmatch(f"{_DOTTED}:{_DOTTED}", reference) or ".py:" in reference:
        examples = "such as my_ops.norms:rms_norm or torch:ops.aten.mm.default"
        message = f"--kernel takes MODULE:NAME, {examples}, not '{reference}'"
        raise InputError.at(None, message)
    module, name = reference.split(":")
    owner, found = None, _import(module)
    for part in name.split("."):
        if not hasattr(found, part):
            message = f"there is no '{part}' in {reference}{suggest(part, dir(found))}"
            raise InputError.at(None, message)
        owner, found = found, getattr(found, part)

    if _autograd_framework(found):
        owner, name = found, f"{name}.apply"
    if name.endswith(".apply") and _autograd_framework(owner):
        kernel = _read_autograd_class(owner, reference)
    elif callable(found) and not inspect.isclass(found):
        kernel = _read_torch_op(found) or _read_function(found, reference)
    else:
        kinds = "a function, nor a torch op, nor an autograd.Function or a PyLayer"
        raise InputError.at(None, f"{reference} is neither {kinds}")

    if module in sys.modules:
        imports = f"from {module} import {name.partition('.')[0]}"
    else:  # torch.ops.aten is an attribute, which no statement imports
        imports, name = f"import {module.partition('.')[0]}", f"{module}.{name}"
    return kernel._replace(imports=imports, expression=name)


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


def _read_torch_op(kernel: Any) -> KernelDeclaration | None:
    if not type(kernel).__module__.startswith("torch."):
        return None
    from spmd.torch.schema import overload_of, read_schema

    try:
        overload = overload_of(kernel)
    except SpmdError as error:
        raise InputError.at(None, str(error)) from None
    if overload is None:
        return None
    schema = read_schema(overload)
    return KernelDeclaration(
        [
            KernelParameter(p.name, p.type, p.default, p.is_keyword_only)
            for p in schema.parameters
        ],
        [KernelParameter(result.name, result.type) for result in schema.returns],
        [parameter.name for parameter in schema.written],
        "torch",
    )


def _autograd_framework(cls: Any) -> str | None:
    bases = cls.__mro__[1:] if inspect.isclass(cls) else ()
    # Paddle's own base class, which is built in C++, has no module.
    names = {
        (getattr(b, "__module__", "").partition(".")[0], b.__name__) for b in bases
    }
    return next((framework for framework, _ in names & _AUTOGRAD_CLASSES), None)


def _read_autograd_class(cls: Any, reference: str) -> KernelDeclaration:
    """``apply`` takes what ``forward`` does, less the context.

    A torch Function that defines ``setup_context`` gets its context there.
    """
    own = [c for c in cls.__mro__ if _autograd_framework(c)]
    setup = next((c.setup_context for c in own if "setup_context" in vars(c)), None)
    kernel = _read_function(cls.forward, reference)
    parameters = kernel.parameters if setup else kernel.parameters[1:]
    dirty = set(_marked_dirty(inspect.unwrap(setup or cls.forward)))
    return kernel._replace(
        parameters=parameters,
        written=[parameter.name for parameter in parameters if parameter.name in dirty],
        framework=_autograd_framework(cls),
        shows_framework=False,
    )


def _marked_dirty(function: Any) -> Iterator[str]:
    for statement in _statements(function):
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(_, "mark_dirty"), args)):
                yield from (arg.id for arg in args if isinstance(arg, ast.Name))


def _read_function(function: Any, reference: str) -> KernelDeclaration:
    try:
        # A layer declares its arguments on its forward method.
        signature = signature_of(getattr(function, "forward", function))
    except (TypeError, ValueError):
        message = f"{reference} has no signature: call it from an annotated function"
        raise InputError.at(None, message) from None
    function = inspect.unwrap(getattr(function, "forward", function))
    code, reader = getattr(function, "__code__", None), AnnotationReader(function)
    place = code and Location(code.co_filename, code.co_firstlineno)
    parameters = []
    for name, declared in signature.parameters.items():
        if declared.kind is declared.VAR_POSITIONAL:
            message = f"an op has no '*{name}': name each argument, or take a list"
            raise InputError.at(place, message)
        if declared.kind is not declared.VAR_KEYWORD:
            type_, default = reader.text(declared.annotation), declared.default
            by_keyword = declared.kind is declared.KEYWORD_ONLY
            parameters.append(KernelParameter(name, type_, default, by_keyword))
    results = _results(reader.evaluate(signature.return_annotation), function, reader)
    types = " ".join(parameter.type for parameter in parameters)
    framework = re.search(r"\b(torch|jax|paddle)\.", types)
    has_subtype = re.search(r"\wTensor\b|Param|Buffer", types)
    shows_framework = reader.is_complete and not has_subtype
    return KernelDeclaration(
        parameters, results, (), framework and framework[1], shows_framework, place
    )


def _results(
    annotation: Any, function: Any, reader: AnnotationReader
) -> list[KernelParameter]:
    """Names come from a named tuple's fields, or else from the ``return`` statements."""
    if fields := getattr(annotation, "_fields", None):
        declared = fields_of(annotation)
        return [KernelParameter(f, reader.text(declared.get(f, ""))) for f in fields]
    text, returned = reader.text(annotation), _returned_names(function)
    if not text:
        return [KernelParameter(name, "") for name in returned]
    types = [] if text == "None" else _tuple_items(text) or [text]
    names = returned if len(returned) == len(types) else [""] * len(types)
    return list(map(KernelParameter, names, types))


def _tuple_items(text: str) -> list[str] | None:
    with suppress(SyntaxError):
        match ast.parse(text, mode="eval").body:
            case ast.Subscript(outer, ast.Tuple(items)):
                written = list(map(ast.unparse, items))
                is_tuple = ast.unparse(outer).lower().endswith("tuple")
                if is_tuple and "..." not in written:
                    return written
    return None


def _returned_names(function: Any) -> list[str]:
    """A name for each value of the longest ``return``, empty where it is no variable.

    A function whose code cannot be read is taken to return one value.
    """
    statements = list(_statements(function))
    returns: list[list[str]] = [[]]
    for statement in statements:
        match statement:
            case ast.Return(ast.Tuple(items)):
                returns.append([getattr(item, "id", "") for item in items])
            case ast.Return(None | ast.Constant(None)):
                pass
            case ast.Return():
                returns.append([""])
    is_unread = not statements or ast.unparse(statements[-1]) == "..."
    return [""] if is_unread else max(returns, key=len)


def _statements(function: Any) -> Iterator[ast.stmt]:
    """The function's own statements, and not those of functions that it defines."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return
    if not isinstance(tree.body[0], ast.FunctionDef):
        return
    pending = list(ast.iter_child_nodes(tree.body[0]))
    for node in pending:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.expr):
            pending += ast.iter_child_nodes(node)
