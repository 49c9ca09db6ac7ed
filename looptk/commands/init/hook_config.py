"""Adds hooks to pre-commit's YAML or takes them out, and changes as little else as it can."""

import contextlib
import io
import json
import os
import re
import textwrap
from collections.abc import Collection
from typing import Any

from looptk.errors import FileError
from looptk.referee.commit_hooks.pre_commit_config import CONFIG
from looptk.schema import load_yaml

_REPOS_KEY = r"(?m)^repos:"
_EMPTY_REPOS = r"(?m)^repos: *\[ *\]"
_REPOS_BLOCK = r"""(?mx)
    ^ repos: .* \n
    (?:
        (?: (?: \# .* )? \n )*    # any comments and blank lines,
        [ -] .* \n                # as long as a line of the list follows
    )*
"""
_INDENT_OF_AN_ITEM = r"(?m)^( *)-"


def extended(data: bytes, entry: str, defaults: dict[str, list[str]]) -> bytes:
    """Return the configuration with `entry` last in `repos`, and the defaults that it lacks."""
    document = load_yaml(data, CONFIG) or {}
    if not isinstance(document, dict) or not isinstance(document.get("repos") or [], list):
        problem = "must have a list under `repos:`. Fix it and run `looptk init` again."
        raise FileError(CONFIG, None, problem)
    settings = {key: value for key, value in defaults.items() if key not in document}
    old_repos = document.get("repos") or []
    new_repos = load_yaml(entry.encode(), CONFIG)
    changes = {**settings, "repos": [*old_repos, *new_repos]}

    spliced = _spliced(data, entry, settings)
    with contextlib.suppress(FileError):
        if _comparable(load_yaml(spliced, CONFIG)) == _comparable({**document, **changes}):
            return spliced
    return _rewritten(document, changes)


def reduced(data: bytes, ids: Collection[str], settings: Collection[str]) -> bytes:
    """Return the configuration without these hooks and these settings."""
    document = load_yaml(data, CONFIG)
    starts = [document.lc.key(key) for key in settings]
    for key in settings:
        del document[key]
    repos = document["repos"]
    for number, repo in reversed(list(enumerate(repos))):
        hooks = repo["hooks"]
        unwanted = [position for position, hook in enumerate(hooks) if hook["id"] in ids]
        if unwanted and len(unwanted) == len(hooks):
            starts.append(repos.lc.item(number))
            del repos[number]
            continue
        starts += [hooks.lc.item(position) for position in unwanted]
        for position in reversed(unwanted):
            del hooks[position]

    spliced = _without_blocks(data, [line for line, _ in starts])
    if not repos:
        spliced = re.sub(_REPOS_KEY.encode(), b"repos: []", spliced)
    with contextlib.suppress(FileError):
        if _comparable(load_yaml(spliced, CONFIG)) == _comparable(document):
            return spliced
    return _rewritten(document, {})


def _without_blocks(data: bytes, first_lines: list[int]) -> bytes:
    """Take out each of these lines, with those under it that are indented further."""
    lines = data.splitlines(keepends=True)
    for start in sorted(first_lines, reverse=True):
        deeper = b" " * (len(lines[start]) - len(lines[start].lstrip()) + 1)
        end = start + 1
        while end < len(lines) and lines[end].startswith(deeper):
            end += 1
        del lines[start:end]
    return b"".join(lines)


def _comparable(document: object) -> str:
    return json.dumps(document, sort_keys=True, default=str)


def _spliced(data: bytes, entry: str, settings: dict[str, list[str]]) -> bytes:
    """Insert lines, so that every other byte stays as its author wrote it."""
    newline = "\r\n" if b"\r\n" in data else "\n"
    text = os.fsdecode(data).replace("\r\n", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    text = re.sub(_EMPTY_REPOS, "repos:", text)
    if not re.search(_REPOS_KEY, text):
        text += "repos:\n"

    block = re.search(_REPOS_BLOCK, text)
    assert block
    first_item = re.search(_INDENT_OF_AN_ITEM, block[0])
    indent = first_item[1] if first_item else "  "
    new_lines = textwrap.indent(entry, indent)
    for key, values in settings.items():
        new_lines += f"{key}: [{', '.join(values)}]\n"
    text = text[: block.end()] + new_lines + text[block.end() :]
    return os.fsencode(text.replace("\n", newline))


def _rewritten(document: dict[str, Any], changes: dict[str, Any]) -> bytes:
    """Write the whole document again, for a layout that takes no new lines, such as flow style.

    Comments survive, but spacing may not.
    """
    from ruamel.yaml import YAML

    document.update(changes)
    out = io.BytesIO()
    YAML().dump(document, out)
    return out.getvalue()
