"""Agents, `setup`, gates and tests run git in a repository of looptk's own."""

import hashlib
from pathlib import Path

import pytest

from crashing import small_project
from workshop import HONEST, task, toolchain, until

REFUSES_EVERY_COMMIT = """
hook="$(git rev-parse --git-path hooks)/post-commit"
printf '#!/bin/sh\\nexit 1\\n' > "$hook"
chmod +x "$hook"
git config core.hooksPath .husky
"""
EVERYDAY_GIT = """
git stash
git stash pop
git stash clear
git config user.email robot@example.invalid
git config --global user.name Robot
git branch -D feature
git branch mine
git tag -d v1
git tag v2
git remote remove origin
git gc --quiet --prune=now
"""


def persons_state(shop):
    """Return all of the person's repository that a landing has no reason to change."""
    refs = shop.git("for-each-ref", "refs/").splitlines()
    hooks = {hook.name: hook.read_bytes() for hook in (shop.root / ".git/hooks").iterdir()}
    return {
        "refs": [ref for ref in refs if "refs/looptk/" not in ref and "heads/main" not in ref],
        "stash": shop.git("stash", "list", "--patch"),
        "settings": shop.read(".git/config"),
        "global settings": Path(shop.env["HOME"], ".gitconfig").read_text(),
        "hooks": hooks,
    }


def give_the_person_things_to_lose(shop):
    shop.add_remote()
    shop.git("branch", "feature")
    shop.git("tag", "v1")
    shop.write("words/__init__.py", "# half a thought\n")
    shop.git("stash")


class TestEverydayGitByAnAgent:
    @pytest.fixture(scope="class")
    @classmethod
    def before(cls, class_shop):
        looks = """
            git log --format=%s > "$SPARE/log"
            git describe --tags > "$SPARE/described"
            git rev-parse main origin/main > "$SPARE/refs"
            git push origin HEAD:pushed 2> "$SPARE/push"
        """
        checks = 'looptk check; echo $? > "$SPARE/check"\n'
        coder = looks + EVERYDAY_GIT + REFUSES_EVERY_COMMIT + HONEST + checks
        small_project(class_shop, coder, limits={"assists": 0})
        give_the_person_things_to_lose(class_shop)
        before = persons_state(class_shop)
        class_shop.looptk("run")
        return before

    def test_nothing_of_the_persons_changes(self, class_shop, before):
        assert persons_state(class_shop) == before

    def test_the_persons_stash_does_not_land(self, class_shop, before):
        assert "shout" in class_shop.on_trunk("words/__init__.py")

    def test_the_landing_is_the_persons(self, class_shop, before):
        who = class_shop.git("log", "-1", "--format=%an %ae %cn %ce")
        assert who == "Tester tester@example.invalid Tester tester@example.invalid"

    def test_history_tags_and_trunk_are_there(self, class_shop, before):
        start = class_shop.git("rev-parse", "v1")
        assert (class_shop.spare / "log").read_text() == "Start\n"
        assert (class_shop.spare / "described").read_text() == "v1\n"
        assert (class_shop.spare / "refs").read_text().split() == [start, start]

    def test_a_push_goes_nowhere_and_says_why(self, class_shop, before):
        assert "looptk lands this work" in (class_shop.spare / "push").read_text()
        assert "pushed" not in class_shop.git("ls-remote", "origin")

    def test_check_works_from_inside_the_task(self, class_shop, before):
        assert (class_shop.spare / "check").read_text() == "0\n"


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["run", "claim"])
def test_setup_and_gates_change_nothing_of_the_persons(shop, verb):
    script = f"({EVERYDAY_GIT}{REFUSES_EVERY_COMMIT}) 2> /dev/null; true"
    small_project(shop, setup=script, gates={"rude": "git tag -f v3; git stash clear"})
    give_the_person_things_to_lose(shop)
    before = persons_state(shop)
    shop.looptk(verb)
    after = persons_state(shop)
    after["refs"] = [ref for ref in after["refs"] if "heads/loop/W-2" not in ref]
    assert after == before


