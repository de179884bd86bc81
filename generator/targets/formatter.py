"""Run black on generated Python."""

from __future__ import annotations

from ..diagnostics import InputError


def format_python(path: str, text: str) -> str:
    """Format with black's defaults; files of other kinds pass through."""
    if not path.endswith(".py"):
        return text
    import ast

    import black  # costs more than all the rest of a run that changes nothing

    try:
        ast.parse(text)  # black takes some code that Python does not
        return black.format_str(text, mode=black.Mode())
    except (SyntaxError, ValueError) as error:
        cause = str(error)
        if isinstance(error, SyntaxError):
            cause = f"{error.msg}, in `{(error.text or '').strip()[:80]}`"
        message = f"the template for {path} does not give valid Python: {cause}"
        raise InputError.at(None, message) from None
