"""Verdicts on suites that behave as a script says, with no process started."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from types import SimpleNamespace

import pytest

from redproof.reports.mutation.model import Route, Source, Verdict
from redproof.runners.mutation import baseline as facts
from redproof.runners.mutation.harness import wire
from redproof.runners.mutation.harness.state import UNKNOWN
from redproof.runners.mutation.jobs import Job, Stage
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.worker.judge import Judge
from redproof.runners.mutation.worker.planner import Planner
from redproof.runners.mutation.worker.pytest_process import Trial
from redproof.runners.mutation.worker.required import rule_matrix, rule_named
from redproof.runners.mutation.worker.scout import Scout

SOURCE = Source("app.py", "def one():\n    return 1\n")
SITE = 0
KILLED, SURVIVED, ERROR = Verdict.KILLED, Verdict.SURVIVED, Verdict.ERROR


class Fate(Enum):
    """Of a test that does not simply pass (False) or fail (True)."""

    LEAVES_STATE = auto()
    LEAVES_A_CHILD = auto()
    RUNS_AWAY = auto()
    ENDS_PYTEST = auto()
    KILLS_THE_SERVER = auto()
    IS_REFUSED = auto()


@dataclass(frozen=True)
class Run:
    test: int | None
    """None is collection."""
    mutated: bool
    route: Route
    stage: Stage | None
    scout: bool
    before: tuple[int, ...]
    turn: int
    """How often this test has begun, with this time."""


class Lab:
    load, workspace = SimpleNamespace(sources={"app.py": SOURCE}), SimpleNamespace(root=Path("/p"))

    def __init__(self, tests, script, collecting, seconds):
        self._tests, self._script, self._collecting = tests, script, collecting
        self._seconds = seconds
        self.turns = Counter()

    def offers(self, route, variant=None):
        return True

    def run(self, route, variant, tests, *, only_last=False, stay=False, stage=None, **_):
        tests = range(len(self._tests)) if tests is None else tests
        mutated = bool(variant.swap if route is Route.SWAP else variant.files)
        trial = Trial(exit_code=0, seconds=self._seconds, stayed=stay)
        for place, index in enumerate((None, *tests)):
            self.turns[index] += 1
            before = tuple(tests[: max(place - 1, 0)])
            run = Run(index, mutated, route, stage, stay, before, self.turns[index])
            fate = self._collecting(run) if index is None else self._script(run)
            if fate is Fate.IS_REFUSED:
                return Trial(exit_code=0, refusal="refused")
            if index is not None:
                trial.note(wire.Started(self._tests[index].key))
            if fate is True and not (only_last and 0 < place < len(tests)):
                trial.note(wire.Failed("", "failed in /p/app.py", collecting=index is None))
                return replace(trial, exit_code=1)
            if fate is Fate.KILLS_THE_SERVER:
                return replace(trial, exit_code=None, lost=True, stayed=False)
            if fate in (Fate.RUNS_AWAY, Fate.ENDS_PYTEST):
                runaway = "time" if fate is Fate.RUNS_AWAY else ""
                return replace(trial, exit_code=-9, runaway=runaway, stayed=False)
            if index is not None:
                digest = {Fate.LEAVES_STATE: "state", Fate.LEAVES_A_CHILD: UNKNOWN}.get(fate, "")
                trial.note(wire.Ended(digest))
                trial.stayed &= not digest
        return trial


def suite(count, reaching=None, each=(), **known):
    """`each` holds the facts of single tests."""
    tests = [
        facts.TestFacts((f"test_app.py::test_{index}", 0), **dict(each).get(index, {}))
        for index in range(count)
    ]
    reaching = range(count) if reaching is None else reaching
    known = {"probe_of": {SITE: SITE}, "reach": {SITE: list(reaching)} if reaching else {}} | known
    return facts.Baseline(SimpleNamespace(end_matters=False), tests, **known)


def job(must_fail=(), **more):
    (candidate,) = generate(SOURCE, Recipe()).candidates
    return Job(replace(candidate, must_fail=must_fail), SITE, **more)


def judge_of(baseline, script, collecting=lambda _: False, seconds=1000):
    """Trials that are so long leave no time for audits beyond those that are due."""
    return Judge(Lab(baseline.tests, script, collecting, seconds), baseline)


def ruling_of(judge, rule=Judge.rule, **options):
    return rule(judge, judge.open(job(**options)))


def never(_):
    return False


def kills(test):
    return lambda run: run.mutated and run.test == test


def after_state(then):
    """Test 0 alone reaches the mutant, which makes it leave state behind."""
    return lambda run: (run.mutated and Fate.LEAVES_STATE) if run.test == 0 else then(run)


WRITER = {0: {"writes": True}}
CASES = {
    "no test notices": (suite(5), never, SURVIVED, (), Route.SWAP),
    "a late test kills": (suite(5), kills(4), KILLED, (4,), Route.SWAP),
    "a test fails only after another that passes": (
        suite(2),
        lambda run: run.mutated and run.before == (0,),
        KILLED,
        (1,),
        Route.SUITE,
    ),
    "the mutant acts by chance": (
        suite(1),
        lambda run: run.mutated and run.turn != 2,
        KILLED,
        (0,),
        Route.SWAP,
    ),
    "a test fails once and never again": (
        suite(1),
        lambda run: run.turn == 1,
        SURVIVED,
        (),
        Route.SUITE,
    ),
    "a test that does not reach it fails once": (
        suite(2, [0]),
        after_state(lambda run: run.turn == 1),
        SURVIVED,
        (),
        Route.SUITE,
    ),
    "a test that does not reach it sees what it left": (
        suite(2, [0]),
        after_state(lambda run: run.mutated and 0 in run.before),
        KILLED,
        (1,),
        Route.SUITE,
    ),
    "it leaves what the original leaves": (
        suite(2, [0], WRITER),
        lambda run: Fate.LEAVES_STATE,
        SURVIVED,
        (),
        Route.SWAP,
    ),
    "what it leaves cannot be compared": (
        suite(2, [0], WRITER),
        lambda run: Fate.LEAVES_A_CHILD,
        SURVIVED,
        (),
        Route.SUITE,
    ),
    "it leaves what the original leaves, but sooner": (
        suite(3, [0, 2], {2: {"writes": True}}),
        lambda run: (
            run.mutated and 0 in run.before
            if run.test == 1
            else (run.test == 0) == run.mutated and Fate.LEAVES_STATE
        ),
        KILLED,
        (1,),
        Route.SUITE,
    ),
    "the killer needs an earlier test": (
        suite(2, each=WRITER),
        lambda run: run.test == 1 and (run.mutated or not run.before),
        KILLED,
        (1,),
        Route.SWAP,
    ),
    "a test fails in every fork": (
        suite(1),
        lambda run: run.route is not Route.PROCESS,
        SURVIVED,
        (),
        Route.PROCESS,
    ),
    "a test has come to fail always": (suite(1), lambda run: True, ERROR, (), Route.PROCESS),
    "the swap is refused": (
        suite(1),
        lambda run: Fate.IS_REFUSED if run.route is Route.SWAP else run.mutated,
        KILLED,
        (0,),
        Route.IMPORT,
    ),
    "the server of its forks dies": (
        suite(1),
        lambda run: run.route is not Route.PROCESS and Fate.KILLS_THE_SERVER,
        SURVIVED,
        (),
        Route.PROCESS,
    ),
    "no test can notice": (suite(1, []), kills(0), SURVIVED, (), Route.SWAP),
    "a reader of its text passes": (
        suite(1, [], readers={"app.py": {0}}),
        never,
        SURVIVED,
        (),
        Route.SWAP,
    ),
    "a test of unknown reach kills": (suite(2, [], blind={1}), kills(1), KILLED, (1,), Route.SWAP),
    "it runs at import": (suite(2, [], static={SITE}), kills(1), KILLED, (1,), Route.IMPORT),
    "it runs at import, where tests leave state": (
        suite(2, [], WRITER, static={SITE}),
        never,
        SURVIVED,
        (),
        Route.IMPORT,
    ),
    "its tests need a flaky one": (
        suite(2, [1], WRITER, flaky={0}),
        kills(1),
        KILLED,
        (1,),
        Route.SUITE,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name):
    baseline, script, *expected = CASES[name]
    judge = judge_of(baseline, script)
    ruling = ruling_of(judge)
    assert [ruling.verdict, ruling.killers, ruling.route] == expected
    assert judge.auditor.flaky == baseline.flaky


@pytest.mark.parametrize(
    ("fate", "in_a_test", "verdict", "reason"),
    [
        (True, True, KILLED, "failed in app.py"),
        (True, False, KILLED, "breaks the import: failed in app.py"),
        (Fate.ENDS_PYTEST, True, KILLED, "pytest ended with status -9 during the test"),
        (Fate.ENDS_PYTEST, False, KILLED, "breaks the import"),
        (Fate.RUNS_AWAY, True, Verdict.TIMEOUT, "ran away in time in test_app.py::test_0"),
        (Fate.RUNS_AWAY, False, Verdict.TIMEOUT, "ran away in time outside the tests"),
    ],
)
def test_a_kill_says_how(fate, in_a_test, verdict, reason):
    scripts = [lambda run: run.mutated and fate, never]
    judge = judge_of(suite(1, static={SITE}), *(scripts if in_a_test else scripts[::-1]))
    ruling = ruling_of(judge)
    assert (ruling.verdict, ruling.reason) == (verdict, reason)


@pytest.mark.parametrize(("flaky", "verdict"), [({0}, ERROR), ({1}, SURVIVED)])
def test_a_flaky_test_may_give_a_comparison_other_values_next_time(flaky, verdict):
    baseline = suite(2, [], probe_of={SITE: SITE, 1: 1}, reach={1: [0]}, flaky=flaky)
    assert ruling_of(judge_of(baseline, never), compared_at=1).verdict is verdict


def test_a_stage_that_is_refused_gives_way_to_a_fork_from_the_start():
    judge = judge_of(suite(1, static={SITE}), kills(0), lambda run: run.stage and Fate.IS_REFUSED)
    ruling = ruling_of(judge, stage=Stage(1, "app.py"))
    assert (ruling.verdict, ruling.route) == (KILLED, Route.IMPORT)


@pytest.mark.parametrize("turns", [range(1, 99, 2), range(1, 99, 3), range(1, 99, 7), (1, 2, 3)])
def test_a_test_that_fails_at_times_kills_nothing(turns):
    judge = judge_of(suite(2), lambda run: run.test == 0 and run.turn in turns)
    ruling = ruling_of(judge)
    assert (ruling.verdict, judge.auditor.flaky) == (ERROR, {0})
    assert ruling.reason == "no sound test kills it, and test_app.py::test_0 is flaky"


@pytest.mark.parametrize(("seconds", "audited"), [(0, True), (1000, False)])
def test_later_kills_are_audited_while_that_is_cheap(seconds, audited):
    judge = judge_of(suite(1), kills(0), seconds=seconds)
    assert ruling_of(judge).verdict is KILLED
    judge.lab.turns.clear()
    assert ruling_of(judge).verdict is KILLED
    assert (judge.lab.turns[0] > 1) == audited


def test_a_large_project_gets_no_free_audits():
    baseline = suite(1, probe_of=dict.fromkeys(range(1000), SITE))
    judge = judge_of(baseline, kills(0), seconds=0.4)
    ruling_of(judge)
    judge.lab.turns.clear()
    assert (ruling_of(judge).verdict, judge.lab.turns[0]) == (KILLED, 1)


@pytest.mark.parametrize(
    ("script", "verdict", "reason"),
    [
        (kills(1), KILLED, "failed in app.py"),
        (kills(0), SURVIVED, "test_app.py::test_1 stayed green"),
        (lambda run: run.test == 1 and (run.mutated or not run.before), KILLED, "failed in app.py"),
        (lambda run: run.test == 1 and run.turn % 2 == 1, ERROR, "test_app.py::test_1 is flaky"),
        (lambda run: run.test == 1, ERROR, "test_app.py::test_1 could not be run on its own"),
    ],
)
def test_a_named_mutant_is_caught_only_by_a_sound_failure_of_its_own_test(script, verdict, reason):
    ruling = ruling_of(judge_of(suite(2), script), rule_named, must_fail=("test_app.py::test_1",))
    assert (ruling.verdict, ruling.reason) == (verdict, reason)


def test_the_matrix_leaves_out_a_flaky_killer():
    judge = judge_of(suite(4), lambda run: run.turn % 2 == 1 if run.test == 2 else kills(0)(run))
    assert ruling_of(judge, rule_matrix).killers == (0,)
    assert judge.auditor.flaky == {2}


SCOUTS = {
    "the first test kills": (kills(0), (0,), set()),
    "a later test kills": (kills(2), (2,), set()),
    "none kills": (never, None, set()),
    "one stalls, and the next kills": (
        lambda run: run.mutated and (Fate.RUNS_AWAY if run.test == 0 else run.test == 1),
        (1,),
        set(),
    ),
    "one fails only after another": (lambda run: run.before == (0,), None, set()),
    "one ends pytest": (lambda run: Fate.ENDS_PYTEST, None, set()),
    "the control is not clean": (lambda run: run.mutated or Fate.LEAVES_STATE, None, set()),
    "one fails in a used fork": (lambda run: run.scout, None, set()),
    "one kills only in a used fork": (lambda run: run.scout and run.mutated, None, set()),
    "one fails every other time": (lambda run: run.turn % 2 == 1, None, {0}),
}


@pytest.mark.parametrize("name", SCOUTS)
def test_a_scout_reports_only_kills_that_a_new_fork_would_make(name):
    script, killers, flaky = SCOUTS[name]
    judge = judge_of(suite(3), script)
    rulings = Scout(judge).hunt([judge.open(job()) for _ in range(2)][: 1 + bool(killers)])
    assert {ruling and ruling.killers for ruling in rulings} == {killers}
    assert judge.auditor.flaky == flaky


def test_tests_that_take_a_rare_branch_after_the_site_come_first():
    baseline = suite(4, probe_of={SITE: SITE, 1: 1}, reach={SITE: [0, 1, 2, 3], 1: [2]})
    assert Planner(baseline).likeliest_first(job(nearby=(1,)), range(4)) == [2, 0, 1, 3]


def test_later_tests_that_share_a_fixture_run_too():
    shares = {index: {"shares": frozenset({7}), "seconds": 10} for index in (0, 1, 3)}
    assert Planner(suite(4, each=shares)).in_suite_order({1}) == [1, 3]


@pytest.mark.parametrize(("dependent", "tried"), [(False, [2]), (True, [0, 2])])
def test_a_quick_test_is_tried_before_slow_ones_that_must_keep_their_order(dependent, tried):
    each = {0: {"writes": True, "seconds": 1}, 1: {"seconds": 1000}, 2: {"dependent": dependent}}
    baseline = suite(3, [1, 2], each, probe_of=dict.fromkeys(range(1000), SITE))
    assert [list(guess) for guess in Planner(baseline).guesses([1, 2], range(3), False)] == [tried]
    judge = judge_of(baseline, kills(2))
    assert (ruling_of(judge).killers, judge.lab.turns[1]) == ((2,), 0)


@pytest.mark.parametrize(
    ("seconds", "smallest"), [(0.0, [{0: None, 1: 2, 4: 3}]), (1.0, [{0: 2, 4: 3}])]
)
def test_one_test_stands_for_all_that_fill_the_same_cache(seconds, smallest):
    first, later = (
        {"writes_alone": True, "seconds": 0.1},
        {"writes_alone": True, "seconds": seconds},
    )
    planner = Planner(suite(5, each={0: first, 1: later, 4: {"writes": True}}))
    found = planner.writers_among([0, 1, 2, 4], [False, False, True, True], left={2})
    assert (found[:1], found[-1]) == (smallest, {0: None, 1: 2, 4: 3})


def test_a_suite_that_is_known_to_fail_in_forks_is_not_tried_there_again():
    judge = judge_of(suite(1), lambda run: run.route is not Route.PROCESS)
    ruling_of(judge)
    first = judge.lab.turns[0]
    judge.lab.turns.clear()
    ruling = ruling_of(judge)
    assert (ruling.verdict, ruling.route) == (SURVIVED, Route.PROCESS)
    assert judge.lab.turns[0] < first


@pytest.mark.parametrize(("seconds", "files"), [(0, 1), (1000, 2)])
def test_a_slower_suite_has_more_files_tried_before_it_for_code_that_runs_at_import(seconds, files):
    tests = [facts.TestFacts((f"test_{n}.py::test", 0), seconds=0) for n in range(3)]
    tests.append(facts.TestFacts(("test_other.py::test", 0), seconds=seconds))
    known = {"static": {SITE}, "importers": {SITE: [test.file for test in tests[:3]]}}
    baseline = facts.Baseline(None, tests, probe_of={SITE: SITE}, seconds=1, **known)
    planner = Planner(baseline)
    assert list(planner.guesses_at_import(job(), set())) == [[index] for index in range(files)]
    planner.learn(job(), [0], killer=2)
    assert next(planner.guesses_at_import(job(), set())) == [2]
