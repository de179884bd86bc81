"""Ask a sample's kernel and rule which varied calls they take, and what the rule splits."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.errors import MissingBodyError, RuleError, SpmdError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.spec import Shape
from ..simulator.data import Array
from ..simulator.ground_truth import MOST_ELEMENTS
from ..simulator.runner import Runner
from ..simulator.sample import Sample
from .variant import Spot, Variant

_ONE_DEVICE = Mesh((1,))


class Validity:
    """``refused`` counts the calls whose attributes the kernel takes and the rule does not.

    A kernel that ``is_raw`` may write past a tensor on such a call, so it is not asked.
    """

    def __init__(self, sample: Sample, runner: Runner, is_raw: bool) -> None:
        self._sample, self._runner, self._is_raw = sample, runner, is_raw
        self._taken_shapes: set[tuple[Shape, ...]] = set()
        self.refused = 0

    def outputs(self, values: Sequence[Any]) -> list[Array] | None:
        """The kernel's, but for the ignored ones. None if it fails on the call."""
        (runs,) = self._runner.run(self._sample, [[values]], seed=0)
        if not isinstance(runs, list):
            return None
        pairs = zip(self._sample.op.signature.outputs, runs[0].outputs)
        kept = (e for out, e in pairs if out.name not in self._sample.options.ignore)
        return [*leaves(kept), *(runs[0].arguments[n] for n in runs[0].written)]

    def accepts(self, variant: Variant) -> bool:
        is_refused = refuses(variant)
        if not is_refused and _output_elements(variant) > MOST_ELEMENTS:
            return False
        shapes = tuple(law.shape for law in variant.tensors.values())
        if is_refused and (self._is_raw or shapes not in self._taken_shapes):
            return False
        outputs = self.outputs(variant.draw(np.random.default_rng(0)))
        if not any(array.size for array in outputs or ()):
            return False
        self._taken_shapes.add(shapes)
        if is_refused:
            self.refused += 1
        return not is_refused

    def cuts(self, variant: Variant) -> list[list[Spot]]:
        """For each factor that the rule can split, the dimensions that have it."""
        try:
            call = variant.op.bind(variant.specs(_ONE_DEVICE))
        except (SpmdError, MissingBodyError):
            return []
        dims: list[tuple[Spot, Any]] = [
            (owner._replace(dim=dim), call.parts([factor]))
            for owner, factors in zip(variant.tensors, call.input_factors)
            for dim, factor in enumerate(factors)
        ]
        return [[s for s, parts in dims if split in parts] for split in call.splits]


def refuses(variant: Variant) -> bool:
    """Whether the rule does. A body that breaks does not: that is for the verdict to show."""
    try:
        variant.op.infer(*variant.specs(_ONE_DEVICE))
    except (RuleError, MissingBodyError):
        return False
    except SpmdError:
        return True
    return False


def _output_elements(variant: Variant) -> int:
    """As far as the rule tells. An attribute can ask for an output of any size."""
    with contextlib.suppress(SpmdError, MissingBodyError):
        outputs = variant.op.infer(*variant.specs(_ONE_DEVICE)).outputs
        return sum(abs(math.prod(spec.shape)) for spec in leaves(outputs))
    return 0
