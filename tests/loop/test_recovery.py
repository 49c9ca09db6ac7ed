"""A run is killed while its agent is at work, something else goes wrong, and the next run copes."""

import contextlib
import json
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from looptk.commands.opening import open_project
from looptk.loop import recovery
from looptk.project import git_locks
from looptk.trunk.bypass import TrunkWatch

from crashing import ROWS, small_project
from workshop import CSV, HONEST, eventually, has_crashed, until

SAY_PIDS = 'echo "$PPID $$" > "$SPARE/pids.new"; mv "$SPARE/pids.new" "$SPARE/pids"\n'
NOTE_ATTEMPT = 'echo "$LOOPTK_ATTEMPT" > "$SPARE/attempt"\n'


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def markers(shop):
    return list(shop.root.glob(".rtmx/claims/*"))


class Scene:
    def __init__(self, shop, launcher):
        self.shop = shop
        self.launcher = launcher
        self.processes = []
        self.checkouts = shop.checkouts
        self.worktree = shop.checkouts / "tasks" / "W-2"

    def start(self, script=HONEST, **settings):
        """Start a run whose agent runs `script`, and then waits for a file named `go`."""
        small_project(self.shop, script + SAY_PIDS + until('[ -e "$SPARE/go" ]'), **settings)
        self.run = self.shop.spawn("run")
        pids = self.shop.spare / "pids"
        eventually(pids.exists)
        self.processes = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
        self.reaper, self.agent = self.processes

    def kill(self):
        self.run.kill()
        self.run.wait()

    def wait_for_the_agent_to_be_ended(self):
        eventually(lambda: not is_alive(self.reaper))

    def crash(self, script=HONEST, **settings):
        self.start(script, **settings)
        self.kill()
        self.wait_for_the_agent_to_be_ended()

    def run_again(self, script=HONEST):
        (self.shop.spare / "coder").unlink()  # bash may still be reading it
        self.shop.agent("coder", NOTE_ATTEMPT + script)
        ran = self.launcher.run(self.shop)
        assert not has_crashed(ran.output), ran.output
        return ran

    def finish(self, calls, script=HONEST):
        """Check that the next run lands the task, with so many calls of the coder in all."""
        ran = self.run_again(script)
        assert ran.status == 0, ran.output
        assert self.shop.done() == ["W-2"]
        assert len(self.shop.calls()) == calls
        assert self.shop.git("status", "--porcelain") == ""
        assert markers(self.shop) == []
        assert list(self.shop.checkouts.glob("tasks/*")) == []


@pytest.fixture
def scene(shop, launcher):
    made = Scene(shop, launcher)
    yield made
    for process in filter(is_alive, made.processes):
        process.kill()


def test_a_worktree_deleted_by_hand_is_made_again_with_its_count_of_attempts(shop, scene):
    scene.crash("")
    shutil.rmtree(scene.worktree)
    scene.finish(calls=2)
    assert (shop.spare / "attempt").read_text() == "2\n"


@pytest.mark.slow
def test_trunk_is_moved_back_if_the_agent_of_a_repair_moved_it_before_the_kill(shop, scene):
    commit = "touch fixed; git add fixed; git commit -qm Mine\n"
    onto_trunk = f'git -C "{shop.root}" pull -q --ff-only "$PWD" HEAD\n'
    scene.crash(commit + onto_trunk, gates={"fixed": "test -e fixed"})
    assert shop.subjects()[0] == "Mine"
    assert "moved it back" in scene.run_again().output
    assert shop.done() == ["W-2"]
    assert "Mine" not in shop.subjects()


@pytest.mark.slow
def test_locks_left_by_a_dead_git_are_removed(shop, scene):
    scene.crash()
    refs = ("refs/looptk/tasks/W-2", "refs/heads/loop/W-2", "refs/heads/main", "packed-refs")
    for ref in refs:
        shop.write(f".git/{ref}.lock", "")
    for name in ("tasks/W-2/.git/index", "tasks/W-2/.git/HEAD", "gates/gate-0/.git/index"):
        (shop.checkouts / f"{name}.lock").touch()
    scene.finish(calls=1)


def test_the_index_locks_of_a_person_stay(shop, scene, monkeypatch):
    scene.crash()
    shop.write(".git/index.lock", "")
    monkeypatch.setattr(git_locks, "_WORKTREE_PATIENCE", 0)
    # This git takes the lock and then waits for its input.
    argv = ["git", "update-index", "--index-info"]
    with subprocess.Popen(argv, cwd=scene.worktree, env=shop.env, stdin=subprocess.PIPE):
        lock = scene.worktree / ".git/index.lock"
        eventually(lock.exists)
        project = open_project(shop.root, print)
        recovery.recover(project, TrunkWatch(project))
        assert lock.exists()
        assert (shop.root / ".git/index.lock").exists()


