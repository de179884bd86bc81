import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def _missing(reason):
    """Skip, except under .ci/run, where a skipped test would hide a hole."""
    if os.environ.get("SPMDGEN_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def require(module):
    if importlib.util.find_spec(module) is None:
        _missing(f"{module} is not installed")
    return importlib.import_module(module)


def require_release(requirement, folder):
    """Install another release of a package into a folder, to put on a process's path."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--retries", "1"]
    command += ["--no-compile", "--target", folder, requirement]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        _missing(f"pip cannot install {requirement}")
    return folder


def require_program(name):
    return shutil.which(name) or _missing(f"{name} is not on the PATH")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        _missing("PaddlePaddle's op files and recorded calls are not in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _own_cache_folder(tmp_path_factory):
    """The generator's record of its last run stays out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPMDGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
