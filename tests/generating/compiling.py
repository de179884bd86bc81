"""Build C++ against the installed Paddle."""

import importlib.util
import subprocess
from pathlib import Path

from tests.conftest import require, require_program


def compile_with_paddle(*args, cwd=None):
    compiler = require_program("g++")
    # Finding the wheel is enough here, and importing it takes seconds.
    spec = importlib.util.find_spec("paddle") or require("paddle")
    wheel = Path(spec.origin).parent
    libraries = [
        f"-L{wheel}/libs",
        f"-Wl,-rpath,{wheel}/libs",
        "-lphi_core",
        "-lcommon",
    ]
    command = [compiler, "-std=c++17", f"-I{wheel}/include", *args, *libraries]
    run = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
