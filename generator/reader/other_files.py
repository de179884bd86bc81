"""Recognise the YAML files that are easily mistaken for op definitions."""

from __future__ import annotations

from .document import Node

_PADDLE_API = "an op file of Paddle 2.3 or older, whose entries start with 'api:'"
# By a key that such a file's entries have, and ours do not.
_MARKS = {
    "func": (
        "PyTorch's native_functions.yaml;"
        " `spmdgen new OP --kernel torch:ops.aten.NAME` writes the entry of a torch op"
    ),
    "api": f"{_PADDLE_API}; write 'op:' and 'backward_op:' in its place",
    "backward_api": f"{_PADDLE_API}; write 'op:' and 'backward_op:' in its place",
    "name": (
        "a list of something else, such as PyTorch's derivatives.yaml or Paddle's parsed"
        " ops; an op starts with '- op:' and has 'args' and 'output'"
    ),
    "version": "Paddle's op_version.yaml, which has no signatures; name its ops.yaml",
    **dict.fromkeys(
        ("inputs", "outputs", "attrs", "extra"),
        "Paddle's op_compat.yaml, which has no signatures; name its ops.yaml",
    ),
}


class Resemblance:
    """What kind of file the entries suggest, if none of them is an op."""

    def __init__(self) -> None:
        self._has_op = False
        self._first: tuple[Node, str] | None = None

    def see(self, entry: Node) -> None:
        if self._has_op:
            return
        keys = {key.text for key, _ in entry.pairs or ()}
        is_named = not keys.isdisjoint(("op", "backward_op"))
        self._has_op = is_named and not keys.isdisjoint(("args", "output", "forward"))
        mark = next((key for key in _MARKS if key in keys), None)
        if mark and self._first is None:
            self._first = entry, f"this seems to be {_MARKS[mark]}"

    def verdict(self) -> tuple[Node, str] | None:
        return None if self._has_op else self._first
