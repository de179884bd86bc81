"""Print as JSON what a user can see of spmdgen: python observe.py PART...

It runs in a copy of a stored project, under whichever spmdgen Python finds. Commit 6395f73
wrote the generated package and the lint baseline in stored/, and recorded.json is what this
printed under it. Commit 7d86b2c did the same for stored_7d86b2c/ and recorded_7d86b2c.json.
None of them is ever made again with later code.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
import runpy
import sys

from spmd.generator.cli import main

COMMANDS = ("generate", "list", "new", "verify", "explain", "diff", "lint", "audit")
MODULES = ("", ".verify", ".testing", ".paddle", ".op", ".terms")
# Users never build these types, and test_release.py passes notation each parameter.
OPAQUE = {"Notation", "Piece", "Placed", "Report", "Result", "notation"}


def printed(function, *args):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        return function(*args), out.getvalue()


def program(file="program.py"):
    sys.path.insert(0, ".")
    return printed(runpy.run_path, file)[1].splitlines()


def jax_program():
    return program("jax_program.py")


def commands():
    def run(line, key, *varying):
        status, out = printed(main, [*line.split(), "--json"])
        objects = {
            " ".join(str(item[name]) for name in key.split()): {
                name: "varies" if name in varying else value
                for name, value in item.items()
            }
            for item in json.loads(out)
        }
        return {"status": status, "count": len(objects), "objects": objects}

    return {
        "list": run("list", "op"),
        "lint": run("lint", "code op", "message"),
        "baseline": run("lint --baseline lint.json", "code op"),
        "diff": run("diff . --fail-on-loss", "op"),
        "verify": run(
            "verify --jobs 1 --limit 10 --seed 1 --timeout 60",
            "op",
            *("placements", "reason", "misses", "missed", "notes", "explored"),
        ),
    }


def flags():
    helps = {name: printed(main, [name, "--help"])[1] for name in COMMANDS}
    return {
        name: dict.fromkeys(
            sorted(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)), True
        )
        for name, text in helps.items()
    }


def names():
    return {f"spmd{module}": _exports(f"spmd{module}") for module in MODULES}


def torch_names():
    return _exports("spmd.torch")


def _exports(name):
    module = importlib.import_module(name)
    return {item: _parameters(item, getattr(module, item)) for item in module.__all__}


def _parameters(name, value):
    """Each with its position, or with "keyword" if that cannot matter."""
    is_error = isinstance(value, type) and issubclass(value, Exception)
    if name in OPAQUE or is_error or not callable(value):
        return {}
    return {
        item.name: "keyword" if item.kind is item.KEYWORD_ONLY else position
        for position, item in enumerate(inspect.signature(value).parameters.values())
    }


if __name__ == "__main__":
    print(json.dumps({part: globals()[part]() for part in sys.argv[1:]}, indent=1))
