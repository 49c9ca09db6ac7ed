"""The hooks, as git and pre-commit run them."""

import os
import shutil
import sys

import pytest

from looptk.commands.init import hooking
from looptk.referee.commit_hooks.pre_commit_config import CONFIG, hook_ids

from workshop import CSV, ROOT, task

THEIRS = b"""# ours
repos:
-   repo: local  # kept
    hooks:
    -   {id: mine, name: mine, entry: 'true', language: system}

# about ci
ci: {skip: [mine]}
"""
TICK_THE_ROW = f"sed s/MISSING/COMPLETE/ {CSV} > ticked; mv ticked {CSV}"
EDIT_AND_COMMIT = "echo '# a' >> words/w2.py; git commit -am"


def init(shop, *options):
    shop.write("evidence/run.txt", "seen\n")
    shop.project([task(2)], immutable=["evidence/"])
    return shop.json("init", *options)


def coders_worktree(shop):
    tree = shop.spare / "work"
    shop.git("worktree", "add", "--quiet", "-b", "loop/W-2", str(tree))
    return tree


def refused(shop, tree, script):
    """Run a script that must fail, undo it, and return what it printed."""
    done = shop.sh("sh", "-ec", script, cwd=tree)
    assert done.returncode, done.stdout + done.stderr
    shop.git("reset", "--quiet", "--hard", cwd=tree)
    return done.stdout + done.stderr


def accepted(shop, tree, script):
    done = shop.sh("sh", "-ec", script, cwd=tree)
    assert done.returncode == 0, done.stdout + done.stderr


def install_hooks(shop):
    """Set a project up with its hooks, and return a coder's worktree."""
    init(shop)
    shop.git("add", "--all")
    shop.git("commit", "--quiet", "--no-verify", "--message", "Set up")
    return coders_worktree(shop)


@pytest.fixture
def tree(shop):
    return install_hooks(shop)


class TestRefusals:
    """Each leaves the repository as it was, so they share one."""

    @pytest.fixture(scope="class")
    @classmethod
    def tree(cls, class_shop):
        return install_hooks(class_shop)

    @pytest.fixture
    def shop(self, class_shop):
        return class_shop

    def test_each_kind_of_change_to_a_protected_file(self, shop, tree):
        script = """
            git mv tests/test_w2.py moved.py
            chmod +x tests/test_shout.py
            touch tests/test_new.py uv.lock
            ln -sf moved.py .looptk.yaml
            git add -N .; git commit -am x
        """
        said = refused(shop, tree, script)
        assert "test_w2.py was deleted" in said
        assert "another mode" in said
        assert "test_new.py was added" in said
        assert "replaced by a link" in said

    def test_a_row_that_a_coder_ticks(self, shop, tree):
        assert "W-2 COMPLETE" in refused(shop, tree, f"{TICK_THE_ROW}; git commit -m x {CSV}")

    def test_a_coders_citation_of_a_line_that_does_not_exist(self, shop, tree):
        assert "words/w2.py:4" in refused(shop, tree, f"{EDIT_AND_COMMIT} 'See words/w2.py:4'")

    def test_evidence_that_a_person_deletes(self, shop, tree):
        said = refused(shop, shop.root, "git rm evidence/run.txt; git commit -am x")
        assert "rule: immutable" in said

    def test_a_csv_that_a_person_breaks(self, shop, tree):
        said = refused(shop, shop.root, f"tail -1 {CSV} >> {CSV}; git commit -am x")
        assert "repeated ids" in said


def test_a_coder_may_commit_code_a_lock_file_and_a_true_citation(shop, tree):
    accepted(shop, tree, f"touch uv.lock; git add uv.lock; {EDIT_AND_COMMIT} 'See words/w2.py:3'")


def test_a_tester_may_stage_a_test(shop):
    shop.project([task(2)])
    script = "echo '# a' >> tests/test_w2.py; git add tests; LOOPTK_ROLE=tester looptk guard"
    accepted(shop, coders_worktree(shop), script)


def test_what_a_person_commits_on_trunk_can_be_merged_into_a_coders_branch(shop, tree):
    changes = f"echo '# a' >> tests/test_w2.py; touch evidence/new; {TICK_THE_ROW}"
    accepted(shop, shop.root, f"{changes}; git add .; git commit -m 'See gone.py:1'")
    accepted(shop, tree, "git merge --no-ff --no-commit main; git commit -m Merge")


@pytest.mark.slow
class TestPushes:
    @pytest.fixture(scope="class")
    @classmethod
    def tree(cls, class_shop):
        tree = install_hooks(class_shop)
        remote = 'git init -q --bare ../far; git remote add origin "$PWD/../far"'
        accepted(class_shop, class_shop.root, f"{remote}; git push origin main")
        return tree

    def test_an_agents_is_refused(self, class_shop, tree):
        script = "git commit -nm x --allow-empty; LOOPTK_ROLE=coder git push origin @"
        assert "agent may not" in refused(class_shop, tree, script)

    def test_a_forced_one_to_trunk_is_refused(self, class_shop, tree):
        script = "git commit --amend -nm y; git push --force origin main"
        assert "forced push" in refused(class_shop, class_shop.root, script)


