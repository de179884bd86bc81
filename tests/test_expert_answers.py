"""What someone who trains language models would answer, at an 8B model's sizes."""

import pytest

from spmd import Mesh, get_rule
from spmd.core.text import parse_tensor
from spmd.engine import received
from tests.specs import short

TOKENS, WIDTH, WIDE, VOCABULARY = (16, 4096), 4096, 14336, 32000
MICRO_BATCH = (1, 4096)  # what a tensor-parallel group works on
EXPERTS = (64, 1024)  # and each one's capacity


def ask(op, shapes, given, *attributes):
    """The placements required, and after "->" the outputs'. A comma makes a 4x2 mesh."""
    mesh = Mesh((4, 2) if "," in given else (8,))
    pairs = zip(shapes, given.split(), strict=True)
    tensors = [parse_tensor(f"{list(shape)} {placed}", mesh) for shape, placed in pairs]
    answer = get_rule(op)(*tensors, *attributes)
    return " ".join([*short(answer.inputs), "->", *short(answer.outputs)])


def layer(rows, inner, outer):
    return [(*rows, inner), (inner, outer), (*rows, outer)]


UP, DOWN = layer(TOKENS, WIDTH, WIDE), layer(TOKENS, WIDE, WIDTH)
COLUMN, ROW = layer(MICRO_BATCH, WIDTH, WIDE), layer(MICRO_BATCH, WIDE, WIDTH)
MOE = [(*EXPERTS, WIDTH), (EXPERTS[0], WIDTH, WIDE), (*EXPERTS, WIDE)]

# The placements of x, the weight and the output's gradient; then both answers.
LAYERS = {
    "data": (UP, "S0 R S0", "S0 R -> S0", "S0 R S0 -> S0 P"),
    "fully sharded": (UP, "S0 S0 S0", "S0 R -> S0", "S0 R S0 -> S0 P"),
    "fully sharded, narrowing": (DOWN, "S0 S0 S0", "S0 R -> S0", "S0 R S0 -> S0 P"),
    "fully sharded by columns": (UP, "S0 S1 S0", "S0 R -> S0", "S0 R S0 -> S0 P"),
    "tensor, columns": (COLUMN, "R S1 S2", "R S1 -> S2", "R S1 S2 -> P S1"),
    "tensor, rows": (ROW, "S2 S0 R", "S2 S0 -> P", "S2 S0 R -> S2 S0"),
    "sequence, columns": (COLUMN, "S1 S1 S2", "R S1 -> S2", "R S1 S2 -> P S1"),
    "sequence, rows": (ROW, "S2 S0 S1", "S2 S0 -> P", "S2 S0 R -> S2 S0"),
    "context": (COLUMN, "S1 R S1", "S1 R -> S1", "S1 R S1 -> S1 P"),
    "expert": (MOE, "S0 S0 S0", "S0 S0 -> S0", "S0 S0 S0 -> S0 S0"),
    "expert, tokens to send": (MOE, "S1 S0 S1", "S0 S0 -> S0", "S0 S0 S0 -> S0 S0"),
    "fully sharded and tensor, columns": (
        UP,
        "S0,R S0,S1 S0,S2",
        "S0,R R,S1 -> S0,S2",
        "S0,R R,S1 S0,S2 -> S0,P P,S1",
    ),
    "fully sharded and tensor, rows": (
        DOWN,
        "S0,S2 S1,S0 S0,R",
        "S0,S2 R,S0 -> S0,P",
        "S0,S2 R,S0 S0,R -> S0,S2 P,S0",
    ),
}


@pytest.mark.parametrize("parallelism", LAYERS)
def test_a_linear_layer(parallelism):
    shapes, given, forward, backward = LAYERS[parallelism]
    assert ask("matmul", shapes[:2], given.rpartition(" ")[0]) == forward
    assert ask("matmul_grad", shapes, given) == backward


def test_a_fully_sharded_layer_receives_only_its_weight():
    x, weight = (parse_tensor(f"{list(s)} S0", Mesh((8,))) for s in UP[:2])
    required = get_rule("matmul")(x, weight).inputs
    assert sum(map(received, (x, weight), required)) == WIDTH * WIDE * 7 / 8


def test_decoding_sends_the_few_tokens_and_not_the_weight():
    assert ask("matmul", [(8, 1, WIDTH), (WIDTH, WIDE)], "S0 S0") == "S2 S0 -> P"


@pytest.mark.parametrize("op", ["add", "subtract"])
@pytest.mark.parametrize("given", ["P S1", "S1 P"])
def test_a_residual_reduce_scatters_in_either_order(op, given):
    assert ask(op, [(2, 4096, WIDTH)] * 2, given) == "S1 S1 -> S1"


@pytest.mark.parametrize(
    ("op", "shapes", "given", "answer"),
    [
        ("add", [(2, 4096, WIDTH)] * 2, "P R", "P P -> P"),
        ("matmul", UP[:2], "P R", "P R -> P"),
        ("matmul", UP[:2], "R S0", "S2 S0 -> P"),
        # Only the first mesh dimension has a conflict, so the second's partial stays.
        ("matmul", UP[:2], "S0,S2 S0,S0", "S0,S2 R,S0 -> S0,P"),
    ],
)
def test_a_partial_output_is_free_where_nothing_conflicts(op, shapes, given, answer):
    assert ask(op, shapes, given) == answer


@pytest.mark.parametrize("axis", ["S0", "S1"])
def test_a_norm_gathers_its_weights(axis):
    shapes = [(*TOKENS, WIDTH), (WIDTH,), (WIDTH,)]
    answer = ask("layer_norm", shapes, f"{axis} S0 S0", 1e-5, 2)
    assert answer.startswith(f"{axis} R R -> {axis} ")


def test_embeddings():
    table, out = (VOCABULARY, WIDTH), (*TOKENS, WIDTH)
    assert ask("embedding", [TOKENS, table], "S0 S0") == "S0 R -> S0"
    assert ask("embedding_grad", [TOKENS, table, out], "S0 S0 S0") == "S0 R S0 -> P"
    assert ask("c_embedding", [table, TOKENS], "S0 R") == "S0 R -> P"
    assert ask("c_embedding_grad", [table, TOKENS, out], "S0 R R") == "S0 R R -> S0"
