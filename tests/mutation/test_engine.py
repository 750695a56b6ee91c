"""The engine's rules, on a simulated suite whose tests fare as each of these tests says.

The mutants are `f`, `g` and `h` in functions, and `k` at import. Test 0 is alone in its file.
"""

import re
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest

from redproof.reports.exits import NoEvidenceError
from redproof.reports.mutation.model import Source
from redproof.reports.mutation.progress import Progress
from redproof.runners.guest import wire
from redproof.runners.mutation.confirm.suite import Suite
from redproof.runners.mutation.engine import Engine
from redproof.runners.mutation.model import calls, ways
from redproof.runners.mutation.model.reach import Reach, ReachLog
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.named import Named, place_named
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.mutants.tree import Tree
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.search import runs, search
from redproof.runners.mutation.trials.outcome import Outcome
from redproof.runners.mutation.workers.__main__ import Worker
from redproof.runners.mutation.workers.links import LostError
from redproof.runners.mutation.workers.pool import Pool

TEXT = "def f():\n    return 10\ndef g():\n    return 20\ndef h():\n    return 30 + K\nK = 40\n"
SOURCE = Source("app.py", TEXT)
NAMES = {"11": "f", "21": "g", "31": "h", "41": "k"}
MUTANTS = {
    NAMES[c.mutant.replacement]: c
    for c in generate(SOURCE, Recipe()).candidates
    if c.mutant.replacement in NAMES
}
NODES = ["a.py::test_0", "b.py::test_1", "b.py::test_2", "b.py::test_3"]
FAILS, STALLS, SKIPS, CRASHES, EXITS = wire.FAILED, wire.STALLED, wire.SKIPPED, "crashes", "exits"


@dataclass
class Moment:
    """What a test's outcome may depend on."""

    test: int
    mutants: str
    way: str
    worker: int
    before: list
    """The tests that this process has run, each with its mutants."""
    patient: bool


@dataclass
class World:
    fares: object
    reaching: dict = field(default_factory=lambda: {"f": [1, 2], "g": [2, 3], "h": [3]})
    refuses: object = lambda way, mutants, warm: ""
    breaks_import: str = ""
    at_the_end: str = ""
    traced: object = wire.Traced(0, [], [], True)
    kept: bool = False
    seconds: float = 0.001
    pytest: str = "9.0"
    fixtures: tuple = ()
    exclusive: bool = False
    kills_worker: object = lambda call: False
    runs: list = field(default_factory=list)

    def reach_log(self):
        def marks(names):
            return array("i", [MUTANTS[name].node for name in names]).tobytes()

        events = [wire.Collected([(node, 0) for node in NODES], 0, [])]
        events.append(wire.Hits(wire.TESTS, marks("k"), "b.py", [], [], False))
        events += (wire.Shared(1, marks(n), 0.0, s, True, self.exclusive) for n, s in self.fixtures)
        for test in range(len(NODES)):
            hits = marks(name for name, tests in self.reaching.items() if test in tests)
            used = [1] if self.fixtures and test == 1 and not self.exclusive else []
            events.append(wire.Ended(test, self.seconds, hits, False, used, False, b"", []))
        files = {"app.py": (0, array("i", [wire.UNPROBED]) * 30)}
        return ReachLog(
            events,
            files,
            30,
            lines={"app.py": {2: [29], 7: [MUTANTS["k"].node]}},
            pytest_version=self.pytest,
        )


