from pathlib import Path

import pytest

from workshop import HONEST, answer, eventually, solution, task


def add_submodule(shop):
    library = shop.spare / "library"
    shop.git("init", "--quiet", library)
    (library / "data").write_text("data")
    shop.git("add", "data", cwd=library)
    shop.git("commit", "--quiet", "--message", "Data", cwd=library)
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")


@pytest.mark.slow
class TestAProjectThatNeedsPreparing:
    """Its coder and its gate succeed only in a prepared checkout, and the gate is untidy."""

    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        shop = class_shop
        add_submodule(shop)
        shop.write(".git/info/exclude", ".env\n")
        shop.write(".env", "local")
        is_prepared = "test -f vendor/data -a -f .env -a -f built/thing -a -f vendor/built"
        is_clean = "test ! -e dirt -a ! -e vendor/dirt"
        build = "mkdir -p built && touch built/thing vendor/built"
        shop.project(
            [task(1), task(2)],
            coder=f"{is_prepared} && {HONEST}",
            setup=f'{build} && basename "$PWD" >> {shop.spare}/setups',
            copy=[".env"],
            gates={"clean": f"{is_prepared} && {is_clean} && touch dirt vendor/dirt"},
        )
        shop.looptk("run")
        return shop

    def test_every_checkout_is_prepared_and_clean(self, shop):
        assert shop.done() == ["W-1", "W-2"]

    def test_the_gates_checkout_is_prepared_once(self, shop):
        assert sorted((shop.spare / "setups").read_text().split()) == ["W-1", "W-2", "gate-0"]

    def test_the_persons_repository_has_no_more_worktrees(self, shop):
        assert len(shop.git("worktree", "list").splitlines()) == 1

    def test_what_was_copied_or_built_does_not_land(self, shop):
        assert not {".env", "built"} & set(shop.git("ls-tree", "--name-only", "main").split())


@pytest.mark.slow
def test_what_a_person_made_is_never_removed(shop):
    shop.project([task(1), task(2)])
    squatters = [shop.checkouts / "gate-0/mine", shop.checkouts / "tasks/W-2/mine"]
    for file in squatters:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    own = shop.spare / "own"
    shop.git("worktree", "add", "-b", "loop/W-1", own)
    shop.git("branch", "loop/W-2")
    shop.looptk("run")
    assert shop.done() == ["W-1", "W-2"]
    assert all(file.exists() for file in [*squatters, own / "words/w1.py"])
    branches = shop.git("branch", "--list", "--format=%(refname:short)", "loop/*")
    assert branches.split() == ["loop/W-1", "loop/W-2"]


@pytest.fixture
def worktree(shop):
    shop.write(".git/info/exclude", "*.local\n")
    add_submodule(shop)
    shop.project([task(1)])
    return Path(shop.json("claim")["worktree"])


@pytest.mark.parametrize("name", ["draft.py", "ignored.local", "vendor/draft.py"])
def test_release_keeps_a_worktree_that_holds_work(shop, worktree, name):
    (worktree / name).write_text("mine")
    shop.looptk("release", "W-1")
    assert shop.json("claim")["worktree"] == str(worktree)
    assert (worktree / name).read_text() == "mine"


def test_release_removes_a_worktree_that_holds_none(shop, worktree):
    shop.looptk("release", "W-1")
    assert not worktree.exists()
    assert shop.git("branch", "--list", "loop/*") == ""


@pytest.mark.slow
def test_a_large_worktree_is_deleted_in_the_background(shop):
    for n in range(2500):
        shop.write(f"data/a-fairly-long-name-{n}", "")
    shop.project([task(2)])
    shop.looptk("claim")
    shop.looptk("release")
    assert list(shop.checkouts.glob("tasks/*")) == []
    assert (shop.checkouts / ".looptk-trash").exists()
    eventually(lambda: not list(shop.checkouts.glob(".looptk-trash/*")))


NEEDS_A_CLEAN_WORKTREE_AND_LEAVES_A_MESS = f"""
ls -i data/*799 >> "$SPARE/inodes"
[ -z "$(git status --porcelain --ignored; git ls-files -v | grep -v ^H)" ] || exit 1
[ -f hidden.txt ] || exit 1
mkdir scratch; touch scratch/notes
git update-index --skip-worktree hidden.txt; rm hidden.txt
{HONEST}
"""


@pytest.fixture
def large_project(shop):
    for n in range(800):
        shop.write(f"data/{n:0>200}", "data")
    shop.write(".git/info/exclude", "scratch/\n")
    shop.write("hidden.txt", "as on trunk")
    coder = NEEDS_A_CLEAN_WORKTREE_AND_LEAVES_A_MESS
    shop.project([task(2), task(3)], coder, limits={"assists": 0})


@pytest.mark.slow
def test_a_large_worktree_is_handed_on_with_nothing_of_the_last_task_in_it(shop, large_project):
    shop.looptk("run")
    assert shop.done() == ["W-2", "W-3"]
    first, second = (shop.spare / "inodes").read_text().splitlines()
    assert first == second


@pytest.mark.slow
def test_a_person_gets_a_clean_worktree_and_theirs_is_not_handed_on(shop, large_project):
    shop.looptk("run", "W-2")
    worktree = Path(shop.json("claim", "W-3")["worktree"])
    assert (worktree / "hidden.txt").exists()
    assert shop.git("status", "--porcelain", "--ignored", cwd=worktree) == ""
    (worktree / "words/w3.py").write_text(solution(3))
    shop.looptk("verify", "W-3")
    # Its owner may still have a shell or a server in there.
    assert not (shop.checkouts / ".looptk-spare").exists()


@pytest.mark.slow
def test_a_holdout_that_is_lifted_comes_back_to_the_reviewers_checkout(shop):
    reviewer = f'ls tests | grep -c shout >> "$SPARE/seen"\n{answer(findings=[])}'
    agents = {"coder": HONEST, "reviewer": reviewer}
    stages = ["code", "review"]
    shop.project([task(2), task(3)], agents=agents, stages=stages, holdout=["tests/test_shout.py"])
    shop.looptk("run", "W-2")
    shop.configure(agents, stages=stages)
    shop.commit()
    shop.looptk("run", "W-3")
    assert (shop.spare / "seen").read_text().split() == ["0", "1"]
