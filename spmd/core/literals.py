"""Print a value as Python source, for stubs, discovered bodies and samples."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any


def literal(value: Any, other: Callable[[Any], str] = repr) -> str:
    """Source that needs no import, as black would leave it.

    ``other`` prints whatever is not built from Python's own types.
    """
    if type(value) is dict:
        pairs = (f"{literal(k, other)}: {literal(v, other)}" for k, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    if type(value) in (list, tuple):
        items = ", ".join(literal(item, other) for item in value)
        if type(value) is list:
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, str):
        text = ascii(value)
        return text if '"' in value else f'"{text[1:-1]}"'
    if isinstance(value, float):
        text = repr(float(value)).replace("e+", "e")
        return text if math.isfinite(value) else f'float("{text}")'
    return repr(value) if value is None or isinstance(value, int) else other(value)