class Trials:
    sources = {"app.py": SOURCE}  # noqa: RUF012
    copy = SimpleNamespace(root=Path("/copy"), project=Path("/project"))
    for_the_user = staticmethod(str)

    def __init__(self, world, worker, reach):
        self.world, self.worker, self.reach, self.kept = world, worker, reach, world.kept
        self.end_reuse()

    def end_reuse(self):
        self.is_reused, self._before = False, []

    def plain(self, files, order, new_process=False):
        self.end_reuse()
        return self._run("alone" if new_process else "plain", files, order, None)

    def short(self, base, files, order, patience=None):
        if order.audit:
            found = self.world.traced
            return Outcome(events=[found._replace(test=t) for t in order.tests] if found else [])
        if not order.stay:
            self.end_reuse()
        way = "reused" if order.stay else "fork" if base.stop == wire.TESTS else "import"
        outcome = self._run(way, files, order, patience)
        self.is_reused = order.stay and bool(outcome.done)
        return outcome

    def _run(self, way, files, order, patience):
        world, text = self.world, files.get("app.py", b"").decode()
        mutants = "".join(NAMES[number] for number in re.findall(r"\d1", text))
        tests = range(len(NODES)) if order.tests is None else order.tests
        world.runs.append((way, mutants, order.tests is None))
        outcome, skipped = Outcome(order.plain, exit_code=0), []
        if why := world.refuses(way, mutants, bool(self._before)):
            return Outcome(refusal=why)
        if set(mutants) & set(world.breaks_import):
            outcome.note(wire.Trouble(FAILS, wire.NO_TEST, "b.py", "ImportError"))
            outcome.exit_code = 2
            return outcome

        def fares(test):
            patient = not patience or patience(test) > 0.1
            result = world.fares(Moment(test, mutants, way, self.worker, self._before, patient))
            self._before = [*self._before, (test, mutants)]
            return FAILS if result is True else result

        for test in tests:
            outcome.begun += 1
            result = fares(test)
            if result in (CRASHES, EXITS) or (result == STALLS and not patience):
                outcome.running, outcome.exit_code = test, 0 if result == EXITS else -9
                outcome.runaway = "time" if result == STALLS else ""
                return outcome
            if result == SKIPS and order.plain:
                skipped.append(test)
            elif result == STALLS or (result and test not in order.excused):
                again = result == FAILS and order.repeat and not fares(test)
                outcome.note(wire.Trouble(result, test, NODES[test], "it failed", again))
                outcome.exit_code = 1
                if len(outcome.troubles) >= order.patience:
                    break
        if set(mutants) & set(world.at_the_end) and not outcome.troubles:
            outcome.exit_code = 1
        else:
            outcome.note(wire.Done(skipped))
        return outcome


class Link(Worker):
    def __init__(self, world):
        self._world, self._connection, self._notes = world, None, []

    def send(self, call):
        self._reply = []
        if self._world.kills_worker(call):
            raise LostError
        match call:
            case calls.Open():
                self._number = call.number
            case calls.FirstPass():
                self._reply, self._notes = [self._world.reach_log()], [calls.Progress(1, 4)]
            case calls.SecondLook():
                self._reply = [ReachLog([])]
            case calls.Brief():
                self._search = search.Search(Trials(self._world, self._number, call.reach))
                self._suite = Suite(self._search)
            case calls.Search() | calls.Audit() | calls.Confirm() | calls.Alone():
                self._reply = self.answer(call)

    def receive(self):
        return self._notes.pop() if self._notes else self._reply

    def hang_up(self):
        pass

    wait = hang_up


@pytest.fixture(autouse=True)
def large_project(monkeypatch):
    monkeypatch.setattr(ways, "IN_ORDER_SECONDS", 0)


def judged(world, names="f", workers=1, must_fail=(), **options):
    """Each mutant's verdict and route, and the test that killed it."""
    world = world if isinstance(world, World) else World(world)
    candidates = [MUTANTS[name] for name in names]
    if must_fail:
        candidates = [place_named(Named("app.py", "10", "11", must_fail), SOURCE, Tree(SOURCE))]
    results = judged.results = {}
    with Pool([lambda: Link(world)] * workers, workers, calls.Open("")) as pool:
        load = calls.Load(Trials.sources, [], None)
        engine = Engine(pool, load, Options(Path(), workers, Recipe(), **options), Progress())
        engine.take_reach()
        engine.judge(candidates, lambda result, _: results.update({result.mutant.id: result}))
        judged.notes, judged.reason = engine.notes(), next(iter(results.values())).reason
    found = (
        (r.verdict.value, r.route.value, *(t[-1] for t in r.killed_by)) for r in results.values()
    )
    return ", ".join(" ".join(each) for each in found)


SURVIVES = "Survived whole suite"


