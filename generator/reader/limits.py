"""Limits on input, far above real use. docs/yaml.md states them."""

FILE_BYTES = 8 * 2**20  # also bounds the text that a file's aliases repeat
OPS = 20_000
NODES = 1_000_000  # keys, values and collections in a file, with aliases expanded
NESTING = 32  # of YAML collections, and of operators in a default
FIELD_CHARACTERS = 20_000
ARGUMENTS = 255  # of one op, and as many outputs
NAME_CHARACTERS = 200  # a name may become part of a file's name
PROBLEMS = 1_000  # errors and warnings in a file
SYNTAX_ERRORS = 50  # each one restarts the YAML parser

TOO_DEEP = f"nesting is over the limit of {NESTING} levels"
