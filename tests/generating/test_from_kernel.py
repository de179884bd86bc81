"""``new OP --kernel``: the entry says what the kernel declares, and the samples call it."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

from spmd.generator.config import Config
from spmd.generator.project import load_project
from spmd.generator.reader.signatures import format_args, format_outputs
from spmd.generator.tools.new.starters import is_as_started
from tests.conftest import require

from .workspace import environment, op, python, snapshot

HEADER = """\
from __future__ import annotations
import math
from collections.abc import Callable, Sequence
from typing import *
import numpy as np
from numpy.typing import NDArray
Array = NDArray[np.float64]
class Stats(NamedTuple):
    mean: Array
    var: Array | None
"""
SCALE = "def f(x: Array, by: float = 2.0) -> Array:\n    return x * by\n"


@pytest.fixture
def new(workspace, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(source, name="mine", kernel="my_kernels:f", status=0):
        workspace.write("my_kernels.py", HEADER, source)
        sys.modules.pop("my_kernels", None)
        return workspace.run("new", name, "--kernel", kernel, status=status)

    yield run
    sys.modules.pop("my_kernels", None)


def declared(workspace, name="mine"):
    found = load_project(Config((workspace.root / "ops.yaml",))).ops[name]
    optional = [a.name for a in (*found.args, *found.outputs) if a.optional]
    text = f"{format_args(found.args)} -> {format_outputs(found.outputs)}"
    return f"{text}; {' '.join(optional)}" if optional else text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (SCALE, "(Tensor x, float by = 2.0) -> Tensor(out)"),
        (
            "def f(xs: Sequence[Array], b: Optional[np.ndarray] = None) -> list[Array]: ...",
            "(Tensor[] xs, Tensor b) -> Tensor[](out); b",
        ),
        (
            (
                "def f(x: Array, axes: int | tuple[int, ...] = -1, k: int | None = None,"
                " v: int | float = -math.inf, keep: bool = False) -> Stats: ..."
            ),
            (
                "(Tensor x, int[] axes = {-1}, int k, Scalar v = -INFINITY, bool keep = false)"
                " -> Tensor(mean), Tensor(var); k var"
            ),
        ),
        (
            (
                "def f(x: torch.Tensor, mode: Literal['a', 'b'] = 'a: #\"',"
                " t: np.dtype = np.float32) -> tuple[torch.Tensor, torch.Tensor]: ..."
            ),
            (
                '(Tensor x, str mode = "a: #\\"", DataType t = DataType::FLOAT32)'
                " -> Tensor(out0), Tensor(out1)"
            ),
        ),
        (
            "def f(x: Float[Array, 'b d'], n: Annotated[int, 'rows']) -> Array: ...",
            "(Tensor x, int n) -> Tensor(out)",
        ),
        (
            "def f(x, w=None, eps=1e-5, size=(2, 2)):\n    y = rstd = x\n    return y, rstd",
            (
                "(Tensor x, Tensor w, float eps = 1e-05, int[] size = {2, 2})"
                " -> Tensor(y), Tensor(rstd); w"
            ),
        ),
        ("def f(out: Array, x: Array) -> None: ...", "(Tensor out, Tensor x) -> ()"),
        ("def f(out, x):\n    out[:] = x\n    return", "(Tensor out, Tensor x) -> ()"),
        (
            "def f(ids: torch.LongTensor, w: Optional[nn.Parameter]) -> FloatTensor: ...",
            "(Tensor ids, Tensor w) -> Tensor(out); w",
        ),
    ],
)
def test_the_entry_follows_the_annotations(workspace, new, source, expected):
    new(source)
    assert declared(workspace) == expected
    assert list(snapshot(workspace.root / "rules")) == ["mine_samples.py"]


def test_guesses_are_said(new):
    notes = new("def f(x, axis, act=abs): ...").err
    assert "(Tensor x, int axis) is a guess" in notes
    assert "one output" in notes
    assert "'act: builtin_function_or_method', so it is left at its default" in notes


def test_the_samples_run_the_kernel(workspace, new):
    new(
        "def f(x: Array, act: Callable = abs, *, by: int = 3) -> Array:\n return act(x)*by"
    )
    assert runpy.run_path("rules/mine_samples.py")["kernel"](np.array(-2), 5) == 10
    assert python("-m", "ruff", "check", "--isolated", "rules").returncode == 0
    body = "from spmd import *\n@rule('MineInferSpmd')\ndef f(x): return notation('...->...')"
    workspace.write("rules/mine.py", body)
    assert "1 sound" in workspace.run("verify", "--jobs", 1).out


OLD = "# Ops\n" + op("old").rstrip()


@pytest.mark.parametrize(
    "data",
    [
        OLD.encode(),
        (OLD + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
        OLD.encode("utf-16"),
        ("\ufeff" + OLD).encode("utf-16-be"),
        OLD.encode("utf-32-le"),
        ("# café\n" + OLD).encode("cp1252"),
        OLD.replace("\n", "\n  ").encode(),
        f"---\n{OLD}\n...\n".encode(),
        b"[{op: old, args: (Tensor x), output: Tensor}]",
    ],
)
def test_the_rest_of_the_file_stays(workspace, new, data):
    file = workspace.root / "ops.yaml"
    file.write_bytes(data)
    new(SCALE)
    assert file.read_bytes().startswith(data)
    assert declared(workspace, "old") == "(Tensor x) -> Tensor(out)"
    assert declared(workspace) == "(Tensor x, float by = 2.0) -> Tensor(out)"
    assert (b"\r" in data) == (b"\r" in file.read_bytes()[len(data) :])


def test_an_entry_that_exists_is_kept_and_matched_by_name(workspace, new):
    file = workspace.write("ops.yaml", op("mine", "Tensor b, Tensor a", "Mine"))
    before = file.read_bytes()
    assert "needs 'c'" in new("def f(a, b, c): ...", status=2).err
    assert "does not take 'b'" in new("def f(a): ...", status=2).err
    new("def f(a, b): return a - b")
    assert file.read_bytes() == before
    assert runpy.run_path("rules/mine_samples.py")["kernel"](1, 5) == 4
    assert "already" in new("def f(a, b): ...", status=2).err


def test_a_shipped_rule_is_not_named_by_accident(workspace, new):
    new(SCALE, "softmax")
    assert "has no body for its rule 'MySoftmaxInferSpmd'" in workspace.run().err


def test_a_backward_kernel_gives_a_backward_entry(workspace, new):
    new(SCALE)
    source = "def f(x: Array, dy: Array, by: float) -> Array: return dy * by"
    assert "'dy' is taken for out_grad" in new(source, "mine_grad").err
    expected = "(Tensor x, Tensor out_grad, float by) -> Tensor(x_grad)"
    assert declared(workspace, "mine_grad") == expected
    assert runpy.run_path("rules/mine_grad_samples.py")["kernel"](0, 2, 3) == 6


@pytest.mark.parametrize(
    ("source", "kernel", "message"),
    [
        (SCALE, "my_kernels.py:f", "takes MODULE:NAME"),
        (SCALE, "my_kernel:f", "No module named 'my_kernel'"),
        (SCALE, "my_kernels:Stat", "did you mean 'Stats'"),
        (SCALE, "my_kernels:math", "neither a function"),
        ("1 / 0", "my_kernels:f", "my_kernels.py:11:1: error: cannot import"),
        ("raise SystemExit(0)", "my_kernels:f", "cannot import"),
        ("def f(*xs): ...", "my_kernels:f", "no '*xs'"),
        ("def f(x: Array, o: dict): ...", "my_kernels:f", "no type for 'o: dict'"),
        ("def f(x: Array) -> int: ...", "my_kernels:f", "returns int"),
        ("def f(n: int) -> Array: ...", "my_kernels:f", "takes no tensor"),
        ("def f(é: Array) -> Array: ...", "my_kernels:f", "not an identifier"),
    ],
)
def test_a_bad_kernel_writes_nothing(workspace, new, source, kernel, message):
    assert message in new(source, kernel=kernel, status=2).err
    assert list(snapshot(workspace.root)) == ["my_kernels.py"]


def test_the_entry_is_taken_back_if_the_samples_cannot_be_written(workspace, new):
    file = workspace.write("ops.yaml", OLD)
    (workspace.root / "rules").symlink_to("nowhere")
    assert "cannot write" in new(SCALE, status=2).err
    assert file.read_text() == OLD


def test_torch_ops_are_read_from_their_schemas(workspace, new):
    torch = require("torch")
    new(
        "import torch\n"
        "@torch.library.custom_op('from_kernel::f', mutates_args=())\n"
        "def f(x: torch.Tensor, t: torch.dtype = torch.float16, *, k: float = 0.5)"
        " -> torch.Tensor:\n    return (x * k).to(t)"
    )
    assert declared(workspace) == (
        "(Tensor x, DataType t = DataType::FLOAT16, float k = 0.5) -> Tensor(out)"
    )
    kernel = runpy.run_path("rules/mine_samples.py")["kernel"]
    out = kernel(torch.ones(()), "float64", 3.0)
    assert (out.item(), out.dtype) == (3, torch.float64)

    new("", "top", "torch.ops.aten:topk")
    assert declared(workspace, "top") == (
        "(Tensor self, int k, int dim = -1, bool largest = true, bool sorted = true)"
        " -> Tensor(values), Tensor(indices)"
    )
    runpy.run_path("rules/top_samples.py")
    assert ".int" in new("", "soft", "torch:ops.aten.softmax", status=2).err


def test_a_torch_op_that_writes_starts_a_body_that_says_so(workspace, new):
    require("torch")
    new(
        "import torch\n"
        "@torch.library.custom_op('from_kernel::into', mutates_args=['out'])\n"
        "def f(x: torch.Tensor, out: torch.Tensor) -> None:\n    out.copy_(2 * x)"
    )
    assert declared(workspace) == "(Tensor x, Tensor out) -> ()"
    body = workspace.root / "rules/mine.py"
    project = load_project(Config((workspace.root / "ops.yaml",), rules=body.parent))
    assert is_as_started(body, project.ops["mine"], project)
    line = 'return notation("...,...->", mutates=["out"])'
    body.write_text(body.read_text().replace(f"#     {line}", line))
    assert not is_as_started(body, project.ops["mine"], project)

    workspace.run("--strict")
    workspace.run("lint")
    words = "x=[4,6] S0", "out=[4,6] S0", "--mesh", 2
    assert (
        "mutates   out is written as S0, in place"
        in workspace.run("explain", "mine", *words).out
    )


FUNCTION = """
import torch
class f(torch.autograd.Function):
    @staticmethod
    def forward({}x, by: float = 2.0):
        {}
        return x.mul_(by)
