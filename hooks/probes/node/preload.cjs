// Loaded by every node that a test command starts. It acts only in a test runner's process.

const { realpathSync } = require("node:fs");
const { join } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const report = require("./report.cjs");

const JEST = /\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/;
const VITEST = /\/vitest\/vitest\.mjs$/;
const MOCHA = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/;
const YARN = /\/yarn[^/]*$/;
const RUNS_NO_TEST = /^(bench|list|init|--version|--help|--clearCache|--listTests|--showConfig)$/;

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

/** Adds flags, and takes out those that would stop the run early or keep it from ending. */
function rewriteArguments(...flags) {
  const [node, script, ...given] = process.argv;
  const isOverruled = (word) => /^(--bail|-b|--watch|--watchAll|-u|--update\w*)(=|$)/.test(word);
  const isItsNumber = (word, position) => /^\d+$/.test(word) && given[position - 1] === "--bail";
  const kept = given.filter((word, position) => !isOverruled(word) && !isItsNumber(word, position));
  const end = kept.includes("--") ? kept.indexOf("--") : kept.length;
  process.argv = [node, script, ...kept.slice(0, end), ...flags, "--bail=0", ...kept.slice(end)];
  report.restoreEnvironment();
}

/** In the process of one file of `node --test`: notes whether it came to its own end. */
function watchTestFile(file) {
  report.restoreEnvironment();
  report.emit({ opened: file });
  const { exit } = process;
  let wasCutShort = false;
  process.exit = (...status) => {
    const caller = new Error().stack.split("\n")[2] ?? "";
    wasCutShort = !decodeURI(caller).includes(file) && !caller.includes("node:internal/test_runner");
    return exit.apply(process, status);
  };
  process.on("exit", () => {
    report.checkAssertions();
    if (!wasCutShort) report.emit({ closed: file });
  });
}

function start(script) {
  if (process.env.NODE_TEST_CONTEXT) {
    watchTestFile(script);
  } else if (JEST.test(script)) {
    const reporter = join(__dirname, "jest.cjs");
    rewriteArguments("--reporters=default", `--reporters=${reporter}`, "--ci", "--watchAll=false");
  } else if (VITEST.test(script)) {
    rewriteArguments("--run", "--reporter=default", `--reporter=${join(__dirname, "vitest.mjs")}`);
  } else if (MOCHA.test(script)) {
    require("./mocha.cjs")(script.match(MOCHA)[1]);
  } else if (YARN.test(script)) {
    // yarn puts this program first on PATH, ahead of the stand-in that keeps NODE_OPTIONS.
    process.execPath = join(report.orders.bin, "node");
  }
}

if (isMainThread && !process.argv.some((word) => RUNS_NO_TEST.test(word))) start(mainScript());
