"""Lead pytest to a stop, wait there for orders, and carry each out in a fork."""

import gc
import os
import sys
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from . import internals, modules, randomness, wire
from .collection import Collection
from .freezegun_patch import speed_up_freezegun
from .runner import Runner

Wrapper = Generator[None, Any, None]


class Driver:
    def __init__(self, launch: wire.Launch, line: wire.Line) -> None:
        self._launch, self._line = launch, line
        self._goal: wire.Advance | None = wire.Advance(wire.START)
        self._collection = Collection()
        self._runner = Runner(launch, line, self._collection)
        self._observer: Any = None
        self._born_at = wire.START
        self.plugins = [self, self._collection, self._runner]

    def wait_at(self, stop: int) -> None:
        """If this is where we were sent, return only in a process that has been given an order."""
        if self._observer:
            self._observer.pass_stop(stop)
        while self._goal and self._goal.stop == stop:
            modules.preload(self._goal.preload, self._launch.root)
            if stop == wire.COLLECTION:  # no sooner, since a conftest may configure it
                speed_up_freezegun(self._launch.root)
            self._serve(stop)

    def _serve(self, stop: int) -> None:
        folder = os.getcwd()
        gc.freeze()  # or each collection in a fork would copy every page
        self._line.send(wire.Ready(modules.loaded(self._launch.targets)))
        while True:
            order = self._line.receive()
            if isinstance(order, wire.Know):
                self._runner.know(order)
            elif not isinstance(order, wire.Advance | wire.Probe | wire.Run):
                if order is not None and stop >= wire.COLLECTION:  # it may hold something outside
                    raise pytest.Session.Failed  # pytest.exit would format a traceback
                os._exit(0)
            elif not getattr(order, "fork", True) or self._fork():
                os.chdir(folder)  # a mutant may have removed it, and the worker made it anew
                self._born_at = stop
                return self._accept(order)

    def _fork(self) -> bool:
        """True in the fork. Its parent returns when it has ended."""
        state = randomness.get_state()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of threads. A control shows if a test misses one
            pid = os.fork()
        if pid:
            self._line.send(wire.Exited(pid, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
            return False
        os.setpgid(0, 0)
        self._line.send(wire.Began(os.getpid()))
        randomness.set_state(state)  # a fork seeds it afresh
        return True

    def _accept(self, order: wire.Advance | wire.Probe | wire.Run) -> None:
        if isinstance(order, wire.Probe):
            from .probes import compile_with_probes

            self._line.send(compile_with_probes(self._launch.targets, order))
            os._exit(0)
        if isinstance(order, wire.Advance):
            self._goal = order
        else:
            self._goal = None
            self._runner.accept(order)
        if self._born_at == wire.START:
            log = os.open(getattr(order, "log", "") or os.devnull, os.O_WRONLY | os.O_TRUNC)
            for descriptor in (1, 2):
                os.dup2(log, descriptor)
            os.close(log)
        if isinstance(order, wire.Run) and order.marks:
            from .observer import Observer

            self._observer = Observer(self._launch, order.marks, self._runner)
            self._observer.pass_stop(wire.START)
            self.plugins.append(self._observer)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        internals.tame_options(early_config.known_args_namespace, self._launch.temp)
        self.wait_at(wire.CONFTESTS)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        dist = getattr(config.option, "dist", "no")
        self._collection.keeps_files_whole = dist not in ("no", "load", "worksteal")
        internals.tame_options(config.option, self._launch.temp)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        self.wait_at(wire.COLLECTION)
        self._runner.narrow(session.config)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        self._collection.index(session.items)
        randomness.fix_hypothesis(session.items)
        if self._launch.worker:
            # Only while tests run: a plugin that saw it sooner would wait for xdist's controller.
            vars(session.config)["workerinput"] = {
                "workerid": self._launch.worker,
                "workercount": int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)),
                "testrunuid": os.environ.get("PYTEST_XDIST_TESTRUNUID"),
                "mainargv": sys.argv,
            }
        if self._goal:
            self._runner.prepare_for_forks(session)
        self.wait_at(wire.TESTS)
        if self._runner.order.plain:
            self._runner.choose_items(session)
        else:
            self._runner.run_short(session)
            if self._born_at >= wire.COLLECTION:
                os._exit(0)
            session.items = []  # the session is our own, and may hold something outside
        yield
        vars(session.config).pop("workerinput", None)
        self._runner.report_end()
