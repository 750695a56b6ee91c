"""The repros that ship as cases, and the issue form."""

import json
import tomllib
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml

from redproof.fixtures.adapters import Functions, Target
from redproof.fixtures.repro import Repro, Result, play
from redproof.runners.cli import main

ROOT = Path(__file__).parents[2]
SHIPPED = sorted((ROOT / "cases/repros").glob("*.toml"))


def test_each_states_its_failure_under_a_promise_of_the_manual():
    manual = (ROOT / "docs/cases.md").read_text("utf-8")
    repros = [Repro.load(path) for path in SHIPPED]
    assert len(repros) >= 5
    assert [
        r.path for r in repros if r.stated is None or f"| {r.head.promise} |" not in manual
    ] == []


@pytest.mark.source_text
@pytest.mark.parametrize(
    ("name", "mutant"),
    [
        ("upper-case-citation", "citations-only-well-formed-ids"),
        ("dead-agent-stays-busy", "busy-without-freshness"),
    ],
)
def test_it_fails_as_stated_on_the_mutant_that_it_names(name, mutant):
    named = tomllib.loads((ROOT / "cases/mutants.toml").read_text("utf-8"))["named"]
    (edit,) = (each for each in named if each["name"] == mutant)
    module = {"__name__": "mutant"}
    exec((ROOT / edit["file"]).read_text("utf-8").replace(edit["find"], edit["replace"]), module)
    repro = Repro.load(ROOT / f"cases/repros/{name}.toml")
    function = repro.steps[0].subject
    target = Target(name="mutant", functions=Functions(**{function: module[function]}))
    assert play(repro, target).result is Result.FAILS


def test_they_are_judged_as_cases(careless, tmp_path):
    words = ["--target", careless, "--jobs", "1", "--out", str(tmp_path), "--"]
    assert main(["cases", *words, "--ignore-glob=/*/test_*.py"]) == 1
    cases = json.loads((tmp_path / "cases.json").read_text())["targets"][0]["cases"]
    verdicts = {case["id"].partition("::")[2]: case["verdict"] for case in cases}
    assert verdicts == {path.stem: "not_supported" for path in SHIPPED} | {
        "upper-case-citation": "broken"
    }
    (broken,) = (case for case in cases if case["finding"])
    assert broken["promise"] == "A citation checker sees every marker"
    assert broken["finding"]["happened"].endswith('is ["[E:UNKNOWN]"], and saw []')


def test_the_issue_form_is_valid():
    schemas = files("check_jsonschema") / "builtin_schemas" / "vendor"
    schema = json.loads((schemas / "github-issue-forms.json").read_bytes())
    form = yaml.safe_load((ROOT / ".github/ISSUE_TEMPLATE/repro.yml").read_bytes())
    jsonschema.validate(form, schema)
