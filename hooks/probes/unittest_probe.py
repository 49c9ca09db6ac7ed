"""Reads a run of unittest for looptk. It is loaded as `sitecustomize`."""

import importlib.machinery
import importlib.util
import os
import sys


def load_the_hidden_sitecustomize():
    """Run the environment's own module of this name, if it has one."""
    here = os.path.dirname(__file__)
    elsewhere = [entry for entry in sys.path if entry != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def file_of_module(name):
    """Return the file of a module, which may have failed to import."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if file:
        return file
    for folder in sys.path:
        stem = os.path.join(folder, *name.split("."))
        for path in (stem + ".py", stem):
            if os.path.exists(path):
                return path
    return "."


def place_of(test):
    """Return a test's file and its name. The name is empty for a module that did not load."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        return file_of_module(test._testMethodName), ""
    if hasattr(test, "_dt_test"):
        return test._dt_test.filename or ".", test._dt_test.name
    return file_of_module(kind.__module__), kind.__name__ + "::" + test._testMethodName


def tests_in(suite):
    if not isinstance(suite, unittest.TestSuite):
        return [suite]
    return [test for each in suite for test in tests_in(each)]


def is_wanted(test):
    file, name = place_of(test)
    return not name or (base.is_wanted_file(file) and base.is_wanted_name("::" + name))


class Recording:
    """Mixed into the runner's own class of results."""

    places = {}
    """Each test's file and name, by its id. Resolved before the tests can patch `os`."""

    def record(self, test, outcome, error=None):
        detail = base.shortened(self._exc_info_to_string(error, test)) if error else ""
        for file, name in self.places_of(test):
            base.emit(file=file, name=name, outcome=outcome, detail=detail)

    def places_of(self, test):
        name = getattr(test, "test_case", test).id()  # a subtest speaks for its test
        if name in self.places:
            return [self.places[name]]
        # A fixture, such as `setUpClass (module.Class)`, speaks for every test that it serves.
        owner = name.partition("(")[2].rstrip(")") + "."
        served = [place for each, place in self.places.items() if each.startswith(owner)]
        return served or [("", name)]

    def startTest(self, test):
        super().startTest(test)
        self.passed_subtests = 0
        self.skipped_subtests = 0

    def stopTest(self, test):
        super().stopTest(test)
        # unittest says nothing of a test that skipped one of its subtests.
        if self.skipped_subtests:
            self.record(test, "PASSED" if self.passed_subtests else "SKIPPED")

    def addSuccess(self, test):
        super().addSuccess(test)
        self.record(test, "PASSED")

    def addFailure(self, test, error):
        super().addFailure(test, error)
        self.record(test, "FAILED", error)

    def addError(self, test, error):
        super().addError(test, error)
        self.record(test, "FAILED", error)

    def addSubTest(self, test, subtest, error):
        super().addSubTest(test, subtest, error)
        if error:
            self.record(test, "FAILED", error)
        else:
            self.passed_subtests += 1

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        if hasattr(test, "test_case"):
            self.skipped_subtests += 1
        else:
            self.record(test, "SKIPPED")

    def addExpectedFailure(self, test, error):
        super().addExpectedFailure(test, error)
        self.record(test, "XFAILED", error)

    def addUnexpectedSuccess(self, test):
        super().addUnexpectedSuccess(test)
        for file, name in self.places_of(test):
            base.emit(file=file, name=name, outcome="FAILED", detail="[XPASS] It passes.")


def run_and_report(runner, suite):
    """Stands in for `TextTestRunner.run`."""
    # A run that one of the tests starts is none of our business.
    unittest.TextTestRunner.run = plain_run
    os.environ.pop("LOOPTK_UNITTEST", None)
    base.emit(started=True)
    if base.ONLY:
        suite = unittest.TestSuite(filter(is_wanted, tests_in(suite)))
    places = {}
    for test in tests_in(suite):
        file, name = place_of(test)
        places[test.id()] = (base.from_checkout(file), name)
    runner.failfast = False
    runner.resultclass = type("Result", (Recording, runner.resultclass), {"places": places})

    result = plain_run(runner, suite)
    base.emit(foreign=base.foreign_modules(), spared=base.spared_by_unittest())
    base.emit_what_was_read()
    base.emit(finished=not result.shouldStop)
    # Failed tests are in the report, and do not fail the command.
    del result.failures[:], result.errors[:], result.unexpectedSuccesses[:]
    unittest.TextTestRunner.run = run_and_report
    return result


load_the_hidden_sitecustomize()
if os.environ.get("LOOPTK_UNITTEST"):
    import unittest

    import looptk_probe_base as base

    base.redirect_editable_installs()
    base.watch_reading()
    plain_run = unittest.TextTestRunner.run
    unittest.TextTestRunner.run = run_and_report
