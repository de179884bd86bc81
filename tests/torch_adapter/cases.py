"""What each of four processes runs. A case returns what the tests then assert on."""

import functools
import itertools

import torch
from roi_ops import roi_align
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.experimental import register_sharding
from torch.distributed.tensor.placement_types import _StridedShard

import spmd
import spmd.torch
from spmd import Mesh
from tests.specs import short, spec

from . import ops

KINDS = ("sum", "avg", "max", "min", "prod")
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def random(*shape):
    return torch.randn(shape, dtype=torch.float64)


def every_placement(tensor, kinds=("sum",)):
    uses = ["R", *(f"S{d}" for d in range(tensor.ndim)), *(f"P({k})" for k in kinds)]
    for pair in itertools.product(uses, repeat=2):
        pending = {use for use in pair if use[0] == "P"}
        if len(pending) < 2 or pending == {"P(sum)", "P(avg)"}:
            yield ",".join(pair)


def share(value, kind, index):
    """One of two unequal parts that reduce to ``value``."""
    sign = 1 - 2 * index
    noise = torch.arange(value.numel()).reshape(value.shape) % 3 - 1
    if kind == "sum":
        return value * index + sign * noise
    if kind == "prod":
        return value / 4 if index else torch.full_like(value, 4)
    if kind == "avg":
        return value + sign * noise
    return value + (sign * noise).clamp(min=0) * (1 if kind == "min" else -1)


def spread(mesh, tensor, placement):
    if tensor is None:
        return None
    wanted, here = spec(tensor.shape, placement), mesh.get_coordinate()
    local = tensor[wanted.local_slices(here)].clone()
    for axis, kind in wanted.partial.items():
        local = share(local, kind, here[axis])
    placements = spmd.torch.to_placements(wanted)
    return DTensor.from_local(
        local, mesh, placements, shape=tensor.shape, stride=tensor.stride()
    )


def placement_of(tensor):
    return short(spmd.torch.from_dtensor(tensor))


def agrees(found, expected):
    """Whether this rank's piece is right, once pending reductions are settled."""
    mesh = found.device_mesh
    settled = tuple(Replicate() if p.is_partial() else p for p in found.placements)
    if settled != found.placements:
        found = found.redistribute(mesh, settled)
    local = found.to_local()
    piece = expected[spmd.torch.from_dtensor(found).local_slices(mesh.get_coordinate())]
    return (
        (found.shape, local.shape) == (expected.shape, piece.shape)
        and local.dtype == piece.dtype
        and torch.allclose(local, piece)
    )


def sweep(mesh, function, tensors, placements=None, kinds=("sum",)):
    """Compare with one process on all placements; tell the first output's on each."""
    each = (every_placement(tensor, kinds) for tensor in tensors)
    expected = function(*tensors)
    place = functools.cache(lambda i, placement: spread(mesh, tensors[i], placement))
    wrong, outputs = [], {}
    for chosen in placements or itertools.product(*each):
        found = function(*itertools.starmap(place, enumerate(chosen)))
        # Every rank must join every collective, so nothing may stop early.
        verdicts = [agrees(a, b) for a, b in zip(found, expected, strict=True)]
        if not all(verdicts):
            wrong.append(chosen)
        outputs[" ".join(chosen)] = placement_of(found[0])
    return {"wrong": wrong, "outputs": outputs}


def with_gradients(function, count):
    """The output, and the gradients of its square for the first ``count`` arguments."""

    def run(*tensors):
        leaves = [t.detach().requires_grad_() for t in tensors[:count]]
        out = function(*leaves, *tensors[count:])
        return out.detach(), *torch.autograd.grad(out, leaves, out.detach())

    return run


def roi_inputs():
    corners = torch.rand(5, 4).double() * 2 + torch.tensor([0, 0, 2, 2])
    return random(2, 3, 5, 4), torch.column_stack([torch.arange(5) % 2, corners])


pool = with_gradients(lambda x, boxes: roi_align(x, boxes, 2), 1)


@case
def roi(mesh):
    return sweep(mesh, pool, roi_inputs())


@case
def roi_collectives(mesh):
    x, boxes = roi_inputs()
    counts = {}
    for placement in ("S1,R", "S1,S1", "S2,R"):
        tensors = spread(mesh, x, placement), spread(mesh, boxes, "R,R")
        with CommDebugMode() as mode:
            pool(*tensors)
        counts[placement] = mode.get_total_counts()
    return counts


@case
def contraction(mesh):
    return sweep(mesh, with_gradients(ops.linear, 2), (random(5, 3), random(3, 7)))


@case
def addend(mesh):
    tensors = random(5, 6), random(6, 3), random(3)
    pairs = ("S1,S1", "S0,S0"), ("P(sum),R", "R,S1")
    biases = list(every_placement(tensors[2], KINDS))
    placements = [(*pair, bias) for pair in pairs for bias in biases]
    return sweep(mesh, lambda *t: [ops.linear(*t)], tensors, placements)


@case
def addend_gradients(mesh):
    tensors = random(5, 6), random(6, 3), random(3)
    placements = [("S0,S1", "R,S0", bias) for bias in every_placement(tensors[2])]
    return sweep(mesh, with_gradients(ops.linear, 3), tensors, placements)


@case
def integer_addend(mesh):
    tensors = [torch.randint(1, 9, shape) for shape in ((4, 6), (6, 2), (2,))]
    placements = [("S1,R", "S0,R", bias) for bias in ("R,R", "P(sum),R")]
    return sweep(mesh, lambda *t: [ops.linear(*t)], tensors, placements)


