"""A mutated comparison is tried only in the tests that give it a value on which it differs."""

import enum
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from redproof.reports.mutation.model import Source
from redproof.runners.mutation import baseline
from redproof.runners.mutation.catalogue import Catalogue
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.probes import add_probes
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.sites import Sites


def catalogue_of(expression):
    source = Source("app.py", f"def f(x, y):\n    return {expression}\n")
    (catalogue := Catalogue()).add(source, generate(source, Recipe()))
    return source, catalogue


def outcome(text, *values):
    exec(text, names := {})
    try:
        return names["f"](*values)
    except (TypeError, ValueError) as error:
        return repr(error)


def watch(expression, *values):
    """For each watched mutant: whether it was marked, and whether it really differs."""
    source, catalogue = catalogue_of(expression)
    sites = Sites(catalogue, effects=True)
    load, found = sites.load([]), {}
    with tempfile.TemporaryDirectory() as folder:
        (marks := Path(folder, "marks")).write_bytes(bytes(100))
        text, _ = add_probes(source, load.sites["app.py"], str(marks), load.compared.get("app.py"))
        usual = outcome(source.text, *values)
        assert outcome(text, *values) == usual
        for candidate in (each for each in catalogue.candidates if each.comparison):
            differs = outcome(candidate.mutant.apply(source.text), *values) != usual
            marked = bool(marks.read_bytes()[sites.job(candidate).site])
            found[candidate.comparison.mutated] = marked, differs
    return found


@pytest.mark.parametrize(
    ("expression", "watched"),
    [
        ("x < 5", {"a <= 5", "a < 6"}),
        ("-1 >= len(x)", {"-1 > a", "+1 >= a", "-2 >= a"}),
        ("x > y[0]", {"a >= b"}),
        ("1 <= x < 3", {"1 < a < 3", "2 <= a < 3", "1 <= a <= 3", "1 <= a < 4"}),
        ("x not in [1, (2,)]", {"a not in [2, (2,)]", "a not in [1, (3,)]"}),
        ("x == 'A'", {"a == 'XXAXX'", "a == 'a'"}),
        ("x is True", set()),
        ("x == y", set()),
        ("0 < x < y", set()),
        ("0 < 1 < x", set()),
        ("x in (1, y)", set()),
        ("[*x] if x < y else y", {"a <= b"}),
    ],
)
def test_which_mutants_are_watched(expression, watched):
    candidates = catalogue_of(expression)[1].candidates
    assert {each.comparison.mutated for each in candidates if each.comparison} == watched


VALUES = st.integers(0, 4) | st.sampled_from([None, True, 2.0, "a", "A", b"a", bytearray(b"a")])
COMPARISONS = "x < 2", "x >= y", "1 <= x < 3", "x in {1, 'a'}", "'a' in x", "f'{x != 2}'"


@seed(0)
@settings(max_examples=150, database=None, deadline=None)
@given(st.sampled_from(COMPARISONS), VALUES, VALUES)
def test_a_mutant_that_differs_is_marked(expression, x, y):
    found = watch(expression, x, y)
    assert found
    assert [code for code, (marked, differs) in found.items() if differs and not marked] == []


def test_a_mutant_that_gives_the_same_answer_is_not_marked():
    assert watch("x < 5", 4, 0) == {"a <= 5": (False, False), "a < 6": (False, False)}
    assert watch("x < y", "a", "b") == {"a <= b": (False, False)}


@pytest.mark.parametrize("value", [enum.IntEnum("Level", "LOW").LOW, [1], None])
def test_a_value_that_could_run_code_or_raise_counts_as_differing(value):
    assert [marked for marked, _ in watch("x < 5", value, 0).values()] == [True, True]


def test_a_test_whose_values_may_change_counts_wherever_it_reaches():
    _, catalogue = catalogue_of("x < y")
    sites = Sites(catalogue, effects=True)
    (candidate,) = (each for each in catalogue.candidates if each.comparison)
    tests = [baseline.TestFacts((f"test_{n}", 0), by_chance=n in (1, 4)) for n in range(5)]
    run, effect = sites.of(candidate), sites.job(candidate).site
    reach = {run: [0, 1, 2, 3], effect: [3]}
    known = baseline.Baseline(None, tests, probe_of={run: run, effect: effect}, reach=reach)
    sites.complete(known)
    assert known.reaching(effect) == [1, 3]


def test_such_a_survivor_is_covered_and_says_what_no_test_tried(small):
    small.mutate()
    (survivor,) = (mutant for mutant in small.mutants() if mutant.status == "Survived")
    assert survivor.covered_by == {"test_app.py::test_fits"}
    assert survivor.reason.startswith("no test gives the comparison a value")
