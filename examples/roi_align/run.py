"""The whole example: generate the rules, verify them, and train with them."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
STEPS = (["-m", "generator", "--strict"], ["-m", "generator", "verify"], ["train.py"])


def main() -> int:
    environment = dict(os.environ)
    checkout = HERE.parent.parent
    if (checkout / "spmd").is_dir():  # so that it runs before spmdgen is installed
        paths = filter(None, (str(checkout), environment.get("PYTHONPATH")))
        environment["PYTHONPATH"] = os.pathsep.join(paths)
    for step in STEPS:
        print("$ python", *step, flush=True)
        if status := subprocess.call(
            [sys.executable, *step], cwd=HERE, env=environment
        ):
            return status
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
