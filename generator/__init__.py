"""The generator behind ``python -m generator``. Its interface is the command line."""

__version__ = "0.1.0"
