"""Attention, rotary embedding, and mixtures of experts."""

import pytest

from spmd import Mesh, SpmdError, TensorSpec, get_rule

from ..specs import placements, short, spec

ROPE = "fused_rotary_position_embedding"


def attention(q, kv, heads=4, mask=None, **attributes):
    k = spec((2, 8, heads, 16), kv)
    return get_rule("flash_attn")(
        spec((2, 8, 4, 16), q), k, k, None, mask, **attributes
    )


@pytest.mark.parametrize("heads, kv", [(4, "S2"), (2, "S2"), (1, "R")])
def test_query_heads_stay_with_their_keys(heads, kv):
    inputs, outputs = placements(attention("S2", "R", heads))
    assert (inputs, outputs) == (["S2", kv, kv, None, None], ["S2", None, "S1", "R"])


def test_a_group_of_heads_is_not_cut_across():
    q, k = spec((1, 1, 6, 16), "S2"), spec((1, 1, 3, 16))
    assert short(get_rule("flash_attn")(q, k, k, None, None).outputs[0]) == "R"


@pytest.mark.parametrize("causal", [False, True])
def test_queries_are_split_unless_causal(causal):
    assert (short(attention("S1", "R", causal=causal).inputs[0]) == "S1") != causal


def test_keys_are_never_split():
    assert not any(tensor.dims[1] for tensor in attention("R", "S1").inputs[1:3])


@pytest.mark.parametrize(
    "shape, placement", [((2, 1, 8, 8), "R"), ((1, 4, 8, 8), "S1")]
)
def test_a_mask_follows_the_heads_that_it_has(shape, placement):
    assert short(attention("S2", "S2", mask=spec(shape)).inputs[4]) == placement


@pytest.mark.parametrize("dropout, out", [(0.0, True), (0.1, False)])
def test_pending_values_pass_without_dropout(dropout, out):
    q, v = spec((2, 8, 4, 16)), spec((2, 8, 4, 16), "P")
    result = get_rule("flash_attn")(q, q, v, None, None, dropout)
    assert bool(result.outputs[0].partial) == out
    assert not result.outputs[2].partial


@pytest.mark.parametrize("lse_length", [8, 128])
def test_a_shared_key_head_has_a_pending_gradient(lse_length):
    q, k = spec((2, 8, 4, 16), "S2"), spec((2, 8, 1, 16))
    saved = q, spec((2, 4, lse_length), "S1"), spec((2,))
    result = get_rule("flash_attn_grad")(q, k, k, *saved, None, q)
    assert short(result.outputs) == ["S2", "P", "P"]


def test_unknown_batch_and_length():
    q = spec((-1, -1, 4, 16), "S0,S2")
    out, _, lse, _ = get_rule("flash_attn")(q, q, q, None, None).outputs
    assert (out, lse.shape, short(lse)) == (q, (-1, 4, -1), "S0,S1")


@pytest.mark.parametrize("key_heads, masks", [(-1, 2), (2, -1), (-1, -1)])
def test_heads_stay_whole_if_unknown_sizes_hide_whose_masks_they_are(key_heads, masks):
    q, k = spec((1, 8, 4, 16), "S2"), spec((1, 8, key_heads, 16), "S2")
    result = get_rule("flashmask_attention")(q, k, k, spec((1, masks, 8, 1)), None)
    assert (result.outputs[0].shape, short(result.outputs[0])) == (q.shape, "R")


@pytest.mark.parametrize("time_major", [False, True])
def test_rope_splits_the_sequence_only_with_tables(time_major):
    along = "S0" if time_major else "S1"
    q, table, ids = spec((8, 8, 4, 16), along), spec((8, 16)), spec((8, 8))

    def inputs(*tables):
        return short(get_rule(ROPE)(q, None, None, *tables, True, time_major).inputs)

    assert inputs(table, table, None) == [along, None, None, "S0", "S0", None]
    assert inputs(table, table, ids) == [along, None, None, "R", "R", "S1"]
    assert inputs(None, None, None)[0] != along


def test_rope_without_its_optionals():
    q = spec((2, 8, 4, 16), "S0,S2")
    assert get_rule(ROPE)(q, *[None] * 5).outputs == (q, None, None)
    result = get_rule(f"{ROPE}_grad")(None, None, None, q, None, None, True, False, 1e4)
    assert result.outputs == (q, None, None)


def test_slots_count_all_the_tokens():
    tokens, gates = spec((8, 1), "S0"), spec((8, 4), "S0")
    dispatch = get_rule("moe_gate_dispatch")(tokens, gates, None, 2, 3, True)
    assert short(dispatch.inputs) == ["R", "R", None]
    choices = spec((8, 2), "S0")
    combine = get_rule("moe_combine")(spec((12, 1), "S0"), choices, choices)
    assert not combine.inputs[0].dims[0]


HEADS, FLAT = spec((2, 8, 4, 16)), spec((8, 4))


@pytest.mark.parametrize(
    "op, args, cause",
    [
        ("flash_attn", (FLAT, HEADS, HEADS, None, None), "q has rank 2"),
        (
            "flash_attn",
            (HEADS, *[spec((2, 8, 3, 16))] * 2, None, None),
            "multiple of 3",
        ),
        ("flash_attn", (HEADS, HEADS, HEADS, None, FLAT), "attn_mask"),
        ("flash_attn_qkvpacked", (HEADS, None, None), "rank 5"),
        ("flashmask_attention", (HEADS, HEADS, HEADS, spec(()), None), "rank 0"),
        (ROPE, (HEADS, None, None, FLAT, FLAT, None), "sin"),
        ("moe_gate_dispatch", (FLAT, FLAT, None, 5, 2, True), "number of experts"),
    ],
)
def test_invalid_calls(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*args)


@pytest.mark.parametrize("keys, has_v", [(2, True), (4, True), (4, False)])
def test_rope_keeps_q_split_over_more_devices_than_k_has_heads(keys, has_v):
    mesh = Mesh((8,))
    q = TensorSpec((2, 8, 32, 16), mesh, (-1, -1, 0, -1))
    k = TensorSpec((2, 8, keys, 16), mesh)
    v = k if has_v else None
    result = get_rule(ROPE)(q, k, v, None, None, None)
    assert result.inputs[:3] == result.outputs == (q, k, v)
    back = get_rule(f"{ROPE}_grad")(None, None, None, q, k, v, True, False, 1e4)
    assert back.outputs == (q, k, v)


def test_rope_gives_no_device_fewer_query_heads_than_v_has():
    mesh = Mesh((8,))
    q = TensorSpec((1, 1, 8, 16), mesh, (-1, -1, 0, -1))
    k = TensorSpec((1, 1, 2, 16), mesh)
    assert get_rule(ROPE)(q, k, None, None, None, None).outputs[0] == q
    assert short(get_rule(ROPE)(q, k, k, None, None, None).outputs[0]) == "R"


def test_rope_splits_q_alone_beside_data_parallelism():
    mesh = Mesh((2, 8))
    q = TensorSpec((4, 8, 32, 16), mesh, (0, -1, 1, -1))
    k = TensorSpec((4, 8, 4, 16), mesh, (0, -1, -1, -1))
    assert get_rule(ROPE)(q, k, k, None, None, None).outputs == (q, k, k)
