"""Any valid name and any default string gives code that compiles and means the same."""

import ast
import builtins
import inspect
import json
import keyword
import math

import black
from hypothesis import given, settings
from hypothesis import strategies as st

from spmd import Mesh, TensorSpec
from spmd.core.signature import python_name
from spmd.generator.config import Config
from spmd.generator.diagnostics import Diagnostics
from spmd.generator.model import Default
from spmd.generator.project import bind_project
from spmd.generator.reader import Source, read_ops
from spmd.generator.reader.defaults import TYPES, format_default
from spmd.generator.targets import python as target
from spmd.generator.targets.python_syntax import MODULE_GLOBALS, module_name
from tests.conftest import ROOT

from .workspace import op, python

AWKWARD = sorted(
    MODULE_GLOBALS
    | {"sum", "tuple", "abs", "abs_", "Abs", "ABS", "lambda", "None", "on", "OP_", "l"}
    | {"registry", "stubs", "tests", "get_rule", "spmd", "conftest", "test_x", "con"}
    | {
        "__init__",
        "__file__",
        "__getattr__",
        "__debug__",
        "Init_",
        "_",
        "self",
        "A" * 200,
    }
)
NAMES = st.sampled_from([*AWKWARD, *keyword.kwlist, *dir(builtins)]) | st.from_regex(
    r"[A-Za-z_][A-Za-z0-9_]{0,90}", fullmatch=True
)
TEXT = st.text() | st.text("\"'\\\n{}%# ,")
DEFAULTS = st.one_of(
    st.tuples(st.just("str"), TEXT),
    st.tuples(st.just("str[]"), st.lists(TEXT, max_size=3).map(tuple)),
    st.tuples(st.just("double"), st.floats(allow_nan=False)),
    st.tuples(
        st.just("int[]"), st.lists(st.integers(-999, 999), max_size=30).map(tuple)
    ),
)


def test_awkward_names_work_and_pass_the_linters(workspace):
    attributes = ", ".join(f"int {name} = 1" for name in AWKWARD)
    tail = "int[] a = {1}, float b = -INFINITY, Place p = CPUPlace(), int required"
    workspace.generate(
        *(op(name, f"Tensor x, {tail}") for name in AWKWARD),
        op("shadowed", f"Tensor x, {attributes}, {tail}"),
        op("nothing", "", "Missing", output=""),
    )
    get_rule = workspace.load().get_rule
    x = TensorSpec((4,), Mesh((2,)), (0,))
    for name in (*AWKWARD, "shadowed"):
        assert get_rule(name)(x, required=1).outputs == (x,)
        assert inspect.signature(get_rule(name)).parameters["b"].default == -math.inf
    stubs = [path.name.lower() for path in workspace.out.glob("stubs/*.py")]
    assert len(set(stubs)) == len(AWKWARD) + 3

    for command in (
        "ruff check --isolated generated",
        "ruff check --isolated --select E4,E7,E9,F generated",
        "mypy --strict --follow-imports=silent generated",
        "pytest -q -k binding --ignore generated/tests/test_nothing.py generated",
    ):
        run = python("-m", *command.split(), MYPYPATH=str(ROOT))
        assert run.returncode == 0, run.stdout + run.stderr


@settings(derandomize=True, database=None, max_examples=300)
@given(st.lists(st.text("aA_0op", min_size=1, max_size=5) | NAMES, unique=True))
def test_no_two_ops_share_a_module(names):
    assert len({module_name(name).lower() for name in names}) == len(names)


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(
    NAMES,
    st.lists(
        st.tuples(NAMES, DEFAULTS), max_size=4, unique_by=lambda a: python_name(a[0])
    ),
)
def test_generated_code_compiles_and_keeps_the_defaults(name, attributes):
    args = ", ".join(
        f"{type_} {arg} = {format_default(Default(value), TYPES[type_])}"
        for arg, (type_, value) in attributes
    )
    entry = {"op": name, "args": f"({args})", "output": "Tensor"}
    data = json.dumps([entry | {"infer_meta": {"spmd_rule": "R"}}], ensure_ascii=False)
    diagnostics = Diagnostics()
    ops = read_ops([Source("ops.yaml", data.encode(), "forward")], diagnostics)
    assert diagnostics.items == []

    output = target.build(bind_project(Config(()), ops, None, diagnostics))
    files = output.files
    for path in (path for path in files if path.endswith(".py")):
        compile(files[path], path, "exec")
    stub = black.format_str(files[f"stubs/{module_name(name)}.py"], mode=black.Mode())
    path = f"stubs/{module_name(name)}.py"
    assert output.formatter(path, files[path]) == stub
    function, namespace = ast.parse(stub).body[-1].name, {}
    exec(stub, namespace)  # noqa: S102
    parameters = inspect.signature(namespace[function]).parameters
    assert [(p.name, p.default) for p in parameters.values()] == [
        (python_name(arg), value) for arg, (_, value) in attributes
    ]
