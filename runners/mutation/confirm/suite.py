"""Run the whole suite on a group of survivors, or on one mutant alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_

from redproof.reports.mutation.model import Route, Verdict
from redproof.reports.wording import count
from redproof.runners.guest import wire
from redproof.runners.mutation.model.calls import Answer, Job, Redo, Ruling, Split, Unsteady
from redproof.runners.mutation.model.ways import IN_ORDER_TESTS, Way
from redproof.runners.mutation.search.runs import Patience, Setup, Variant
from redproof.runners.mutation.search.search import Search, kill
from redproof.runners.mutation.trials.edits import edited
from redproof.runners.mutation.trials.halving import halves, smallest_red
from redproof.runners.mutation.trials.outcome import REFUSED, RUNAWAY, Outcome

FAILURES = 20
"""A group's run goes on after a failure, so that one run shows several of its faults."""


class Suite:
    def __init__(self, search: Search) -> None:
        self._search, self._trials, self._reach = search, search.trials, search.reach
        self._skipped = {index for index, test in enumerate(self._reach.tests) if test.skipped}
        self._is_sound = False
        self._repeated: set[int] = set()

    def confirm(self, jobs: list[Job]) -> Split:
        """Green, with the skips that each has alone: all survive. If not, what to try instead."""
        if self._passes_what_changed(jobs):
            return _survived(jobs, "confirmed before, and now by the tests that changed")
        outcome = self._run(jobs, FAILURES)
        if self._is_usual(outcome, jobs) or (outcome.passed and len(jobs) == 1):
            others = f"with {count(len(jobs) - 1, 'other')}" if len(jobs) > 1 else "alone"
            return _survived(jobs, f"confirmed {others}")
        if split := self._blame(jobs, outcome):
            return split
        if not self._is_sound:
            control = self._run([], 1)
            if not control.passed:
                return Split([], [(job, _unsteady(control)) for job in jobs])
            # Another worker than the first may skip other tests.
            self._is_sound, self._skipped = True, set(control.done.skipped if control.done else ())
            if self._is_usual(outcome, jobs):
                return Split([jobs])
        return Split(list(halves(jobs))) if len(jobs) > 1 else Split([], [(jobs[0], Redo(None))])

    def alone(self, jobs: Sequence[Job]) -> list[Answer]:
        """Each in a new process. A control after them all does for their kills."""
        answers = [self._alone(job) for job in jobs]
        kills = [a for a in answers if isinstance(a, Ruling) and not _has_survived(a)]
        if kills and not (control := self._control(kills)).passed:
            return [a if _has_survived(a) else _unsteady(control) for a in answers]
        return answers

    def _passes_what_changed(self, jobs: list[Job]) -> bool:
        """For survivors that the whole suite has confirmed in an earlier run."""
        reach, unchanged = self._reach, reduce(and_, (job.passed for job in jobs))
        tests = [test for test in range(len(reach.tests)) if not unchanged >> test & 1]
        if not (unchanged and tests) or len(reach.tests) < IN_ORDER_TESTS or reach.minds_text:
            return False
        order = wire.Run(tests, plain=True, excused=self._search.flaky)
        return self._is_usual(self._trials.plain(self._files(jobs), order), jobs, tests)

    def _control(self, kills: list[Ruling]) -> Outcome:
        """As far as the last killer is enough, unless the suite must end in order to pass.

        A test that ran away has only to show that it ends.
        """
        if all(kill.killers for kill in kills):
            killers = sorted({kill.killers[0] for kill in kills})
            all_ran_away = all(kill.verdict is Verdict.TIMEOUT for kill in kills)
            tests = killers if all_ran_away else list(range(killers[-1] + 1))
            order = wire.Run(tests, plain=True, excused=self._search.flaky)
            if (outcome := self._trials.plain({}, order, new_process=True)).passed:
                return outcome
        return self._run([], 1, new_process=True)

    def _alone(self, job: Job) -> Answer:
        outcome = self._run([job], 1, new_process=True)
        trouble = outcome.trouble
        # A flaky test shows here or in the control.
        if trouble and trouble.kind != RUNAWAY and trouble.test not in self._repeated:
            outcome = self._run([job], 1, new_process=True)
            if outcome.passed or trouble.kind == REFUSED:
                return Unsteady(trouble.test if trouble.test >= 0 else None)
            self._repeated.add(trouble.test)
        if outcome.passed:
            return Ruling(Verdict.SURVIVED, "confirmed alone", route=Route.PROCESS)
        return kill(self._trials, outcome, Route.PROCESS)

    def _run(self, jobs: Iterable[Job], patience: int, new_process: bool = False) -> Outcome:
        order = wire.Run(plain=True, excused=self._search.flaky, patience=patience)
        return self._trials.plain(self._files(jobs), order, new_process)

    def _files(self, jobs: Iterable[Job]) -> dict[str, bytes]:
        return edited((job.candidate for job in jobs), self._trials.sources)

    def _is_usual(self, outcome: Outcome, jobs: list[Job], tests: Sequence[int] = ()) -> bool:
        tests = tests or range(len(self._reach.tests))
        is_whole = outcome.begun == len(tests) and outcome.running < 0
        skipped = set(outcome.done.skipped) if outcome.done else None
        usual = (self._skipped | jobs[0].skips).intersection(tests)
        return outcome.passed and is_whole and skipped == usual

    def _blame(self, jobs: list[Job], outcome: Outcome) -> Split | None:
        """Halve the group on the failed tests alone, if they fail alone, which is much quicker."""
        search, reach = self._search, self._reach
        skipped = set(outcome.done.skipped if outcome.done else ()) - self._skipped - jobs[0].skips
        tests = [*sorted(outcome.failed), *sorted(skipped)[:FAILURES]]
        for trouble in outcome.troubles:
            tests += search.order.files.get(trouble.node, [])[:1]  # it could not be collected
        stop = min(reach.untouched_until[job.candidate.mutant.path] for job in jobs)
        way = Way.PLAIN if any(job.way >= Way.PLAIN for job in jobs) else Way.IMPORT
        setup, rest, split = Setup(way, stop), jobs, Split([])

        def trouble_of(some: list[Job], tests: list[int]) -> wire.Trouble | None:
            variant = Variant(self._files(some))
            return search.runs.run(setup, variant, tests, Patience.CONTROL).trouble

        def is_red(some: list[Job]) -> bool:
            return bool(trouble_of(some, [test]))

        tests = [*dict.fromkeys(tests)] or [0]
        while rest and tests and (first := trouble_of(rest, tests)):
            place = tests.index(first.test) if first.test in tests else 0
            test, tests = tests[place], tests[place + 1 :]
            if (not place or is_red(rest)) and search.runs.control(setup, [test]):
                for found in smallest_red(rest, is_red):
                    moved = self._set_apart(found, test, way, split)
                    rest = [job for job in rest if not any(job is other for other in moved)]
        if len(rest) == len(jobs):
            return None
        return Split([part for part in (rest, *split.parts) if part], split.answers)

    def _set_apart(self, red: list[Job], test: int, way: Way, split: Split) -> list[Job]:
        """Those that leave the group: half of a set that is red only together, or a single one."""
        if len(red) > 1:
            split.parts.append(halves(red)[1])
            return split.parts[-1]
        search = self._search
        (answer,) = search.batch([replace(red[0], way=way)], lambda j: search.among(j, [test]))
        if isinstance(answer, Ruling) and answer.skips - red[0].skips:
            split.parts.append([replace(red[0], skips=red[0].skips | answer.skips)])
        else:
            split.answers.append((red[0], Redo(None) if _has_survived(answer) else answer))
        return red


def _survived(jobs: list[Job], reason: str) -> Split:
    return Split([], [(job, Ruling(Verdict.SURVIVED, reason, route=Route.SUITE)) for job in jobs])


def _has_survived(answer: Answer) -> bool:
    return isinstance(answer, Ruling) and answer.verdict is Verdict.SURVIVED


def _unsteady(control: Outcome) -> Unsteady:
    return Unsteady(min(control.failed, default=None))
