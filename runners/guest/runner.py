"""Run the tests that an order names, and report each that goes wrong."""

import os
import signal
import threading
from collections.abc import Generator, Sequence
from itertools import zip_longest
from typing import Any

import pytest

from . import internals, randomness, wire
from .collection import Collection
from .freezegun_patch import speed_up_freezegun
from .modules import Targets
from .swap import LiveFunctions
from .tracing import Trace

INTERRUPT = signal.SIGURG
"""The worker's sign to give the running test up. A process that does not expect it ignores it."""


class Stalled(BaseException):
    pass


class Runner:
    def __init__(self, launch: wire.Launch, line: wire.Line, collection: Collection) -> None:
        self._launch, self._line, self.collection = launch, line, collection
        self._position = wire.Position(launch.position)
        self._exit, self._getpid = os._exit, os.getpid
        self._sending = threading.RLock()  # a test's threads open files too
        self._known = wire.Know([], set(), [])
        self._targets = Targets(launch.targets)
        self._functions: LiveFunctions | None = None
        self._skipped: list[int] = []
        self._pid = self._begun = self._failures = 0
        self._last = wire.NO_TEST
        self._message = ""
        self._in_test = self._stalled = self.is_skipped = self._failed = self._stayed = False
        self.order = wire.Run()

    def know(self, known: wire.Know) -> None:
        states, last = [], b""
        for state in known.random_states:
            states.append(last := state or last)
        self._known = known._replace(random_states=states)
        self.collection.know(known.keys)

    def accept(self, order: wire.Run) -> None:
        self.order, self._pid, self._begun = order, self._getpid(), 0

    def send(self, event: tuple[Any, ...]) -> None:
        if self._getpid() == self._pid:  # not from a test's own fork
            with self._sending:
                self._line.send(event)

    def narrow(self, config: pytest.Config) -> None:
        if self.order.tests and not self.order.plain:
            self.collection.want((self._known.keys[test] for test in self.order.tests), config)

    def choose_items(self, session: pytest.Session) -> None:
        """For pytest's own loop."""
        if self.order.tests is not None:
            session.items = self._items(self.order.tests)
        session.items = self.collection.part_of(session.items, *self.order.part)

    def report_end(self) -> None:
        if self.order.plain:
            self.send(wire.Done(self._skipped))

    def prepare_for_forks(self, session: pytest.Session) -> None:
        """Do once what each fork would do."""
        self._cut_overhead(session)
        self._functions = LiveFunctions(self._launch.targets)
        for item in session.items:
            _ = item.location, item.ihook  # both are cached

    def _cut_overhead(self, session: pytest.Session) -> None:
        internals.cut_overhead(session)
        speed_up_freezegun(self._launch.root)
        signal.signal(INTERRUPT, self._give_up)

    def _give_up(self, *_: object) -> None:
        if self._in_test:
            self._stalled = True
            raise Stalled

    def run_short(self, session: pytest.Session) -> None:
        """Carry out the order, and those that follow it if we are to stay."""
        if not self._functions:
            self._cut_overhead(session)
        internals.empty_capture(session.config)
        while True:
            order = self.order
            assert order.tests is not None
            items = self._items(order.tests)
            is_sound = not order.renew or internals.tear_down(session, session)
            if order.audit:
                all(map(self._audit, items))  # what a failed test leaves would mislead the next
            elif why := self._swap():
                self.send(wire.Refused(why))
            else:
                is_sound &= self._run_until_trouble(items)
            if order.renew:
                is_sound &= internals.tear_down(session, session)
            if not (order.stay and is_sound and self._functions):
                internals.tear_down(session, None)
                return self.send(wire.Done())
            self._functions.undo()
            self.send(wire.Done(stayed=True))
            if not isinstance(order := self._line.receive(), wire.Run):
                internals.tear_down(session, None)
                return None
            self.accept(order)
            self._stayed = True

    def _items(self, tests: Sequence[int]) -> list[pytest.Item]:
        for test in set(tests).difference(self.collection.items):
            self.send(wire.Refused(f"{self._known.keys[test][0]} was not collected"))
            self._exit(0)
        return [self.collection.items[test] for test in tests]

    def _swap(self) -> str:
        if not (self.order.swap and self._functions):
            return ""
        why = self._functions.apply(wire.Swap._make(self.order.swap))
        # A fork that does not stay may import it from the disk, where the mutant is too.
        return "" if why == wire.NOT_LOADED and not self.order.stay else why

    def _run_until_trouble(self, items: list[pytest.Item]) -> bool:
        """False if the process should not be used again."""
        order = self.order
        for item, following in zip_longest(items, items[1:]):
            if not internals.tear_down(item.session, item):
                return False
            kind, message = self._run(item, following or item.parent), self._message
            test = self.collection.index_of(item)
            if kind == wire.STALLED or (kind and test not in order.excused):
                trouble = wire.Trouble(kind, test, item.nodeid, message)
                if order.repeat and kind == wire.FAILED and internals.tear_down(item.session, item):
                    trouble = self._repeat(item, trouble)
                self.send(trouble)
                break
        return True

    def _repeat(self, item: pytest.Item, trouble: wire.Trouble) -> wire.Trouble:
        self._begun -= 1
        with (trace := Trace(self._targets, limited=True)).running():
            kind = self._run(item, item.parent)
        is_whole = trace.is_whole and kind == wire.FAILED
        return trouble._replace(passed_again=not kind, calls=[*trace.calls], has_all_calls=is_whole)

    def _run(self, item: pytest.Item, following: object) -> str:
        """How it went wrong, or ""."""
        self._stalled = False
        internals.run_test(item, following)
        if self._getpid() != self._pid:
            self._exit(0)
        if self._stalled or self._failed:
            return wire.STALLED if self._stalled else wire.FAILED
        is_unusual = self.is_skipped and self._last not in self._known.skipped
        return wire.SKIPPED if is_unusual else ""

    def _audit(self, item: pytest.Item) -> bool:
        first, second = (Trace(self._targets, with_lines=True) for _ in range(2))
        passed = True
        for trace in (first, second):
            internals.tear_down(item.session, item.session)
            with trace.running():
                passed &= not self._run(item, item.parent)
        uneven = [*(first.calls - second.calls), *(second.calls - first.calls)]
        test, once = self.collection.index_of(item), list(first.lines - second.lines)
        self.send(wire.Traced(test, uneven, list(first.lines), passed, once))
        return passed

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        order, session, test = self.order, item.session, self.collection.index_of(item)
        self._begun += 1
        self._position.set(self._begun, test)
        randomness.begin_test(wire.function_of(item.nodeid))
        if order.tests is not None and (self._stayed or test != self._last + 1):
            randomness.unpack_state(self._known.random_states[test])
        if not order.log:
            internals.shorten_failures(item)
        before, self._last = session.testsfailed, test
        self._message, self.is_skipped, self._in_test = "", False, True
        outcome = yield
        self._in_test = False
        if outcome.excinfo:  # pytest is ending, in this test
            return
        self._position.set(self._begun, wire.NO_TEST)
        # Not by the reports: a plugin that runs a test again takes its failure back.
        self._failed = session.testsfailed > before
        if self.is_skipped:
            self._skipped.append(test)
        if not order.plain or test in order.excused:
            session.testsfailed = before
        elif self._failed:
            self.send(wire.Trouble(wire.FAILED, test, item.nodeid, self._message))
            self._failures += 1
            if self._failures == order.patience:
                session.shouldfail = "a test failed"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and type(report) is pytest.TestReport and not hasattr(report, "wasxfail"):
            self.is_skipped = True
        elif report.failed and not self._message:
            self._message = _message(report)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if self._pid and not self.order.log:
            internals.shorten_failures(collector)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.send(wire.Trouble(wire.FAILED, wire.NO_TEST, report.nodeid, _message(report)))


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = (crash.message.splitlines()[:1] if crash else str(report.longrepr).splitlines()) or [""]
    errors = [line[1:] for line in lines if line.startswith("E ")]
    return (errors or lines)[-1].strip()[: internals.MAX_MESSAGE]
