import os
import re
import shutil
from pathlib import Path

import pytest

from workshop import CSV, HONEST, table, task


def solve(shop, also=""):
    """Claim W-1, and in its worktree solve it and run more shell."""
    worktree = Path(shop.json("claim", "W-1")["worktree"])
    assert shop.sh("bash", "-ec", f"N=1\n{HONEST}{also}", cwd=worktree).returncode == 0


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.slow
class TestTheCommitOfAUserWhoSignsAndFilters:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        shop = class_shop
        key = shop.spare / "key"
        shop.sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
        shop.git("config", "filter.rot.clean", "tr a-zA-Z n-za-mN-ZA-M")
        shop.git("config", "filter.rot.smudge", "tr a-zA-Z n-za-mN-ZA-M")
        shop.write(".gitattributes", "*.secret filter=rot\n*.csv filter=rot\n")
        row = task(1, requirement_text="w1 repeats " * 10)
        shop.project([row], coder=HONEST + "echo hello > a.secret")
        shop.git("config", "gpg.format", "ssh")
        shop.git("config", "user.signingkey", key)
        shop.git("config", "commit.gpgsign", "yes")
        shop.looptk("run")
        return shop

    @pytest.fixture
    def commit(self, shop):
        return shop.git("log", "-1", "--format=%H", "--", "words/w1.py")

    def test_its_subject_is_short_and_names_the_milestone(self, shop, commit):
        subject = shop.git("log", "-1", "--format=%s", commit)
        assert subject.startswith("[M1] words: w1 repeats")
        assert len(subject) <= 70

    def test_its_trailers_say_how_it_was_proved(self, shop, commit):
        assert shop.git("log", "-1", "--format=%b", commit).split("\n\n")[-1].splitlines() == [
            "Requirement: W-1",
            "Verified-by: tests/test_w1.py::test_repeat",
            "Tests: 1 -> 2 (+1)",
            "Attempts: 1",
        ]

    def test_it_is_signed(self, shop, commit):
        assert "BEGIN SSH SIGNATURE" in shop.git("cat-file", "commit", commit)

    def test_it_holds_the_status_with_the_code(self, shop, commit):
        rows = shop.git("cat-file", "--filters", f"{commit}:{CSV}")
        assert re.search(r"COMPLETE,.*,\d{4}-\d\d-\d\d,", rows)

    def test_files_pass_through_the_filter_both_ways(self, shop):
        assert shop.on_trunk("a.secret") == "uryyb"
        assert shop.read("a.secret") == "hello\n"
        assert shop.git("status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.slow
def test_a_persons_work_blocks_a_landing_that_would_overwrite_it(shop):
    shop.write("staged.txt", "old")
    shop.write("edited.txt", "old")
    shop.project([task(1)])
    theirs = ["staged.txt", "edited.txt", "untracked.txt", "ignored.txt", "folder"]
    solve(shop, f"for name in {' '.join(theirs)}; do echo theirs > $name; done; git add .")
    shop.write(".git/info/exclude", shop.read(".git/info/exclude") + "ignored.txt\n")
    mine = [*theirs[:4], "folder/inner.txt"]
    for name in mine:
        shop.write(name, "mine")
    shop.git("add", "staged.txt")
    shop.write("staged.txt", "old")

    def home():
        return shop.tip(), shop.git("ls-files", "--stage"), [shop.read(name) for name in mine]

    before = home()
    refusal = shop.looptk("verify", "W-1", status=1).stderr
    assert [name for name in theirs if name not in refusal] == []
    assert home() == before

    shop.git("restore", "--staged", "--worktree", "staged.txt", "edited.txt")
    for name in mine[2:]:
        (shop.root / name).unlink()
    shop.looptk("verify", "W-1")
    assert {shop.read(name) for name in theirs} == {"theirs\n"}


def test_a_persons_staged_and_unstaged_rows_survive_a_landing(shop):
    shop.project([task(1)])
    solve(shop)
    shop.write(CSV, table([task(1), task(2)]))
    shop.git("add", CSV)
    shop.write(CSV, table([task(1), task(2), task(3)]))
    shop.looptk("verify", "W-1")
    assert list(shop.rows()) == shop.done() == ["W-1"]
    assert re.findall(r"(?m)^[+-]W-\d", shop.git("diff", "--cached")) == ["+W-2"]
    assert re.findall(r"(?m)^[+-]W-\d", shop.git("diff")) == ["+W-3"]


def test_a_file_in_the_way_stops_the_loop_with_blocker(shop):
    shop.project([task(1)])
    shop.write("words/w1.py", "mine")
    assert shop.json("run", status=3)["stop"] == "blocker"
    assert shop.done() == []
    assert shop.read("words/w1.py") == "mine"


EVERY_KIND_OF_CHANGE = """
rm -r file folder gone to-link linked from-link
mkdir file from-link
for name in file/inner folder from-link/inner 'naïve [*] name'; do printf new > "$name"; done
chmod +x script; ln -s script to-link; ln -s kept linked; ln -s nowhere dangling
"""


def test_every_kind_of_change_reaches_home(shop):
    for name in ("file", "script", "to-link"):
        shop.write(name, "old")
    for name in ("folder/deep/inner", "gone/last", "linked/inner", "kept/inner"):
        shop.write(name, "old")
    (shop.root / "from-link").symlink_to("kept")
    shop.project([task(1)])
    solve(shop, EVERY_KIND_OF_CHANGE)
    shop.looptk("verify", "W-1")

    assert shop.git("status", "--porcelain") == ""
    for name in ("file/inner", "folder", "from-link/inner", "naïve [*] name"):
        assert shop.read(name) == "new"
    for name, target in {"to-link": "script", "linked": "kept", "dangling": "nowhere"}.items():
        assert os.readlink(shop.root / name) == target
    assert shop.read("kept/inner") == "old"
    assert os.access(shop.root / "script", os.X_OK)
    assert not (shop.root / "gone").exists()


@pytest.mark.slow
def test_a_commit_made_during_the_gate_is_kept_and_tested(shop):
    person = f"cd '{shop.root}'; test -e mine || (touch mine; git add mine; git commit -qm Mine)"
    gate = f"if test -e work; then ls > {shop.spare}/seen; {person}; fi"
    shop.project([task(1)], gates={"slow": gate})
    solve(shop, "touch work")
    shop.looptk("verify", "W-1")
    assert shop.subjects()[1:] == ["Mine", "Start"]
    assert {"mine", "work"} <= set((shop.spare / "seen").read_text().split())
    assert shop.git("status", "--porcelain") == ""


TEST_OF_EACH_LETTER = """\
import pytest, letters

@pytest.mark.parametrize("letter", list(letters.ALL))
def test_one(letter):
    assert letter.isalpha()
"""


def test_a_failing_gate_and_a_vanished_test_are_reported_together(shop):
    shop.write("letters.py", "ALL = 'ab'\n")
    shop.write("tests/test_letters.py", TEST_OF_EACH_LETTER)
    shop.project([task(1)], gates={"tidy": "! ls mess"})
    solve(shop, "touch mess; echo \"ALL = ''\" > letters.py")
    refusal = shop.looptk("verify", "W-1", status=1).stdout
    assert "tidy gate failed" in refusal
    assert "test_one[b] is gone" in refusal
    assert shop.subjects() == ["Start"]
