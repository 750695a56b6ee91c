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
from redproof.runners.mutation.model.calls import Answer, Footprint, Job, Redo, Ruling, Unsteady
from redproof.runners.mutation.model.ways import Way, effect_of
from redproof.runners.mutation.search.order import Order
from redproof.runners.mutation.search.runs import Patience, Runs, Setup, Variant
from redproof.runners.mutation.trials.edits import edited, swap_for
from redproof.runners.mutation.trials.outcome import REFUSED, RUNAWAY, Outcome
from redproof.runners.mutation.trials.trials import Trials

BATCH_SECONDS, OWING_FACTOR = 0.7, 6
"""A batch is cut short, so that idle workers can take the rest. Later if it owes a control."""
FIRST_FILE_TESTS, SPARE_TRIALS = 60, 5
_HASTY = Patience.SHORT, Patience.AFTER_A_STALL
Control = tuple[Setup, tuple[int, ...], frozenset[int]]


@dataclass
class _Case:
    job: Job
    variant: Variant
    queue: list[int]
    way: Way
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
        self.runs, self.order = Runs(trials), Order(self.reach, self._text_of)
        self.flaky: frozenset[int] = frozenset()
        self._unfit: set[tuple[Setup, int]] = set()
        """Tests that do not pass in a way, with no mutant."""
        self._strikes: Counter[int] = Counter()
        self._owed: list[Control] = []

    def batch(self, jobs: Sequence[Job], rule: Callable[[Job], Answer]) -> list[Answer]:
        answers, owed, began = list[Answer](), list[list[Control]](), time.monotonic()
        for job in jobs:
            self._owed = []
            answers.append(rule(job))
            owed.append(self._owed)
            self.runs.rest()
            if time.monotonic() - began > BATCH_SECONDS * (OWING_FACTOR if any(owed) else 1):
                break
        for control in dict.fromkeys(control for some in owed for control in some):
            setup, tests, excused = control
            if not self.runs.control(setup, tests, excused=excused):
                for place in (place for place, some in enumerate(owed) if control in some):
                    answers[place] = self._has_turned(setup, tests) or Redo(jobs[place].way)
        return answers

    def rule(self, job: Job) -> Answer:
        tests = self.order.witnesses(job.candidate)
        if job.passed:
            tests = [test for test in tests if not job.passed >> test & 1]
        if job.killer is not None:
            tests = [*dict.fromkeys([job.killer, *tests])]
        if job.way is Way.IMPORT_AFTER_ALL:
            tests = list(range(len(self.reach.tests)))
        return self.among(job, tests)

    def among(self, job: Job, tests: list[int], only: bool = False) -> Answer:
        """With `only`, no other test's failure counts, and a runaway gets its full time here."""
        candidate, trials = job.candidate, self.trials
        source = trials.sources[candidate.mutant.path]
        variant = Variant(
            edited([candidate], trials.sources),
            swap_for(candidate, source, trials.copy.root) if job.way.swaps else None,
            # What a fixture holds must be free for the next worker.
            effect_of(candidate, self.reach) in self.reach.in_shared
            or not self.reach.exclusive_tests.isdisjoint(tests),
        )
        others = frozenset(range(max(tests))).difference(tests) if only else frozenset()
        queue = [test for test in tests if test not in self.flaky] if self.flaky else tests
        patience = Patience.FULL if only else Patience.SHORT
        case = _Case(job, variant, queue, job.way, patience, self.flaky | others)
        answer = self._work_through(case)
        if not answer and case.stalled:
            case.queue, case.patience = case.stalled, Patience.LONG
            answer = self._work_through(case)
        if not answer and case.suspect is not None:
            answer = self._if_flaky(Setup(Way.FORK), [case.suspect])
        if case.stalled and not self.reach.has_costly_fixtures:
            trials.end_reuse()
        return answer or Ruling(
            Verdict.SURVIVED, route=case.way.route, skips=frozenset(case.skipped)
        )

    def _work_through(self, case: _Case) -> Answer | None:
        while case.queue:
            is_stuck = case.trials > len(Way) * (len(self.reach.tests) + SPARE_TRIALS)
            if is_stuck or not (found := self._next_trial(case)):
                return Redo(None)
            setup, tests = found
            if case.job.way.swaps and not setup.way.swaps:
                return Redo(Way.IMPORT)  # later, with the others that need another process
            outcome = self._run(case, setup, tests)
            case.trials += 1
            if not (trouble := outcome.trouble):
                self._drop(case, tests)
                continue
            if trouble.test in tests:
                place = tests.index(trouble.test)
                self._drop(case, tests[:place])
                tests = tests[: place + 1]
            if answer := self._look_into(case, setup, tests, outcome):
                return answer
        return None

    def _next_trial(self, case: _Case) -> tuple[Setup, list[int]] | None:
        """The tests that can run in the fastest way, with the company that it gives them."""
        stop = self.reach.untouched_until[case.job.candidate.mutant.path]
        for way in list(Way)[case.way :]:
            setup = Setup(way, wire.TESTS if way.swaps else stop)
            fit = case.queue
            if self._unfit:
                fit = [test for test in fit if (setup, test) not in self._unfit]
            if not fit:
                continue
            file = self.order.files[self.reach.tests[fit[0]].file]
            if way is Way.IMPORT and not case.trials:  # one file is soon collected
                return setup, list(filter(set(file).__contains__, fit))[:FIRST_FILE_TESTS]
            if way.is_alone:
                return setup, fit
            company = file if "FILE" in way.name else range(len(self.reach.tests))
            last = max(set(fit).intersection(company))
            aside = case.stalled if case.patience in _HASTY else ()
            return setup, [test for test in company if test <= last and test not in aside]
        return None

    def _run(self, case: _Case, setup: Setup, tests: Sequence[int]) -> Outcome:
        return self.runs.run(setup, case.variant, tests, case.patience, case.excused)

    @staticmethod
    def _drop(case: _Case, tests: Sequence[int]) -> None:
        done = set(tests)
        case.passed += tests
        case.queue = [test for test in case.queue if test not in done]

    def _look_into(
        self, case: _Case, setup: Setup, tests: list[int], outcome: Outcome
    ) -> Answer | None:
        """`tests` end with the one in trouble, if any is. The case changes, or is settled."""
        trouble = outcome.trouble
        assert trouble
        if trouble.kind == REFUSED:
            return self._after_refusal(case, setup, tests, trouble.message)
        if trouble.kind == wire.STALLED and case.patience in _HASTY:
            self._put_aside(case, setup, tests[-1])
            return None
        if setup.way is Way.REUSED:
            return self._in_reused_fork(case, setup, tests[-1], outcome)
        if trouble.test not in tests:
            if outcome.begun:  # after the last test
                return Redo(None)
            # The control has only to collect these files.
            tests = list({self.reach.tests[test].file: test for test in tests}.values())
            case.excused = case.excused.union(tests)
        elif setup.way.is_alone and len(tests) > 1:
            # It must fail with nothing before it, as its control has nothing.
            tests = tests[-1:]
            if (outcome := self._run(case, setup, tests)).passed:
                self._drop(case, tests)
                return self._if_flaky(setup, tests) if trouble.passed_again else None
            return self._look_into(case, setup, tests, outcome)
        return self._in_new_fork(case, setup, tests, outcome)

    def _put_aside(self, case: _Case, setup: Setup, test: int) -> None:
        """Every other test is still tried, so that it is killed or timed out in any order."""
        if not case.stalled and setup.way is not Way.REUSED:
            self.runs.control(setup, [test])  # which shows how long a first test can take
        case.stalled.append(test)
        case.patience = Patience.AFTER_A_STALL
        self.order.note_stall(test)
        self._drop(case, [test])

    def _after_refusal(
        self, case: _Case, setup: Setup, tests: list[int], why: str
    ) -> Answer | None:
        if why == wire.NOT_LOADED and case.trials == 1:
            self.runs.control(setup, tests[:1])  # which imports it
        elif setup.way is Way.PLAIN_AFTER_ALL:
            return Redo(None)
        else:
            case.way = next(way for way in list(Way)[setup.way + 1 :] if _is_start(way))
        return None

    def _in_reused_fork(
        self, case: _Case, setup: Setup, test: int, outcome: Outcome
    ) -> Answer | None:
        trouble = outcome.trouble
        assert trouble
        if trouble.kind != wire.FAILED and trouble.kind != wire.SKIPPED:
            self.trials.end_reuse()
        elif not self.trials.is_reused or trouble.passed_again:
            case.way, case.suspect = Way.FORK, test if trouble.passed_again else None
            return None
        if self.runs.control(setup, [test], case.variant.renew):
            return self._conclude(case, setup, [test], outcome)
        # The test cannot run here, or a mutant has left something behind.
        self.trials.end_reuse()
        self._strikes[test] += 1
        if self._strikes[test] > 1 + self.runs.passes[test] // 2:
            self._unfit.add((setup, test))
        case.way = Way.FORK
        return None

    def _in_new_fork(
        self, case: _Case, setup: Setup, tests: list[int], outcome: Outcome
    ) -> Answer | None:
        trouble = outcome.trouble
        assert trouble
        # A mutant may act only the first time in a process, and plain pytest repeats nothing.
        if trouble.passed_again or (setup.way >= Way.PLAIN and trouble.kind == wire.FAILED):
            for _ in range(1 + trouble.passed_again):
                if self._run(case, setup, tests).passed:
                    self._drop(case, tests)
                    return self._if_flaky(setup, tests)
        if trouble.kind == wire.FAILED:
            self._owed.append((setup, tuple(tests), case.excused))
        elif not self._is_sound(case, setup, tests):
            return self._has_turned(setup, tests)
        return self._conclude(case, setup, tests, outcome)

    def _is_sound(self, case: _Case, setup: Setup, tests: Sequence[int]) -> bool:
        return self.runs.control(setup, tests, case.variant.renew, case.excused)

    def _if_flaky(self, setup: Setup, tests: Sequence[int]) -> Unsteady | None:
        return self._has_turned(setup, tests) if self.runs.is_flaky(setup, tests) else None

    def _has_turned(self, setup: Setup, tests: Sequence[int]) -> Unsteady | None:
        """A control has failed. Forks that share a file may well be the cause."""
        if (setup, tuple(tests)) in self.runs.sound and not self.trials.kept:
            return Unsteady(tests[-1])
        later = range(tests[-1], len(self.reach.tests))
        file = self.order.files[self.reach.tests[tests[-1]].file]
        if setup.way.is_alone:
            self._unfit.update((setup, test) for test in tests)
        else:  # all that have it for company
            self._unfit.update((setup, t) for t in later if "ALL" in setup.way.name or t in file)
        return None

    def _conclude(
        self, case: _Case, setup: Setup, tests: list[int], outcome: Outcome
    ) -> Answer | None:
        """The run went wrong with the mutant, and right without it."""
        trouble = outcome.trouble
        assert trouble
        if trouble.kind == wire.SKIPPED:
            case.skipped.add(trouble.test)
            case.excused |= {trouble.test}  # or it would stop each run that has it for company
            self._drop(case, tests)
            return None
        if trouble.kind != wire.FAILED and case.patience is not Patience.FULL:
            return Redo(None)
        if trouble.test >= 0:
            self.order.learn(case.job.candidate, case.passed, trouble.test)
        ruling = kill(self.trials, outcome, setup.way.route)
        footprint = self._footprint(case, setup.way, trouble)
        return replace(ruling, reused=setup.way is Way.REUSED, footprint=footprint)

    def _footprint(self, case: _Case, way: Way, trouble: wire.Trouble) -> Footprint:
        start, mark = len(f"{self.trials.copy.root}/"), effect_of(case.job.candidate, self.reach)
        in_fixture = mark in self.reach.in_shared or mark in self.reach.in_session
        is_whole = trouble.has_all_calls and way is Way.REUSED and not in_fixture
        return Footprint(tuple((path[start:], line) for path, line in trouble.calls), is_whole)

    def _text_of(self, file: str) -> str:
        path = self.trials.copy.root / file
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _is_start(way: Way) -> bool:
    return way.is_alone or way is Way.PLAIN_AFTER_ALL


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
