"""Nothing is removed that is held nowhere else."""

from pathlib import Path

import pytest

from crashing import small_project
from workshop import HONEST, MISTAKEN, solution

pytestmark = pytest.mark.slow

NESTED = "git init -q handbook; echo a-chapter > handbook/one.md\n"
COMMITTED = NESTED + "git -C handbook add one.md; git -C handbook commit -qm One\n"


@pytest.mark.parametrize(
    "script",
    [NESTED, COMMITTED + "git add --all\n", NESTED + "echo handbook >> .git/info/exclude\n"],
    ids=["untracked", "added", "ignored"],
)
def test_an_agents_nested_repository_is_kept(shop, script):
    small_project(shop, script + HONEST, limits={"assists": 0})
    warnings = shop.json("run")["warnings"]
    kept = shop.checkouts / "kept/W-2"
    assert (kept / "handbook/one.md").read_text() == "a-chapter\n"
    assert (kept / "handbook/.git").is_dir()
    assert str(kept) in "".join(warnings)
    assert "handbook" not in shop.files_on_trunk()


def test_it_is_kept_when_the_task_is_parked(shop):
    small_project(shop, NESTED + MISTAKEN, limits={"assists": 0})
    shop.looptk("run", status=3)
    assert list(shop.checkouts.glob("*/W-2/handbook/one.md"))


@pytest.fixture
def worktree(shop):
    shop.write(".git/info/exclude", "*.local\n.env\n")
    small_project(shop, copy=[".env"])
    shop.write(".env", "COLOUR=blue\n")
    path = Path(shop.json("claim")["worktree"])
    (path / "words/w2.py").write_text(solution(2))
    return path


@pytest.mark.parametrize("name", ["notes.local", "words/notes.local", ".env", "spike/idea.txt"])
def test_a_worktree_stays_for_what_a_person_wrote_there(shop, worktree, name):
    if name.startswith("spike"):
        shop.git("init", "--quiet", worktree / "spike")
    (worktree / name).write_text("mine")
    warnings = shop.json("verify")["warnings"]
    assert shop.done() == ["W-2"]
    assert (worktree / name).read_text() == "mine"
    assert str(worktree) in "".join(warnings)


def test_an_ignored_file_beside_a_new_one_is_not_overlooked(shop, worktree):
    (worktree / "fresh").mkdir()
    (worktree / "fresh/work.txt").write_text("work")
    (worktree / "fresh/notes.local").write_text("mine")
    shop.looptk("verify")
    assert (worktree / "fresh/notes.local").exists()


def test_it_stays_when_the_loop_takes_the_task_over(shop, worktree):
    (worktree / "notes.local").write_text("mine")
    shop.looptk("release")
    shop.looptk("run")
    assert shop.done() == ["W-2"]
    assert (worktree / "notes.local").exists()


def test_a_worktree_with_only_caches_and_copies_goes(shop, worktree):
    (worktree / "__pycache__").mkdir()
    (worktree / "__pycache__/w2.pyc").write_text("")
    shop.looptk("verify")
    assert not worktree.exists()