@pytest.mark.slow
def test_git_clean_and_a_deleted_runtime_folder_lose_neither_claim_nor_work(shop, scene):
    scene.crash()
    shop.git("clean", "-fdx")
    shutil.rmtree(shop.root / ".git" / "looptk")
    assert markers(shop) == []
    shop.looptk("claim", "W-2", "--owner", "ada", status=1)
    scene.finish(calls=1)


@pytest.mark.parametrize("with_checkouts", [False, True])
@pytest.mark.slow
def test_a_moved_repository_keeps_uncommitted_work(shop, scene, with_checkouts):
    scene.crash()
    shop.root = shop.root.rename(shop.root.with_name("moved"))
    if with_checkouts:
        scene.checkouts.rename(shop.checkouts)
    scene.finish(calls=1)
    assert [path.name for path in shop.checkouts.glob("gates/*")] == ["gate-0"]


@pytest.mark.parametrize(("with_checkouts", "calls"), [(False, 2), (True, 1)])
@pytest.mark.slow
def test_a_copy_leaves_the_originals_agent_and_worktrees_alone(shop, scene, with_checkouts, calls):
    scene.start()
    link = (scene.worktree / ".git/objects/info/alternates").read_text()
    shop.root = shutil.copytree(shop.root, shop.root.with_name("copy"))
    if with_checkouts:
        shutil.copytree(scene.checkouts, shop.checkouts)
    scene.finish(calls)
    assert is_alive(scene.agent)
    assert (scene.worktree / ".git/objects/info/alternates").read_text() == link
    assert shop.git("status", "--porcelain", cwd=scene.worktree) == " M words/w2.py"
    assert (scene.checkouts / "gates" / "gate-0" / ".git").exists()


def test_a_release_in_a_copy_leaves_the_originals_worktree(shop, scene):
    scene.crash("")
    shop.root = shutil.copytree(shop.root, shop.root.with_name("copy"))
    assert scene.launcher.run(shop, words=("release", "--force", "W-2")).status == 0
    assert shop.git("branch", "--show-current", cwd=scene.worktree) == "loop/W-2"


def test_a_deleted_row_is_released_and_its_work_is_kept(shop, scene):
    scene.crash()
    shop.write(CSV, ROWS.splitlines(keepends=True)[0])
    shop.commit()
    scene.run_again()
    assert markers(shop) == []
    assert "text * 2" in shop.git("show", "loop/W-2:words/w2.py")
    assert "text * 2" not in shop.on_trunk("words/w2.py")


def test_criteria_changed_while_the_agent_works_are_verified_afresh(shop, scene):
    scene.start()
    shop.write(CSV, ROWS.replace("test_repeat", "test_another"))
    shop.commit()
    (shop.spare / "go").touch()
    assert scene.run.wait(60) == 3
    assert shop.done() == []
    assert "text * 2" not in shop.on_trunk("words/w2.py")
    assert markers(shop) == []


def test_an_agent_whose_reaper_was_killed_too_is_ended_first(scene):
    scene.start("")
    scene.run.send_signal(signal.SIGSTOP)
    scene.reaper.kill()
    scene.kill()
    assert is_alive(scene.agent)
    give_up_if_it_lives = f"ps -o stat= -p {scene.agent.pid} | grep -q '^[^Z]' && exit\n"
    scene.finish(calls=2, script=give_up_if_it_lives + HONEST)
    assert not is_alive(scene.agent)


@pytest.mark.slow
def test_a_reaper_that_is_still_ending_its_agent_is_waited_for(scene):
    last_words = f"last_words() {{ sleep 0.5; {HONEST} exit; }}\n"
    scene.start(last_words + "trap last_words TERM\ntrap '' PIPE\n")
    scene.kill()
    scene.finish(calls=1)


def test_a_live_run_loses_nothing_to_a_second_one(shop, scene):
    scene.start()
    assert "already working" in scene.launcher.run(shop).output
    assert is_alive(scene.agent)


def test_a_person_who_took_a_dead_runs_task_keeps_it(shop, scene):
    scene.crash()
    assert scene.launcher.run(shop, words=("release", "--force", "W-2")).status == 0
    assert scene.launcher.run(shop, words=("claim", "W-2", "--owner", "ada")).status == 0
    scene.run_again()
    assert json.loads(shop.read(".rtmx/claims/W-2.json"))["agent_id"] == "ada"
    assert shop.done() == []
    worktree = Path(shop.json("claim", "--owner", "ada")["worktree"])
    assert "text * 2" in (worktree / "words/w2.py").read_text()


def test_a_person_may_verify_the_loops_task_only_once_its_run_has_died(shop, scene):
    scene.start()
    assert "The loop is working on W-2" in shop.looptk("verify", "W-2", status=1).stderr
    scene.kill()
    scene.wait_for_the_agent_to_be_ended()
    shop.looptk("verify", "W-2")
    assert shop.done() == ["W-2"]
    assert markers(shop) == []
