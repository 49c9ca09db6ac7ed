"""What a door does with an error that nobody expected: it writes a file, and names it."""

import contextlib
import logging
import os
import platform
import re
import sys
import tempfile
import time
import traceback
from importlib import metadata
from pathlib import Path

from looptk import __version__, log
from looptk.errors import explained
from looptk.registry import plugin_behind
from looptk.text import one_line

_logger = logging.getLogger(__name__)


def facts(error: BaseException) -> dict[str, str | None]:
    """Write the report, and return the `--json` object: `error` and `error_file`.

    An OSError of looptk's own, such as a full disk, needs no report and has no file.
    """
    plugin = plugin_behind(error)
    if isinstance(error, OSError) and not plugin:
        _logger.info("the system refused", exc_info=error)
        return {"error": explained(error)}
    _logger.error("unexpected error: %r", error)
    where = f" in the plugin {plugin}" if plugin else ""
    summary = one_line(f"{type(error).__name__}: {error}", 300).rstrip(".")
    sentences = [f"An unexpected error occurred{where}: {summary}."]
    sentences += getattr(error, "__notes__", ())
    file = _write(_report(error))
    if file:
        sentences.append(f"The versions and the traceback are in {file}")
    else:
        sentences.append("No file could be written for its traceback.")
    return {"error": "\n".join(sentences), "error_file": file}


def _write(report: str) -> str | None:
    """Save the report beside the log, or else in the temp folder, and return its path."""
    prefix = time.strftime("looptk-error-%Y%m%d-%H%M%S-")
    folders: list[Path | None] = [log.folder(), None]
    for folder in folders:
        with contextlib.suppress(OSError):
            descriptor, path = tempfile.mkstemp(".log", prefix, folder)
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(report)
            return path
    return None


def _report(error: BaseException) -> str:
    lines = [
        f"command: {sys.argv[0]} {log.own_command(sys.argv[1:])}",
        f"looptk {__version__}",
        f"Python {platform.python_version()} ({sys.executable})",
        platform.platform(),
        _git_version(),
        *_library_versions(),
        "",
        "".join(traceback.format_exception(error)),
    ]
    return "\n".join(lines)


def _git_version() -> str:
    try:
        return str(log.run(["git", "--version"], capture_output=True, text=True).stdout).strip()
    except OSError as error:
        return f"git cannot be run: {error}"


def _library_versions() -> list[str]:
    """Return a line for each installed dependency, and for each package that offers a plugin."""
    names = set()
    with contextlib.suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires("looptk") or ():
            names.add(re.split(r"[^\w.-]", requirement)[0])
    for package in metadata.distributions():
        if any(entry.group.startswith("looptk.") for entry in package.entry_points):
            names.add(package.name)
    lines = []
    for name in sorted(names):
        with contextlib.suppress(metadata.PackageNotFoundError):
            lines.append(f"{name} {metadata.version(name)}")
    return lines
