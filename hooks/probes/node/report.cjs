// What the probes for JavaScript's runners share: the report, and leaving no trace for the tests.

const assert = require("node:assert");
const { appendFileSync } = require("node:fs");
const { delimiter } = require("node:path");
const orders = require("./orders.json");

const { stringify } = JSON;
const LONGEST_DETAIL = 4000;
const ASSERTIONS = ["equal", "strictEqual", "deepEqual", "deepStrictEqual"];

function emit(event) {
  appendFileSync(orders.report, stringify(event) + "\n");
}

/** Reports one test. With no titles, it is the file as a whole. */
function emitCase(file, titles, outcome, detail = "") {
  emit({ file, titles, outcome, detail: String(detail).slice(0, LONGEST_DETAIL) });
}

/** Reports a test that is marked as one that must fail, given whether the runner was content. */
function emitExpectedFailure(file, titles, failedAsExpected) {
  if (failedAsExpected) {
    emitCase(file, titles, "XFAILED");
  } else {
    emitCase(file, titles, "FAILED", "[XPASS] It passes, and is marked as an expected failure.");
  }
}

function describe(error) {
  const message = String(error?.message ?? error ?? "");
  const stack = String(error?.stack ?? "");
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

function throws(check) {
  try {
    check();
    return false;
  } catch {
    return true;
  }
}

/** Reports each of node's assertions that no longer fails when it must. */
function checkAssertions() {
  const spared = [];
  for (const library of [assert, assert.strict]) {
    spared.push(...ASSERTIONS.filter((name) => !throws(() => library[name](1, 2))));
    if (!throws(() => library.ok(false))) spared.push("ok");
  }
  if (spared.length) emit({ spared: spared.map((name) => `assert.${name}`) });
}

/** Gives the tests, and whatever they start, the environment that they have by hand. */
function restoreEnvironment() {
  const { env } = process;
  const options = (env.NODE_OPTIONS ?? "").replace(orders.options, "").trim();
  if (options) {
    env.NODE_OPTIONS = options;
  } else {
    delete env.NODE_OPTIONS;
  }
  const folders = (env.PATH ?? "").split(delimiter);
  env.PATH = folders.filter((folder) => folder !== orders.bin).join(delimiter);
}

module.exports = {
  orders,
  emit,
  emitCase,
  emitExpectedFailure,
  describe,
  checkAssertions,
  restoreEnvironment,
};
