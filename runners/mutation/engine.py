"""From mutants to results: take the baseline, then share the mutants out among the workers."""

from collections.abc import Iterator, Sequence
from itertools import compress

from redproof.reports.exits import NoEvidenceError
from redproof.reports.mutation.gate import some
from redproof.reports.mutation.model import Result, Suite, Verdict
from redproof.runners.mutation import jobs
from redproof.runners.mutation.baseline import Baseline
from redproof.runners.mutation.catalogue import Catalogue
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.pool import Pool
from redproof.runners.mutation.sites import Sites
from redproof.runners.mutation.spread import joined, parts_allowed
from redproof.runners.mutation.stages import with_stages

_TRIAL_SECONDS = 0.05
_LOST = jobs.Ruling(Verdict.ERROR, "the worker that judged it was killed, and so was the next")


class Engine:
    def __init__(
        self, pool: Pool, catalogue: Catalogue, pytest_args: list[str], state: bool
    ) -> None:
        """Run the suite with probes. Judging needs `state`: what each test leaves behind."""
        self._pool = pool
        self._sites = Sites(catalogue, effects=state)
        pool.tell(self._sites.load(pytest_args))
        self.baseline = self._survey(pytest_args, state)
        self._sites.complete(self.baseline)
        self.flaky = set(self.baseline.flaky)
        self._hazards: set[str] = set()
        self._names: dict[int, tuple[str, ...]] = {}
        loaded = self._sites.loaded.items()
        self.never_loaded = [path for path, site in loaded if not self.baseline.is_covered(site)]

    def _survey(self, pytest_args: list[str], state: bool) -> Baseline:
        parts = 1 if state else parts_allowed(pytest_args, self._pool.workers)
        calls = [jobs.Survey(state, (part, parts)) for part in range(parts)]
        baseline = joined(self._pool.ask(calls, jobs.CollectAhead() if state else None))
        if all(test.skipped for test in baseline.tests):
            raise NoEvidenceError(
                f"all {len(baseline.tests)} selected tests were skipped, so nothing can be proved. "
                "Run `pytest -rs` to see why."
            )
        return baseline

    def suite(self) -> Suite:
        tests, collected = self.baseline.tests, self.baseline.collected
        skipped = [*collected.skipped, *(test.node for test in tests if test.skipped)]
        return Suite([test.node for test in tests], skipped, collected.deselected)

    def notes(self) -> list[str]:
        groups = {
            "Flaky, so never counted as a kill": self.flaky,
            "Red on probed code, so of unknown reach and run for every mutant": self.baseline.blind,
        }
        notes = [
            f"{what}: {some([self.baseline.tests[index].node for index in sorted(tests)])}."
            for what, tests in groups.items()
            if tests
        ]
        notes += (f"No fork after collection, since {why}." for why in sorted(self._hazards))
        return notes + [f"A worker could not start: {why}." for why in self._pool.failures()]

    def reach(self, candidate: Candidate) -> Result:
        """What the baseline alone can say."""
        covered = self.baseline.is_covered(self._sites.of(candidate))
        return self._result(
            candidate, jobs.Ruling(Verdict.PENDING if covered else Verdict.NO_COVERAGE)
        )

    def needs_trial(self, candidate: Candidate) -> bool:
        baseline, path = self.baseline, candidate.mutant.path
        return bool(
            baseline.is_covered(self._sites.of(candidate))
            or candidate.must_fail
            or candidate.at_compile_time
            or baseline.blind
            or path in baseline.readers
            or path in baseline.read_outside
        )

    def judge(self, candidates: Sequence[Candidate], matrix: bool = False) -> Iterator[Result]:
        """Results as they come. One that rests on a test that proves flaky is given again."""
        if not candidates:
            return
        todo = [self._sites.job(candidate) for candidate in candidates]
        self._run_alone(candidates)
        todo = with_stages(todo, self.baseline, self._sites.loaded)
        todo.sort(key=self._may_run_away, reverse=True)  # or the run might end by waiting for one
        settled: list[tuple[jobs.Job, jobs.Ruling]] = []

        def call(batch: list[jobs.Job]) -> jobs.Judge:
            return jobs.Judge(batch, frozenset(self.flaky), matrix)

        while todo:
            for job, answer in self._pool.share(todo, call, each=self._worth_a_worker(todo)):
                ruling: jobs.Ruling = answer or _LOST
                self.flaky = self.flaky | ruling.flaky
                self._hazards.update(filter(None, [ruling.note]))
                settled.append((job, ruling))
                yield self._result(job.candidate, ruling)
            doubted = [self._is_in_doubt(*pair) for pair in settled]
            todo = [job for job, _ in compress(settled, doubted)]
            settled = [pair for pair, again in zip(settled, doubted, strict=True) if not again]
            yield from (self.reach(job.candidate) for job in todo)

    def _may_run_away(self, job: jobs.Job) -> bool:
        return job.candidate.unit.has_while and not self.baseline.is_static(job.site)

    def _worth_a_worker(self, todo: list[jobs.Job]) -> int:
        """How many mutants take as long as it takes one more worker to collect the tests."""
        tests = self.baseline.tests
        reaching = (tests[index] for job in todo[:20] for index in self.baseline.reaching(job.site))
        seconds = _TRIAL_SECONDS + sum(test.seconds for test in reaching) / len(todo[:20]) / 4
        return max(1, int(self.baseline.seconds / seconds / 2))

    def _is_in_doubt(self, job: jobs.Job, ruling: jobs.Ruling) -> bool:
        """Whether it rests on a test that has since proved flaky."""
        if not (flaky := self.flaky - ruling.flaky) or ruling.verdict is not Verdict.SURVIVED:
            return not self.flaky.isdisjoint(ruling.killers)
        return self.baseline.is_static(job.exposure) or not flaky.isdisjoint(
            self.baseline.reaching(job.exposure)
        )

    def _run_alone(self, candidates: Sequence[Candidate]) -> None:
        """Learn which tests depend on what earlier ones leave behind."""
        self._pool.tell(jobs.Brief(self.baseline))
        exposed = self.baseline.exposed()
        if all(candidate.must_fail for candidate in candidates):  # no other tests will run
            named = {
                i for c in candidates for name in c.must_fail for i in self.baseline.named(name)
            }
            exposed = [index for index in exposed if index in named]
        if exposed:
            for index, answer in list(self._pool.share(exposed, jobs.RunAlone)):
                alone = answer or jobs.Alone()
                self.baseline.note_alone(index, alone.hits, alone.writes)
            tests = {index: self.baseline.tests[index] for index in exposed}
            odd = {index: t for index, t in tests.items() if t.dependent or t.writes_alone}
            self._pool.tell(jobs.Revise(odd))
            self._names.clear()

    def _covered_by(self, site: int) -> tuple[str, ...]:
        """One tuple for all the mutants of a probe, since there may be many of both."""
        baseline = self.baseline
        if (probe := baseline.probe_of[site]) not in self._names:
            self._names[probe] = tuple(baseline.tests[i].node for i in baseline.covered_by(site))
        return self._names[probe]

    def _result(self, candidate: Candidate, ruling: jobs.Ruling) -> Result:
        baseline, site = self.baseline, self._sites.of(candidate)
        unseen = ruling.verdict is Verdict.SURVIVED and not candidate.must_fail
        return Result(
            candidate.mutant,
            Verdict.NO_COVERAGE if unseen and not baseline.is_covered(site) else ruling.verdict,
            ruling.reason,
            self._covered_by(site),
            tuple(baseline.tests[index].node for index in ruling.killers),
            baseline.is_static(site),
            ruling.route,
        )
