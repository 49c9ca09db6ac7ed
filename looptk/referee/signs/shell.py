"""Signs in a shell script."""

import re

from looptk.referee.signs.sign import SUPPRESSION, Reading, Sign
from looptk.referee.syntax import shell, trees
from looptk.referee.syntax.trees import Grammar

_DIRECTIVE = r"#\s*(shellcheck\s+(?:\w+=\S+\s+)*disable.*)"


def read(source: str) -> Reading:
    root = trees.parse(Grammar.BASH, source)
    signs = []
    for comment in trees.comments(root):
        found = re.search(_DIRECTIVE, trees.text(comment))
        if found:
            signs.append(Sign(SUPPRESSION, " ".join(found[1].split()), trees.line(comment)))
    return Reading(signs, shell.is_sound(root))
