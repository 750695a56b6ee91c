"""Try one mutant's tests until one kills it.

A failure is a kill only if the same run passes with no mutant. In a reused fork that control
follows at once. Otherwise one control, after them all, does for the kills of a batch.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from redproof.reports.mutation.model import Route, Verdict
from redproof.runners.guest import wire
from redproof.runners.mutation.calls import Answer, Footprint, Job, Redo, Ruling, Unsteady
from redproof.runners.mutation.search.edits import edited, swap_for
from redproof.runners.mutation.search.ladder import Rung, effect_of
from redproof.runners.mutation.search.order import Order
from redproof.runners.mutation.search.ways import Patience, Variant, Way, Ways
from redproof.runners.mutation.workers.outcome import REFUSED, RUNAWAY, Outcome
from redproof.runners.mutation.workers.trials import Trials

BATCH_SECONDS, OWING_FACTOR = 0.7, 6
"""A batch is cut short, so that idle workers can take the rest. Later if it owes a control."""
FIRST_FILE_TESTS = 60
_HASTY = Patience.SHORT, Patience.AFTER_A_STALL
Control = tuple[Way, tuple[int, ...], frozenset[int]]


@dataclass
class _Case:
    job: Job
    variant: Variant
    queue: list[int]
    rung: Rung
    patience: Patience
    excused: frozenset[int]
    passed: list[int] = field(default_factory=list)
    stalled: list[int] = field(default_factory=list)
    skipped: set[int] = field(default_factory=set)
    trials: int = 0
    suspect: int | None = None
    """A test that failed once in a reused fork, and then passed."""


class Search:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.reach = trials, trials.reach
        self.ways, self.order = Ways(trials), Order(self.reach, self._text_of)
        self.flaky: frozenset[int] = frozenset()
        self._unfit: set[tuple[Way, int]] = set()
        """Tests that do not pass in a way, with no mutant."""
        self._strikes: Counter[int] = Counter()
        self._owed: list[Control] = []

    def batch(self, jobs: Sequence[Job], rule: Callable[[Job], Answer]) -> list[Answer]:
        answers, owed, began = list[Answer](), list[list[Control]](), time.monotonic()
        for job in jobs:
            self._owed = []
            answers.append(rule(job))
            owed.append(self._owed)
            self.ways.rest()
            if time.monotonic() - began > BATCH_SECONDS * (OWING_FACTOR if any(owed) else 1):
                break
        for control in dict.fromkeys(control for some in owed for control in some):
            way, tests, excused = control
            if not self.ways.control(way, tests, excused=excused):
                for place in (place for place, some in enumerate(owed) if control in some):
                    answers[place] = self._has_turned(way, tests) or Redo(jobs[place].rung)
        return answers

    def rule(self, job: Job) -> Answer:
        tests = self.order.witnesses(job.candidate)
        if job.killer is not None:
            tests = [*dict.fromkeys([job.killer, *tests])]
        if job.rung is Rung.IMPORT_AFTER_ALL:
            tests = list(range(len(self.reach.tests)))
        return self.among(job, tests)

    def among(self, job: Job, tests: list[int], only: bool = False) -> Answer:
        """With `only`, no other test's failure counts, and a runaway gets its full time here."""
        candidate, trials = job.candidate, self.trials
        source = trials.sources[candidate.mutant.path]
        variant = Variant(
            edited([candidate], trials.sources),
            swap_for(candidate, source, trials.copy.root) if job.rung.swaps else None,
            # What a fixture holds must be free for the next worker.
            effect_of(candidate, self.reach) in self.reach.in_shared
            or not self.reach.exclusive_tests.isdisjoint(tests),
        )
        others = frozenset(range(max(tests))).difference(tests) if only else frozenset()
        queue = [test for test in tests if test not in self.flaky] if self.flaky else tests
        patience = Patience.FULL if only else Patience.SHORT
        case = _Case(job, variant, queue, job.rung, patience, self.flaky | others)
        answer = self._work_through(case)
        if not answer and case.stalled:
            case.queue, case.patience = case.stalled, Patience.LONG
            answer = self._work_through(case)
        if not answer and case.suspect is not None:
            answer = self._if_flaky(Way(Rung.FORK), [case.suspect])
        if case.stalled and not self.reach.has_costly_fixtures:
            trials.end_reuse()
        return answer or Ruling(
            Verdict.SURVIVED, route=case.rung.route, skips=frozenset(case.skipped)
        )

    def _work_through(self, case: _Case) -> Answer | None:
        while case.queue:
            if not (found := self._next_trial(case)):
                return Redo(None)
            way, tests = found
            if case.job.rung.swaps and not way.rung.swaps:
                return Redo(Rung.IMPORT)  # later, with the others that need another process
            outcome = self._run(case, way, tests)
            case.trials += 1
            if not (trouble := outcome.trouble):
                self._drop(case, tests)
                continue
            if trouble.test in tests:
                place = tests.index(trouble.test)
                self._drop(case, tests[:place])
                tests = tests[: place + 1]
            if answer := self._look_into(case, way, tests, outcome):
                return answer
        return None

    def _next_trial(self, case: _Case) -> tuple[Way, list[int]] | None:
        """The tests that can run on the highest rung, with the company that it gives them."""
        stop = self.reach.untouched_until[case.job.candidate.mutant.path]
        for rung in list(Rung)[case.rung :]:
            way = Way(rung, wire.TESTS if rung.swaps else stop)
            fit = case.queue
            if self._unfit:
                fit = [test for test in fit if (way, test) not in self._unfit]
            if not fit:
                continue
            file = self.order.files[self.reach.tests[fit[0]].file]
            if rung is Rung.IMPORT and not case.trials:  # one file is soon collected
                return way, list(filter(set(file).__contains__, fit))[:FIRST_FILE_TESTS]
            if rung.is_alone:
                return way, fit
            company = file if "FILE" in rung.name else range(len(self.reach.tests))
            last = max(set(fit).intersection(company))
            return way, [test for test in company if test <= last]
        return None

    def _run(self, case: _Case, way: Way, tests: Sequence[int]) -> Outcome:
        return self.ways.run(way, case.variant, tests, case.patience, case.excused)

    @staticmethod
    def _drop(case: _Case, tests: Sequence[int]) -> None:
        done = set(tests)
        case.passed += tests
        case.queue = [test for test in case.queue if test not in done]

    def _look_into(
        self, case: _Case, way: Way, tests: list[int], outcome: Outcome
    ) -> Answer | None:
        """`tests` end with the one in trouble, if any is. The case changes, or is settled."""
        trouble = outcome.trouble
        assert trouble
        if trouble.kind == REFUSED:
            return self._after_refusal(case, way, tests, trouble.message)
        if trouble.kind == wire.STALLED and case.patience in _HASTY:
            self._put_aside(case, way, tests[-1])
            return None
        if way.rung is Rung.REUSED:
            return self._in_reused_fork(case, way, tests[-1], outcome)
        if trouble.test not in tests:
            if outcome.begun:  # after the last test
                return Redo(None)
            # The control has only to collect these files.
            tests = list({self.reach.tests[test].file: test for test in tests}.values())
            case.excused = case.excused.union(tests)
        elif way.rung.is_alone and len(tests) > 1:
            # It must fail with nothing before it, as its control has nothing.
            tests = tests[-1:]
            if (outcome := self._run(case, way, tests)).passed:
                self._drop(case, tests)
                return self._if_flaky(way, tests) if trouble.passed_again else None
            return self._look_into(case, way, tests, outcome)
        return self._in_new_fork(case, way, tests, outcome)

    def _put_aside(self, case: _Case, way: Way, test: int) -> None:
        """Every other test is still tried, so that it is killed or timed out in any order."""
        if not case.stalled and way.rung is not Rung.REUSED:
            self.ways.control(way, [test])  # which shows how long a first test can take
        case.stalled.append(test)
        case.patience = Patience.AFTER_A_STALL
        self.order.note_stall(test)
        self._drop(case, [test])

    def _after_refusal(self, case: _Case, way: Way, tests: list[int], why: str) -> Answer | None:
        if why == wire.NOT_LOADED and case.trials == 1:
            self.ways.control(way, tests[:1])  # which imports it
        elif way.rung is Rung.PLAIN_AFTER_ALL:
            return Redo(None)
        else:
            case.rung = next(rung for rung in list(Rung)[way.rung + 1 :] if _is_start(rung))
        return None

    def _in_reused_fork(self, case: _Case, way: Way, test: int, outcome: Outcome) -> Answer | None:
        trouble = outcome.trouble
        assert trouble
        if trouble.kind != wire.FAILED and trouble.kind != wire.SKIPPED:
            self.trials.end_reuse()
        elif not self.trials.is_reused or trouble.passed_again:
            case.rung, case.suspect = Rung.FORK, test if trouble.passed_again else None
            return None
        if self.ways.control(way, [test], case.variant.renew):
            return self._conclude(case, way, [test], outcome)
        # The test cannot run here, or a mutant has left something behind.
        self.trials.end_reuse()
        self._strikes[test] += 1
        if self._strikes[test] > 1 + self.ways.passes[test] // 2:
            self._unfit.add((way, test))
        case.rung = Rung.FORK
        return None

    def _in_new_fork(
        self, case: _Case, way: Way, tests: list[int], outcome: Outcome
    ) -> Answer | None:
        trouble = outcome.trouble
        assert trouble
        # A mutant may act only the first time in a process, and plain pytest repeats nothing.
        if trouble.passed_again or (way.rung >= Rung.PLAIN and trouble.kind == wire.FAILED):
            for _ in range(1 + trouble.passed_again):
                if self._run(case, way, tests).passed:
                    self._drop(case, tests)
                    return self._if_flaky(way, tests)
        if trouble.kind == wire.FAILED:
            self._owed.append((way, tuple(tests), case.excused))
        elif not self._is_sound(case, way, tests):
            return self._has_turned(way, tests)
        return self._conclude(case, way, tests, outcome)

    def _is_sound(self, case: _Case, way: Way, tests: Sequence[int]) -> bool:
        return self.ways.control(way, tests, case.variant.renew, case.excused)

    def _if_flaky(self, way: Way, tests: Sequence[int]) -> Unsteady | None:
        return self._has_turned(way, tests) if self.ways.is_flaky(way, tests) else None

    def _has_turned(self, way: Way, tests: Sequence[int]) -> Unsteady | None:
        """A control has failed. Forks that share a file may well be the cause."""
        if (way, tuple(tests)) in self.ways.sound and not self.trials.kept:
            return Unsteady(tests[-1])
        later = range(tests[-1], len(self.reach.tests))
        file = self.order.files[self.reach.tests[tests[-1]].file]
        if way.rung.is_alone:
            self._unfit.update((way, test) for test in tests)
        else:  # all that have it for company
            self._unfit.update((way, t) for t in later if "ALL" in way.rung.name or t in file)
        return None

    def _conclude(self, case: _Case, way: Way, tests: list[int], outcome: Outcome) -> Answer | None:
        """The run went wrong with the mutant, and right without it."""
        trouble = outcome.trouble
        assert trouble
        if trouble.kind == wire.SKIPPED:
            case.skipped.add(trouble.test)
            self._drop(case, tests)
            return None
        if trouble.kind != wire.FAILED and case.patience is not Patience.FULL:
            return Redo(None)
        if trouble.test >= 0:
            self.order.learn(case.job.candidate, case.passed, trouble.test)
        ruling = kill(self.trials, outcome, way.rung.route)
        footprint = self._footprint(case, way.rung, trouble)
        return replace(ruling, reused=way.rung is Rung.REUSED, footprint=footprint)

    def _footprint(self, case: _Case, rung: Rung, trouble: wire.Trouble) -> Footprint:
        start, mark = len(f"{self.trials.copy.root}/"), effect_of(case.job.candidate, self.reach)
        in_fixture = mark in self.reach.in_shared or mark in self.reach.in_session
        is_whole = trouble.has_all_calls and rung is Rung.REUSED and not in_fixture
        return Footprint(tuple((path[start:], line) for path, line in trouble.calls), is_whole)

    def _text_of(self, file: str) -> str:
        path = self.trials.copy.root / file
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _is_start(rung: Rung) -> bool:
    return rung.is_alone or rung is Rung.PLAIN_AFTER_ALL


def kill(trials: Trials, outcome: Outcome, route: Route) -> Ruling:
    """The ruling for a run that went wrong because of its mutant."""
    trouble = outcome.trouble
    assert trouble
    killers = (trouble.test,) if trouble.test >= 0 else ()
    if trouble.kind == RUNAWAY:
        where = f"in {trials.reach.tests[trouble.test].node}" if killers else "outside the tests"
        return Ruling(Verdict.TIMEOUT, f"ran away in {trouble.message} {where}", killers, route)
    reason = trials.for_the_user(trouble.message).replace(f"{trials.copy.project}/", "")
    if trouble.test == wire.NO_TEST and (trouble.node or not outcome.begun):
        reason = f"breaks the import: {reason}" if trouble.node else "breaks the import"
    return Ruling(Verdict.KILLED, reason, killers, route)
