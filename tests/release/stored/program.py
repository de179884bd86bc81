"""A user's program: it calls rules through the public names, and prints what they say."""

import pickle

from sharding import REGISTRY, get_rule

import spmd
from spmd import Mesh, TensorSpec, reverse
from spmd import paddle as core
from spmd.verify import Report, call, floats, verify

MESH = Mesh((2, 2), names=("dp", "tp"), device_ids=(3, 2, 1, 0))


def tensor(shape, dims=None, partial=None):
    return TensorSpec(shape, MESH, dims, partial)


def show(entry):
    if isinstance(entry, TensorSpec):
        return f"{entry.shape}{entry.dims}{dict(entry.partial) or ''}"
    return "None" if entry is None else f"[{' '.join(map(show, entry))}]"


def ask(name, *args, **kwargs):
    result = get_rule(name)(*args, **kwargs)
    assert pickle.loads(pickle.dumps(result)) == result
    print(name, show(result.inputs), show(result.outputs), result.local_attrs((1, 1)))


rows, grid = tensor((8, 6), ("dp", -1)), tensor((8, 6), (0, 1))
weight, vector = tensor((6, 4), (1, -1)), tensor((6,))
pending = tensor((8, 6), (0, -1), {1: "sum"})

ask("dense", grid, weight, tensor((4,)))
ask("dense", x=rows, weight=tensor((6, 4)), bias=None)
ask("dense_grad", grid, weight, tensor((4,)), tensor((8, 4), (0, -1)))
ask("pair_sum", [pending, pending], tensor((2, 6), None, [0]), **{"lambda": 2.0})
ask("peak", tensor((8, 6), (0, -1), {"tp": "max"}))
ask("fold_rows", tensor((12, 6), (0, 1)), [4, 3, 6])
ask("copy_all", [grid, pending])
ask("product", left=grid, right=weight)
ask("product", pending, tensor((4, 6)), transpose_y=True)
ask("product_grad", grid, weight, tensor((8, 4), (0, -1)))
ask("normalize", rows, vector, vector)
statistic = tensor((8,), (0,))
ask("normalize_grad", rows, vector, vector, statistic, statistic, rows)
ask("step_", grid, grid, grid, tensor((1,)), None)
ask("pick", rows, pending, pending)
ask("join", [grid.with_placement((-1, 1))] * 2)
ask("thin", grid, None)
ask("look_up", tensor((8,), (0,)), tensor((5, 6), (-1, 1)))
ask("look_up_grad", tensor((8,), (0,)), tensor((5, 6), (-1, 1)), grid)
ask("view", grid, (8, 2, 3))
ask("count", grid)

wanted = tensor((8, 4), ((1, 0), -1))
print(show(reverse(get_rule("dense"), wanted, tensor((8, 6)), weight, None).inputs))
print(show(spmd.get_rule("matmul")(grid, weight).outputs))
print(grid.ndim, grid.local_shape((0, 1)), grid.local_slices((1, 0)))
print(MESH.shape, MESH.size, MESH.names, MESH.device_ids, list(MESH.coordinates()))
entry = REGISTRY.entries["dense_grad"]
print(len(REGISTRY.entries), entry.rule, entry.kind, entry.forward, entry.backward)

for error, attempt in [
    (spmd.SpmdError, lambda: get_rule("dense")(grid, grid, None)),
    (TypeError, lambda: get_rule("dense")(grid)),
    (spmd.UnknownOpError, lambda: get_rule("absent")),
    (spmd.MissingBodyError, lambda: get_rule("unwritten")(grid)),
    (spmd.RuleError, lambda: spmd.notation("a->a->a")),
]:
    try:
        attempt()
    except error:
        print("raises", error.__name__)

for kernel in (lambda x: x.max(-1), lambda x: x.max(-1) - x.max()):
    report = verify(
        get_rule("peak"), [call(floats(4, 6, low=0))], kernel=kernel, limit=9
    )
    assert isinstance(report, Report)
    print(report.op, report.status, report.failure is None)

attr = core.TensorDistAttr()
attr.process_mesh = core.ProcessMesh([[0, 1], [2, 3]])
attr.dims_mapping = [0, 1]
x, y = core.DistTensorSpec([64, 32], attr), core.DistTensorSpec([32, 48], attr)
y.set_dims_mapping([-1, -1])
inputs, outputs = core.get_phi_spmd_rule("matmul").infer_forward(x, y, False, False)
print([a.dims_mapping for a in (*inputs, *outputs)], outputs[0]._partial_dims())
print(core.contains_spmd_rule("matmul"), core.contains_spmd_rule("absent"))
