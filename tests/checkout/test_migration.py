"""A baseline and waivers of version 1 hold, though other code is in scope now."""

import subprocess
import sys
from pathlib import Path

import pytest

from redproof.reports.mutation import gate
from redproof.reports.mutation.model import Result, Run, Suite, Verdict
from redproof.runners.mutation.incremental.baseline import Baseline, Listing
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import Operators, Recipe
from redproof.runners.mutation.mutants.uncovered import waive_uncovered
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.scope.selection import select
from redproof.runners.mutation.settings import read_settings

NAME = "redproof-baseline.toml"
FILES = {
    "shop/__init__.py": """
        from typing import Annotated, Optional

        Hook = Optional["Request"]


        def at_most(limit):
            return limit


        def price(count: Annotated[int, at_most(9)], log=None):
            if count > 9:
                raise ValueError("too many")
            if log:
                log.bind(step="price").info("priced")
            return count * 2


        def debug():  # pragma: no cover
            return price(1)
    """,
    "shop/migrations/0001_initial.py": """
        class Migration(dict):
            initial = True
    """,
    "tools/__init__.py": """
        def allowed(command):
            return command != "rm"
    """,
    "test_shop.py": """
        import pytest

        from shop import price


        def test_price():
            assert price(2) == 4
            with pytest.raises(ValueError):
                price(20)
    """,
    # As redproof 0.1.0 wrote it for these files.
    NAME: Path(__file__).with_name("baseline-version-1.toml").read_bytes(),
}
KILLED = {"5f1ae9b870", "8792b2a690", "6ad5e82cb7", "c9acca0ad4", "76684da28d", "5003c720d2"}


def judged(project, operators=Operators.ALL, reach_only=False, **options):
    """A run with the verdicts that the suite gives."""
    recipe = Recipe(operators)
    options = Options(project.root, 1, recipe, **options)
    selection = select(
        project.root,
        read_settings(project.root),
        options,
        lambda sources: {source: generate(source, recipe) for source in sources},
    )
    catalogue, results = selection.catalogue, []
    for mutant in (candidate.mutant for candidate in selection.chosen):
        line = catalogue.sources[mutant.path].line(mutant.start)
        verdict = Verdict.KILLED if mutant.id in KILLED else Verdict.SURVIVED
        never = mutant.path.startswith("tools") or line >= 14
        results.append(
            Result(mutant, Verdict.NO_COVERAGE if never and mutant.id not in KILLED else verdict)
        )
    results = waive_uncovered(results, selection.chosen)
    run = Run(catalogue.sources, results, Suite(), reach_only=reach_only, faults=catalogue.faults)
    baseline = Baseline.read(project.root, read_settings(project.root), operators)
    listing = Listing(baseline, project.root, catalogue)
    listing.apply(run)
    if options.update_baseline:
        listing.update(run, [] if reach_only else options.paths or ["."])
        baseline.write(project.root)
    run.notes += listing.remarks(run)
    return run


@pytest.mark.parametrize("operators", [Operators.ALL, Operators.WITH_WORDING])
def test_it_holds_before_and_after_it_is_brought_up_to_date(project, operators):
    run = judged(project.write(FILES), operators)
    assert gate.judge(run).causes == []
    assert "came into scope" in run.notes[0]
    for part in ({"paths": ["tools"]}, {"reach_only": True}):
        judged(project, operators, update_baseline=True, **part)
        assert "version = 1" in (project / NAME).read_text()
    judged(project, operators, update_baseline=True)
    run = judged(project, operators)
    assert (gate.judge(run).causes, run.notes) == ([], [])
    project.write("tools/more.py")
    assert gate.judge(judged(project, operators)).causes == ["2 new mutants never covered"]


def test_it_does_not_excuse_code_that_was_written_after_it(project):
    assert gate.judge(judged(project.write(FILES).commit())).causes == []
    project.write("tools/more.py")
    assert gate.judge(judged(project)).causes == ["2 new mutants never covered"]


def test_it_excuses_nothing_that_it_could_have_listed(project):
    project.write(FILES | {NAME: FILES[NAME].replace(b"ef96a66f27", b"0123456789")})
    assert gate.judge(judged(project)).causes[0] == "1 new mutant survived"
    assert "1 mutant whose code is gone" in judged(project).notes[1]


def test_waivers_of_what_has_no_mutant_any_more_are_no_fault(project):
    ids = ("d9c07c68d2", "0e7d1ce1d2", "412bf931e8", "ef96a66f27", "0123456789")
    waivers = "".join(f"[[tool.redproof.waivers]]\nid = '{id}'\nreason = 'so'\n" for id in ids)
    run = judged(project.write(FILES | {"pyproject.toml": waivers}))
    assert run.faults == ["the waiver for 0123456789 matches no mutant"]


@pytest.mark.thorough
def test_it_holds_in_a_real_run(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-P", "-m", "redproof.runners", "mutate", "--jobs=1"]
    output = subprocess.check_output(command, cwd=project.write(FILES).root, text=True)
    assert "6 killed, 5 survived, 3 never covered, 2 waived" in output
