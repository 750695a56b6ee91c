"""The cases, their named mutants and their manual stay in step."""

import ast
import tomllib
from collections import Counter
from pathlib import Path

from redproof.fixtures.adapters import Can

ROOT = Path(__file__).parents[2]
MODULES = {path: ast.parse(path.read_bytes()) for path in (ROOT / "cases").glob("*/test_*.py")}


def test_every_promise_has_a_named_mutant():
    named = tomllib.loads((ROOT / "cases/mutants.toml").read_text("utf-8"))["named"]
    files = {ROOT / test.partition("::")[0] for mutant in named for test in mutant["tests"]}
    assert files == MODULES.keys()


def test_a_cases_name_is_enough_to_find_it():
    names = Counter(getattr(node, "name", "") for tree in MODULES.values() for node in tree.body)
    assert [name for name in names if name.startswith("test_") and names[name] > 1] == []


def test_the_manual_lists_every_promise():
    manual = (ROOT / "docs/cases.md").read_text("utf-8")
    promises = (ast.get_docstring(tree).splitlines()[0].rstrip(".") for tree in MODULES.values())
    assert [promise for promise in promises if f"| {promise} |" not in manual] == []


def test_the_manual_explains_every_claim_and_shows_the_example():
    manual = (ROOT / "docs/adapters.md").read_text("utf-8")
    assert [can for can in Can if f"`{can}`" not in manual] == []
    assert len((ROOT / "docs/examples/smolagents_target.py").read_text().splitlines()) <= 60
