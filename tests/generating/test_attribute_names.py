"""Ops that name their attributes and gradients otherwise than a body expects."""

import re

import pytest

from spmd import Mesh, TensorSpec, get_rule
from spmd.generator.catalogue import rule_of

from .workspace import ROWS_ONLY, op, paddle_flags

X = TensorSpec((4, 6), Mesh((2,)), (-1, 0))
FLASH = "Tensor q, Tensor k, Tensor v, Tensor seed, Tensor mask, {}"
FLASH_OUT = "Tensor(out), Tensor(softmax), Tensor(lse), Tensor(offset)"


def mm(attrs=None, attributes="bool trans_x"):
    extra = f"  spmd_attrs: {attrs}" if attrs else ""
    return op("mm", f"Tensor x, Tensor y, {attributes}", "MatmulInferSpmd", extra=extra)


@pytest.mark.parametrize(
    ("entry", "own", "bodys"),
    [
        (mm(), "trans_x", "transpose_x"),
        (mm(None, "float alpha, bool tb, bool transpose_x"), "tb", "transpose_y"),
        (mm(), "trans_x", "transpose_y"),
        (mm(None, 'str layout = "TN"'), "layout", "transpose_x"),
        (mm(None, "int ta = 1"), "ta", "transpose_x"),
        (mm(None, "int[] perm"), "perm", "transpose_x"),
        (mm(None, "int transposeY"), "transposeY", "transpose_y"),
        (
            op("fa", FLASH.format("bool is_causal"), "FlashAttInferSpmd", FLASH_OUT),
            "is_causal",
            "causal",
        ),
        (op("own", "Tensor x, int dim", "Own"), "dim", "axis"),
    ],
)
def test_a_default_beside_an_unread_attribute_fails(workspace, entry, own, bodys):
    workspace.write("rules/own.py", ROWS_ONLY.format("Own", "x, *, axis=-1"))
    workspace.write("ops.yaml", entry)
    (error,) = workspace.run(status=2).err.splitlines()
    column = entry.splitlines()[1].index(own) + 1
    assert error.startswith(f"ops.yaml:2:{column}: error: ")
    assert f"spmd_attrs: {{{bodys}: {own}}}" in error
    assert " misfit " in workspace.run("list").out

    settings = re.findall("'(spmd_attrs: .*?)'", error)
    for setting in settings[-1:] if own == "layout" else settings:  # text is no flag
        workspace.write("ops.yaml", f"{entry.rstrip()}\n    {setting}")
        assert not workspace.run("--strict").err


@pytest.mark.parametrize(
    "entry",
    [
        mm(None, "float alpha"),
        mm("{transpose_x: null, transpose_y: ~}", "bool fast"),
        op(
            "shift",
            "Tensor x, Tensor y, bool is_arithmetic",
            "ElementwiseBinaryInferSpmd",
        ),
    ],
)
def test_an_attribute_that_cannot_be_it_is_quiet(workspace, entry):
    assert not workspace.generate(entry).err


@pytest.mark.parametrize("mode", ["dygraph", "static"])
def test_paddles_sets_are_quiet(workspace, shared, mode):
    assert "never reads" not in workspace.run("list", *paddle_flags(shared, mode)).err


@pytest.mark.parametrize(
    ("attrs", "own"), [(None, "transpose_x"), ("{transpose_x: t}", "t")]
)
def test_a_gradient_is_handed_the_attributes_that_its_body_reads(workspace, attrs, own):
    workspace.write("ops.yaml", mm(attrs, f"bool {own}"))
    entry = (
        "- backward_op: mm_grad\n  forward: mm\n  args: (Tensor x, Tensor y, Tensor out_grad)\n"
        "  infer_meta:\n    spmd_rule: MatmulGradInferSpmd\n"
    )
    workspace.write("backward.yaml", entry)
    assert f"'mm_grad' lacks '{own}' of 'mm'" in workspace.run(status=2).err
    workspace.write("backward.yaml", entry, "    spmd_attrs: {transpose_x: null}")
    workspace.run("--strict")


def test_text_does_not_reach_a_flag(workspace):
    workspace.write("ops.yaml", mm(None, 'str transpose_x = "N"'))
    assert "'transpose_x' of 'mm' is text" in workspace.run(status=2).err


LOOKUP = "Tensor x, Tensor weight, int start_index"


def lookup(confirmed=None):
    extra = f"  spmd_tensors: {confirmed}" if confirmed else ""
    return op("lookup", LOOKUP, "CEmbeddingInferSpmd", extra=extra)


@pytest.mark.parametrize(
    ("entry", "setting"),
    [
        (lookup(), "{weight: x, x: weight}"),
        (op("own", "Tensor b, Tensor a", "Own"), "{a: b, b: a}"),
        (op("own", "Tensor b, Tensor c", "Own"), "{a: b, b: c}"),
        (
            op(
                "top",
                "Tensor x, int k, int axis",
                "TopkInferSpmd",
                "Tensor(indices), Tensor(out)",
            ),
            "{out: indices, indices: out}",
        ),
    ],
)
def test_crossed_names_fail_until_they_are_confirmed(workspace, entry, setting):
    entry = entry.replace("TopkInferSpmd", rule_of("topk"))
    workspace.write("rules/own.py", ROWS_ONLY.format("Own", "a, b"))
    workspace.write("ops.yaml", entry)
    assert f"add 'spmd_tensors: {setting}'" in workspace.run(status=2).err
    workspace.write("ops.yaml", f"{entry.rstrip()}\n    spmd_tensors: {setting}")
    assert not workspace.run("--strict").err


