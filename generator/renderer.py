"""Render a target's templates, the user's before the shipped ones."""

from __future__ import annotations

from pathlib import Path

import jinja2

from .diagnostics import Diagnostic, InputError, suggest
from .model import Location

SHIPPED_TEMPLATES = Path(__file__).parent.parent / "templates"


class Templates:
    """A user's template may lie in a folder named for the target, or directly in theirs."""

    def __init__(self, target: str, overrides: Path | None) -> None:
        if overrides and not overrides.is_dir():
            raise InputError.at(None, f"there is no templates folder '{overrides}'")
        own = [overrides / target, overrides] if overrides else []
        self._folders = [*own, SHIPPED_TEMPLATES / target]
        first = jinja2.FileSystemLoader(self._folders, encoding="utf-8-sig")
        shipped = jinja2.FileSystemLoader(self._folders[-1])
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(
                [first, jinja2.PrefixLoader({"shipped": shipped})]
            ),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            optimized=False,  # folding constants costs more than it saves here
        )

    def render(self, name: str, /, **context: object) -> str:
        try:
            return self._environment.get_template(name).render(context)
        except jinja2.TemplateSyntaxError as error:
            place = Location(error.filename or name, error.lineno)
            raise InputError.at(place, str(error.message)) from None
        except RecursionError as error:
            message = f"this template uses itself: the original is 'shipped/{name}'"
            raise InputError.at(self._place(name, error), message) from None
        except jinja2.TemplateNotFound as error:
            message = f"there is no template '{error.name}'"
            raise InputError.at(self._place(name, error), message) from None
        except Exception as error:  # a user's template can raise anything
            raise InputError.at(self._place(name, error), str(error)) from error

    def unused(self) -> list[Diagnostic]:
        """A warning for each file of the user's that would be passed over in silence."""
        files = [file for own in self._folders[:-1] for file in sorted(own.glob("*.*"))]
        if not files:
            return []
        shipped = sorted(file.name for file in SHIPPED_TEMPLATES.glob("*/*.jinja"))
        loaded = {
            Path(t.filename or "") for t in (self._environment.cache or {}).values()
        }
        warnings = []
        for file in files:
            is_meant = (
                file.suffix in (".jinja", ".j2") or f"{file.name}.jinja" in shipped
            )
            if is_meant and file.name not in shipped and file not in loaded:
                message = f"this replaces no template{suggest(file.name, shipped)}"
                warnings.append(Diagnostic("warning", Location(str(file)), message))
        return warnings

    def _place(self, name: str, error: Exception) -> Location:
        """Jinja rewrites tracebacks so that their frames name the template's lines."""
        import traceback

        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename.endswith(".jinja"):
                return Location(frame.filename, frame.lineno or 1)
        paths = (folder / name for folder in self._folders)
        return Location(str(next((path for path in paths if path.exists()), name)))
