"""Stands in for `go` or `cargo` on PATH, and records each `test` that a command runs.

It is called as `intercept.py PROGRAM ARGUMENT...`, with its orders beside it. Other subcommands,
and whatever the tests themselves start, get the real program as it is.
"""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ORDERS = json.loads((HERE / "orders.json").read_text())
RUNS_NO_TEST = ("-c", "-n", "-list", "-fuzz", "-h", "--help", "--no-run", "--list")
TAKE_A_VALUE = ("-C", "-Z", "--config", "--color")
CARGOS_OWN = ("--no-fail-fast", "-q", "--quiet", "-v", "-vv", "--verbose", "--message-format")
CARGOS_VARIABLES = {
    "CARGO_TERM_COLOR": "never",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "RUST_TEST_NOCAPTURE": "0",
}


def name_of(option):
    return option.partition("=")[0]


def position_of_test(argv):
    """Return where the subcommand is, if it is one that runs tests."""
    if any(name_of(word) in RUNS_NO_TEST for word in argv):
        return None
    for position, word in enumerate(argv[1:], 1):
        if not word.startswith(("-", "+")) and argv[position - 1] not in TAKE_A_VALUE:
            return position if word in ("test", "t") else None
    return None


def for_go(argv, position):
    own = [word for word in argv[position + 1 :] if name_of(word) != "-failfast"]
    first = own[:2] if own[:1] == ["-C"] else []  # go wants this one before any other
    # A later `-count` of the command's own overrules this one.
    return [*argv[: position + 1], *first, "-json", "-count=1", *own[len(first) :]]


def for_cargo(argv, position):
    kept = []
    for before, word in zip(["", *argv], argv):
        changes_the_output = word in ("--nocapture", "--no-capture") or name_of(word) in CARGOS_OWN
        if not changes_the_output and before != "--message-format":
            kept.append(word)
    after = kept.index(argv[position], 1) + 1
    return [*kept[:after], "--no-fail-fast", "--message-format=json", *kept[after:]]


def as_text(line):
    """Return a line of output as it would read without our flags."""
    try:
        event = json.loads(line)
        if "Action" in event:
            return event.get("Output", "").encode(errors="replace")
        if event["reason"] == "compiler-message":
            return event["message"]["rendered"].encode(errors="replace")
        return b""
    except (ValueError, TypeError, KeyError):
        return line


@contextlib.contextmanager
def planted():
    """Add the planted tests for one call, so that no linter before or after it meets them."""
    before = {}
    try:
        for name, addition in ORDERS["planted"].items():
            file = Path(name)
            before[file] = file.read_bytes() if file.exists() else None
            file.write_bytes((before[file] or b"") + addition.encode())
        yield
    finally:
        for file, content in before.items():
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content)


def run_and_record(asked, argv, env):
    wants_json = any(word == "-json" or word.startswith("--message-format") for word in asked)
    with open(HERE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # `make -j` may start several
        record = HERE / f"call-{len(list(HERE.glob('call-*.out'))):04}"
        with planted(), open(record.with_suffix(".out"), "wb") as log:
            child = subprocess.Popen(
                argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            for line in child.stdout:
                log.write(line)
                with contextlib.suppress(BrokenPipeError):
                    os.write(1, line if wants_json else as_text(line))
            status = child.wait()
        facts = {"argv": asked, "cwd": os.getcwd(), "env": env, "status": status}
        record.with_suffix(".json").write_text(json.dumps(facts))


def main(asked):
    path = os.pathsep.join(each for each in os.get_exec_path() if Path(each) != HERE / "bin")
    env = {**os.environ, "PATH": path}
    real = shutil.which(asked[0], path=path)
    if not real:
        print(f"{asked[0]}: not found", file=sys.stderr)
        return 127
    argv = [real, *asked[1:]]
    position = position_of_test(argv)
    if asked[0] == "sh":  # a whole command, which passes the flags on by itself
        run_and_record(asked, argv, env)
    elif not position:
        os.execv(real, argv)
    elif ORDERS["program"] == "go":
        run_and_record(asked, for_go(argv, position), env)
    else:
        run_and_record(asked, for_cargo(argv, position), {**env, **CARGOS_VARIABLES})
    return 0  # looptk reads the record, and the steps after the tests must run


sys.exit(main(sys.argv[1:]))
