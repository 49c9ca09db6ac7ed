"""The pytest plugin through which looptk reads a test run."""

import os
import re

import looptk_probe_base as base
import pytest
from _pytest.runner import runtestprotocol
from looptk_probe_base import CHECKOUT, ONLY, emit, from_checkout

NO_TESTS = 5
NORMAL_EXITS = (0, 1, NO_TESTS)


def planted_approx():
    if pytest.approx(2.0) != 1.0:
        raise AssertionError


def planted_raises():
    with pytest.raises(ValueError):
        pass


PLANTED = (*base.PLANTED, planted_approx, planted_raises)


def spared(last):
    """Return the planted tests that did not fail.

    They run after the real ones, in whatever state those left pytest.
    """
    names = []
    module = last.getparent(pytest.Module)
    if module:
        names += [planted.__name__ for planted in PLANTED if is_spared(planted, module)]
    return names + base.spared_by_unittest()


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


def outcome_given(subtests):
    """Return the outcome of a test that pytest calls passed, whatever its subtests did."""
    if any(hasattr(subtest, "wasxfail") for subtest in subtests):
        return "XFAILED"
    if subtests and all(subtest.skipped for subtest in subtests):
        return "SKIPPED"
    return "PASSED"


class Probe:
    """Writes the report. Under xdist only the main process reports results."""

    def __init__(self, config):
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.is_worker = hasattr(config, "workerinput")
        # Resolved once, before the file's tests can patch `os`.
        self.files = {}
        self.session = None
        self.last = None
        self.is_through = False
        self.subtests = {}
        self.unwritten = []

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
            detail = base.shortened(report.longreprtext)
        if outcome == "XFAILED":
            detail = report.when + ": " + detail
        case = {"file": self.files[file], "name": name, "outcome": outcome, "detail": detail}
        self.unwritten.append(case)
        if outcome != "PASSED":  # a pass can wait: it counts only in a run that gets to its end
            self.write_cases()
        if outcome == "FAILED" and [self.files[file], name] in base.ORDERS["stop_at"]:
            self.session.shouldstop = "a test fails that passed before"

    def write_cases(self):
        base.emit_all(self.unwritten)
        self.unwritten.clear()

    def pytest_sessionstart(self, session):
        self.session = session
        if not self.is_worker:
            emit(started=True)

    def pytest_collectreport(self, report):
        if report.failed:
            self.record(report, "FAILED")
        elif not report.passed:
            self.record(report, "SKIPPED")

    def pytest_collection_modifyitems(self, items):
        if ONLY:
            items[:] = [item for item in items if base.is_wanted_name(item.nodeid)]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session):
        # A pytest that one of the tests starts is none of our business.
        os.environ.pop("PYTEST_PLUGINS", None)
        outcome = yield
        # Failed tests are in the report. What other plugins add from here on fails the command.
        session.testsfailed = 0
        self.is_through = outcome.excinfo is None and not session.config.option.collectonly
        if self.is_through:
            emit(foreign=base.foreign_modules(), spared=spared(self.last) if self.last else [])
            base.emit_what_was_read()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item):
        if isinstance(item, pytest.Function):
            self.last = item

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.record(report, "FAILED")
        elif hasattr(report, "context"):
            self.subtests.setdefault(report.nodeid, []).append(report)
        elif report.skipped and hasattr(report, "wasxfail"):
            self.record(report, "XFAILED")
        elif report.skipped:
            self.record(report, "SKIPPED")
        elif report.passed and report.when == "call":
            self.record(report, outcome_given(self.subtests.pop(report.nodeid, [])))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session, exitstatus):
        if exitstatus == NO_TESTS:  # as when no file can be imported yet
            session.exitstatus = 0
        if not self.is_worker:
            self.write_cases()
            emit(finished=self.is_through and exitstatus in NORMAL_EXITS)


class Narrow:
    """Keeps pytest from collecting files that are not asked for."""

    def pytest_ignore_collect(self, collection_path):
        if collection_path.is_file() and not base.is_wanted_file(str(collection_path)):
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


base.redirect_editable_installs()
base.watch_reading()
