import pytest

from looptk.commands.opening import open_project
from looptk.state.requirements import Requirement
from looptk.trunk import move, phase_documents
from looptk.trunk.view import Trunk

from workshop import task

FOLDER = "docs/dev/milestones/M4-games"
README = """\
## Phases

| # | Phase | Status |
|---|---|---|
| 01 | one | review |
| 02 | two | todo |
| 07d | Score words | todo |
| 08 | no | dropped |
"""
PHASE_TWO = "# Phase 02: Two\n**Status:** todo\n**Depends on:** phase-01, not phase-07d\n"


@pytest.fixture
def imported(shop):
    """The result of importing one milestone, which is not yet committed."""
    shop.project([task(1)])
    shop.write(f"{FOLDER}/README.md", README)
    shop.write(f"{FOLDER}/phase-01-one.md", "# Phase 01: One\n**Status:** done\n")
    shop.write(f"{FOLDER}/phase-02-two.md", PHASE_TWO)
    return shop.json("import")


def test_each_phase_that_was_not_dropped_becomes_a_row(imported):
    assert imported["added"] == ["M4-phase-01", "M4-phase-02", "M4-phase-07d"]
    assert imported["skipped"] == ["M4-phase-08 is dropped"]


def test_a_document_that_disagrees_with_the_table_counts_and_is_reported(shop, imported):
    (mismatch,) = imported["mismatches"]
    assert "says done" in mismatch
    shop.commit()
    assert shop.rows()["M4-phase-01"]["status"] == "COMPLETE"
    assert shop.rows()["M4-phase-01"]["validation_method"] == "imported"


def test_nothing_is_committed(shop, imported):
    assert list(shop.rows()) == ["W-1"]


def test_only_the_phases_that_a_dependency_opens_with_are_needed(shop, imported):
    shop.commit()
    assert shop.rows()["M4-phase-02"]["dependencies"] == "M4-phase-01"


def test_a_second_import_only_links_a_new_document(shop, imported):
    shop.write(f"{FOLDER}/phase-07d-score.md", "# Phase 07d: Score\n**Status:** todo\n")
    again = shop.json("import", FOLDER)
    assert again["added"] == []
    assert again["linked"] == ["M4-phase-07d"]


@pytest.fixture
def checklist_ids(shop):
    shop.project([task(1)])
    shop.write("TODO.md", "## M2\n- [ ] Rhyme\n  well\n- [x] R-7: Spell\n```\n- [ ] quoted\n```\n")
    return shop.json("import", "TODO.md")["added"]


def test_a_checklists_headings_and_ticks_carry_over(shop, checklist_ids):
    rhyme, spell = checklist_ids
    shop.commit()
    assert shop.rows()[rhyme]["phase"] == "2"
    assert shop.done() == [spell]


def test_a_checklist_survives_reordering(shop, checklist_ids):
    shop.write("TODO.md", "- [x] R-7: Spell it\n- [ ] Rhyme well\n")
    assert shop.json("import", "TODO.md")["added"] == []


def test_a_path_that_does_not_exist_is_an_error(shop):
    shop.project([task(1)])
    assert "There is no" in shop.json("import", "absent.md", status=2)["error"]


@pytest.fixture
def project(shop, imported, monkeypatch):
    shop.commit()
    monkeypatch.setenv("HOME", shop.env["HOME"])
    return open_project(shop.root, print)


def test_documents_follow_two_bounces_and_a_landing(shop, project):
    row = Trunk(project).rows["M4-phase-02"]
    for _ in range(2):
        edits = phase_documents.on_bounce(project, Trunk(project), row, ["wrong"])
        move.record(project, "Bounce\n", edits)
    move.record(project, "Land\n", phase_documents.on_landing(Trunk(project), row, "seen", print))
    assert "**Status:** verified" in shop.read(f"{FOLDER}/bugs/bug-02-2.md")
    assert "| two | done |" in shop.read(f"{FOLDER}/README.md")
    assert "**Status:** done" in shop.read(row.file)
    assert shop.git("status", "--porcelain") == ""


def test_a_row_with_no_document_changes_none_on_landing(project):
    trunk = Trunk(project)
    assert phase_documents.on_landing(trunk, trunk.rows["W-1"], "tested", print) == []


def test_a_new_document_goes_into_its_milestones_folder(project):
    trunk = Trunk(project)
    path = phase_documents.path_for(trunk, trunk.rows["M4-phase-07d"])
    assert path == f"{FOLDER}/phase-07d-score-words.md"


def test_a_rows_text_stays_text_in_a_new_document_and_its_path(project):
    trunk = Trunk(project)
    odd = Requirement("../x", "a\n## Forged")
    assert ".." not in phase_documents.path_for(trunk, odd)
    assert "\n## Forged" not in phase_documents.skeleton(trunk, odd)
