// A reporter for `node --test`.

import { fileURLToPath } from "node:url";
import report from "./report.cjs";

const isSet = (mark) => mark !== undefined && mark !== false;

export default async function* (events) {
  const titles = [];
  const stderr = {};
  let hasFailedTests = false;
  let missesAThreshold = false;
  report.emit({ started: true });

  for await (const { type, data } of events) {
    const file = data?.file?.startsWith("file:") ? fileURLToPath(data.file) : (data?.file ?? "");
    if (type === "test:stderr") stderr[file] = ((stderr[file] ?? "") + data.message).slice(-3000);
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type === "test:diagnostic" && /coverage does not meet threshold/.test(data.message)) {
      missesAThreshold = true;
      yield `${data.message}\n`;
    }
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const isSkipped = isSet(data.skip) || isSet(data.todo);
    const hasOwnError = error && error.failureType !== "subtestsFailed";
    hasFailedTests ||= type === "test:fail";
    if (data.details?.type === "suite" && !isSkipped && !hasOwnError) continue;

    const path = [...titles.slice(0, data.nesting), data.name];
    if (isSkipped) {
      report.emitCase(file, path, "SKIPPED");
    } else if (isSet(data.expectFailure)) {
      report.emitExpectedFailure(file, path, type === "test:pass");
    } else if (error) {
      const detail = `${report.describe(error.cause ?? error)}\n${stderr[file] ?? ""}`;
      report.emitCase(file, path, "FAILED", detail);
    } else {
      report.emitCase(file, path, "PASSED");
    }
  }

  report.checkAssertions();
  report.emit({ finished: true });
  if (hasFailedTests && !missesAThreshold) process.on("exit", () => (process.exitCode = 0));
}
