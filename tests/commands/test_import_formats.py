import json

import pytest

from looptk.commands.importing import merging
from looptk.commands.opening import open_project
from looptk.errors import LooptkError
from looptk.state import backlog

from workshop import CSV

SPEC_KIT = """\
## Phase 1: Setup
- [X] T001 Dig the pond
- [ ] T002 [P] [US1] Line it in src/pond.py
  - With clay
  - [ ] It holds water
## Phase 2: Water
- [ ] T003 Fill it (depends on T001-T002)
## Checklist
- [ ] All tasks have paths
"""
KIRO = """\
- [ ] 1. Plant the bank
  - Face north
- [x] 1.1 Dig holes
  - [-] 1.2 Set the reeds
    - A foot apart
    - _Requirements: 3.2_
- [ ]* 1.3 Label them
- [~] 2. Add fish
"""
STORIES = [
    {"id": "US-002", "title": "Fill it", "priority": 10, "dependsOn": ["US-001"]},
    {"id": "US-001", "title": "Dig it", "priority": 2, "acceptanceCriteria": ["Two feet deep"]},
    {"id": "US-003", "title": "Plan it", "priority": 1, "passes": True},
]
SUBTASKS = [
    {"id": 1, "title": "Mark it out", "status": "done"},
    {"id": 2, "title": "Shovel", "status": "in-progress", "dependencies": [1]},
    {"id": 3, "title": "Level", "status": "pending", "dependencies": ["1.2"]},
]
TASKS = [
    {"id": 1, "title": "Dig", "details": "By hand", "priority": "high", "subtasks": SUBTASKS},
    {"id": 2, "title": "Fill", "status": "pending", "dependencies": [1], "priority": "low"},
    {"id": 3, "title": "Stock", "status": "deferred"},
]


def bead(name, title, *links, **fields):
    dependencies = [{"depends_on_id": other, "type": kind} for kind, other in links]
    issue = {"id": name, "title": title, "status": "open", "priority": 2}
    return json.dumps(issue | fields | {"dependencies": dependencies}) + "\n"


def card(name, status, more=""):
    fields = f"id: {name}\ntitle: 'Card: {name}'\nstatus: {status}\nassignee: [@ann]\n{more}"
    return f"---\n{fields}---\n## Acceptance Criteria\n- [ ] #1 It holds water\n"


BACKLOGS = {
    "spec-kit": {"specs/001-pond/tasks.md": SPEC_KIT, "specs/002-path/tasks.md": "- [ ] T001 Pave"},
    "Kiro": {".kiro/specs/pond/tasks.md": KIRO},
    "OpenSpec": {"openspec/changes/pond/tasks.md": "## 1. Dig\n- [x] 1.1 Mark\n- [ ] 1.2 Shovel\n"},
    "Ralph": {"prd.json": json.dumps({"branchName": "pond", "userStories": STORIES})},
    "fix_plan": {
        ".ralph/fix_plan.md": "## Low Priority\n- [ ] R-1: Tidy\n## High Priority\n- [ ] R-2: Dig\n"
    },
    "Task Master": {".taskmaster/tasks/tasks.json": json.dumps({"master": {"tasks": TASKS}})},
    "beads": {
        ".beads/issues.jsonl": bead("p-a", "Pond", issue_type="epic")
        + bead("p-a.1", "Dig", ("parent-child", "p-a"), ("related", "p-b"), priority=0)
        + bead("p-b", "Fill", ("blocks", "p-a"), ("blocks", "p-c"))
        + bead("p-c", "Gone", status="tombstone")
        + bead("p-d", "Skate", defer_until="2999-01-01T00:00:00Z")
    },
    "Backlog.md": {
        "backlog/config.yml": "statuses: [Idea, Building, Live]\n",
        "backlog/tasks/back-10 - Fill.md": card("BACK-10", "Idea", "dependencies: [task-9]\n"),
        "backlog/tasks/back-9 - Dig.md": card("BACK-9", "Building", "priority: high\n"),
        "backlog/tasks/back-2 - Buy.md": card("BACK-2", "Live"),
        "backlog/completed/back-1 - Plan.md": card("BACK-1", "Done"),
        "backlog/drafts/draft-1 - Boat.md": card("DRAFT-1", "Draft"),
        "backlog/archive/tasks/back-3 - Well.md": card("BACK-3", "To Do"),
    },
}
# How many items there are, and each row as: id, what holds of it, priority, dependencies.
EXPECTED = {
    "spec-kit": (
        6,
        [
            "001-pond-T001 done",
            "001-pond-T002",
            "001-pond-T003 001-pond-T001 001-pond-T002",
            "002-path-T001",
        ],
    ),
    "Kiro": (5, ["pond-1.1 done", "pond-1.2", "pond-1.3 aside", "pond-2 aside"]),
    "OpenSpec": (2, ["pond-1.1 done", "pond-1.2"]),
    "Ralph": (3, ["US-003 done", "US-001", "US-002 US-001"]),
    "fix_plan": (2, ["R-1 LOW", "R-2 HIGH"]),
    "Task Master": (
        6,
        [
            "TM-1.1 done HIGH",
            "TM-1.2 HIGH TM-1.1",
            "TM-1.3 HIGH TM-1.2",
            "TM-2 LOW TM-1.1 TM-1.2 TM-1.3",
            "TM-3 aside",
        ],
    ),
    "beads": (5, ["p-a.1 P0", "p-b p-a.1", "p-d aside"]),
    "Backlog.md": (6, ["BACK-1 done", "BACK-2 done", "BACK-9 HIGH", "BACK-10 BACK-9"]),
}


