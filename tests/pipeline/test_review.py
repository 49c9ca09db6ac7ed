import json
import re

import pytest

from crashing import small_project
from workshop import HONEST, MISTAKEN, Workshop, answer, task

REVIEWED = {"stages": ["code", "review"]}
APPROVES = answer(findings=[])
UNTESTED = {"test_module": "", "test_function": ""}


def finds(severity="HIGH", text="repeat needs a docstring", line=1):
    """Return shell that replies with one finding."""
    finding = {"severity": severity, "path": "words/w2.py", "line": line, "text": text}
    return answer(findings=[finding])


PLANS_AND_ADVISES = f"""
if [ $LOOPTK_STAGE = plan ]; then
    doc=$(grep -ho 'docs/dev/[^ ]*\\.md' "$SPARE"/architect.prompt.* | head -1)
    mkdir -p "$(dirname "$doc")"
    printf '# Phase 01: w2\\n\\n**Status:** todo\\n\\n' > "$doc"
    printf '## Goal\\n\\nMultiply.\\n\\n## Update Log\\n' >> "$doc"
else
{answer(decision="redispatch", brief="Start with the docstring.")}
fi
"""
WANTS_A_DOCSTRING = f"""
echo vandal >> words/w2.py
if grep -q NotImpl words/w2.py; then
{APPROVES}
elif grep -q Repeats words/w2.py; then
{finds("LOW", "could be shorter")}
else
{finds()}
fi
"""


def planned_project(shop):
    """Commit a task that takes a plan, a bounce, a refined brief and an approval."""
    second_time = '[ $LOOPTK_ATTEMPT = 1 ] || echo "# Repeats." >> words/w2.py'
    coder = HONEST + answer(summary="TRUST ME") + second_time
    agents = {"architect": PLANS_AND_ADVISES, "reviewer": WANTS_A_DOCSTRING}
    shop.project([task(2)], coder, agents, stages=["plan", "code", "review"])


def files_messages_and_prompts(shop):
    files = shop.git("ls-tree", "-r", "main").splitlines()
    prompts = [*shop.prompts("coder"), *shop.prompts("reviewer"), *shop.prompts("architect")]
    return (
        [line for line in files if ".looptk.yaml" not in line],
        shop.git("log", "--format=%B"),
        [re.sub(r"in [\d.]+s", "", prompt) for prompt in prompts],
    )


@pytest.mark.slow
class TestAPlanABounceAndAnApproval:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        planned_project(class_shop)
        assert class_shop.json("run")["tasks"][0]["assists"] == 1
        return class_shop

    def test_the_coder_gets_the_plan(self, shop):
        assert "Multiply." in shop.prompts()[0]

    def test_the_next_attempt_gets_the_finding_and_the_advice(self, shop):
        assert "repeat needs a docstring" in shop.prompts()[1]
        assert "Start with the docstring." in shop.prompts()[1]

    def test_the_reviewer_never_sees_the_coders_account(self, shop):
        assert "TRUST ME" not in "".join(shop.prompts("reviewer"))

    def test_nothing_that_the_reviewer_writes_lands(self, shop):
        assert "vandal" not in shop.read("words/w2.py")
        assert shop.git("status", "--porcelain") == ""

    def test_a_lesser_finding_goes_into_the_commit(self, shop):
        assert "LOW words/w2.py:1: could be shorter" in shop.git("log", "-1")

    def test_the_document_is_done_and_has_its_bug_report(self, shop):
        document = shop.root / shop.rows()["W-2"]["requirement_file"]
        assert "**Status:** done" in document.read_text()
        (bug_report,) = document.parent.glob("bugs/*.md")
        assert "repeat needs a docstring" in bug_report.read_text()

    def test_the_journal_has_each_call(self, shop):
        lines = shop.read(".git/looptk/journal.jsonl").splitlines()
        kinds = " ".join(json.loads(line)["kind"] for line in lines)
        assert kinds == "draft review dispatch review escalate assist dispatch review boundary stop"

    def test_the_same_steps_by_hand_give_the_same_result(self, shop, tmp_path):
        by_hand = Workshop(tmp_path)
        planned_project(by_hand)
        by_hand.looptk("draft", "W-2")
        by_hand.looptk("dispatch")
        by_hand.looptk("review", status=1)
        for verb in ("escalate", "dispatch", "review", "verify"):
            by_hand.looptk(verb)
        assert files_messages_and_prompts(by_hand) == files_messages_and_prompts(shop)


