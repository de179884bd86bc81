import json
import os
from pathlib import Path

import pytest

from tests.conftest import ROOT, require
from tests.generating.workspace import python

EXAMPLE = ROOT / "examples/roi_align"
PROJECTS = {"ours": Path(__file__).parent / "project", "example": EXAMPLE}


def run_workers(folder):
    for name, project in PROJECTS.items():
        done = python("-m", "generator", "--out", folder / name, cwd=project)
        assert done.returncode == 0, done.stderr
    (folder / "rendezvous").unlink(missing_ok=True)  # a failed run's
    path = os.pathsep.join(map(str, (ROOT, folder, EXAMPLE)))
    done = python("-m", f"{__package__}.workers", folder, PYTHONPATH=path)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="session")
def ranks(tmp_path_factory):
    """What a case gave on each of the four ranks. All cases share one process group."""
    require("torch")
    base = tmp_path_factory.getbasetemp()
    # xdist's workers share one run, which the first of them makes.
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "ranks"
    files = [folder / f"{rank}.json" for rank in range(4)]
    with require("filelock").FileLock(f"{folder}.lock"):  # torch depends on it
        if not all(file.exists() for file in files):
            run_workers(folder)
    reports = [json.loads(file.read_text()) for file in files]

    def values(case):
        for report in reports:
            assert "error" not in report[case], report[case]["error"]
        return [report[case]["value"] for report in reports]

    return values
