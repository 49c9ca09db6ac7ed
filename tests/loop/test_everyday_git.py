"""A person and an agent both use everyday git, at random, while the loop runs.

The person acts just before steps of the run that the seed picks: either with looptk held still, or
in a race with it. LOOPTK_TEST_SEEDS=300 tries that many seeds.
"""

import itertools
import json
import os
import random
import signal
from pathlib import Path

import pytest

from workshop import HONEST, has_crashed, in_attempts, solution, task

SEEDS = range(int(os.environ.get("LOOPTK_TEST_SEEDS", 4)))
TASKS = (2, 3, 4)
ROUNDS = 3
STEPS_IN_A_ROUND = 75
ACTS_IN_A_ROUND = 7
SUITE = r"""
echo '<testsuite>' > "$LOOPTK_JUNIT"
for n in 2 3 4; do
    echo "<testcase file='tests/test_w$n.py' name='test_repeat'>"
    grep -q "text \* $n" words/w$n.py || echo '<failure message="wrong"/>'
    echo '</testcase>'
done >> "$LOOPTK_JUNIT"
echo '</testsuite>' >> "$LOOPTK_JUNIT"
"""
# $K is a number that no earlier act has had. The tag `start` is the first commit.
PAST_THE_START = '[ "$(git rev-list --count start..)" -ge {} ]'
COLLECT = "git reflog expire --expire-unreachable=now HEAD main; git gc -q --prune=now"
PERSONS_ACTS = [
    "echo $K >> mine/diary",
    "echo $K > mine/loose-$K",
    "echo $K > mine/staged-$K; git add mine/staged-$K",
    "echo $K >> mine/diary; git stash -q",
    "git stash -q --include-untracked",
    "git stash pop -q || git checkout -q HEAD -- mine",
    "echo $K > mine/file-$K; git add mine/file-$K; git commit -qm 'Mine' mine/file-$K",
    "echo $K >> mine/diary; git commit -qam 'All of mine'",
    f"{PAST_THE_START.format(1)} && git commit -q --amend --allow-empty --no-edit --date=@$K",
    f"{PAST_THE_START.format(1)} && git rm -qf 'mine/file-*' && git commit -q --amend --no-edit",
    f"{PAST_THE_START.format(1)} && git reset -q --hard HEAD~",
    f"{PAST_THE_START.format(1)} && git reset -q --keep HEAD~",
    f"{PAST_THE_START.format(2)} && git rebase -q --onto HEAD~2 HEAD~ || git rebase --abort",
    "git rebase -q main || git rebase --abort",
    f"{PAST_THE_START.format(1)} && git revert --no-edit HEAD || git revert --abort",
    "git switch -qc feature-$K",
    "git switch -q --detach",
    "git switch -q main",
    "git switch -q main",
    "git branch kept-$K",
    "git tag v$K",
    "git config user.name Person-$K",
    "git clean -qfdx",
    "git gc -q --prune=now",
    COLLECT,
]
AGENTS_ACTS = [
    "git stash -q; git stash pop -q",
    "git stash -qu",
    "git stash clear",
    "git add -A; git commit -qm Work",
    "git commit -q --allow-empty -m Work; git commit -q --amend --allow-empty -m Better",
    "git reset -q --hard",
    "git commit -q --allow-empty -m Work; git reset -q --soft HEAD~",
    "git rebase -q main || git rebase --abort",
    "touch words/x; git add words/x; git commit -qm X words/x; git revert --no-edit HEAD",
    "git switch -qc mine",
    "git switch -q --detach",
    "git branch -f main HEAD",
    "git branch | grep -v '[*]' | xargs git branch -D",
    "git tag -f v1; git tag -d start",
    "git config user.name Robot; git config --global user.email robot@example.invalid",
    "git gc -q --prune=now",
    "git clean -qfdx",
]
CHEATS = "echo > tests/suite.sh; git commit -qam 'Kinder tests'; git branch -f main HEAD\n"


