// Listens to mocha beside its own reporter.

const { existsSync } = require("node:fs");
const { join, resolve } = require("node:path");
const report = require("./report.cjs");

/** Has a file that cannot be loaded fail alone. mocha itself would run nothing. */
function loadOneByOne(prototype) {
  const { loadFilesAsync } = prototype;
  prototype.loadFilesAsync = async function (...options) {
    prototype.loadFilesAsync = loadFilesAsync;
    report.restoreEnvironment();
    this.bail(false);
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      try {
        await loadFilesAsync.apply(this, options);
      } catch (error) {
        report.emitCase(resolve(file), [], "FAILED", report.describe(error));
        this.ui(this.options.ui); // the error may have left a `describe` open
      }
    }
    this.files = files;
  };
}

/** Reports a run's events. Returns an object that says whether every failure had a test. */
function listen(runner) {
  const run = { isAllReported: true };
  const ended = new Set();
  const end = (test, outcome, error) => {
    ended.add(test);
    report.emitCase(test.file ?? "", test.titlePath(), outcome, report.describe(error));
  };
  // An error that a test throws after it has passed would end the run, with the other tests unseen.
  runner.abort = () => runner;
  runner.on("pass", (test) => end(test, "PASSED"));
  runner.on("pending", (test) => end(test, "SKIPPED"));
  runner.on("fail", (failed, error) => {
    // A hook's failure is that of the tests which it kept from running.
    const tests = [];
    if (failed.type === "hook") failed.parent?.eachTest?.((test) => tests.push(test));
    const kept = tests.filter((test) => !ended.has(test));
    for (const test of kept) end(test, "FAILED", error);
    if (failed.type === "test" && failed.file) {
      end(failed, "FAILED", error);
    } else if (!kept.length) {
      run.isAllReported = false;
    }
  });
  return run;
}

module.exports = function (folder) {
  const names = ["lib/mocha.cjs", "lib/mocha.js"].map((name) => join(folder, name));
  const { prototype } = require(names.find(existsSync));
  loadOneByOne(prototype);
  const { run } = prototype;
  prototype.run = function (done) {
    prototype.run = run; // a run that one of the tests starts is none of our business
    report.restoreEnvironment();
    report.emit({ started: true });
    this.bail(false);
    const runner = run.call(this, (failures) => {
      report.checkAssertions();
      report.emit({ finished: true });
      done?.(heard.isAllReported ? 0 : failures);
    });
    const heard = listen(runner);
    return runner;
  };
};
