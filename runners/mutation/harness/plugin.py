"""Drive one pytest process: stop where forks are wanted, then run what a request names."""

import os
import threading
from collections.abc import Generator
from itertools import repeat, zip_longest
from os import _exit, getpid
from typing import Any

import pytest

from . import forks, internals, overhead, wire
from .collection import Collection
from .files import listing
from .freezes import speed_up_freezegun
from .loops import watch_for_endless_loops
from .recorder import Recorder
from .state import State, random_state
from .steps import Steps
from .swap import LiveFunctions

Wrapper = Generator[None, Any, Any]
_OFF_COURSE = "the imports take another course"


class Harness:
    def __init__(self, launch: wire.Launch, requests: int, outlet: wire.Outlet) -> None:
        self._launch, self._requests, self._outlet = launch, requests, outlet
        self._pid = getpid()
        self._sending = threading.RLock()  # a test's threads open files too
        self.recorder = Recorder(launch, self.send) if launch.marks else None
        self.request = wire.Request()
        self._first_loaded = wire.START
        self._first_random_state = random_state()
        self._descriptors = forks.open_descriptors()
        self._files = self._list_files()
        self._state: State | None = None
        self._functions: LiveFunctions | None = None
        self._checkpoints: set[pytest.Item] = set()
        self._advance: wire.Advance | None = None
        self._steps, self._collection = Steps(launch), Collection()
        self.plugins = [self, self._collection, *filter(None, [self.recorder])]
        self._failed = self._skipped = False

    def send(self, *events: wire.Event) -> None:
        if getpid() == self._pid:  # not from a test's own fork
            with self._sending:
                self._outlet.send(*events)

    def begin(self) -> None:
        overhead.rewrite_without_collecting()
        watch_for_endless_loops(self._launch.root + os.sep, lambda: self.send(wire.Endless()))
        if self._launch.fork_at == wire.NOWHERE:
            request = wire.receive(self._requests)
            assert isinstance(request, wire.Request)
            self._accept(request)
            self.send(wire.Began(self._pid))
            if self.recorder and request.tests is None:
                self._steps.watch(self.recorder.take_step)
        self._pass(wire.START)

    def _pass(self, point: int) -> None:
        if self.recorder and not self.recorder.anything_loaded():
            self._first_loaded = point
        if self.recorder and self.request.survey and point == wire.COLLECTION:
            self.recorder.report_outside()
        if self.recorder and point == wire.CONFTESTS:
            self.recorder.new_libraries()  # pytest must be the one to import its plugins
        if point == self._launch.fork_at:
            forks.preload(self._launch)
            speed_up_freezegun(self._launch.root, fill_cache=True)
            self._serve(seeded=random_state() != self._first_random_state)

    def _serve(self, seeded: bool, hazard: str = "") -> None:
        hazard = hazard or forks.hazard(self._descriptors)
        if not hazard and self._list_files() != self._files:
            hazard = "files are written at import"
        order = forks.serve(self._requests, self._outlet, hazard, seeded)
        self._pid = getpid()
        if isinstance(order, wire.Advance):
            self._advance, self._files = order, self._list_files()
            self._steps.watch(self._stop_at_stage)
        else:
            self._accept(order)

    def _accept(self, request: wire.Request) -> None:
        self.request = request
        self._collection.want(request.tests or ())

    def _stop_at_stage(self, steps: list[str]) -> None:
        if (advance := self._advance) and len(steps) == len(advance.steps):
            self._advance, self._functions = None, LiveFunctions([advance.file])
            self._steps.watch(None)
            as_foreseen = (
                steps == advance.steps
                and (advance.loaded or not self._functions.has(advance.file))
                and not self._steps.is_running(advance.file)
            )
            seeded = random_state() != self._first_random_state
            self._serve(seeded, "" if as_foreseen else _OFF_COURSE)
            self._swap()

    def _list_files(self) -> object:
        if self._launch.fork_at == wire.NOWHERE:
            return None
        return listing(self._launch.root), sorted(os.listdir(self._launch.temp))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        internals.tame_options(early_config.known_args_namespace, self._launch.temp)
        self._pass(wire.CONFTESTS)
        return (yield)

    @pytest.hookimpl(specname="pytest_load_initial_conftests", tryfirst=True)
    def pytest_capture_has_started(self) -> None:
        self._descriptors = forks.open_descriptors()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        self._collection.keeps_files_whole = internals.keeps_files_whole(config.option)
        internals.tame_options(config.option, self._launch.temp)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        self._pass(wire.COLLECTION)
        if not self.request.survey:
            overhead.shorten_failures(session.config)
        self._collection.begin(session.config)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if self.recorder:
            self.recorder.collecting = collector.nodeid.partition("::")[0]
        if isinstance(collector, pytest.File):
            self._steps.take(str(collector.path))
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if self.recorder and self.request.survey:
            self.recorder.report_outside()
        if report.failed:
            self.send(wire.Failed(report.nodeid, _message(report), collecting=True))
            if not self.request.survey:
                _exit(1)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        if self._advance:
            self._serve(False, _OFF_COURSE)
        self._steps.watch(None)
        if self.recorder:
            self.recorder.collecting = ""
        self._collection.index(session.items)
        if self._launch.fork_at == wire.TESTS:
            # It may have been started before the baseline was known, so it is told again.
            if hazard := forks.hazard(self._descriptors):
                self.send(wire.Ready(hazard))  # and let go of what it holds
            launch = None if hazard else wire.receive(self._requests)
            if not isinstance(launch, wire.Launch):
                _exit(0)
            self._launch = launch
        seeded = random_state() == self._launch.random_state
        if self._launch.fork_at == wire.TESTS:
            self._warm_up(session, seeded)
            self._serve(seeded)
        else:
            internals.tame_hypothesis(session.items)
        speed_up_freezegun(self._launch.root)
        if self.request.survey and self.request.tests is None:
            self._report_collection(session.config)
        else:
            internals.empty_capture(session.config)
            if self._launch.fork_at != wire.TESTS:
                overhead.cut_overhead(session)
        self._prepare(session, seeded)
        while self.request.stay:
            self._run_and_stay(session)
            self._prepare(session, seeded)
        result = yield
        if not self.request.finish:
            _exit(0)
        return result

    def _prepare(self, session: pytest.Session, seeded: bool) -> None:
        request = self.request
        if self._launch.fork_at == wire.TESTS:
            self._swap()
        if request.tests is not None:
            session.items = [self._find(key) for key in request.tests]
        elif request.part != wire.WHOLE:
            session.items = self._collection.part_of(session.items, *request.part)
        if request.checkpoints is not None:
            marks = zip(session.items, request.checkpoints or repeat(True), strict=False)
            self._checkpoints = {item for item, mark in marks if mark}
            self._state = self._state or State(self._launch, seeded)

    def _swap(self) -> None:
        swap, functions = self.request.swap, self._functions
        if swap and functions and not functions.apply(wire.Swap._make(swap)):
            self._refuse("the function cannot be swapped")

    def _run_and_stay(self, session: pytest.Session) -> None:
        assert self._state is not None
        reusable = True
        for item, following in zip_longest(session.items, session.items[1:]):
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            reusable &= internals.make_runnable_again(item)
            if self._failed:
                reusable &= internals.tear_down(session)
                break
        if self._functions:
            self._functions.undo()
        # A kill is followed by its control, after which one digest does for both.
        is_kill = self._failed and self.request.swap and item is session.items[0]
        if not reusable or (not is_kill and self._state.digest()):
            _exit(int(self._failed))
        self.send(wire.Exited(int(self._failed), stayed=True))
        request = wire.receive(self._requests)
        if not isinstance(request, wire.Request):
            _exit(0)
        self.request = request

    def _warm_up(self, session: pytest.Session, seeded: bool) -> None:
        forks.preload(self._launch)
        internals.tame_hypothesis(session.items)
        overhead.cut_overhead(session)
        speed_up_freezegun(self._launch.root, fill_cache=True)
        for item in session.items:
            _ = item.location, item.ihook  # both are cached
        if not self.recorder:
            self._functions = LiveFunctions(self._launch.targets)
        self._state = State(self._launch, seeded)

    def _find(self, key: wire.TestKey) -> pytest.Item:
        item = self._collection.find(key)
        if item is None:
            self._refuse(f"{key[0]} was not collected")
        assert item is not None
        return item

    def _refuse(self, why: str) -> None:
        self.send(wire.Refused(why))
        _exit(0)

    def _report_collection(self, config: pytest.Config) -> None:
        recorder = self.recorder
        self.send(
            wire.Collected(
                self._collection.deselected,
                self._collection.skipped_files,
                self._first_loaded,
                list(recorder.new_libraries()) if recorder else [],
                forks.compiled_patterns(),
                random_state(),
                bool(recorder and recorder.exclusive),
                internals.can_fail_at_the_end(config),
            )
        )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._failed = self._skipped = False
        self._session = item.session
        self._counts = not self.request.only_last or item is item.session.items[-1]
        if self.recorder:
            self.recorder.start_test()
        self.send(wire.Started(self._collection.key_of(item)))
        result = yield
        if self._failed and not self.request.survey:
            if self.request.stay:
                return result
            _exit(1)
        ended = self.recorder.end_test(item) if self.recorder else wire.Ended()
        digest = self._state.digest() if self._state and item in self._checkpoints else ""
        self.send(ended._replace(digest=digest, skipped=self._skipped))
        return result

    def pytest_runtest_logstart(self) -> None:
        if not self.request.survey:
            overhead.skip_comparison_report()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and type(report) is pytest.TestReport and not hasattr(report, "wasxfail"):
            self._skipped = True
        elif report.failed and self._counts and not self._failed:
            self._failed = True
            self.send(wire.Failed(report.nodeid, _message(report)))
            if not (self.request.survey or self.request.stay):
                # pytest now tears every fixture down, which may free things outside the copy.
                self._session.shouldfail = "a test failed"


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = (crash.message.splitlines()[:1] if crash else str(report.longrepr).splitlines()) or [""]
    errors = [line[1:] for line in lines if line.startswith("E ")]
    return (errors or lines)[-1].strip()[: internals.MAX_MESSAGE]