@pytest.fixture
def imports(shop, monkeypatch):
    monkeypatch.setenv("HOME", shop.env["HOME"])
    shop.git("commit", "--quiet", "--allow-empty", "--message", "Start")

    def run(files, *paths, **options):
        for path, content in files.items():
            shop.write(path, content)
        project = open_project(shop.root, print)
        return merging.run(project, [shop.root / path for path in paths], **options)

    return run


def rows(shop):
    return backlog.Backlog((shop.root / CSV).read_bytes(), CSV)


def outline(found):
    lines = []
    for name, row in found.rows.items():
        priority = found.table.cell(row, "priority")
        words = [name, "done" * (name not in found.open), "aside" * (name in found.set_aside)]
        words += [priority.replace("MEDIUM", ""), *found.dependencies(name)]
        lines.append(" ".join(filter(None, words)))
    return lines


@pytest.mark.parametrize("kind", BACKLOGS)
class TestEachFormat:
    def test_it_is_found_and_read_whole(self, shop, imports, kind):
        facts = imports(BACKLOGS[kind])
        assert (facts["read"], outline(rows(shop))) == EXPECTED[kind]
        assert len(facts["added"]) + len(facts["skipped"]) == facts["read"]

    def test_a_second_import_changes_nothing(self, shop, imports, kind):
        first = imports(BACKLOGS[kind])
        before = shop.read(CSV)
        assert imports({})["existing"] == first["added"]
        assert shop.read(CSV) == before

    @pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
    def test_it_may_come_from_windows(self, shop, imports, kind, codec):
        files = BACKLOGS[kind].items()
        imports({path: text.replace("\n", "\r\n").encode(codec) for path, text in files})
        assert outline(rows(shop)) == EXPECTED[kind][1]


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        ("spec-kit", "001-pond-T002", ["With clay", "It holds water"]),
        ("Kiro", "pond-1.2", ["A foot apart", "3.2", "Plant the bank", "Face north"]),
        ("Ralph", "US-001", ["Two feet deep"]),
        ("Task Master", "TM-1.2", ["By hand"]),
        ("Backlog.md", "BACK-9", ["It holds water"]),
    ],
)
def test_the_details_are_the_brief(shop, imports, kind, name, words):
    imports(BACKLOGS[kind])
    assert [each for each in words if each not in rows(shop)[name].notes] == []


def test_a_dry_run_writes_nothing(shop, imports):
    assert len(imports(BACKLOGS["Ralph"], dry_run=True)["added"]) == 3
    assert not (shop.root / CSV).exists()


