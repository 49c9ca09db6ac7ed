"""Stops in whole runs. Others are in test_engine.py and task/test_agent_calls.py."""

import pytest

from workshop import CSV, HONEST, MISTAKEN, answer, task

REPAIRS = "printf 'def shout(text):\\n    return text.upper()\\n' > words/__init__.py"


def followups(*severities):
    items = [
        f"### F{number} — item {number}\n**Severity:** {severity}\n\n"
        for number, severity in enumerate(severities, 1)
    ]
    return "## Open\n\n" + "".join(items)


@pytest.fixture
def failed_repair(shop):
    shop.project([task(2)], coder="true")
    shop.write("words/__init__.py", "def shout(text):\n    return text\n")
    shop.commit()
    return shop.json("run", status=3)


def test_a_red_trunk_gets_one_repair_attempt_and_no_more(shop, failed_repair):
    assert failed_repair["stop"] == "baseline"
    assert "test_shout" in shop.on_trunk("followups.md")
    assert shop.json("run", status=3)["stop"] == "baseline"
    assert shop.calls() == ["baseline"]


@pytest.mark.slow
def test_after_resume_a_repair_lands_and_the_run_goes_on(shop, failed_repair):
    shop.agent("coder", f"if [ $N = baseline ]; then {REPAIRS}; else {HONEST}fi")
    shop.looptk("resume")
    outcomes = {each["id"]: each["outcome"] for each in shop.json("run")["tasks"]}
    assert outcomes == {"baseline": "landed", "W-2": "landed"}


def test_too_many_followups_stop_before_any_agent(shop):
    shop.write("followups.md", followups("P3", "P3"))
    shop.project([task(2)], limits={"open_followups": 1})
    assert shop.json("run", status=3)["stop"] == "drift"
    assert shop.calls() == []


def test_an_urgent_followup_stops_before_any_agent(shop):
    shop.write("followups.md", followups("P1"))
    shop.project([task(2)])
    report = shop.json("run", status=3)
    assert report["stop"] == "blocker"
    assert "looptk followup resolve F1" in report["needs"]
    assert shop.calls() == []


@pytest.mark.slow
def test_keep_going_parks_stuck_tasks_until_it_stalls(shop):
    coder = f"if [ $N = 3 ]; then {HONEST}else {MISTAKEN}fi"
    limits = {"assists": 0, "idle_iterations": 2}
    shop.project([task(n) for n in range(2, 7)], coder=coder, limits=limits)
    assert shop.json("run", "--keep-going", status=3)["stop"] == "stalled"
    assert shop.calls() == ["W-2", "W-3", "W-4", "W-5"]
    assert shop.done() == ["W-3"]


def test_a_row_ticked_only_in_the_working_file_does_not_make_the_run_done(shop):
    shop.project([task(2)])
    shop.write(CSV, shop.read(CSV).replace("MISSING", "COMPLETE"))
    assert "not on main" in shop.json("run", status=3)["why"]


def test_an_ambiguous_pointer_is_reported_and_not_guessed_at(shop):
    shop.write("NEXT.md", "**Active phase:** W-2 or W-3\n")
    shop.project([task(2), task(3)])
    report = shop.json("run", status=3)
    assert report["stop"] == "blocker"
    assert "NEXT.md:1" in report["needs"]
    assert shop.calls() == []


@pytest.mark.slow
class TestARunThatIsSetToGoOn:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        shop = class_shop
        found = {"title": "add a changelog", "severity": "P0", "resolves_when": "W-3 is complete"}
        solves_a_row = HONEST + answer(followups=[found])
        shop.write("NEXT.md", "# Next\n\n**Active phase:** W-2\n\nMy own words.\n")
        shop.project(
            [task(3, phase="2"), task(2)],
            coder=f"case $N in F1) echo news > CHANGES;; *) {solves_a_row};; esac",
            milestones="continue",
            followups="solve",
            push=True,
            notify=f"cat > '{shop.spare}/told'",
        )
        shop.git("init", "--quiet", "--bare", str(shop.spare / "remote"))
        shop.git("remote", "add", "origin", str(shop.spare / "remote"))
        assert shop.json("run")["stop"] == "done"
        return shop

    def test_each_milestone_is_summed_up(self, shop):
        assert "[M1-done] 1 requirement complete" in shop.subjects()
        assert "[M2-done] 1 requirement complete" in shop.subjects()

    def test_a_followup_is_solved_once_it_is_due(self, shop):
        assert shop.calls() == ["W-2", "W-3", "F1"]
        resolved = shop.read("followups.md").partition("## Resolved")[2]
        assert shop.git("log", "-1", "--format=%H", "--", "CHANGES") in resolved

    def test_an_agents_followup_is_never_urgent(self, shop):
        assert "**Severity:** P2" in shop.read("followups.md")

    def test_trunk_is_pushed(self, shop):
        assert shop.git("rev-parse", "main", cwd=shop.spare / "remote") == shop.tip()

    def test_a_persons_words_in_next_md_stay(self, shop):
        assert "My own words." in shop.read("NEXT.md")

    def test_the_report_goes_to_the_notify_command(self, shop):
        assert "`done`" in (shop.spare / "told").read_text()
