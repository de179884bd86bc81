import json
import os

import pytest

from tests.conftest import ROOT, require
from tests.generating.workspace import python


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """What each check gave on each rank of a framework. All checks share its processes."""
    base = tmp_path_factory.getbasetemp()
    # xdist's workers share one run, which the first of them makes.
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def read(framework):
        folder = base / f"sharded-{framework}"
        with require("filelock").FileLock(f"{folder}.lock"):
            if not folder.exists():
                folder.mkdir()
                done = python("-m", f"tests.sharding.in_{framework}", folder, cwd=ROOT)
                if done.returncode:
                    (folder / "failed").write_text(done.stderr)
        assert not (folder / "failed").exists(), (folder / "failed").read_text()
        return [json.loads(file.read_text()) for file in folder.glob("*.json")]

    return read