def test_confirming_an_order_does_not_change_it(workspace):
    workspace.write("ops.yaml", lookup("{weight: weight, x: x}"))
    assert "only confirms" in workspace.run(status=2).err


def test_a_gradient_takes_its_forward_ops_confirmation(workspace):
    rule = "infer_meta: {spmd_rule: CEmbeddingGradInferSpmd}"
    workspace.write("backward.yaml", f"- {{backward_op: g, forward: lookup, {rule}}}")
    workspace.write("ops.yaml", op("lookup", LOOKUP, None))
    assert "'x' for its 'weight'" in workspace.run(status=2).err
    assert not workspace.generate(lookup("{weight: x, x: weight}")).err


@pytest.mark.parametrize(
    ("kernel", "status"), [("np.take", 0), ("lambda x, weight, _: 0", 2)]
)
def test_samples_leave_the_order_to_verify(workspace, kernel, status):
    workspace.write("ops.yaml", lookup())
    text = f"@samples('lookup', kernel={kernel})\ndef calls(): ..."
    workspace.write("rules/lookup_samples.py", text)
    workspace.run(status=status)


def test_a_misnamed_op_never_keeps_the_wrong_body(workspace):
    args = "Tensor x, IntArray axis, DataType dtype, bool keepdim, float fill"
    workspace.write("ops.yaml", op("nansum", args, "ReductionSumInferSpmdDynamic"))
    assert "answers wrongly for 'nansum'" in workspace.run(status=2).err
    assert "change 'spmd_rule' to " in workspace.run("new", "nansum").out


def test_a_mapped_attribute_reaches_the_body_and_its_gradients(workspace):
    workspace.write("backward.yaml", "- {backward_op: mm_grad, forward: mm,")
    with open("backward.yaml", "a") as file:
        file.write(" infer_meta: {spmd_rule: MatmulGradInferSpmd}}")
    assert not workspace.generate(mm("{transpose_x: trans_x}")).err
    rules, grad = workspace.load(), TensorSpec((6, 6), X.mesh)
    assert rules.get_rule("mm")(X, X, trans_x=True) == get_rule("matmul")(X, X, True)
    expected = get_rule("matmul_grad")(X, X, grad, True, False)
    assert rules.get_rule("mm_grad")(X, X, grad, True) == expected


def test_diff_shows_a_changed_mapping(workspace):
    workspace.write("base/ops.yaml", mm("{transpose_x: trans_x}"))
    workspace.write("ops.yaml", mm("{transpose_y: trans_x}"))
    assert "spmd_attrs transpose_y: trans_x" in workspace.run("diff", "base").out


def test_local_attributes_come_back_under_the_ops_names(workspace):
    extra = "  spmd_attrs: {shape: size}"
    args = "Tensor x, int[] size, str shape"
    workspace.generate(op("view", args, "ReshapeInferSpmd", extra=extra))
    answer = workspace.load().get_rule("view")(X, (2, 2, 6), "other")
    assert answer.local_attrs((1,)) == {"size": (2, 2, 3)}


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ("{transpose_x: tranz_x}", "6:31: error: 'mm' has no attribute 'tranz_x' (did"),
        ("{trans_x: transpose_x}", "comes first: 'transpose_x: trans_x'"),
        (
            "{transpos_x: trans_x}",
            "takes no 'transpos_x' (did you mean 'transpose_x'?)",
        ),
        ("{transpose_x: x}", "has no attribute 'x'"),
        ("{transpose_x: [a]}", "takes text"),
        ("{transpose_x: ~, transpose_x: trans_x}", "repeated key"),
        ("trans_x", "'spmd_attrs' takes the body's names"),
    ],
)
def test_a_bad_mapping_is_located(workspace, attrs, message):
    workspace.write("ops.yaml", mm(attrs))
    assert message in workspace.run(status=2).err


GRADIENT = """\
- op: own
  args: (Tensor x, Tensor weight)
  output: Tensor(out)
- backward_op: own_grad
  forward: own(Tensor x, Tensor weight) -> Tensor(out)
  args: (Tensor x, Tensor weight, Tensor dy)
  output: Tensor(dx), Tensor(dw)
  infer_meta: {spmd_rule: Own}
"""


def test_gradients_whose_names_give_no_role_are_reported(workspace):
    workspace.write("ops.yaml", GRADIENT)
    workspace.write("rules/own.py", ROWS_ONLY.format("Own", "x, weight"))
    dy, dx, dw = workspace.run("--strict", status=2).err.splitlines()
    assert dy.startswith("ops.yaml:6:42: error: the name 'dy'") and "'out_grad'" in dy
    assert "call it 'x_grad' if" in dx and "call it 'weight_grad' if" in dw


@pytest.mark.parametrize(
    "answer", ["notation('a,a,a->a,a', as_is=True)", "spmd.placed([], [])"]
)
def test_a_body_that_describes_the_gradient_itself_takes_any_names(workspace, answer):
    workspace.write("ops.yaml", GRADIENT)
    workspace.write("rules/helpers.py", f"def helper(): return {answer}")
    workspace.write("rules/own.py", "@rule('Own')\ndef own(*tensors): return helper()")
    assert not workspace.run("--strict").err
