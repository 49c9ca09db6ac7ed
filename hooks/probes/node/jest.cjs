// A reporter for jest.

const { join } = require("node:path");
const report = require("./report.cjs");

const SETUP = join(__dirname, "jest_setup.cjs");
const OUTCOMES = { passed: "PASSED", failed: "FAILED" };

module.exports = class {
  onRunStart() {
    report.emit({ started: true });
  }

  onTestFileStart(test) {
    const files = test.context.config.setupFilesAfterEnv;
    if (!files.includes(SETUP)) files.push(SETUP);
  }

  onTestFileResult(test, result) {
    const file = result.testFilePath;
    if (result.testExecError) {
      const detail = `${result.testExecError.message ?? ""}\n${result.failureMessage ?? ""}`;
      report.emitCase(file, [], "FAILED", detail);
    }
    for (const each of result.testResults) {
      const titles = [...each.ancestorTitles, each.title];
      const outcome = OUTCOMES[each.status] ?? "SKIPPED";
      if (each.failing && outcome !== "SKIPPED") {
        report.emitExpectedFailure(file, titles, outcome === "PASSED");
      } else {
        report.emitCase(file, titles, outcome, each.failureMessages.join("\n"));
      }
    }
  }

  onRunComplete(contexts, results) {
    report.emit({ finished: !results.wasInterrupted && !results.runExecError });
    // Failed tests are in the report. A missed threshold still fails the command.
    if (results.numFailedTests || results.numRuntimeErrorTestSuites) {
      results.snapshot.failure = false;
    }
    results.numFailedTests = 0;
    results.numRuntimeErrorTestSuites = 0;
  }
};
