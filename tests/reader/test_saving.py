"""However a file is saved or laid out, it holds the same ops."""

import codecs

import pytest

from .support import CLEAN, edited, entry, read, read_clean

pytestmark = pytest.mark.usefixtures("each_loader")

POOL, ABS = CLEAN.split("\n\n")
VARIANTS = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be")},
    **{name: CLEAN.encode(name) for name in ("utf-32", "utf-32-le", "utf-32-be")},
    "utf-16-be with a mark": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-8 comment": "# 池化 \x85 \u2028 op: é\n" + CLEAN,
    "cp1252 comment": ("# café…\n" + CLEAN).encode("cp1252"),
    "gbk comment": edited("pool\n", "pool # 池化算子\n").encode("gbk"),
    "joined files": f"\ufeff{POOL}\n\ufeff{ABS}",
    "ctrl-z": CLEAN + "\x1a",
    "no last newline": CLEAN.rstrip(),
    "tight": CLEAN.replace(" : ", ": ").replace(", ", ",").replace(" = ", "="),
    "loose": CLEAN.replace("(", " ( ").replace("[]", " [ ] ").replace("\n", "  \n"),
    "tabs": CLEAN.replace(" : ", "\t:\t").replace("\n", "\t\n\t# note\n"),
    "indented": "".join(f"  {line}\n" for line in CLEAN.splitlines()),
    "wrapped": CLEAN.replace(", ", ",\n      "),
    "block scalars": edited("(Tensor x)", ">\n    (Tensor\n    x)"),
    "quoted": edited("(Tensor x)", "'(Tensor x)'").replace("Unary", '"Unary"'),
    "trailing comma": edited("(Tensor x)", "(Tensor x,)"),
    "list of optionals": edited("mask, rest", "[rest, mask]"),
    "flow": edited("\n    spmd_rule : Unary", " {spmd_rule: Unary}"),
    "document marks": f"%YAML 1.1\n---\n{CLEAN}...\n",
    "several documents": f"---\n{POOL}\n---\n{ABS}---\n",
    "other order": f"{ABS}{POOL}",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_gives_the_same_ops(name):
    assert list(read_clean(VARIANTS[name]).items()) == list(read_clean(CLEAN).items())


def test_the_clean_file_is_read_in_full():
    pool = read_clean(CLEAN)["pool"]
    assert str(pool.to_runtime()) == (
        "pool(Tensor x, Tensor? mask, float scale, str mode) -> Tensor out, Tensor[]? rest"
    )
    assert (pool.rule.text, pool.backward.text) == ("PoolInferSpmd", "pool_grad")


def test_anchors_and_merge_keys():
    ops = read_clean(
        "- &a {op: a, args: &x (Tensor x), output: Tensor, infer_meta: {spmd_rule: R}}\n"
        "- {op: b, <<: *a}\n"
        "- {op: c, args: *x, output: }\n"
    )
    assert ops["a"].args == ops["b"].args == ops["c"].args
    assert (ops["b"].rule.text, ops["c"].outputs) == ("R", ())


@pytest.mark.parametrize("name", ["on", "no", "null", "true", "lambda", "sum", "abs_"])
def test_special_words_are_names(name):
    op = read_clean(entry(name, f"(Tensor {name})") + f"  optional : {name}\n")[name]
    assert (op.args[0].name, op.args[0].optional) == (name, True)


@pytest.mark.parametrize(
    "args",
    [
        "(Tensor a,\n\n      int axis)",
        "|\n    (Tensor a,\n     int axis)",
        '&s "(int axis)"',
    ],
)
def test_places_follow_wrapping_and_quoting(args):
    text = entry(args=args)
    place = read_clean(text)["f"].args[-1].place
    assert text.split("\n")[place.line - 1][place.column - 1 :].startswith("axis")


def test_a_tab_in_a_string_is_kept():
    op = read_clean(entry(args="'(str s = \"a\tb\")'"))["f"]
    assert op.args[0].default.value == "a\tb"


def test_a_string_in_an_unknown_encoding_is_not_guessed():
    _, [problem] = read(entry(args='(str s = "café")').encode("cp1252"))
    assert str(problem).startswith("ops.yaml:2:23: error:")
    assert "save the file as UTF-8" in problem.message


def test_an_empty_file_is_pointed_out():
    ops, [problem] = read("# nothing yet\n")
    assert (ops, problem.severity) == ({}, "warning")
