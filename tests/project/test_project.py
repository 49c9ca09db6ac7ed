import shutil

import pytest

from workshop import CSV, task


def files_and_branches(shop):
    paths = [path for path in shop.root.rglob("*") if path.is_file() and ".git" not in path.parts]
    branches = shop.sh("git", "show-ref", "--heads").stdout
    return {path: path.read_bytes() for path in paths}, branches


def refusal(shop):
    """Return what `run` says, having changed neither a file nor a branch."""
    before = files_and_branches(shop)
    done = shop.looptk("run", status=2)
    assert files_and_branches(shop) == before
    return done.stderr


def test_no_commits(shop):
    assert "no commits yet" in refusal(shop)


def test_no_repository(shop):
    shutil.rmtree(shop.root / ".git")
    assert "git init" in refusal(shop)


def test_home_is_in_a_merge(shop):
    shop.project([task(1)])
    shop.git("switch", "--create", "other")
    shop.write("other", "")
    shop.commit()
    shop.git("switch", "main")
    shop.git("merge", "--no-ff", "--no-commit", "other")
    assert "middle of a merge" in refusal(shop)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".looptk.yaml", "stages: [code]\nsetup: a: b\n"),
        (CSV, 'req_id,requirement_text\nW-1,"never closed\n'),
    ],
)
def test_a_broken_file_is_named_with_its_line(shop, path, content):
    shop.project([task(1)])
    shop.write(path, content)
    assert f"{path}:2" in refusal(shop)


@pytest.mark.parametrize(
    ("suite", "advice"),
    [
        ({"command": "no-such-runner"}, "tests.command"),
        ({"command": "tail -f /dev/null", "timeout": 0.2}, "tests.timeout"),
        ({"command": "python\xa0-m\xa0pytest"}, "no-break space"),
        ({"cwd": "nowhere"}, "nowhere"),
    ],
)
def test_a_test_command_that_cannot_run_or_hangs(shop, suite, advice):
    shop.project([task(1)], tests=[suite])
    message = refusal(shop)
    assert ".looptk.yaml:" in message
    assert advice in message
    assert shop.calls() == []


def test_cached_settings_follow_the_file(shop):
    shop.project([task(2)])
    assert shop.json("next")["id"] == shop.json("next")["id"] == "W-2"
    shop.write(".looptk.yaml", "files: {requirements: other.csv}\n")
    assert "other.csv" in shop.looptk("next", status=2).stderr


def test_a_torn_cache_of_the_settings_is_ignored(shop):
    shop.project([task(2)])
    shop.write(".git/looptk/settings.json", '["torn')
    assert shop.json("next")["id"] == "W-2"
