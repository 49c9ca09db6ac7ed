"""Claim, release, verify and crash in any order, against a model that is two collections."""

import itertools
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from looptk.cli.main import main
from looptk.commands import verifying  # noqa: F401  (imported once here, and not in every child)
from looptk.commands.opening import open_project
from looptk.project import claims as claiming

from workshop import CSV, Workshop, table, task

TASKS, OWNERS = st.sampled_from(["W-1", "W-2", "W-3"]), st.sampled_from(["ann", "bo"])
CRASHES = st.none() | st.integers(1, 6) | st.integers(1, 60)
SUITE = """for n in 1 2 3; do
    [ -e done/W-$n ] && result= || result='<failure/>'
    cases="$cases<testcase file='tests/t.sh' name='t$n'>$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" > "$LOOPTK_JUNIT"
"""
KILLED = -signal.SIGKILL


def looptk(shop, *arguments, crash_at=None):
    """Run a verb in a child, which is killed just before its Nth rename, link, removal or subprocess."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        os.chdir(shop.root)
        os.environ.clear()
        os.environ.update(shop.env)
        steps, durable = (
            itertools.count(1),
            ("os.rename", "os.link", "os.remove", "subprocess.Popen"),
        )
        sys.addaudithook(
            lambda event, _: (
                event in durable
                and next(steps) == crash_at
                and os.kill(os.getpid(), signal.SIGKILL)
            )
        )
        os._exit(main(list(arguments)))
    finally:
        os._exit(99)


class Backlog(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.shop = shop = Workshop(folder)
        shop.write("tests/t.sh", SUITE)
        shop.write(
            CSV,
            table(
                [task(n, test_module="tests/t.sh", test_function=f"t{n}") for n in (1, 2, 3)]
            ).encode(),
        )
        shop.configure({}, tests={"runner": "junit", "command": "sh tests/t.sh"})
        shop.commit()
        self.held, self.done, self.solved = {}, set(), set()

    def observed(self):
        assert looptk(self.shop, "next") in (0, 1)
        claims = claiming.held(open_project(self.shop.root, print))
        return {name: claim.owner for name, claim in claims.items()}, set(self.shop.done())

    def take(self, arguments, crash_at, succeeds, after):
        """A verb does all of its effect or, if it is refused or killed, may do none."""
        status, before = looptk(self.shop, *arguments, crash_at=crash_at), (self.held, self.done)
        outcomes = [after] if succeeds else [before]
        assert status in (KILLED, 0 if succeeds else 1)
        now = self.observed()
        assert now in outcomes + [before] * (status == KILLED)
        self.held, self.done = now
        return status == 0

    @rule(name=TASKS, owner=OWNERS, crash_at=CRASHES, solve=st.booleans())
    def claim(self, name, owner, crash_at, solve):
        free = name not in self.held and name not in self.done and owner not in self.held.values()
        after = (self.held | {name: owner}, self.done)
        if (
            self.take(
                ("claim", name, "--owner", owner),
                crash_at,
                free or self.held.get(name) == owner,
                after,
            )
            and solve
        ):
            folder = Path(f"{self.shop.root}.looptk", "tasks", name, "done")
            folder.mkdir(exist_ok=True)
            (folder / name).touch()
            self.solved.add(name)

    @rule(name=TASKS, owner=OWNERS, crash_at=CRASHES)
    def release(self, name, owner, crash_at):
        after = ({other: who for other, who in self.held.items() if other != name}, self.done)
        self.take(
            ("release", name, "--owner", owner),
            crash_at,
            self.held.get(name, owner) == owner,
            after,
        )

    @rule(name=TASKS, crash_at=CRASHES)
    def verify(self, name, crash_at):
        after = (
            {other: who for other, who in self.held.items() if other != name},
            self.done | {name},
        )
        self.take(("verify", name), crash_at, name in self.solved, after)

    @invariant()
    def complete_means_landed_once(self):
        landed = self.shop.git("log", "--format=%(trailers:key=Requirement,valueonly)").split()
        assert (
            sorted(landed)
            == sorted(self.done)
            == sorted(path.name for path in self.shop.root.glob("done/*"))
        )


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("examples", [2, pytest.param(30, marks=pytest.mark.slow)])
def test_any_order_of_claims_releases_landings_and_kills(tmp_path_factory, examples):
    chosen = settings(max_examples=examples, stateful_step_count=14)
    run_state_machine_as_test(lambda: Backlog(tmp_path_factory.mktemp("model")), settings=chosen)
