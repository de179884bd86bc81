"""A user's program: it calls rules through the public names, and prints what they say."""

import lab_log
import numpy as np
from lab_sharding import get_rule

import spmd
from spmd import Mesh, TensorSpec, reverse, terms
from spmd.verify import call, floats, verify

MESH = Mesh((2, 2), names=("dp", "tp"))


def tensor(shape, dims=None, partial=None):
    return TensorSpec(shape, MESH, dims, partial)


def ask(name, *args, **kwargs):
    result = get_rule(name)(*args, **kwargs)
    for side in result.inputs, result.outputs:
        print(name, [t and (t.shape, t.dims, dict(t.partial)) for t in side])
    print(name, result.local_attrs((1, 0)))


grid, columns = tensor((8, 6), ("dp", "tp")), tensor((8, 4), (0, -1))
ask("mm", grid, columns, trans_x=True)
ask("mm_grad", grid, columns, tensor((6, 4), (1, -1)), trans_x=True)
ask("relu", tensor((8, 6), (0, -1), {"tp": "sum"}))
ask("gain", grid, tensor((6,)), **{"lambda": 2.0})
ask("gain", grid, None, lambda_=2.0)
ask("gain_grad", grid, tensor((6,)), grid, 1.0)
ask("running_sum", grid, axis=0)
ask("number_rows", grid, 10)
ask("noise", grid)
ask("noise", grid)
print(lab_log.CALLED)

wanted = tensor((6, 4), (1, 0))
print([t.dims for t in reverse(get_rule("mm"), wanted, grid, columns, True).inputs])
print(terms.reduced(3, [1], keepdim=True), terms.image("NHWC", "c", "hw"))
print(terms.received(grid, grid.with_placement()), terms.listed(["ab", "bc"]))

for error, attempt in [
    (spmd.SpmdError, lambda: get_rule("gain")(tensor(()), None)),
    (spmd.SpmdError, lambda: get_rule("mm")(grid, columns, transpose_x=True)),
    (spmd.SpmdError, lambda: get_rule("mm")(grid)),
    (spmd.RuleError, lambda: spmd.notation("ab->a", hole="b")),
]:
    try:
        attempt()
    except error:
        print("raises", error.__name__)

for kernel in (np.cumsum, lambda x, axis: x - x.mean()):
    rule = get_rule("running_sum")
    report = verify(rule, [call(floats(4, 6))], kernel=kernel, limit=9)
    print(report.status, report.ignored, report.warnings, report.failure is None)
