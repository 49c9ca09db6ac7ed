import json

import pytest

from looptk.config import Suite
from looptk.referee.runners.narrowing import leaves_out_only_tests


@pytest.mark.parametrize(
    ("runner", "command", "is_faithful"),
    [
        ("pytest", "make build && pytest", True),
        ("go", "go test -race -tags db ./...", True),
        ("go", "APP_LANG=en go test ./...", False),
        ("go", "go generate ./... && go test ./...", False),
        ("cargo", "cargo test --workspace --all-features", True),
        ("cargo", "cargo test --release", False),
        ("junit", "make test", False),
    ],
)
def test_a_command(tmp_path, runner, command, is_faithful):
    assert leaves_out_only_tests(Suite(runner), command, tmp_path) is is_faithful


@pytest.mark.parametrize(
    ("scripts", "is_faithful"),
    [
        ({"test": "TZ=UTC vitest run"}, True),
        ({"test": "npm run unit", "unit": "node --test"}, True),
        ({"test": "node gen.js && node --test"}, False),
        ({"test": "jest", "pretest": "tsc"}, False),
        ({"test": "dotenv -e .env.test -- jest"}, False),
    ],
)
def test_a_packages_scripts(tmp_path, scripts, is_faithful):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    assert leaves_out_only_tests(Suite("node"), "npm test", tmp_path) is is_faithful
