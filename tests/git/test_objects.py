import tracemalloc

import pytest

from looptk.git.objects import Objects
from looptk.git.scratch import Scratch


@pytest.fixture
def objects(shop):
    common = shop.root / ".git"
    return Objects(common, Scratch(common))


@pytest.fixture
def swapped(shop):
    """Two commits between which files and folders swap places, come, go and change."""
    for path in ("same/a", "was-file", "was-folder/inner/a", "gone/a", "edited/deep/a"):
        shop.write(path, path)
    shop.commit()
    shop.git("rm", "-rq", "was-file", "was-folder", "gone")
    for path in ("was-file/a", "was-folder", "new/é b", "edited/deep/a"):
        shop.write(path, "changed")
    (shop.root / "same/a").chmod(0o755)
    shop.commit()
    return shop.git("rev-parse", "main~", "main").split()


def names(output):
    return output.split("\0")[:-1]


def test_changes_agree_with_git(shop, objects, swapped):
    expected = names(shop.git("diff", "--name-only", "--no-renames", "-z", *swapped))
    assert [change.path for change in objects.changes(*swapped)] == sorted(expected)


def test_applying_the_changes_gives_the_new_tree(objects, swapped):
    old, new = swapped
    entries = {change.path: change.new for change in objects.changes(old, new)}
    assert objects.edit(old, entries) == objects.tree(new)


@pytest.mark.parametrize("under", ["", "edited", "edited/deep", "absent"])
def test_files_agree_with_git(shop, objects, swapped, under):
    _, new = swapped
    expected = names(shop.git("ls-tree", "-r", "--name-only", "-z", new, under or "."))
    assert [path for path, _ in objects.files(new, under)] == expected


def merged(shop, objects, ours, theirs):
    """Merge two sides, each of which writes some files over one base."""
    shop.write("shared", "base\n")
    shop.commit()
    base = shop.git("rev-parse", "main")
    sides = []
    for files in (ours, theirs):
        entries = {path: objects.write(content) for path, content in files.items()}
        sides.append(objects.edit(base, entries))
    return objects.merge(base, *sides)


def test_a_merge_has_the_files_of_both_sides(shop, objects):
    tree, conflicts = merged(shop, objects, {"folder/ours": b"a"}, {"folder/theirs": b"b"})
    assert conflicts == []
    assert [path for path, _ in objects.files(tree)] == ["folder/ours", "folder/theirs", "shared"]


def test_a_conflict_in_text_holds_markers(shop, objects):
    tree, conflicts = merged(shop, objects, {"shared": b"ours\n"}, {"shared": b"theirs\n"})
    assert conflicts == ["shared"]
    assert b"ours\n=======\ntheirs\n" in objects.read(tree, "shared")


def test_a_conflict_in_a_binary_file_holds_their_side(shop, objects):
    tree, conflicts = merged(shop, objects, {"shared": b"\0ours"}, {"shared": b"\0theirs"})
    assert conflicts == ["shared"]
    assert objects.read(tree, "shared") == b"\0theirs"


def test_a_file_conflicts_with_a_folder_of_its_name(shop, objects):
    _, conflicts = merged(shop, objects, {"name": b"a"}, {"name/inner": b"b"})
    assert conflicts == ["name"]


def test_asking_again_and_again_keeps_no_memory(shop, objects):
    shop.write("folder/file", "text")
    shop.commit()

    def ask():
        # Each name is a new object, as it is in a daemon.
        tip = objects.ref("REFS/HEADS/MAIN".lower())
        path = "FOLDER/FILE".lower()
        assert objects.edit(tip, {path: objects.entry(tip, path)}) == objects.tree(tip)

    ask()
    tracemalloc.start()
    try:
        for _ in range(500):
            ask()
        assert len(tracemalloc.take_snapshot().traces) < 400
    finally:
        tracemalloc.stop()
