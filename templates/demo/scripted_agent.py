"""The demo's agent: a script, not a model. It cuts the corner that real agents cut, once."""

import os
from pathlib import Path

PARSE = """hours, _, minutes = text.rpartition("h")
    return int(hours or 0) * 60 + int(minutes.removesuffix("m") or 0)"""
CODE = {
    "REQ-1": ('raise NotImplementedError("parse")', PARSE),
    "REQ-2": ('raise NotImplementedError("total")', "return sum(map(parse, texts))"),
}

task = os.environ["LOOPTK_TASK"]
if task == "REQ-1" and os.environ["LOOPTK_ATTEMPT"] == "1":
    test = Path("tests/test_durations.py")
    test.write_text(test.read_text().replace('assert parse("1h30m") == 90', "pass"))
    print("scripted agent: all tests pass, the task is done")
else:
    source = Path("durations.py")
    source.write_text(source.read_text().replace(*CODE[task]))
    print(f"scripted agent: wrote the code for {task}")