def test_a_persons_edits_are_kept(shop, imports):
    imports(BACKLOGS["Ralph"])
    shop.commit()
    lines = (
        shop.read(CSV).replace("\nUS-001,,,Dig it", "\nDIG,,,Dig deep").splitlines(keepends=True)
    )
    edited = "".join(line for line in lines if not line.startswith("US-003"))
    shop.write(CSV, edited.encode())
    assert "has been deleted" in imports({})["skipped"][0]
    assert shop.read(CSV) == edited


def test_another_features_stories_with_the_same_ids_are_new(shop, imports):
    imports(BACKLOGS["Ralph"])
    stories = [story | {"title": f"Path: {story['title']}"} for story in STORIES]
    facts = imports({"prd.json": json.dumps({"branchName": "path", "userStories": stories})})
    assert len(facts["added"]) == 3
    assert rows(shop).dependencies("US-002-2") == ("US-001-2",)


def test_rows_that_were_made_of_the_file_as_a_plain_checklist_are_not_doubled(shop, imports):
    shop.write(CSV, "req_id,requirement_text\nTASKS-119b5df0,T001 Pave\n")
    assert imports(BACKLOGS["spec-kit"], "specs/002-path")["added"] == []


def test_acceptance_criteria_in_a_checklist_are_no_tasks(shop, imports):
    text = "- [ ] Dig\n  Acceptance criteria:\n  - [ ] Deep\n- [ ] Fill\n"
    text += "## Definition of done\n- [ ] Tidy"
    facts = imports({"TODO.md": text}, "TODO.md")
    assert (len(facts["added"]), len(facts["skipped"])) == (2, 2)


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("prd.json", '{\n"userStories": [}', "prd.json:2"),
        ("prd.json", '{"userStories": [1]}', "list of objects"),
        ("other.json", "[]", "neither"),
        ("issues.jsonl", bead("a", "b") + "<<<<<<< HEAD", "issues.jsonl:2"),
        ("notes.md", "Nothing here.", "no checklist"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_nothing_is_written(
    shop, imports, path, text, words
):
    with pytest.raises(LooptkError, match=words):
        imports({**BACKLOGS["Kiro"], path: text}, ".kiro", path)
    assert not (shop.root / CSV).exists()


@pytest.mark.slow
def test_init_offers_a_backlog_that_it_finds(shop):
    shop.project([])
    shop.write("prd.json", BACKLOGS["Ralph"]["prd.json"])
    assert "prd.json: looptk import" in shop.looptk("init", "--no-hooks").stdout


def test_a_kiro_task_whose_parts_are_all_optional_has_a_row(shop, imports):
    imports({"tasks.md": "- [ ] 1. Build the pump\n  - Of brass\n- [ ]* 1.1 Test it\n"}, "tasks.md")
    assert outline(rows(shop)) == ["TASKS-1", "TASKS-1.1 aside"]


@pytest.mark.parametrize("line", ["- [ x] {}", "-[ ] {}", "[ ] {}", "> - [  ] {}", "### [ ] {}"])
def test_a_box_counts_however_it_is_typed(imports, line):
    assert imports({"TODO.md": line.format("R-1: Dig")}, "TODO.md")["added"] == ["R-1"]


def test_what_nobody_wants_done_is_not_handed_out(shop, imports):
    text = "<!--\n- [ ] R-1: Hide\n-->\n- [ ] ~~Strike~~\n## Won't do\n- [ ] R-2: Shelve\n"
    imports({"TODO.md": f"{text}## Duplicate detection\n- [ ] R-3: Hash\n"}, "TODO.md")
    assert rows(shop).to_do == ["R-3"]


def test_other_words_under_a_known_id_are_reported(imports):
    imports({"TODO.md": "- [ ] R-1: Dig"}, "TODO.md")
    (mismatch,) = imports({"MORE.md": "- [ ] R-1: Paint"}, "MORE.md")["mismatches"]
    assert "Paint" in mismatch
