"""done, budget, runaway and cancelled are in test_engine.py and test_calling.py."""

from workshop import CSV, HONEST, MISTAKEN, answer, task

BROKEN = "def shout(text):\n    return text\n"
MENDS = "printf 'def shout(text):\\n    return text.upper()\\n' > words/__init__.py"


def followup(number, severity="P3", when="a person decides"):
    return f"### F{number} — item {number}\n**Severity:** {severity}\n**Source:** me\n**Resolves when:** {when}\n\n"


def test_a_red_trunk_gets_one_repair_attempt_and_no_more(shop):
    shop.project([task(2)], coder="true")
    shop.write("words/__init__.py", BROKEN)
    shop.commit()
    assert [shop.json("run", status=3)["stop"] for _ in range(2)] == ["baseline", "baseline"]
    assert shop.calls() == ["baseline"] and "test_shout" in shop.on_trunk("followups.md")
    shop.agent("coder", f"if [ $N = baseline ]; then {MENDS}; else {HONEST}fi")
    shop.looptk("resume")
    assert [(each["id"], each["outcome"]) for each in shop.json("run")["tasks"]] == [
        ("baseline", "landed"),
        ("W-2", "landed"),
    ]


def test_drift_and_an_urgent_followup_stop_before_any_agent(shop):
    shop.write("followups.md", "## Open\n\n" + followup(1) + followup(2))
    shop.project([task(2)], limits={"open_followups": 1})
    assert shop.json("run", status=3)["stop"] == "drift"
    shop.write("followups.md", "## Open\n\n" + followup(1, "P1"))
    report = shop.json("run", status=3)
    assert (report["stop"], "looptk followup resolve F1" in report["needs"], shop.calls()) == (
        "blocker",
        True,
        [],
    )


def test_keep_going_parks_stuck_tasks_until_it_stalls(shop):
    coder = f"if [ $N = 3 ]; then {HONEST}else {MISTAKEN}fi"
    shop.project(
        [task(n) for n in range(2, 7)], coder=coder, limits={"assists": 0, "idle_iterations": 2}
    )
    assert shop.json("run", "--keep-going", status=3)["stop"] == "stalled"
    assert (shop.calls(), shop.done()) == (["W-2", "W-3", "W-4", "W-5"], ["W-3"])


def test_continuing_across_milestones_solving_followups_and_pushing(shop):
    found = {
        "title": "add a changelog",
        "severity": "P0",
        "why": "nearby",
        "resolves_when": "W-3 is complete",
    }
    coder = f"case $N in F1) echo news > CHANGES;; *) {HONEST}{answer(followups=[found])};; esac"
    shop.write("NEXT.md", "# Next\n\n**Active phase:** W-2\n\nMy own words.\n")
    settings = {
        "milestones": "continue",
        "followups": "solve",
        "push": True,
        "notify": f"cat > '{shop.spare}/told'",
    }
    shop.project([task(3, phase="2"), task(2)], coder=coder, **settings)
    shop.git("init", "--quiet", "--bare", str(shop.spare / "remote"))
    shop.git("remote", "add", "origin", str(shop.spare / "remote"))
    assert shop.json("run")["stop"] == "done"
    assert shop.calls() == ["W-2", "W-3", "F1"]
    subjects = shop.git("log", "--format=%s").splitlines()
    assert {"[M1-done] 1 requirement complete", "[M2-done] 1 requirement complete"} <= set(subjects)
    resolved = shop.read("followups.md").partition("## Resolved")[2]
    assert (
        "**Severity:** P2" in resolved
        and shop.git("log", "-1", "--format=%H", "--", "CHANGES") in resolved
    )
    assert shop.git("rev-parse", "main") == shop.git("rev-parse", "main", cwd=shop.spare / "remote")
    assert "My own words." in shop.read("NEXT.md") and "`done`" in (shop.spare / "told").read_text()


def test_a_row_ticked_only_in_the_working_file_does_not_make_the_run_done(shop):
    shop.project([task(2)])
    shop.write(CSV, shop.read(CSV).replace("MISSING", "COMPLETE"))
    assert "not on main" in shop.json("run", status=3)["why"]


def test_an_ambiguous_pointer_is_reported_and_not_guessed_at(shop):
    shop.write("NEXT.md", "**Active phase:** W-2 or W-3\n")
    shop.project([task(2), task(3)])
    report = shop.json("run", status=3)
    assert (report["stop"], "NEXT.md:1" in report["needs"], shop.calls()) == ("blocker", True, [])
