"""Takes looptk's hooks out of pre-commit's configuration and git's hooks folder."""

from pathlib import Path

from looptk.commands.init import hook_config, hooking
from looptk.git.command import git
from looptk.referee.commit_hooks.pre_commit_config import CONFIG, hook_ids
from looptk.schema import load_yaml
from looptk.state import files


def remove(home: Path) -> bool:
    """Return whether the configuration has changed. The project's other hooks go on as before."""
    git(home, "config", "--local", "--remove-section", "looptk", allow=(128,))
    before = files.read(home / CONFIG) or b""
    if not set(hooking.HOOKS) & set(hook_ids(before)):
        return False
    defaults = _defaults_that_init_wrote(before)
    after = hook_config.reduced(before, hooking.HOOKS, defaults)
    if not hook_ids(after):
        hooking.pre_commit(home, "uninstall", hooking.TYPES)
    elif "default_stages" in defaults:  # which lists the types that were installed before
        stages = defaults["default_stages"]
        hooking.pre_commit(
            home, "uninstall", [each for each in hooking.TYPES if each not in stages]
        )
    hooking.write_configuration(home, after if after.strip() != b"repos: []" else None)
    return True


def _defaults_that_init_wrote(data: bytes) -> dict[str, list[str]]:
    document = load_yaml(data, CONFIG)
    stages = list(document.get("default_stages") or ())
    candidates = hooking.defaults_for(running=stages[1:-1])
    return {key: value for key, value in candidates.items() if document.get(key) == value}
