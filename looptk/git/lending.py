"""Repositories of looptk's own, in which agents, `setup`, gates and tests work.

Each checkout has one to itself, so that not even two lanes share a stash. It reads the person's
objects, starts with a copy of their settings, and can write to nothing of theirs.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from looptk.git import settings, trash
from looptk.git.checkouts import Checkout
from looptk.git.repository import HEADS, ORIGIN, Origin, Repository, git_dir, origin_of

_GLOBAL_SETTINGS = "looptk-global"
# Filters that encrypt look for their keys and scripts in the git folder.
_FILTER_FOLDERS = ("git-crypt", "crypt")
_FILES = ("info/exclude", "info/attributes", "shallow")
# Those that only check a commit or a push. One that acts after it might reach out of the checkout.
_HOOKS = ("pre-commit*", "commit-msg*", "pre-push*")
_SHARED_REFS = ("refs/tags/", "refs/remotes/")


@dataclass(frozen=True)
class Lender:
    """Lends the person's repository to checkouts of looptk's own."""

    repository: Repository
    trunk: str
    home: Path
    may_push: bool = False

    def create(self, path: Path, task: str = "") -> Checkout:
        """Make an empty checkout, in one step. One that is no task's may hold a candidate."""
        whole = path.with_name(f".{path.name}.new")
        trash.delete(whole)
        self._fill(whole / ".git", Origin(str(self.repository.common), str(path), task))
        whole.rename(path)
        return Checkout(path)

    def restore(self, path: Path, task: str) -> None:
        """Give a checkout a new repository, in place of whatever it has."""
        trash.delete(path / ".git")
        self._fill(path / ".git", Origin(str(self.repository.common), str(path), task))

    @contextlib.contextmanager
    def standing_in(self, checkout: Checkout, commit: str) -> Iterator[None]:
        """For the block, have a worktree of the person's repository belong to one of looptk's."""
        link = checkout.path / ".git"
        record = git_dir(checkout.path)
        stand_in = record / "looptk-stand-in"
        self._fill(stand_in, Origin(str(self.repository.common), str(checkout.path), ""))
        (stand_in / "HEAD").write_text(f"{commit}\n")
        for index in [record / "index", *record.glob("sharedindex.*")]:
            shutil.copy2(index, stand_in)
        original = link.read_bytes()
        link.write_bytes(b"gitdir: " + os.fsencode(stand_in) + b"\n")
        try:
            yield
        finally:
            link.write_bytes(original)
            shutil.rmtree(stand_in)

    def _fill(self, own: Path, origin: Origin) -> None:
        common = self.repository.common
        for folder in ("objects/info", "refs/heads", "info", "hooks"):
            (own / folder).mkdir(parents=True)
        (own / "HEAD").write_text(f"ref: {HEADS}looptk\n")
        _link(own, self.repository, origin)
        for pattern in _HOOKS:
            for hook in (common / "hooks").glob(pattern):
                if hook.is_file() and hook.suffix != ".sample":
                    shutil.copy(hook, own / "hooks")
        self.copy_settings(own)
        self.copy_refs(own)

    def copy_settings(self, own: Path) -> bool:
        """Bring the settings up to date. Returns whether that undid those made in the checkout."""
        common = self.repository.common
        for name in _FILTER_FOLDERS:
            if (common / name).is_dir():
                shutil.copytree(common / name, own / name, dirs_exist_ok=True)
        for name in _FILES:
            (own / name).unlink(missing_ok=True)
            if (common / name).exists():
                shutil.copyfile(common / name, own / name)

        persons = settings.in_force(self.home)
        _write_privately(own / _GLOBAL_SETTINGS, settings.global_file(persons))
        wanted = settings.local_file(persons, common, self.may_push)
        last_copied = own / "looptk-settings"
        if last_copied.exists() and last_copied.read_bytes() == os.fsencode(wanted):
            return False
        _write_privately(own / "config", wanted)
        _write_privately(last_copied, wanted)
        return True

    def copy_refs(self, own: Path) -> None:
        """Give the checkout trunk, the tags and the remote branches as the person has them."""
        trunk = HEADS + self.trunk
        theirs = self.repository.refs(trunk, *_SHARED_REFS)
        # One file, since a large project has thousands of tags.
        packed = own / "packed-refs"
        lines = [f"{oid} {ref}" for ref, oid in theirs.items()]
        if packed.exists():
            for line in os.fsdecode(packed.read_bytes()).split("\n"):
                ref = line.partition(" ")[2]
                if ref.startswith("refs/") and ref != trunk and not ref.startswith(_SHARED_REFS):
                    lines.append(line)
        for prefix in _SHARED_REFS:
            shutil.rmtree(own / prefix, ignore_errors=True)
        (own / trunk).unlink(missing_ok=True)
        _write_privately(packed, "".join(f"{line}\n" for line in lines))


def apart_from_global_settings(checkout: Path) -> dict[str, str]:
    """Return the variable with which `git config --global` stays inside a checkout."""
    return {"GIT_CONFIG_GLOBAL": str(git_dir(checkout) / _GLOBAL_SETTINGS)}


def borrowers(repository: Repository, folder: Path) -> dict[Path, Origin]:
    """Return this repository's own checkouts in a folder."""
    found = {}
    for path in sorted(folder.glob("[!.]*")):
        origin = borrower_at(repository, path)
        if origin:
            found[path] = origin
    return found


def borrower_at(repository: Repository, path: Path) -> Origin | None:
    """Return the origin of this repository's checkout at `path`; None if there is none.

    One that was moved or copied along with the repository, or left behind by it, is reconnected.
    """
    origin = origin_of(path / ".git")
    if not origin:
        return None
    ours = origin._replace(repository=str(repository.common), checkout=str(path))
    if origin == ours:
        return ours
    is_anothers = origin.checkout == str(path) and Path(origin.repository).exists()
    if is_anothers:
        return None
    _link(path / ".git", repository, ours)
    return ours


def _link(own: Path, repository: Repository, origin: Origin) -> None:
    stores = [repository.common / "objects"]
    if not origin.task:  # a task's work must outlast the scratch objects
        stores.append(repository.scratch.made())
    _write_privately(own / "objects/info/alternates", "".join(f"{store}\n" for store in stores))
    _write_privately(own / ORIGIN, json.dumps(origin._asdict()))


def _write_privately(file: Path, text: str) -> None:
    """Replace a file in one step. Settings may hold a token, so only the user can read it."""
    whole = file.with_name(f"{file.name}.{os.getpid()}.looptk-new")
    whole.touch(mode=0o600)
    whole.write_bytes(os.fsencode(text))
    whole.replace(file)
