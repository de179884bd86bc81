"""Run the benchmarks, and print the tables of docs/performance.md."""

from __future__ import annotations

import argparse
import importlib

BENCHMARKS = (
    "generation",
    "inference",
    "paddle_stubs",
    "sharding",
    "sharding_jax",
    "verification",
    "discovery",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or BENCHMARKS
    for name in sorted(set(names) - set(BENCHMARKS)):
        parser.error(f"there is no benchmark {name!r}")
    for name in names:
        lines = importlib.import_module(f"benchmarks.{name}").run()
        print(f"## {name.capitalize()}", "", *lines, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
