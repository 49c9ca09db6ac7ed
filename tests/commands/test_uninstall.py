from functools import partial
from pathlib import Path

import pytest

from looptk.commands.init import hook_config, hooking
from looptk.project import services

from crashing import small_project, sweep
from workshop import CSV, MISTAKEN, eventually

CONFIG = ".pre-commit-config.yaml"
THEIRS = """\
# Ours.
repos:
-   repo: local
    hooks:
    -   id: tidy   # always
        name: tidy
        entry: "true"
        language: system

fail_fast: true
"""


@pytest.mark.parametrize("source", [None, ("https://example.invalid/looptk", "abc")])
@pytest.mark.parametrize("before", [THEIRS, THEIRS.replace("\n", "\r\n"), "repos: []\n"])
def test_taking_the_hooks_out_gives_the_configuration_back(before, source):
    hooked = hooking.with_hooks(before.encode(), source, [])
    assert hook_config.reduced(hooked, hooking.HOOKS, hooking.defaults_for([])).decode() == before


def leftovers(shop):
    found = list((shop.root / ".git").rglob("*looptk*"))
    found += [path for path in shop.root.glob(".git/hooks/*") if path.suffix != ".sample"]
    texts = shop.git("config", "--local", "--list") + shop.read(".git/info/exclude")
    return found + [shop.checkouts] * shop.checkouts.exists() + ["settings"] * ("looptk" in texts)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_only_the_three_files_and_the_landed_work_stay(shop, agent):
    shop.write("AGENTS.md", "# Ours\n")
    small_project(shop)
    before = shop.files_on_trunk()
    shop.looptk("init", "--agent", agent)
    shop.commit()
    shop.looptk("run")
    shop.looptk("uninstall")
    assert leftovers(shop) == []
    shop.commit()
    assert set(shop.files_on_trunk()) ^ set(before) == {".looptk.yaml", "NEXT.md", "followups.md"}
    assert shop.read("AGENTS.md") == "# Ours\n"


@pytest.mark.slow
def test_the_projects_own_hooks_go_on_as_before(shop):
    shop.write(CONFIG, THEIRS)
    small_project(shop)
    assert shop.sh("pre-commit", "install").returncode == 0
    shop.looptk("init")
    shop.commit()
    shop.looptk("uninstall")
    assert shop.read(CONFIG) == THEIRS
    assert [path.name for path in leftovers(shop)] == ["pre-commit"]
    shop.git("commit", "--message", "The configuration is staged, so pre-commit lets this by")


@pytest.mark.slow
class TestWorkThatHasNotLanded:
    @pytest.fixture(autouse=True)
    def claimed(self, shop):
        small_project(shop)
        worktree = Path(shop.json("claim")["worktree"])
        (worktree / "words/w2.py").write_text("half = 1\n")

    def test_it_is_kept_on_its_branch(self, shop):
        assert shop.json("uninstall")["branches"] == ["loop/W-2"]
        assert shop.git("show", "loop/W-2:words/w2.py") == "half = 1"
        assert "claimed" not in shop.read(CSV)
        assert leftovers(shop) == []

    def test_so_is_a_commit_that_the_person_has_left_for_another_branch(self, shop):
        worktree = shop.checkouts / "tasks/W-2"
        shop.git("commit", "--all", "--message", "First idea", cwd=worktree)
        shop.git("checkout", "-b", "second", "main", cwd=worktree)
        shop.git("commit", "--allow-empty", "--message", "Second idea", cwd=worktree)
        shop.looptk("uninstall")
        assert "First idea" in shop.git("log", "--branches", "--format=%s")

    def test_it_goes_when_that_is_asked_for(self, shop):
        shop.looptk("uninstall", "--discard")
        assert shop.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"

    def test_a_file_that_git_ignores_keeps_its_worktree(self, shop):
        shop.write(".git/info/exclude", "*.private\n")
        (shop.checkouts / "tasks/W-2/notes.private").write_text("mine")
        assert shop.json("uninstall")["kept"]
        assert (shop.checkouts / "tasks/W-2/notes.private").read_text() == "mine"

    def test_a_kill_loses_none_of_it(self, shop, launcher):
        sweep(shop, launcher, "kill", ("uninstall",), partial(self.check, shop, launcher), 1, 3)

    def check(self, shop, launcher, at, ran):
        again = launcher.run(shop, words=("uninstall",))
        assert again.status == 0, again.output
        assert shop.git("show", "loop/W-2:words/w2.py") == "half = 1"
        assert leftovers(shop) == []


@pytest.mark.slow
def test_a_daemon_and_its_service_are_ended(shop, monkeypatch):
    monkeypatch.setenv("HOME", shop.env["HOME"])
    small_project(shop, f'{MISTAKEN}touch "$SPARE/written"; sleep 600')
    unit = services.files_for(shop.root)[0]
    unit.parent.mkdir(parents=True)
    unit.write_text(shop.looptk("daemon", "--print-unit", "systemd").stdout)
    daemon = shop.spawn("daemon")
    eventually((shop.spare / "written").exists)
    shop.looptk("uninstall")
    assert daemon.wait(30) == 0
    assert not unit.exists()
    assert "try 1" in shop.git("show", "loop/W-2:words/w2.py")
    assert leftovers(shop) == []


def test_settings_that_no_commit_holds_stay(shop):
    small_project(shop)
    shop.write(".looptk.yaml", "lanes: 2\n")
    assert ".looptk.yaml" in shop.json("uninstall")["kept"][0]
    assert shop.read(".looptk.yaml") == "lanes: 2\n"