"""
SETUP = """
    @staticmethod
    def setup_context(ctx, inputs, output):
        x, by = inputs
        ctx.mark_dirty(x)
"""


@pytest.mark.parametrize(
    ("source", "kernel"),
    [
        (FUNCTION.format("ctx, ", "ctx.mark_dirty(x)"), "my_kernels:f"),
        (FUNCTION.format("", "") + SETUP, "my_kernels:f.apply"),
    ],
)
def test_an_autograd_function(workspace, new, source, kernel):
    torch = require("torch")
    new(source, kernel=kernel)
    assert declared(workspace) == "(Tensor x, float by = 2.0) -> Tensor(out)"
    assert 'mutates=["x"]' in (workspace.root / "rules/mine.py").read_text()
    wrapper = runpy.run_path("rules/mine_samples.py")["kernel"]
    assert wrapper.__annotations__ == {"x": torch.Tensor}
    assert wrapper(torch.ones(()), 3.0) == 3


def test_a_paddle_pylayer(workspace, new):
    paddle = require("paddle")
    new(
        "import paddle\nclass f(paddle.autograd.PyLayer):\n"
        "    @staticmethod\n    def forward(ctx, x, w): return x * w\n"
        "    @staticmethod\n    def backward(ctx, dy): return dy, dy"
    )
    assert declared(workspace) == "(Tensor x, Tensor w) -> Tensor(out)"
    wrapper = runpy.run_path("rules/mine_samples.py")["kernel"]
    assert wrapper.__annotations__ == {"x": paddle.Tensor, "w": paddle.Tensor}
    assert float(wrapper(paddle.ones([]), paddle.full([], 3))) == 3


@pytest.mark.parametrize(
    "header",
    [
        "from __future__ import annotations",
        pytest.param(
            "", marks=pytest.mark.skipif(sys.version_info < (3, 14), reason="eager")
        ),
    ],
)
def test_annotations_that_only_type_checkers_import(workspace, new, header):
    source = """
