import pytest

from workshop import HONEST, answer, in_attempts, task, writes

STAGES = ["code", "challenge", "review"]
APPROVES = answer(findings=[])
FILE = "tests/test_more.py"
TESTS = """\
from words.w2 import repeat

def test_sound():
    assert repeat("ab") == "abab"

def test_spaces_are_kept():
    assert repeat(" ") == "  "

def test_mistaken():
    assert repeat("x") == "xxx"
"""
STRIPS = writes(
    "words/w2.py", "def repeat(text):\n    secret_plan = 2\n    return text.strip() * secret_plan\n"
)
UPHOLDS = answer(
    findings=[
        {
            "severity": "HIGH",
            "path": "words/w2.py",
            "line": 1,
            "text": "test_spaces_are_kept is right",
        }
    ]
)
JUDGES = f"if grep -q strip words/w2.py; then\n{UPHOLDS}else\n{APPROVES}fi"


@pytest.mark.slow
class TestOneSoundOneUpheldAndOneWrongTest:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        tester = writes(FILE, TESTS) + 'cp words/w2.py "$SPARE/seen"; echo > tests/test_shout.py'
        gives_up_on_it = f"{STRIPS}echo > {FILE}"
        coder = in_attempts(STRIPS, gives_up_on_it, HONEST)
        class_shop.project([task(2)], coder, {"tester": tester, "reviewer": JUDGES}, stages=STAGES)
        class_shop.looptk("run")
        return class_shop

    def test_the_tester_is_shown_the_interface(self, shop):
        assert "def repeat(text)" in shop.prompts("tester")[0]

    def test_it_is_not_shown_the_code(self, shop):
        assert "secret_plan" not in shop.prompts("tester")[0] + (shop.spare / "seen").read_text()

    def test_it_is_called_once(self, shop):
        assert shop.calls("tester") == ["W-2"]

    def test_the_upheld_test_goes_back_to_the_coder(self, shop):
        assert "test_spaces_are_kept failed" in shop.prompts()[1]

    def test_emptying_it_gains_the_coder_nothing(self, shop):
        assert "test_spaces_are_kept failed" in shop.prompts()[2]

    def test_the_sound_and_the_upheld_test_land(self, shop):
        landed = shop.on_trunk(FILE)
        assert "test_sound" in landed
        assert "test_spaces_are_kept" in landed

    def test_the_wrong_one_neither_lands_nor_reaches_the_coder(self, shop):
        assert "test_mistaken" not in shop.on_trunk(FILE) + "".join(shop.prompts())

    def test_nothing_else_of_the_testers_lands(self, shop):
        assert "def test_shout" in shop.on_trunk("tests/test_shout.py")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tests", "gates"),
    [
        (TESTS.replace("repeat(", "absent("), {}),
        ("def test_broken(:", {}),
        (TESTS, {"style": "! ls tests | grep test_more.py"}),
        (None, {}),
        ("import words\ndef test_it():\n    words.shout.__code__ = (lambda x: x).__code__", {}),
    ],
    ids=["all wrong", "does not load", "a gate refuses it", "none", "it breaks another test"],
)
def test_a_useless_challenge_costs_the_coder_nothing(shop, tests, gates):
    agents = {"tester": writes(FILE, tests) if tests else "true", "reviewer": APPROVES}
    shop.project([task(2)], HONEST, agents, stages=STAGES, gates=gates)
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert shop.done() == ["W-2"]
    assert FILE not in shop.files_on_trunk()


@pytest.mark.slow
def test_only_the_case_that_the_reviewer_names_is_upheld(shop):
    cases = "[('space', ' ', '  '), ('mistaken', 'x', 'xxx')]"
    tests = f"import pytest\nfrom words.w2 import repeat\nCASES = {cases}\n"
    tests += "@pytest.mark.parametrize('case', CASES, ids=lambda case: case[0])\n"
    tests += "def test_cases(case):\n    assert repeat(case[1]) == case[2]\n"
    reviewer = JUDGES.replace("test_spaces_are_kept", "test_cases[space]")
    agents = {"tester": writes(FILE, tests), "reviewer": reviewer}
    shop.project([task(2)], in_attempts(STRIPS, HONEST), agents, stages=STAGES)
    assert shop.json("run")["tasks"][0]["assists"] == 1


@pytest.mark.slow
def test_an_upheld_test_that_no_longer_loads_has_not_passed(shop):
    tests = TESTS.replace("import repeat", "import repeat, SPARE")
    coder = in_attempts(f"{STRIPS}echo 'SPARE = 1' >> words/w2.py", STRIPS)
    agents = {"tester": writes(FILE, tests), "reviewer": JUDGES}
    shop.project([task(2)], coder, agents, stages=STAGES, limits={"assists": 1})
    assert "no longer runs" in shop.looptk("run", status=3).stderr
