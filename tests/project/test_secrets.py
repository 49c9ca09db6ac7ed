"""The values in a `copy:` file are in nothing that looptk commits, pushes or reports."""

import pytest

from looptk.commands.opening import open_project
from looptk.masking import Mask

from crashing import small_project
from workshop import HONEST, in_attempts, task

SECRET = "sk-9f8e7d6c5b4a39281706"
SHOWS_IT = """\
def test_repeat():
    from words.w2 import repeat

    assert repeat("ab") == "abab", open(".env").read()
"""


def secrets_of(shop, content):
    shop.write("README.md", "It listens on http://localhost:8000\n")
    small_project(shop, copy=["local"])
    shop.write("local", content)
    return open_project(shop.root, print).secrets


@pytest.mark.parametrize(
    "line",
    [
        f"API_KEY={SECRET}",
        f"export API_KEY='{SECRET}'",
        f'\ufeffAPI_KEY = "{SECRET}"\r',
        f"API_KEY={SECRET}  # for staging",
        f"  api_key: {SECRET}",
        f'{{"user": "ada", "token": "{SECRET}"}}',
        f"//registry.example.invalid/:_authToken={SECRET}",
        f"DATABASE=postgres://ada:{SECRET}@db/words",
        SECRET,
    ],
)
def test_a_credential_is_found_however_it_is_spelled(shop, line):
    secrets = secrets_of(shop, f"{line}\n")
    assert SECRET not in secrets.credentials().text(f"it is {SECRET}.")


def test_a_plain_value_is_masked_in_reports_and_not_in_code(shop):
    secrets = secrets_of(shop, "CUSTOMER=acme-holdings\n")
    assert secrets.all().text("for acme-holdings") == "for [masked CUSTOMER]"
    assert not secrets.credentials()


def test_a_value_that_is_short_or_on_trunk_is_no_secret(shop):
    assert not secrets_of(shop, "DEBUG=true\nURL=http://localhost:8000\n").all()


def test_a_value_that_a_runner_has_cut_is_masked():
    cut = f"assert '{SECRET[:9]}...{SECRET[-7:]}' == ''"
    assert Mask({SECRET: "KEY"}).text(cut) == "assert '[masked KEY]...[masked KEY]' == ''"


def everything_kept_or_said(shop, *outputs):
    """Return every object in the repository, every file of looptk's there, and these outputs."""
    objects = shop.git("cat-file", "--batch-all-objects", "--batch")
    files = [path for path in (shop.root / ".git/looptk").rglob("*") if path.is_file()]
    kept = [path.read_text(errors="replace") for path in files]
    return "\n".join([objects, *kept, *outputs])


@pytest.mark.slow
def test_a_secret_that_tests_and_agents_print_is_masked_everywhere(shop):
    coder = """
        . ./.env
        echo "I used $API_KEY"
        looptk followup add "Rotate $API_KEY"
        echo "{\\"followups\\": [{\\"title\\": \\"Hide $API_KEY\\"}]}" > "$LOOPTK_REPLY"
        echo 'def repeat(text): return text' > words/w2.py
    """
    shop.project([task(2)], coder, copy=[".env"], limits={"assists": 1})
    shop.write("tests/test_w2.py", SHOWS_IT)
    shop.commit()
    shop.write(".env", f"API_KEY={SECRET}\n")
    ran = shop.looptk("run", status=3)
    page = shop.read(shop.json("report", "--html")["path"])
    assert "[masked API_KEY]" in shop.on_trunk("followups.md")
    assert SECRET not in everything_kept_or_said(shop, ran.stdout, ran.stderr, page)


@pytest.mark.slow
def test_a_secret_in_the_code_is_refused_and_never_stored(shop):
    pastes_it = HONEST + "sed 's/=/ = /' .env > words/settings.py"
    small_project(shop, in_attempts(pastes_it, "rm words/settings.py"), copy=[".env"])
    shop.write(".env", f"API_KEY='{SECRET}'\n")
    ran = shop.looptk("run")
    assert "words/settings.py holds the value of API_KEY" in shop.prompts()[1]
    assert SECRET not in everything_kept_or_said(shop, ran.stdout, ran.stderr)
