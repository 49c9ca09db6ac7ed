import pytest

from looptk.config import Suite
from looptk.referee import links
from looptk.referee.results import RunFault, SuiteRun

from toolchains import outcomes, report

COPY = 'cp report.xml "$LOOPTK_JUNIT"'


@pytest.mark.parametrize(
    ("status", "expected"), [("run", "PASSED"), ("disabled", "SKIPPED"), ("notrun", "SKIPPED")]
)
def test_ctest_and_googletest_say_in_an_attribute_that_a_case_did_not_run(shop, status, expected):
    shop.write("report.xml", f'<testsuite><testcase name="adds" status="{status}"/></testsuite>')
    assert outcomes(report(shop, "junit", COPY)) == {"adds": expected}


def test_a_phpunit_test_is_linked_with_all_its_data_sets(shop):
    shop.write("CalcTest.php", "")
    names = ("testAdd with data set #0", "testAdd with data set #1", "testAddMany")
    cases = "".join(f'<testcase classname="CalcTest" name="{name}"/>' for name in names)
    shop.write("report.xml", f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    seen = SuiteRun(report(shop, "junit", COPY).results)
    answer = links.answer(links.parse("CalcTest.php", "testAdd"), seen, (Suite("junit"),))
    assert [each.name for each in answer.results] == [f"CalcTest::{name}" for name in names[:2]]


def test_an_oversized_report_is_refused_unread(shop):
    fault = report(shop, "junit", 'truncate -s 2G "$LOOPTK_JUNIT"').fault
    assert fault.kind is RunFault.TOO_LARGE
    assert "at most 64 MB" in fault.text
