"""What the programs in_torch, in_jax and in_paddle share.

    python -m tests.sharding.in_torch FOLDER [--sample N] [--only TEXT]

Each process runs every check, and writes what each gave to FOLDER/RANK.json.
"""

import argparse
import functools
import json
import re
import traceback
from pathlib import Path


def options(sample):
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, default=sample, help="runs a case on 2x2")
    parser.add_argument("--only", default="", help="run the checks whose names match")
    return parser.parse_args()


def run_checks(checks, options, rank):
    report = {}
    for name, check in checks.items():
        if re.search(options.only, name):
            try:
                report[name] = {"value": check()}
            except Exception:  # noqa: BLE001 (the check's own test reports it)
                report[name] = {"error": traceback.format_exc()}
                traceback.print_exc()  # the ranks may now be out of step, and abort
    Path(options.folder, f"{rank}.json").write_text(json.dumps(report))


def checks_in(module, *args):
    """The functions named check_..., which assert."""
    return {
        name: functools.partial(function, *args)
        for name, function in vars(module).items()
        if name.startswith("check_")
    }
