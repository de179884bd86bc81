"""Take an op from its YAML and its Python body to a C++ library that Paddle loads."""

import argparse
import importlib.util
import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

GENERATE = [
    "python -m generator --strict",
    "python -m generator --target paddle-cpp --out cpp --bodies generated",
]
BUILD = (
    "g++ -std=c++17 -shared -fPIC -I$P/include -I$P/include/third_party -I$PYTHON_INCLUDE"
    " {} cpp/bodies.cc -o rules.so -L$P/libs -Wl,-rpath,$P/libs -lphi_core -lcommon"
)
STEPS = {
    "roi_align": [BUILD.format("cpp/rules.cc"), "python cpp/test_roi_align_rule.py -v"],
    "custom_op": [BUILD.format("rms_norm.cc"), "python two_ranks.py"],
}

here = Path(__file__).resolve().parent
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("example", choices=STEPS)
example = parser.parse_args().example
paddle = importlib.util.find_spec("paddle")
if paddle is None or paddle.origin is None:
    parser.error("this needs Paddle: pip install paddlepaddle")

folders = {
    "$PYTHON_INCLUDE": sysconfig.get_path("include"),
    "$P": str(Path(paddle.origin).parent),
}
# The example's generated package, the checkout, and the launcher of local processes.
paths = [here / example, here.parent.parent, here.parent / "block"]
inherited = filter(None, [os.environ.get("PYTHONPATH")])
os.environ["PYTHONPATH"] = os.pathsep.join([*map(str, paths), *inherited])
os.environ["SPMD_RULE_LIBRARY"] = "rules.so"
for step in GENERATE + STEPS[example]:
    print("$", step, flush=True)
    for name, folder in folders.items():
        step = step.replace(name, shlex.quote(folder))
    program, *words = shlex.split(step)
    program = sys.executable if program == "python" else program
    if status := subprocess.call([program, *words], cwd=here / example):
        raise SystemExit(status)
