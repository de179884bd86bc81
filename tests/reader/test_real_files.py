"""PaddlePaddle's op files, through the reader and the JSON Schema."""

import json
import re

import jsonschema
import pytest
import yaml

from spmd.generator.diagnostics import Diagnostics
from spmd.generator.reader import keys, load_source, read_ops
from tests.conftest import ROOT

from .support import CLEAN, edited

SCHEMA = json.loads((ROOT / "generator/ops.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
SETS = {  # prefixes; entries, those with a rule, rule names, and warnings
    "main": ([""], (816, 93, 73, 0)),
    "dygraph": (["", "fused_", "inconsistent/dygraph_"], (975, 123, 86, 0)),
    "static": (["", "fused_", "inconsistent/static_"], (1043, 134, 94, 1)),
    "legacy": (["legacy/static_"], (140, 4, 4, 1)),
    "sparse": (["sparse_"], (96, 0, 0, 0)),
    "strings": (["strings_"], (4, 0, 0, 0)),
}


@pytest.mark.parametrize("name", SETS)
def test_each_set_loads(shared, name):
    prefixes, counts = SETS[name]
    diagnostics = Diagnostics()
    sources = [
        load_source(path, kind, diagnostics)
        for kind, file in (("forward", "ops.yaml"), ("backward", "backward.yaml"))
        for prefix in prefixes
        if (path := shared / "paddle/yaml" / f"{prefix}{file}").exists()
    ]
    ops = read_ops(sources, diagnostics)
    rules = [op.rule.text for op in ops.values() if op.rule]
    assert not diagnostics.failed
    assert (len(ops), len(rules), len(set(rules)), len(diagnostics.items)) == counts
    lines = {source.name: source.data.decode().split("\n") for source in sources}
    for op in ops.values():
        for item in (op, *op.args, *(op.forward.args if op.forward else ())):
            line = lines[item.place.file][item.place.line - 1]
            assert re.match(r"\w+", line[item.place.column - 1 :])[0] == item.name


def test_the_schema_accepts_the_real_files(shared):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    files = [*(shared / "paddle/yaml").rglob("*.yaml"), *ROOT.glob("[ob]*.yaml")]
    assert len(files) >= 13
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    for file in files:
        VALIDATOR.validate(yaml.load(file.read_bytes(), loader))


@pytest.mark.parametrize(
    "old, new",
    [
        ("spmd_rule", "spmd_rul"),
        ("    spmd_rule", "  spmd_rule"),
        ("PoolInferSpmd", ""),
        ("op : abs", "op : my-op"),
        ("  args : (Tensor x)\n", ""),
        ("(Tensor x)", "(Tensor x"),
    ],
)
def test_the_schema_rejects_mistakes(old, new):
    assert VALIDATOR.is_valid(yaml.safe_load(CLEAN))
    assert not VALIDATOR.is_valid(yaml.safe_load(edited(old, new)))


@pytest.mark.parametrize("section", keys.READ)
def test_the_schema_and_the_reader_know_the_same_keys(section):
    schema = SCHEMA["items"]["properties"][section] if section else SCHEMA["items"]
    [ignored] = schema["patternProperties"]
    assert set(schema["properties"]) == set(keys.READ[section])
    assert set(re.findall(r"\w+", ignored)) == set(keys.IGNORED[section])
