"""Finds the files that a command line runs, as opposed to those that it only reads."""

import enum
import itertools
import json
import posixpath
import re
from dataclasses import dataclass, field

from looptk.referee.runners.protocol import Reader
from looptk.referee.syntax import make, shell, trees

_WRAPPER = r"""(?x)
    env | exec | time | nice | timeout | xvfb-run
    | uv | uvx | poetry | pdm | hatch | pipenv | run | npx
    | if | then | else | do | while | ! | \{   # words only where the grammar could not read them
    | \w+=.* | -.* | \d+\w?                    # a wrapper's own arguments
"""
_INTERPRETER = r"""(?x)
    (?:ba|da|z)?sh | source | \.
    | (?:python|pypy)[\d.]* | coverage | node | tsx | ts-node | deno | ruby | perl
"""
_CONFIG_OPTION = r"""(?x)
    -c | -r | -f
    | --(?:config|config-file|rcfile|require|import|loader|ignore-path|baseline|project)
"""
_HAVE_NO_CONFIG_OPTION = ("test", "[", "grep", "rm", "cp")
_CHECK_SYNTAX_WITH_C = ("prettier", "node", "ruby", "perl")
_TAKES_A_VALUE = r"-[a-z]*o|-[WXr]|--(?:require|import|loader)"
_VARIABLE_FOLDER = r"^\$\(?[^/]*\)?/"

_TOOLING = r"(?:^|/)(?:scripts?|tools|ci|\.ci|hack)/"
_CHECKING = r"""(?ix)
    (?:^|[/_.-])
    (?:(?:run)?test|check|lint|gate|verify|assert|spec|suite|harness|smoke|ci)s?
    [/_.-]
"""
_PRODUCT = r"(?:^|/)(?:src|lib|libexec|bin)/"

_THRESHOLD = r"""(?ix)
    (?<![\w./-]) [\w./-]{0,100}?
    (?: threshold | budget | baseline | limits? | ratchet | allowlist | suppressions | minimum
      | (?:min|max)[_-]\w+ | \w+[_-](?:min|max|floor) | fail[_-]?under | coverage[_-]\w+ )
    [\w.-]{0,100}
"""
_IMPORTED = r"""(?mx)
    ^ \s* (?:from|import) \s+ \.? (?P<python> \w[\w.]* )
    | (?: require\( | from | import ) \s* ["'] (?P<script> \.[^"'\n]+ ) ["']
"""
_MAKE_VARIABLE = r"(?m)^(?:export +)?(\w+) *[:?+]*= *(.*)$"

_RULE_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")


@dataclass
class Named:
    """What some commands run."""

    files: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    """Those of the programs that are run with `python -m`."""
    package_scripts: set[str] = field(default_factory=set)


class _Caller(enum.Enum):
    """Where a command is written."""

    COMMAND = enum.auto()
    RECIPE = enum.auto()
    SCRIPT = enum.auto()


def named_by(tests: list[tuple[str, str]], gates: list[tuple[str, str]], read: Reader) -> Named:
    """Return what these commands run, also through shell scripts, make targets and npm scripts.

    Each command comes with the folder that it runs in.
    """
    found = Named()
    _Search(read, found, is_testing=True).follow(tests)
    _Search(read, found, is_testing=False).follow(gates)
    return found


