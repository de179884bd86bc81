import json

import pytest

from tests.conftest import require
from tests.generating.workspace import python


@pytest.fixture(scope="session")
def audit():
    """Run ``audit paddle --json`` in a folder, and give its reports by name."""
    require("paddle")

    def run(folder, *args, status):
        done = python("-m", "generator", "audit", "paddle", "--json", *args, cwd=folder)
        assert done.returncode == status, done.stderr
        return {report["op"]: report for report in json.loads(done.stdout)}

    return run
