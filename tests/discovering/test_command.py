import json

import pytest

from generator.tools.new.discover.files import with_samples
from spmd import Mesh, SpmdError, TensorSpec
from tests.generating.workspace import op, python, snapshot

GRADIENT = """\
- backward_op : f_grad
  forward : f (Tensor x, str how) -> Tensor(out)
  args : (Tensor x, Tensor out_grad, str how)
  output : Tensor(x_grad)
  infer_meta :
    spmd_rule : FGrad
"""


def project(workspace, kernel, sample="floats(3, 4)", args="Tensor x"):
    workspace.write("ops.yaml", op("f", args, "F"))
    return workspace.write(
        "rules/f_samples.py",
        "import numpy as np\n\nfrom spmd.verify import call, floats, samples\n\n\n",
        f'@samples("f", kernel={kernel})\ndef calls():\n    yield call({sample})\n',
    )


def test_a_body_its_gradient_and_its_samples(workspace):
    samples = project(
        workspace,
        "lambda x, how: getattr(np, how)(x * x, -1)",
        'floats(3, 4), "sum"',
        "Tensor x, str how",
    )
    workspace.write("backward.yaml", GRADIENT)
    mine = samples.read_bytes().replace(b"\n", b"\r\n") + b"# mine"
    samples.write_bytes(mine)
    workspace.run("new", "f")  # its stub gives way

    out = workspace.run("new", "f", "--discover").out
    assert "f_grad: sound" in out and 'other values of how than "sum"' in out
    body = (workspace.root / "rules/f.py").read_text()
    assert '@rule("F", "FGrad")' in body
    assert 'notation("...a->...", reduce={"a": "sum"})' in body
    assert (
        samples.read_bytes().startswith(mine) and samples.read_text().count("yield") > 1
    )
    for tool in (["black", "--check"], ["ruff", "check", "--isolated"]):
        assert python("-m", *tool, "rules/f.py").returncode == 0

    reports = json.loads(workspace.run("verify", "--json", "--limit", 10).out)
    assert [report["status"] for report in reports] == ["sound", "sound"]
    workspace.run("--strict")
    with pytest.raises(SpmdError, match="how must be one of sum, not 'max'"):
        workspace.load().get_rule("f")(TensorSpec((3, 4), Mesh((2,))), "max")

    before = snapshot(workspace.root / "rules")
    assert "already has a body" in workspace.run("new", "f", "--discover", status=2).err
    assert snapshot(workspace.root / "rules") == before


def test_from_a_kernel_in_one_command(workspace):
    workspace.write(
        "mine.py",
        "import numpy as np\n\ndef bend(x: np.ndarray):\n    return np.sin(x)\n",
    )
    out = workspace.run("new", "bend", "--kernel", "mine:bend", "--discover").out
    assert "a shipped body fits as well: name ElementwiseUnaryInferSpmd" in out
    assert "FullLike" not in out  # whose input may stay partial
    assert 'notation("...->...")' in (workspace.root / "rules/bend.py").read_text()


@pytest.mark.parametrize(
    ("kernel", "sample", "args", "cause"),
    [
        (
            "lambda x: x * np.random.default_rng().random()",
            "floats(3, 4)",
            "Tensor x",
            "random",
        ),
        (
            "lambda x, s: np.einsum(s, x)",
            'floats(3, 4), "ij->j"',
            "Tensor x, str s",
            "einsum-like",
        ),
        (
            "np.reshape",
            "floats(3, 4), [2, 6]",
            "Tensor x, IntArray shape",
            "general reshape",
        ),
        ("lambda x: (x * 0 > 1).sum(-1)", "floats(3, 4)", "Tensor x", "never changes"),
    ],
)
def test_a_refusal_leaves_the_usual_stub(workspace, kernel, sample, args, cause):
    project(workspace, kernel, sample, args)
    assert cause in workspace.run("new", "f", "--discover", status=1).out
    assert "raise MissingBodyError" in (workspace.root / "rules/f.py").read_text()


def test_with_no_general_body_the_stub_has_each_notation(workspace):
    project(workspace, "lambda x: np.sin(x)[None] if x.shape[-1] % 2 else np.sin(x)")
    for _ in range(2):  # the second run knows the stub for its own
        workspace.run("new", "f", "--discover", status=1)
    stub = (workspace.root / "rules/f.py").read_text()
    assert stub.count('notation("a(bc)->a(bc)", sizes={"c": 2}') == 1


def test_bad_input_changes_nothing(workspace):
    workspace.write("ops.yaml", op("f", rule="F"))
    assert "no samples" in workspace.run("new", "f", "--discover", status=2).err
    project(workspace, "lambda x: x @ x")
    assert "f_samples.py:6" in workspace.run("new", "f", "--discover", status=2).err
    assert list(snapshot(workspace.root / "rules")) == ["f_samples.py"]

    workspace.run("new", "f")
    with open("rules/f.py", "a") as stub:
        stub.write("# a thought\n")
    assert "already has a body" in workspace.run("new", "f", "--discover", status=2).err
    workspace.write("ops.yaml", op("f", rule="F"), op("g", rule="F"))
    assert "'g' names F too" in workspace.run("new", "f", "--discover", status=2).err


def test_a_default_that_no_call_can_reach_gets_no_branch(workspace):
    kernel = "lambda x, max_len: np.sin(x[:, :max_len]).sum(1)"
    project(workspace, kernel, "floats(2, 6, 4)", "Tensor x, int max_len = 1048576")
    workspace.run("new", "f", "--discover")
    assert (workspace.root / "rules/f.py").read_text().endswith('("ab...->a...")\n')


def test_added_samples_import_what_the_file_lacks(workspace):
    file = project(workspace, "np.sin")
    calls = ["call(floats(3, 4))", "call(drawn(lambda rng: jax.random.key(1)))"]
    data, added = with_samples(file, "f", calls)
    new = data.removeprefix(file.read_bytes()).decode()
    assert added == 1 and "import jax\n" in new and "verify import drawn\n" in new
