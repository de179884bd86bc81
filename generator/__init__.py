"""The generator behind ``python -m generator``. Its interface is the command line."""
