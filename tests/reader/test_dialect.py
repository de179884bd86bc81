"""The less usual parts of Paddle's dialect, the short forward line, and other files."""

import pytest

from spmd.generator.diagnostics import Diagnostics
from spmd.generator.reader import Source, read_ops

from .support import CLEAN, entry, read, read_clean

RULE = "  infer_meta :\n    spmd_rule : R\n"


@pytest.mark.parametrize(
    ("written", "runtime", "value"),
    [
        ("int32_t a = -1", "int a", -1),
        ("int32_t[] a = {1}", "int[] a", (1,)),
        ("long a = 5L", "int a", 5),
        ("size_t a = 0", "int a", 0),
        ("uint64_t a = 7", "int a", 7),
        ("Scalar(bool) a = true", "bool a", True),
        ("ScalarType a = 1.5", "Scalar a", 1.5),
        ("DataLayout a = DataLayout::kNHWC", "str a", "NHWC"),
        ("DataLayout a = phi::DataLayout::NCHW", "str a", "NCHW"),
    ],
)
def test_paddles_other_types(written, runtime, value):
    text = entry(args=f"({written})", output="SelectedRows(out)")
    (arg,) = read_clean(text + "  support_tensor : [a]\n")["f"].args
    assert (str(arg.to_runtime()), arg.default.value) == (runtime, value)


def test_nameless_outputs_matter_only_to_a_rule():
    text = entry(output="Tensor, Tensor[]{x.size()}, Tensor(out1)")
    ops, [problem] = read(text)
    assert [output.name for output in ops["f"].outputs] == ["out", "out1_", "out1"]
    assert str(problem).startswith("ops.yaml:3:20: warning: repeated output 'out'")
    assert [problem.severity for problem in read(text + RULE)[1]] == ["error"]


@pytest.mark.parametrize(
    ("text", "seems"),
    [
        (
            "- func: abs(Tensor self) -> Tensor\n  variants: method\n",
            "native_functions",
        ),
        (
            "- op : abs\n  backward : g\n- op : add (plus)\n  inputs : {x : X}\n",
            "op_compat",
        ),
        ("- op : flip\n  version :\n    - checkpoint : a\n", "op_version"),
        (entry().replace("- op", "- api"), "'api:'"),
        (entry().replace("- op", "- backward_api"), "'backward_op:'"),
        ("- name: abs(Tensor self) -> Tensor\n  self: grad\n", "derivatives"),
    ],
)
@pytest.mark.parametrize("copies", [1, 600])
def test_another_kind_of_file_gets_one_message(text, seems, copies):
    _, [problem] = read(text * copies)
    assert problem.severity == "error"
    assert "seems to be" in problem.message and seems in problem.message


def test_one_odd_entry_among_ops_is_an_ordinary_mistake():
    _, problems = read("- func: abs\n" + CLEAN)
    assert "this op has no 'op'" in problems[-1].message


def test_a_bare_forward_name_reads_as_the_whole_line():
    short = "- backward_op : pool_grad\n  forward : pool\n"
    rest = "  args : (Tensor x, Tensor out_grad)\n  output : Tensor(x_grad)\n"
    line = '(Tensor x, Tensor mask, float scale = .5, str mode = "avg")'
    whole = f"{short[:-1]} {line} -> Tensor(out), Tensor[](rest)\n"
    sources = [
        Source("backward.yaml", (short + rest).encode(), "backward"),
        Source("ops.yaml", CLEAN.encode(), "forward"),
    ]
    assert read_ops(sources, Diagnostics()) == read_clean(CLEAN + whole + rest)


def test_omitted_arguments_and_outputs_follow_from_the_forward_op():
    ops = read_clean(
        "- {backward_op: twice, forward: once, args: (Tensor x_grad_grad)}\n"
        "- {backward_op: once, forward: pool, optional: x_grad}\n" + CLEAN
    )
    assert str(ops["once"].to_runtime()) == (
        "once(Tensor x, Tensor? mask, Tensor out_grad, Tensor[]? rest_grad,"
        " float scale, str mode) -> Tensor? x_grad, Tensor? mask_grad"
    )
    assert ops["once"].args[-1].default.value == "avg"
    assert ops["twice"].outputs[2].name == "out_grad_grad"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("forward: pol", "there is no op 'pol' (did you mean 'pool'?)"),
        ("forward: g", "'g' is its own forward op"),
        ("forward: pool, optional: x_grd", "did you mean 'x_grad'?"),
        ("forward: f", "do not follow from 'f': write its 'args'"),
    ],
)
def test_a_bare_forward_name_that_leads_nowhere(keys, message):
    text = f"- {{backward_op: g, {keys}}}\n{CLEAN}{entry(args='(Tensor out_grad)')}"
    _, [problem] = read(text)
    assert problem.place.line == 1 and message in problem.message


def test_a_long_chain_of_gradients_ends_in_errors_of_bounded_size():
    links = (f"- {{backward_op: g{n + 1}, forward: g{n}}}\n" for n in range(3000))
    ops, problems = read("".join(reversed(list(links))) + entry("g0"))
    assert "write its 'args'" in problems[0].message
    assert max(len(op.args) for op in ops.values()) <= 255
