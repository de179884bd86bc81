"""One question put to a rule, and the exception that ends a verification."""

from __future__ import annotations

from typing import NamedTuple

from ..core.result import Result
from ..core.spec import TensorSpec
from ..simulator.case import Case
from ..simulator.recombination import Mismatch

InputSpecs = tuple[TensorSpec, ...]  # one for each of a case's arrays


class Trial(NamedTuple):
    """A sample's number, how its inputs were placed, and what came of that."""

    sample: int
    given: InputSpecs
    answer: Result | None
    mismatch: Mismatch | None = None


class Unsound(Exception):
    """``provenance`` says how the case differs from its sample, if it does."""

    def __init__(
        self, trial: Trial, mismatch: Mismatch, case: Case, provenance: str = ""
    ) -> None:
        self.trial, self.mismatch = trial, mismatch
        self.case, self.provenance = case, provenance
