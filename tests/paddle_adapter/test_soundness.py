"""Run the adapter's forward and gradient answers on the catalogue's kernels.

The answers are arrangements of verified bodies, so this looks for what the table could
add: a wrong assumption, an argument out of place, or a cut that is only sound with an
attribute rewritten, which a caller of Paddle's API is never told.
"""

import random
from dataclasses import replace

from spmd import Mesh, Result, SpmdError, TensorSpec, get_rule
from spmd.core.operands import leaves
from spmd.op import op_of
from spmd.paddle.call import PaddleCall
from spmd.paddle.table import TABLE
from spmd.paddle.table.reductions import BY_REDUCE_TYPE
from spmd.simulator.ground_truth import draw, draw_blind
from spmd.simulator.simulation import Simulation
from spmd.simulator.validation import validate
from spmd.simulator.workers import Worker
from spmd.verify.declarations import Declarations, call
from spmd.verify.lookup import samples_of
from spmd.verify.placements import to_try
from tests.conftest import require

from .support import dist_spec, strict_spec

require("paddle")

MESHES = {
    (2,): 40,
    (3,): 10,
    (2, 2): 20,
    (2, 3): 6,
}  # and how many placements to try on each
# Paddle's runtime gives each device these attributes of its own.
REWRITTEN = {"shape", "target_shape", "start_index", "rank", "nranks"}
# Their kernels communicate.
NO_KERNEL = {
    "c_softmax_with_cross_entropy",
    "c_softmax_with_multi_label_cross_entropy",
}
DIRECTIONS = {
    direction.op: direction
    for direction in (*BY_REDUCE_TYPE, *(d for row in TABLE.values() for d in row))
    if direction and not direction.is_reverse
}


def as_assumed(sample, direction):
    """The sample, with the adapter's assumptions for what Paddle does not pass."""
    if sample.forward is not None:
        return sample
    op = sample.op
    names = [arg.name for arg in op.signature.args]
    values = dict(zip(names, op.arguments(*sample.call)))
    passed = direction.attributes.split()
    if "dropout" in op.name:  # which would turn random
        passed += ["p", "is_test"]
    for arg in op.signature.args:
        if arg.type == "Tensor":
            if direction.tensors and arg.name not in direction.tensors.split():
                values[arg.name] = None
        elif arg.name not in passed:
            values[arg.name] = {**op.defaults, **direction.assume}[arg.name]
    return replace(sample, call=call(*values.values()))


def is_valid(sample):
    """A sample's shapes may need the attributes that it had: two groups, channels last."""
    case = draw_blind(sample, [0])
    whole = [TensorSpec(array.shape, Mesh((1,))) for array in case.arrays]
    try:
        sample.op.infer(*case.with_tensors(whole))
    except SpmdError:
        return False
    return True


def ask(direction, case, given):
    """The adapter's answer as a Result, or None if it refuses the placements."""
    signature = case.signature
    values = dict(zip((arg.name for arg in signature.args), case.with_tensors(given)))
    tensors = (direction.tensors or " ".join(a.name for a in signature.tensors)).split()
    args = [dist_spec(values.get(name)) for name in tensors]
    args += [values.get(name) for name in direction.attributes.split()]
    # Every tensor of the op, as the kernel has it.
    whole = replace(direction, outputs=None, unanswered="", unfolded="", blanks={})
    try:
        attrs = PaddleCall(whole, args).attrs()
    except NotImplementedError:
        return None
    except ValueError as error:
        if "may not be sharded" in str(error) or "may be sharded only" in str(error):
            return None
        raise

    def placed(attr, like=None):
        if isinstance(attr, list):
            return tuple(map(placed, attr, like or [None] * len(attr)))
        return attr and attr.process_mesh and strict_spec(attr, like and like.shape)

    inputs = tuple(
        values[a.name] and placed(attrs[a.name], values[a.name])
        for a in signature.tensors
    )
    if values.get("return_softmax") is False:
        attrs["softmax"] = None
    outputs = tuple(placed(attrs[arg.name]) for arg in signature.outputs)
    plain = op_of(get_rule(signature.name)).infer(*case.with_tensors(leaves(inputs)))

    def local(device):
        return {k: v for k, v in plain.local_attrs(device).items() if k in REWRITTEN}

    return Result(inputs, outputs, given[0].mesh, local, plain._factor_axes)


def judge_all(direction):
    """How many answers ran, and the faults found."""
    judged, faults = 0, []
    for number, sample in enumerate(samples_of(get_rule(direction.op), Declarations())):
        assumed = as_assumed(sample, direction)
        if not is_valid(assumed) or assumed.unverified:
            continue
        case = draw(assumed, [0, number])
        rng, answers = random.Random(number), {}
        for mesh, limit in MESHES.items():
            for given in to_try(case.arrays, Mesh(mesh), limit, rng):
                answers[ask(direction, case, given)] = given
        answers.pop(None, None)
        simulation = Simulation(assumed, case)
        for answer, given in answers.items():
            judged += 1
            if mismatch := validate(simulation, answer):
                faults.append(f"sample {number}, {given}: {mismatch.cause}")
    return judged, faults[:3]


def test_no_answer_is_unsound():
    with Worker() as worker:
        found = worker.map(judge_all, [*DIRECTIONS.values()], 60)
        outcomes = dict(zip(DIRECTIONS, found))
    assert {op: o for op, o in outcomes.items() if len(o) != 2 or o[1]} == {}
    assert {op for op, (judged, _) in outcomes.items() if not judged} == NO_KERNEL
