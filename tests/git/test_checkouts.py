import pytest

from looptk.git.checkouts import Checkout
from looptk.git.repository import Repository


def assert_a_snapshot_is_what_git_would_add(shop):
    snapshot = Checkout(shop.root).snapshot(Repository.around(shop.root), known=shop.tip())
    (shop.root / ".git/index").unlink()
    shop.git("add", "--all")
    assert snapshot.tree == shop.git("write-tree")


def test_a_snapshot_follows_files_and_folders_that_swap_or_go(shop):
    for path in ("was-file", "was-folder/a", "gone"):
        shop.write(path, path)
    shop.commit()
    shop.sh("rm", "-r", "was-file", "was-folder", "gone")
    for path in ("was-file/a", "was-folder"):
        shop.write(path, "changed")
    assert_a_snapshot_is_what_git_would_add(shop)


def test_a_snapshot_holds_new_files_with_odd_names(shop):
    shop.git("commit", "--allow-empty", "--message", "Start")
    for path in ("H new\nline", "? é"):
        shop.write(path, "new")
    assert_a_snapshot_is_what_git_would_add(shop)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_snapshot_holds_a_hidden_edit(shop, flag):
    shop.write("hidden", "before")
    shop.commit()
    shop.git("update-index", flag, "hidden")
    shop.write("hidden", "changed")
    assert_a_snapshot_is_what_git_would_add(shop)


def test_ignored_files_are_found_beside_new_ones(shop):
    shop.write(".gitignore", "notes\nbuilt/\n")
    shop.commit()
    for path in ("notes", "notes.txt", "fresh/work.txt", "fresh/notes", "built/a", "built/b"):
        shop.write(path, "")
    assert Checkout(shop.root).ignored(()) == ["built/", "fresh/notes", "notes"]
