"""How a body describes its op."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from .engine.grammar import Form, parse
from .errors import RuleError, SpmdError
from .piece import Piece
from .spec import LINEAR_KINDS


class Notation(NamedTuple):
    """What ``notation`` returns. Its fields are the engine's."""

    form: Form
    sizes: Mapping[str, int]
    local: Callable[[Piece], Mapping[str, Any]] | None


def notation(
    text: str,
    /,
    *,
    sizes: Mapping[str, int] | None = None,
    shard: str | None = None,
    whole: str = "",
    reduce: Mapping[str, str] | None = None,
    free: str = "",
    even: str = "",
    nonempty: str = "",
    broadcast: bool = False,
    linear: str = "",
    kinds: Iterable[str] = LINEAR_KINDS,
    shape_only: Iterable[int] = (),
    constant: Iterable[int] = (),
    saves: Mapping[int, int] | None = None,
    local: Callable[[Piece], Mapping[str, Any]] | None = None,
    as_is: bool = False,
) -> Notation:
    """Describe an op as an einsum does: ``notation("ij,jk->ik", reduce={"j": "sum"})``.

    A letter is a factor. ``...`` stands for leading dimensions that broadcast, ``(ab)`` for a
    product of factors, ``_`` for a dimension that stays whole, and a digit for one of that
    size. ``*ab`` and ``[a,b]`` are lists, ``-`` is an absent output, and a final ``?`` marks
    a tensor that some ops lack. A factor may be sharded if an input and all outputs have it.

    Args:
        sizes: Sizes that the shapes do not tell.
        shard: Only these factors may be sharded, besides those in ``reduce`` and ``free``.
        whole: These may not.
        reduce: How the outputs that lack a factor combine its pieces: ``{"jk": "sum"}``.
        free: Factors that may be sharded though no input has them, or though an output
            lacks them and is the same on every device.
        even: Factors to be cut only into equal pieces.
        nonempty: Factors to be cut only so that every device gets some.
        broadcast: An input's letter may be 1 where others are larger, as ``...`` may.
        linear: The op as a polynomial in its inputs' positions, such as ``"0*1+2"`` for
            ``x @ w + b``. ``0.1`` is the second element of a list.
        kinds: The pending reductions that pass through the inputs in ``linear``.
        shape_only: Positions of inputs whose values are not read.
        constant: Positions of outputs that do not depend on the values that are sharded or
            pending, and so are never partial.
        saves: Outputs that are copies of inputs, kept for the gradient: ``{1: 0}``.
        local: Gives the attributes that one device must pass in place of the call's.
        as_is: In a gradient's body: this describes the gradient op, not its forward op.
    """
    try:
        stated = dict(sizes.items()) if sizes else {}
        form = parse(
            text,
            shard,
            whole,
            tuple(reduce.items()) if reduce else (),
            free,
            even,
            nonempty,
            broadcast,
            linear,
            tuple(kinds),
            tuple(shape_only),
            tuple(constant),
            tuple(saves.items()) if saves else (),
            as_is,
        )
    except (TypeError, AttributeError) as error:
        raise RuleError(f"notation {text!r}: an option has the wrong type") from error
    return Notation(form, stated, local)


def letters(count: int, start: int = 0) -> str:
    """``count`` distinct factors: ``abc``. Never capitals, which are left for the body."""
    if start + count <= 26:
        return "abcdefghijklmnopqrstuvwxyz"[start : start + max(count, 0)]
    # Any Unicode letter is a factor, and the ideographs are 20,000 in a row.
    numbers = range(start, start + count)
    return "".join(chr(ord("a") + n if n < 26 else 0x4E00 + n) for n in numbers)


def normalize_axis(axis: int, ndim: int) -> int:
    """Count a negative axis from the end. A scalar takes 0 and -1, as in Paddle."""
    if type(axis) is not int:
        raise SpmdError(f"an axis must be an integer, not {axis!r}")
    rank = max(ndim, 1)
    if not -rank <= axis < rank:
        raise SpmdError(f"axis {axis} is out of range for rank {ndim}")
    return axis % rank
