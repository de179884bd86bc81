"""Ops that turn ids into vectors."""

from spmd import Notation, TensorSpec, notation, rule
from spmd.terms import KINDS, check_ints


@rule("EmbeddingInferSpmdUnsupportVocabParallel", "EmbeddingGradInferSpmd")
@rule("EmbeddingInferSpmdUnsupportedVocabParallel")
def embedding(x: TensorSpec, weight: TensorSpec, /) -> Notation:
    """The kernel takes every id for a row of its own table, so the vocabulary is gathered."""
    return notation("...,VH->...H", linear="weight", kinds=KINDS)


@rule("CEmbeddingInferSpmd", "CEmbeddingGradInferSpmd")
def c_embedding(weight: TensorSpec, x: TensorSpec, /, *, start_index: int) -> Notation:
    """Each device looks up the ids among its rows, and gives zeros for the others."""
    check_ints("start_index", start_index, lowest=0)
    return notation(
        "VH,...->...H",
        reduce={"V": "sum"},
        nonempty="VH",
        linear="weight",
        kinds=KINDS,
        local=lambda piece: {"start_index": start_index + piece.start("V")},
    )


@rule("OneHotInferSpmdDynamic")
def one_hot(x: TensorSpec, /, *, num_classes: int) -> Notation:
    check_ints("num_classes", num_classes, lowest=-1)
    return notation("...->...C", sizes={"C": num_classes})
