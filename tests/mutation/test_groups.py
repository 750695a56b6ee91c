"""Which survivors are written into the source together."""

from types import SimpleNamespace

from redproof.reports.mutation.model import Source
from redproof.runners.mutation.confirm.groups import grouped
from redproof.runners.mutation.model.calls import Job
from redproof.runners.mutation.model.ways import Way
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.trials.edits import edited


def groups_of(text, tests_by_scope=(), tests=1000):
    source = Source("app.py", text)
    jobs = [Job(candidate, Way.REUSED) for candidate in generate(source, Recipe()).candidates]
    tested = {
        job.candidate.node: dict(tests_by_scope).get(job.candidate.mutant.scope) for job in jobs
    }
    reach = SimpleNamespace(
        tests=range(tests), mark=lambda _, n: n, reaching=lambda n: tested[n] or []
    )
    groups = grouped(jobs, reach, {"app.py": source})
    assert groups == grouped(jobs[::-1], reach, {"app.py": source})
    assert sum(map(len, groups)) == len(jobs)
    for group in groups:
        compile(edited([job.candidate for job in group], {"app.py": source})["app.py"], "", "exec")
    return [[job.candidate.mutant for job in group] for group in groups]


IDLE = "def idle(n):\n" + "".join(f"    w{i} = n + {i}\n" for i in range(100))


def test_the_number_of_runs_follows_the_fullest_line():
    assert len(groups_of(IDLE)) == 3


def test_the_elements_of_a_long_literal_share_a_run():
    assert len(groups_of(f"TABLE = {list(range(500))}\n")) == 2


def test_a_mutant_over_several_lines_shares_a_run_with_none_inside_it():
    groups = groups_of("def f(a):\n    if a:\n        g(1)\n        return g(2)\n")
    assert [len(group) for group in groups if any(m.operator == "guard" for m in group)] == [1]


def test_one_that_a_near_test_executes_is_kept_from_the_one_that_it_could_hide():
    text = f"def price(n):\n    return n * 3\ndef first():\n    return 1\n{IDLE}"
    groups = groups_of(text, {"idle": [4], "price": [5], "first": [6]})
    assert not any({"price", "first"} <= {mutant.scope for mutant in group} for group in groups)


def test_a_small_suite_runs_each_of_a_few_alone():
    assert list(map(len, groups_of("A = 1\nB = 2\n", tests=3))) == [1] * 4
