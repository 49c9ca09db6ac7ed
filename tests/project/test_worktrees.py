from pathlib import Path

import pytest

from workshop import HONEST, answer, eventually, task


def add_submodule(shop):
    library = shop.spare / "library"
    shop.git("init", "--quiet", library)
    (library / "data").write_text("data")
    shop.git("add", "data", cwd=library)
    shop.git("commit", "--quiet", "--message", "Data", cwd=library)
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")


def test_checkouts_are_prepared_and_the_gates_is_reused(shop):
    add_submodule(shop)
    shop.write(".git/info/exclude", ".env\n")
    shop.write(".env", "local")
    prepared = "test -f vendor/data -a -f .env -a -f built/thing -a -f vendor/built"
    shop.project(
        [task(1), task(2)],
        coder=f"{prepared} && {HONEST}",
        setup=f'mkdir -p built && touch built/thing vendor/built && basename "$PWD" >> {shop.spare}/setups',
        copy=[".env"],
        gates={"clean": f"{prepared} -a ! -e dirt -a ! -e vendor/dirt && touch dirt vendor/dirt"},
    )
    shop.looptk("run")
    assert shop.done() == ["W-1", "W-2"]
    assert sorted((shop.spare / "setups").read_text().split()) == ["W-1", "W-2", "gate-0"]
    assert not {".env", "built"} & set(shop.git("ls-tree", "--name-only", "main").split())
    assert len(shop.git("worktree", "list").splitlines()) == 2


def test_what_a_person_made_is_never_removed(shop):
    shop.project([task(1), task(2)])
    folder = shop.root.with_name("word games.looptk")
    squatters = [folder / "gate-0" / "mine", folder / "tasks" / "W-2" / "mine"]
    for file in squatters:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    own = shop.spare / "own"
    shop.git("worktree", "add", "-b", "loop/W-1", own)
    shop.git("branch", "loop/W-2")
    shop.looptk("run")
    assert shop.done() == ["W-1", "W-2"]
    assert all(file.exists() for file in [*squatters, own / "words/w1.py"])
    assert shop.git("branch", "--list", "--format=%(refname:short)", "loop/*").split() == [
        "loop/W-1",
        "loop/W-2",
    ]


def test_release_removes_only_a_worktree_that_holds_no_work(shop):
    shop.write(".git/info/exclude", "*.local\n")
    add_submodule(shop)
    shop.project([task(1)])
    worktree = Path(shop.json("claim")["worktree"])
    for name in ("draft.py", "notes.local", "vendor/draft.py"):
        (worktree / name).write_text("mine")
        shop.looptk("release", "W-1")
        assert shop.json("claim")["worktree"] == str(worktree)
        assert (worktree / name).read_text() == "mine"
        (worktree / name).unlink()
    shop.looptk("release", "W-1")
    assert not worktree.exists() and shop.git("branch", "--list", "loop/*") == ""


@pytest.mark.slow
def test_a_large_worktree_is_deleted_in_the_background(shop):
    for n in range(2500):
        shop.write(f"data/a-fairly-long-name-{n}", "")
    shop.project([task(2)])
    shop.looptk("claim")
    shop.looptk("release")
    folder = shop.root.with_name(f"{shop.root.name}.looptk")
    assert list(folder.glob("tasks/*")) == [] and (folder / ".looptk-trash").exists()
    eventually(lambda: not list(folder.glob(".looptk-trash/*")))


@pytest.mark.slow
def test_a_large_worktree_is_handed_on_with_nothing_of_the_last_task_left_in_it(shop):
    for n in range(800):
        shop.write(f"data/{n:0>200}", "data")
    shop.write(".git/info/exclude", "scratch/\n")
    shop.write("hidden.txt", "as on trunk")
    coder = f"""
        ls -i data/*799 >> "$SPARE/inodes"
        [ -z "$(git status --porcelain --ignored; git ls-files -v | grep -v ^H)" ] || exit 1
        [ -f hidden.txt ] || exit 1
        mkdir scratch; touch scratch/notes
        git update-index --skip-worktree hidden.txt; rm hidden.txt
        {HONEST}
    """
    shop.project([task(2), task(3), task(4)], coder, limits={"assists": 0})
    shop.looptk("run", "W-2", "W-3")
    assert shop.done() == ["W-2", "W-3"]
    first, second = (shop.spare / "inodes").read_text().splitlines()
    assert first == second

    place = Path(shop.json("claim", "W-4")["worktree"])
    assert (place / "hidden.txt").exists() and shop.git(
        "status", "--porcelain", "--ignored", cwd=place
    ) == ""
    (place / "words/w4.py").write_text("def repeat(text):\n    return text * 4\n")
    shop.looptk("verify", "W-4")
    # Its owner may still have a shell or a server in there.
    assert not (place.parent.parent / ".looptk-spare").exists()


@pytest.mark.slow
def test_a_holdout_that_is_lifted_comes_back_to_the_reviewers_checkout(shop):
    reviewer = (
        f'ls tests | grep -c shout >> "$SPARE/seen"\n{answer(status="complete", findings=[])}'
    )
    agents = {"coder": HONEST, "reviewer": reviewer}
    shop.project(
        [task(2), task(3)],
        agents=agents,
        stages=["code", "review"],
        holdout=["tests/test_shout.py"],
    )
    shop.looptk("run", "W-2")
    shop.configure(agents, stages=["code", "review"])
    shop.commit()
    shop.looptk("run", "W-3")
    assert (shop.spare / "seen").read_text().split() == ["0", "1"]
