"""Refusals of an invalid call, each of which names the argument and the cause."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from spmd import SpmdError, TensorSpec


def check_count(name: str, values: Sequence[Any], count: int) -> None:
    if len(values) != count:
        raise SpmdError(f"{name} has {len(values)} element(s), but needs {count}")


def check_at_least(name: str, lowest: int, *values: int) -> None:
    for value in values:
        if type(value) is not int or value < lowest:
            raise SpmdError(f"{name} takes integers from {lowest} up, not {value!r}")


def check_positive(name: str, values: Sequence[int], count: int) -> None:
    check_count(name, values, count)
    check_at_least(name, 1, *values)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise SpmdError(f"{name} must be one of {listed}, not {value!r}")


def check_rank(name: str, tensor: TensorSpec, *ranks: int) -> None:
    if tensor.ndim not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise SpmdError(f"{name} has rank {tensor.ndim}, but needs rank {wanted}")


def check_lowest_rank(name: str, tensor: TensorSpec, rank: int) -> None:
    if tensor.ndim < rank:
        raise SpmdError(f"{name} has rank {tensor.ndim}, but needs rank {rank} or more")
