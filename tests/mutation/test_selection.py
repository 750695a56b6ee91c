"""Which mutants a run is about, and where named ones lie."""

import re
import subprocess
import sys

import pytest

from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.scope.selection import select
from redproof.runners.mutation.session import run_gate
from redproof.runners.mutation.settings import read_settings

NAMED = """
[[tool.redproof.named]]
file = "{}"
find = "{}"
replace = "0"
tests = ["test_app.py::{}"]
"""


def selected(project, **options):
    return select(
        project.root,
        read_settings(project.root),
        Options(project.scratch, 1, Recipe(), **options),
        lambda sources: {source: generate(source, Recipe()) for source in sources},
    )


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({}, {"named_only": True}, "the settings name no mutant"),
        ({"app.py": "A = 1  # pragma: no mutate"}, {}, "every mutant is waived"),
        ({"app.py": "import os"}, {}, "no operator applies to app.py"),
        ({"more/test_more.py": "A = 1"}, {"paths": ["more"]}, "hold only tests"),
    ],
)
def test_nothing_to_mutate_is_no_evidence(small, files, options, cause):
    with pytest.raises(NoEvidenceError, match=cause):
        selected(small.write(files), **options)


def test_only_takes_known_ids(small):
    last = selected(small).chosen[-1]
    assert selected(small, only=[last.mutant.id]).chosen == [last]
    with pytest.raises(UsageError, match="there is no mutant gone"):
        selected(small, only=[last.mutant.id, "gone"])


def test_a_named_mutant_whose_file_is_missing_is_a_fault_and_hides_no_other(small):
    entries = NAMED.format("gone.py", "a", "test") + NAMED.format("app.py", "2", "test")
    selection = selected(small.write({"pyproject.toml": entries}), named_only=True)
    (fault,) = selection.catalogue.faults
    assert re.fullmatch(r"named mutant named-[0-9a-f]{6}: gone\.py is missing", fault)
    assert [candidate.mutant.scope for candidate in selection.chosen] == ["double"]


def test_a_file_of_named_mutants_gives_those_under_the_runs_paths(small):
    entries = "".join(NAMED.format(file, "2", "test") for file in ("app.py", "more.py", "gone.py"))
    small.write({"more.py": "A = 2", "pyproject.toml": "tool.redproof.named_file = 'named.toml'"})
    small.write({"named.toml": "version = 1" + entries.replace("tool.redproof.", "")})
    selection = selected(small, named_only=True, paths=["more.py"])
    assert [candidate.mutant.path for candidate in selection.chosen] == ["more.py"]
    assert ["gone.py is missing" in fault for fault in selection.catalogue.faults] == [True]


GENERATOR = """
import os, signal
from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Source
from redproof.runners.mutation.scope import catalogue

def crash(source, recipe):
    os.kill(os.getpid(), signal.SIGKILL)

def outlive(source, recipe):
    os.kill(os.getppid(), signal.SIGKILL)
    signal.pause()

for parser in (crash, outlive):
    catalogue.load_generator = lambda: parser
    try:
        catalogue.generate_all([Source("app.py", "")], None, 1)
    except UsageError as error:
        print(error, flush=True)
"""


def test_a_parser_that_crashes_is_named_and_none_outlives_the_run():
    """The output ends only when the last process that holds it has."""
    done = subprocess.run([sys.executable, "-c", GENERATOR], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout.count(b"the parser crashed")) == (-9, 1)


def test_the_first_baseline_is_not_made_from_a_part(small, monkeypatch):
    monkeypatch.chdir(small.root)
    options = Options(small.scratch, 1, Recipe(), since="main", update_baseline=True)
    with pytest.raises(UsageError, match="must be made by a whole run"):
        run_gate(small.root, read_settings(small.root), options)
