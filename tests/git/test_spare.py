import subprocess

import pytest

from looptk.git import spare


@pytest.fixture
def checkout(shop):
    shop.write("folder/file", "text")
    shop.commit()
    path = shop.spare / "tasks/one"
    shop.git("worktree", "add", "--detach", path)
    return path


def is_taken_as_the_spare(checkout):
    spare.put_by(checkout)
    return not (checkout / "folder").exists()


def test_a_plain_checkout_is_taken(checkout):
    assert is_taken_as_the_spare(checkout)


def test_a_checkout_that_holds_another_repository_is_left(checkout):
    (checkout / "folder/.git").mkdir()
    assert not is_taken_as_the_spare(checkout)


def test_a_checkout_with_a_read_only_file_is_left(checkout):
    (checkout / "folder/file").chmod(0o444)
    assert not is_taken_as_the_spare(checkout)


def test_a_checkout_that_somebody_is_in_is_left(checkout):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=checkout / "folder"):
        assert not is_taken_as_the_spare(checkout)
