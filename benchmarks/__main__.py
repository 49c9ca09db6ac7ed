"""Runs the named groups of benchmarks, or all, and prints a Markdown table.

The exit status is 1 if any figure is over its limit.
"""

import sys
from importlib import import_module

NAMES = ("commands", "loop", "slow", "queue", "daemon", "contention")


def table_row(figure):
    most = "" if figure.most is None else f"{figure.most:g}"
    detail = figure.detail
    if figure.is_missed:
        detail = f"**missed**; {detail}"
    return f"| {figure.what} | {figure.value:.3g} {figure.unit} | {most} | {detail} |"


def main(names):
    if names[:1] in (["replay"], ["shortcuts"]):  # these take arguments, and are in no whole run
        import_module(f"benchmarks.{names[0]}").main(names[1:])
        return
    unknown = [name for name in names if name not in NAMES]
    if unknown:
        sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(NAMES)}")
    print("| what | measured | at most | |")
    print("|---|---|---|---|")
    missed = []
    for name in names or NAMES:
        for figure in import_module(f"benchmarks.{name}").measure():
            print(table_row(figure), flush=True)
            if figure.is_missed:
                missed.append(figure.what)
    if missed:
        sys.exit(f"Over the limit: {'; '.join(missed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
