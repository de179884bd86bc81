from importlib import import_module

if __name__ == "__main__":
    # Under the name that it ships by, so that a checkout loads no module twice.
    raise SystemExit(import_module("spmd.generator.cli").launch())
