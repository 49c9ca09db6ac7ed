"""Refuses a file that no longer parses.

A grammar may be older than the code. So a refusal takes the word of the language's own tool, and
without that it is a doubt.
"""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable
from typing import NamedTuple

from looptk.process.supervisor import NOT_RUNNABLE
from looptk.referee.checks.work import Check, Work
from looptk.referee.edited import Edited
from looptk.referee.reading import source
from looptk.referee.results import Doubt, Objection
from looptk.referee.syntax import python, rust, trees
from looptk.referee.syntax.trees import Grammar
from looptk.text import one_line

_RULE = "syntax"
_NOT_MEANT_TO_PARSE = r"(?i)template|\{\{|\{%|invalid|malformed|broken|(?:^|/)bad"
_JSON_STRING = r'"(?:\\.|[^"\\\n])*"'
_JSON_WITH_COMMENTS = r"(?:[jt]sconfig[^/]*|devcontainer|\.eslintrc|\.vscode/[^/]*)\.json$"
_NO_VERDICT = 3
_ASK_TYPESCRIPT = f"""
    let ts; try {{ ts = require("typescript") }} catch {{ process.exit({_NO_VERDICT}) }}
    const name = process.argv[1], text = require("fs").readFileSync(name, "utf8");
    process.exit(ts.createSourceFile(name, text, 99).parseDiagnostics.length ? 1 : 0)
"""
_TOOLS = {
    Grammar.BASH: "bash -n {}",
    Grammar.GO: "gofmt -e {} > /dev/null",
    Grammar.JAVASCRIPT: "node --check {0} || node --input-type=module --check < {0}",
    Grammar.RUST: "rustfmt --version || exit 3; rustfmt --edition 2024 < {0} || rustfmt < {0}",
}


class _Error(NamedTuple):
    line: int | None
    text: str
    is_certain: bool = True


class Parsing(Check):
    def look_at(self, work: Work) -> Iterable[Objection | Doubt]:
        for file in work.files:
            if source.is_source(file.path) and len(file.new) > source.LARGEST:
                yield Doubt("unread", "is too large for the checks to read", file.path)
            elif not re.search(_NOT_MEANT_TO_PARSE, file.path):
                yield from _judge(file, work)


def _judge(file: Edited, work: Work) -> Iterable[Objection | Doubt]:
    error = _error_in(file.path, file.new) if file.new.strip() else None
    if not error or (file.old and _error_in(file.path, file.old)):
        return
    is_broken = error.is_certain or _is_broken_to_its_own_tool(file, work)
    if is_broken:
        place = f"{file.path}:{error.line}" if error.line else file.path
        summary = f"{place} does not parse: {one_line(error.text, 100)} (rule: {_RULE}). Fix it."
        yield Objection(_RULE, summary, path=file.path)
    elif is_broken is None:
        text = "looptk cannot parse this, so it may be broken, and the checks may have misread it"
        yield Doubt("unread", text, file.path, error.line)


def _error_in(path: str, text: str) -> _Error | None:
    grammar = trees.grammar_for(path)
    if grammar is Grammar.PYTHON:
        return _in_python(text)
    if not grammar:
        return _in_data(path, text)
    root = trees.parse(grammar, text + "\n")
    if not root.has_error:
        return None
    first = root
    while damaged := [child for child in first.children if child.has_error]:
        first = damaged[0]
    is_unbalanced = grammar is Grammar.RUST and not rust.parse(text).is_sound
    return _Error(trees.line(first), "there is a syntax error", is_unbalanced)


def _in_python(text: str) -> _Error | None:
    try:
        python.parse_strictly(text)
    except (SyntaxError, ValueError, RecursionError) as error:
        import libcst  # late, because it is slow to import. It knows the newest syntax.

        try:
            libcst.parse_module(text)
        except (libcst.ParserSyntaxError, libcst.CSTValidationError, RecursionError):
            return _Error(getattr(error, "lineno", None), str(error), is_certain=False)
    return None


def _is_plain_json(path: str, text: str) -> bool:
    has_comments = re.search(r"//|/\*", re.sub(_JSON_STRING, "", text))
    return not has_comments and not re.search(_JSON_WITH_COMMENTS, path)


def _in_data(path: str, text: str) -> _Error | None:
    extension = posixpath.splitext(path)[1]
    try:
        if extension == ".json" and _is_plain_json(path, text):
            json.loads(text)
        elif extension == ".toml":
            tomllib.loads(text)
        elif extension in (".yaml", ".yml"):
            return _in_yaml(text)
    except (ValueError, RecursionError) as error:
        is_a_template = re.search(_NOT_MEANT_TO_PARSE, text)
        return None if is_a_template else _Error(getattr(error, "lineno", None), str(error))
    return None


def _in_yaml(text: str) -> _Error | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        list(YAML(typ="safe", pure=True).parse(text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        if not re.search(r"\{\{|\{%|<%", text):
            return _Error(mark.line + 1 if mark else None, str(getattr(error, "problem", error)))
    return None


def _is_broken_to_its_own_tool(file: Edited, work: Work) -> bool | None:
    """Return None if no tool can say."""
    grammar = trees.grammar_for(file.path)
    path = shlex.quote(f"./{file.path}")
    is_not_plain = re.search(r"@flow|</?[A-Za-z][\w.]*[ />]|(?m:^\s*@\w)", file.new)
    if grammar is Grammar.PYTHON:
        interpreter = shlex.quote(work.subject.python or "python3")
        ask = "import ast, sys; ast.parse(open(sys.argv[1], 'rb').read())"
        line = f"{interpreter} -c {shlex.quote(ask)} {path}"
    elif grammar in _TOOLS and not (grammar is Grammar.JAVASCRIPT and is_not_plain):
        line = _TOOLS[grammar].format(path)
    else:
        line = f"node -e {shlex.quote(_ASK_TYPESCRIPT)} {path}"
    status = work.shell(line).status
    if status in (_NO_VERDICT, *NOT_RUNNABLE):
        return None
    return status != 0
