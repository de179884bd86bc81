"""Draw the ops of the discovery benchmark: ``python -m benchmarks.discovery_draw SEED [OP...]``.

The draw in use is kept in discovery_ops.txt, so that it does not shift as ops are added.
"""

from __future__ import annotations

import argparse
import math
import random
from collections import defaultdict
from collections.abc import Collection

from generated.registry import REGISTRY
from spmd.op import op_of

ONE_IN, FEWEST = 5, 60


def draw(seed: int, spent: Collection[str] = ()) -> list[tuple[str, str]]:
    """One forward op in five of each file or folder of spmd/rules, rounded up."""
    families = defaultdict(list)
    for name, entry in sorted(REGISTRY.entries.items()):
        if entry.kind == "forward" and name not in spent:
            body, _ = op_of(REGISTRY.get_rule(name)).bound
            families[body.__module__.split(".")[2]].append(name)
    rng = random.Random(seed)
    drawn = [
        (family, name)
        for family, names in sorted(families.items())
        for name in sorted(rng.sample(names, math.ceil(len(names) / ONE_IN)))
    ]
    every = {(family, name) for family, names in families.items() for name in names}
    rest = sorted(every.difference(drawn))
    return sorted(drawn + rng.sample(rest, max(FEWEST - len(drawn), 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("spent", nargs="*", help="ops that discovery was developed on")
    args = parser.parse_args()
    for family, name in draw(args.seed, args.spent):
        print(family, name)