def kills(test, mutant="f"):
    return lambda m: m.test == test and mutant in m.mutants


def test_kills_need_no_new_process_and_survivors_share_a_run_of_the_suite(monkeypatch):
    monkeypatch.setattr("redproof.runners.mutation.confirm.groups.SPARE_TESTS", 0)
    world = World(kills(2))
    assert judged(world, "fghk") == f"Killed swap 2, {SURVIVES}, {SURVIVES}, {SURVIVES}"
    assert [run[:2] for run in world.runs if run[2]] == [("plain", "ghk")]
    assert {way for way, mutants, _ in world.runs if mutants == "f"} == {"reused"}


@pytest.mark.parametrize(
    ("changes", "way"),
    [
        ({"seconds": 1}, "fork"),
        ({"seconds": 1, "fixtures": [("", True)]}, "reused"),
        ({"fixtures": [("f", True)]}, "fork"),
        ({"pytest": "10.0"}, "plain"),
    ],
)
def test_a_mutant_starts_on_the_fastest_way_that_can_be_right(changes, way):
    world = World(kills(2), **changes)
    assert judged(world).startswith("Killed")
    assert {run[0] for run in world.runs} == {way}


def test_where_it_costs_nothing_a_test_kills_only_as_it_would_in_the_suite(monkeypatch):
    monkeypatch.setattr(ways, "IN_ORDER_SECONDS", 1e9)
    assert judged(lambda m: m.mutants and m.test == 2 and not m.before, "fk") == (
        f"{SURVIVES}, {SURVIVES}"
    )


@pytest.mark.parametrize(("needed", "outcome"), [(1, FAILS), (0, FAILS), (1, SKIPS)])
@pytest.mark.parametrize("noticed", [True, False])
def test_a_test_that_needs_an_earlier_one_is_run_after_it(needed, outcome, noticed):
    def fares(m):
        if m.test == 2 and needed not in dict(m.before):
            return outcome
        return m.test == 2 and noticed and bool(m.mutants)

    world = World(fares, {"f": [2], "g": [2], "h": [2]})
    assert judged(world, "fgh") == ", ".join(["Killed swap 2" if noticed else SURVIVES] * 3)


@pytest.mark.parametrize(
    ("works_in", "verdict"),
    [("import plain alone", "Killed fresh import 2"), ("alone", "Killed fresh process 2")],
)
@pytest.mark.parametrize("otherwise", [FAILS, STALLS])
def test_a_test_that_no_fork_can_run_takes_a_plainer_way(works_in, verdict, otherwise):
    def fares(m):
        return m.test == 2 and (bool(m.mutants) if m.way in works_in else otherwise)

    assert judged(fares) == verdict


def test_what_a_mutant_leaves_in_a_reused_fork_kills_no_other():
    def fares(m):
        return any(mutants == "f" for _, mutants in m.before) and m.test == 3

    assert judged(fares, "fg") == f"Killed fresh process 3, {SURVIVES}"


def test_a_mutant_that_acts_only_the_first_time_is_killed():
    assert judged(lambda m: kills(2)(m) and (2, "f") not in m.before) == "Killed swap 2"


def test_a_failure_in_another_order_than_the_suites_is_no_kill():
    assert judged(World(lambda m: m.way == "fork" and bool(m.before), seconds=1)) == SURVIVES


@pytest.mark.parametrize(
    "traced",
    [
        wire.Traced(1, [("/copy/app.py", 1), ("/copy/app.py", 3)], [], True),
        wire.Traced(1, [], [("/copy/app.py", 2), ("/copy/app.py", 7)], True),
        wire.Traced(1, [], [], False),
        None,
    ],
    ids=["a kept result", "a line that the suite does not run", "fails twice", "no audit"],
)
def test_a_kill_that_the_audit_cannot_vouch_for_is_withdrawn(traced):
    world = World(lambda m: m.way == "reused" and m.mutants == "f", traced=traced)
    assert judged(world, "fg") == f"{SURVIVES}, {SURVIVES}"


