"""Generate the block's rules, verify them, and train with them in one framework."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

here = Path(__file__).resolve().parent
parser = argparse.ArgumentParser(prog="python examples/block", description=__doc__)
parser.add_argument("framework", choices=["torch", "jax", "paddle"])
framework = parser.parse_args().framework

# With the checkout on the path, this runs before spmdgen is installed.
paths = [str(here.parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
os.environ["PYTHONPATH"] = os.pathsep.join(paths)
for step in "-m generator --strict", "-m generator verify", f"train_{framework}.py":
    print("$ python", step, flush=True)
    if status := subprocess.call([sys.executable, *step.split()], cwd=here):
        raise SystemExit(status)
