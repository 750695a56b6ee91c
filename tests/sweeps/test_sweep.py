import asyncio
import sys

import pytest

from redproof.injectors.sweep import NeverFiredError, Point, SweepError, sweep
from redproof.reports.exits import Exit

POINTS = [Point(str(number), f"at byte {number}") for number in range(4)]


def failing(attempt, points=POINTS, **options):
    with pytest.raises(SweepError) as caught:
        sweep("cut", points, attempt, **options)
    return caught.value.report


def odd_ones_fail(point):
    if int(point.key) % 2:
        raise ValueError("odd")


def test_every_point_is_tried_and_the_failing_ones_are_named(request):
    report = failing(odd_ones_fail)
    assert report.points == tuple(POINTS)
    assert [failure.point.key for failure in report.failures] == ["1", "3"]
    line = odd_ones_fail.__code__.co_firstlineno + 2
    assert str(report).startswith(
        f"FAILED at byte 1\n    ValueError: odd\n    at {__file__}:{line}\n"
        f"    replay: REDPROOF_POINT=cut:1 pytest {request.node.nodeid}\n"
    )
    assert str(report).endswith("cut sweep: 4 points, 2 failed")
    assert report.exit_code is Exit.FAILS


def test_the_variable_replays_one_point_of_the_sweep_that_has_it(monkeypatch):
    monkeypatch.setenv("REDPROOF_POINT", "cut:2")
    assert str(sweep("cut", POINTS, odd_ones_fail)) == "cut sweep: 1 point, 0 failed"
    assert len(sweep("other", POINTS, lambda _: None).points) == 4


def test_outside_pytest_the_replay_is_the_programs_own_command(monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    monkeypatch.setattr(sys, "orig_argv", ["python", "my sweep.py"])
    replay = failing(odd_ones_fail, only="3").failures[0].replay
    assert replay == "REDPROOF_POINT=cut:3 python 'my sweep.py'"


def test_no_points_prove_nothing():
    assert failing(odd_ones_fail, []).exit_code is Exit.NO_EVIDENCE
    assert "none of the 4 points has the key '9'" in str(failing(odd_ones_fail, only="9"))


def throwing(error):
    def attempt(_):
        raise error

    return attempt


def test_a_fault_that_never_fired_proves_nothing():
    report = failing(throwing(NeverFiredError("not reached")))
    assert (report.exit_code, len(report.missed), report.failures) == (Exit.NO_EVIDENCE, 4, ())
    assert "NEVER FIRED at byte 0\n    not reached" in str(report)


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda _: False, "returned False"),
        (asyncio.sleep, "never ran"),
        (lambda _: pytest.fail("by pytest"), "by pytest"),
        (lambda _: sys.exit(0), "SystemExit"),
        (throwing(asyncio.CancelledError()), "CancelledError"),
    ],
)
def test_every_way_to_fail_counts(attempt, reason):
    assert [reason in failure.reason for failure in failing(attempt).failures] == [True] * 4


@pytest.mark.parametrize("error", [KeyboardInterrupt, pytest.skip.Exception])
def test_an_interrupt_or_a_skip_ends_the_sweep(error):
    with pytest.raises(error):
        sweep("cut", POINTS, throwing(error()))


def test_a_long_report_still_names_every_point():
    text = str(failing(lambda _: False, [Point(str(n), f"at {n}") for n in range(30)]))
    assert (text.count("FAILED"), text.count("replay:")) == (30, 10)
    assert "FAILED at 29 [29]" in text