@pytest.mark.parametrize(("line", "route"), [(2, "swap"), (6, "fresh import")])
def test_a_survivor_on_a_line_that_runs_only_once_is_tried_in_a_new_fork(line, route):
    def fares(m):
        return kills(3, "g")(m) or (m.way != "reused" and kills(2)(m))

    world = World(fares, traced=wire.Traced(3, [], [], True, [("/copy/app.py", line)]))
    assert judged(world, "fg") == f"Killed {route} 2, Killed swap 3"


@pytest.mark.parametrize("seconds", [0.001, 1])
@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (STALLS, STALLS, "Timeout fresh process 1"),
        (STALLS, FAILS, "Killed swap 2"),
        (FAILS, STALLS, "Killed swap 1"),
        (CRASHES, None, "Killed swap 1"),
        (SKIPS, None, SURVIVES),
        (EXITS, None, SURVIVES),
    ],
)
def test_the_verdict_is_the_same_in_any_order_of_tests(first, second, verdict, seconds):
    world = World(lambda m: m.mutants and {1: first, 2: second}.get(m.test), seconds=seconds)
    assert judged(world) == verdict


@pytest.mark.parametrize(
    "earlier",
    [
        lambda m: m.way == "fork" and STALLS,
        lambda m: m.mutants and STALLS,
        lambda m: m.mutants and SKIPS,
    ],
    ids=["hangs in any fork", "hangs with the mutant", "skips with the mutant"],
)
def test_an_earlier_test_does_not_keep_a_later_one_from_running(monkeypatch, earlier):
    monkeypatch.setattr(ways, "IN_ORDER_SECONDS", 1e9)
    world = World(lambda m: earlier(m) if m.test == 0 else kills(2)(m))
    assert judged(world) == "Killed swap 2"
    assert len(world.runs) < 10


def test_a_slow_mutant_that_ends_has_survived():
    assert judged(lambda m: m.mutants and not m.patient and STALLS) == SURVIVES


def test_a_mutant_that_breaks_the_import_is_killed_by_no_test():
    assert judged(World(lambda m: False, breaks_import="k"), "k") == "Killed fresh import"
    assert judged.reason == "breaks the import: ImportError"


def test_a_mutant_that_fails_the_session_at_its_end_is_killed():
    assert judged(World(lambda m: False, at_the_end="k"), "k") == "Killed fresh process"
    assert judged.reason == "pytest ended with status 1 after the last test"


@pytest.mark.parametrize(
    ("refuses", "route"),
    [
        (lambda way, mutants, warm: mutants and not warm and wire.NOT_LOADED, "swap"),
        (lambda way, mutants, warm: way in ("reused", "fork") and "no", "fresh import"),
        (lambda way, mutants, warm: way != "alone" and "no", "fresh process"),
    ],
)
def test_a_way_that_is_refused_gives_place_to_the_next(refuses, route):
    assert judged(World(kills(2), refuses=refuses)) == f"Killed {route} 2"


@pytest.fixture
def one_group(monkeypatch):
    monkeypatch.setattr("redproof.runners.mutation.confirm.groups.SPARE_TESTS", 0)


@pytest.mark.usefixtures("one_group")
def test_survivors_that_make_the_same_tests_skip_share_a_run_with_no_other():
    world = World(lambda m: m.test == 2 and set(m.mutants) & set("fg") and SKIPS)
    assert judged(world, "fgh") == f"{SURVIVES}, {SURVIVES}, {SURVIVES}"
    assert sorted(run[1] for run in world.runs if run[2]) == ["fg", "h"]


@pytest.mark.usefixtures("one_group")
@pytest.mark.parametrize(
    ("fares", "f"),
    [
        (kills(0), "Killed fresh import 0"),
        (lambda m: m.test == 3 and "f" in dict(m.before).get(1, ""), "Killed fresh process 3"),
        (lambda m: m.test == 0 and {"f", "h"} <= set(m.mutants), SURVIVES),
        (lambda m: m.test == 0 and "f" in m.mutants and SKIPS, SURVIVES),
        (lambda m: m.test == 0 and m.way == "plain" and SKIPS, SURVIVES),
    ],
    ids=["another test", "a later test", "only together", "by a skip", "this worker skips"],
)
def test_a_red_group_gives_each_mutant_its_own_verdict(fares, f):
    assert judged(fares, "fgh") == f"{f}, {SURVIVES}, {SURVIVES}"