class _Search:
    def __init__(self, read: Reader, found: Named, is_testing: bool) -> None:
        self._read = read
        self._found = found
        self._is_testing = is_testing
        self._visited: set[tuple[str, str]] = set()

    def follow(self, commands: list[tuple[str, str]]) -> None:
        for line, folder in commands:
            self._source(line, folder, _Caller.COMMAND)

    def _source(self, source: str, folder: str, caller: _Caller) -> None:
        # Scripts may run each other in a circle.
        folder = posixpath.normpath(folder)
        if (source, folder) not in self._visited:
            self._visited.add((source, folder))
            self._script(shell.parse(source), folder, caller)
            self._thresholds(source, folder)

    def _thresholds(self, text: str, *folders: str) -> None:
        """Add the files that a check names and that, by their names, hold its limits."""
        for word in set(re.findall(_THRESHOLD, text)):
            for path in (_joined(folder, word) for folder in folders):
                is_code = trees.grammar_for(path) or re.search(_PRODUCT, path)
                if not is_code and self._text(path):
                    self._found.files.add(path)

    def _script(self, script: shell.Script, folder: str, caller: _Caller) -> None:
        for step in script.steps:
            if isinstance(step, shell.Script):
                self._script(step, folder, caller)
                continue
            wrappers = list(itertools.takewhile(_is_wrapper, step))
            self._found.programs.update(wrappers)
            match step[len(wrappers) :]:
                case ["cd", target, *_]:
                    folder = posixpath.join(folder, target)
                case [program, *arguments]:
                    self._command(program, arguments, folder, caller)

    def _command(self, program: str, arguments: list[str], folder: str, caller: _Caller) -> None:
        name = posixpath.basename(program)
        operands = [word for word in arguments if _is_operand(word)]
        options = _word_after_each(arguments)
        self._found.programs.add(name)
        if "/" in program:
            self._file(program, folder, caller)
        for option, value in options.items():
            if _names_a_config(name, option) and self._read(_joined(folder, value)) is not None:
                self._file(value, folder, caller)

        if re.fullmatch(_INTERPRETER, name):
            self._interpreter(name, arguments, folder, caller)
        elif name == "go" and arguments[:1] == ["run"] and operands:
            self._file(_go_source(operands[0]), folder, caller)
        elif name in _RULE_FILES:
            directory = posixpath.join(folder, options.get("-C", "."))
            self._targets(name, _goals(arguments), directory)
        elif name in _PACKAGE_MANAGERS and operands:
            self._package_script(operands[0], folder)

    def _interpreter(self, name: str, arguments: list[str], folder: str, caller: _Caller) -> None:
        position = _position_of_target(arguments)
        if position is None:
            return
        options = arguments[:position]
        target = arguments[position]
        last_option = "".join(options[-1:])
        if name.endswith("sh"):
            if re.fullmatch(r"-[a-z]*c", last_option):
                self._source(target, folder, caller)
            elif "-n" not in options:
                self._file(target, folder, caller)
        elif last_option == "-m":
            self._module(target, arguments[position + 1 :], folder, caller)
        elif {"--check", "--test", "-c"}.isdisjoint(options):
            self._file(target, folder, caller)

    def _module(self, module: str, arguments: list[str], folder: str, caller: _Caller) -> None:
        self._found.modules.add(module.partition(".")[0])
        self._command(module, arguments, folder, caller)
        stem = module.replace(".", "/")
        self._file(f"{stem}.py", folder, caller)
        self._file(f"{stem}/__main__.py", folder, caller)

    def _file(self, word: str, folder: str, caller: _Caller) -> None:
        path = _joined(folder, re.sub(_VARIABLE_FOLDER, "", word))
        if path.startswith(("/", "..")) or not self._sets_the_bar(path, caller):
            return
        self._found.files.add(path)
        text = self._text(path)
        if path.endswith("sh") or re.match(r"#!.*sh\b", text):
            # Its paths may be from the caller's folder or from its own.
            self._source(text, folder, _Caller.SCRIPT)
            self._source(text, posixpath.dirname(path), _Caller.SCRIPT)
        elif re.search(_TOOLING, path) or re.search(_CHECKING, path):
            self._program(path, text, folder)

    def _program(self, path: str, text: str, folder: str) -> None:
        """Add what a check in Python or JavaScript reads its limits from, and its own modules."""
        if (text, path) in self._visited:
            return
        self._visited.add((text, path))
        beside = posixpath.dirname(path)
        self._thresholds(text, folder, beside)
        for python, script in re.findall(_IMPORTED, text):
            stem = python.replace(".", "/") or script
            for ending in ("", ".py", ".js", ".mjs", ".cjs", ".ts"):
                for module in {_joined(beside, stem + ending), _joined(folder, stem + ending)}:
                    if re.search(_TOOLING, module) and self._text(module):
                        self._file(module, folder, _Caller.SCRIPT)

    def _sets_the_bar(self, path: str, caller: _Caller) -> bool:
        """Return whether a file that is run is part of the checks.

        A script may also start or source the program under test, which must stay open to the coder.
        """
        if caller is _Caller.COMMAND or re.search(_TOOLING, path):
            return True
        if not path.endswith((".sh", ".bash", ".zsh")):
            return False
        if re.search(_CHECKING, path):
            return True
        if self._is_testing and caller is _Caller.SCRIPT:
            return False
        return not re.search(_PRODUCT, path)

    def _targets(self, program: str, goals: list[str], folder: str) -> None:
        paths = [_joined(folder, name) for name in _RULE_FILES[program]]
        self._found.files.update(paths)
        source = "\n".join(self._text(path) for path in paths)
        makefile = make.parse(source) if program == "make" else make.parse_roughly(source)
        self._found.files.update(_joined(folder, name) for name in makefile.includes)
        for recipe in makefile.recipes(goals):
            self._source(recipe, folder, _Caller.RECIPE)
            self._source(_expanded(recipe, source), folder, _Caller.RECIPE)

    def _package_script(self, name: str, folder: str) -> None:
        if name == "t":
            name = "test"
        try:
            package = json.loads(self._read(_joined(folder, "package.json")) or b"{}")
            scripts = dict(package["scripts"])
        except (ValueError, KeyError, TypeError):
            scripts = {}
        for each in (f"pre{name}", name, f"post{name}"):
            self._found.package_scripts.add(each)
            self._source(str(scripts.get(each, "")), folder, _Caller.COMMAND)

    def _text(self, path: str) -> str:
        return (self._read(path) or b"").decode(errors="replace")