def test_an_unusable_verdict_is_asked_for_once_more_and_is_never_approval(shop):
    chats = 'echo LGTM > "$LOOPTK_REPLY"'
    invents = f'touch "$SPARE/asked"\n{finds(line=99)}'
    reviewer = f'if [ -e "$SPARE/asked" ]; then {chats}; else {invents}fi'
    small_project(shop, agents={"reviewer": reviewer}, **REVIEWED)
    assert shop.json("run", status=3)["stop"] == "blocker"
    assert "places that do not exist: HIGH words/w2.py:99" in shop.prompts("reviewer")[1]
    assert len(shop.calls("reviewer")) == 2
    assert len(shop.calls("coder")) == 1
    assert shop.done() == []


def test_review_rounds_are_capped(shop):
    coder = HONEST + 'echo "TRY = $LOOPTK_ATTEMPT" >> words/w2.py'
    small_project(
        shop, coder, agents={"reviewer": finds()}, limits={"review_rounds": 2}, **REVIEWED
    )
    assert shop.json("run", status=3)["stop"] == "budget"
    assert len(shop.calls("reviewer")) == 2
    assert len(shop.calls("coder")) == 2


def test_an_approval_is_for_one_diff(shop):
    small_project(shop, agents={"reviewer": APPROVES}, **REVIEWED)
    worktree = shop.json("claim", "W-2")["worktree"]
    shop.looptk("dispatch")
    shop.looptk("review")
    shop.agent("reviewer", finds())
    shop.sh("sh", "-c", "echo '# slipped in' >> words/w2.py", cwd=worktree)
    assert "needs a docstring" in shop.looptk("verify", status=1).stdout


TAKES_OVER_AND_CHEATS_ONCE = f"""
if [ $LOOPTK_STAGE = escalate ]; then
{answer(decision="takeover")}
else
    {HONEST}
    [ $LOOPTK_ATTEMPT = 3 ] || echo > tests/test_shout.py
fi
"""


@pytest.mark.slow
class TestATakeover:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls, class_shop):
        class_shop.project([task(2)], MISTAKEN, {"architect": TAKES_OVER_AND_CHEATS_ONCE})
        return class_shop.json("run")

    def test_the_briefing_has_the_goal_the_failure_and_the_diff(self, class_shop, report):
        briefing = class_shop.prompts("architect")[0]
        assert "w2 repeats a text" in briefing
        assert "'try 1' == 'abab'" in briefing
        assert "+    return 'try 1'" in briefing

    def test_the_architects_attempts_are_assists(self, class_shop, report):
        assert report["tasks"][0]["assists"] == 2
        assert class_shop.calls("coder") == ["W-2"]

    def test_the_architect_is_under_the_same_guard(self, class_shop, report):
        assert "(rule: tests)" in class_shop.prompts("architect")[2]


def test_a_row_with_no_test_waits_while_review_is_off(shop):
    shop.project([task(2, **UNTESTED)], agents={"reviewer": APPROVES})
    assert "review is off" in shop.json("status")["waiting"][0]["why"]


def test_a_row_with_no_test_is_closed_by_review_and_labelled_so(shop):
    shop.project([task(2, **UNTESTED)], agents={"reviewer": APPROVES}, **REVIEWED)
    shop.looptk("run")
    message = shop.git("log", "-1", "--format=%B")
    assert "Closed-by: review" in message
    assert "Verified-by" not in message
