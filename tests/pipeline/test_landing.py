import os
import re
import shutil
from pathlib import Path

import pytest

from workshop import CSV, HONEST, table, task


def solve(shop, also=""):
    worktree = Path(shop.json("claim", "W-1")["worktree"])
    assert shop.sh("bash", "-ec", f"N=1\n{HONEST}{also}", cwd=worktree).returncode == 0
    return worktree


def test_one_commit_holds_code_and_status_with_the_users_signature_and_filters(shop):
    if not shutil.which("ssh-keygen"):
        pytest.skip("needs ssh-keygen")
    shop.sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", shop.spare / "key", check=True)
    shop.git("config", "filter.rot.clean", "tr a-zA-Z n-za-mN-ZA-M")
    shop.git("config", "filter.rot.smudge", "tr a-zA-Z n-za-mN-ZA-M")
    shop.write(".gitattributes", "*.secret filter=rot\n*.csv filter=rot\n")
    shop.project(
        [task(1, requirement_text="w1 repeats " * 10)], coder=HONEST + "echo hello > a.secret"
    )
    for key, value in {
        "gpg.format": "ssh",
        "user.signingkey": shop.spare / "key",
        "commit.gpgsign": "yes",
    }.items():
        shop.git("config", key, value)
    shop.looptk("run")
    commit = shop.git("log", "-1", "--format=%H", "--", "words/w1.py")
    subject, body = shop.git("log", "-1", "--format=%B", commit).split("\n\n")
    assert subject.startswith("[M1] words: w1 repeats") and len(subject) <= 70
    assert (
        body == "Requirement: W-1\nVerified-by: tests/test_w1.py::test_repeat\nTests: 1 -> 2 (+1)"
    )
    assert "BEGIN SSH SIGNATURE" in shop.git("cat-file", "commit", commit)
    assert re.search(
        r"COMPLETE,.*,\d{4}-\d\d-\d\d,", shop.git("cat-file", "--filters", f"{commit}:{CSV}")
    )
    assert (shop.on_trunk("a.secret"), shop.read("a.secret")) == ("uryyb", "hello\n")
    assert shop.git("status", "--porcelain", "--untracked-files=no") == ""


def test_a_persons_work_blocks_a_landing_that_would_overwrite_it_and_survives_one_that_would_not(
    shop,
):
    shop.write("staged.txt", "old")
    shop.write("edited.txt", "old")
    shop.project([task(1)])
    names = ["staged.txt", "edited.txt", "untracked.txt", "ignored.txt", "folder"]
    solve(shop, f"for name in {' '.join(names)}; do echo theirs > $name; done; git add ignored.txt")
    shop.write(".git/info/exclude", shop.read(".git/info/exclude") + "ignored.txt\n")
    mine = [*names[:4], "folder/inner.txt"]
    for name in mine:
        shop.write(name, "mine")
    shop.git("add", "staged.txt")
    shop.write("staged.txt", "old")
    before = (
        shop.git("rev-parse", "main"),
        shop.git("ls-files", "--stage"),
        [shop.read(name) for name in mine],
    )
    refused = shop.looptk("verify", "W-1", status=None)
    assert refused.returncode and all(name in refused.stderr for name in names), refused.stderr
    assert (
        shop.git("rev-parse", "main"),
        shop.git("ls-files", "--stage"),
        [shop.read(n) for n in mine],
    ) == before

    shop.git("restore", "--staged", "--worktree", "staged.txt", "edited.txt")
    for name in mine[2:]:
        (shop.root / name).unlink()
    shop.write(CSV, table([task(1), task(2)]))
    shop.git("add", CSV)
    shop.write(CSV, table([task(1), task(2), task(3)]))
    shop.looptk("verify", "W-1")
    assert list(shop.rows()) == shop.done() == ["W-1"]
    assert re.findall(r"(?m)^[+-]W-\d", shop.git("diff", "--cached")) == ["+W-2"]
    assert re.findall(r"(?m)^[+-]W-\d", shop.git("diff")) == ["+W-3"]
    assert {shop.read(name) for name in names} == {"theirs\n"}


def test_a_file_in_the_way_stops_the_loop_with_blocker(shop):
    shop.project([task(1)])
    shop.write("words/w1.py", "mine")
    assert shop.json("run", status=None)["stop"] == "blocker"
    assert (shop.done(), shop.read("words/w1.py")) == ([], "mine")


def test_every_kind_of_change_reaches_home(shop):
    for name in (
        "file",
        "folder/deep/inner",
        "gone/last",
        "script",
        "to-link",
        "linked/inner",
        "kept/inner",
    ):
        shop.write(name, "old")
    (shop.root / "from-link").symlink_to("kept")
    shop.project([task(1)])
    solve(
        shop,
        """
        rm -r file folder gone to-link linked from-link
        mkdir file from-link
        for name in file/inner folder from-link/inner 'naïve [*] name'; do printf new > "$name"; done
        chmod +x script; ln -s script to-link; ln -s kept linked; ln -s nowhere dangling
        """,
    )
    shop.looptk("verify", "W-1")
    assert shop.git("status", "--porcelain") == ""
    assert {
        shop.read(name) for name in ("file/inner", "folder", "from-link/inner", "naïve [*] name")
    } == {"new"}
    assert [os.readlink(shop.root / name) for name in ("to-link", "linked", "dangling")] == [
        "script",
        "kept",
        "nowhere",
    ]
    assert shop.read("kept/inner") == "old"
    assert os.access(shop.root / "script", os.X_OK) and not (shop.root / "gone").exists()


def test_a_commit_made_during_the_gate_is_kept_and_tested(shop):
    person = f"cd '{shop.root}'; test -e mine || (touch mine; git add mine; git commit -qm Mine)"
    shop.project(
        [task(1)], gates={"slow": f"if test -e work; then ls > {shop.spare}/seen; {person}; fi"}
    )
    solve(shop, "touch work")
    shop.looptk("verify", "W-1")
    assert shop.git("log", "--format=%s").splitlines()[1:] == ["Mine", "Start"]
    assert {"mine", "work"} <= set((shop.spare / "seen").read_text().split())
    assert shop.git("status", "--porcelain") == ""


def test_a_failing_gate_and_a_vanished_test_are_both_refused(shop):
    shop.write("letters.py", "ALL = 'ab'\n")
    shop.write(
        "tests/test_letters.py",
        "import pytest, letters\n@pytest.mark.parametrize('letter', list(letters.ALL))\ndef test_one(letter): pass\n",
    )
    shop.project([task(1)], gates={"tidy": "! ls mess"})
    solve(shop, "touch mess; echo \"ALL = 'a'\" > letters.py")
    refused = shop.looptk("verify", "W-1", status=1)
    assert "tidy gate failed" in refused.stdout + refused.stderr
    assert "test_one[b] is gone" in refused.stdout + refused.stderr
    assert shop.git("log", "--format=%s") == "Start"
