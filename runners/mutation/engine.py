"""From mutants to results: reach, search, confirm, and what is in doubt once more on its own."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import psutil

from redproof.reports.exits import NoEvidenceError
from redproof.reports.mutation.model import Result, Verdict
from redproof.reports.mutation.progress import Progress
from redproof.reports.wording import some
from redproof.runners.guest import wire
from redproof.runners.mutation.confirm.groups import grouped
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.model.calls import Answer, Job, Redo, Ruling, Split, Unsteady
from redproof.runners.mutation.model.reach import Reach, ReachLog
from redproof.runners.mutation.model.ways import Way, first_ways
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.results import Results
from redproof.runners.mutation.workers.pool import Pool, Work

BATCH, EXACT_BATCH = 64, 8
WAVE = 4000
"""Mutants between two audits. A kill is cached only after its audit."""
_LOST = Ruling(Verdict.ERROR, "the worker that judged it was killed, and so was the next")
_UNRELIABLE = Ruling(Verdict.ERROR, "the suite does not pass reliably without it")
_UNCONFIRMED = "unconfirmed: only the tests that execute it have run"


class Engine:
    def __init__(self, pool: Pool, load: calls.Load, options: Options, progress: Progress) -> None:
        """The first pass begins at once. It needs no mutants, so they can be made meanwhile."""
        self._pool, self._load, self._options, self._progress = pool, load, options, progress
        parts = _parts_allowed(load.pytest_args, pool.cores)
        self._parts = [(part, parts) for part in range(parts)]
        self._logs: list[ReachLog] = []
        self._begun: dict[int, calls.Progress] = {}
        pool.on_progress = self._show_first_pass
        pool.tell(load)
        pool.admit(parts)
        pool.prepare(parts if options.reach_only else pool.cores)
        first_pass = Work(lambda part: calls.FirstPass(*part), self._take_log)
        self._first_pass = pool.submit(first_pass, self._parts, urgent=True)
        self.has_doubts = False
        self.killers: dict[str, int] = {}
        """By a mutant's id, the test to try first."""
        self.passed: dict[str, int] = {}
        """By a mutant's id, a bit for each test that need not be tried."""
        self._later: list[Job] = []
        self._survivors: list[Job] = []
        self._doubted: list[Job] = []
        self._disputed: list[Job] = []
        self._searching = Work(self._search_call, self._take_answer, BATCH)
        self._alone = Work(self._alone_call, self._take_verdict, EXACT_BATCH)

    def take_reach(self) -> Reach:
        self._progress.begin("Learning which tests run what", "tests")
        self._pool.wait(self._first_pass)
        reach = self._reach = Reach(self._logs)
        if all(test.skipped for test in reach.tests):
            raise NoEvidenceError(
                f"all {len(reach.tests)} selected tests were skipped, so nothing can be proved. "
                "Run `pytest -rs` to see why."
            )
        self.has_doubts = bool(reach.flaky)
        self._pool.has_room = lambda: psutil.virtual_memory().available > 4 * reach.memory + 1e9
        return reach

    def judge(self, candidates: Sequence[Candidate], keep: Callable[[Result, bool], None]) -> None:
        """`keep` hears of each result, maybe more than once, and whether it is final."""
        pool, reach, options = self._pool, self._reach, self._options
        results = self._results = Results(reach, candidates, keep)
        unseen = [c for c in candidates if not reach.is_covered(reach.site(c))]
        if options.reach_only and not unseen:
            return results.close()
        if reach.exclusive and len(self._parts) == 1:
            pool.narrow()
        pool.tell(calls.Brief(reach))
        pool.admit(len(self._parts) if options.reach_only else min(pool.cores, len(candidates)))
        look = self._second_look(unseen)
        self._search(self._jobs([c for c in candidates if reach.is_covered(reach.site(c))]))
        if unseen:
            self._progress.begin("Looking again at what was never covered")
            pool.wait(look)
            for reach_log in self._logs:
                reach.add(reach_log)
            results.update(unseen)
            late = [c for c in unseen if reach.is_covered(reach.site(c)) or c.must_fail]
            if late and not options.reach_only:
                pool.tell(calls.Brief(reach))
            self._search(self._jobs(late))
            self._try_uncovered([c for c in unseen if not results.is_tried(c)])
        self._confirm()
        while self._doubted or self._disputed:
            self._progress.begin("Settling doubts, one test at a time")
            pool.narrow()
            doubted, disputed = self._doubted, self._disputed
            self._doubted, self._disputed = [], []
            pool.submit(self._alone, disputed)
            self._search(doubted)
            self._confirm()
        return results.close()

    def footprint(self, id: str) -> calls.Footprint:
        return self._results.footprint(id)

    def notes(self) -> list[str]:
        notes = [f"A worker could not start: {why}." for why in self._pool.failures()]
        if flaky := [self._reach.tests[test].node for test in sorted(self._results.flaky)]:
            notes.append(f"Flaky, so never counted as a kill: {some(flaky)}.")
        return notes

    def _jobs(self, candidates: Sequence[Candidate]) -> list[Job]:
        if self._options.reach_only:
            return []
        ways = first_ways(candidates, self._reach)
        return [
            Job(c, way, self.killers.get(c.mutant.id), self.passed.get(c.mutant.id, 0))
            for c, way in zip(candidates, ways, strict=True)
        ]

    def _second_look(self, unseen: Iterable[Candidate]) -> Work:
        sites = {self._reach.site(c): (c.mutant.path, c.carrier) for c in unseen if c.carrier}
        self._logs = []
        work = Work(lambda part: calls.SecondLook(sites, *part), self._take_log)
        return self._pool.submit(work, self._parts if sites else [], urgent=True)

    def _try_uncovered(self, candidates: list[Candidate]) -> None:
        """One may still be noticed: by the compiler, or by a test that reads the source."""
        options = self._options
        every = options.exact or self._reach.minds_text
        jobs = self._jobs([c for c in candidates if every or c.at_compile_time])
        if options.exact:
            self._search(jobs)
        elif options.confirm:
            self._survivors += jobs

    def _search(self, jobs: list[Job]) -> None:
        """Swaps first, and imports after them, so that each worker collects only once."""
        pool, progress = self._pool, self._progress
        if not jobs:
            return
        progress.begin("Searching for killers", "mutants", len(jobs))
        if self._options.exact:
            pool.submit(self._alone, [job for job in jobs if not job.candidate.must_fail])
            jobs = [job for job in jobs if job.candidate.must_fail]
        swaps = sorted((job for job in jobs if job.way.swaps), key=_runaways_first)
        self._later += (job for job in jobs if not job.way.swaps)
        for first in range(0, len(swaps), WAVE):
            wave = pool.submit(replace(self._searching, left=0), swaps[first : first + WAVE])
            pool.wait(wave, when_idle=self._search_later)
            self._audit(go_on=first + WAVE >= len(swaps))
        while self._later or self._searching.left or self._results.has_unaudited:
            self._search_later()
            pool.wait(self._searching)
            self._audit()
        if self._options.exact:
            pool.wait(self._alone)

    def _search_later(self) -> None:
        later, self._later = sorted(self._later, key=self._by_process), []
        self._pool.submit(self._searching, later)

    def _by_process(self, job: Job) -> tuple[object, ...]:
        mutant = job.candidate.mutant
        stop = wire.TESTS if job.way.swaps else self._reach.untouched_until[mutant.path]
        return -stop, job.way is not Way.REUSED, mutant.path, mutant.start

    def _audit(self, go_on: bool = False) -> None:
        """Try again what a reused fork may have misjudged. The search may `go_on` meanwhile."""
        kills = self._results.take_unaudited()
        tests = sorted({test for _, ruling in kills for test in ruling.killers})
        places: dict[wire.Place, Way] = {}
        steady: set[int] = set()
        once: set[wire.Place] = set()

        def take(_: object, found: calls.Audited | None) -> None:
            if found:
                places.update(found.places)
                steady.update(found.steady)
                once.update(found.once)

        size = max(BATCH // 4, -(-len(tests) // self._pool.cores))
        shares = [tests[first : first + size] for first in range(0, len(tests), size)]
        audit = Work(lambda share: calls.Audit(*share), take)
        self._pool.submit(audit, shares, urgent=True)
        if go_on:
            self._search_later()
        self._pool.wait(audit)

        def needed(job: Job) -> Way:
            path, unit = job.candidate.mutant.path, job.candidate.unit
            lines = range(unit.line, unit.last_line + 1) if places else ()
            return max([job.way, *(places.get((path, line), job.way) for line in lines)])

        def may_be_hidden(job: Job) -> bool:
            """By a kept result. A new fork shows that sooner than the suite."""
            mutant = job.candidate.mutant
            place = mutant.path, self._load.sources[mutant.path].line(mutant.start)
            return job.way is Way.REUSED and (place in once or needed(job) is Way.FORK)

        stale = [
            replace(job, way=max(needed(job), Way.FORK))
            for job, ruling in kills
            if needed(job) > job.way or not steady.issuperset(ruling.killers)
            if self._results.stands(job)
        ]
        self._results.pass_audit(kills, stale, places)
        hidden = {id(job): job for job in self._survivors if may_be_hidden(job)}
        self._survivors = [job for job in self._survivors if id(job) not in hidden]
        self._later += *stale, *(replace(job, way=Way.FORK) for job in hidden.values())
        self._progress.advance(-len(stale) - len(hidden))

    def _confirm(self) -> None:
        survivors, self._survivors = self._survivors, []
        if survivors:
            self._progress.begin("Confirming survivors", "mutants", len(survivors))
            groups = grouped(survivors, self._reach, self._load.sources)
            self._confirming = Work(self._confirm_call, self._take_split)
            self._pool.submit(self._confirming, groups, urgent=True)
        elif self._alone.left:
            self._progress.begin("Timing runaways", "mutants", self._alone.left)
        self._pool.wait()

    def _search_call(self, jobs: list[Job]) -> calls.Search:
        return calls.Search(jobs, self._results.flaky, self._options.matrix)

    def _confirm_call(self, groups: list[list[Job]]) -> calls.Confirm:
        return calls.Confirm(groups[0], self._results.flaky)

    def _alone_call(self, jobs: list[Job]) -> calls.Alone:
        return calls.Alone(jobs, self._results.flaky)

    def _take_answer(self, job: Job, answer: Answer | None) -> None:
        match answer:
            case Redo(None):
                self._pool.submit(self._alone, [job], urgent=True)
            case Redo(Way() as way):
                self._later.append(replace(job, way=way))
            case Ruling(Verdict.SURVIVED) if not job.candidate.must_fail:
                if self._options.confirm:
                    self._survivors.append(replace(job, skips=answer.skips))
                    self._progress.advance()
                else:
                    self._take_verdict(job, replace(answer, reason=_UNCONFIRMED))
            case _:
                self._take_verdict(job, answer)

    def _take_split(self, jobs: list[Job], split: Split | None) -> None:
        if split is None:  # one of them may be what kills workers
            split = Split([], [(job, Redo(None)) for job in jobs])
        self._pool.submit(self._confirming, split.parts, urgent=True)
        for job, answer in split.answers:
            if isinstance(answer, Redo):
                self._disputed.append(job)
            else:
                self._take_verdict(job, answer)

    def _take_verdict(self, job: Job, answer: Answer | None) -> None:
        if isinstance(answer, Unsteady):
            self._doubt(job, answer.test)
        else:
            self._results.rule(job, answer if isinstance(answer, Ruling) else _LOST)
            self._progress.advance()

    def _doubt(self, job: Job, test: int | None) -> None:
        """Another worker may be the cause. With none beside it, the test is flaky."""
        results, is_alone = self._results, self._pool.is_narrow
        self.has_doubts = True
        if is_alone and (test is None or not results.note_flaky(job, test)):
            return results.rule(job, _UNRELIABLE)
        self._doubted += job, *results.withdraw_kills(test)
        return None

    def _take_log(self, _: object, reach_log: ReachLog | None) -> None:
        if reach_log is None:
            cause = "; ".join(self._pool.failures()) or "it was killed. Is memory short?"
            raise NoEvidenceError(f"no worker could run the suite: {cause}")
        self._logs.append(reach_log)

    def _show_first_pass(self, worker: int, progress: calls.Progress) -> None:
        self._begun[worker] = progress
        done = sum(each.tests for each in list(self._begun.values()))
        self._progress.show("tests", done, progress.total)


def _runaways_first(job: Job) -> tuple[object, ...]:
    """Or the run might end by waiting for one."""
    return job.way is not Way.REUSED, not job.candidate.unit.has_while


def _parts_allowed(pytest_args: Sequence[str], workers: int) -> int:
    """Only the user can say, with xdist's `-n`, that tests do not depend on each other."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-n", "--numprocesses", nargs="?", default="1", const="1")
    asked = parser.parse_known_args(pytest_args)[0].numprocesses
    return max(1, min(workers, int(asked))) if asked.isdecimal() else workers
