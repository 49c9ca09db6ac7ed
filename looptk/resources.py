"""Finds and renders the files that ship with looptk."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.errors import FileError

if TYPE_CHECKING:
    from jinja2 import Environment

OVERRIDES = ".looptk/templates"


def shipped(name: str) -> Path:
    """A path under `templates/` or `hooks/`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "templates").is_dir() else package.parent) / name


def render(name: str, overrides: dict[str, str] | None = None, /, **values: object) -> str:
    """Fill a template in. Values are only ever inserted, never evaluated."""
    import jinja2

    try:
        return _environment(tuple((overrides or {}).items())).get_template(name).render(**values)
    except jinja2.TemplateError as error:
        problem = f"{error.message}. Mend the template, or delete it to use looptk's own."
        raise FileError(f"{OVERRIDES}/{name}", getattr(error, "lineno", None), problem) from None


@lru_cache(maxsize=2)
def _environment(overrides: tuple[tuple[str, str], ...]) -> "Environment":
    import jinja2
    import jinja2.sandbox

    loader = jinja2.ChoiceLoader(
        [jinja2.DictLoader(dict(overrides)), jinja2.FileSystemLoader(shipped("templates"))]
    )
    environment = jinja2.sandbox.SandboxedEnvironment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    return environment


def fenced(text: str) -> str:
    """A Markdown code block that `text` cannot close."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{text.rstrip()}\n{fence}"
