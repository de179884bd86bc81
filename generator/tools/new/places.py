"""Where ``new`` puts an op's files. In spmdgen's own checkout they join the catalogue."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...bodies import SAMPLES_SUFFIX, SHIPPED_RULES
from ...config import DEFAULTS, Config
from ...targets.python_syntax import module_name

_IN_CHECKOUT = Path("spmd/rules")


def with_catalogue_folder(config: Config) -> Config:
    """Give the top-level YAML the rules folder that the wheel ships."""
    is_catalogue = config.ops == DEFAULTS.ops and _is_shipped(_IN_CHECKOUT)
    if config.rules is None and is_catalogue:
        return replace(config, rules=_IN_CHECKOUT)
    return config


def file_stem(op: str, folder: Path) -> str:
    """The name of the op's files. A family of the catalogue may have the op's own."""
    stem = module_name(op)
    body = folder / f"{stem}.py"
    is_taken = body.exists() or (folder / stem).is_dir()
    if _is_shipped(folder) and (is_taken or body.name.endswith(SAMPLES_SUFFIX)):
        return f"{stem}_op"
    return stem


def _is_shipped(folder: Path) -> bool:
    return folder.resolve() == SHIPPED_RULES.resolve()
