"""Finds and renders the files that ship with looptk."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.errors import FileError

if TYPE_CHECKING:
    from jinja2 import Environment

OVERRIDES = ".looptk/templates"
"""Where a project keeps its own versions of the templates."""


def shipped(name: str) -> Path:
    """Return the path of a file under `templates/` or `hooks/`.

    Those are inside the package when it is installed, and beside it in a checkout.
    """
    package = Path(__file__).parent
    if (package / "templates").is_dir():
        return package / name
    return package.parent / name


def render(name: str, overrides: dict[str, str] | None = None, /, **values: object) -> str:
    """Fill a template in. Values are only ever inserted, never evaluated."""
    import jinja2

    own = overrides or {}
    advice = "Fix the template, or delete it to use looptk's own."
    try:
        return _environment(tuple(own.items())).get_template(name).render(**values)
    except jinja2.TemplateError as error:
        line = getattr(error, "lineno", None)
        raise FileError(f"{OVERRIDES}/{name}", line, f"{error.message}. {advice}") from None
    except Exception as error:  # an expression in a template can raise anything
        if name in own:
            error.add_note(f"It happened while filling in {OVERRIDES}/{name}. {advice}")
        raise


def compile_ahead(name: str) -> None:
    """Have one of looptk's own templates ready for `render`."""
    _environment(()).get_template(name)


@lru_cache(maxsize=2)
def _environment(overrides: tuple[tuple[str, str], ...]) -> "Environment":
    import jinja2
    import jinja2.sandbox

    loaders = [jinja2.DictLoader(dict(overrides)), jinja2.FileSystemLoader(shipped("templates"))]
    environment = jinja2.sandbox.SandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    return environment


def fenced(text: str) -> str:
    """Return `text` as a Markdown code block that it cannot close."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{text.rstrip()}\n{fence}"
