"""Ask the InferMeta functions of Paddle's wheel for an op's output shapes."""

import ctypes
import re
import subprocess
from pathlib import Path

LITERALS = {"true": "Bool 1", "false": "Bool 0"}


class Refused(Exception):
    """The InferMeta function raised."""


class InferMeta:
    def __init__(self, paddle, compiler, folder):
        wheel = Path(paddle.__file__).parent
        built = Path(folder) / "infer_meta.so"
        command = [compiler, "-std=c++17", "-shared", "-fPIC", f"-I{wheel}/include"]
        command += [Path(__file__).with_suffix(".cc"), "-o", built]
        command += [f"-L{wheel}/libs", "-lphi_core", "-lcommon"]
        subprocess.run(command, check=True)
        self._dtypes = paddle.base.core.DataType
        self._ops = ctypes.CDLL(paddle.base.libpaddle.__file__)
        self._shim = ctypes.CDLL(str(built))
        self._shim.describe.restype = self._shim.infer.restype = ctypes.c_char_p

    def has(self, op):
        return self._method(op, "9InferMetaEPN3phi16InferMetaContextE") is not None

    def describe(self, op, part):
        """The types of the op's "argument"s or "output"s, by name."""
        return {name: type_ for kind, name, type_ in self._info(op) if kind == part}

    def shapes(self, op, arguments, counts):
        """A list of shapes per output, each None if it was left unset.

        ``arguments`` go by the wheel's names, with ``(shape, dtype)`` for a tensor.
        ``counts`` says how many tensors to ask of each output.
        """
        types = self.describe(op, "argument")
        words = [
            LITERALS.get(name) or self._words(types[name], arguments[name])
            for kind, name, _ in self._info(op)
            if kind == "parameter"
        ]
        words += [f"outputs {count}" for count in counts]
        function = self._method(op, "9InferMetaEPN3phi16InferMetaContextE")
        reply = self._shim.infer(function, " ".join(words).encode()).decode()
        if reply.startswith("!"):
            raise Refused(reply[1:].strip())
        rows = (tuple(map(int, line.split())) for line in reply.splitlines())
        shapes = (None if row[0] < 0 else row[1:] for row in rows)
        return [[next(shapes) for _ in range(count)] for count in counts]

    def _method(self, op, mangled):
        name = re.sub(r"(?:^|_+)([a-z0-9])", lambda m: m[1].upper(), op) + "Op"
        return getattr(self._ops, f"_ZN6paddle7dialect{len(name)}{name}{mangled}", None)

    def _info(self, op):
        text = self._shim.describe(self._method(op, "9GetOpInfoB5cxx11Ev"))
        return [line.split() for line in text.decode().splitlines()]

    def _words(self, type_, value):
        if "DenseTensor" in type_:
            tensors = (value or []) if "Vector" in type_ or not value else [value]
            described = [f"{self._dtype(d)} {_several(s)}" for s, d in tensors]
            return " ".join([f"inputs {len(tensors)}", *described])
        *array, kind = re.findall(r"(\w+)Attribute", type_)
        if array or kind == "IntArray":
            return f"{kind}{'[]' * len(array)} {_several(value)}"
        if kind == "DataType":
            return f"{kind} {self._dtype(value)}"
        if kind == "Str":
            return f'{kind} "{value}"'
        if kind == "Scalar":
            kind = f"Scalar({'float' if isinstance(value, float) else 'int'})"
        return f"{kind} {value + 0}"  # as a number, if it is a bool

    def _dtype(self, name):
        return int(getattr(self._dtypes, (name or "undefined").upper()))


def _several(values):
    return " ".join(map(str, [len(values), *values]))
