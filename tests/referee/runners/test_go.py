import pytest

from looptk.referee.results import RunFault

from toolchains import needs, outcomes, report, write_all
from workshop import CSV, table, task, toolchain

pytestmark = [needs("go"), pytest.mark.slow]

MODULE = {
    "go.mod": "module example.invalid/m\n\ngo 1.21\n",
    "m.go": "package m\n\nfunc Old() int { return 1 }\n",
}


def go_tests(*declarations, imports=()):
    lines = "".join(f'\t"{name}"\n' for name in sorted(["testing", *imports]))
    return f"package m\n\nimport (\n{lines})\n\n" + "\n\n".join(declarations) + "\n"


def check(name, condition, first=""):
    return (
        f"func Test{name}(t *testing.T) {{\n{first}\tif !({condition}) {{\n\t\tt.Fail()\n\t}}\n}}"
    )


OLD = check("Old", "Old() == 1")
UNWRITTEN = go_tests(
    OLD,
    check("One", 'strings.ToLower(One()) == "a"'),
    "func two() int {\n\treturn Two()\n}",
    check("Two", "two() == 2"),
    imports=["strings"],
)


def test_tests_of_unwritten_functions_fail_by_name_and_the_others_run(shop):
    write_all(shop, {**MODULE, "m_test.go": UNWRITTEN})
    seen = report(shop, "go", 'test -z "$(gofmt -l .)" && go vet ./... && go test ./...')
    assert outcomes(seen) == {
        "m_test.go::TestOld": "PASSED",
        "m_test.go::TestOne": "FAILED",
        "m_test.go::two": "UNBUILT",
        "m_test.go::TestTwo": "FAILED",
    }
    assert "undefined: One" in next(each.detail for each in seen.results if each.name == "TestOne")
    assert shop.read("m_test.go") == UNWRITTEN


def test_a_test_of_an_unwritten_package_fails_alone(shop):
    source = go_tests(OLD, check("New", "later.New()"), imports=["example.invalid/m/later"])
    write_all(shop, {**MODULE, "m_test.go": source})
    assert outcomes(report(shop, "go")) == {
        "m_test.go::TestOld": "PASSED",
        "m_test.go::TestNew": "FAILED",
    }


def test_two_such_rows_land_one_by_one_and_neither_may_break_an_old_test(shop):
    write_all(shop, {**MODULE, "m_test.go": UNWRITTEN})
    names = enumerate(("TestOne", "TestTwo"), 1)
    rows = [task(n, test_module="m_test.go", test_function=name) for n, name in names]
    shop.write(CSV, table(rows).encode())
    coder = """
        git checkout -q main -- m.go
        case $N.$LOOPTK_ATTEMPT in
        1.1) printf 'package m\\nfunc One() string { return "A" }\\n' > m.go ;;
        1.2) echo 'func One() string { return "A" }' >> m.go ;;
        2.1) echo 'func Two() int { return 2 }' >> m.go ;;
        esac
    """
    shop.configure({"coder": coder}, tests={"runner": "go"})
    shop.commit()
    shop.looptk("run")
    assert shop.done() == ["W-1", "W-2"]
    assert "m_test.go::TestOld failed" in shop.prompts()[1]


@pytest.mark.parametrize(
    "command",
    [
        "go test $(go list ./...)",
        "make -s",
        "GO test ./...",
        "sh elsewhere.sh",
        "go test -failfast",
    ],
)
def test_the_command_may_reach_go_in_any_way(shop, command):
    go = toolchain("go")
    source = go_tests(check("Red", "Old() == 2"), OLD)
    write_all(shop, {**MODULE, "m_test.go": source, "elsewhere.sh": f"{go} test ./...\n"})
    shop.write("Makefile", b"test:\n\tgo vet ./...\n\tgo test ./...\n")
    seen = report(shop, "go", command.replace("GO", go))
    assert outcomes(seen) == {"m_test.go::TestRed": "FAILED", "m_test.go::TestOld": "PASSED"}
    assert not seen.complaint


def test_a_test_that_calls_go_gets_plain_output(shop):
    first = '\tout, _ := exec.Command("go", "env", "GOFLAGS", "GOOS").Output()\n'
    source = go_tests(check("Env", "out[0] == '\\n'", first), imports=["os/exec"])
    write_all(shop, {**MODULE, "m_test.go": source})
    assert outcomes(report(shop, "go")) == {"m_test.go::TestEnv": "PASSED"}


@pytest.mark.parametrize("panic", ['panic("unwritten")', 'go panic("unwritten"); select {}'])
def test_parallel_tests_that_a_panic_left_paused_are_run(shop, panic):
    paused = check("Paused", "Old() == 1", "\tt.Parallel()\n")
    source = go_tests(paused, f"func TestPanics(t *testing.T) {{ {panic} }}", OLD)
    write_all(shop, {**MODULE, "m_test.go": source})
    assert outcomes(report(shop, "go")) == {
        "m_test.go::TestPanics": "FAILED",
        "m_test.go::TestPaused": "PASSED",
        "m_test.go::TestOld": "PASSED",
    }


def test_a_failure_in_test_main_is_a_complaint(shop):
    main = 'func TestMain(m *testing.M) { if m.Run() == 0 { println("a leak"); os.Exit(1) } }'
    write_all(shop, {**MODULE, "m_test.go": go_tests(main, OLD, imports=["os"])})
    seen = report(shop, "go")
    assert outcomes(seen) == {"m_test.go::TestOld": "PASSED"}
    assert "a leak" in seen.complaint


def test_a_step_that_fails_before_the_tests_proves_nothing(shop):
    write_all(shop, {**MODULE, "m_test.go": go_tests(OLD)})
    assert report(shop, "go", "false && go test ./...").fault.kind is RunFault.NOT_REACHED


def test_files_for_another_platform_or_tag_are_not_taken_for_the_real_ones(shop):
    files = {
        "a_test.go": "//go:build never\n\npackage other\n\n" + OLD,
        "m_test.go": go_tests(OLD),
        "m_windows_test.go": go_tests(OLD),
    }
    write_all(shop, {**MODULE, **files})
    assert outcomes(report(shop, "go")) == {"m_test.go::TestOld": "PASSED"}


def test_imports_on_one_line_can_be_hidden(shop):
    new = check("New", "fmt.Sprint(New()) == ``")
    source = f'package m\nimport ("fmt";"testing")\n{OLD}\n{new}'
    write_all(shop, {**MODULE, "m_test.go": source})
    assert outcomes(report(shop, "go"))["m_test.go::TestOld"] == "PASSED"


def test_a_script_that_fails_after_a_go_of_its_own_has_passed_is_a_complaint(shop):
    write_all(shop, MODULE | {"m_test.go": go_tests(OLD)})
    shop.write("all.sh", f"{toolchain('go')} test ./...\necho too little coverage\nexit 1\n")
    assert "too little coverage" in report(shop, "go", "sh all.sh").complaint