def _folding(how, rows):
    def run(mesh):
        x = random(rows, 3) * (torch.rand(rows, 3) < 0.2 if how == "any" else 1)
        return sweep(mesh, lambda x: [ops.fold(x, how, "rows")], [x], kinds=KINDS)

    return run


for _how in ("avg", "max", "prod", "any"):
    CASES[f"fold_{_how}"] = _folding(_how, 3 if _how == "max" else 6)


@case
def local_attributes(mesh):
    def both(x):
        return ops.reshape(x, [4, 2, 3]), ops.reshape(x, [-1, 3])

    return sweep(mesh, both, [random(4, 6)])


@case
def lists(mesh):
    def both(a, b):
        out = ops.concat([a, b], 0)
        return out, *ops.concat_grad([a, b], out, 0)

    tensors = random(2, 5), random(3, 5)
    others = itertools.cycle(["R,R", "P(prod),R", "S1,P(max)", "R,P(prod)"])
    placements = list(zip(every_placement(tensors[0], KINDS), others))
    placements += [("P(prod),R", "R,R"), ("P(sum),R", "R,P(prod)")]
    return sweep(mesh, both, tensors, placements)


@case
def placed_body(mesh):
    return sweep(mesh, lambda x: [ops.twice(x)], [random(5, 3)])


@case
def attributes(mesh):
    """Calls that differ only in a string, a keyword or a default."""

    def calls(x):
        return [
            ops.fold(x, "sum", "rows"),
            ops.fold(x, "max", "rows"),
            ops.fold(x, "sum"),
            ops.fold_by_keyword(x, how="sum", along="rows"),
            ops.fold_by_keyword(x, how="min", along="rows"),
            ops.fold_by_keyword(x, how="min", along="columns"),
            ops.total(x, axis=[0], dtype=torch.float64),
            ops.total(x, axis=[1], dtype=torch.float64),
            ops.total(x, axis=[0]),
        ]

    x = random(4, 4)
    found = calls(spread(mesh, x, "S0,R"))
    return [[placement_of(a), agrees(a, b)] for a, b in zip(found, calls(x))]


@case
def unguarded_cache(mesh):
    @register_sharding(ops.fold_unguarded._opoverload)
    def strategies(x, how, along):
        return [([p], [q, None, None]) for p, q in _by_rows(how)]

    x = random(4, 4)
    sharded = spread(mesh, x, "S0,R")
    return [
        agrees(ops.fold_unguarded(sharded, how, "rows"), ops.FOLDS[how](x, 0))
        for how in ("sum", "max")
    ]


def _by_rows(how):
    return (Replicate(), Replicate()), (Partial(how), Shard(0))


@case
def registering_again(mesh):
    x = spread(mesh, random(4, 4), "P(sum),R")
    found = []
    for name in ("relu", "scale", "exp"):
        spmd.torch.register(spmd.get_rule(name), ops.twice)
        found.append(placement_of(ops.twice(x)))
    return found


@case
def foreign_placements(mesh):
    x, weight = random(8, 4), random(4, 6)
    whole = spread(mesh, x, "R,R")
    rows = spread(mesh, torch.arange(8), "R,R")
    inputs = [
        whole.redistribute(mesh, [_StridedShard(0, split_factor=2), Shard(0)]),
        torch.nn.functional.embedding(rows, spread(mesh, x, "S0,R")),
    ]
    found = []
    for tensor in inputs:
        out = ops.linear(tensor, spread(mesh, weight, "R,S1"))
        kind = type(tensor.placements[0]).__name__
        is_right = torch.allclose(out.full_tensor(), x @ weight)
        found.append([kind, ",".join(map(str, out.placements)), is_right])
    return found


@case
def wrong_output_shape(mesh):
    try:
        ops.misfolded(spread(mesh, random(4, 6), "S0,R"), "sum")
    except RuntimeError as error:
        return str(error)


@case
def compiled(mesh):
    function = torch.compile(lambda *t: ops.linear(*t), backend="aot_eager")
    tensors = random(4, 6), random(6, 2), random(2)
    placements = [("S0,S1", "R,S0", "R,R")]
    return sweep(mesh, lambda *t: [function(*t)], tensors, placements)


@case
def compiled_for_any_size(mesh):
    function = torch.compile(
        lambda x: ops.fold(x, "sum"), backend="aot_eager", dynamic=True
    )
    tensors = random(4, 6), random(6, 10)
    found = [function(spread(mesh, x, "S0,S1")) for x in tensors]
    return [[placement_of(a), agrees(a, x.sum(1))] for a, x in zip(found, tensors)]


@case
def conversions(mesh):
    ours = Mesh((2, 2), ("dp", "tp"), (0, 2, 1, 3))
    theirs = spmd.torch.to_device_mesh(ours, "cpu")
    x = random(5, 3)
    whole, wrong = spread(theirs, x, "R,R"), []
    for placement in every_placement(x, ()):
        cut = whole.redistribute(
            theirs, spmd.torch.to_placements(spec((5, 3), placement))
        )
        read = spmd.torch.from_dtensor(cut)
        piece = x[read.local_slices(theirs.get_coordinate())]
        if short(read) != placement or not torch.equal(cut.to_local(), piece):
            wrong.append(placement)
    return {"wrong": wrong, "same": read.mesh is ours, "ranks": theirs.mesh.tolist()}
