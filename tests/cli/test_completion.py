import pytest

from workshop import task

COMPLETE = """
eval "$(looptk completion bash)"
COMP_WORDS=(looptk "$@")
COMP_CWORD=$#
_looptk
printf "%s\\n" "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["sta"], ["status"]),
        (["claim", "--json", "--no"], ["--no-worktree"]),
        (["run", "--until", "te"], ["tests"]),
        (["claim", ""], ["W-2", "a\\ b"]),
    ],
)
def test_bash_completes(shop, words, offered):
    shop.project([task(2), task(3, req_id="a b")])
    assert shop.sh("bash", "-c", COMPLETE, "-", *words).stdout.splitlines() == offered


def test_a_mistyped_id_gets_the_nearest(shop):
    shop.project([task(2)])
    assert "Did you mean W-2?" in shop.looptk("claim", "w2", status=2).stderr
