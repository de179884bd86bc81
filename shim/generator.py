"""Makes ``python -m generator`` work where the package is installed as spmd.generator."""

from spmd.generator.cli import launch

if __name__ == "__main__":
    raise SystemExit(launch())
