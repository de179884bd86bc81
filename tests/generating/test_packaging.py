"""Install the project in each way, without a network, and use it as a user would."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.conftest import ROOT, require, require_program

from .workspace import ROWS_ONLY, op

USE = """
import generated, spmd
x = spmd.TensorSpec((4, 6), spmd.Mesh((2,)), (0, -1))
assert list(generated.REGISTRY.entries) == ["mine"]
assert generated.get_rule("mine")(x).outputs == (x,)
assert spmd.get_rule("matmul")(x, x, transpose_y=True).outputs[0].shape == (4, 4)
print(spmd.__file__)
"""


def run(*command, cwd=None):
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *requirement):
    """A new environment, which borrows pip and the dependencies from this one."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "zz_borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
    pip = (folder / "bin/python", "-m", "pip", "install", "--ignore-installed")
    run(*pip, "--no-compile", *offline, *requirement)
    return folder / "bin"


def build(source, kind):
    run(sys.executable, "-m", "hatchling", "build", "-t", kind, cwd=source)
    return next(source.glob("dist/*.whl" if kind == "wheel" else "dist/*.tar.gz"))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, in a repository of its own."""
    require("hatchling")
    require("pip")
    copy = tmp_path_factory.mktemp("source") / "spmdgen"
    ignore = shutil.ignore_patterns(".*", "__pycache__", "dist", "tests", "venv")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=ignore)
    git = (
        require_program("git"),
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.com",
    )
    for command in ("init", "add .", "commit --no-gpg-sign -m Copy"):
        run(*git, *command.split(), cwd=copy)
    return copy


@pytest.mark.parametrize("way", ["wheel", "sdist", "git", "editable"])
def test_an_install_generates_in_a_folder_with_only_an_ops_yaml(source, tmp_path, way):
    if way in ("wheel", "sdist"):
        requirement = [build(source, way)]
    elif way == "git":
        requirement = [f"git+{source.as_uri()}"]
    else:
        requirement = ["--editable", source]
    programs = install(tmp_path / "env", *requirement)

    project = tmp_path / "project"
    project.mkdir()
    (project / "ops.yaml").write_text(op("mine"))
    run(programs / "python", "-m", "generator", "--strict", cwd=project)
    run(programs / "spmdgen", "--check", cwd=project)
    (project / "ops.yaml").write_text(op("mine") + op("relu", rule=None))
    assert "1 from the catalogue" in run(
        programs / "spmdgen", "list", "--catalogue", cwd=project
    )
    home = source if way == "editable" else tmp_path / "env"
    assert run(programs / "python", "-c", USE, cwd=project).startswith(str(home))


@pytest.mark.parametrize("way", ["clone", "sdist"])
def test_a_source_tree_works_uninstalled(source, tmp_path, way):
    if way == "clone":
        run("git", "clone", "-c", "core.symlinks=false", source, tmp_path / "tree")
    else:
        shutil.unpack_archive(build(source, "sdist"), tmp_path)
    (tree,) = tmp_path.iterdir()
    assert not any(path.is_symlink() for path in tree.rglob("*"))
    script = "import spmd; print(spmd.get_rule('relu').op.name, spmd.__file__)"
    assert run(sys.executable, "-c", script, cwd=tree).startswith(f"relu {tree}")
    (tree / "mine.yaml").write_text(op("mine"))
    flags = ("--strict", "--ops", "mine.yaml", "--out", "mine")
    assert "written" in run(sys.executable, "-m", "generator", *flags, cwd=tree)
    assert "relu" in run(sys.executable, "-m", "generator", "explain", "relu", cwd=tree)


@pytest.mark.parametrize("first", ["generated", "spmd.generated"])
def test_a_checkout_runs_each_file_once(first):
    script = f"""
import {first}, runpy, spmd, sys, generated
from generated.stubs.relu import relu
assert spmd.get_rule("relu") is generated.get_rule("relu") is relu
sys.argv = ["generator", "explain", "relu"]
try:
    runpy.run_module("generator", run_name="__main__")
