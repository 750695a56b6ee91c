"""A test's clock counts what it computes and sleeps, and not its wait for a core."""

import os
import signal
import threading
from types import SimpleNamespace

import pytest

from redproof.runners.mutation.trials import limits, processes
from redproof.runners.mutation.trials.outcome import Outcome


@pytest.fixture
def machine(monkeypatch):
    state = SimpleNamespace(now=0.0, ran=0.0, queued=0.0, working=True, memory=0, signals=[])

    class Meter:
        seconds = memory = 0

        def sample(self, _, elapsed):
            self.seconds, self.memory = self.seconds + elapsed, state.memory

    fake = SimpleNamespace(
        Meter=Meter,
        strays=list,
        tree=lambda pid: [pid],
        scheduled_seconds=lambda _: (state.ran, state.queued),
        is_working=lambda _: state.working,
        kill=lambda _, number=signal.SIGKILL: state.signals.append(number),
    )
    monkeypatch.setattr(limits, "processes", fake)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: state.now))

    def watch(steps, ran=0.0, queued=0.0, **given):
        outcome = Outcome(begun=1, running=0)
        clock = limits.Clock(limits.Limits(**given), outcome)
        for _ in range(steps):
            clock.check(1)
            state.now, state.ran, state.queued = (
                state.now + 0.125,
                state.ran + ran,
                state.queued + queued,
            )
        return outcome

    state.watch = watch
    return state


@pytest.mark.parametrize(
    ("ran", "queued", "working", "interrupted"),
    [(0.125, 0, True, True), (0, 0, False, True), (0, 0.125, False, False), (0, 0, True, False)],
)
def test_a_test_is_put_aside_only_for_its_own_time(machine, ran, queued, working, interrupted):
    machine.working = working
    outcome = machine.watch(4, ran, queued, patience=lambda _: 0.3)
    assert (outcome.interrupted, machine.signals) == (interrupted, [signal.SIGURG] * interrupted)


def test_so_it_is_for_the_time_of_its_threads_and_children(machine):
    assert not machine.watch(4, patience=lambda _: 0.3).interrupted
    assert machine.watch(6, patience=lambda _: 0.3).interrupted


def test_one_that_ignores_the_interruption_is_ended_but_is_no_runaway(machine):
    outcome = machine.watch(7, 0.125, patience=lambda _: 0.3)
    assert (machine.signals[-1], outcome.trouble.kind) == (signal.SIGKILL, "stalled")


@pytest.mark.parametrize(("memory", "cause"), [(0, "time"), (9, "memory")])
def test_a_runaway_is_ended(machine, memory, cause):
    machine.memory = memory
    outcome = machine.watch(4, seconds=lambda _: 0.3, memory=8)
    assert (machine.signals[0], outcome.trouble.message) == (signal.SIGKILL, cause)


def test_where_the_system_does_not_tell_all_time_counts():
    assert processes.scheduled_seconds(os.getpid())[0] > 0
    assert processes.scheduled_seconds(-1)[1] == 0


def test_a_process_works_if_any_of_its_threads_does():
    threads = [SimpleNamespace(id=threading.get_native_id())]
    asleep = SimpleNamespace(status=lambda: "sleeping", num_threads=lambda: 2, threads=threads.copy)
    assert processes._works(asleep)
    asleep.num_threads = lambda: 1
    assert not processes._works(asleep)


def test_the_clock_is_asked_often_only_while_a_quick_test_runs(machine):
    def pause(test, **given):
        return limits.Clock(limits.Limits(**given), Outcome(running=test)).pause()

    assert [pause(test, patience=lambda _: 0.1) for test in (-1, 0)] == [0.004, 0.025]
    assert pause(0) == 0.1
