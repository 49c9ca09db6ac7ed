import pytest

from looptk import config
from looptk.config import ForgeSettings
from looptk.errors import FileError
from looptk.forge import finding
from looptk.trunk.messages import inert


@pytest.fixture
def with_gh(monkeypatch, tmp_path):
    (tmp_path / "gh").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("GH_HOST", raising=False)
    monkeypatch.delenv("GH_REPO", raising=False)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/a/b.js",
        "https://user:secret@github.com/a/b.js.git/",
        "git@github.com:a/b.js.git",
        "ssh://git@ssh.github.com:443/a/b.js.git",
    ],
)
def test_a_remote_on_github_is_known_by_its_url(with_gh, url):
    assert finding.forge_at(url, ForgeSettings()).name == "github.com/a/b.js"


@pytest.mark.parametrize("url", ["/srv/a/b.git", "../a/b", "git@gitlab.com:a/b.git", ""])
def test_another_is_no_forge_unless_the_settings_name_one(with_gh, url):
    with pytest.raises(finding.NoForge):
        finding.forge_at(url, ForgeSettings())
    named = ForgeSettings(repository="git.example/a/b")
    assert finding.forge_at(url, named).name == "git.example/a/b"


@pytest.mark.parametrize(
    ("text", "harmless"),
    [
        ("Fixes #1, closes: a/b#2", "Fixes issue #1, closes issue: a/b#2"),
        ("resolved https://x/a/b/issues/3", "resolved issue https://x/a/b/issues/3"),
        ("Tidy [skip ci]", "Tidy (skip ci)"),
        ("Fix the prefix #1", "Fix the prefix #1"),
    ],
)
def test_other_peoples_words_close_no_issue_and_skip_no_check(text, harmless):
    assert inert(text) == harmless


@pytest.mark.parametrize("setting", ["push: true", "followups: solve", "issues: {poll: 60}"])
def test_settings_that_are_at_odds_are_refused(setting):
    with pytest.raises(FileError, match=r"cannot be pull-request with|needs a `label`"):
        config.parse(f"land: pull-request\n{setting}\n".encode())
