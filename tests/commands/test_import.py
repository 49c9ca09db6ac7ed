from looptk.commands.opening import open_project
from looptk.state.requirements import Requirement
from looptk.trunk import move as advance
from looptk.trunk import phase_documents
from looptk.trunk.view import Trunk

from workshop import task

FOLDER = "docs/dev/milestones/M4-games"


def milestone(shop):
    shop.project([task(1)])
    rows = "| 01 | one | review |\n| 02 | two | todo |\n| 07d | Score words | todo |\n| 08 | no | dropped |\n"
    shop.write(f"{FOLDER}/README.md", f"## Phases\n\n| # | Phase | Status |\n|---|---|---|\n{rows}")
    shop.write(f"{FOLDER}/phase-01-one.md", "# Phase 01: One\n**Status:** done\n")
    shop.write(
        f"{FOLDER}/phase-02-two.md",
        "# Phase 02: Two\n**Status:** todo\n**Depends on:** phase-01, not phase-07d\n",
    )
    return shop.json("import")


def test_a_milestone_is_imported_once(shop):
    facts = milestone(shop)
    assert facts["added"] == ["M4-phase-01", "M4-phase-02", "M4-phase-07d"]
    assert len(facts["mismatches"]) == len(facts["skipped"]) == 1
    assert list(shop.rows()) == ["W-1"]
    shop.write(f"{FOLDER}/phase-07d-score.md", "# Phase 07d: Score\n**Status:** todo\n")
    again = shop.json("import", FOLDER)
    assert (again["added"], again["linked"]) == ([], ["M4-phase-07d"])
    shop.commit()
    rows = shop.rows()
    assert (rows["M4-phase-01"]["status"], rows["M4-phase-01"]["validation_method"]) == (
        "COMPLETE",
        "imported",
    )
    assert rows["M4-phase-02"]["dependencies"] == "M4-phase-01"


def test_a_checklist_survives_reordering(shop):
    shop.project([task(1)])
    shop.write("TODO.md", "## M2\n- [ ] Rhyme\n  well\n- [x] R-7: Spell\n```\n- [ ] quoted\n```\n")
    rhyme, spell = shop.json("import", "TODO.md")["added"]
    shop.write("TODO.md", "- [x] R-7: Spell it\n- [ ] Rhyme well\n")
    assert shop.json("import", "TODO.md")["added"] == []
    assert "There is no" in shop.json("import", "absent.md", status=2)["error"]
    shop.commit()
    assert (shop.rows()[rhyme]["phase"], shop.done()) == ("2", [spell])


def test_documents_follow_a_bounce_and_a_landing(shop, monkeypatch):
    milestone(shop)
    shop.commit()
    monkeypatch.setenv("HOME", shop.env["HOME"])
    project = open_project(shop.root, print)
    row = Trunk(project).rows["M4-phase-02"]
    for _ in range(2):
        advance.record(
            project, "Bounce\n", phase_documents.on_bounce(Trunk(project), row, ["wrong"])
        )
    advance.record(project, "Land\n", phase_documents.on_landing(Trunk(project), row, "reviewed"))
    assert "**Status:** verified" in shop.read(f"{FOLDER}/bugs/bug-02-2.md")
    assert "| two | done |" in shop.read(f"{FOLDER}/README.md")
    assert "**Status:** done" in shop.read(row.file)
    assert shop.git("status", "--porcelain") == ""
    trunk = Trunk(project)
    assert phase_documents.on_landing(trunk, trunk.rows["W-1"], "tested") == []
    assert (
        phase_documents.path_for(trunk, trunk.rows["M4-phase-07d"])
        == f"{FOLDER}/phase-07d-score-words.md"
    )
    odd = Requirement("../x", "a\n## Forged")
    assert ".." not in phase_documents.path_for(trunk, odd)
    assert "\n## Forged" not in phase_documents.skeleton(trunk, odd)