@pytest.mark.slow
def test_two_lanes_do_not_share_a_stash(shop):
    stashes = f'{HONEST}git stash -q; touch "$SPARE/stashed-$N"\n'
    waits = until('[ -e "$SPARE/stashed-2" -a -e "$SPARE/stashed-3" ]')
    counts = 'git stash list | wc -l >> "$SPARE/counts"; git stash pop\n'
    shop.project([task(2), task(3)], stashes + waits + counts, lanes=2, limits={"assists": 0})
    shop.looptk("run")
    assert (shop.spare / "counts").read_text().split() == ["1", "1"]
    assert shop.done() == ["W-2", "W-3"]


@pytest.mark.slow
def test_what_an_agent_leaves_in_its_stash_is_kept_in_a_snapshot(shop):
    small_project(shop, "echo an-idea > words/idea.txt; git stash -qu\n" + HONEST)
    shop.looptk("run")
    assert "an-idea" in shop.git("log", "--patch", "refs/looptk/snapshots/W-2")


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["rm -rf .git", "rm -rf .git; git init -q"])
def test_an_agent_that_deletes_its_repository_loses_no_work(shop, harm):
    small_project(shop, HONEST + harm, limits={"assists": 0})
    shop.looptk("run")
    assert shop.done() == ["W-2"]


@pytest.mark.slow
def test_the_persons_gc_at_each_step_costs_nothing(shop):
    collect = f"env -u GIT_CONFIG_GLOBAL git -C '{shop.root}' gc --quiet --prune=now"
    coder = f"{HONEST}git commit -qam mine\n{collect}"
    small_project(shop, coder, setup=collect, gates={"gc": collect}, limits={"assists": 0})
    shop.looptk("run")
    assert shop.done() == ["W-2"]
    shop.git("fsck", "--connectivity-only")


@pytest.mark.slow
def test_the_landing_is_signed_though_the_agent_turns_signing_off(shop):
    if not toolchain("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")
    key = shop.spare / "key"
    shop.sh(toolchain("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
    small_project(shop, "git config commit.gpgSign false\n" + HONEST)
    shop.git("config", "gpg.format", "ssh")
    shop.git("config", "user.signingKey", key)
    shop.git("config", "commit.gpgSign", "true")
    shop.looptk("run")
    assert "BEGIN SSH SIGNATURE" in shop.git("cat-file", "commit", "main")


@pytest.mark.slow
def test_the_persons_filter_applies_both_ways(shop):
    for direction in ("clean", "smudge"):
        shop.git("config", f"filter.rot.{direction}", "tr a-z n-za-m")
    shop.write(".gitattributes", "*.rot filter=rot\n")
    shop.write("old.rot", "plain\n")
    coder = "cp old.rot new.rot; echo more >> new.rot\n" + HONEST
    small_project(shop, coder, gates={"readable": "grep -q plain old.rot"})
    shop.looptk("run")
    assert shop.on_trunk("new.rot") == "cynva\nzber"
    assert shop.read("new.rot") == "plain\nmore\n"


@pytest.mark.slow
@pytest.mark.skipif(not toolchain("git-lfs"), reason="git-lfs is not installed")
def test_lfs_files_are_read_and_land_as_pointers(shop):
    shop.git("lfs", "install", "--local")
    shop.git("lfs", "track", "*.bin")
    shop.write("old.bin", "large\n")
    coder = "cp old.bin new.bin; echo larger >> new.bin\n" + HONEST
    small_project(shop, coder, gates={"readable": "grep -qx large old.bin"})
    shop.looptk("run")
    content = "large\nlarger\n"
    assert hashlib.sha256(content.encode()).hexdigest() in shop.on_trunk("new.bin")
    assert shop.read("new.bin") == content
    shop.git("lfs", "fsck")
