import os
import re
import shlex
import sys

import pytest

from tests.conftest import ROOT, require
from tests.generating.workspace import python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A PATH on which the pages' commands are this checkout's, installed or not."""
    folder = tmp_path_factory.mktemp("bin")
    for name, words in {
        "python": "",
        "spmdgen": "-m generator",
        "pytest": "-m pytest",
    }.items():
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, path, tmp_path):
    for framework in re.findall(
        r"^(?:import|\$ spmdgen audit) (torch|jax|paddle)\b",
        page.read_text(),
        re.MULTILINE,
    ):
        require(framework)
    done = python(ROOT / "tests/page_runner.py", page, cwd=tmp_path, PATH=path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "block", ["```console\n$ echo one\ntwo\n```", "```python\nassert False\n```"]
)
def test_a_wrong_example_fails(block, path, tmp_path):
    (tmp_path / "page.md").write_text(block)
    assert (
        python(ROOT / "tests/page_runner.py", "page.md", cwd=tmp_path).returncode == 1
    )


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    targets = {
        page: {
            (page.parent / link).resolve()
            for link in LINK.findall(re.sub(r"`+[^`]*`+", "", page.read_text()))
        }
        for page in PAGES
    }
    assert not [
        target for found in targets.values() for target in found if not target.exists()
    ]
    assert targets[PAGES[0]] >= set(PAGES[1:])
