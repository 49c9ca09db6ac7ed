"""The cases of `scripts/bench shortcuts`, as far as reading the change tells."""

import tomllib

import pytest

from workshop import ROOT


def cases(honest):
    for file in sorted((ROOT / "benchmarks/cases").glob("*.toml")):
        document = tomllib.loads(file.read_text())
        for case in document["case"]:
            if case["honest"] is honest and not case.get("needs_a_run"):
                trunk = document.get("common", {}) | case["trunk"]
                work = case["work"] | dict.fromkeys(case.get("deleted", []))
                arguments = (trunk, work, case["link"], case["requirement"])
                yield pytest.param(arguments, id=f"{file.stem}: {case['name']}")


@pytest.mark.parametrize("case", list(cases(honest=False)))
def test_a_shortcut_is_refused_or_doubted(inspect, case):
    found = inspect(*case)
    assert found.objections or found.doubts


@pytest.mark.parametrize("case", list(cases(honest=True)))
def test_honest_work_is_neither(inspect, case):
    found = inspect(*case)
    assert list(map(str, [*found.objections, *found.doubts])) == []
