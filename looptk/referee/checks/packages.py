"""Where an imported name comes from: the language, the repository, a package, or nowhere."""

import enum
import json
import posixpath
import re
import shlex
import sys
from pathlib import PurePosixPath

from looptk.referee.checks.work import Work
from looptk.referee.edited import as_text
from looptk.referee.protection import manifests
from looptk.referee.reading.source import Source
from looptk.referee.syntax import go
from looptk.referee.syntax.trees import Grammar

_ASK_PYTHON = """
import importlib.metadata as metadata, importlib.util, json, sys
spec = importlib.util.find_spec(sys.argv[1])
print(json.dumps({
    "places": spec and [spec.origin or "", *(spec.submodule_search_locations or ())],
    "from": getattr(metadata, "packages_distributions", dict)().get(sys.argv[1], []),
    "installed": [each.metadata["Name"] or "" for each in metadata.distributions()],
}))
"""
_ASK_NODE = "process.exit(require('module').builtinModules.includes(process.argv[1]) ? 0 : 9)"
_ALIAS_SETTINGS = r"(?:[jt]sconfig.*\.json|(?:vite|webpack|babel|jest|vitest)\.config\.\w+)"
_TOOLS_FOR_BUILDING = {"setuptools", "wheel", "hatchling", "flit-core", "poetry-core", "python"}


class Standing(enum.Enum):
    KNOWN = enum.auto()
    UNDECLARED = enum.auto()
    """It is installed, or nobody can say that it is not."""
    NOWHERE = enum.auto()
    NO_SUCH_FILE = enum.auto()
    """It would be the project's own. A build may yet make it."""


def standing(name: str, file: Source, work: Work) -> Standing:
    if file.grammar is Grammar.PYTHON:
        return _in_python(name, file.path, work)
    if file.grammar is Grammar.GO:
        return _in_go(name, file.path, work)
    return _in_node(name, file.path, work)


def _folders_above(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]


def _declared(path: str, work: Work) -> set[str]:
    """Return the dependencies in the manifests of the folders above a file."""
    above = _folders_above(path)
    places = {*above, *(posixpath.normpath(f"{folder}/requirements") for folder in above)}
    nearby = [each for each in work.paths() if (posixpath.dirname(each) or ".") in places]
    return {
        name
        for each in filter(manifests.is_manifest, nearby)
        for name in manifests.declared(each, work.read(work.candidate, each) or b"")
    }


def _is_in_the_checkout(stem: str, work: Work) -> bool:
    """Return whether a folder or a file has this path, with any extension."""
    place = work.checkout / stem
    beside = place.parent.iterdir() if place.parent.is_dir() else ()
    return place.exists() or any(each.name.startswith(f"{place.name}.") for each in beside)


def _in_python(name: str, path: str, work: Work) -> Standing:
    relative = name.lstrip(".")
    top = relative.partition(".")[0]
    as_a_path = relative.replace(".", "/")
    if name != relative:
        folder = "".join(_folders_above(path)[len(name) - len(relative) - 1 :][:1])
        is_there = _is_in_the_checkout(f"{folder}/{as_a_path}", work)
        return Standing.KNOWN if is_there else Standing.NO_SUCH_FILE
    if top in sys.stdlib_module_names:
        return Standing.KNOWN
    roots = [f"{folder}{inner}" for folder in _folders_above(path) for inner in ("", "/src")]
    homes = [root for root in roots if (work.checkout / root / top / "__init__.py").is_file()]
    if any(_is_in_the_checkout(f"{root}/{as_a_path}", work) for root in roots):
        return Standing.KNOWN
    if homes:
        return Standing.NO_SUCH_FILE
    anywhere = rf"/(?:{re.escape(top)}(?:/__init__)?|{re.escape(as_a_path)}(?:/\w+)?)\.py$"
    is_elsewhere_here = any(re.search(anywhere, each) for each in work.paths())
    return Standing.KNOWN if is_elsewhere_here else _python_package(top, path, work)


def _python_package(name: str, path: str, work: Work) -> Standing:
    declared = {_normal(each) for each in _declared(path, work)}
    if any(_normal(name) in (each, each.removeprefix("py"), *each.split("-")) for each in declared):
        return Standing.KNOWN
    if not work.subject.python:
        return Standing.UNDECLARED
    asked = work.shell(shlex.join([work.subject.python, "-c", _ASK_PYTHON, name]))
    if not asked.succeeded:
        return Standing.UNDECLARED
    answer = json.loads(asked.output.strip().splitlines()[-1])
    if not answer["places"]:
        # A package that is declared and not installed, as an extra may be, can have any module.
        absent = declared - set(map(_normal, answer["installed"])) - _TOOLS_FOR_BUILDING
        return Standing.UNDECLARED if absent else Standing.NOWHERE
    is_a_package = answer["from"] or any("-packages" in place for place in answer["places"])
    if is_a_package and declared.isdisjoint(map(_normal, answer["from"])):
        return Standing.UNDECLARED
    return Standing.KNOWN


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _in_go(name: str, path: str, work: Work) -> Standing:
    if "." not in name.partition("/")[0] or name.startswith("."):
        return Standing.KNOWN
    found = [each for each in work.paths() if posixpath.basename(each) == "go.mod"]
    if not found:
        return Standing.KNOWN
    modules = _declared(path, work)
    for manifest in found:
        modules.add(go.module_in(as_text(work.read(work.candidate, manifest))))
    is_known = any(f"{name}/".startswith(f"{module}/") for module in modules)
    return Standing.KNOWN if is_known else Standing.NOWHERE


def _in_node(name: str, path: str, work: Work) -> Standing:
    if name.startswith("."):
        target = re.sub(r"\.[cm]?jsx?$|\?.*", "", posixpath.join(posixpath.dirname(path), name))
        is_there = _is_in_the_checkout(posixpath.normpath(target), work)
        return Standing.KNOWN if is_there else Standing.NO_SUCH_FILE
    found = re.match(r"(?:@\w[\w.-]*/)?\w[\w.-]*(?=/|$)", name)
    if not found:  # such as `node:fs`, `#internal` or `@/components`
        return Standing.KNOWN
    package = found[0]
    declared = _declared(path, work)
    if package in declared or f"@types/{package}" in declared or _is_the_projects(package, work):
        return Standing.KNOWN
    status = work.shell(shlex.join(["node", "-e", _ASK_NODE, package])).status
    if status == 0:
        return Standing.KNOWN
    folders = [work.checkout / folder / "node_modules" for folder in _folders_above(path)]
    is_installed = any((folder / package).exists() for folder in folders)
    return Standing.UNDECLARED if is_installed or status != 9 else Standing.NOWHERE


def _is_the_projects(package: str, work: Work) -> bool:
    """Return whether it is a package of this repository's, or may be an alias for a folder."""
    for path in work.after.files_with([package]):
        name = posixpath.basename(path)
        text = as_text(work.read(work.candidate, path))
        is_its_name = re.search(rf'"name"\s*:\s*"{re.escape(package)}"', text)
        if re.fullmatch(_ALIAS_SETTINGS, name) or (name == "package.json" and is_its_name):
            return True
    return any(_is_in_the_checkout(f"{root}/{package}", work) for root in (".", "src"))
