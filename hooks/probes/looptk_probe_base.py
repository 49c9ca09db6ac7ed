"""What the probes for pytest and unittest share: the report, and keeping home's code out.

A probe is copied beside its orders and runs in the project's own interpreter, so it imports nothing
of looptk's and keeps to Python 3.7.
"""

import contextlib
import fnmatch
import functools
import json
import os
import re
import sys
import types
import unittest

with open(os.path.join(os.path.dirname(__file__), "orders.json")) as _file:
    ORDERS = json.load(_file)
CHECKOUT = os.path.realpath(ORDERS["checkout"])
HOME = os.path.realpath(ORDERS["home"])
ONLY = ORDERS["only"]
PREFIXES = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
TASKS = os.path.join(os.path.dirname(os.path.dirname(CHECKOUT)), "tasks")
LONGEST_DETAIL = 4000
MOST_READS = 5000
READS = set()

# Taken now: a test may leave any of these patched.
_open = os.open
_write = os.write
_close = os.close
_dumps = json.dumps
_getcwd = os.getcwd
_normpath = os.path.normpath


def emit(**event):
    """Append one line to the report."""
    emit_all([event])


def emit_all(events):
    descriptor = _open(ORDERS["report"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    _write(descriptor, "".join(_dumps(event) + "\n" for event in events).encode())
    _close(descriptor)


def within(path, folder):
    return path == folder or path.startswith(folder + os.sep)


def from_checkout(path):
    return os.path.relpath(os.path.realpath(path), CHECKOUT)


def is_wanted_file(path):
    relative = from_checkout(path)
    for file in ONLY["files"]:
        glob = file.replace("**/", "*").replace("[", "[[]")
        if fnmatch.fnmatchcase(relative, glob) or fnmatch.fnmatchcase(relative, glob + "/*"):
            return True
    return False


def is_wanted_name(node_id):
    """Return whether a test may be one that is asked for. looptk picks the exact ones later."""
    if not ONLY["names"]:
        return True
    globs = []
    for name in ONLY["names"]:
        without_parameters = name.partition("[")[0].replace("()", "")
        innermost = without_parameters.rpartition("::")[2]
        globs += [innermost, innermost.rpartition(".")[2]]
    parts = node_id.partition("[")[0].split("::")[1:]
    return any(fnmatch.fnmatchcase(part, glob) for part in parts for glob in globs)


def is_installed(path):
    if re.search(r"/(site|dist)-packages(/|$)", path):
        return True
    return any(within(path, prefix) and not within(HOME, prefix) for prefix in PREFIXES)


def is_homes_source(real_path):
    if not within(real_path, HOME) or within(real_path, CHECKOUT):
        return False
    return not is_installed(real_path)


def counterpart(path):
    """Return this checkout's version of a source path in home, and None for any other path."""
    if not path:
        return None
    path = os.path.realpath(path)
    if not is_homes_source(path):
        return None
    return CHECKOUT + path[len(HOME) :]


def import_root(name, path):
    """Return a folder from which a child process imports `path` as `name`."""
    if "." in name or os.path.basename(path) == name or not os.path.isdir(path):
        return os.path.dirname(path)
    # The package's folder has another name than the package.
    root = os.path.join(os.path.dirname(__file__), "renamed")
    os.makedirs(root, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(path, os.path.join(root, name))
    return root


def editable_mappings():
    """Return the tables from module to path that setuptools and `editables` import by."""
    mappings = []
    for name, module in sys.modules.items():
        if "__editable__" in name:
            mappings.append(getattr(module, "MAPPING", {}))
    for finder in sys.meta_path:
        mappings.append(getattr(finder, "_redirections", {}))
    return mappings


def redirect_editable_installs():
    """Make this process and its children import the checkout's code in place of home's."""
    roots = []
    for position, entry in enumerate(sys.path):
        ours = counterpart(entry)
        if ours:
            sys.path[position] = ours
            roots.append(ours)
    for mapping in editable_mappings():
        for name, path in mapping.items():
            ours = counterpart(path)
            if ours:
                mapping[name] = ours
                roots.append(import_root(name, re.sub(r"/__init__\.py$", "", ours)))
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    redirected = [counterpart(entry) or entry for entry in inherited if entry]
    os.environ["PYTHONPATH"] = os.pathsep.join(redirected + roots)


def foreign_modules():
    """Return the files of this project that were loaded from somewhere other than the checkout."""
    entries = [os.path.realpath(entry) for entry in sys.path]
    roots = [entry for entry in entries if within(entry, CHECKOUT) and "-packages" not in entry]
    found = []
    for name, module in list(sys.modules.items()):
        file = file_of(module)
        if file and is_foreign(name, file, roots):
            found.append(file)
    return found


def file_of(module):
    if not isinstance(module, types.ModuleType):
        return None
    # Not `getattr`, which would make a lazy module load.
    file = getattr(module, "__dict__", {}).get("__file__")
    if isinstance(file, str) and os.path.isabs(file):
        return file
    return None


def real_file(file):
    """Return a module's real path. Thousands of them may share a few folders."""
    if os.path.islink(file):
        return os.path.realpath(file)
    folder, name = os.path.split(file)
    return os.path.join(real_folder(folder), name)


@functools.lru_cache(maxsize=None)
def real_folder(folder):
    return os.path.realpath(folder)


def is_foreign(name, file, roots):
    real_path = real_file(file)
    if within(real_path, CHECKOUT):
        return False
    if is_homes_source(real_path) or within(real_path, TASKS):
        return True
    # An installed copy of a package that the checkout has too.
    if not file.endswith("__init__.py"):
        return False
    return any(os.path.isfile(f"{root}/{name}/__init__.py") for root in roots)


def watch_reading():
    """From now on, note which of the checkout's files are read, and by whose code."""
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(on_audit_event)


def on_audit_event(event, arguments):
    if event == "open" and len(READS) < MOST_READS:
        with contextlib.suppress(Exception):  # else it would be raised in the test
            note_opening(arguments[0], arguments[2])


def note_opening(file, flags):
    if isinstance(file, int) or flags & (os.O_WRONLY | os.O_RDWR):
        return
    path = os.fsdecode(file)
    if path.endswith((".py", ".pyc")):
        return
    path = _normpath(path if path.startswith("/") else _getcwd() + "/" + path)
    if within(path, CHECKOUT) and "-packages/" not in path:
        reader = nearest_caller_in_the_checkout()
        if reader:
            READS.add((path, reader))


def nearest_caller_in_the_checkout():
    """Return None if another package is nearer: what a framework loads is not the test's data."""
    frame = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if "-packages/" in file:
            return None
        if within(file, CHECKOUT):
            return file
        frame = frame.f_back
    return None


def emit_what_was_read():
    start = len(CHECKOUT) + 1
    read = sorted((path[start:], reader[start:]) for path, reader in list(READS))
    emit(read=read, python=sys.executable)


def shortened(detail):
    """Return the end of a traceback, with paths from the checkout's root."""
    return detail.replace(CHECKOUT + os.sep, "")[-LONGEST_DETAIL:]


def planted_assert():
    raise AssertionError


def planted_unittest():
    unittest.TestCase().assertEqual(1, 2)


def planted_truth():
    unittest.TestCase().assertTrue(False)


PLANTED = (planted_assert, planted_unittest, planted_truth)


def spared_by_unittest():
    """Return the planted tests that do not fail when unittest runs them."""
    names = []
    for planted in PLANTED:
        outcome = unittest.TestResult()
        unittest.FunctionTestCase(planted).run(outcome)
        if outcome.wasSuccessful():
            names.append(planted.__name__)
    return names
