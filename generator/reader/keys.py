"""Which keys an entry may have, and what to say about the others."""

from __future__ import annotations

from functools import lru_cache

from ..diagnostics import nearest
from .document import Node
from .scanner import quote
from .source import File

# By section: the keys that are read, and Paddle's other keys, which are passed over.
READ = {
    "": (
        *("op", "backward_op", "args", "output", "optional", "infer_meta"),
        *("forward", "backward", "invoke", "kernel"),
    ),
    "infer_meta": ("spmd_rule", "spmd_attrs", "spmd_tensors"),
    "kernel": ("param",),
}
IGNORED = {
    "": (
        *("interfaces", "traits", "inplace", "view", "intermediate", "no_need_buffer"),
        *("composite", "data_transform", "support_dygraph_mode", "support_tensor"),
    ),
    "infer_meta": ("func", "param", "local_shape", "global_shape"),
    "kernel": ("func", "data_type", "backend", "layout", "force_backend"),
}
_MISPLACED = "'{}' is misplaced: it belongs directly under 'infer_meta'"
_MISPLACED_RULE = _MISPLACED.format("spmd_rule")


def read_keys(file: File, mapping: Node, section: str = "") -> dict[str, Node | None]:
    """The values that are read. None marks a key that was reported as misspelt."""
    read, ignored = READ[section], IGNORED[section]
    values: dict[str, Node | None] = {}
    seen: dict[str | None, Node] = {}
    for key, value in mapping.pairs or ():
        name = key.text
        if name is None:
            file.error(key.place(file), "a key must be a word")
        elif name in seen:
            first = seen[name]
            report = file.error if name in read else file.warning
            message = f"repeated key {quote(name)} (first on line {first.line + 1})"
            if name in ("op", "backward_op") and not section:
                message += ": start each op with '- '"
            report(key.place(file), message)
            if name not in read:
                _find_buried_rule(file, value)
        elif name in read:
            values[name] = value
        elif name not in ignored and (meant := _report_unknown(file, key, section)):
            values.setdefault(meant, None)
        elif value.text is None or "spmd_rule" in value.text:
            _find_buried_rule(file, value)
        seen.setdefault(name, key)
    return values


def _report_unknown(file: File, key: Node, section: str) -> str | None:
    """A near miss of a key that is read would silently change the op, so it is an error."""
    name, place = key.text or "", key.place(file)
    meant = _nearest_key(name, section)
    message = f"unknown key {quote(name)}"
    if meant in READ["infer_meta"] and section != "infer_meta":
        misspelt = f"{message} (did you mean '{meant}', under 'infer_meta'?)"
        file.error(place, _MISPLACED.format(meant) if name == meant else misspelt)
    elif meant in READ[section]:
        file.error(place, f"{message} (did you mean '{meant}'?)")
        return meant
    elif section and name in READ[""]:
        file.error(place, f"'{name}' is misplaced: it belongs beside '{section}'")
    else:
        hint = f" (did you mean '{meant}'?)" if meant else ""
        file.warning(place, f"{message} is ignored{hint}")
    return None


@lru_cache(maxsize=1024)
def _nearest_key(name: str, section: str) -> str | None:
    known = (*READ[section], *IGNORED[section], "spmd_rule")
    if "spmd" in name.lower() and "attr" in name.lower():
        return "spmd_attrs"
    if "spmd" in name.lower() and "tensor" in name.lower():
        return "spmd_tensors"
    if "spmd" in name.lower():
        return "spmd_rule"
    words = name.lower().split("_")
    if section == "infer_meta" and not {"rule", "rules", "smpd", "spdm"}.isdisjoint(
        words
    ):
        return "spmd_rule"
    # Two swapped letters leave too little of a short word for a ratio to go by.
    swapped = [key for key in known if sorted(key) == sorted(name)]
    return swapped[0] if swapped else nearest(name, known, cutoff=0.8)


def _find_buried_rule(file: File, value: Node) -> None:
    """Look under a key that is passed over, where a rule would be lost without a word."""
    pending = [value]
    while pending:
        node = pending.pop()
        if node.text is not None:
            if "spmd_rule:" in node.text and "\n" not in node.text:
                message = f"{_MISPLACED_RULE}, with a space after its ':'"
                file.error(node.place(file), message)
            continue
        pending += node.items or ()
        for key, child in node.pairs or ():
            if key.text == "spmd_rule":
                file.error(key.place(file), _MISPLACED_RULE)
            pending.append(child)
