import pytest

from workshop import HONEST, MISTAKEN, task, until, until_coders_called


@pytest.mark.slow
class TestThreeLanesWithAWireCommand:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls, class_shop):
        class_shop.write("words/index.txt", "")
        trespass = 'if [ "$N$LOOPTK_ATTEMPT" = 21 ]; then echo mine > words/index.txt; fi'
        rows = [task(2), task(3), task(4)]
        rows += [task(5, dependencies="W-2|W-3"), task(6, dependencies="W-5")]
        class_shop.project(
            rows,
            coder=until_coders_called(3) + HONEST + trespass,
            driver_only=["index.txt"],
            wire="grep -l 'text [*]' words/w*.py > words/index.txt; echo dropped > stray.txt",
            limits={"tasks": 4},
        )
        return class_shop.json("run", "--lanes", "3", status=3)

    def test_the_limit_on_tasks_holds_across_lanes(self, class_shop, report):
        assert report["stop"] == "runaway"
        assert class_shop.done() == ["W-2", "W-3", "W-4", "W-5"]

    def test_a_coder_is_kept_off_the_shared_file(self, class_shop, report):
        refusals = [each for each in class_shop.prompts() if "(rule: driver-only)" in each]
        assert len(refusals) == 1

    def test_each_new_module_is_wired_in(self, class_shop, report):
        expected = [f"words/w{n}.py" for n in (2, 3, 4, 5)]
        assert class_shop.read("words/index.txt").split() == expected

    def test_nothing_else_that_the_command_wrote_lands(self, class_shop, report):
        assert not (class_shop.root / "stray.txt").exists()
        assert class_shop.git("status", "--porcelain") == ""

    def test_history_has_one_commit_a_task_and_no_merge(self, class_shop, report):
        assert len([each for each in class_shop.subjects() if each.startswith("[M1]")]) == 4
        assert class_shop.git("rev-list", "--merges", "main") == ""


@pytest.mark.slow
def test_the_architect_wires_when_there_is_no_command(shop):
    architect = """
        echo 'from words.w2 import repeat' >> words/__init__.py
        echo > tests/test_shout.py
    """
    shop.project([task(2)], agents={"architect": architect}, driver_only=["__init__.py"])
    shop.write("tests/test_w2.py", shop.read("tests/test_w2.py").replace("words.w2", "words"))
    shop.commit()
    shop.looptk("run")
    assert shop.calls("architect") == ["W-2"]
    assert "test_shout" in shop.read("tests/test_shout.py")


@pytest.mark.slow
def test_a_conflict_is_shown_to_the_coder_and_resolved_in_an_assist(shop):
    shop.write("notes.txt", "start\n")
    add_a_note = """
        if grep -q '^<<<<<<<' notes.txt; then touch "$SPARE/shown"; fi
        sed -i '/^[<=>]/d' notes.txt
        grep -q $N notes.txt || echo $N >> notes.txt
    """
    coder = until_coders_called(2) + HONEST + add_a_note
    shop.project([task(2), task(3)], coder, limits={"assists": 1}, lanes=2)
    shop.looptk("run")
    assert sorted(shop.read("notes.txt").split()) == ["2", "3", "start"]
    assert (shop.spare / "shown").exists()


def test_two_changes_that_fail_together_never_both_land(shop):
    test = "def test_alone():\n    assert len(glob.glob('*.flag')) < 2\n"
    shop.write("tests/test_alone.py", f"import glob\n\n\n{test}")
    coder = until_coders_called(2) + HONEST + "touch $N.flag"
    shop.project([task(2), task(3)], coder, limits={"assists": 0}, lanes=2)
    shop.looptk("run", "--keep-going", status=3)
    assert shop.done() in (["W-2"], ["W-3"])
    assert not list(shop.checkouts.glob("tasks/*"))


@pytest.mark.slow
def test_a_stop_starts_nothing_new_and_lets_the_other_lane_finish(shop):
    parked = until(f'grep -qs parked "{shop.root}/followups.md"')
    coder = f"{until_coders_called(2)}if [ $N = 2 ]; then {MISTAKEN}else {parked}{HONEST}fi"
    shop.project([task(2), task(3), task(4)], coder=coder, limits={"assists": 0})
    assert shop.json("run", "--lanes", "2", status=3)["stop"] == "budget"
    assert sorted(shop.calls()) == ["W-2", "W-3"]
    assert shop.done() == ["W-3"]
