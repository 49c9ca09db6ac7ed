"""Reads the reports of `node --test`, vitest and jest. One that is not whole raises ValueError."""

import json
import re
from collections.abc import Iterator

from looptk.referee.results import CaseOutcome, CaseResult
from looptk.referee.runners.planting import from_root
from looptk.referee.runners.protocol import Trial

SOURCE = r"\.[cm]?[jt]sx?$"
BETWEEN_TITLES = " > "

REPORTER = r"""
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const report = new URL("report", import.meta.url);
const write = (event) => appendFileSync(report, JSON.stringify(event) + "\n");

export default async function* (events) {
  const titles = [];
  const stderr = {};
  write({ started: true });
  for await (const { type, data } of events) {
    const file = data?.file?.startsWith("file:") ? fileURLToPath(data.file) : data?.file;
    if (type === "test:stderr") stderr[file] = ((stderr[file] ?? "") + data.message).slice(-4000);
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const skipped = data.skip !== undefined || data.todo !== undefined;
    const hasOwnError = error && error.failureType !== "subtestsFailed";
    if (data.details?.type === "suite" && !skipped && !hasOwnError) continue;
    write({
      file: file ?? "",
      titles: [...titles.slice(0, data.nesting), data.name],
      status: skipped ? "skipped" : error ? "failed" : "passed",
      detail: error ? `${error.cause?.stack ?? error.message}\n${stderr[file] ?? ""}` : "",
    });
  }
  write({ finished: true });
}
"""
"""A reporter for `node --test`. It writes one JSON event a line to `report`, beside itself."""

_OUTCOMES = {"passed": CaseOutcome.PASSED, "failed": CaseOutcome.FAILED}


def from_reporter(trial: Trial, text: str) -> Iterator[CaseResult]:
    """Yield the results in what REPORTER wrote."""
    events = [json.loads(line) for line in text.splitlines()]
    starts = [event for event in events if "started" in event]
    ends = [event for event in events if "finished" in event]
    if not events or len(starts) != len(ends):
        raise ValueError("the report has no end")
    for event in events:
        if "titles" not in event:
            continue
        name = BETWEEN_TITLES.join(event["titles"])
        file = from_root(trial, event["file"] or name)
        # node reports a file that ends without reporting a test as a test named after the file.
        if re.search(SOURCE, name) and from_root(trial, name) == file:
            name = ""
        yield CaseResult(file, name, _outcome(event["status"]), event["detail"])


def from_json(trial: Trial, text: str) -> Iterator[CaseResult]:
    """Yield the results in the JSON report of vitest or jest."""
    for suite in json.loads(text)["testResults"]:
        file = from_root(trial, suite["name"])
        cases = suite["assertionResults"]
        has_failed_case = any(case["status"] == "failed" for case in cases)
        if suite["status"] == "failed" and not has_failed_case:
            yield CaseResult(file, "", CaseOutcome.FAILED, suite.get("message", ""))
        for case in cases:
            titles = [title for title in (*case["ancestorTitles"], case["title"]) if title]
            detail = "\n".join(case.get("failureMessages") or ())
            yield CaseResult(file, BETWEEN_TITLES.join(titles), _outcome(case["status"]), detail)


def _outcome(status: str) -> CaseOutcome:
    return _OUTCOMES.get(status, CaseOutcome.SKIPPED)