@pytest.mark.usefixtures("one_group")
@pytest.mark.parametrize(
    ("fails_alone", "route"), [(True, "fresh import"), (False, "fresh process")]
)
def test_a_later_failure_of_a_group_is_blamed_only_if_it_fails_alone(fails_alone, route):
    def fares(m):
        if m.test == 0:
            return "f" in m.mutants and m.way in ("plain", "alone")
        return kills(1, "g")(m) and (fails_alone or (0, m.mutants) in m.before)

    assert judged(fares, "fgh") == f"Killed fresh process 0, Killed {route} 1, {SURVIVES}"


@pytest.mark.usefixtures("one_group")
def test_a_file_that_a_group_breaks_is_blamed_on_its_mutant():
    world = World(lambda m: False, {"g": [2]}, breaks_import="g")

    def breaks_once_the_suite_runs(*_):
        world.breaks_import = "g" * any(is_whole for *_, is_whole in world.runs)

    world.refuses = breaks_once_the_suite_runs
    assert judged(world, "gk") == f"Killed fresh import, {SURVIVES}"


def every(period, test=2, since=0):
    runs = []

    def fares(m):
        runs.extend([m] if m.test == test else [])
        return m.test == test and len(runs) > since and len(runs) % period == 0

    return fares


@pytest.mark.parametrize("changes", [{}, {"seconds": 1}, {"pytest": "10.0"}])
@pytest.mark.parametrize("period", [2, 3])
def test_a_flaky_test_kills_nothing_and_leaves_its_mutants_without_a_verdict(changes, period):
    flaky = every(period)
    found = judged(World(lambda m: flaky(m) or kills(3, "h")(m), **changes), "fgh").split(", ")
    assert [each.split()[0] for each in found] == ["RuntimeError", "RuntimeError", "Killed"]
    assert judged.notes == ["Flaky, so never counted as a kill: b.py::test_2."]


def test_kills_are_withdrawn_when_their_test_turns_red_for_good():
    controls = []

    def fares(m):
        controls.extend([m] if m.test == 2 and not m.mutants else [])
        return m.test == 2 and (bool(m.mutants) or len(controls) > 1)

    found = judged(World(fares, {"f": [2], "g": [2]}, seconds=1), "fg").split(", ")
    assert [each.split()[0] for each in found] == ["RuntimeError", "RuntimeError"]


def test_tests_that_fail_beside_each_other_are_settled_by_one_worker(monkeypatch):
    def fares(m):
        return (m.test == 0 and not settled) or kills(3, "h")(m)

    world, settled = World(fares), []
    monkeypatch.setattr(
        Pool, "narrow", lambda pool, narrow=Pool.narrow: settled.append(narrow(pool))
    )
    assert re.fullmatch("Survived .*, Killed swap 3", judged(world, "fh", workers=2))
    assert judged.notes == []


def test_a_suite_that_stays_red_outside_its_tests_gives_no_verdict():
    world = World(lambda m: False, refuses=lambda way, *_: way in ("plain", "alone") and "no")
    assert judged(world) == judged(world, exact=True) == "RuntimeError not run"


def test_no_confirm_says_so_and_exact_runs_each_alone():
    assert judged(kills(0), confirm=False) == "Survived swap"
    assert judged.reason.startswith("unconfirmed")
    world = World(kills(0), {"f": [1], "g": [1]})
    assert judged(world, "fgh", exact=True) == (
        "Killed fresh process 0, Survived fresh process, NoCoverage fresh process"
    )
    assert {run[0] for run in world.runs} == {"alone"}


def test_the_matrix_has_every_killer_and_waits_for_a_runaway():
    world = World(lambda m: m.mutants == "f" and {1: STALLS, 2: FAILS}.get(m.test))
    assert judged(world, "fg", matrix=True) == f"Killed swap 2 1, {SURVIVES}"
    assert judged(World(kills(0), breaks_import="k"), "k", matrix=True) == "Killed fresh import"


