"""`retry`, `skip` and `undo`, and rows that are set aside."""

from functools import partial

import pytest

from crashing import PERSONS_ROW, leave_uncommitted_work, small_project, sweep
from workshop import CSV, HONEST, MISTAKEN, answer, eventually, task, until, writes


@pytest.mark.parametrize("verb", ["add", "approve", "retry", "skip", "undo", "uninstall"])
def test_an_agent_is_refused(shop, verb):
    small_project(shop)
    shop.env["LOOPTK_ROLE"] = "coder"
    arguments = [] if verb == "uninstall" else ["W-2"]
    assert "Only a person" in shop.looptk(verb, *arguments, status=1).stderr


class TestStatusesThatAreNotRtmxs:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        statuses = [
            "Cancelled",
            "deferred",
            "BLOCKED (on the API)",
            "won't fix",
            "On hold",
            "Frobbed",
        ]
        rows = [task(n, status=status) for n, status in enumerate(statuses, 1)]
        class_shop.project([*rows, task(7, dependencies="W-2")])
        return class_shop

    def test_next_hands_none_out_and_says_so(self, shop):
        found = shop.json("next", "--all")
        assert [each["id"] for each in found["ready"]] == ["W-6"]
        assert found["set_aside"] == ["W-1", "W-2", "W-3", "W-4", "W-5"]

    def test_an_unknown_status_is_named(self, shop):
        assert "`Frobbed` is unknown" in shop.looptk("next").stderr

    def test_a_claim_by_name_is_refused(self, shop):
        assert "looptk retry W-1" in shop.looptk("claim", "W-1", status=1).stderr

    def test_a_row_that_needs_one_says_so(self, shop):
        (waiting,) = shop.json("status")["waiting"]
        assert "looptk retry W-2" in waiting["why"]


def test_skip_and_retry_leave_the_file_as_it_was(shop):
    small_project(shop)
    before = shop.read(CSV)
    shop.looptk("skip", "W-2")
    assert shop.rows()["W-2"]["status"] == "MISSING"
    shop.looptk("resume")
    assert shop.json("next", status=1)["set_aside"] == ["W-2"]
    shop.looptk("retry", "W-2")
    assert shop.read(CSV) == before


@pytest.mark.slow
class TestAParkedTask:
    @pytest.fixture(autouse=True)
    def parked(self, shop):
        small_project(shop, MISTAKEN, limits={"assists": 0})
        assert "looptk retry" in shop.json("run", status=3)["needs"]

    def test_a_retry_gives_attempts_and_the_note(self, shop):
        shop.agent("coder", HONEST)
        shop.looptk("retry", "W-2", "--note", "Multiply; `$(it)`")
        assert shop.json("status")["stop"] is None
        assert shop.json("run")["tasks"][0]["attempts"] == 2
        assert "Multiply; `$(it)`" in shop.prompts()[1]

    def test_once_skipped_it_needs_nobody_and_keeps_its_work(self, shop):
        shop.looptk("skip", "W-2")
        report = shop.json("run")
        assert (report["stop"], report["needs_you"]) == ("done", [])
        assert "try 1" in shop.git("show", "loop/W-2:words/w2.py")


@pytest.mark.slow
def test_a_retry_of_doubted_work_goes_to_the_coder_with_the_doubts(shop):
    small_project(shop, f"{HONEST}echo '# TODO: more' >> words/w2.py", doubts="park")
    shop.looptk("run", status=3)
    shop.agent("coder", HONEST)
    shop.looptk("retry", "W-2")
    assert shop.json("run")["tasks"][0]["doubts"] == []
    assert "TODO: more" in shop.prompts()[1]


@pytest.mark.slow
def test_a_retry_goes_back_to_an_earlier_milestone(shop):
    shop.project([task(2), task(3, phase="2")])
    shop.write("NEXT.md", "**Milestone:** M2\n")
    shop.commit()
    shop.looptk("retry", "W-2")
    assert shop.json("next")["id"] == "W-2"


@pytest.mark.slow
def test_a_daemon_takes_each_answer_as_it_comes(shop):
    small_project(shop, until('[ -e "$SPARE/go" ]') + HONEST)
    shop.spawn("daemon")
    eventually(shop.calls)
    assert "working on" in shop.looptk("retry", "W-2", status=1).stderr
    shop.looptk("skip", "W-2")
    (shop.spare / "go").touch()
    eventually(lambda: not shop.json("status")["claims"])
    assert shop.done() == []
    shop.looptk("retry", "W-2")
    eventually(lambda: shop.done() == ["W-2"] and not shop.json("status")["claims"])
    shop.looptk("undo", "W-2")
    assert shop.done() == []
    assert shop.calls() == ["W-2"]


