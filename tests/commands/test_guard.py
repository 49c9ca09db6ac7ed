import os
import shutil
import sys

import pytest

from looptk.commands.init import hooking
from looptk.referee.commit_hooks import CONFIG, hook_ids

from workshop import CSV, ROOT, task

THEIRS = b"""# ours
repos:
-   repo: local  # kept
    hooks:
    -   {id: mine, name: mine, entry: 'true', language: system}

# about ci
ci: {skip: [mine]}
"""


def start(shop, *options):
    shop.write("evidence/run.txt", "seen\n")
    shop.project([task(2)], immutable=["evidence/"])
    return shop.json("init", *options)


def branch(shop):
    tree = shop.spare / "work"
    shop.git("worktree", "add", "--quiet", "-b", "loop/W-2", str(tree))
    return tree


def refused(shop, tree, script):
    done = shop.sh("sh", "-ec", script, cwd=tree)
    assert done.returncode, done.stdout + done.stderr
    shop.git("reset", "--quiet", "--hard", cwd=tree)
    return done.stdout + done.stderr


def accepted(shop, tree, script):
    done = shop.sh("sh", "-ec", script, cwd=tree)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def tree(shop):
    start(shop)
    shop.commit()
    return branch(shop)


def test_a_coder_is_refused_each_kind_of_change(shop, tree):
    script = "git mv tests/test_w2.py moved.py; chmod +x tests/test_shout.py; touch tests/test_new.py uv.lock"
    said = refused(
        shop, tree, f"{script}; ln -sf moved.py .looptk.yaml; git add -N .; git commit -am x"
    )
    for words in (
        "test_w2.py was deleted",
        "another mode",
        "test_new.py was added",
        "replaced by a link",
    ):
        assert words in said
    assert "W-2 COMPLETE" in refused(
        shop, tree, f"sed -i.old s/MISSING/COMPLETE/ {CSV}; git commit -m x {CSV}"
    )
    edit = "echo '# a' >> words/w2.py; git commit -am"
    assert "words/w2.py:4" in refused(shop, tree, f"{edit} 'See words/w2.py:4'")
    accepted(shop, tree, f"touch uv.lock; git add uv.lock; {edit} 'See words/w2.py:3'")
    accepted(
        shop, tree, "echo '# a' >> tests/test_w2.py; git add tests; LOOPTK_ROLE=tester looptk guard"
    )


def test_a_person_is_held_to_evidence_and_form_and_trunk_can_be_merged(shop, tree):
    said = refused(
        shop, shop.root, f"git rm evidence/run.txt; tail -1 {CSV} >> {CSV}; git commit -am x"
    )
    assert "rule: immutable" in said and "repeated ids" in said
    change = f"echo '# a' >> tests/test_w2.py; touch evidence/new; sed s/MISSING/COMPLETE/ {CSV} > t; mv t {CSV}"
    accepted(shop, shop.root, f"{change}; git add .; git commit -m 'See gone.py:1'")
    accepted(shop, tree, "git merge --no-ff --no-commit main; git commit -m Merge")


def test_pushes(shop, tree):
    accepted(
        shop,
        shop.root,
        'git init -q --bare ../far; git remote add origin "$PWD/../far"; git push origin main',
    )
    assert "agent may not" in refused(
        shop, tree, "git commit -nm x --allow-empty; LOOPTK_ROLE=coder git push origin @"
    )
    assert "forced push" in refused(
        shop, shop.root, "git commit --amend -nm y; git push --force origin main"
    )


def test_a_range_in_a_ci_clone(shop):
    start(shop, "--no-hooks")
    assert not (shop.root / CONFIG).exists()
    shop.commit()
    tree = branch(shop)
    accepted(shop, tree, "touch tests/test_new.py; git add .; git commit -m a")
    accepted(
        shop,
        tree,
        "echo 'protect: [\"!tests/**\"]' > .looptk.yaml; rm tests/test_w2.py; git commit -am b",
    )
    shop.pose(3)
    shop.commit()
    accepted(
        shop,
        shop.root,
        "git clone . ../ci; cd ../ci; git checkout origin/loop/W-2; git branch -D main",
    )
    clone = shop.root.parent / "ci"
    said = shop.json("guard", "--range", "origin/main..HEAD~", cwd=clone)
    assert [each["path"] for each in said["set_aside"]] == ["tests/test_new.py"]
    said = shop.json("guard", "--range", "origin/main..HEAD", cwd=clone, status=1)
    assert {each["path"] for each in said["objections"]} == {".looptk.yaml", "tests/test_w2.py"}
    shop.looptk("guard", "--range", "main..HEAD", cwd=clone, status=2)


def test_a_persons_commits_keep_working(shop):
    shop.write(CONFIG, THEIRS)
    assert CONFIG in start(shop)["written"] and hooking.installed(shop.root)
    assert shop.json("init")["written"] == []
    shop.env["PATH"] = shop.env["PATH"].split(os.pathsep, 1)[1]
    accepted(shop, shop.root, "touch a; git add a; git commit -m a")
    accepted(shop, shop.root, "git switch --orphan bare; touch b; git add b; git commit -m b")


def test_another_tools_hooks_folder_is_left_alone(shop):
    shop.git("config", "core.hooksPath", ".husky")
    assert "core.hooksPath" in "".join(start(shop)["notes"]) and not hooking.installed(shop.root)
    shop.commit()


@pytest.mark.parametrize(
    "data", [THEIRS, THEIRS.replace(b"\n", b"\r\n"), b"# only", b"repos: []", b'{"repos": []}']
)
@pytest.mark.parametrize("source", [None, ("file:///looptk", "1234567")])
def test_the_configuration_keeps_what_it_had(data, source):
    after = hooking.with_hooks(data, source, [])
    assert hook_ids(after) == [*hook_ids(data), *hooking.HOOKS]
    assert hooking.with_hooks(after, source, []) == after
    assert b"#" not in data or set(data.splitlines()) <= set(after.splitlines())


def test_the_staged_path_imports_nothing_slow(shop):
    shop.project([task(2)])
    tree = branch(shop)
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
    shop.write(
        CONFIG,
        hooking.with_hooks(None, (copy.as_uri(), shop.git("rev-parse", "HEAD", cwd=copy)), []),
    )
    start(shop)
    passed = ("PIP_", "SSL_CERT_", "REQUESTS_CA_", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")
    shop.env |= {key: value for key, value in os.environ.items() if key.upper().startswith(passed)}
    shop.env["PIP_NO_COMPILE"] = "0"  # pip reads this one inverted
    tree = branch(shop)
    assert "test_w2.py was deleted" in refused(shop, tree, "rm tests/test_w2.py; git commit -am x")
    assert "cites gone.py:1" in refused(
        shop, tree, "echo '# a' >> words/w2.py; git commit -am gone.py:1"
    )
