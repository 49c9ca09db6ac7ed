"""Whether any test may lead to a definition, going by names alone.

Two things with one name count as one, and a search that grows too wide gives up. Both err towards
"tested", and so towards no doubt.
"""

import re

from looptk.referee.protection.users import Users
from looptk.referee.reading import mentions, shapes, source
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Definition, Source

_MOST_SEARCHES = 12
_MOST_FILES = 60
_CALLED_FOR_THEM = r"__\w+__|constructor|toString|toJSON|valueOf|then"
_REACHED_BY_NO_NAME = ("main", "init", "index")
_EXPORTS = r"(?:module\.)?exports\b|export\b|__all__"


def is_tested(path: str, definition: Definition, users: Users) -> bool:
    waiting = [(path, definition)]
    seen: set[tuple[str, str]] = set()
    while waiting:
        path, definition = waiting.pop(0)
        name = _name_to_look_for(path, definition)
        if (path, name) in seen:
            continue
        seen.add((path, name))
        files = users.sources_with(name)
        is_too_wide = len(seen) > _MOST_SEARCHES or len(files) > _MOST_FILES
        if is_too_wide or name in _REACHED_BY_NO_NAME or _is_registered(definition):
            return True
        for file in map(users.source, files):
            if not _can_mean_it(file, path, definition, users):
                continue
            callers = _users_of(name, definition, file, users)
            if callers is None:
                return True
            waiting += [(file.path, caller) for caller in callers]
    return False


def _name_to_look_for(path: str, definition: Definition) -> str:
    """Code that the language calls for a type, such as a constructor, goes by the type's name."""
    around = definition.code.within(Kind.TYPE)
    is_of_a_trait = around is not None and around.part("trait") is not None
    may_be_of_an_interface = path.endswith(".go") and definition.name in ("String", "Error")
    is_implicit = re.fullmatch(_CALLED_FOR_THEM, definition.name) or is_of_a_trait
    is_of_a_subclass = around is not None and bool(re.match(r"class \w+(?:\(\w| ext)", around.text))
    is_looked_up = around is not None and bool(re.search(r"getattr\(self|this\[", around.text))
    is_called_for_it = is_implicit or may_be_of_an_interface or is_of_a_subclass or is_looked_up
    if definition.owner and is_called_for_it:
        return definition.owner
    if definition.name in ("exports", "default"):
        return mentions.stem(path)
    return definition.name


def _is_registered(definition: Definition) -> bool:
    """As by `@app.route(…)`, after which tests reach it by no name."""
    return any(re.match(r"@\w+\.\w+\(", each.text) for each in definition.code.decorators)


def _can_mean_it(file: Source, path: str, definition: Definition, users: Users) -> bool:
    """In Python a function of another module has to be imported, from there or its package."""
    if file.path == path or definition.owner or not path.endswith(".py"):
        return True
    module = mentions.stem(path)
    package = f"{path.rpartition('/')[0]}/__init__.py"
    names = {module}
    if module in users.source(package).root.words:
        names.add(mentions.stem(package))
    return not names.isdisjoint(file.root.words)


def _users_of(name: str, own: Definition, file: Source, users: Users) -> list[Definition] | None:
    """Return the definitions in a file that use a name. None if a test does, or loading it does."""
    if users.is_test(file.path):
        return None if name in file.root.words else []
    if any(name in each.words for each in file.comments if re.search(">>>|```", each.text)):
        return None
    by_code = {each.code: each for each in file.definitions}
    found = []
    for code in file.root.find(Kind.NAME, Kind.WORD):
        if code.text != name or _is_no_use(code):
            continue
        around = list(code.ancestors())
        holder = next((by_code[each] for each in around if each in by_code), None)
        if not holder or any(map(source.is_for_tests, around)):
            return None
        if str(holder) != str(own):
            found.append(holder)
    return list(dict.fromkeys(found))


def _is_no_use(name: Code) -> bool:
    """Return whether a name is only being defined, imported or exported here."""
    parent = name.parent
    if not parent or name.within(Kind.IMPORT):
        return True
    is_defined = parent.kind in (Kind.FUNCTION, Kind.TYPE) and name.field == "name"
    if is_defined or (parent.kind is Kind.ASSIGNMENT and name is shapes.target(parent)):
        return True
    if name.within(Kind.FUNCTION):
        return False
    statement = name.statement
    is_exported = statement.node.type == "export_clause" or re.match(_EXPORTS, statement.text)
    return bool(is_exported) or "require(" in statement.text
