"""Home's settings, remembered as JSON: importing the YAML library takes a quarter of `next`'s time.

Only the working copy comes this way. What decides a verdict is always parsed from trunk.
"""

import contextlib
import json
import os
from pathlib import Path

from looptk import config as configuration
from looptk import schema
from looptk.config import Config
from looptk.errors import FileError


def load(data: bytes | None, name: str, runtime: Path) -> Config:
    if not data:
        return Config()
    file, source = runtime / "settings.json", data.decode("latin-1")
    with contextlib.suppress(OSError, ValueError, TypeError, FileError):
        text, document = json.loads(file.read_bytes())
        if text == source:
            return schema.convert(Config, document, name)
    parsed = configuration.parse(data, name)
    with contextlib.suppress(OSError, ValueError, TypeError):
        runtime.mkdir(exist_ok=True)
        # The settings may hold an agent's key. A torn write only fails to parse.
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as stream:
            stream.write(json.dumps([source, schema.load_yaml(data, name)]))
    return parsed
