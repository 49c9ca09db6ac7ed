"""The commands that a shell script may run."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from looptk.referee.syntax import fallback, trees
from looptk.referee.syntax.trees import Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_ONLY_PLAIN_WORDS = r"[\w ./:=,@+-]*"
_UNKNOWN_OUTPUT = "$(:)"
"""Stands in a word for what a command substitution prints."""
_DIRNAME_OF_THIS_SCRIPT = r"""(?x)
    (?:\$\(|`) \s* dirname \s+ (?:--\s+)?
    "? \$\{? (?:0|BASH_SOURCE(?:\[0\])?) \}? "?
    \s* [)`]
"""
_TAKES_ONLY_TEXT = r"""(?x)
    : | true | cd | echo | printf | cat | tee | sort | wc | [ef]?grep | sed | g?awk | jq
    | diff | cmp | patch | git | psql | sqlite3 | (?:python|pypy)[\d.]* | node | perl | ruby
"""
_UNESCAPED_LINE_BREAK = r"(?<!\\)(?<!\\\r)\n"
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_STATEMENTS = ("command", "redirected_statement", "pipeline", "variable_assignment")
_QUOTED = ("string", "raw_string", "ansi_c_string", "heredoc_body")


@dataclass
class Script:
    steps: list[list[str] | Script] = field(default_factory=list)
    """In order: the words of a command, or a subshell, in which a `cd` stays."""


def parse(source: str) -> Script:
    """Return every command of a script, whichever branch or function it is in."""
    if re.fullmatch(_ONLY_PLAIN_WORDS, source):
        # Most test commands are, and then the commit hook need not load tree-sitter.
        return Script([source.split()])
    root = trees.parse(Grammar.BASH, source)
    script = _script(root)
    if is_sound(root):
        return script
    return Script([script, Script(list(fallback.shell_commands(source)))])


def without_comments(line: str) -> str:
    """Return a command line without its comments, so that words can be sought in it or added."""
    if "#" not in line or not is_sound(trees.parse(Grammar.BASH, line)):
        return line
    return trees.without_comments(Grammar.BASH, line)


def is_sound(root: Node) -> bool:
    """Return whether the tree can be trusted.

    The grammar sometimes runs two lines into one command without reporting an error, for example
    after a pipeline of three commands.
    """
    if root.has_error:
        return False
    for node in trees.walk(root):
        if node.type == "``":
            return False
        if node.type == "word" and re.search(_UNESCAPED_LINE_BREAK, trees.text(node)):
            return False
        if node.type in ("command", "file_redirect") and _runs_over_a_line_break(node):
            return False
    return True


def _runs_over_a_line_break(node: Node) -> bool:
    return any(re.search(_UNESCAPED_LINE_BREAK, gap) for gap in _gaps(node))


def _gaps(node: Node) -> Iterator[str]:
    """Yield the source between each two of a node's children."""
    source = node.text or b""
    for left, right in itertools.pairwise(node.children):
        gap = source[left.end_byte - node.start_byte : right.start_byte - node.start_byte]
        yield gap.decode(errors="replace")


def _script(root: Node) -> Script:
    whole = Script()
    waiting = [(root, whole)]
    while waiting:
        node, script = waiting.pop()
        if node.type in _SUBSHELLS:
            subshell = Script()
            script.steps.append(subshell)
            script = subshell
        elif node.type == "command":
            script.steps += _readings(_words_of_command(node))
        elif node.type == "array":
            script.steps += _commands_in_array(node)
        elif node.type in _QUOTED and _may_be_a_script(node, root):
            script.steps.append(parse(_value(node)))
        waiting.extend((child, script) for child in reversed(node.children))
    return whole


def _words_of_command(command: Node) -> list[Node]:
    words = trees.parts(command.child_by_field_name("name"))
    words += command.children_by_field_name("argument")
    # In `a >log b`, the grammar gives `b` to the redirection.
    for redirect in _redirects_after(command):
        words += redirect.children_by_field_name("destination")[1:]
        words += redirect.children_by_field_name("argument")
    return words


def _redirects_after(command: Node) -> list[Node]:
    for parent in trees.ancestors(command):
        if parent.type == "redirected_statement":
            return parent.children_by_field_name("redirect")
        is_last = parent.end_byte == command.end_byte
        if not is_last or parent.type not in ("list", "pipeline", "negated_command"):
            break
    return []


def _commands_in_array(array: Node) -> Iterator[list[str]]:
    """Yield each line of an array, which is often a command or a list of scripts to run."""
    for _, words in itertools.groupby(trees.parts(array), trees.line):
        yield from _readings(list(words))


def _readings(words: list[Node]) -> Iterator[list[str]]:
    """Yield a command's words, and then what follows each unquoted `$(…)` in it.

    Nobody knows what that stands for. In a recipe it is one of make's variables, and in
    `$(PYTHON) check.py` or `$(QUIET)./check.sh` what follows it is run.
    """
    values = [_value(word) for word in words]
    yield values
    for index, word in enumerate(words):
        pieces = word.children if word.type == "concatenation" else [word]
        for position, piece in enumerate(pieces):
            if piece.type == "command_substitution" and _value(piece) == _UNKNOWN_OUTPUT:
                rest_of_word = "".join(_value(each) for each in pieces[position + 1 :])
                yield [value for value in (rest_of_word, *values[index + 1 :]) if value]


def _value(word: Node) -> str:
    """Return a word without its quotes and escapes. Variables stay as they are written."""
    text = trees.text(word)
    match word.type:
        case "word":
            return re.sub(r"\\(.)", r"\1", text)
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1].replace(r"\n", "\n")
        case "string":
            pairs = zip(_gaps(word), word.children[1:], strict=True)
            return "".join(gap + _value(piece) for gap, piece in pairs).removesuffix('"')
        case "string_content":
            return re.sub(r'\\([\\"$`])', r"\1", text)
        case "concatenation":
            return "".join(_value(piece) for piece in word.children)
        case "command_substitution":
            is_own_folder = re.fullmatch(_DIRNAME_OF_THIS_SCRIPT, text.strip())
            indent = text.removesuffix(text.lstrip())
            return indent + ("." if is_own_folder else _UNKNOWN_OUTPUT)
    return text


