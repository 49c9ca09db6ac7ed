import json
import re

import pytest

from workshop import HONEST, MISTAKEN, Workshop, answer, task

REVIEWED = {"stages": ["code", "review"]}
APPROVES = answer(findings=[])


def finding(severity="HIGH", text="repeat needs a docstring", line=1, **more):
    return {"severity": severity, "path": "words/w2.py", "line": line, "text": text, **more}


def planned_project(shop):
    """A plan, a bounce, a refined brief and an approval."""
    architect = f"""
if [ $LOOPTK_STAGE = plan ]; then
    doc=$(grep -ho 'docs/dev/[^ ]*\\.md' "$SPARE"/architect.prompt.* | head -1); mkdir -p "$(dirname "$doc")"
    printf '# Phase 01: w2\\n\\n**Status:** todo\\n\\n## Goal\\n\\nMultiply.\\n\\n## Update Log\\n' > "$doc"
else
{answer(decision="redispatch", brief="Start with the docstring.")}fi"""
    reviewer = f"""
echo vandal >> words/w2.py
if grep -q NotImpl words/w2.py; then\n{APPROVES}elif grep -q Repeats words/w2.py; then
{answer(findings=[finding("LOW", "could be shorter")])}else\n{answer(findings=[finding()])}fi"""
    coder = (
        HONEST
        + answer(summary="TRUST ME")
        + '[ $LOOPTK_ATTEMPT = 1 ] || echo "# Repeats." >> words/w2.py'
    )
    shop.project(
        [task(2)],
        coder,
        {"architect": architect, "reviewer": reviewer},
        stages=["plan", "code", "review"],
    )


@pytest.mark.slow
def test_by_hand_and_by_run_give_the_same_result(shop, tmp_path):
    planned_project(shop)
    assert shop.json("run")["tasks"][0]["assists"] == 1
    assert (
        "repeat needs a docstring" in shop.prompts()[1]
        and "Start with the docstring." in shop.prompts()[1]
    )
    assert "Multiply." in shop.prompts()[0] and "TRUST ME" not in "".join(shop.prompts("reviewer"))
    document = shop.rows()["W-2"]["requirement_file"]
    assert "**Status:** done" in shop.read(document) and "vandal" not in shop.read("words/w2.py")
    assert "LOW words/w2.py:1: could be shorter" in shop.git("log", "-1")
    assert (
        "repeat needs a docstring"
        in next((shop.root / document).parent.glob("bugs/*.md")).read_text()
    )
    assert shop.git("status", "--porcelain") == ""
    journal = [json.loads(line) for line in shop.read(".git/looptk/journal.jsonl").splitlines()]
    assert (
        " ".join(entry["kind"] for entry in journal)
        == "draft review dispatch review escalate assist dispatch review boundary stop"
    )

    (tmp_path / "hand").mkdir()
    hand = Workshop(tmp_path / "hand")
    planned_project(hand)
    for verb, status in [
        ("draft", 0),
        ("dispatch", 0),
        ("review", 1),
        ("escalate", 0),
        ("dispatch", 0),
        ("review", 0),
        ("verify", 0),
    ]:
        hand.looptk(verb, "W-2", status=status)

    def result(each):
        files = [
            line
            for line in each.git("ls-tree", "-r", "main").splitlines()
            if ".looptk.yaml" not in line
        ]
        prompts = [
            re.sub(r"in [\d.]+s", "", text)
            for role in ("coder", "reviewer", "architect")
            for text in each.prompts(role)
        ]
        return files, each.git("log", "--format=%B"), prompts

    assert result(hand) == result(shop)


def test_an_unusable_verdict_is_asked_for_once_more_and_is_never_approval(shop):
    reviewer = f'if [ -e "$SPARE/asked" ]; then echo LGTM > "$LOOPTK_REPLY"; else touch "$SPARE/asked"\n{answer(findings=[finding(line=99)])}fi'
    shop.project([task(2)], agents={"reviewer": reviewer}, **REVIEWED)
    assert shop.json("run", status=3)["stop"] == "blocker"
    assert "places that do not exist: HIGH words/w2.py:99" in shop.prompts("reviewer")[1]
    assert (len(shop.calls("reviewer")), len(shop.calls()), shop.done()) == (2, 1, [])


def test_rounds_are_capped_and_an_approval_is_for_one_diff(shop):
    shop.project(
        [task(2)],
        agents={"reviewer": answer(findings=[finding()])},
        limits={"review_rounds": 2},
        **REVIEWED,
    )
    assert shop.json("run", status=3)["stop"] == "budget"
    assert (len(shop.calls("reviewer")), len(shop.calls())) == (2, 2)
    shop.looptk("resume")
    shop.agent("reviewer", APPROVES)
    worktree = shop.json("claim", "W-2")["worktree"]
    shop.looptk("review")
    shop.agent("reviewer", answer(findings=[finding()]))
    shop.sh("sh", "-c", "echo '# slipped in' >> words/w2.py", cwd=worktree)
    assert "needs a docstring" in shop.looptk("verify", status=1).stdout


def test_the_architect_takes_over_under_the_same_guard(shop):
    takes_over = f"""
if [ $LOOPTK_STAGE = escalate ]; then\n{answer(decision="takeover")}else
    {HONEST}[ $LOOPTK_ATTEMPT = 3 ] || echo > tests/test_shout.py
fi"""
    shop.project([task(2)], MISTAKEN, {"architect": takes_over})
    assert shop.json("run")["tasks"][0]["assists"] == 2
    briefing = shop.prompts("architect")[0]
    assert all(
        part in briefing
        for part in ("w2 repeats a text", "'try 1' == 'abab'", "+    return 'try 1'")
    )
    assert "(rule: tests)" in shop.prompts("architect")[2] and len(shop.calls()) == 1


def test_a_row_with_no_test_is_closed_by_review_and_labelled_so(shop):
    shop.project([task(2, test_module="", test_function="")], agents={"reviewer": APPROVES})
    assert "review is off" in shop.json("status")["waiting"][0]["why"]
    shop.configure({"coder": HONEST, "reviewer": APPROVES}, **REVIEWED)
    shop.commit()
    shop.looptk("run")
    message = shop.git("log", "-1", "--format=%B")
    assert "Closed-by: review" in message and "Verified-by" not in message
