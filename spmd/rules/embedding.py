"""Ops that turn ids into vectors."""

from __future__ import annotations

from spmd import Notation, TensorSpec, notation, rule

from ._checks import check_at_least
from ._moving import moving


@rule("EmbeddingInferSpmdUnsupportVocabParallel", "EmbeddingGradInferSpmd")
def embedding(x: TensorSpec, weight: TensorSpec, /) -> Notation:
    """The kernel takes every id for a row of its own table, so the vocabulary is gathered."""
    return moving("...,VH->...H", linear="1")


@rule("CEmbeddingInferSpmd", "CEmbeddingGradInferSpmd")
def c_embedding(weight: TensorSpec, x: TensorSpec, /, *, start_index: int) -> Notation:
    """Each device looks up the ids among its rows, and gives zeros for the others."""
    check_at_least("start_index", 0, start_index)
    return moving(
        "VH,...->...H",
        reduce={"V": "sum"},
        nonempty="VH",
        local=lambda piece: {"start_index": start_index + piece.start("V")},
    )


@rule("OneHotInferSpmdDynamic")
def one_hot(x: TensorSpec, /, *, num_classes: int) -> Notation:
    check_at_least("num_classes", -1, num_classes)
    return notation("...->...C", sizes={"C": num_classes})
