"""Reach a verdict on one mutant, by the fastest route that agrees with plain pytest."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from redproof.reports.mutation.model import Route, Verdict
from redproof.runners.mutation.baseline import Baseline
from redproof.runners.mutation.harness.state import UNKNOWN
from redproof.runners.mutation.jobs import Job, Ruling, Stage
from redproof.runners.mutation.worker.auditor import Auditor, Finding, Setting
from redproof.runners.mutation.worker.lab import ROUTES, Lab, Variant
from redproof.runners.mutation.worker.planner import GUESSES, Planner
from redproof.runners.mutation.worker.pytest_process import Trial
from redproof.runners.mutation.worker.variants import variant_of

ATTEMPTS = 4
_UNRELIABLE = "the suite does not pass reliably without it"
_SAME_ANSWERS = "no test gives the comparison a value for which the mutant's answer differs"


@dataclass
class Case:
    job: Job
    variant: Variant
    route: Route
    stage: Stage | None = None
    tried: set[int] = field(default_factory=set)
    """Tests that a scout has run, and that did not fail."""
    stalled: set[int] = field(default_factory=set)
    """Those of them that it gave up waiting for."""

    def setting(self, tests: Iterable[int] | None, finish: bool = False) -> Setting:
        stage = self.stage if self.route is Route.IMPORT else None
        return Setting(self.route, None if tests is None else tuple(tests), finish, stage=stage)

    def now(self, setting: Setting) -> Setting:
        """The same tests, by the way that this case has come to take."""
        return self.setting(setting.tests, setting.finish)


class Judge:
    def __init__(self, lab: Lab, baseline: Baseline) -> None:
        self.lab, self.baseline = lab, baseline
        self.planner = Planner(baseline)
        self.auditor = Auditor(lab, self.planner, set(baseline.flaky), len(baseline.probe_of))

    def open(self, job: Job) -> Case:
        source = self.lab.load.sources[job.candidate.mutant.path]
        variant = variant_of(job.candidate, source, self.lab.workspace.root)
        at_import = self.baseline.is_static(job.site) or source.path in self.baseline.read_outside
        routes = ROUTES[1:] if at_import or not variant.swap else ROUTES
        route = next(filter(self.lab.offers, routes))
        return Case(job, variant, route, job.stage)

    def rule(self, case: Case) -> Ruling:
        baseline, job = self.baseline, case.job
        path = job.candidate.mutant.path
        witnesses = baseline.witnesses(job.site, path)
        anywhere = baseline.is_static(job.site) or path in baseline.read_outside
        if anywhere or not case.variant.swap:
            ruling = self._guess_at_import(case) or self._whole_suite(case)
        else:
            ruling = self._among(case, witnesses - self.auditor.flaky) or self._whole_suite(case)
        doubted = self.auditor.flaky
        if not (anywhere or baseline.is_static(job.exposure)):
            doubted = doubted & baseline.witnesses(job.exposure, path)
        if ruling.verdict is Verdict.SURVIVED and doubted:
            reason = f"no sound test kills it, and {baseline.tests[min(doubted)].node} is flaky"
            return Ruling(Verdict.ERROR, reason, route=ruling.route)
        return ruling

    def _among(self, case: Case, witnesses: set[int]) -> Ruling | None:
        """Run only the tests that can see the mutant. None if that cannot settle it."""
        planner = self.planner
        if not witnesses:
            reason = _SAME_ANSWERS if case.job.candidate.comparison else ""
            return Ruling(Verdict.SURVIVED, reason, route=case.route)
        tests = sorted(planner.likeliest_first(case.job, witnesses), key=case.tried.__contains__)
        if planner.are_free(tests):
            tests[GUESSES:] = planner.quick_ones_first(tests[GUESSES:])
            tests.sort(key=case.stalled.__contains__)
        else:
            untried = [test for test in tests if test not in case.tried]
            tests = planner.in_suite_order(witnesses)
            for guess in planner.guesses(untried, tests, scouted=bool(case.tried)):
                setting = case.setting(guess)
                if not self.auditor.is_unusable(setting):
                    trial = self.run(case, setting)
                    if not trial.passed and (ruling := self._convict(case, setting, trial)):
                        return ruling
        if self.auditor.flaky.intersection(tests):
            return None
        # What a test leaves behind matters if the test that follows it in the suite is left out.
        checkpoints = [following != test + 1 for test, following in pairwise(tests)]
        checkpoints.append(True)  # a thread that is left running would hang pytest's exit
        setting = case.setting(tests, finish=self.baseline.collected.end_matters)
        trial = self.run(case, setting, checkpoints)
        if not trial.passed:
            return self._convict(case, setting, trial)
        if trial.running or not self._leaves_the_usual(case.now(setting), checkpoints, trial):
            return None
        return Ruling(Verdict.SURVIVED, route=case.route)

    def _leaves_the_usual(self, setting: Setting, checkpoints: list[bool], trial: Trial) -> bool:
        """Whether the tests that were left out would find all as they find it with no mutant."""
        if UNKNOWN in trial.digests:
            return False
        assert setting.tests is not None
        left = {place: digest for place, digest in enumerate(trial.digests) if digest}
        if not left and not any(self.baseline.tests[index].writes for index in setting.tests):
            return True
        # The few tests that can leave anything are the same for many mutants.
        for writers in self.planner.writers_among(setting.tests, checkpoints, left):
            marks = [place is not None for place in writers.values()]
            usual = self.auditor.usual_digests(replace(setting, tests=tuple(writers)), marks)
            if usual and left == {p: d for p, d in zip(writers.values(), usual, strict=True) if d}:
                return True
        return trial.digests == self.auditor.usual_digests(setting, checkpoints)

    def _guess_at_import(self, case: Case) -> Ruling | None:
        """Collect one test file, and try its likeliest killers."""
        for tests in self.planner.guesses_at_import(case.job, self.auditor.flaky):
            setting = case.setting(tests)
            trial = self.run(case, setting)
            if not trial.passed and (ruling := self._convict(case, setting, trial)):
                return ruling
        return None

    def _whole_suite(self, case: Case) -> Ruling:
        """As plain pytest would, less the flaky tests."""
        while not (ruling := self._try_the_suite(case)):
            if case.route is Route.PROCESS:
                return Ruling(Verdict.ERROR, _UNRELIABLE, route=case.route)
            self._slow_down(case)
        return ruling

    def _try_the_suite(self, case: Case) -> Ruling | None:
        """None if the case's route cannot settle it."""
        for _ in range(ATTEMPTS):
            flaky = self.auditor.flaky
            sound = (i for i in range(len(self.baseline.tests)) if i not in flaky)
            setting = case.setting(sound if flaky else None, finish=True)
            shown = Route.SUITE if case.route is Route.SWAP else case.route
            if self.auditor.is_unusable(setting):
                break
            trial = self.auditor.run(setting, case.variant)
            if trial.passed:
                return Ruling(Verdict.SURVIVED, route=shown)
            if trial.refusal or trial.lost:
                break
            control = self._control_for(setting, trial)
            if ruling := self._uphold_in_suite(case, control, trial):
                return replace(ruling, route=shown)
            if self.auditor.is_unusable(control):
                break
        return None

    def _uphold_in_suite(self, case: Case, control: Setting, trial: Trial) -> Ruling | None:
        """The killer on its own is the cheapest to audit, if it fails there too."""
        killer = self.planner.place(trial.running)
        if killer is not None and not trial.runaway and (ruling := self._alone(case, (), trial)):
            return ruling
        return self.uphold(case, control, trial)

    def _control_for(self, setting: Setting, trial: Trial) -> Setting:
        """Once all is collected, the tests after the killer do not matter."""
        killer = self.planner.place(trial.running)
        if killer is not None and setting.tests is None and setting.route is Route.SWAP:
            return Setting(Route.SWAP, tuple(range(killer + 1)))
        return setting

    def _slow_down(self, case: Case) -> None:
        if case.route is Route.IMPORT and case.stage:
            case.stage = None
        else:
            case.route = next(filter(self.lab.offers, ROUTES[ROUTES.index(case.route) + 1 :]))

    def run(self, case: Case, setting: Setting, checkpoints: list[bool] | None = None) -> Trial:
        """Run a trial, and take a slower way from now on if this one is refused."""
        while True:
            setting = case.now(setting)
            trial = self.auditor.run(setting, case.variant, checkpoints)
            if not (trial.refusal and (setting.route is Route.SWAP or setting.stage)):
                return trial
            self._slow_down(case)

    def _convict(self, case: Case, setting: Setting, trial: Trial) -> Ruling | None:
        """A failure among some of the tests counts if the test fails on its own as well."""
        assert setting.tests is not None
        if trial.refusal or trial.lost or trial.exit_code == 0:
            return None
        killer = self.planner.place(trial.running)
        ran = setting.tests[: max(trial.started, 1)]
        if killer is None:
            if trial.started:  # after the last test
                return None
            ran = self._for_collection(setting.tests)
        elif not trial.runaway and ran != self.planner.alone(killer):
            return self._alone(case, ran[:-1], trial)
        return self.uphold(case, case.setting(ran), trial)

    def _alone(self, case: Case, passed: Iterable[int], first: Trial) -> Ruling | None:
        killer = self.planner.place(first.running)
        assert killer is not None
        setting = case.setting(self.planner.alone(killer))
        if self.auditor.is_unusable(setting):
            return None
        trial = self.run(case, setting)
        if trial.running != first.running or trial.passed:
            return None
        self.planner.learn(case.job, passed, killer)
        return self.uphold(case, case.now(setting), trial, repeat=True)

    def uphold(
        self, case: Case, setting: Setting, trial: Trial, repeat: bool = False
    ) -> Ruling | None:
        killer = self.planner.place(trial.running)
        if self.auditor.examine(setting, case.variant, trial, repeat) is not Finding.KILL:
            return None
        if killer in self.auditor.flaky:
            return None
        if killer is not None and not repeat:
            self.planner.learn(case.job, (), killer)
        return self.kill(trial, setting.route)

    def kill(self, trial: Trial, route: Route) -> Ruling:
        killer = self.planner.place(trial.running)
        verdict = Verdict.TIMEOUT if trial.runaway else Verdict.KILLED
        reason = _reason(trial).replace(f"{self.lab.workspace.root}/", "")
        return Ruling(verdict, reason, () if killer is None else (killer,), route)

    def _for_collection(self, tests: tuple[int, ...]) -> tuple[int, ...]:
        """One test of each file shows that the file can be collected."""
        known = self.baseline.tests
        files = {known[index].file for index in tests}
        return tuple(sorted(self.planner.first_of(file) for file in files))


def _reason(trial: Trial) -> str:
    if trial.runaway:
        where = f"in {trial.running[0]}" if trial.running else "outside the tests"
        return f"ran away in {trial.runaway} {where}"
    if trial.failure and not trial.failure.collecting:
        return trial.failure.message
    if not trial.started:
        return "breaks the import" + (f": {trial.failure.message}" if trial.failure else "")
    when = "during the test" if trial.running else "after the last test"
    return f"pytest ended with status {trial.exit_code} {when}"
