"""Cases of what real training does to a registered op. test_training.py asserts on them."""

import gc
import logging
import os
import warnings
from unittest import mock

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor.debug import CommDebugMode

import spmd
from spmd.torch import register

from . import ops
from .cases import case, random, spread

aten = torch.ops.aten
# By the catalogue's rule. All but argmax are strict, so a lost sharding fails the case.
TRAINING = {
    "scale": ops.scaled,
    "scale_": ops.rotated,
    "mean": ops.average,
    "argmax": ops.largest,
    "reshape": ops.heads,
    "add": ops.accumulate,
    "softmax": ops.normalise,
    "concat": ops.joined,
}


def outcome(function, *arguments):
    """The placements of the result, the collectives, and whether it equals one process's."""

    def whole(value):
        if isinstance(value, (list, tuple)):
            return [whole(item) for item in value]
        return value.full_tensor() if isinstance(value, DTensor) else value

    expected = function(*whole(arguments))
    with CommDebugMode() as mode:
        found = function(*arguments)
    is_right = torch.allclose(whole(found), expected)
    return [",".join(map(str, found.placements)), mode.get_total_counts(), is_right]


def caught(function, *arguments):
    """The warnings of two calls, and the error if there is one."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            function(*arguments), function(*arguments)
        except RuntimeError as error:
            return f"{type(error).__name__}: {error}"
    return [str(w.message) for w in said if w.category is spmd.ShardingWarning]


@case
def strided(mesh):
    rows = spread(mesh, random(4, 6, 8), "S0,S1").view(-1, 8)
    return outcome(ops.linear, rows, spread(mesh, random(8, 2), "R,R"))


@case
def dynamic(mesh):
    found = []
    for function in (lambda x: ops.average(x, [1]), lambda x: ops.heads(x, [-1, 2, 2])):
        compiled = torch.compile(function, backend="aot_eager", dynamic=True)
        for rows in (6, 10):
            found.append(outcome(compiled, spread(mesh, random(rows, 4), "S0,S1")))
    compiled = torch.compile(
        lambda x: ops.average(x, [1]), backend="aot_eager", dynamic=True
    )
    for columns in (6, 7):  # only the first halves evenly
        found.append(outcome(compiled, spread(mesh, random(4, columns), "R,S1")))
    return found


@case
def integers(mesh):
    register(spmd.get_rule("divide"), ops.divided)
    ones = DTensor.from_local(torch.ones(2, dtype=int), mesh, [Partial(), Replicate()])
    two = DTensor.from_local(torch.full((2,), 2), mesh)
    flags = DTensor.from_local(torch.ones(2, 2) > 0, mesh, [Partial(), Replicate()])
    said = caught(ops.divided, ones, two)
    counted = ops.total(flags, axis=[0], dtype=torch.float64).full_tensor()
    return [ops.divided(ones, two).full_tensor().tolist(), counted.tolist(), said]


@case
def changing_float(mesh):
    x = spread(mesh, random(4, 4), "S0,S1")

    def objects(start):
        for step in range(start, start + 100):
            ops.scaled(x, 1 / step)
        gc.collect()
        return len(gc.get_objects())

    before = objects(1)
    return objects(101) - before


@case
def unusual_arguments(mesh):
    x = spread(mesh, random(4, 6), "S0,R")
    both, _ = ops.halves(x)
    return {
        "no axis": outcome(ops.average, x),
        "no axis, refused": [caught(ops.largest, x), outcome(ops.largest, x)],
        "none in a list": outcome(ops.joined, [x, None, x], 1),
        "complex": outcome(ops.rotated, x, 2j),
        "list and tensor": [outcome(lambda t: ops.halves(t)[0][1], x), len(both)],
        "tensor after list": outcome(lambda t: ops.halves(t)[1], x),
        "plain": caught(ops.joined, [x, random(4, 6)], 1),
    }


@case
def in_place(mesh):
    def changed(op, *arguments):
        copy = arguments[0].clone()
        op(copy, *arguments[1:])
        return copy

    x, y = spread(mesh, random(4, 6), "S0,S1"), spread(mesh, random(6), "R,R")
    return [
        outcome(lambda *t: changed(ops.accumulate, *t), x, y),
        outcome(lambda t: changed(ops.normalise, t, 1), x),
        outcome(
            lambda *t: changed(ops.accumulate, *t), spread(mesh, random(4, 6), "R,R"), x
        ),
    ]


@case
def undeclared_write(mesh):
    register(spmd.get_rule("maximum"), ops.sneaky)
    return caught(ops.sneaky, *(spread(mesh, random(4, 6), p) for p in ("R,R", "S0,R")))


@case
def plain_scalar(mesh):
    x = spread(mesh, random(4, 6), "S0,R")
    own = torch.tensor(float(mesh.get_rank()))
    return [
        caught(ops.accumulate, x, torch.tensor(1.0)),
        caught(ops.accumulate, x, own),
    ]


@case
def draws(mesh):
    def distinct(function):
        torch.manual_seed(mesh.get_rank())
        found = [None] * 4
        torch.distributed.all_gather_object(found, str(function(x).to_local()))
        return [found.index(text) for text in found]

    x = spread(mesh, torch.zeros(4, 6), "S0,R")
    register(spmd.get_rule("relu"), ops.noisy)
    refusal = caught(ops.noisy, x)
    register(spmd.get_rule("bernoulli"), ops.noisy)
    compiled = torch.compile(lambda t: ops.noisy(t), backend="aot_eager")
    return [refusal, distinct(ops.noisy), distinct(compiled)]


@case
def checked(mesh):
    x = spread(mesh, random(4, 6), "R,S1")
    with mock.patch.dict(os.environ, SPMDGEN_CHECK="1"):
        register(spmd.get_rule("softmax"), ops.normalise)
        right = caught(ops.normalise, x, 1)
        register(spmd.get_rule("relu"), ops.normalise, names={"axis": None})
    wrong = caught(ops.normalise, x, 1)
    register(spmd.get_rule("softmax"), ops.normalise, strict=True)
    return [right, wrong]


@case
def aten_ops(mesh):
    handlers = DTensor._op_dispatcher._custom_op_handlers
    before = dict(handlers)
    for rule, op in (("add", aten.add.Tensor), ("add", aten.add_.Tensor)):
        register(spmd.get_rule(rule), op)
    register(spmd.get_rule("transpose"), aten.permute.default)
    try:
        x, p = (spread(mesh, random(4, 6), placed) for placed in ("S0,S1", "P(sum),R"))
        copy = x.clone()
        view = copy.permute(1, 0)
        is_same = copy.add_(1) is copy
        return {
            "number": outcome(lambda t: t + 2, p),
            "alpha": [outcome(lambda t: torch.add(t, t, alpha=3), x)[2]],
            "view": [
                is_same,
                view.stride(),
                torch.equal(view.to_local().T, copy.to_local()),
            ],
        }
    finally:
        handlers.clear()
        handlers.update(before)


@case
def logged(mesh):
    records = []
    handler, logger = logging.Handler(), logging.getLogger("spmd")
    handler.emit = lambda record: records.append(record.getMessage())
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        ops.fold(spread(mesh, random(4, 2), "S0,R"), "any", "rows")
    finally:
        logger.setLevel(logging.NOTSET)
        logger.removeHandler(handler)
    return records


@case
def part_of_the_processes(mesh):
    first_row = type(mesh)("cpu", [0, 1])
    x = torch.distributed.tensor.distribute_tensor(random(4, 2), first_row, [Shard(0)])
    out = ops.scaled(x, 2.0)
    return [list(out.shape), str(out.placements[0]), out.to_local().numel()]
