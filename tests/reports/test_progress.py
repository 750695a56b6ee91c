"""No phase of a run is silent."""

import io
import os
import threading

import pytest

from redproof.reports.mutation import progress


def test_a_log_gets_a_line_after_a_second_for_each_phase_and_now_and_then():
    now, stream = [0], io.StringIO()
    state = progress.Progress(lambda: now[0])
    lines = progress.Lines(state, stream)

    def at(seconds):
        now[0] = seconds
        lines()

    at(0.5)
    at(1)
    state.begin("Taking reach", "tests")
    state.show("tests", 0, 4)
    state.show("mutants", 9, 9)
    at(2)
    state.advance()
    at(3)
    at(61)
    assert stream.getvalue().splitlines() == [
        "[0:01] Starting",
        "[0:02] Taking reach: 0/4 tests",
        "[1:01] Taking reach: 1/4 tests, 3:00 left",
    ]


def test_a_repeated_pass_is_estimated_by_its_own_pace():
    now = [0]
    state = progress.Progress(lambda: now[0])
    state.begin("Taking reach", "tests")
    state.show("tests", 10, 10)
    now[0] = 600
    state.show("tests", 2, 10)
    assert state.text() == "Taking reach: 2/10 tests"
    now[0] = 620
    state.show("tests", 4, 10)
    assert state.text() == "Taking reach: 4/10 tests, 1:00 left"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_it_is_shown_while_the_run_is_busy_elsewhere(monkeypatch, is_terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

        def write(self, text):
            if "1/2 mutants" in text:
                shown.set()
            return super().write(text)

    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    shown = threading.Event()
    with progress.progress(Stream()) as state:
        state.begin("Searching", "mutants", 2)
        state.advance()
        assert shown.wait(60)
        shown.clear()
        state.begin("Has no total")
        state.begin("Confirming", "mutants", 2)
        state.advance()
        assert shown.wait(60)
