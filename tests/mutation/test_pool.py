"""Sharing work out among workers that answer, block and die as a script says."""

import sys
import threading
import time

import pytest

from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.reports.mutation.model import Source, Verdict
from redproof.runners.mutation import baseline, jobs, pool
from redproof.runners.mutation.catalogue import Catalogue
from redproof.runners.mutation.engine import Engine
from redproof.runners.mutation.links import LostError
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.pool import Pool

OPEN, LOAD = jobs.Open("project"), jobs.Load({}, {}, [])
PATIENCE = 60


class Link:
    def __init__(self, script, heard):
        self._script, self._heard = script, heard
        self.ended = False

    def send(self, call):
        self._heard.append(call)
        is_briefing = isinstance(call, jobs.Open | jobs.Load | jobs.Brief)
        self._answers = iter(() if is_briefing else self._script(call))

    def receive(self):
        return next(self._answers, None)

    def hang_up(self):
        pass

    def wait(self):
        self.ended = True


@pytest.fixture
def workers():
    """A pool with a seat for each script, which yields the answers to a call."""
    links = []

    def make(*scripts, spares=0):
        def connect(script):
            if isinstance(script, Exception):
                raise script
            make.heard.append([])
            links.append(Link(script, make.heard[-1]))
            return links[-1]

        made = Pool([lambda script=script: connect(script) for script in scripts], spares)
        made.tell(OPEN)
        return made

    make.heard = []
    yield make
    assert all(link.ended for link in links)


def negate(batch):
    return (-item for item in batch)


def dies(_):
    yield from ()
    raise LostError


def shared(team, count):
    with team:
        return sorted(team.share(range(1, count + 1), tuple))


def answers(count, lost=()):
    return [(item, None if item in lost else -item) for item in range(1, count + 1)]


def until_a_worker_has_nothing_to_take():
    def waits(frame):
        return frame.f_code.co_name == "wait" and frame.f_back.f_code.co_filename == pool.__file__

    deadline = time.monotonic() + PATIENCE
    while not any(map(waits, sys._current_frames().values())):
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_free_worker_takes_over_and_stays_for_what_may_come_back(workers):
    began, taken = threading.Event(), []

    def dies_late(batch):
        if began.is_set():
            return negate(batch)
        began.set()
        until_a_worker_has_nothing_to_take()
        assert sorted(taken) == [2, 3, 4]
        return dies(batch)

    def quick(batch):
        assert began.wait(PATIENCE)
        taken.extend(batch)
        return negate(batch)

    assert shared(workers(dies_late, quick), 4) == answers(4)


def test_a_spare_takes_the_core_and_the_work_of_one_that_blocks(workers):
    done = threading.Event()

    def blocks(batch):
        assert len(batch) > 1
        yield jobs.Waiting()
        assert done.wait(PATIENCE)
        yield -batch[0]

    def spare(batch):
        for item in batch:
            taken.append(item)
            yield -item
        if len(taken) == 11:
            done.set()

    taken = []
    assert shared(workers(blocks, spare, spares=1), 12) == answers(12)


def test_only_the_item_that_kills_its_workers_is_given_up(workers):
    def dies_at_two(batch):
        for item in batch:
            if item == 2:
                raise LostError
            yield -item

    team = workers(dies_at_two)
    team.tell(LOAD)
    assert shared(team, 16) == answers(16, lost=[2])
    assert [calls[:2] for calls in workers.heard] == [[OPEN, LOAD]] * 3


def test_the_work_of_a_worker_that_cannot_start_is_done_by_the_others(workers):
    tries = threading.Semaphore(0)

    class Refusal(LostError):  # noqa: N818
        def __str__(self):
            tries.release()
            return "no route"

    def after_the_refusal(batch):
        assert tries.acquire(timeout=PATIENCE)
        tries.release()
        return negate(batch)

    team = workers(Refusal(), after_the_refusal)
    assert shared(team, 9) == answers(9)
    assert team.failures() == ["no route"]


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        (dies, NoEvidenceError, "no worker could run the suite: it was killed"),
        (LostError("no route"), NoEvidenceError, "no worker could run the suite: no route"),
        (lambda _: [UsageError("its own words")], UsageError, "its own words"),
    ],
)
def test_a_question_with_no_answer_says_why(workers, script, error, message):
    with workers(script) as team, pytest.raises(error, match=message):
        team.ask([jobs.Survey(True)])


def test_a_closed_pool_starts_no_worker(workers):
    with workers(negate) as team:
        pass
    assert list(team.share([1], tuple)) == [(1, None)]
    assert workers.heard == []


def test_verdicts_that_rest_on_a_test_are_withdrawn_when_it_proves_flaky(workers):
    """Test 0 reaches `a` and `b`, test 1 `c` and `d`. Judging `d` shows that test 0 is flaky."""
    text = "".join(f"def {name}():\n    return 1\n" for name in "abcd")
    catalogue, source = Catalogue(), Source("app.py", text)
    catalogue.add(source, generate(source, Recipe()))
    judged = []

    def script(call):
        if isinstance(call, jobs.Survey):
            yield baseline.Baseline(
                None,
                [baseline.TestFacts((f"test_app.py::test_{n}", 0)) for n in range(2)],
                probe_of={site: site for site in range(5)},
                reach={1: [0], 2: [0], 3: [1], 4: [1]},
                static={0},
            )
            return
        for job in call.jobs:
            judged.append(name := job.candidate.mutant.scope)
            if call.flaky:
                yield jobs.Ruling(Verdict.ERROR, flaky=call.flaky)
            elif name == "a":
                yield jobs.Ruling(Verdict.KILLED, killers=(0,))
            else:
                yield jobs.Ruling(Verdict.SURVIVED, flaky=frozenset([0] if name == "d" else []))

    with workers(script) as team:
        engine = Engine(team, catalogue, [], state=True)
        verdicts = {r.mutant.scope: r.verdict for r in engine.judge(catalogue.candidates)}
    assert "".join(judged) == "abcdab"
    assert list(verdicts.values()) == [Verdict.ERROR] * 2 + [Verdict.SURVIVED] * 2
    assert engine.notes() == ["Flaky, so never counted as a kill: test_app.py::test_0."]


def test_mutants_that_may_run_away_are_judged_first(workers):
    text = "def plain():\n    return 1\ndef loops(a):\n    while a:\n        pass\n"
    catalogue, source = Catalogue(), Source("app.py", text)
    catalogue.add(source, generate(source, Recipe()))

    def script(call):
        if isinstance(call, jobs.Survey):
            yield baseline.Baseline(
                None,
                [baseline.TestFacts(("test_app.py::test", 0))],
                probe_of={site: site for site in range(3)},
                reach={1: [0], 2: [0]},
                static={0},
            )
        else:
            yield from (jobs.Ruling(Verdict.SURVIVED) for _ in call.jobs)

    with workers(script) as team:
        results = list(Engine(team, catalogue, [], state=True).judge(catalogue.candidates))
    assert [result.mutant.scope for result in results] == ["loops", "plain"]
