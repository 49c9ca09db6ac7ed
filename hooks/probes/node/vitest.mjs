// A reporter for vitest.

import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import report from "./report.cjs";

// Outside node_modules, where vitest resolves the import of itself.
const SETUP = fileURLToPath(new URL("../../vitest_setup.mjs", import.meta.url));
const MATCHERS = fileURLToPath(new URL("matchers.cjs", import.meta.url));
const SETUP_SOURCE = `
import { afterAll, expect } from "vitest";
import watch from ${JSON.stringify(MATCHERS)};
watch(afterAll, expect);
`;
const OUTCOMES = { pass: "PASSED", fail: "FAILED" };

const errorsOf = (task) => (task.result?.errors ?? []).map(report.describe).join("\n");

/** Reports the tests below a file or a suite. `failure` is that of a hook around them. */
function emitTasks(file, parent, titles, failure) {
  for (const task of parent.tasks) {
    const path = [...titles, task.name];
    const outcome = OUTCOMES[task.result?.state] ?? "SKIPPED";
    if (task.tasks) {
      emitTasks(file, task, path, failure || errorsOf(task));
      if (errorsOf(task) && !task.tasks.length) {
        report.emitCase(file, path, "FAILED", errorsOf(task));
      }
    } else if (failure && outcome !== "FAILED") {
      report.emitCase(file, path, "FAILED", failure);
    } else if (task.fails && outcome !== "SKIPPED") {
      report.emitExpectedFailure(file, path, outcome === "PASSED");
    } else {
      report.emitCase(file, path, outcome, outcome === "FAILED" ? errorsOf(task) : "");
    }
  }
}

export default class {
  onInit(vitest) {
    this.vitest = vitest;
    report.emit({ started: true });
    vitest.config.snapshotOptions.updateSnapshot = "none";
    vitest.config.coverage.reportOnFailure = true;
    writeFileSync(SETUP, SETUP_SOURCE);
    for (const { config } of vitest.projects) {
      if (!config.browser?.enabled) config.setupFiles = [...config.setupFiles, SETUP];
    }
  }

  // vitest 3 calls both of these, and the versions around it one each.
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    const files = this.vitest.state.getFiles();
    // Failed tests are in the report. A threshold is checked after this, and fails the command.
    const hasFailedTests = files.some((file) => file.result?.state === "fail");
    if (hasFailedTests && !this.vitest.state.getUnhandledErrors().length) process.exitCode = 0;
    if (this.hasReported) return;
    this.hasReported = true;

    for (const file of files) {
      if (errorsOf(file)) report.emitCase(file.filepath, [], "FAILED", errorsOf(file));
      emitTasks(file.filepath, file, [], "");
    }
    const isThrough = (file) => !["run", "queued"].includes(file.result?.state);
    report.emit({ finished: files.every(isThrough) });
  }
}
