"""What a C++ stub answers: only what Paddle can carry out. Nothing here is compiled."""

import pytest

import spmd
from spmd import Mesh, SpmdError
from spmd.core.text import format_placement, parse_tensor
from spmd.op import op_of
from spmd.paddle import cpp
from spmd.paddle.cpp import wire
from spmd.paddle.cpp.call import StubCall
from spmd.paddle.cpp.resharding import can_move


def spec(text):
    return parse_tensor(text, Mesh([2] * (text.partition(" ")[2].count(",") + 1)))


def meta(text, **changes):
    tensor = spec(text)
    mesh = tensor.mesh
    pending = tuple(n for axis in tensor.partial for n in (axis, 0))
    fields = pending, (1,) * mesh.ndim, mesh.shape, mesh.device_ids, (), False
    return wire.MetaTensor(tensor.shape, tensor.dims, *fields)._replace(**changes)


def first_input(name, **passed):
    call = StubCall(op_of(spmd.get_rule(name)), list(passed), list(passed.values()))
    given = next(iter(passed.values()))
    placement = call.cheapest()[0][0]
    mesh, partial = Mesh(given.mesh_shape), dict(placement.partial)
    return format_placement(spmd.TensorSpec(given.shape, mesh, placement.dims, partial))


@pytest.mark.parametrize(
    ("given", "wanted", "anywhere", "on_gloo"),
    [
        ("[5,4] S0", "[5,4] R", True, True),
        ("[4,4] R", "[4,4] P(sum)", True, True),
        ("[4,4] R", "[4,4] P(max)", False, False),
        ("[4,4] P(max)", "[4,4] P(sum)", False, False),
        ("[4,4] P(sum)", "[4,4] S0", True, False),
        ("[4,4] P(max)", "[4,4] S0", False, False),
        ("[4,4] S0", "[4,4] S1", True, False),
        ("[5,4] S0", "[5,4] S1", False, False),
        ("[4,4] S0,R", "[4,4] S1,R", True, True),
        ("[1,4] R", "[1,4] S0", False, False),
        ("[4,4] R,R", "[4,4] S0,S0", True, True),
        ("[6,4] R,R", "[6,4] S0,S0", False, False),
        ("[4,4] S0,R", "[4,4] S0,S0", False, False),
    ],
)
def test_the_moves_that_paddle_makes_rightly(given, wanted, anywhere, on_gloo):
    assert can_move(spec(given), spec(wanted)) == anywhere
    assert can_move(spec(given), spec(wanted), on_gloo=True) == on_gloo


def test_a_split_that_needs_local_attributes_is_not_offered():
    assert first_input("reshape", x=meta("[4,6] S0"), shape=(4, 2, 3)) == "R"
    assert first_input("reshape", x=meta("[4,6] P(sum)"), shape=(-1, 3)) == "P(sum)"


def test_a_factor_with_draws_of_its_own_stays_whole():
    assert (
        format_placement(spmd.get_rule("bernoulli")(spec("[4] S0")).inputs[0]) == "S0"
    )
    assert first_input("bernoulli", x=meta("[4] S0")) == "R"


def test_interleaved_shards_are_gathered():
    assert first_input("relu", x=meta("[8] S0")) == "S0"
    assert first_input("relu", x=meta("[8] S0", split_factors=(2,))) == "R"


def test_an_empty_shard_is_never_gathered(monkeypatch):
    monkeypatch.setattr("spmd.paddle.cpp.call._runs_on_cpu", lambda: True)
    x = meta("[1,4] S0", has_data=True)
    assert first_input("relu", x=x) == "S0"
    with pytest.raises(SpmdError, match="Paddle cannot reshard .1,4. S0: pad it"):
        first_input("softmax", x=x, axis=0)


def test_a_written_argument_is_never_moved():
    rate = meta("[1] R")
    assert (
        first_input(
            "sgd_", param=meta("[4] R"), learning_rate=rate, grad=meta("[4] S0")
        )
        == "R"
    )
    with pytest.raises(SpmdError, match="the kernel writes param.*reshard it"):
        first_input(
            "sgd_",
            param=meta("[4] S0", split_factors=(2,)),
            learning_rate=rate,
            grad=meta("[4] R"),
        )


@pytest.mark.parametrize(
    ("passed", "cause"),
    [
        (
            {"x": meta("[4] R"), "y": meta("[4] R", process_ids=(2, 3))},
            "different meshes",
        ),
        ({"x": meta("[4] R"), "other": meta("[4] R")}, "passes 'other'.*build again"),
    ],
)
def test_a_call_that_cannot_be_served_says_why(passed, cause):
    with pytest.raises(SpmdError, match=f"add: .*{cause}"):
        first_input("add", **passed)


def test_a_direct_call_suits_every_op_that_shares_the_function(monkeypatch):
    monkeypatch.setattr(wire, "decode", lambda _: [0, "", meta("[4] S0")])
    sharded, whole = ([spec(text).placement] for text in ("[4] S0", "[4] R"))
    assert cpp.reply("spmd", "relu:x exp:x", b"") == wire.encode(sharded, sharded)
    assert cpp.reply("spmd", "relu:x bernoulli:x", b"") == wire.encode(whole, whole)
    with pytest.raises(SpmdError, match="package 'absent'"):
        cpp.reply("absent", "relu:x", b"")
