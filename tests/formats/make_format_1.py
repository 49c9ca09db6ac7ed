"""Makes format-1.tar.gz: three repositories as the first release left them.

The archive is kept, and must never be made again with a later looptk. This script records how it
was made. From `tests/`, with commit f5158b1 installed in a virtual environment:

    python -m formats.make_format_1 THAT_ENVIRONMENT/bin
"""

import io
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from workshop import HONEST, MISTAKEN, Workshop, answer, eventually, solution, task

ARCHIVE = Path(__file__).with_name("format-1.tar.gz")
PLACEHOLDER = b"@FOLDER@"
"""Stands for the folder that a repository was in, in the files that name it."""
ROLES = ("coder", "architect")
WRITES_A_SPEC = """
if [ $LOOPTK_STAGE = spec ]; then
    mkdir -p docs/specs; echo "Repeat it $N times." > docs/specs/W-$N.md
fi
"""
KILLS_AT_THE_COMMIT_POINT = """\
#!/bin/sh
{git} "$@"
status=$?
if {git} log -1 --format=%s main 2> /dev/null | grep -q '^.M1'; then kill -9 $PPID; fi
exit $status
"""


def put_on_path(shop, role, script):
    """The committed settings name each agent by its role, so that they hold no path."""
    link = shop.root.parent / "bin" / role
    link.unlink(missing_ok=True)
    link.symlink_to(shop.agent(role, script))


def start(shop, rows, coder, **settings):
    put_on_path(shop, "coder", coder)
    put_on_path(shop, "architect", WRITES_A_SPEC)
    shop.project(rows, {"command": "coder"}, {"architect": {"command": "architect"}}, **settings)


def stopped(shop):
    """W-2 has landed, W-3 is parked, and a person has solved W-4 without committing."""
    found = answer(followups=[{"title": "Support C++"}], usage={"cost": 0.25})
    coder = f"if [ $N = 2 ]; then {HONEST}{found}else {MISTAKEN}fi"
    start(shop, [task(2), task(3), task(4)], coder, limits={"assists": 1})
    worktree = Path(shop.json("claim", "W-4", "--owner", "ann")["worktree"])
    (worktree / "words/w4.py").write_text(solution(4))
    shop.looptk("run", status=3)


def mid_task(shop):
    """A daemon has landed W-2. It is killed in its second attempt at W-3, whose spec is through."""
    half = 'echo "half of it" > words/draft.txt; touch "$SPARE/busy"; sleep 100'
    coder = f"case $N$LOOPTK_ATTEMPT in 21) {HONEST};; 31) {MISTAKEN};; *) {half};; esac"
    rows = [task(2), task(3), task(4)]
    start(shop, rows, coder, stages=["spec", "code"], limits={"tasks": 2})
    daemon = shop.spawn("daemon")
    eventually((shop.spare / "busy").exists)
    daemon.kill()
    daemon.wait()


def mid_landing(shop):
    """A run is killed just after it has moved trunk, before home's files have followed."""
    start(shop, [task(2)], HONEST)
    git = shop.root.parent / "bin" / "git"
    real = git.resolve()
    git.unlink()
    git.write_text(KILLS_AT_THE_COMMIT_POINT.format(git=real))
    git.chmod(0o755)
    shop.looptk("run", status=-9)


def add(archive, name, shop):
    folder = shop.root.parent
    for path in sorted([*shop.root.rglob("*"), *shop.checkouts.rglob("*")]):
        if {"__pycache__", ".pytest_cache"} & set(path.parts) or path.suffix == ".sample":
            continue
        entry = tarfile.TarInfo(f"{name}/{path.relative_to(folder)}")
        entry.mode = path.stat().st_mode & 0o777
        if path.is_dir():
            entry.type = tarfile.DIRTYPE
            archive.addfile(entry)
        else:
            content = path.read_bytes().replace(os.fsencode(folder), PLACEHOLDER)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def main(programs):
    with tarfile.open(ARCHIVE, "w:gz") as archive:
        for make in (stopped, mid_task, mid_landing):
            with tempfile.TemporaryDirectory() as folder:
                shop = Workshop(Path(folder))
                shop.env["PATH"] = f"{programs}{os.pathsep}{shop.env['PATH']}"
                make(shop)
                add(archive, make.__name__, shop)


if __name__ == "__main__":
    main(sys.argv[1])
