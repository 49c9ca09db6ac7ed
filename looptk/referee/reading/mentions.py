"""What a test's source says of the rest of the project: the files it names, the code it calls."""

import builtins
import posixpath
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase

from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.syntax.trees import Grammar

_MAKES_ITS_OWN_FILE = r"(?i)te?mp_?(?:dir|path|file)|\btmp\b|mkdtemp|write|create|unlink|touch"
_LISTS_A_FOLDER = r"(?i)glob|read_?dir|listdir|iterdir|scandir|walk"
_LOADS_THE_PROJECT = r"""["'](?:[.#~]|@/|.*child_process)"""
_STARTS_A_PROGRAM = {"subprocess", "runpy", "importlib", "child_process"}
_BUILT_INTO_GO_AND_RUST = """
    _ append len make new string int reflect time assert assert_eq assert_ne require vec format
    Some Ok Err String Vec
"""
_FOR_TESTS = {"pytest", "yaml", "tomli", "toml", "jsonschema"}


def strings_in(pieces: Sequence[Code]) -> list[Code]:
    literals = [code for piece in pieces for code in piece.find(Kind.LITERAL)]
    return [code for code in literals if isinstance(code.value, str) and code.value]


def names_file(source: Source, pieces: Sequence[Code], path: str) -> bool:
    """Return whether these pieces of a file name a path, or a folder or a glob that holds it."""
    strings = strings_in(pieces)
    in_strings = {name for code in strings for name in str(code.value).split("/")}
    known_folders = in_strings | set(source.path.split("/"))
    for code in strings:
        folders = _folders_left_unsaid(code, path)
        if folders is None or not set(folders) <= known_folders:
            continue
        if not re.search(_MAKES_ITS_OWN_FILE, source.line(code.line)):
            return True
    return False


def _folders_left_unsaid(string: Code, path: str) -> list[str] | None:
    """Return the start of a path whose end a string spells, or None if it spells none of it."""
    said = [name for name in str(string.value).split("/") if name not in ("", ".", "..")]
    names = path.split("/")
    if not said or not re.search(r"\w", said[0]):
        return None
    end = names[-len(said) :]
    if len(end) == len(said) and all(map(fnmatchcase, end, said)):
        return names[: -len(said)]
    is_its_folder = names[:-1][-len(said) :] == said
    if is_its_folder and re.search(_LISTS_A_FOLDER, string.statement.text):
        return names[: -len(said) - 1]
    return None


def names_from_the_project(source: Source, pieces: Sequence[Code]) -> set[str]:
    """Return the names in these pieces that may stand for the project's own code."""
    used = {name for piece in pieces for name in roots(piece)}
    own = {each.name for each in source.all_definitions if not _is_required(each.code)}
    own |= {name for name, codes in source.assignments.items() if not any(map(_is_required, codes))}
    if source.grammar is Grammar.PYTHON:
        return used - own - _from_python_itself(source)
    if source.grammar in (Grammar.GO, Grammar.RUST):
        return used - own - _from_a_compiled_language(source)
    loads = source.root.find(Kind.IMPORT)
    loads += filter(_is_required, source.root.find(Kind.ASSIGNMENT))
    local = [each for each in loads if re.search(_LOADS_THE_PROJECT, each.text)]
    return used & {word for each in local for word in each.words}


def roots(piece: Code) -> set[str]:
    """Return the variables in some code, and the functions that it calls by a bare name."""
    names = {code.text for code in piece.find(Kind.NAME)}
    names |= {shapes.callee(call).partition(".")[0] for call in piece.find(Kind.CALL)}
    bound = [part for loop in piece.find(Kind.LOOP) for part in loop.parts if part.field == "left"]
    bound += [code for code in piece.walk() if code.field == "alias"]
    return {name for name in names if name.isidentifier()} - {
        word for code in bound for word in code.words
    }


def _is_required(code: Code) -> bool:
    return code.kind is Kind.ASSIGNMENT and bool(re.search(r"\b(?:require|import)\(", code.text))


def _from_python_itself(source: Source) -> set[str]:
    names = {*dir(builtins), "self", "__file__"}
    for statement in source.root.find(Kind.IMPORT):
        module = re.sub(r"^\w+\s+(\w*).*", r"\1", statement.text, flags=re.DOTALL)
        if module in {*sys.stdlib_module_names, *_FOR_TESTS} - _STARTS_A_PROGRAM:
            names |= statement.words
    return names


def _from_a_compiled_language(source: Source) -> set[str]:
    """Return the names that Go or Rust provides, or that a file has from their libraries."""
    names = set(_BUILT_INTO_GO_AND_RUST.split())
    for statement in source.root.find(Kind.IMPORT):
        is_gos = re.search(
            r'"(?:testing|os|io|fmt|[a-z]+/\w+|strings|bytes|errors)"', statement.text
        )
        if is_gos or re.match(r"use (?:std|core)::", statement.text):
            names |= statement.words
    for code in source.root.find(Kind.FUNCTION):
        names.update(shapes.parameters(code))
    return names


def stem(path: str) -> str:
    """Return the name by which a file is known: its folder's, for such as `__init__.py`."""
    folder, name = posixpath.split(path)
    name = name.partition(".")[0]
    if name in ("__init__", "index", "mod", "lib") and folder:
        return posixpath.basename(folder)
    return name


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def is_named_in(text: str, name: str) -> bool:
    """Return whether prose names something, as it is spelled or as separate words."""
    pattern = " ?".join(_words_of(name))
    said = " ".join(_words_of(text))
    return bool(pattern) and bool(re.search(rf"\b{pattern}(?:e?s)?\b", said))


def _words_of(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]
