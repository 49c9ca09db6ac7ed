import gc
import subprocess

import psutil
import pytest

from looptk.git import spare
from looptk.git.checkouts import Checkout
from looptk.git.repository import Repository


def test_reads_stay_in_step_whatever_is_asked_and_leave_no_process(shop):
    files = {
        "empty": b"",
        "two\nlines": b"a\nb",
        "folder/a blob 3": b"\0\xff\n" * 50_000,
        "return\r": b"r",
    }
    for path, content in files.items():
        shop.write(path, content)
    shop.commit()
    before = psutil.Process().children()
    repository = Repository.around(shop.root)
    for path, content in files.items():
        for absent in ("folder", "no blob 3", "no\nsuch", "return", "../empty", "/empty", "."):
            assert repository.read("main", absent) is None
        assert repository.read("main", path) == content
    shop.write("empty", "no longer")
    shop.commit()
    assert repository.read("main", "./empty") == b"no longer"
    del repository
    gc.collect()
    assert not set(psutil.Process().children()) - set(before)


def test_the_list_of_worktrees_follows_every_change_that_git_makes(shop):
    repository, first, second = (
        Repository.around(shop.root),
        shop.spare / "first",
        shop.spare / "second",
    )
    steps = [
        ("commit", "--allow-empty", "--message", "Start"),
        ("worktree", "add", "--detach", first),
        ("-C", first, "switch", "--create", "side"),
        ("worktree", "lock", "--reason", "mine", first),
        ("worktree", "unlock", first),
        ("worktree", "move", first, second),
        ("branch", "--move", "side", "other"),
        ("switch", "--detach"),
        ("worktree", "remove", second),
    ]
    for step in steps:
        before = repository.worktrees()
        shop.git(*step)
        assert before != repository.worktrees() == Repository.around(shop.root).worktrees(), step


def test_a_snapshot_holds_what_git_add_would_when_files_and_folders_swap_and_edits_are_hidden(shop):
    for path in ("was-file", "was-folder/a", "hidden", "skipped", "gone"):
        shop.write(path, path)
    shop.commit()
    shop.git("update-index", "--assume-unchanged", "hidden")
    shop.git("update-index", "--skip-worktree", "skipped")
    shop.sh("rm", "-r", "was-file", "was-folder", "gone")
    for path in ("was-file/a", "was-folder", "hidden", "skipped", "H new\nline", "? é"):
        shop.write(path, "changed")
    tree = Checkout(shop.root).snapshot()
    (shop.root / ".git/index").unlink()
    shop.git("add", "--all")
    assert tree == shop.git("write-tree")


@pytest.mark.parametrize("trouble", [None, "mkdir folder/.git", "chmod 444 folder/file", "shell"])
def test_only_a_plain_checkout_that_nobody_is_in_is_kept_as_the_spare(shop, trouble):
    shop.write("folder/file", "text")
    shop.commit()
    place = shop.spare / "tasks/one"
    shop.git("worktree", "add", "--detach", place)
    if trouble not in (None, "shell"):
        shop.sh("sh", "-c", trouble, cwd=place)
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, cwd=place / "folder" if trouble == "shell" else "/"
    ):
        spare.put_by(place)
    assert (place / "folder").exists() == bool(trouble)
