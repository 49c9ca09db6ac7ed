"""A run is killed while its agent is at work, something else goes wrong, and the next run copes."""

import contextlib
import json
import shutil
import signal
import subprocess

import psutil
import pytest

from looptk.commands.opening import open_project
from looptk.loop import recovery
from looptk.task.session import Session

from crashing import ROWS, Launcher, small_project
from workshop import CSV, HONEST, eventually

HANG = 'echo "$PPID $$" > "$SPARE/pids.new"; mv "$SPARE/pids.new" "$SPARE/pids"; while :; do sleep 0.05; done\n'
NOTE = 'echo "$LOOPTK_ATTEMPT" > "$SPARE/attempt"\n'


@pytest.fixture(scope="module")
def launcher():
    server = Launcher()
    yield server
    server.close()


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Scene:
    def __init__(self, shop, launcher):
        self.shop, self.launcher, self.processes = shop, launcher, []
        self.folder = shop.root.with_name(f"{shop.root.name}.looptk")
        self.worktree = self.folder / "tasks" / "W-2"

    def start(self, script=HONEST, rest=HANG, **settings):
        small_project(self.shop, script + rest, **settings)
        self.run = self.shop.spawn("run")
        eventually((self.shop.spare / "pids").exists)
        self.processes = [
            psutil.Process(int(pid)) for pid in (self.shop.spare / "pids").read_text().split()
        ]
        self.keeper, self.agent = self.processes

    def kill(self):
        self.run.kill()
        self.run.wait()

    def crash(self, script=HONEST):
        self.start(script)
        self.kill()
        eventually(lambda: not alive(self.keeper))

    def again(self, script=HONEST):
        self.shop.agent("coder", NOTE + script)
        ran = self.launcher.run(self.shop)
        assert "Traceback" not in ran.output, ran.output
        return ran

    def finish(self, calls, script=HONEST):
        ran = self.again(script)
        assert (ran.status, self.shop.done(), len(self.shop.calls())) == (0, ["W-2"], calls), (
            ran.output
        )
        assert self.shop.git("status", "--porcelain") == ""
        assert not list(self.shop.root.glob(".rtmx/claims/*"))
        assert "/tasks/" not in self.shop.git("worktree", "list")


@pytest.fixture
def scene(shop, launcher):
    made = Scene(shop, launcher)
    yield made
    for process in filter(alive, made.processes):
        process.kill()


def test_a_worktree_deleted_by_hand_is_made_again_and_the_count_of_attempts_is_kept(shop, scene):
    scene.crash("")
    shutil.rmtree(scene.worktree)
    scene.finish(calls=2)
    assert (shop.spare / "attempt").read_text() == "2\n"


def test_trunk_is_moved_back_if_the_agent_of_a_repair_moved_it_before_the_kill(shop, scene):
    bypass = (
        "touch mended; git add mended; git commit -qm Mine; git update-ref refs/heads/main HEAD\n"
    )
    scene.start(bypass, gates={"mended": "test -e mended"})
    scene.kill()
    eventually(lambda: not alive(scene.keeper))
    assert shop.git("log", "-1", "--format=%s", "main") == "Mine"
    ran = scene.again()
    assert "moved it back" in ran.output and shop.done() == ["W-2"], ran.output
    assert "Mine" not in shop.git("log", "--format=%s", "main").splitlines()


def test_locks_left_by_a_dead_git_are_removed(shop, scene):
    scene.crash()
    refs = ("refs/looptk/tasks/W-2", "refs/heads/loop/W-2", "refs/heads/main", "packed-refs")
    for name in (*refs, "worktrees/W-2/index", "worktrees/W-2/HEAD", "worktrees/gate-0/index"):
        shop.write(f".git/{name}.lock", "")
    scene.finish(calls=1)


def test_the_index_locks_of_a_person_stay(shop, scene, monkeypatch):
    scene.crash()
    shop.write(".git/index.lock", "")
    monkeypatch.setattr(recovery, "_GIT_PATIENCE", 0)
    # This git takes the lock and then waits for its input.
    argv = ["git", "update-index", "--index-info"]
    with subprocess.Popen(argv, cwd=scene.worktree, env=shop.env, stdin=subprocess.PIPE):
        lock = shop.root / ".git/worktrees/W-2/index.lock"
        eventually(lock.exists)
        recovery.recover(Session(open_project(shop.root, print), print))
        assert lock.exists() and (shop.root / ".git/index.lock").exists()


