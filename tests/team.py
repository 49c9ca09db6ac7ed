"""A workshop whose `nightly` proposes to the `main` of a bare remote, and the team behind that."""

import csv
import io
from pathlib import Path

import pytest
from stand_in import URL, StandIn

from workshop import CSV, HONEST, table, toolchain

QUICK_SUITE = """\
{
echo '<testsuite><testcase file="tests/test_shout.py" name="test_shout">'
grep -q upper words/__init__.py || echo '<failure message="no shout"/>'
echo '</testcase>'
for file in tests/test_w?.py; do
  [ -e "$file" ] || continue
  n=$(echo "$file" | tr -dc 0-9)
  echo "<testcase file='$file' name='test_repeat'>"
  grep -q "text \\* $n" "words/w$n.py" || echo '<failure message="wrong"/>'
  echo '</testcase>'
done
echo '</testsuite>'
} > "$LOOPTK_JUNIT"
"""
PYTEST = {"runner": "pytest"}


class Team:
    """`shop` is the person's clone. `clone` is a teammate's, in which pull requests are merged."""

    def __init__(self, shop):
        self.shop = shop
        self.hub = None
        shop.write("words/__init__.py", "def shout(text):\n    return text.upper()\n")
        test = "def test_shout():\n    assert shout('a') == 'A'\n"
        shop.write("tests/test_shout.py", f"from words import shout\n\n\n{test}")
        shop.write("tests/suite.sh", QUICK_SUITE)
        shop.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
        shop.commit("The team's project")
        self.remote = shop.add_remote()
        self.clone = shop.spare / "teammate"
        shop.git("clone", "--quiet", self.remote, self.clone)
        shop.git("switch", "--quiet", "--create", "nightly")

    def use_the_stand_in(self):
        gh = toolchain("gh")
        if not gh:
            pytest.skip("gh is not installed: run scripts/toolchains")
        (Path(self.shop.env["HOME"]).with_name("bin") / "gh").symlink_to(gh)
        self.hub = StandIn(self.remote)
        self.shop.env |= self.hub.env
        self.shop.git("remote", "set-url", "origin", URL)
        self.shop.git("config", f"url.{self.remote}.insteadOf", URL)
        return self.hub

    def start(self, rows, coder=HONEST, agents=None, posed=None, **settings):
        """Commit on nightly the rows, their stubs and tests, and the settings."""
        shop = self.shop
        for n in [int(row["req_id"][2:]) for row in rows] if posed is None else posed:
            shop.pose(n)
        shop.write(CSV, table(rows).encode())
        usual = {
            "trunk": "nightly",
            "land": "pull-request",
            "tests": {"runner": "junit", "command": "sh tests/suite.sh"},
        }
        shop.configure({"coder": coder, **(agents or {})}, **(usual | settings))
        shop.commit("The backlog")

    def run(self, *arguments, status=3):
        return self.shop.json("run", *arguments, status=status)

    def rows(self):
        text = self.shop.git("show", f"nightly:{CSV}")
        return {row["req_id"]: row for row in csv.DictReader(io.StringIO(text))}

    def statuses(self):
        return {name: row["status"] for name, row in self.rows().items()}

    def there(self, *arguments):
        """Run git in the remote."""
        return self.shop.git(*arguments, cwd=self.remote)

    def branches(self):
        return self.there("branch", "--format=%(refname:short)").split()

    def changed_by(self, branch):
        return self.there("diff", "--name-only", f"main...{branch}").split()

    def commits_on(self, branch):
        return self.there("rev-list", f"main..{branch}").split()

    def _teammate(self, *arguments):
        return self.shop.git(*arguments, cwd=self.clone)

    def _check_out(self, branch):
        self._teammate("fetch", "--quiet", "origin")
        self._teammate("switch", "--quiet", "--force-create", branch, f"origin/{branch}")

    def push(self, branch, files):
        """Have the teammate commit files on a branch, and return that commit."""
        self._check_out(branch)
        for path, text in files.items():
            (self.clone / path).write_text(text)
        self._teammate("add", "--all")
        self._teammate("commit", "--quiet", "--message", "A teammate's work")
        self._teammate("push", "--quiet", "origin", branch)
        return self._teammate("rev-parse", "HEAD")

    def merge(self, branch, how="squash"):
        """Merge as GitHub would, and delete the branch. A squash gets a message of its own."""
        self._check_out("main")
        if how == "merge":
            self._teammate("merge", "--quiet", "--no-ff", "--no-edit", f"origin/{branch}")
        elif how == "rebase":
            self._teammate("cherry-pick", "-x", f"main..origin/{branch}")
        else:
            self._teammate("merge", "--quiet", "--squash", f"origin/{branch}")
            self._teammate("commit", "--quiet", "--message", "Squashed")
        self._teammate("push", "--quiet", "origin", "main", f":{branch}")
        for pull in self.hub.pulls if self.hub else ():
            if pull.branch == branch and pull.state == "OPEN":
                pull.state = "MERGED"
                pull.merged_as = self.there("rev-parse", "main")

    def close(self):
        if self.hub:
            self.hub.close()
            assert self.hub.unknown == []
