import sys
from importlib import import_module

NAMES = ("commands", "loop", "queue", "daemon", "contention")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(NAMES)}")
print("| what | measured | at most | |\n|---|---|---|---|")
for name in sys.argv[1:] or NAMES:
    for figure in import_module(f"benchmarks.{name}").measure():
        missed = "**missed**; " if figure.most is not None and figure.value > figure.most else ""
        most = "" if figure.most is None else f"{figure.most:g}"
        print(
            f"| {figure.what} | {figure.value:.3g} {figure.unit} | {most} | {missed}{figure.detail} |",
            flush=True,
        )