from typing import TYPE_CHECKING, NamedTuple, Optional
if TYPE_CHECKING:
    from collections.abc import Sequence as Seq
    from torch import LongTensor, Tensor as T
    Pair = tuple[int, int]
class Both(NamedTuple):
    a: T
    b: Optional[T]
def f(xs: Seq[T], ids: LongTensor, mask: Optional["T"], size: Pair = (1, 2)) -> Both: ...
"""
    workspace.write("my_kernels.py", header, source)
    workspace.run("new", "mine", "--kernel", "my_kernels:f")
    assert declared(workspace) == (
        "(Tensor[] xs, Tensor ids, Tensor mask, int[] size = {1, 2})"
        " -> Tensor(a), Tensor(b); mask b"
    )
    samples = (workspace.root / "rules/mine_samples.py").read_text()
    assert "ids: torch.Tensor" in samples and "ints(4, 6, high=4)" in samples


def test_runs_at_once_each_add_their_op_once(workspace):
    workspace.write("my_kernels.py", HEADER, SCALE)
    command = [sys.executable, "-m", "generator", "new", "--kernel", "my_kernels:f"]
    runs = [subprocess.Popen([*command, name], env=environment()) for name in "aab"]
    assert sorted(run.wait() for run in runs) == [0, 0, 2]
    assert list(load_project(Config((workspace.root / "ops.yaml",))).ops) == ["a", "b"]
