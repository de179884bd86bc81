"""The options of a notation: the one table of their names, types and defaults."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypedDict

from ..core.spec import LINEAR_KINDS
from .piece import Piece

Factors = str | Sequence[str]
TensorRef = int | str  # a position, or a name


class Option(NamedTuple):
    """One option. ``read`` makes its value hashable or raises, and errors quote ``wanted``."""

    default: Any
    read: Callable[[Any], Any]
    wanted: str


def _text(value: Any) -> str:
    return "" + value  # type: ignore[no-any-return]


def _items(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _pairs(value: Any) -> tuple[tuple[Any, Any], ...]:
    return tuple(value.items()) if value else ()


def _reductions(value: Any) -> tuple[tuple[str, str], ...]:
    return tuple([("".join(factors), kind) for factors, kind in _pairs(value)])


def _merges(value: Any) -> tuple[tuple[str, tuple[tuple[Any, str], ...]], ...]:
    return tuple(
        ("".join(factors), tuple((output, _text(how)) for output, how in _pairs(folds)))
        for factors, folds in _pairs(value)
    )


def _halos(value: Any) -> tuple[tuple[str, tuple[Any, ...]], ...]:
    return tuple((_text(factor), tuple(reach)) for factor, reach in _pairs(value))


def _function(value: Any) -> Any:
    return value and value.__call__ and value


_FACTORS = Option("", "".join, "factors, such as 'ab'")
_SOME_FACTORS = Option(None, lambda v: v if v is None else "".join(v), _FACTORS.wanted)
_TENSORS = Option((), _items, "a list of tensors, such as ['x']")
_FLAG = Option(False, bool, "True or False")


class Options(TypedDict, total=False):
    """The keywords of ``notation``. docs/notation.md has an example of each."""

    # Sizes that the shapes do not tell.
    sizes: Annotated[
        Mapping[str, int] | None, Option((), _pairs, "a mapping such as {'k': 4}")
    ]
    # Only these factors may be sharded, besides those in ``reduce`` and ``free``.
    shard: Annotated[Factors | None, _SOME_FACTORS]
    # Factors that may not be sharded.
    whole: Annotated[Factors, _FACTORS]
    # How the outputs that lack a factor combine its shards.
    reduce: Annotated[
        Mapping[Any, str] | None,
        Option((), _reductions, "a mapping such as {'k': 'sum'}"),
    ]
    # For a factor that outputs lack, how each is made from the shards' outputs.
    merge: Annotated[
        Mapping[Any, Mapping[Any, str]] | None,
        Option(
            (),
            _merges,
            "a mapping such as {'t': {'mean': 'avg by count', 'count': 'sum'}}",
        ),
    ]
    # How far before and after its own place an output's element reads along a factor.
    halo: Annotated[
        Mapping[str, Sequence[int]] | None,
        Option((), _halos, "a mapping such as {'s': (3, 0)}"),
    ]
    # Factors that may be sharded though no input has them, or though an output lacks
    # them and is the same on every device.
    free: Annotated[Factors, _FACTORS]
    # Factors to be split only into equal shards.
    even: Annotated[Factors, _FACTORS]
    # Factors to be split only so that every device gets some.
    nonempty: Annotated[Factors, _FACTORS]
    # Factors of a product that may be split whichever of its elements a device then gets.
    unordered: Annotated[Factors, _FACTORS]
    # An input's letter may be 1 where others are larger, as ``...`` may.
    broadcast: Annotated[bool, _FLAG]
    # The op as a polynomial in its inputs. ``xs.1`` is the second element of a list.
    linear: Annotated[str, Option("", _text, "a polynomial such as 'x*weight+bias'")]
    # The kinds of partial that pass through the inputs in ``linear``.
    kinds: Annotated[
        Iterable[str], Option(LINEAR_KINDS, _items, "a list such as ['max']")
    ]
    # Inputs whose values are not read.
    shape_only: Annotated[Iterable[TensorRef], _TENSORS]
    # Inputs that the kernel writes. Each is an output too.
    mutates: Annotated[Iterable[TensorRef], _TENSORS]
    # The kernel draws random numbers, and shards of these factors draw independently.
    random: Annotated[Factors | None, _SOME_FACTORS]
    # Outputs that depend on no sharded or partial value, and so are never partial.
    constant: Annotated[Iterable[TensorRef], _TENSORS]
    # Outputs that are copies of inputs, kept for the gradient.
    saves: Annotated[
        Mapping[Any, TensorRef] | None,
        Option((), _pairs, "a mapping of outputs to inputs, such as {'saved': 'x'}"),
    ]
    # Gives the attributes that one device must pass in place of the call's.
    local: Annotated[
        Callable[[Piece], Mapping[str, Any]] | None,
        Option(None, _function, "a function of one device's piece"),
    ]
    # In a gradient's body: this describes the gradient op, not its forward op.
    as_is: Annotated[bool, _FLAG]


OPTIONS: Mapping[str, Option] = {
    name: annotation.__metadata__[0]
    for name, annotation in Options.__annotations__.items()
}
