"""A worker's process: answer the controller's calls until it hangs up, then clean up."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from redproof.reports.exits import RedproofError
from redproof.reports.mutation.model import Route
from redproof.runners.mutation import jobs
from redproof.runners.mutation.worker import processes
from redproof.runners.mutation.worker.homes import claim
from redproof.runners.mutation.worker.judge import Judge
from redproof.runners.mutation.worker.lab import Lab
from redproof.runners.mutation.worker.pytest_process import DismissedError
from redproof.runners.mutation.worker.required import rule_matrix, rule_named
from redproof.runners.mutation.worker.survey import Surveyor
from redproof.runners.mutation.worker.workspace import Workspace


class Worker:
    def __init__(self, controller: int, cleanup: contextlib.ExitStack) -> None:
        self._controller, self._cleanup = controller, cleanup

    def answer(self, call: jobs.Call) -> Iterator[object]:
        match call:
            case jobs.Open():
                home = self._cleanup.enter_context(claim())
                self._cleanup.callback(_end_processes, home)
                yield str(home)
                self._workspace = Workspace(Path(call.project), home)
            case jobs.Load():
                self._lab = Lab(self._workspace, call, self._controller)
                self._cleanup.callback(self._lab.close)
                self._surveyor = Surveyor(self._lab)
            case jobs.Survey():
                yield self._surveyor.survey(call.with_state)
            case jobs.Brief():
                self._lab.brief(call.baseline)
                self._judge = Judge(self._lab, call.baseline)
            case jobs.RunAlone():
                yield from (jobs.Alone(test, self._surveyor.alone(test)) for test in call.tests)
            case jobs.Judge():
                self._judge.auditor.flaky |= call.flaky
                yield from (self._rule(job, call.matrix) for job in call.jobs)

    def _rule(self, job: jobs.Job, matrix: bool) -> jobs.Ruling:
        judge = self._judge
        rule = rule_named if job.candidate.must_fail else rule_matrix if matrix else Judge.rule
        ruling = rule(judge, job)
        note = self._lab.hazards.get(Route.SWAP, "")
        return replace(ruling, flaky=frozenset(judge.auditor.flaky), note=note)


def _end_processes(home: Path) -> None:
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
        worker = Worker(descriptor, cleanup)
        while True:
            try:
                for answer in worker.answer(connection.recv()):
                    connection.send(answer)
                connection.send(None)
            except RedproofError as error:
                connection.send(error)


if __name__ == "__main__":
    main(int(sys.argv[1]))