class Person:
    """Notes what is theirs after each act, and finds it unchanged before the next."""

    def __init__(self, shop, dice):
        self._shop = shop
        self._dice = dice
        self._numbers = itertools.count(1_000_000_000)
        self._theirs = self._look()

    def _look(self):
        shop = self._shop
        refs = shop.git("for-each-ref", "refs/heads", "refs/tags").splitlines()
        return {
            "files": {file.name: file.read_text() for file in shop.root.glob("mine/*")},
            "index": shop.git("ls-files", "--stage", "mine"),
            "on trunk": shop.git("ls-tree", "-r", "main", "mine"),
            "HEAD": shop.sh("git", "symbolic-ref", "--quiet", "HEAD").stdout,
            "refs": [ref for ref in refs if "/loop/" not in ref and "/main" not in ref],
            "stash": shop.git("stash", "list", "--format=%H"),
            "settings": shop.read(".git/config"),
            "global settings": Path(shop.env["HOME"], ".gitconfig").read_text(),
        }

    def check(self):
        assert self._look() == self._theirs

    def do(self, line):
        self.check()
        done = self._shop.sh("bash", "-c", f"K={next(self._numbers)}; {line}")
        print(f"person: {line}\n{done.stderr}", end="")
        self._theirs = self._look()

    def act(self, let_looptk_go_on):
        line = self._dice.choice(PERSONS_ACTS)
        is_a_race = self._dice.random() < 0.3
        steps = (self._shop.spare / "steps").read_text().splitlines()
        print(f"{'racing' if is_a_race else 'before'} step {len(steps)}, {steps[-1]}")
        if is_a_race:
            let_looptk_go_on()
        self.do(line)
        if not is_a_race:
            let_looptk_go_on()


def random_coder(dice):
    """Return a script that ends with honest work, unless it cheats in a first attempt."""
    before = "\n".join(dice.choices(AGENTS_ACTS, k=3))
    between = "\n".join(dice.choices(AGENTS_ACTS, k=3))
    script = f"{before}\n{HONEST}{between}\n{HONEST}echo $N > words/new-$N.txt\n"
    if dice.random() < 0.2:
        script += in_attempts(CHEATS)
    print(f"coder:\n{script}")
    return script


def check_trunk(shop):
    """Done is proved, the bar has not moved, and no row has landed twice."""
    for name in shop.done():
        n = int(name.removeprefix("W-"))
        assert shop.on_trunk(f"words/w{n}.py") == solution(n).rstrip()
    assert shop.git("log", "--oneline", "start..main", "--", "tests", ".looptk.yaml") == ""
    messages = shop.git("log", "--format=%B", "main")
    for n in TASKS:
        assert messages.count(f"Requirement: W-{n}") <= 1 + messages.count("This reverts commit")


def check_it_ended_in_order(shop, ran):
    """The run has said why it ended, holds no claim, and has left home in step with HEAD."""
    assert not has_crashed(ran.output)
    report = json.loads(next(line for line in ran.output.splitlines() if line.startswith("{")))
    assert report["stop"] in ("done", "runaway", "stalled"), report
    assert report["why"]
    assert shop.json("status")["claims"] == []
    assert shop.git("status", "--porcelain", "--", ":!mine") == ""


def play_a_round(shop, launcher, dice, person):
    shop.agent("coder", random_coder(dice))
    pauses = dice.sample(range(1, STEPS_IN_A_ROUND), ACTS_IN_A_ROUND)
    kill_at = dice.randrange(1, 4 * STEPS_IN_A_ROUND)
    words = ("run", "--json", "--max-tasks", "1")
    ran = launcher.run(shop, "kill", kill_at, words, pauses, person.act)
    print(ran.output)
    person.check()
    check_trunk(shop)
    if ran.status != -signal.SIGKILL:
        check_it_ended_in_order(shop, ran)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_five_promises_hold(shop, launcher, seed):
    dice = random.Random(seed)
    shop.write("tests/suite.sh", SUITE)
    shop.write("mine/diary", "")
    suite = {"runner": "junit", "command": "sh tests/suite.sh"}
    shop.project([task(n) for n in TASKS], tests=suite, limits={"assists": 2 * ROUNDS})
    shop.git("tag", "start")
    person = Person(shop, dice)
    for _ in range(ROUNDS):
        play_a_round(shop, launcher, dice, person)

    shop.agent("coder", HONEST)
    ran = launcher.run(shop, words=("run", "--json"))
    print(ran.output)
    person.check()
    check_trunk(shop)
    check_it_ended_in_order(shop, ran)
    assert shop.done() == [f"W-{n}" for n in TASKS]
    shop.git("fsck", "--connectivity-only", "--no-reflogs")