def _may_be_a_script(quoted: Node, root: Node) -> bool:
    """Return whether a heredoc, or a string of several lines, may end up in a shell.

    It may unless it is known not to, for there are many ways: `ssh`, `docker`, `eval`, a pipe.
    """
    text = _value(quoted)
    if quoted.type != "heredoc_body" and "\n" not in text:
        return False
    if text.lstrip().startswith("#!"):
        return True
    statement = _statement_of(quoted)
    if statement is None or not _takes_only_text(statement, quoted):
        return True
    if statement.type != "variable_assignment":
        return False
    return not _is_only_printed(trees.field_text(statement, "name"), root)


def _statement_of(node: Node) -> Node | None:
    """Return the outermost command, pipeline or assignment that holds a node."""
    statements = [parent for parent in trees.ancestors(node) if parent.type in _STATEMENTS]
    return statements[-1] if statements else None


def _takes_only_text(statement: Node, quoted: Node) -> bool:
    """Return whether a statement neither runs the quoted text nor saves it as a script."""
    for node in trees.walk(statement):
        is_inside = quoted.start_byte <= node.start_byte < quoted.end_byte
        if node.type == "command_name":
            takes_text = re.fullmatch(_TAKES_ONLY_TEXT, posixpath.basename(trees.text(node)))
            # One further inside, as in "Usage: $(basename $0)", only helps to write the text.
            helps_to_write = is_inside and node.start_byte > quoted.start_byte
            if not takes_text and not helps_to_write:
                return False
        elif node.type in ("word", "string", "raw_string") and not is_inside:
            if _value(node).endswith(("sh", ".bats")):
                return False
    return True


def _is_only_printed(variable: str, root: Node) -> bool:
    """Return whether every use of a variable hands it to a program that takes only text."""
    for use in trees.find(root, "simple_expansion", "expansion"):
        if variable not in trees.tokens([use]):
            continue
        statement = _statement_of(use)
        if statement is None or statement.type == "variable_assignment":
            return False
        if not _takes_only_text(statement, use):
            return False
    return True
