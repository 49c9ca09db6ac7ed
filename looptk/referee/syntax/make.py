"""The rules of a Makefile."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from looptk.referee.syntax import fallback, trees
from looptk.referee.syntax.trees import Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_PLAIN_TARGET = r"[\w-]+"
_NEVER_THE_DEFAULT = r"\.[^/]*|.*%.*"


@dataclass
class Rule:
    targets: list[str]
    prerequisites: list[str]
    recipe: list[str] = field(default_factory=list)
    """Shell scripts. Each runs in a shell of its own."""


@dataclass
class Makefile:
    rules: list[Rule] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    default_goals: list[str] = field(default_factory=list)
    """The targets that a bare `make` may build."""

    def recipes(self, goals: list[str]) -> list[str]:
        """Return the scripts of these goals and of all that they depend on."""
        scripts = []
        targets = list(dict.fromkeys(goals or self.default_goals))
        # The list grows while it is read.
        for target in targets:
            for rule in self.rules:
                if target in rule.targets:
                    scripts += rule.recipe
                    targets += [name for name in rule.prerequisites if name not in targets]
        return scripts


def parse(source: str) -> Makefile:
    """Return a Makefile's rules, from every branch of its conditionals."""
    # The grammar cannot read a last line that has no line break.
    root = trees.parse(Grammar.MAKE, source + "\n")
    makefile = Makefile(_rules(root))
    makefile.default_goals = _default_goals(root, makefile.rules)
    for directive in trees.find(root, "include_directive"):
        makefile.includes += _words(directive.child_by_field_name("filenames"))
    # A `define` is only text to the grammar, but `$(eval …)` can turn it into rules.
    for directive in trees.find(root, "define_directive"):
        makefile.rules += parse_roughly(trees.field_text(directive, "value")).rules
    if root.has_error or _has_stray_recipe(root, source):
        rough = parse_roughly(source)
        makefile.rules += rough.rules
        makefile.includes += rough.includes
        makefile.default_goals += rough.default_goals
    return makefile


def parse_roughly(source: str) -> Makefile:
    """Return the rules that patterns find. This also reads a justfile, which has no grammar."""
    rules = [
        Rule([target], prerequisites, [recipe])
        for target, prerequisites, recipe in fallback.make_rules(source)
    ]
    return Makefile(rules, fallback.make_includes(source), _first_targets(rules))


def _rules(root: Node) -> list[Rule]:
    rules: list[Rule] = []
    for node in trees.find(root, "rule", "recipe_line"):
        if node.type == "rule":
            rules.append(_rule(node))
        elif rules:
            # A recipe may go on after an `endif`, outside its rule's node.
            script = trees.text(node).lstrip("@+- \t")
            rules[-1].recipe.append(script.replace("$$", "$"))
    if any(".ONESHELL" in rule.targets for rule in rules):
        for rule in rules:
            rule.recipe = ["\n".join(rule.recipe)]
    return rules


def _rule(node: Node) -> Rule:
    rule = Rule([], [])
    for child in node.children:
        if child.type == "targets":
            rule.targets += _words(child)
        elif child.type in ("prerequisites", "pattern_list"):
            rule.prerequisites += _words(child)
    return rule


def _words(node: Node | None) -> list[str]:
    return trees.text(node).replace("\\\n", " ").split()


def _default_goals(root: Node, rules: list[Rule]) -> list[str]:
    goals = _first_targets(rules)
    for assignment in trees.find(root, "variable_assignment"):
        if trees.field_text(assignment, "name") != ".DEFAULT_GOAL":
            continue
        value = trees.field_text(assignment, "value").strip()
        is_unconditional = assignment.parent == root and "?=" not in trees.tokens([assignment])
        if is_unconditional and re.fullmatch(_PLAIN_TARGET, value):
            goals = [value]
        else:
            goals += value.split()
    return goals


def _first_targets(rules: list[Rule]) -> list[str]:
    """Return the rules' targets up to the first plain name.

    One such as `$(PROGRAM)` may turn out to be empty or special, and then the next is the default.
    """
    targets = []
    for rule in rules:
        for target in rule.targets:
            if not re.fullmatch(_NEVER_THE_DEFAULT, target):
                targets.append(target)
            if re.fullmatch(_PLAIN_TARGET, target):
                return targets
    return targets


def _has_stray_recipe(root: Node, source: str) -> bool:
    """Return whether the grammar took an indented line below a rule for a statement.

    It does so without an error, for example where `.RECIPEPREFIX` lets a recipe start with spaces.
    """
    lines = source.split("\n")
    is_below_a_rule = False
    for node in trees.find(root, "rule", "variable_assignment", "export_directive"):
        is_indented = lines[trees.line(node) - 1].startswith((" ", "\t"))
        if is_indented and is_below_a_rule:
            return True
        is_below_a_rule = node.type == "rule"
    return False
