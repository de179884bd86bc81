"""Fuzz the YAML reader: only located errors may come out, and what parses must print.

python -m benchmarks.fuzz_yaml 1000000 --seed 0
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from random import Random

from spmd.generator.diagnostics import Diagnostics, render
from spmd.generator.model import Type
from spmd.generator.reader import Source, read_ops
from spmd.generator.reader.defaults import DATA_TYPES, TYPES
from spmd.generator.reader.scanner import ParseError, Scanner
from spmd.generator.reader.signatures import (
    ParsedArgument,
    format_args,
    format_outputs,
    parse_forward,
)

NAMES = (
    "x",
    "y",
    "out",
    "lambda",
    "lambda_",
    "in",
    "on",
    "null",
    "Tensor",
    "_",
    "true",
)
NUMBERS = (
    *("0", "1", "7", "63", "64", "010", "0x1F", "0b11", "10000L", "1.", ".5f", "1e-6f"),
    *("1e308", "5e-324", "true", "false", "INT64_MAX", "INT64_MIN", "INFINITY"),
)
OPERATORS = ("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^")
STRING_PIECES = (
    "a",
    " ",
    ",",
    ")",
    "}",
    "é",
    "\\n",
    '\\"',
    "\\\\",
    "\\x41",
    "\\0",
    "'",
)
SPLINTERS = (
    *"()[]{},=\"'\\@:#&*!|>?%-~. \t\n\r\0\x1b\x85\xa0\u2028\ufeff\ufffd²٣😀",
    *(
        "->",
        "::",
        ": ",
        " #",
        "\n- ",
        "\n  ",
        "\n---\n",
        "\n...\n",
        "\n=======\n",
        "<<: ",
    ),
    *("&a ", "*a", "!!set ", "!%ff ", "%YAML 9", "%TAG ", "\\U00110000", "\\ud800"),
    *("\\UFFFFFFFF", "9" * 5000, "(" * 40, "[" * 40, "spmd_rule", "optional", "~"),
)
FILE = """\
- &a
  op : {name}
  args : {args}
  output : {outputs}
  optional : [x, out]
  infer_meta : &b
    func : F
    spmd_rule : Rule
  kernel : {{func: f, param: [x, y]}}
  backward : f_grad
- <<: *a
  op: "merged"
  optional : x,
    out
- backward_op : f_grad
  forward : >-
    {name} {args}
    -> {outputs}
  args : '(Tensor out_grad)'
  output : Tensor(x_grad)
  infer_meta : *b
  invoke : f(x)
"""


def run(count: int, seed: int = 0) -> list[str]:
    """Try ``count`` inputs, and describe each one that the reader mishandles."""
    random, failures = Random(seed), []
    for number in range(count):
        make, check = TARGETS[number % len(TARGETS)]
        text = make(random)
        for _ in range(random.choice((0, 1, 1, 2, 4))):
            text = _mutate(random, text)
        try:
            check(text)
        except Exception as error:  # noqa: BLE001 (any escape is a find)
            failures.append(f"{error!r} from {text!r}")
    return failures


def random_signature(random: Random) -> str:
    return f"f {_args(random)} -> {_outputs(random)}"


def check_signature(text: str) -> bool:
    """Whether the text parses. If it does, so must its printed form, to the same."""
    scanner = Scanner(text)
    try:
        call = parse_forward(scanner)
    except ParseError as error:
        scanner.problems.append(error)
    for problem in scanner.problems:
        assert 0 <= problem.offset <= len(text), "an error lies outside the text"
    if scanner.problems:
        return False
    again = Scanner(f"f{format_args(call.args)} -> {format_outputs(call.outputs)}")
    twin = parse_forward(again)
    assert not again.problems, again.problems
    assert _meaning(twin.args + twin.outputs) == _meaning(call.args + call.outputs)
    return True


def check_file(text: str) -> None:
    encoding = "utf-16" if len(text) % 7 == 0 else "utf-8"
    data = text.encode(encoding, "surrogatepass")
    if len(text) % 11 == 0:
        data = data[:-1].replace(b"\xc3", b"")
    diagnostics = Diagnostics()
    ops = read_ops([Source("ops.yaml", data, "forward")], diagnostics)
    lines = len(re.findall("[\r\n]", text)) + 1
    for item in diagnostics.items:
        assert item.place and 1 <= item.place.line <= lines and item.place.column >= 1
        assert all(line.isprintable() for line in render(item).split("\n"))
        assert render(item, github=True).isprintable()
    assert all(name.isidentifier() for name in ops)


def _meaning(items: list[ParsedArgument]) -> list[object]:
    return [(item.name, item.type, repr(item.default)) for item in items]


def _random_default(random: Random) -> str:
    type_ = random.choice(list(TYPES.values()))
    return f"f({type_.spelling} a = {_value(random, type_)}) ->"


def _random_file(random: Random) -> str:
    args = "(Tensor x, " + _args(random)[1:].replace(
        " ", "\n     ", random.randrange(3)
    )
    return FILE.format(name=random.choice(NAMES), args=args, outputs=_outputs(random))


def _args(random: Random) -> str:
    args = []
    for name in random.sample(NAMES[1:], random.randrange(4)):
        type_ = random.choice(list(TYPES.values()))
        has_default = type_.base != "Tensor" and random.random() < 0.6
        default = f" = {_value(random, type_)}" if has_default else ""
        args.append(f"{type_.spelling} {name}{default}")
    return f"({', '.join(args)})"


def _outputs(random: Random) -> str:
    forms = ("Tensor", "Tensor(a)", "Tensor[] (b) {n ? f(x, 1):2}", "Tensor(c@Sparse)")
    return ", ".join(random.sample(forms, random.randrange(4)))


def _value(random: Random, type_: Type) -> str:
    if type_.is_list:
        element = Type(type_.spelling, type_.base)
        items = (_value(random, element) for _ in range(random.randrange(3)))
        return "{" + ", ".join(items) + "}"
    if type_.base == "str":
        return '"' + "".join(random.choices(STRING_PIECES, k=random.randrange(4))) + '"'
    if type_.base == "DataType":
        return f"DataType::{random.choice(DATA_TYPES)}"
    if type_.base == "Place":
        return random.choice(("{}", "CPUPlace()"))
    return _expression(random)


def _expression(random: Random) -> str:
    draw = random.random()
    if draw < 0.6:
        return random.choice(NUMBERS)
    if draw < 0.75:
        return f"{random.choice('-+~')}({_expression(random)})"
    return f"{_expression(random)} {random.choice(OPERATORS)} {_expression(random)}"


def _mutate(random: Random, text: str) -> str:
    start = random.randrange(len(text) + 1)
    end = start + random.choice((0, 0, 1, 1, 3, 20))
    elsewhere = random.randrange(len(text) + 1)
    splinter, copied = random.choice(SPLINTERS), text[elsewhere : elsewhere + 30]
    return text[:start] + random.choice((splinter, splinter, copied, "")) + text[end:]


TARGETS: tuple[tuple[Callable[[Random], str], Callable[[str], object]], ...] = (
    *[(random_signature, check_signature), (_random_default, check_signature)] * 2,
    (_random_file, check_file),
)


def main() -> int:
    parser = argparse.ArgumentParser(description="Fuzz the YAML reader.")
    parser.add_argument("count", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    failures = run(args.count, args.seed)
    print(*failures, f"{args.count:,} inputs, {len(failures)} failures", sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    raise SystemExit(main())
