"""Sharing work out among workers that answer, wait and die as a script says."""

import os
import threading

import pytest

from redproof.reports.exits import UsageError
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.workers import pool
from redproof.runners.mutation.workers.links import LocalLink, LostError
from redproof.runners.mutation.workers.pool import Pool, Work

PATIENCE = 60


class Link:
    def __init__(self, script):
        self._script, self.heard, self.ended = script, [], False

    def send(self, call):
        self.heard.append(call)
        self._answers = iter([self._script(call)] if isinstance(call, list) else [[]])

    def receive(self):
        return next(self._answers)

    def is_working(self):
        return False

    def hang_up(self):
        pass

    def wait(self):
        self.ended = True


@pytest.fixture
def links():
    made = []
    yield made
    assert all(link.ended for link in made)


def shared(links, scripts, count, cores=None, most=8):
    def connect(script):
        if isinstance(script, Exception):
            raise script
        links.append(link := Link(script))
        return link

    found, cores = {}, cores or len(scripts)
    connectors = [lambda script=script: connect(script) for script in scripts]
    with Pool(connectors, cores, calls.Open("project")) as team:
        team.tell("briefing")
        team.admit(cores)
        team.wait(team.submit(Work(list, found.__setitem__, most), range(1, count + 1)))
        shared.failures = team.failures()
    return found


def negate(batch):
    return [-item for item in batch]


def answers(count, lost=()):
    return {item: None if item in lost else -item for item in range(1, count + 1)}


def test_what_a_worker_leaves_undone_is_given_out_again(links):
    assert shared(links, [lambda batch: negate(batch[:2])], 30) == answers(30)
    assert links[0].heard[2] == [*range(1, 9)]


def test_a_spare_worker_joins_while_another_waits_and_takes_its_work(links, monkeypatch):
    monkeypatch.setattr(pool, "SAMPLES", 2)
    taken, over = [], threading.Event()

    def waits(batch):
        assert over.wait(PATIENCE)
        return negate(batch)

    def spare(batch):
        taken.extend(batch)
        if len(taken) == 3:
            over.set()
        return negate(batch)

    assert shared(links, [waits, spare], 4, cores=1, most=1) == answers(4)
    assert sorted(taken) == [2, 3, 4]
    assert [link.heard[0].number for link in links] == [0, 1]


def test_a_spare_worker_gets_no_more_work_once_the_cores_are_busy(links, monkeypatch):
    monkeypatch.setattr(pool, "SAMPLES", 1)
    monkeypatch.setattr(Link, "is_working", lambda _: bool(taken))
    steer, taken, is_out, has_ended = Pool._steer, [], threading.Event(), threading.Event()

    def steered(team, working):
        steer(team, working)
        if working == 2:
            is_out.set()

    def first(batch):
        assert has_ended.wait(PATIENCE)
        return negate(batch)

    def spare(batch):
        taken.extend(batch)
        assert is_out.wait(PATIENCE)
        monkeypatch.setattr(pool, "SAMPLES", 10**9)
        has_ended.set()
        return negate(batch)

    monkeypatch.setattr(Pool, "_steer", steered)
    assert shared(links, [first, spare], 9, cores=1, most=1) == answers(9)
    assert len(taken) == 1


def test_other_work_is_asked_for_while_the_last_answer_is_slow_to_come(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    asked, found = threading.Event(), {}
    with Pool([lambda: Link(lambda _: [asked.wait(PATIENCE)])], 1, calls.Open("")) as team:
        team.admit(1)
        team.wait(team.submit(Work(list, found.__setitem__), [1]), when_idle=asked.set)
    assert found == {1: True}


def test_an_item_that_kills_two_workers_is_given_up_and_each_new_one_is_briefed(links):
    def dies_at_two(batch):
        if 2 in batch:
            raise LostError
        return negate(batch)

    assert shared(links, [dies_at_two], 12) == answers(12, lost=[2])
    assert [link.heard[1] for link in links] == ["briefing"] * 3


def test_a_worker_that_cannot_start_is_named_and_another_takes_its_place(links):
    assert shared(links, [LostError("no host"), negate], 4, cores=1) == answers(4)
    assert shared.failures == ["no host"]


def test_with_no_worker_there_is_no_answer(links):
    assert shared(links, [LostError("no host")], 2) == answers(2, lost=[1, 2])


def test_a_workers_error_is_raised(links):
    with pytest.raises(UsageError, match="no room"):
        shared(links, [lambda _: UsageError("no room")], 1)


def test_a_worker_that_starts_after_the_end_is_sent_away(links):
    def connect():
        began.set()
        assert ended.wait(PATIENCE)
        links.append(link := Link(negate))
        link.hang_up = hung_up.set
        return link

    began, ended, hung_up = (threading.Event() for _ in range(3))
    with Pool([connect], 1, calls.Open("project")) as team:
        team.prepare(1)
        assert began.wait(PATIENCE)
        (slot,) = team._slots
        assert slot.is_working()
        slot.close()
        ended.set()
    assert hung_up.is_set()


def test_a_local_worker_is_at_work_while_it_starts_and_not_once_it_has_gone(monkeypatch):
    link = LocalLink()
    link.hang_up()
    link.wait()
    assert not link.is_working()
    monkeypatch.setattr(link._process, "pid", os.getpid())
    assert link.is_working()
