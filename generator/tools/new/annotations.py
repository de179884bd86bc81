"""A kernel's annotations as text, also where Python cannot evaluate them."""

from __future__ import annotations

import ast
import inspect
import re
import sys
import typing
from contextlib import suppress
from typing import Any

if sys.version_info >= (3, 14):  # whose lazy annotations are evaluated on first reading
    from annotationlib import Format, get_annotations

    def signature_of(function: Any) -> inspect.Signature:
        return inspect.signature(function, annotation_format=Format.STRING)

    def fields_of(cls: type) -> dict[str, Any]:
        return get_annotations(cls, format=Format.FORWARDREF)

else:
    signature_of, fields_of = inspect.signature, inspect.get_annotations


class AnnotationReader(ast.NodeTransformer):
    """Reads a function's annotations with the names that its module gives them.

    Names under ``if TYPE_CHECKING`` do not exist at run time, so the source is read for them.
    """

    def __init__(self, function: Any) -> None:
        self._globals = getattr(function, "__globals__", {})
        self._module = inspect.getmodule(function)
        self.is_complete = True  # whether every annotation so far could be evaluated

    def evaluate(self, annotation: Any) -> Any:
        """The annotation's value, or else its text with each name spelt in full."""
        if isinstance(annotation, typing.ForwardRef):
            annotation = annotation.__forward_arg__
        if not isinstance(annotation, str) or not annotation:
            return annotation
        with suppress(Exception):
            value = eval(annotation, self._globals)
            return self.evaluate(value) if annotation[0] in "'\"" else value
        self.is_complete = False
        return self._in_full(annotation)

    def text(self, annotation: Any) -> str:
        """The annotation as Python spells it, or "" if there is none."""
        annotation = self.evaluate(annotation)
        if annotation is inspect.Parameter.empty:
            return ""
        if typing.get_origin(annotation) is typing.Annotated:
            return self.text(annotation.__origin__)
        if isinstance(annotation, str):
            return annotation
        written = inspect.formatannotation(annotation)
        # Optional["Tensor"] and list["Tensor"] keep their names unevaluated.
        reference = r"ForwardRef\('(.*?)'.*?\)|(?<=list\[)'(.*?)'"
        return re.sub(reference, lambda name: self.text(name[1] or name[2]), written)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._globals:
            value = self._globals[node.id]
            written = value.__name__ if inspect.ismodule(value) else self.text(value)
        else:
            written = self._unevaluated().get(node.id, node.id)
        with suppress(SyntaxError):
            return ast.parse(written, mode="eval").body
        return node

    def _in_full(self, annotation: str) -> str:
        with suppress(SyntaxError, RecursionError):
            return ast.unparse(self.visit(ast.parse(annotation, mode="eval")))
        return annotation

    def _unevaluated(self) -> dict[str, str]:
        """What each import and alias in the module's ``if`` blocks stands for."""
        try:
            tree = ast.parse(inspect.getsource(self._module))  # type: ignore[arg-type]
        except (OSError, TypeError, SyntaxError):
            return {}
        names: dict[str, str] = {}
        blocks = (block.body for block in tree.body if isinstance(block, ast.If))
        for statement in (statement for block in blocks for statement in block):
            match statement:
                case ast.Import(aliases):
                    names |= {a.asname: a.name for a in aliases if a.asname}
                case ast.ImportFrom(str(module), aliases):
                    names |= {a.asname or a.name: f"{module}.{a.name}" for a in aliases}
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    names[name] = _expanded(ast.unparse(value), names)
        return names


def _expanded(text: str, names: dict[str, str]) -> str:
    return re.sub(r"(?<![\w.])\w+", lambda word: names.get(word[0], word[0]), text)
