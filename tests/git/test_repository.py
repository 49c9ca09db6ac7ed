import gc

import psutil
import pytest

from looptk.git.repository import Repository, pattern_for


def test_reads_stay_in_step_whatever_is_asked(shop):
    files = {
        "empty": b"",
        "two\nlines": b"a\nb",
        "folder/a blob 3": b"\0\xff\n" * 50_000,
        "return\r": b"r",
    }
    for path, content in files.items():
        shop.write(path, content)
    shop.commit()
    repository = Repository.around(shop.root)
    for path, content in files.items():
        for absent in ("folder", "no blob 3", "no\nsuch", "return", "../empty", "/empty", "."):
            assert repository.read("main", absent) is None
        assert repository.read("main", path) == content


def test_a_read_sees_a_commit_made_since_the_last(shop):
    repository = Repository.around(shop.root)
    for content in (b"first", b"second"):
        shop.write("file", content)
        shop.commit()
        assert repository.read("main", "./file") == content


def test_reads_leave_no_process(shop):
    before = set(psutil.Process().children())
    repository = Repository.around(shop.root)
    repository.read("main", "file")
    del repository
    gc.collect()
    assert set(psutil.Process().children()) <= before


def test_the_list_of_worktrees_follows_every_change_that_git_makes(shop):
    repository = Repository.around(shop.root)
    first = shop.spare / "first"
    second = shop.spare / "second"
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
        after = repository.worktrees()
        assert after != before, step
        assert after == Repository.around(shop.root).worktrees(), step


@pytest.mark.parametrize("path", ["a*", "a?", "[a]b", "a\\b", "ab ", "a\nbc"])
def test_a_pattern_matches_its_path_alone(shop, path):
    shop.write(path, "")
    shop.write("ab", "")
    Repository.around(shop.root).exclude(pattern_for(path))
    assert shop.git("ls-files", "--others", "--exclude-standard") == "ab"
