import pytest

from crashing import small_project
from workshop import HONEST, eventually, task, until

pytestmark = pytest.mark.slow


def on_each_push(remote, script):
    hook = remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    return hook


@pytest.fixture
def hangs(shop):
    """A script that hangs until the test is over."""
    yield f"touch {shop.spare}/pushing\n" + until(f"[ -e {shop.spare}/free ]")
    (shop.spare / "free").touch()


def test_a_push_that_hangs_times_out(shop, hangs):
    small_project(shop, push=True, limits={"push_time": 1})
    on_each_push(shop.add_remote(), hangs)
    report = shop.json("run", status=3)
    assert "limits.push_time" in report["why"]
    assert shop.done() == ["W-2"]


def test_stop_ends_a_push_that_hangs(shop, hangs):
    small_project(shop, push=True)
    on_each_push(shop.add_remote(), hangs)
    run = shop.spawn("run")
    eventually((shop.spare / "pushing").exists)
    shop.looptk("stop")
    assert run.wait(60) == 3


class TestARefusedPush:
    @pytest.fixture
    def hook(self, shop):
        notes_the_remote = f'git -C {shop.spare}/remote.git log --format=%s > "$SPARE/seen-$N"\n'
        shop.project([task(2), task(3)], notes_the_remote + HONEST, push=True)
        hook = on_each_push(shop.add_remote(), "echo closed for the night; exit 1")
        assert "closed for the night" in shop.json("run", status=3)["why"]
        return hook

    def test_no_agent_is_paid_while_it_is_refused(self, shop, hook):
        shop.looptk("run", status=3)
        assert shop.calls() == ["W-2"]

    def test_the_next_run_makes_it_first(self, shop, hook):
        hook.unlink()
        shop.looptk("run")
        assert "w2 repeats" in (shop.spare / "seen-3").read_text()
        assert shop.git("ls-remote", "origin", "main").startswith(shop.tip())


def test_a_run_with_nothing_to_do_does_not_push_the_persons_commits(shop):
    small_project(shop, push=True)
    shop.add_remote()
    shop.looptk("run")
    pushed = shop.tip()
    shop.git("commit", "--allow-empty", "--message", "Not ready to be seen")
    shop.looptk("run")
    assert shop.git("ls-remote", "origin", "main").startswith(pushed)
