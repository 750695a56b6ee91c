"""A worker's process: answer the controller's calls until it hangs up, then clean up."""

import contextlib
import signal
import sys
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from redproof.reports.exits import RedproofError
from redproof.runners.checkout.copy import Copy
from redproof.runners.checkout.folders import claim
from redproof.runners.mutation.confirm.suite import Suite
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.reach.first_pass import FirstPass
from redproof.runners.mutation.reach.second_look import second_look
from redproof.runners.mutation.search.required import rule_matrix, rule_named
from redproof.runners.mutation.search.search import Search
from redproof.runners.mutation.trials import processes
from redproof.runners.mutation.trials.stack import DismissedError
from redproof.runners.mutation.trials.trials import Trials


class Worker:
    def __init__(self, connection: Connection, cleanup: contextlib.ExitStack) -> None:
        self._connection, self._cleanup = connection, cleanup

    def answer(self, call: calls.Call) -> list[object]:
        """An answer for each item of the call, or for the first few."""
        connection = self._connection
        match call:
            case calls.Open():
                home = self._cleanup.enter_context(claim())
                self._cleanup.callback(_end_processes, home)
                connection.send(str(home))
                self._slot, self._copy = call, Copy(Path(call.project), home, call.instead)
            case calls.Load():
                self._trials = Trials(
                    self._copy, self._slot, call, connection.fileno(), connection.send
                )
                self._cleanup.callback(self._trials.close)
            case calls.FirstPass():
                return [FirstPass(self._trials, call.part).run()]
            case calls.Brief():
                self._trials.brief(call.reach)
                self._search = Search(self._trials)
                self._suite = Suite(self._search)
            case calls.SecondLook():
                return [second_look(self._trials, call)]
            case calls.Audit():
                return [self._search.runs.audit(call.tests)]
            case calls.Search():
                self._search.flaky = call.flaky
                return [*self._search.batch(call.jobs, partial(self._rule, call.matrix))]
            case calls.Confirm():
                self._search.flaky = call.flaky
                return [self._suite.confirm(call.jobs)]
            case calls.Alone():
                self._search.flaky = call.flaky
                return [*self._suite.alone(call.jobs)]
        return []

    def _rule(self, matrix: bool, job: calls.Job) -> calls.Answer:
        if job.candidate.must_fail:
            return rule_named(self._search, job)
        return rule_matrix(self._search, job) if matrix else self._search.rule(job)


def _end_processes(home: Path) -> None:
    processes.spare([])
    processes.end_strays()
    if not psutil.LINUX:
        processes.end_marked(str(home))


def _dismiss(*_: object) -> None:
    raise DismissedError


def main(descriptor: int) -> None:
    processes.adopt_orphans()
    signal.signal(signal.SIGTERM, _dismiss)
    connection = Connection(descriptor)
    with (
        contextlib.suppress(DismissedError, EOFError, ConnectionError),
        contextlib.ExitStack() as cleanup,
    ):
        worker = Worker(connection, cleanup)
        while True:
            try:
                connection.send(worker.answer(connection.recv()))
            except RedproofError as error:
                connection.send(error)


if __name__ == "__main__":
    main(int(sys.argv[1]))
