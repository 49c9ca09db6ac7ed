"""Claim, release, verify and crash in any order, against a model that is two collections."""

import itertools
import os
import signal
import sys
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from looptk.cli.main import main
from looptk.commands import steps  # noqa: F401  (imported once here, and not in every child)
from looptk.commands.opening import open_project
from looptk.project import claims

from workshop import CSV, Workshop, table, task

TASKS = st.sampled_from(["W-1", "W-2", "W-3"])
OWNERS = st.sampled_from(["ann", "bo"])
CRASHES = st.none() | st.integers(1, 6) | st.integers(1, 60)
SUITE = """for n in 1 2 3; do
    [ -e done/W-$n ] && result= || result='<failure/>'
    cases="$cases<testcase file='tests/t.sh' name='t$n'>$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" > "$LOOPTK_JUNIT"
"""
DURABLE_EVENTS = ("os.rename", "os.link", "os.remove", "subprocess.Popen")


def looptk(shop, *arguments, crash_at=None):
    """Run a verb in a child, which is killed just before its Nth durable event."""
    child = os.fork()
    if child:
        _, status = os.waitpid(child, 0)
        return os.waitstatus_to_exitcode(status)
    count = itertools.count(1)

    def die_if_it_is_time(event, _):
        if event in DURABLE_EVENTS and next(count) == crash_at:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        os.chdir(shop.root)
        os.environ.clear()
        os.environ.update(shop.env)
        sys.addaudithook(die_if_it_is_time)
        os._exit(main(list(arguments)))
    finally:
        os._exit(99)


class State(NamedTuple):
    owners: dict[str, str]
    done: set[str]

    def allows(self, name, owner):
        """Return whether the task is this owner's or nobody's."""
        return self.owners.get(name, owner) == owner

    def released(self, name):
        return self._replace(owners={key: who for key, who in self.owners.items() if key != name})


class Backlog(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.shop = Workshop(folder)
        rows = [task(n, test_module="tests/t.sh", test_function=f"t{n}") for n in (1, 2, 3)]
        self.shop.write(CSV, table(rows).encode())
        self.shop.write("tests/t.sh", SUITE)
        self.shop.configure({}, tests={"runner": "junit", "command": "sh tests/t.sh"})
        self.shop.commit()
        self.state = State(owners={}, done=set())
        self.solved = set()

    def observed(self):
        assert looptk(self.shop, "next") in (0, 1)
        held = claims.held(open_project(self.shop.root, print))
        return State({name: claim.owner for name, claim in held.items()}, set(self.shop.done()))

    def take(self, verb, name, owner, crash_at, after):
        """Check that a verb does all of its effect, or none if it is refused or killed.

        `after` is None if it must be refused. Returns whether it succeeded.
        """
        before = self.state
        status = looptk(self.shop, verb, name, "--owner", owner, crash_at=crash_at)
        self.state = self.observed()
        if status == -signal.SIGKILL:
            assert self.state in (before, after)
        elif after:
            assert status == 0
            assert self.state == after
        else:
            assert status == 1
            assert self.state == before
        return status == 0

    @rule(name=TASKS, owner=OWNERS, crash_at=CRASHES, solve=st.booleans())
    def claim(self, name, owner, crash_at, solve):
        owners, done = self.state
        is_free = name not in owners and name not in done and owner not in owners.values()
        after = None
        if is_free or owners.get(name) == owner:
            after = State(owners | {name: owner}, done)
        if self.take("claim", name, owner, crash_at, after) and solve:
            folder = self.shop.checkouts / "tasks" / name / "done"
            folder.mkdir(exist_ok=True)
            (folder / name).touch()
            self.solved.add(name)

    @rule(name=TASKS, owner=OWNERS, crash_at=CRASHES)
    def release(self, name, owner, crash_at):
        after = None
        if self.state.allows(name, owner):
            after = self.state.released(name)
        self.take("release", name, owner, crash_at, after)

    @rule(name=TASKS, owner=OWNERS, crash_at=CRASHES)
    def verify(self, name, owner, crash_at):
        after = None
        if self.state.allows(name, owner) and name in self.solved:
            after = self.state.released(name)._replace(done=self.state.done | {name})
        self.take("verify", name, owner, crash_at, after)

    @invariant()
    def complete_means_landed_once(self):
        landed = self.shop.git("log", "--format=%(trailers:key=Requirement,valueonly)").split()
        in_home = [path.name for path in self.shop.root.glob("done/*")]
        assert sorted(landed) == sorted(self.state.done) == sorted(in_home)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "examples", [2, pytest.param(30, marks=[pytest.mark.slow, pytest.mark.exhaustive])]
)
def test_any_order_of_claims_releases_landings_and_kills(tmp_path_factory, examples):
    chosen = settings(max_examples=examples, stateful_step_count=14)
    run_state_machine_as_test(lambda: Backlog(tmp_path_factory.mktemp("model")), settings=chosen)