def _expanded(recipe: str, makefile: str) -> str:
    """Return a recipe with the last value of each variable that the Makefile sets in its place."""
    values = dict(re.findall(_MAKE_VARIABLE, makefile))
    for _ in range(3):  # a value may name a variable too
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], use[0]), recipe)
    return recipe


def _is_wrapper(word: str) -> bool:
    return bool(re.fullmatch(_WRAPPER, word, re.DOTALL))


def _is_operand(word: str) -> bool:
    return not word.startswith("-") and word != "run"


def _word_after_each(arguments: list[str]) -> dict[str, str]:
    """Return the value that each argument has if it is an option: `-c value`, `--config=value`."""
    words = []
    for word in arguments:
        if word.startswith("--"):
            words += word.split("=", 1)
        else:
            words.append(word)
    return dict(itertools.pairwise(words))


def _names_a_config(program: str, option: str) -> bool:
    if program in _HAVE_NO_CONFIG_OPTION:
        return False
    if option == "-c" and program in _CHECK_SYNTAX_WITH_C:
        return False
    return bool(re.fullmatch(_CONFIG_OPTION, option))


def _position_of_target(arguments: list[str]) -> int | None:
    """Return the position of what an interpreter runs. The later arguments belong to that."""
    for position, (before, word) in enumerate(itertools.pairwise(["", *arguments])):
        if _is_operand(word) and not re.fullmatch(_TAKES_A_VALUE, before):
            return position
    return None


def _goals(arguments: list[str]) -> list[str]:
    """Return the targets among make's arguments, without variables and the values of options."""
    goals = []
    for before, word in itertools.pairwise(["", *arguments]):
        is_value = before in ("-C", "-f") or (before == "-j" and word.isdigit())
        if not is_value and not word.startswith("-") and "=" not in word:
            goals.append(word)
    return goals


def _go_source(operand: str) -> str:
    if operand.endswith(".go"):
        return operand
    return f"{operand}/main.go"


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
