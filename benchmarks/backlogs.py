"""Large backlogs to measure on."""

import csv
import io

from benchmarks.rig import task
from looptk.state.requirements import COLUMNS

PRIORITIES = ("P0", "HIGH", "MEDIUM", "LOW")
EFFORTS = ("0.5", "1", "2", "1.5", "3")


def ordinary(count):
    """Yield rows in ten milestones, the first three done. Every third row has dependencies."""
    for n in range(count):
        row = task(
            n,
            subcategory="Repetition",
            requirement_text=(
                f"The w{n} module shall repeat a text {n} times, "
                "and keep its case, spacing and accents"
            ),
            target_value="Every example in the brief passes",
            validation_method="Unit Test",
            priority=PRIORITIES[n % len(PRIORITIES)],
            phase=str(1 + n * 10 // count),
            notes="",
            effort_weeks=EFFORTS[n % len(EFFORTS)],
            dependencies="",
            requirement_file=f"docs/requirements/WORDS/W-{n}.md",
        )
        if n < count * 0.3:
            row.update(status="COMPLETE", completed_date="2026-01-15")
        if n % 2 == 1:
            row["notes"] = 'Asked for by the puzzle editors; see "repeats" in the design notes'
        if n > 2 and n % 3 == 0:
            row["dependencies"] = f"W-{n - 1}|W-{n // 2}"
        yield row


def chain(count):
    """Yield rows that each wait for the one below, so the search for cycles goes to the end."""
    last = count - 1
    for n in range(last):
        yield task(n, dependencies=f"W-{n + 1}")
    yield task(last)


def spreadsheet(rows):
    """Return a CSV with all of rtmx's columns."""
    out = io.StringIO()
    writer = csv.DictWriter(out, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()
