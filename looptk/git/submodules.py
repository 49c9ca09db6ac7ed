"""Fills a checkout's submodules from the person's own clones, so that no server is needed."""

from pathlib import Path

from looptk.git.command import GitError, git, split
from looptk.git.repository import git_dir, origin_of

# These are trunk's own submodules, which the person has cloned from the same places.
_ALLOW_LOCAL_CLONES = ("-c", "protocol.file.allow=always")
_ALL_BRANCHES = "+refs/heads/*:refs/remotes/server/*"


def declared(checkout: Path) -> dict[str, str]:
    """Return each submodule's path by its name."""
    if not (checkout / ".gitmodules").exists():
        return {}
    query = ("config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    paths = {}
    for entry in split(git(checkout, *query, allow=(1,))):
        key, _, path = entry.partition("\n")
        paths[key.removeprefix("submodule.").removesuffix(".path")] = path
    return paths


def update(checkout: Path, force: bool) -> None:
    """Check out the submodules that the person has. Those that they never fetched stay empty."""
    if not declared(checkout):
        return
    origin = origin_of(git_dir(checkout))
    if origin:
        persons = Path(origin.repository)
    else:
        persons = checkout / git(checkout, "rev-parse", "--git-common-dir")
    if (persons / "index").exists():
        _update_from(persons, persons.parent, checkout, force)
    else:  # a bare repository, such as a worker's, has no clones to lend
        git(checkout, *_ALLOW_LOCAL_CLONES, *_update_command(force), "--init", "--recursive")


def _update_from(store: Path, home: Path, checkout: Path, force: bool) -> None:
    """`home` is the person's counterpart of this checkout, and `store` its git folder."""
    for name, path in declared(checkout).items():
        clones = (store / "modules" / name, home / path / ".git")
        clone = next((folder for folder in clones if folder.is_dir()), None)
        if not clone or not git(checkout, "ls-files", "--", path):
            continue
        settings = [f"submodule.{name}.url={clone}", f"submodule.{name}.active=true"]
        options = [word for setting in settings for word in ("-c", setting)]
        command = (*_ALLOW_LOCAL_CLONES, *options, *_update_command(force), "--", path)
        try:
            git(checkout, *command)
        except GitError:  # trunk names a commit that the person has not fetched yet
            url = git(checkout, "config", f"--file={clone / 'config'}", "remote.origin.url")
            git(checkout / path, *_ALLOW_LOCAL_CLONES, "fetch", "--quiet", "--", url, _ALL_BRANCHES)
            git(checkout, *command)
        _update_from(clone, home / path, checkout / path, force)


def _update_command(force: bool) -> list[str]:
    command = ["submodule", "--quiet", "update", "--checkout"]
    return [*command, "--force"] if force else command
