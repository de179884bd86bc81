"""A project's own formatter leaves the output alone, whichever it is."""

import os
import random
import re

import pytest

from tests.conftest import ROOT, require, require_release

from .workspace import op, python, snapshot

TYPES = ["Tensor", "Tensor[]", "int", "float", "str", "IntArray", "DataType", "str[]"]


def awkward_ops(count, seed=0):
    """Signatures whose lines end at every width near the limit."""
    rng = random.Random(seed)

    def word(longest):
        return "n" * rng.randint(1, longest)

    def argument(number):
        type_ = rng.choice(TYPES)
        default = {
            "float": "1e30",
            "str": f'"{word(70)}"',
            "IntArray": "{" + ", ".join(["10"] * rng.randint(0, 18)) + "}",
            "str[]": "{" + ", ".join([f'"{word(60)}"'] * rng.randint(0, 2)) + "}",
        }.get(type_)
        name = f"{word(rng.choice([6, 6, 20, 70]))}{number}"
        return f"{type_} {name}" + (f" = {default}" if default else "")

    for number in range(count):
        name = f"{word(rng.choice([8, 30, 80]))}{number}"
        args = ", ".join(["Tensor x", *map(argument, range(rng.randint(0, 5)))])
        rule = f"R{word(rng.choice([20, 90]))}"
        attrs = f"  spmd_attrs: {{{word(70)}: null}}" * (number % 3 == 0)
        yield op(name, args, rule, extra=attrs)
        yield f"- backward_op: {name}_grad\n  forward: {name}\n"
        yield f"  infer_meta: {{spmd_rule: {rule}}}\n"


@pytest.fixture
def generated(workspace):
    workspace.generate(*awkward_ops(40))
    return workspace.out


def test_ruff_and_black_change_nothing(generated):
    require("ruff")
    for folder in (generated, ROOT / "generated"):
        done = python(
            "-m", "ruff", "format", "--isolated", "--no-cache", "--diff", folder
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_both_ends_of_blacks_range_give_the_same_bytes(generated, tmp_path_factory):
    oldest = re.search(r'"black>=([\d.]+)', (ROOT / "pyproject.toml").read_text())[1]
    old = require_release(f"black=={oldest}", tmp_path_factory.mktemp("black"))
    path = os.pathsep.join(map(str, (old, ROOT)))
    assert oldest in python("-m", "black", "--version", PYTHONPATH=path).stdout
    done = python("-m", "generator", "--out", "old", PYTHONPATH=path)
    assert snapshot(generated.parent / "old") == snapshot(generated), done.stderr
    # Next year's style is this year's preview.
    done = python("-m", "black", "--preview", "--check", "--diff", "-W1", generated)
    assert done.returncode == 0, done.stdout
