"""Flatten and map operands: entries that are each a tensor, a list of tensors or None.

A tensor here is anything that is no list or tuple: a spec, an array, a framework's tensor.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def leaves(entries: Iterable[Any]) -> list[Any]:
    """The tensors that are present, with lists spread out."""
    found = []
    for entry in entries:
        if isinstance(entry, (list, tuple)):
            found += [item for item in entry if item is not None]
        elif entry is not None:
            found.append(entry)
    return found


def map_leaves(function: Callable[[Any], Any], entries: Iterable[Any]) -> list[Any]:
    """``entries`` with ``function`` applied to each tensor. Tuples become lists."""
    mapped: list[Any] = []
    for entry in entries:
        if isinstance(entry, (list, tuple)):
            mapped.append(map_leaves(function, entry))
        else:
            mapped.append(None if entry is None else function(entry))
    return mapped


def refill(entries: Iterable[Any], tensors: Iterable[Any]) -> list[Any]:
    """``entries`` with their tensors replaced, in order. It undoes ``leaves``."""
    rest = iter(tensors)
    return map_leaves(lambda _: next(rest), entries)


def outline(entries: Iterable[Any]) -> tuple[Any, ...]:
    """Where the tensors are, in a form that can be hashed and holds none of them."""
    return tuple(
        [
            outline(e) if isinstance(e, (list, tuple)) else None if e is None else True
            for e in entries
        ]
    )
