"""A Megatron-style transformer block, placed by the rules alone and run on a simulated mesh."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

from spmd import Mesh, TensorSpec, get_rule
from spmd.engine import received
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.conftest import require

BATCH, LENGTH, HEADS, HEAD_SIZE = 4, 3, 4, 2
WIDTH = HEADS * HEAD_SIZE
COLUMNS, ROWS = (-1, "tp"), ("tp", -1)
TENSORS = {
    "x": ((BATCH, LENGTH, WIDTH), ("dp", -1, -1)),
    **{f"{name}_weight": ((WIDTH, WIDTH), COLUMNS) for name in "qkv"},
    **{f"{name}_bias": ((WIDTH,), ("tp",)) for name in "qkv"},
    "out_weight": ((WIDTH, WIDTH), ROWS),
    "up_weight": ((WIDTH, 4 * WIDTH), COLUMNS),
    "up_bias": ((4 * WIDTH,), ("tp",)),
    "down_weight": ((4 * WIDTH, WIDTH), ROWS),
    **{f"{name}_bias": ((WIDTH,), None) for name in ("out", "down", "norm1", "norm2")},
    **{f"{name}_scale": ((WIDTH,), None) for name in ("norm1", "norm2")},
}


def block(run, t):
    def linear(x, name):
        return run("add", run("matmul", x, t[f"{name}_weight"]), t[f"{name}_bias"])

    def norm(x, name):
        return run("layer_norm", x, t[f"{name}_scale"], t[f"{name}_bias"], 1e-5, 2)

    def heads(x):
        return run(
            "transpose", run("reshape", x, [0, 0, HEADS, HEAD_SIZE]), [0, 2, 1, 3]
        )

    q, k, v = (heads(linear(t["x"], name)) for name in "qkv")
    scores = run("scale", run("matmul", q, k, transpose_y=True), HEAD_SIZE**-0.5)
    mixed = run("matmul", run("softmax", scores, -1), v)
    merged = run("reshape", run("transpose", mixed, [0, 2, 1, 3]), [0, 0, WIDTH])
    hidden = norm(run("add", t["x"], linear(merged, "out")), "norm1")
    wide = run("gelu", linear(hidden, "up"), False)
    return norm(run("add", hidden, linear(wide, "down")), "norm2")


class Tensor(NamedTuple):
    spec: TensorSpec
    pieces: dict

    @classmethod
    def place(cls, whole, spec):
        def piece(device):
            is_holder = not any(device[axis] for axis in spec.partial)
            return whole[spec.local_slices(device)] * is_holder

        return cls(spec, {device: piece(device) for device in spec.mesh.coordinates()})

    def whole(self):
        used = {*self.spec.partial, *itertools.chain(*self.spec.dims)}
        total = np.zeros(self.spec.shape)
        for device, piece in self.pieces.items():
            if not any(i for axis, i in enumerate(device) if axis not in used):
                total[self.spec.local_slices(device)] += piece
        return total


class Program:
    """Runs ops as the rules say, counts what that communicates, and keeps a tape."""

    def __init__(self):
        self.collectives = Counter()
        self.tape = []

    def run(self, op, *args, **kwargs):
        rule = get_rule(op)
        values = rule.op.arguments(args, kwargs)
        placed, outputs = self.apply(rule, values)
        self.tape.append((op, values, placed, outputs))
        return outputs[0]

    def apply(self, rule, values):
        result = rule(*(v.spec if isinstance(v, Tensor) else v for v in values))
        required = iter(result.inputs)
        placed = [
            self.move(v, next(required)) if isinstance(v, Tensor) else v for v in values
        ]
        kernel, local = samples_of(rule, Declarations())[0].kernel, {}
        for device in result.inputs[0].mesh.coordinates():
            attributes = result.local_attrs(device)
            returned = kernel(
                *(
                    (
                        v.pieces[device]
                        if isinstance(v, Tensor)
                        else attributes.get(arg.name, v)
                    )
                    for arg, v in zip(rule.op.signature.args, placed)
                )
            )
            local[device] = returned if isinstance(returned, tuple) else (returned,)
        return placed, [
            Tensor(spec, {device: arrays[i] for device, arrays in local.items()})
            for i, spec in enumerate(result.outputs)
        ]

    def move(self, tensor, spec):
        if tensor.spec == spec:
            return tensor
        if received(tensor.spec, spec):
            reduced = [
                spec.mesh.names[a] for a in tensor.spec.partial if a not in spec.partial
            ]
            is_all_reduce = tensor.spec.dims == spec.dims
            self.collectives[
                ("all-reduce" if is_all_reduce else "other", *reduced)
            ] += 1
        return Tensor.place(tensor.whole(), spec)

    def backward(self, output, gradient):
        gradients = {id(output): gradient}
        for op, values, placed, outputs in reversed(self.tape):
            rule = get_rule(f"{op}_grad")
            forward = rule.op.signature.forward
            known = {
                **dict(zip((arg.name for arg in forward.args), placed)),
                **dict(zip((out.name for out in forward.outputs), outputs)),
                f"{forward.outputs[0].name}_grad": gradients[id(outputs[0])],
            }
            wanted = {
                a.name: known[a.name] for a in rule.op.signature.args if a.name in known
            }
            _, found = self.apply(rule, rule.op.arguments((), wanted))
            for source, new in zip(values, found):
                if id(source) in gradients:
                    _, (new,) = self.apply(
                        get_rule("add"), [gradients[id(source)], new]
                    )
                gradients[id(source)] = new
        return gradients


def train_step(mesh_shape):
    mesh, rng = Mesh(mesh_shape, names=("dp", "tp")), np.random.default_rng(0)
    tensors = {
        name: Tensor.place(rng.normal(size=shape), TensorSpec(shape, mesh, dims))
        for name, (shape, dims) in TENSORS.items()
    }
    program = Program()
    output = block(program.run, tensors)
    forward, program.collectives = program.collectives, Counter()
    gradient = Tensor.place(rng.normal(size=output.spec.shape), output.spec)
    gradients = program.backward(output, gradient)
    found = {name: gradients[id(tensor)] for name, tensor in tensors.items()}
    return {"output": output, **found}, forward, program.collectives


@pytest.mark.parametrize("mesh", [(2, 2), (2, 4)])
def test_two_all_reduces_and_the_numbers_of_one_device(mesh):
    require("paddle")
    sharded, forward, backward = train_step(mesh)
    assert forward == {("all-reduce", "tp"): 2}
    assert set(backward) <= {("all-reduce", "tp")}

    alone, _, _ = train_step((1, 1))
    for name, tensor in sharded.items():
        np.testing.assert_allclose(tensor.whole(), alone[name].whole(), atol=1e-8)
    for name, (shape, dims) in TENSORS.items():
        spec = sharded[name].spec
        assert spec.dims == TensorSpec(shape, spec.mesh, dims).dims
        assert (0 in spec.partial) == (
            name != "x"
        )  # left for the data-parallel all-reduce
