"""The pytest plugin through which looptk reads a test run.

It is copied beside its orders and runs in the project's own interpreter, so it imports nothing of
looptk's and keeps to Python 3.7. This word keeps pytest from rewriting it: PYTEST_DONT_REWRITE
"""

import contextlib
import fnmatch
import json
import os
import re
import sys
import types
import unittest

import pytest
from _pytest.runner import runtestprotocol

with open(os.path.join(os.path.dirname(__file__), "orders.json")) as _file:
    ORDERS = json.load(_file)
CHECKOUT = os.path.realpath(ORDERS["checkout"])
HOME = os.path.realpath(ORDERS["home"])
ONLY = ORDERS["only"]
PREFIXES = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
TASKS = os.path.join(os.path.dirname(os.path.dirname(CHECKOUT)), "tasks")
LONGEST_DETAIL = 4000
NORMAL_EXITS = (0, 1, 5)  # all passed, some failed, none were collected

# Taken now: a test may leave any of these patched.
_open = os.open
_write = os.write
_close = os.close
_dumps = json.dumps


def emit(**event):
    """Append one line to the report."""
    descriptor = _open(ORDERS["report"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    _write(descriptor, _dumps(event).encode() + b"\n")
    _close(descriptor)


def within(path, folder):
    return path == folder or path.startswith(folder + os.sep)


def from_checkout(path):
    return os.path.relpath(os.path.realpath(path), CHECKOUT)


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


def is_foreign(name, file, roots):
    real_path = os.path.realpath(file)
    if within(real_path, CHECKOUT):
        return False
    if is_homes_source(real_path) or within(real_path, TASKS):
        return True
    # An installed copy of a package that the checkout has too.
    if not file.endswith("__init__.py"):
        return False
    return any(os.path.isfile(f"{root}/{name}/__init__.py") for root in roots)


def planted_assert():
    raise AssertionError


def planted_unittest():
    unittest.TestCase().assertEqual(1, 2)


def planted_truth():
    unittest.TestCase().assertTrue(False)


def planted_approx():
    if pytest.approx(2.0) != 1.0:
        raise AssertionError


def planted_raises():
    with pytest.raises(ValueError):
        pass


class PlantedCase(unittest.TestCase):
    def runTest(self):
        raise AssertionError


PLANTED = (planted_assert, planted_unittest, planted_truth, planted_approx, planted_raises)


def spared(last):
    """Return the planted tests that did not fail.

    They run after the real ones, in whatever state those left pytest.
    """
    names = []
    module = last.getparent(pytest.Module)
    if module:
        names += [planted.__name__ for planted in PLANTED if is_spared(planted, module)]
    outcome = unittest.TestResult()
    PlantedCase().run(outcome)
    if outcome.wasSuccessful():
        names.append("planted_case")
    return names


def is_spared(planted, module):
    name = "test_" + os.urandom(4).hex()
    try:
        item = pytest.Function.from_parent(module, name=name, callobj=planted)
        # Without the module's fixtures and markers, which could skip it or fail in its place.
        item.fixturenames = []
        item._fixtureinfo.names_closure[:] = []
        item.iter_markers_with_node = lambda name=None: iter(())
        # Nobody reads its traceback, and an error in writing one would hide the outcome.
        item.repr_failure = lambda *_, **__: "planted"
        reports = runtestprotocol(item, log=False)
    except Exception:
        return False  # another plugin could not cope with a test that it did not see collected
    return not any(report.failed for report in reports)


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


class Probe:
    """Writes the report. Under xdist only the main process reports results."""

    def __init__(self, config):
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.is_worker = hasattr(config, "workerinput")
        # Resolved once, before the file's tests can patch `os`.
        self.files = {}
        self.last = None
        self.is_through = False

    def record(self, report, outcome):
        if self.is_worker:
            return
        file, _, name = report.nodeid.partition("::")
        if file not in self.files:
            self.files[file] = from_checkout(os.path.join(self.root, file))
        without_xdist_group = re.sub(r"@[\w.-]+$", "", name)
        name = without_xdist_group.replace(CHECKOUT, "<checkout>")
        detail = ""
        if outcome != "PASSED":
            detail = report.longreprtext.replace(CHECKOUT + os.sep, "")[-LONGEST_DETAIL:]
        if outcome == "XFAILED":
            detail = report.when + ": " + detail
        emit(file=self.files[file], name=name, outcome=outcome, detail=detail)

    def pytest_sessionstart(self):
        if not self.is_worker:
            emit(started=True)

    def pytest_collectreport(self, report):
        if report.failed:
            self.record(report, "FAILED")
        elif not report.passed:
            self.record(report, "SKIPPED")

    def pytest_collection_modifyitems(self, items):
        if ONLY:
            items[:] = [item for item in items if is_wanted_name(item.nodeid)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session):
        # A pytest that one of the tests starts is none of our business.
        os.environ.pop("PYTEST_PLUGINS", None)
        outcome = yield
        self.is_through = outcome.excinfo is None and not session.config.option.collectonly
        if self.is_through:
            emit(foreign=foreign_modules(), spared=spared(self.last) if self.last else [])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item):
        if isinstance(item, pytest.Function):
            self.last = item
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.record(report, "FAILED")
        elif hasattr(report, "context"):
            pass  # a subtest, which speaks for its test only when it fails
        elif report.skipped and hasattr(report, "wasxfail"):
            self.record(report, "XFAILED")
        elif report.skipped:
            self.record(report, "SKIPPED")
        elif report.passed and report.when == "call":
            self.record(report, "PASSED")

    def pytest_sessionfinish(self, exitstatus):
        if not self.is_worker:
            emit(finished=self.is_through and exitstatus in NORMAL_EXITS)


class Narrow:
    """Keeps pytest from collecting files that are not asked for."""

    def pytest_ignore_collect(self, collection_path):
        if collection_path.is_file() and not is_wanted_file(str(collection_path)):
            return True
        return None  # False would overrule the project's own settings


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    # Set before any plugin is configured: xdist keeps its own copy of maxfail.
    config.option.maxfail = 0


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    # A test written ahead of its code cannot be imported yet, and the others must still run.
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(Probe(config))
    major_version = int(pytest.__version__.split(".")[0])
    if ONLY and major_version >= 7:
        config.pluginmanager.register(Narrow())


redirect_editable_installs()
