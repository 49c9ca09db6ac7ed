"""Run as a script, it is the `looptk` command with a last line that says where the time went."""

import atexit
import builtins
import json
import subprocess
import sys
import threading
import time

seconds = {"imports": [], "git": [], "commands": []}
_within = threading.local()


def timing(kind, function):
    """Only the outermost call counts: imports nest, and an agent's watcher starts git."""

    def timed(*arguments, **options):
        if getattr(_within, "kind", None):
            return function(*arguments, **options)
        _within.kind, start = kind, time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            _within.kind = None
            seconds[kind].append(time.perf_counter() - start)

    return timed


def main():
    import importlib

    builtins.__import__ = timing("imports", builtins.__import__)
    importlib.import_module = timing("imports", importlib.import_module)
    subprocess.run = timing("git", subprocess.run)
    from looptk import cli
    from looptk.process.supervisor import Supervisor

    Supervisor.watch = timing("commands", Supervisor.watch)
    atexit.register(
        lambda: print(json.dumps({kind: (len(each), sum(each)) for kind, each in seconds.items()}))
    )
    sys.exit(cli.main())


if __name__ == "__main__":
    main()
