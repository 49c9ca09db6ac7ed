import tracemalloc

from looptk.git.objects import Objects


def test_changes_agree_with_git_when_files_and_folders_swap(shop):
    for path in ("same/a", "was-file", "was-folder/inner/a", "gone/a", "edited/deep/a"):
        shop.write(path, path)
    shop.commit()
    shop.git("rm", "-rq", "was-file", "was-folder", "gone")
    for path in ("was-file/a", "was-folder", "new/é b", "edited/deep/a"):
        shop.write(path, "changed")
    (shop.root / "same/a").chmod(0o755)
    shop.commit()
    old, new = shop.git("rev-parse", "main~", "main").split()
    objects = Objects(shop.root / ".git")
    changes = objects.changes(old, new)
    assert [each.path for each in changes] == sorted(
        shop.git("diff", "--name-only", "--no-renames", "-z", old, new).split("\0")[:-1]
    )
    assert objects.edit(old, {each.path: each.new for each in changes}) == objects.tree(new)


def test_asking_again_and_again_keeps_no_memory(shop):
    shop.write("folder/file", "text")
    shop.commit()
    objects, name = Objects(shop.root / ".git"), "file"

    def ask():
        tip = objects.ref(f"refs/heads/{'MAIN'.lower()}")
        assert objects.edit(
            tip, {f"folder/{name}": objects.entry(tip, f"folder/{name}")}
        ) == objects.tree(tip)

    ask()
    tracemalloc.start()
    try:
        for _ in range(500):
            ask()
        assert len(tracemalloc.take_snapshot().traces) < 400
    finally:
        tracemalloc.stop()
