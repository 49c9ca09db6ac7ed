import pytest

from crashing import PERSONS_ROW, small_project
from workshop import CSV, answer, table, task, writes

PROPOSES = answer(
    rows=[
        {"text": "Count the words", "notes": "Split on spaces."},
        {"text": "=Rank them", "after": [1]},
    ]
)


class TestRowsFromSentences:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        class_shop.pose(3)
        class_shop.project([task(2), task(7, phase="2")], stages=["code", "review"])
        class_shop.write(CSV, class_shop.read(CSV) + PERSONS_ROW)
        return class_shop

    def test_the_id_follows_those_in_the_file(self, shop):
        assert int(shop.json("add", "Rhyme")["id"].removeprefix("W-")) > 9

    def test_the_text_stays_text(self, shop):
        text = '=1+1, "quoted"\n$(touch x)'
        name = shop.json("add", text)["id"]
        assert shop.json("show", name)["text"] == text.replace("\n", " ")
        assert shop.rows()[name]["requirement_text"].startswith("'=")

    def test_a_persons_own_row_stays_uncommitted(self, shop):
        shop.looptk("add", "Spell")
        assert "W-9" not in shop.rows()
        assert PERSONS_ROW in shop.read(CSV)

    def test_it_says_that_review_alone_will_close_it(self, shop):
        assert "review alone" in shop.looptk("add", "Scan").stdout

    def test_a_link_goes_into_its_two_cells(self, shop):
        added = shop.json("add", "Thrice", "--test", "tests/test_w3.py::test_repeat")
        assert added["will_prove"] == "test"
        assert shop.rows()[added["id"]]["test_function"] == "test_repeat"

    def test_a_row_is_in_no_earlier_milestone_than_what_it_needs(self, shop):
        name = shop.json("add", "Last", "--after", "W-7", "--priority", "p1")["id"]
        row = shop.rows()[name]
        assert (row["phase"], row["dependencies"], row["priority"]) == ("2", "W-7", "HIGH")

    @pytest.mark.parametrize(
        ("arguments", "words"),
        [
            ([" "], "in a sentence"),
            (["x", "--test", "tests/test_w4.py"], "There is no tests/test_w4.py"),
            (["x", "--test", "tests/test_w3.py::test_repaet"], "Did you mean test_repeat?"),
            (["x", "--after", "W-77"], "has no row W-77"),
            (["x", "--priority", "soon"], "is no priority"),
            (["x", "--id", "W-2"], "already"),
            (["x", "--tester"], "names no tester"),
            (["x", "--after", "W-7", "--milestone", "1"], "a later milestone"),
        ],
    )
    def test_bad_input_adds_nothing(self, shop, arguments, words):
        tip = shop.tip()
        assert words in shop.json("add", *arguments, status=2)["error"]
        assert shop.tip() == tip


@pytest.mark.slow
def test_the_id_of_a_deleted_row_is_not_used_again(shop):
    small_project(shop)
    assert shop.json("add", "Rhyme")["id"] == "W-3"
    shop.write(CSV, table([task(2)]))
    shop.commit()
    assert shop.json("add", "Scan")["id"] == "W-4"


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [True, False])
def test_a_tester_can_be_asked_for_one_row(shop, at_once):
    test = "import pytest\n@pytest.mark.xfail(strict=True)\ndef test_it():\n"
    test += "    from words.w1 import repeat\n    assert repeat('a') == 'a'\n"
    coder = writes("words/w1.py", "def repeat(text):\n    return text\n")
    shop.project([], coder, {"tester": writes("tests/test_it.py", test)})
    name = shop.json("add", "Say it once", *["--tester"] * at_once)["id"]
    if not at_once:
        shop.looptk("retry", name, "--tester")
    assert shop.json("run")["tasks"][0]["proof"] == "model-test"


@pytest.mark.slow
class TestASplit:
    @pytest.fixture
    def shown(self, shop):
        small_project(shop, agents={"architect": PROPOSES})
        shop.write("goal.md", "Find the commonest words.")
        return shop.looptk("add", "--split", "goal.md", status=1)

    def test_the_rows_are_shown_and_not_written(self, shop, shown):
        assert "2. =Rank them  (after 1)" in shown.stderr
        assert "commonest" in shop.prompts("architect")[0]
        assert list(shop.rows()) == ["W-2"]

    def test_yes_writes_those_very_rows(self, shop, shown):
        assert shop.json("add", "--split", "goal.md", "--yes")["ids"] == ["W-3", "W-4"]
        assert shop.rows()["W-4"]["dependencies"] == "W-3"
        assert shop.rows()["W-3"]["notes"] == "Split on spaces."
        assert len(shop.calls("architect")) == 1

    def test_yes_is_refused_for_another_goal(self, shop, shown):
        shop.looptk("add", "--split", "別の目標" * 40, "--yes", status=1)

    def test_a_row_may_depend_only_on_earlier_ones(self, shop, shown):
        shop.agent("architect", answer(rows=[{"text": "Loop", "after": [1]}]))
        assert "row 1" in shop.looptk("add", "--split", "A goal", status=1).stderr
