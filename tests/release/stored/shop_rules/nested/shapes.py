import spmd
from spmd import Notation, Piece, Placed, TensorSpec, placed, rule

from .._letters import term


@rule("Peak")
def peak(x: TensorSpec, /) -> Notation:
    """The maximum over the last axis.

    Declines to shard the last axis, since the kernel's ties must fall on one device.
    """
    dims = term(x)
    return spmd.notation(f"{dims}->{dims[:-1]}", linear="0", kinds=["max"])


@spmd.rule("FoldRows")
def fold_rows(x: TensorSpec, /, *, shape: tuple[int, ...]) -> Notation:
    def local(piece: Piece) -> dict[str, object]:
        return {"shape": piece.shape("abc")}

    return spmd.notation(
        "(ab)c->abc", sizes={"a": shape[0]}, shard="ac", linear="0", local=local
    )


@rule("CopyAll")
def copy_all(xs, /) -> Placed:
    return placed([xs], [xs])
