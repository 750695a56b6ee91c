"""The baseline follows its code, forgives nothing new, and takes in new paths."""

import pytest

from redproof.reports.exits import UsageError
from redproof.reports.mutation import gate
from redproof.reports.mutation.model import Result, Run, Suite, Verdict
from redproof.runners.mutation.incremental.baseline import DEFAULT, Baseline, Listing
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import Operators, Recipe
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.scope.selection import select
from redproof.runners.mutation.settings import read_settings

OLD = "def old(n):\n    '''Size.'''\n    return 'big' if abs(n) > 1000 else 'small'\n"
TESTED = OLD.replace("old", "tested")


def judged(project, *paths, update=False, missed=Verdict.NO_COVERAGE, survivors=True):
    """The tests kill the mutants of functions whose names say so, and no others."""
    root, settings = project.root, read_settings(project.root)
    options = Options(root, 1, Recipe(), paths=list(paths))
    catalogue = select(
        root, settings, options, lambda s: {e: generate(e, Recipe()) for e in s}
    ).catalogue
    mutants = [candidate.mutant for candidate in catalogue.candidates]
    results = [Result(m, Verdict.KILLED if "tested" in m.scope else missed) for m in mutants]
    run = Run(catalogue.sources, results, Suite())
    baseline = Baseline.read(root, settings, Operators.ALL) or Baseline(DEFAULT, "all", survivors)
    listing = project.listing = Listing(baseline, root, catalogue)
    listing.apply(run)
    if update:
        listing.update(run, paths or ["."])
        baseline.write(root)
        listing.apply(run)
    run.notes += listing.remarks(run)
    return run


def holds(*arguments, **options):
    return not gate.judge(judged(*arguments, **options)).causes


@pytest.fixture
def adopted(project):
    assert holds(project.write({"app.py": TESTED + OLD, "test_app.py": ""}), update=True)
    return project


@pytest.mark.parametrize(
    "files",
    [
        {
            "app.py": TESTED
            + OLD.replace("'", '"').replace("return ", "return (\n").replace('l"', 'l")')
        },
        {"app.py": TESTED + OLD.replace("(n)", "(count)")},
        {"app.py": TESTED + OLD.replace("old(n)", "size(m)").replace("(n)", "(m)")},
        {"app.py": TESTED, "more.py": "class A:\n def size(self, n):\n  " + OLD.split("\n")[2]},
    ],
    ids=["formatted", "variable", "function", "method"],
)
def test_it_follows_its_code(adopted, files):
    assert (holds(adopted.write(files)), judged(adopted).notes) == (True, [])
    assert holds(adopted, update=True)
    assert holds(adopted)


@pytest.mark.parametrize(
    "files",
    [
        {"more.py": OLD},
        {"app.py": OLD.replace("old", "one") + OLD.replace("old", "two")},
        {"app.py": OLD.replace("1000", "999")},
        {"app.py": OLD.replace("abs", "len")},
    ],
    ids=["copied", "renamed and copied", "another value", "another built-in"],
)
def test_a_copy_or_an_edit_is_new_debt(adopted, files):
    assert not holds(adopted.write(files))
    assert not holds(adopted, update=True)


def test_a_run_on_one_file_lends_it_no_entry_of_another(adopted):
    assert not holds(adopted.write({"more.py": OLD}), "more.py")


def test_those_that_could_claim_one_entry_are_rivals(adopted):
    first = judged(adopted.write({"app.py": TESTED + OLD.replace("old", "new")})).results[0].mutant
    assert len(adopted.listing.rivals({first.id}) - {first.id}) >= 1


def test_an_improvement_is_reported_and_fails_nothing(adopted):
    run = judged(adopted, missed=Verdict.SURVIVED)
    assert (gate.judge(run).causes, "now do better" in run.notes[0]) == ([], True)
    assert holds(adopted, missed=Verdict.SURVIVED, update=True)
    assert not holds(adopted)
    run = judged(adopted.write({"app.py": "def tested():\n    return 1\n"}))
    assert (gate.judge(run).causes, "whose code is gone" in run.notes[0]) == ([], True)
    judged(adopted, update=True)
    assert adopted.listing.baseline.entries == {}


def test_a_list_with_no_survivors_lets_any_pass(project):
    judged(project.write({"app.py": OLD, "test_app.py": ""}), update=True, survivors=False)
    assert holds(project, update=True, missed=Verdict.SURVIVED)
    assert holds(project, missed=Verdict.SURVIVED)
    assert not holds(project)


def test_new_paths_are_taken_in_and_old_ones_are_forgiven_nothing(project):
    project.write({"one/app.py": TESTED, "two.py": OLD, "test_app.py": ""})
    assert holds(project, "one", update=True)
    assert holds(project, "two.py", update=True)
    assert not holds(project.write({"one/new.py": "A = 1"}), update=True)


def test_the_command_writes_it_and_misses_one_that_is_named(small):
    small.write({"old.py": OLD, "pyproject.toml": "tool.redproof.baseline = 'known.toml'"})
    assert "known.toml, which is missing" in small.mutate(exit=2)
    assert "must be made by a whole run" in small.mutate("--update-baseline", "--shard=1/2", exit=2)
    assert "known.toml now lists" in small.mutate("--update-baseline", "--reach-only")
    file = small.root / "known.toml"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert "Listed in the baseline" in small.mutate("--reach-only")
    small.edit("old.py", "old", "renamed")
    small.mutate("--reach-only", "--shard=1/2")
    assert "was made with `--operators all`" in small.mutate("--operators=mutmut", exit=2)


@pytest.mark.parametrize("text", ["killed", "", "survived 1"])
def test_trouble_with_its_file_is_named(project, text):
    project.write({DEFAULT: f'version = 1\n[files."app.py"]\na = "{text}"'})
    with pytest.raises(UsageError, match=r'app\.py: a: write "uncovered" or "survived"'):
        Baseline.read(project.root, read_settings(project.root), Operators.ALL)
    with pytest.raises(UsageError, match=r"cannot write .*: No such file"):
        Baseline(DEFAULT, "all", True).write(project.root / "gone")
