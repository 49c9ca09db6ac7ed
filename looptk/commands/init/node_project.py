"""Guesses how a JavaScript or TypeScript project installs its packages and runs its tests."""

import shutil
from pathlib import Path

from looptk.commands.init.guess import Guess
from looptk.config import Suite
from looptk.referee.runners import node_scripts

_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
    "pnpm-workspace.yaml": ("pnpm", "pnpm install --no-lockfile"),
}
_IN_EACH_MEMBER = {"pnpm": "pnpm --recursive test"}
_WITHOUT_A_SCRIPT = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_NEEDS_AN_INSTALL = ("dependencies", "devDependencies", "workspaces")


def guesses(folder: Path) -> list[Guess]:
    manager, setup = _installation(folder)
    command = _command(folder, manager)
    if not command:
        return []
    build = f"{manager} run build" if "build" in node_scripts.table(folder, "scripts") else None
    suite = Suite("node", command)
    found = [Guess(suite, "package.json", setup, build=build)]
    if (folder / "node_modules").is_dir():
        installed = folder.glob("*/*/node_modules")
        members = [str(each.relative_to(folder)) for each in installed]
        copy = ("node_modules", *(each for each in members if not each.startswith("node_modules/")))
        found.append(Guess(suite, "package.json, with your own packages", None, copy, build))
    return found


def _installation(folder: Path) -> tuple[str, str | None]:
    """Return the package manager, and the command that installs the packages if there are any."""
    for lock_file, (manager, install) in _INSTALLS.items():
        if (folder / lock_file).is_file():
            return (manager if shutil.which(manager) else "npm"), install
    if any(node_scripts.package(folder).get(key) for key in _NEEDS_AN_INSTALL):
        return "npm", "npm install --no-package-lock"
    return "npm", None


def _command(folder: Path, manager: str) -> str | None:
    script = str(node_scripts.table(folder, "scripts").get("test", ""))
    # `npm init` writes a script that only says there are no tests.
    if script and "no test specified" not in script:
        return f"{manager} test"
    for name, command in _WITHOUT_A_SCRIPT.items():
        if name in node_scripts.table(folder, "devDependencies"):
            return command
    has_members = node_scripts.package(folder).get("workspaces")
    if has_members or (folder / "pnpm-workspace.yaml").is_file():
        return _IN_EACH_MEMBER.get(manager, "npm test --workspaces --if-present")
    return None
