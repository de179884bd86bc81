"""Imports run one way. docs/architecture.md has the picture."""

import ast
import graphlib
import importlib.util
import sys

import pytest

from tests.conftest import ROOT

CORE = ["spmd.core"]
ENTRY = [*CORE, "=spmd.engine"]  # "=" allows a module, and none inside it
ADAPTER = [*ENTRY, "=spmd", "spmd.op", "spmd.sharding"]
RUNTIME = [*ENTRY, "spmd.op", "spmd.registry", "spmd.runtime", "spmd.terms"]

# What each part may import of the project, besides itself.
ALLOWED = {
    "spmd.core": [],
    "spmd._checkout": [],
    "spmd.engine": CORE,
    "spmd.registry": CORE,
    "spmd.terms": ENTRY,
    "spmd.runtime": RUNTIME,
    "spmd.op": RUNTIME,
    "spmd.rules": ["=spmd", "spmd.terms"],
    "samples": [
        "=spmd",
        "spmd.core.signature",
        "spmd.rules",
        "spmd.simulator",
        "spmd.verify",
    ],
    "spmd.sharding": ADAPTER,
    "spmd.torch": ADAPTER,
    "spmd.jax": ADAPTER,
    "spmd.paddle": [*ADAPTER, "spmd.runtime.arguments", "spmd.terms"],
    "spmd.simulator": RUNTIME,
    "spmd.variations": [*RUNTIME, "spmd.simulator"],
    "spmd.verify": [*RUNTIME, "=spmd", "spmd.simulator", "spmd.variations"],
    "spmd.discover": [
        *RUNTIME,
        "=spmd",
        "spmd.generated",
        "spmd.rules",
        "spmd.simulator",
        "spmd.variations",
        "spmd.verify",
    ],
    "spmd.testing": [*RUNTIME, "spmd.simulator", "spmd.verify"],
    "=spmd": [*RUNTIME, "spmd._checkout"],
    "generator.tools": [
        *RUNTIME,
        "spmd.simulator",
        *(
            "=spmd",
            "spmd.torch.schema",
            "spmd.discover",
            "spmd.generated",
            "spmd.paddle",
            "spmd.verify",
        ),
        "generator",
    ],
    "generator.targets.paddle_tests": [
        *CORE,
        "generator",
        "spmd.paddle.cpp.resharding",
        "spmd.simulator.errors",
        "spmd.verify",
    ],
    "generator": [
        *CORE,
        "=spmd",
        "generator.targets.paddle_tests",
        "spmd.registry",
        "spmd.runtime.binding",
    ],
}
STANDARD_LIBRARY_ONLY = [
    "core",
    "engine",
    "op",
    "registry",
    "rules",
    "runtime",
    "terms",
]
READ_TABLES = ["engine"]
FILES = sorted(f for top in ("spmd", "generator") for f in (ROOT / top).rglob("*.py"))


def is_in(module, part):
    return f"={module}" == part or f"{module}.".startswith(f"{part}.")


def part_of(module):
    if is_in(module, "spmd.rules") and module.endswith("_samples"):
        return "samples"
    return next((part for part in ALLOWED if is_in(module, part)), module)


def imports(file):
    """Every module that the file's statements name, and the file's own name."""
    parts = file.relative_to(ROOT).with_suffix("").parts
    found = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            written = "." * node.level + (node.module or "")
            base = importlib.util.resolve_name(written, ".".join(parts[:-1]))
            for alias in node.names:
                path = ROOT.joinpath(*base.split("."), alias.name)
                is_module = path.is_dir() or path.with_suffix(".py").is_file()
                is_exported = alias.name in getattr(
                    sys.modules.get(base), "__all__", ()
                )
                found.add(f"{base}.{alias.name}" if is_module > is_exported else base)
    return ".".join(parts).removesuffix(".__init__"), found


@pytest.fixture(scope="module")
def edges():
    importlib.import_module("spmd")
    return [(name, other) for name, found in map(imports, FILES) for other in found]


def test_each_part_imports_only_those_below_it(edges):
    wrong = [
        f"{name} imports {other}"
        for name, other in edges
        if other.partition(".")[0] in ("spmd", "generator")
        and part_of(other) != part_of(name)
        and not any(is_in(other, part) for part in ALLOWED[part_of(name)])
    ]
    assert wrong == []


def test_the_runtime_needs_only_the_standard_library(edges):
    known = {*sys.stdlib_module_names, "spmd", "typing_extensions"}  # the last for mypy
    wrong = [
        f"{name} imports {other}"
        for name, other in edges
        if any(is_in(name, f"spmd.{part}") for part in STANDARD_LIBRARY_ONLY)
        and part_of(name) != "samples"
        and other.partition(".")[0] not in known
    ]
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle(edges):
    """Imports in functions and under TYPE_CHECKING count: a reader has to follow them too."""
    graph = graphlib.TopologicalSorter()
    for name, other in edges:
        if other != name:
            graph.add(name, other)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_only_the_engine_reads_a_calls_table_and_factor_map():
    outside = [*FILES, *(ROOT / "benchmarks").rglob("*.py")]
    wrong = [
        f"{file.relative_to(ROOT)}:{node.lineno} reads .{node.attr}"
        for file in outside
        if not any(file.is_relative_to(ROOT / "spmd" / part) for part in READ_TABLES)
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in ("table", "factor_map")
    ]
    assert wrong == [], "BoundCall has a named query for each of these"