@pytest.mark.parametrize(
    ("world", "verdict", "reason"),
    [
        (World(lambda m: m.mutants and m.test == 2 and bool(m.before)), "Killed", "it failed"),
        (World(kills(1)), "Survived", "b.py::test_2 stayed green"),
        (World(lambda m: m.test == 2), "RuntimeError", "b.py::test_2 could not be run"),
        (World(every(2)), "RuntimeError", "b.py::test_2 is flaky"),
    ],
)
def test_a_named_mutant_counts_only_its_own_test(world, verdict, reason):
    assert judged(world, must_fail=["b.py::test_2"], exact=True).startswith(verdict)
    assert judged.reason == reason


def test_a_long_batch_is_cut_short_and_a_fork_is_not_reused_for_ever(monkeypatch):
    monkeypatch.setattr(search, "BATCH_SECONDS", -1)
    monkeypatch.setattr(runs, "MAX_REUSE", 0)
    world = World(lambda m: m.way == "reused" and len({x for _, x in m.before} - {m.mutants}) > 0)
    assert judged(world, "fg") == f"{SURVIVES}, {SURVIVES}"


@pytest.mark.parametrize(
    ("fatal", "verdict"),
    [(calls.Search, "RuntimeError not run"), (calls.Confirm, "Survived fresh process")],
)
def test_a_mutant_that_kills_its_workers_is_tried_alone_or_has_no_verdict(fatal, verdict):
    world = World(lambda m: False, kills_worker=lambda call: isinstance(call, fatal))
    assert judged(world) == verdict


def test_a_suite_that_kills_its_workers_is_no_evidence():
    world = World(None, kills_worker=lambda call: isinstance(call, calls.FirstPass))
    with pytest.raises(NoEvidenceError, match="Is memory short"):
        judged(world)


def test_a_session_that_holds_an_outside_resource_has_one_worker():
    world = World(lambda m: m.worker > 0, fixtures=[("f", True)], exclusive=True)
    assert judged(world, "fgh", workers=3) == ", ".join([SURVIVES] * 3)
    assert {way for way, mutants, _ in world.runs if mutants == "f"} == {"import", "plain"}


@pytest.mark.parametrize("fixtures", [(), [("f", True)]], ids=["reused", "new fork"])
@pytest.mark.parametrize("test", [1, 2])
def test_a_failure_that_never_comes_again_is_no_kill(fixtures, test):
    failed = []

    def fares(m):
        failed.extend([m] if m.test == test and m.mutants else [])
        return failed[:1] == [m] and len(failed) == 1

    assert judged(World(fares, fixtures=fixtures)) == SURVIVES


def test_a_red_control_takes_back_only_the_kills_of_its_batch():
    world = World(lambda m: m.mutants != "g")
    trials = Trials(world, 0, Reach([world.reach_log()]))
    jobs = [calls.Job(MUTANTS[name], ways.Way.PLAIN) for name in "fg"]
    killed, survivor = Suite(search.Search(trials)).alone(jobs)
    assert (killed, survivor.verdict.value) == (calls.Unsteady(0), "Survived")
    ruling = search.kill(trials, Outcome(True, runaway="time"), survivor.route)
    assert ruling.reason == "ran away in time outside the tests"


@pytest.mark.parametrize(("available", "has_room"), [(1 << 40, True), (1 << 20, False)])
def test_no_spare_worker_joins_when_memory_is_short(monkeypatch, available, has_room):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=available))
    with Pool([lambda: Link(World(None))], 1, calls.Open("")) as pool:
        load = calls.Load(Trials.sources, [], None)
        Engine(pool, load, Options(Path(), 1, Recipe()), Progress()).take_reach()
        assert pool.has_room() is has_room


def test_a_test_is_examined_for_flakiness_only_once():
    world = World(every(2))
    examined = runs.Runs(Trials(world, 0, Reach([world.reach_log()])))
    assert [examined.is_flaky(runs.Setup(ways.Way.FORK), [2]) for _ in range(2)] == [True, False]
