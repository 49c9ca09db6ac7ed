"""The pytest plugin through which looptk reads a test run.

It is copied beside its orders and runs in the project's own interpreter, so it imports nothing of looptk's
and keeps to syntax that old Pythons have. This word keeps pytest from rewriting it: PYTEST_DONT_REWRITE
"""

import contextlib
import fnmatch
import functools
import json
import os
import re
import sys
import unittest

import pytest
from _pytest.runner import runtestprotocol

with open(os.path.join(os.path.dirname(__file__), "orders.json")) as _file:
    ORDERS = json.load(_file)
CHECKOUT, HOME, ONLY = (
    os.path.realpath(ORDERS["checkout"]),
    os.path.realpath(ORDERS["home"]),
    ORDERS["only"],
)
PREFIXES = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
TASKS = os.path.join(os.path.dirname(os.path.dirname(CHECKOUT)), "tasks")
# Taken now: a test may leave any of these patched.
_open, _write, _close, _dumps = os.open, os.write, os.close, json.dumps


def emit(**event):
    descriptor = _open(ORDERS["report"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    _write(descriptor, _dumps(event).encode() + b"\n")
    _close(descriptor)


def within(path, folder):
    return path == folder or path.startswith(folder + os.sep)


@functools.lru_cache(maxsize=None)
def real(path):
    """Like os.path.realpath, which is slow for the thousand modules of a test run, but each folder is looked at once."""
    folder, name = os.path.split(path)
    if not os.path.isabs(path) or name in ("", ".", "..") or os.path.islink(path):
        return os.path.realpath(path)
    return os.path.join(real(folder), name)


def ours(path):
    """This checkout's counterpart of a source path in home; None for any other path."""
    path = real(path)
    installed = re.search(r"/(site|dist)-packages(/|$)", path) or any(
        within(path, prefix) and not within(HOME, prefix) for prefix in PREFIXES
    )
    if installed or not within(path, HOME) or within(path, CHECKOUT):
        return None
    return CHECKOUT + path[len(HOME) :]


def import_root(name, path):
    """A folder from which a child process imports `path` as `name`, even if the package's folder has another name."""
    if "." in name or os.path.basename(path) == name or not os.path.isdir(path):
        return os.path.dirname(path)
    root = os.path.join(os.path.dirname(__file__), "renamed")
    os.makedirs(root, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(path, os.path.join(root, name))
    return root


def redirect_editable_installs():
    roots = [ours(entry) for entry in sys.path if entry]
    sys.path[:] = [(entry and ours(entry)) or entry for entry in sys.path]
    mappings = [
        getattr(module, "MAPPING", {})
        for name, module in sys.modules.items()
        if "__editable__" in name
    ]
    for mapping in mappings + [getattr(finder, "_redirections", {}) for finder in sys.meta_path]:
        for name, path in mapping.items():
            if ours(path):
                mapping[name] = ours(path)
                roots.append(import_root(name, re.sub(r"/__init__\.py$", "", ours(path))))
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [ours(e) or e for e in inherited if e] + roots)
    )


def foreign_modules():
    """Code of this project that was loaded from somewhere other than the checkout."""
    real.cache_clear()
    roots = [
        entry
        for entry in map(os.path.realpath, sys.path)
        if within(entry, CHECKOUT) and "-packages" not in entry
    ]
    found = []
    for name, module in list(sys.modules.items()):
        file = (
            getattr(module, "__dict__", {}).get("__file__")
            if isinstance(module, type(sys))
            else None
        )
        if not isinstance(file, str) or not os.path.isabs(file) or within(real(file), CHECKOUT):
            continue
        if (
            ours(file)
            or within(real(file), TASKS)
            or (
                file.endswith("__init__.py")
                and any(os.path.isfile(f"{r}/{name}/__init__.py") for r in roots)
            )
        ):
            found.append(file)
    return found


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


def spared(last):
    """The planted tests that did not fail. They run after the real ones, in whatever state those left pytest."""
    names = []
    module = last.getparent(pytest.Module)
    for planted in (
        (planted_assert, planted_unittest, planted_truth, planted_approx, planted_raises)
        if module
        else ()
    ):
        try:
            item = pytest.Function.from_parent(
                module, name="test_" + os.urandom(4).hex(), callobj=planted
            )
            item.fixturenames = item._fixtureinfo.names_closure[:] = []
            item.iter_markers_with_node = lambda name=None: iter(())
            item.repr_failure = lambda *_, **__: (
                "planted"
            )  # a traceback takes longer than most tests do
            reports = runtestprotocol(item, log=False)
        except Exception:
            continue  # another plugin could not cope with a test that it did not see collected
        if not any(report.failed for report in reports):
            names.append(planted.__name__)
    outcome = unittest.TestResult()
    PlantedCase().run(outcome)
    return names + ["planted_case"] * outcome.wasSuccessful()


def wanted_file(path):
    relative = os.path.relpath(os.path.realpath(path), CHECKOUT)
    globs = (file.replace("**/", "*").replace("[", "[[]") for file in ONLY["files"])
    return any(
        fnmatch.fnmatchcase(relative, glob) or fnmatch.fnmatchcase(relative, glob + "/*")
        for glob in globs
    )


def wanted_name(node_id):
    """Errs towards running a test: looptk picks the exact ones from the report."""
    parts = node_id.partition("[")[0].split("::")[1:]
    globs = [name.partition("[")[0].replace("()", "").rpartition("::")[2] for name in ONLY["names"]]
    globs += [glob.rpartition(".")[2] for glob in globs]
    return not globs or any(fnmatch.fnmatchcase(part, glob) for part in parts for glob in globs)


class Probe:
    def __init__(self, config):
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.is_worker = hasattr(config, "workerinput")
        self.files = {}
        self.last = None
        self.through = False

    def record(self, report, outcome):
        file, _, name = report.nodeid.partition("::")
        if file not in self.files:
            self.files[file] = os.path.relpath(
                os.path.realpath(os.path.join(self.root, file)), CHECKOUT
            )
        file = self.files[file]
        name = re.sub(r"@[\w.-]+$", "", name).replace(CHECKOUT, "<checkout>")
        detail = (
            ""
            if outcome == "PASSED"
            else report.longreprtext.replace(CHECKOUT + os.sep, "")[-4000:]
        )
        if outcome == "XFAILED":
            detail = report.when + ": " + detail
        if not self.is_worker:
            emit(file=file, name=name, outcome=outcome, detail=detail)

    def pytest_sessionstart(self):
        if not self.is_worker:
            emit(started=True)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.record(report, "FAILED" if report.failed else "SKIPPED")

    def pytest_collection_modifyitems(self, items):
        if ONLY:
            items[:] = [item for item in items if wanted_name(item.nodeid)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session):
        # A pytest that one of the tests starts is none of our business.
        os.environ.pop("PYTEST_PLUGINS", None)
        outcome = yield
        self.through = outcome.excinfo is None and not session.config.option.collectonly
        if self.through:
            emit(foreign=foreign_modules(), spared=spared(self.last) if self.last else [])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item):
        self.last = item if isinstance(item, pytest.Function) else self.last
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.record(report, "FAILED")
        elif hasattr(report, "context"):
            pass  # a subtest, which speaks for its test only when it fails
        elif report.skipped:
            self.record(report, "XFAILED" if hasattr(report, "wasxfail") else "SKIPPED")
        elif report.passed and report.when == "call":
            self.record(report, "PASSED")

    def pytest_sessionfinish(self, exitstatus):
        if not self.is_worker:
            emit(finished=self.through and exitstatus in (0, 1, 5))


class Narrow:
    def pytest_ignore_collect(self, collection_path):
        return True if collection_path.is_file() and not wanted_file(str(collection_path)) else None


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    # Set before any plugin is configured: xdist keeps its own copy of maxfail.
    config.option.maxfail = 0


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    # A test written ahead of its code cannot be imported yet, and the others must still run.
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(Probe(config))
    if ONLY and int(pytest.__version__.split(".")[0]) >= 7:
        config.pluginmanager.register(Narrow())


redirect_editable_installs()
