"""Ops that every framework runs over many placements, and the judge of each run.

A kernel's first argument is the framework's array namespace.
"""

import functools
import itertools
import random
import re
import traceback
import warnings
from typing import Any, NamedTuple

import numpy as np

from spmd import ShardingWarning, TensorSpec, get_rule, notation
from spmd.core.operands import leaves, refill
from spmd.core.text import format_tensor
from spmd.engine import choose
from tests.adhoc import described, make_rule

rng = np.random.default_rng(0)


def floats(*shape):
    return np.asarray(rng.normal(size=shape))


class Case(NamedTuple):
    """``reference`` is the kernel that the framework can differentiate, if ``kernel`` is not."""

    rule: Any
    kernel: Any
    tensors: list
    attributes: dict = {}  # noqa: RUF012
    backward: Any = None
    kinds: tuple = ("sum", "avg")

    def function(self, sharded, xp, **options):
        backward = self.backward and functools.partial(self.backward, xp)
        return sharded(
            self.rule, functools.partial(self.kernel, xp), backward, **options
        )

    def outputs(self, function, tensors):
        found = function(*refill(self.tensors, tensors), **self.attributes)
        if self.rule is EACH:
            assert found[1] is None
        return leaves(found if isinstance(found, tuple) else [found])

    def unsharded(self, xp):
        """The kernel alone, as a function of the op's arguments."""
        return lambda *a, **k: self.kernel(xp, *self.rule.op.arguments(a, k))


DENSE = described(
    "dense(Tensor x, Tensor w, Tensor? b) -> Tensor out",
    "mk,kn,n->mn",
    reduce={"k": "sum"},
    linear="0*1+2",
)
MEAN = described(
    "mean(Tensor x, Tensor b) -> Tensor out",
    "rc,c->c",
    reduce={"r": "avg"},
    linear="0+1",
)
# Its second output is the same on every device, however the rows are sharded.
SCALED = described(
    "scaled(Tensor x, Tensor w) -> Tensor out, Tensor squares",
    "rc,c->rc,c",
    free="r",
)
WEIGHTED = described(
    "weighted(Tensor x, Tensor weight) -> Tensor out",
    "a,->",
    reduce={"a": "sum"},
    linear="1",
)
GROUPED = described(
    "grouped(Tensor q, Tensor k) -> Tensor out", "(gr)d,gd->(gr)d", whole="r"
)
EACH = described("each(Tensor[] xs) -> Tensor[] out", "*a->*a")
LIKE = make_rule(
    "like(Tensor x, Tensor model) -> Tensor out, Tensor? extra",
    lambda x, model: notation("a,a->a,-", shape_only=[1]),
)


def dense(xp, x, w, b):
    return x @ w if b is None else x @ w + b


def lookup(xp, weight, ids, start, vocabulary):
    rows = ids - start
    found = (rows >= 0) & (rows < weight.shape[0])
    picked = weight[xp.where(found, rows, xp.zeros_like(rows))]
    return xp.where(found[..., None], picked, xp.zeros_like(picked))


def grouped(xp, q, k):
    groups, width = k.shape
    if 0 in q.shape:
        return xp.zeros_like(q)
    return (q.reshape([groups, -1, width]) * xp.sin(k)[:, None]).reshape(q.shape)


def softmax(xp, x, axis):
    return xp.exp(x) / xp.exp(x).sum(1)[:, None]


def concat_grad(xp, xs, gradient, axis):
    width = xs[0].shape[1]
    return [gradient[:, :width], gradient[:, width:]]


CASES = {
    "addend": Case(DENSE, dense, [floats(4, 8), floats(8, 4), floats(4)]),
    "uneven": Case(DENSE, dense, [floats(3, 7), floats(7, 1), None]),
    "average": Case(MEAN, lambda xp, x, b: x.mean(0) + b, [floats(4, 4), floats(4)]),
    "same everywhere": Case(
        SCALED, lambda xp, x, w: (xp.sin(x) * w, w * w), [floats(4, 4), floats(4)]
    ),
    "scalars": Case(
        WEIGHTED,
        lambda xp, x, weight: (xp.sin(x) * weight).sum(),
        [floats(4), floats()],
    ),
    "compound": Case(GROUPED, grouped, [floats(8, 4), floats(4, 4)]),
    "unread": Case(
        LIKE, lambda xp, x, model: (x * x, None), [floats(4), floats(4)], kinds=("max",)
    ),
    "maximum": Case(
        get_rule("max"),
        lambda xp, x, axis, keepdim: xp.amax(x, 0),
        [floats(4, 4)],
        {"axis": [0]},
        kinds=("sum", "max"),
    ),
    "local offset": Case(
        get_rule("c_embedding"),
        lookup,
        [floats(8, 4), np.array([9, 2, 5, 5])],
        {"start_index": 2},
    ),
    "local shape": Case(
        get_rule("reshape"),
        lambda xp, x, shape: x.reshape(shape),
        [floats(4, 8)],
        {"shape": [4, 4, 2]},
    ),
    "list out": Case(
        get_rule("split_with_num"),
        lambda xp, x, num, axis: [x[:, :2], x[:, 2:]],
        [floats(4, 4)],
        {"num": 2, "axis": 1},
    ),
    "list in": Case(
        get_rule("concat"),
        lambda xp, xs, axis: xp.concat(xs, axis=axis),
        [[floats(4, 4), floats(4, 8)]],
        {"axis": 1},
        concat_grad,
    ),
    "gap in a list": Case(
        EACH,
        lambda xp, xs: [x if x is None else xp.sin(x) for x in xs],
        [[floats(4), None, floats(4)]],
    ),
    "backward": Case(
        get_rule("matmul"),
        lambda xp, x, y, *_: x @ y,
        [floats(4, 8), floats(8, 4)],
        backward=lambda xp, x, y, g, *_: (g @ y.T, x.T @ g),
    ),
    "backward of output": Case(
        get_rule("softmax"),
        softmax,
        [floats(4, 4)],
        {"axis": 1},
        lambda xp, out, g, axis: out * (g - (g * out).sum(1)[:, None]),
    ),
}