@pytest.mark.slow
class TestUndo:
    def test_it_reverts_sets_aside_and_names_what_depends_on_it(self, shop):
        shop.project([task(2), task(3, dependencies="W-2"), task(4, dependencies="W-3")])
        shop.looptk("run")
        assert shop.json("undo", "W-2")["dependents"] == ["W-3", "W-4"]
        assert "NotImplementedError" in shop.read("words/w2.py")
        report = shop.json("run")
        assert (report["stop"], report["tasks"]) == ("done", [])
        assert shop.done() == ["W-3", "W-4"]
        assert "already" in shop.looptk("undo", "W-2", status=1).stderr

    @pytest.mark.parametrize(
        "on_top",
        [
            writes("words/w3.py", "from words import w2\nrepeat = lambda t: w2.repeat(t) + t"),
            f"{HONEST}sed -i 's/text \\* 2/2 * text/' words/w2.py",
        ],
        ids=["its test would fail", "it changed the same line"],
    )
    def test_it_is_refused_while_another_row_rests_on_it(self, shop, on_top):
        shop.project([task(2), task(3)], f"if [ $N = 2 ]; then\n{HONEST}else\n{on_top}\nfi")
        shop.looptk("run")
        tip = shop.tip()
        assert "looptk undo W-3" in shop.looptk("undo", "W-2", status=1).stderr
        assert shop.tip() == tip
        shop.looptk("undo", "W-3")
        shop.looptk("undo", "W-2")

    def test_a_models_test_and_its_link_go_too(self, shop):
        test = "import pytest\n@pytest.mark.xfail(strict=True)\ndef test_it():\n"
        test += "    from words.w2 import repeat\n    assert repeat('a') == 'aa'\n"
        agents = {"tester": writes("tests/test_it.py", test) + answer()}
        row = task(2, test_module="", test_function="")
        shop.project([row], agents=agents, stages=["tests", "code"])
        shop.looptk("run")
        shop.looptk("undo", "W-2")
        assert shop.rows()["W-2"]["test_module"] == ""
        shop.looptk("retry", "W-2")
        assert shop.json("run")["tasks"][0]["outcome"] == "landed"

    def test_an_uncommitted_edit_in_the_way_stays(self, shop):
        small_project(shop)
        shop.looptk("run")
        shop.write("words/w2.py", "# mine\n")
        assert "words/w2.py" in shop.looptk("undo", "W-2", status=None).stderr
        assert shop.read("words/w2.py") == "# mine\n"
        assert shop.done() == ["W-2"]


def check_it_is_whole(shop, launcher, words, at, ran):
    """The verb is given again unless it took effect, and is then in force exactly once."""
    launcher.run(shop, words=("status",))
    if not shop.subjects()[0].lower().startswith((words[0], "set")):
        assert launcher.run(shop, words=words).status == 0
    assert not shop.subjects()[1].lower().startswith((words[0], "set"))
    assert PERSONS_ROW in shop.read(CSV)
    assert sorted(shop.read(CSV).replace(PERSONS_ROW, "").split()) == sorted(
        shop.on_trunk(CSV).split()
    )
    assert shop.git("status", "--porcelain").split() == [
        "M",
        CSV,
        "A",
        "staged.txt",
        "M",
        "words/__init__.py",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [("add", "Rhyme"), ("skip", "W-2"), ("retry", "W-2"), ("undo", "W-2")]
)
def test_a_kill_leaves_the_verb_done_or_not_done(shop, launcher, words):
    small_project(shop, HONEST if words[0] == "undo" else MISTAKEN, limits={"assists": 0})
    shop.looptk("run", status=None)
    rows = shop.read(CSV)
    leave_uncommitted_work(shop)
    shop.write(CSV, rows + PERSONS_ROW)
    sweep(shop, launcher, "kill", words, partial(check_it_is_whole, shop, launcher, words), 1, 2)


@pytest.mark.slow
def test_a_row_that_is_cancelled_during_the_attempt_does_not_land(shop):
    small_project(shop, shop.meanwhile(f"sed -i s/MISSING/CANCELLED/ {CSV}") + HONEST)
    shop.looptk("run", status=None)
    assert "CANCELLED" in shop.read(CSV)
    assert "set aside" in shop.looptk("verify", "W-2", status=1).stderr
    assert shop.done() == []


@pytest.mark.slow
def test_a_revert_is_known_without_gits_message(shop):
    small_project(shop)
    shop.git("revert", "--no-commit", shop.json("run")["tasks"][0]["commit"])
    shop.git("commit", "--message", "Back it out")
    shop.looptk("run")
    assert shop.calls() == ["W-2"]
    shop.looptk("retry", "W-2")
    assert shop.json("run")["tasks"][0]["outcome"] == "landed"


@pytest.mark.slow
def test_the_report_no_longer_asks_about_a_task_that_was_skipped(shop):
    small_project(shop, MISTAKEN, limits={"assists": 0})
    shop.looptk("run", status=3)
    shop.looptk("skip", "W-2")
    told = shop.looptk("report").stdout
    assert "What needs you" not in told
    assert "since set aside" in told


@pytest.mark.slow
def test_status_says_how_to_take_up_the_task_of_a_run_that_died(shop):
    small_project(shop, 'touch "$SPARE/started"; sleep 300')
    run = shop.spawn("run")
    eventually((shop.spare / "started").exists)
    assert "has died" not in shop.looptk("status").stdout
    run.kill()
    run.wait()
    assert "has died" in shop.looptk("status").stdout
