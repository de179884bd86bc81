"""A user's project in a temporary folder, and the YAML to fill it with."""

import importlib.util
import itertools
import os
import subprocess
import sys
from typing import NamedTuple

from spmd.generator.cli import main
from tests.conftest import ROOT

UNARY = "ElementwiseUnaryInferSpmd"
ROWS_ONLY = """\
from spmd import notation, rule

@rule("{}")
def rows_only({}):
    return notation("ij->ij", shard="i")
"""
_numbers = itertools.count()


def op(name, args="Tensor x", rule=UNARY, output="Tensor(out)", extra=""):
    text = f"- op : {name}\n  args : ({args})\n  output : {output}\n"
    if rule:
        text += f"  infer_meta :\n    spmd_rule : {rule}\n"
    return f"{text}  {extra}\n"


def gradient(name, rule="ElementwiseUnaryGradInferSpmd"):
    forward = f"forward : {name} (Tensor x) -> Tensor(out)"
    text = op(f"{name}_grad", "Tensor out_grad", rule, "Tensor(x_grad)", forward)
    return text.replace("- op", "- backward_op", 1)


def paddle_flags(shared, mode):
    """The flags that load Paddle's dygraph or static set."""
    folder, prefixes = shared / "paddle/yaml", ("", "fused_", f"inconsistent/{mode}_")
    return [
        word
        for kind in ("ops", "backward")
        for word in (f"--{kind}", *(f"{folder}/{p}{kind}.yaml" for p in prefixes))
    ]


def snapshot(folder):
    """The contents of every file below a folder, but for Python's caches."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def environment(**variables):
    own = {"PYTHONPATH": str(ROOT), "SPMDGEN_STRICT": "0"}
    return {**os.environ, **own, **variables}


def python(*args, cwd=None, **variables):
    """Run Python in a process of its own, with the checkout on its path."""
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        check=False,
    )


class Run(NamedTuple):
    status: int
    out: str
    err: str


class Workspace:
    def __init__(self, root, capsys):
        self.root = root
        self.out = root / "generated"
        self._capsys = capsys

    def write(self, path, *texts):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(texts), encoding="utf-8")
        return file

    def run(self, *args, status=0):
        self._capsys.readouterr()
        run = Run(main(list(map(str, args))), *self._capsys.readouterr())
        assert run.status == status, run.out + run.err
        return run

    def generate(self, *ops):
        self.write("ops.yaml", *ops)
        return self.run()

    def load(self, out="generated"):
        """Import the output under a fresh name, as a new process would see it."""
        name = f"generated_{next(_numbers)}"
        file = self.root / out / "__init__.py"
        spec = importlib.util.spec_from_file_location(name, file)
        package = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
        return package
