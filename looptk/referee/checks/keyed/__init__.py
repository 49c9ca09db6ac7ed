"""The checks for answers that are keyed to the test's values."""

KIND = "keyed-answer"