except SystemExit as stop:
    assert not stop.code
del sys.modules["generator"]  # the way in for python -m, which holds only the version
modules = {{m for m in sys.modules.values() if getattr(m, "__file__", None)}}
assert len(modules) == len({{m.__file__ for m in modules}})
"""
    run(sys.executable, "-c", script, cwd=ROOT)


def test_the_wheel_claims_two_top_level_names(source):
    names = zipfile.ZipFile(build(source, "wheel")).namelist()
    top = {name.partition("/")[0] for name in names if ".dist-info" not in name}
    assert top == {"spmd", "generator.py"}
    assert {"spmd/py.typed", "spmd/ops.yaml", "spmd/backward.yaml"} <= set(names)


SCAN_SAMPLES = """
from spmd.verify import call, floats, samples

@samples("scan", kernel=lambda x: x.cumsum(-1) ** 2)
def calls():
    yield call(floats(4, 6))
    yield call(floats(3, 4, 5))
"""
SCAN_BODY = """
from spmd import notation, rule

@rule("Scan")
def scan(x, /):
    return notation("...k->...k", whole="k")
"""
USE_SCAN = """
import spmd, sys
x = spmd.TensorSpec((4, 6), spmd.Mesh((2, 2)), (0, 1))
assert spmd.get_rule("scan")(x).outputs[0].dims == ((0,), ())
# As a stub does whose body has moved, search every file of the catalogue.
assert spmd.runtime.body.find_shipped("Nowhere") is None
assert not [name for name in sys.modules if name.endswith(("_samples", "numpy"))]
print(spmd.__file__)
"""


def test_an_op_added_in_the_checkout_works_once_installed(source, tmp_path):
    """The op is not Paddle's, and a family of the catalogue has its name."""
    unbuilt = shutil.ignore_patterns("dist")
    tree = shutil.copytree(source, tmp_path / "tree", ignore=unbuilt)
    spmdgen = sys.executable, "-m", "generator"
    with open(tree / "ops.yaml", "a") as entries:
        entries.write(op("scan", rule="Scan"))
    started = re.findall("started (.*)", run(*spmdgen, "new", "scan", cwd=tree))
    assert started == ["spmd/rules/scan_op.py", "spmd/rules/scan_op_samples.py"]
    for file, text in zip(started, (SCAN_BODY, SCAN_SAMPLES)):
        (tree / file).write_text(text)
    run(*spmdgen, "--strict", cwd=tree)

    programs = install(tmp_path / "env", build(tree, "wheel"))
    shutil.rmtree(tree)
    home = run(programs / "python", "-c", USE_SCAN, cwd=tmp_path)
    assert home.startswith(str(tmp_path / "env"))
    script = "import spmd, spmd.verify as v; print(v.verify(spmd.get_rule('scan')))"
    assert "scan: sound" in run(programs / "python", "-c", script, cwd=tmp_path)


def test_a_users_package_generates_in_its_own_build(source, tmp_path):
    """Follows the recipe in the manual, so that the two cannot drift apart."""
    programs = install(tmp_path / "env", build(source, "wheel"))
    page = (ROOT / "docs/generating.md").read_text(encoding="utf-8")
    recipe = page.partition("## In your package's build")[2]
    project = tmp_path / "project"
    (project / "shop/rules").mkdir(parents=True)
    for name, text in re.findall(r'```\w+ title="(.+?)"\n(.*?)```', recipe, re.DOTALL):
        (project / name).write_text(text)
    (project / "shop/__init__.py").touch()
    (project / ".gitignore").write_text("sharding/\n")
    (project / "ops.yaml").write_text(op("mine", rule="Mine"))
    (project / "shop/rules/mine.py").write_text(ROWS_ONLY.format("Mine", "x"))

    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    run(programs / "python", "-m", "pip", "install", *offline, project)
    shutil.rmtree(project)
    script = USE.replace("import generated,", "import shop.sharding as generated,")
    run(programs / "python", "-c", script, cwd=tmp_path)