def placements(shape, mesh, kinds):
    """Every placement of one tensor."""
    for picks in itertools.product(
        [None, *range(len(shape)), *kinds], repeat=mesh.ndim
    ):
        dims = [[a for a, p in enumerate(picks) if p == d] for d in range(len(shape))]
        partial = {a: p for a, p in enumerate(picks) if isinstance(p, str)}
        for ordered in itertools.product(*map(itertools.permutations, dims)):
            spec = TensorSpec(shape, mesh, ordered, partial)
            if not spec.placement.mixes_kinds():
                yield spec


def shard(array, spec, coordinate):
    """One device's part. Those of a partial differ, so that none passes for the whole."""
    for axis, kind in spec.partial.items():
        count, index = spec.mesh.shape[axis], coordinate[axis]
        noise = np.cos(np.arange(array.size) + axis).reshape(array.shape)
        if kind == "max":
            array = array - (np.arange(array.size) % count != index).reshape(
                array.shape
            )
        else:
            share = array / count if kind == "sum" else array
            array = share + (2 * index - count + 1) * noise
    return np.array(array[spec.local_slices(coordinate)])


def sweep(case, mesh, framework, limit=None):
    """Run a case on each combination of its inputs' placements, or on a seeded sample.

    ``framework.run`` gives the outputs' specs, their values and the gradients, and
    ``framework.holds`` says whether the framework has such a tensor.
    """
    arrays = leaves(case.tensors)

    def options(array):
        kinds = case.kinds if array.dtype.kind == "f" else ()
        return list(filter(framework.holds, placements(array.shape, mesh, kinds)))

    draw = random.Random(0)
    combinations = list(itertools.product(*map(options, arrays)))
    if limit is not None and limit < len(combinations):
        combinations = draw.sample(combinations, limit)
    whole = case.outputs(case.unsharded(np), arrays)
    seeds = [
        np.cos(np.arange(y.size) + n).reshape(y.shape) for n, y in enumerate(whole)
    ]
    seeds = list(map(np.asarray, seeds))
    expected = [*whole, *framework.gradients(case, seeds)]
    failures, causes = [], set()
    for specs in combinations:
        seed_specs = [draw.choice(options(seed)) for seed in seeds]
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", ShardingWarning)
                placed, found = framework.run(case, specs, seeds, seed_specs)
            said = [str(w.message) for w in caught if w.category is ShardingWarning]
            causes.update(re.split(r"[:.] ", message)[1] for message in said)
            for ours, theirs in zip(found, expected, strict=True):
                ours = np.zeros_like(theirs) if ours is None else ours
                np.testing.assert_allclose(ours, theirs, atol=1e-9, strict=True)
            if not said and placed is not None:
                entries = refill(case.tensors, specs)
                entries = [leaves(e) if isinstance(e, list) else e for e in entries]
                op = case.rule.op
                call = op.bind(op.arguments(entries, case.attributes))
                answer = choose(call.with_exchanges(reductions=case.backward is None))
                outputs = [
                    spec if framework.holds(spec) else in_mesh_order(spec)
                    for spec in leaves(answer.outputs)
                ]
                assert placed == list(map(framework.shown, outputs))
        except Exception:  # noqa: BLE001 (the test reports it)
            where = f"{format_tensor(specs)}, seeded {format_tensor(seed_specs)}"
            failures.append(f"{where}\n{traceback.format_exc()}")
    return {"runs": len(combinations), "failures": failures, "causes": sorted(causes)}


def in_mesh_order(spec):
    """The order of the cuts changes no device's work, so an adapter may pick it unsaid."""
    return TensorSpec(spec.shape, spec.mesh, list(map(sorted, spec.dims)), spec.partial)


def sweeps(meshes, framework):
    """``meshes`` gives each mesh's limit."""
    return {
        f"{name} on {'x'.join(map(str, mesh.shape))}": functools.partial(
            sweep, case, mesh, framework, limit
        )
        for name, case in CASES.items()
        for mesh, limit in meshes.items()
    }