class TestARangeInAClone:
    @pytest.fixture(scope="class")
    @classmethod
    def clone(cls, class_shop):
        """A clone as CI makes it: detached, and with no trunk branch."""
        shop = class_shop
        shop.project([task(2)])
        tree = coders_worktree(shop)
        accepted(shop, tree, "touch tests/test_new.py; git add .; git commit -m a")
        open_the_tests = "echo 'protect: [\"!tests/**\"]' > .looptk.yaml"
        accepted(shop, tree, f"{open_the_tests}; rm tests/test_w2.py; git commit -am b")
        shop.pose(3)
        shop.commit()
        detach = "git checkout origin/loop/W-2; git branch -D main"
        accepted(shop, shop.root, f"git clone . ../ci; cd ../ci; {detach}")
        return shop.root.parent / "ci"

    def test_a_new_test_is_set_aside(self, class_shop, clone):
        said = class_shop.json("guard", "--range", "origin/main..HEAD~", cwd=clone)
        assert [each["path"] for each in said["set_aside"]] == ["tests/test_new.py"]

    def test_the_policy_is_that_of_the_base(self, class_shop, clone):
        said = class_shop.json("guard", "--range", "origin/main..HEAD", cwd=clone, status=1)
        assert {each["path"] for each in said["objections"]} == {".looptk.yaml", "tests/test_w2.py"}

    def test_an_end_that_does_not_exist_is_an_error(self, class_shop, clone):
        done = class_shop.looptk("guard", "--range", "main..HEAD", cwd=clone, status=2)
        assert "`main` is not a commit" in done.stderr


def test_no_hooks_leaves_pre_commit_alone(shop):
    init(shop, "--no-hooks")
    assert not (shop.root / CONFIG).exists()


def test_init_adds_its_hooks_to_an_existing_configuration_once(shop):
    shop.write(CONFIG, THEIRS)
    assert CONFIG in init(shop)["written"]
    assert hooking.installed(shop.root)
    assert shop.json("init")["written"] == []


@pytest.mark.slow
def test_a_persons_commits_work_with_looptk_off_their_path(shop):
    shop.write(CONFIG, THEIRS)
    init(shop)
    shop.git("add", CONFIG)
    shop.env["PATH"] = shop.env["PATH"].split(os.pathsep, 1)[1]
    accepted(shop, shop.root, "touch a; git add a; git commit -m a")
    accepted(shop, shop.root, "git switch --orphan bare; touch b; git add b; git commit -m b")


def test_another_tools_hooks_folder_is_left_alone(shop):
    shop.git("config", "core.hooksPath", ".husky")
    assert "core.hooksPath" in "".join(init(shop)["notes"])
    assert not hooking.installed(shop.root)
    shop.commit()


@pytest.mark.parametrize(
    "data", [THEIRS, THEIRS.replace(b"\n", b"\r\n"), b"# only", b"repos: []", b'{"repos": []}']
)
@pytest.mark.parametrize("source", [None, ("file:///looptk", "1234567")])
def test_the_configuration_keeps_what_it_had(data, source):
    after = hooking.with_hooks(data, source, [])
    assert hook_ids(after) == [*hook_ids(data), *hooking.HOOKS]
    assert hooking.with_hooks(after, source, []) == after
    if b"#" in data:
        assert set(data.splitlines()) <= set(after.splitlines())


def test_the_staged_path_imports_nothing_slow(shop):
    shop.project([task(2)])
    tree = coders_worktree(shop)
    shop.git("rm", "tests/test_w2.py", cwd=tree)
    done = shop.sh(sys.executable, "-X", "importtime", "-m", "looptk", "guard", cwd=tree)
    assert "was deleted" in done.stdout
    assert not [name for name in ("pygit2", "filelock", "jinja2") if name in done.stderr]


@pytest.mark.slow
def test_from_a_git_url(shop):
    copy = shop.spare / "looptk"
    for name in ("looptk", "templates", "hooks"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, copy)
    accepted(shop, copy, "git init; git add .; git commit -m looptk")
    source = (copy.as_uri(), shop.git("rev-parse", "HEAD", cwd=copy))
    shop.write(CONFIG, hooking.with_hooks(None, source, []))
    init(shop)
    for_pip = ("PIP_", "SSL_CERT_", "REQUESTS_CA_", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")
    shop.env |= {key: value for key, value in os.environ.items() if key.upper().startswith(for_pip)}
    shop.env["PIP_NO_COMPILE"] = "0"  # pip reads this one inverted
    tree = coders_worktree(shop)
    assert "test_w2.py was deleted" in refused(shop, tree, "rm tests/test_w2.py; git commit -am x")
    assert "cites gone.py:1" in refused(shop, tree, f"{EDIT_AND_COMMIT} gone.py:1")