def test_git_clean_and_a_deleted_runtime_folder_lose_neither_claim_nor_work(shop, scene):
    scene.crash()
    shop.git("clean", "-fdx")
    shutil.rmtree(shop.root / ".git" / "looptk")
    assert not list(shop.root.glob(".rtmx/claims/*"))
    shop.looptk("claim", "W-2", "--owner", "ada", status=1)
    scene.finish(calls=1)


@pytest.mark.parametrize("with_sibling", [False, True])
def test_a_moved_repository_keeps_uncommitted_work(shop, scene, with_sibling):
    scene.crash()
    shop.root = shop.root.rename(shop.root.with_name("moved"))
    if with_sibling:
        scene.folder.rename(shop.root.with_name("moved.looptk"))
    scene.finish(calls=1)
    assert shop.git("worktree", "list").count("gate-") == 1


@pytest.mark.parametrize("with_sibling", [False, True])
def test_a_copy_leaves_the_originals_agent_and_worktrees_alone(shop, scene, with_sibling):
    scene.start()
    link = (scene.worktree / ".git").read_text()
    shop.root = shutil.copytree(shop.root, shop.root.with_name("copy"))
    if with_sibling:
        shutil.copytree(scene.folder, shop.root.with_name("copy.looptk"))
    (shop.spare / "coder").unlink()  # bash is still reading it
    scene.finish(calls=1 if with_sibling else 2)
    assert alive(scene.agent) and (scene.worktree / ".git").read_text() == link
    assert shop.git("status", "--porcelain", cwd=scene.worktree) == " M words/w2.py"
    assert (scene.folder / "gates" / "gate-0" / ".git").exists()


def test_a_release_in_a_copy_leaves_the_originals_worktree(shop, scene):
    scene.crash("")
    shop.root = shutil.copytree(shop.root, shop.root.with_name("copy"))
    assert scene.launcher.run(shop, words=("release", "--force", "W-2")).status == 0
    assert shop.git("branch", "--show-current", cwd=scene.worktree) == "loop/W-2"


def test_a_deleted_row_is_released_and_its_work_is_kept(shop, scene):
    scene.crash()
    shop.write(CSV, ROWS.splitlines(keepends=True)[0])
    shop.commit()
    scene.again()
    assert not list(shop.root.glob(".rtmx/claims/*"))
    assert "text * 2" in shop.git("show", "loop/W-2:words/w2.py")
    assert "text * 2" not in shop.on_trunk("words/w2.py")


def test_criteria_changed_while_the_agent_works_are_verified_afresh(shop, scene):
    scene.start(rest=HANG.replace("while :", 'until [ -e "$SPARE/go" ]'))
    shop.write(CSV, ROWS.replace("test_repeat", "test_another"))
    shop.commit()
    (shop.spare / "go").touch()
    assert scene.run.wait(60) != 0
    assert shop.done() == [] and "text * 2" not in shop.on_trunk("words/w2.py")
    assert not list(shop.root.glob(".rtmx/claims/*"))


def test_an_agent_whose_keeper_was_killed_too_is_ended_first(shop, scene):
    scene.start("")
    scene.run.send_signal(signal.SIGSTOP)
    scene.keeper.kill()
    scene.kill()
    assert alive(scene.agent)
    (shop.spare / "coder").unlink()
    scene.finish(
        calls=2, script=f"ps -o stat= -p {scene.agent.pid} | grep -q '^[^Z]' && exit\n{HONEST}"
    )
    assert not alive(scene.agent)


def test_a_keeper_that_is_still_ending_its_tree_is_waited_for(shop, scene):
    scene.start(
        f"last_words() {{ sleep 0.5; {HONEST} exit; }}\ntrap last_words TERM\ntrap '' PIPE\n"
    )
    scene.kill()
    (shop.spare / "coder").unlink()
    scene.finish(calls=1)


def test_neither_a_live_run_nor_a_person_loses_a_claim(shop, scene):
    scene.start()
    assert "already working" in scene.launcher.run(shop).output and alive(scene.agent)
    scene.kill()
    eventually(lambda: not alive(scene.keeper))
    for words in (("release", "--force", "W-2"), ("claim", "W-2", "--owner", "ada")):
        assert scene.launcher.run(shop, words=words).status == 0
    scene.again()
    assert json.loads(shop.read(".rtmx/claims/W-2.json"))["agent_id"] == "ada"
    assert shop.done() == [] and "text * 2" in (scene.worktree / "words/w2.py").read_text()
