"""`--since`: judge all that a change could make fail, and excuse what failed before it."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property

from redproof.reports.exits import RedproofError
from redproof.reports.mutation.gate import fails_the_gate, percent, score
from redproof.reports.mutation.model import Result, Run, Verdict
from redproof.reports.wording import count
from redproof.runners.checkout.files import is_test_file, is_test_folder
from redproof.runners.mutation.incremental.base import Base, GenerateBy
from redproof.runners.mutation.incremental.baseline import Listing
from redproof.runners.mutation.incremental.changes import Changes
from redproof.runners.mutation.incremental.judging import Judging
from redproof.runners.mutation.incremental.likeness import follow, marks_of
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.scope.catalogue import Catalogue
from redproof.runners.mutation.settings import read_settings

_MISSED = Verdict.SURVIVED, Verdict.NO_COVERAGE


class Since:
    def __init__(
        self,
        run: Run,
        head: Judging,
        catalogue: Catalogue,
        listing: Listing | None,
        changes: Changes,
        generate: GenerateBy,
    ) -> None:
        self._run, self._head, self._catalogue = run, head, catalogue
        self._listing, self._changes = listing, changes
        self._minds_survivors = bool(run.fail_under or (listing and listing.baseline.survivors))
        self._base: Base | None = None
        try:
            self._base = Base(head, changes, generate, self._say_no_base)
        except RedproofError as error:
            self._say_no_base(str(error))

    def judge(
        self, candidates: Sequence[Candidate], fill: Callable[[list[Candidate]], None]
    ) -> None:
        """`fill` gives the run the results of some candidates, in place of those that it had."""
        run, listing = self._run, self._listing
        # A shard cannot tell whether the score is at risk.
        is_whole = bool(run.fail_under and run.shard) or bool(self._head.reach.flaky)
        ids = {c.mutant.id for c in candidates if is_whole or self._is_at_risk(c)}
        ids |= listing.rivals(ids) if listing else set()
        fill([candidate for candidate in candidates if candidate.mutant.id in ids])
        if run.fail_under and not (run.shard or run.interrupted):
            self._judge_score(Fraction(run.fail_under) / 100, lambda: fill([*candidates]))
        if not run.interrupted:
            self._excuse()
        run.interrupted |= bool(self._base and self._base.judging.interrupted)
        if not run.results:
            run.notes.append(f"No mutants in what has changed since {self._head.options.since}.")

    def _say_no_base(self, why: str) -> None:
        cause = why.partition("\n")[0].rstrip(":.")
        self._run.notes.append(f"All counts as new, since at the merge base {cause}.")

    @cached_property
    def _before(self) -> dict[str, Candidate]:
        """By a mutant's id, what it was at the merge base."""
        if not self._base:
            return {}
        has, states = self._changes.has, (self._base.catalogue, self._catalogue)
        old, new = (
            {c.mutant.id: () for c in state.candidates}
            | marks_of((c for c in state.candidates if has(c.mutant.path)), state.sources)
            for state in states
        )
        unseen = self._head.unseen(self._catalogue.candidates)
        by_id = {candidate.mutant.id: candidate for candidate in states[0].candidates}
        return {id: by_id[was] for id, was in follow(old, new, unseen).items()}

    def _is_touched(self, result: Result | Candidate) -> bool:
        return self._changes.touch(self._catalogue.sources[result.mutant.path], result.mutant)

    def _is_at_risk(self, candidate: Candidate) -> bool:
        reach, id = self._head.reach, candidate.mutant.id
        if self._is_touched(candidate) or candidate.must_fail:
            return True
        if candidate.waiver:
            return False
        if not (old := self._before.get(id)) or old.waiver:
            return True
        entry = self._listing and self._listing.baseline.entries.get(id)
        if self._run.fail_under:  # what is listed or waived may have counted as a kill
            entry = None
        if not reach.is_covered(reach.site(candidate)):
            return not (entry and entry.verdict is Verdict.NO_COVERAGE)
        return not (self._run.reach_only or entry) and self._is_weakened(candidate, old)

    def _is_weakened(self, candidate: Candidate, old: Candidate) -> bool:
        if not (self._minds_survivors or self._changed_test_files):
            return False
        assert self._base
        snapshot = self._base.snapshot
        if self._lost_tests < 0 or not snapshot or old.mutant.id not in snapshot.guards:
            return True
        executing, noticing = (self._sets[number] for number in snapshot.guards[old.mutant.id])
        if not self._minds_survivors:
            return bool((executing or noticing) & self._lost_tests)
        # With no test to execute it, it may have been waived as never covered.
        is_lost = noticing & self._lost_tests or (old.waiver_if_uncovered and not executing)
        return bool(is_lost) or (self._head.can_reuse and self._head.reuse.is_stale_kill(candidate))

    @cached_property
    def _changed_test_files(self) -> bool:
        paths, collected = self._changes.paths(), self._head.grounds.test_files
        return any(
            is_test_file(p.name) or p.as_posix() in collected or any(map(is_test_folder, p.parts))
            for p in paths
        )

    @cached_property
    def _sets(self) -> list[int]:
        snapshot = self._base and self._base.snapshot
        return [int(tests, 16) for tests in snapshot.sets] if snapshot else []

    @cached_property
    def _lost_tests(self) -> int:
        """A bit for each test of the merge base that may now catch less. -1 if any may."""
        base, grounds = self._base, self._head.grounds
        if not (base and base.snapshot):
            return -1
        tests, own, wide = (
            base.snapshot.tests,
            {"", *grounds.own},
            {*grounds.wide, grounds.at_import},
        )
        reach = self._head.reach
        around = {
            path for path in self._changes.instead if not path.startswith(f"{self._head.root}/")
        }
        is_seen = bool(around & reach.opened or (around and reach.unwatched))
        if is_seen or base.snapshot.surroundings != grounds.surroundings:
            return -1
        edited = sum(1 << index for index, test in enumerate(tests) if test[0] not in own)
        if not self._minds_survivors:
            return edited
        # A test can kill a mutant that it neither executes nor names, by what another left behind.
        if edited or base.baseline != (self._listing and self._listing.baseline):
            return -1
        return sum(1 << index for index, test in enumerate(tests) if test[1] not in wide)

    def _judge_score(self, least: Fraction, judge_all: Callable[[], None]) -> None:
        """The threshold is for the whole, which is judged only if the change may lower it."""
        run, base, before = self._run, self._base, self._before
        counted = [r for r in run.results if r.verdict is not Verdict.IGNORED]
        missed = [r for r in counted if r.verdict in _MISSED and r.mutant.id in before]
        verdicts = base.verdicts([before[r.mutant.id] for r in missed]) if base else {}
        lost = {
            r.mutant.id
            for r in missed
            if verdicts.get(before[r.mutant.id].mutant.id) not in _MISSED
        }
        new = [r for r in counted if r.mutant.id not in before]
        gain = sum(r.verdict.detected for r in new) - least * len(new) - len(lost)
        old = [c for c in base.catalogue.candidates if not c.waiver] if base else []
        waived = {c.mutant.id for c in self._catalogue.candidates if c.waiver}
        waived |= {r.mutant.id for r in run.having(Verdict.IGNORED)}
        kept = sum(id not in waived and not c.waiver for id, c in before.items())
        is_raised = (
            not base or base.settings.fail_under != read_settings(self._head.root).fail_under
        )
        # At worst, all that was removed had been killed.
        if gain >= (len(old) - kept) * (1 - least) and not is_raised:
            run.notes.append(f"The change cannot take the whole score under {run.fail_under}%.")
            run.fail_under = None
            return
        judge_all()
        old_misses = sum(r.mutant.id in before for r in run.having(*_MISSED)) - len(lost)
        was_under = len(old) - old_misses < least * len(old) and not is_raised
        if gain >= 0 and was_under and (reached := score(run)) is not None:
            run.notes.append(
                f"The score is {percent(reached)}, and was under {run.fail_under}% before."
            )
            run.fail_under = None

    def _excuse(self) -> None:
        run, base = self._run, self._base
        if not base:
            return
        run.faults = [fault for fault in run.faults if fault not in base.catalogue.faults]
        pairs = [
            (result, old)
            for result in run.having(*_MISSED)
            if fails_the_gate(run, result) and (old := self._before.get(result.mutant.id))
            if self._may_have_failed(result, old)
        ]
        olds = [old for _, old in pairs]
        failing, verdicts = base.failing(olds), base.verdicts(olds)
        excused = [
            result
            for result, old in pairs
            if old.mutant.id in failing
            and verdicts[old.mutant.id] in (result.verdict, Verdict.NO_COVERAGE)
        ]
        # A score needs every result.
        apart = {r.mutant.id for r in excused if not (run.fail_under or self._is_touched(r))}
        run.old_debt = {result.mutant.id for result in excused} - apart
        run.results = [result for result in run.results if result.mutant.id not in apart]
        if excused:
            run.notes.append(
                f"Missed at the merge base too, so not held against the change: "
                f"{count(len(excused), 'mutant')}."
            )

    def _may_have_failed(self, result: Result, old: Candidate) -> bool:
        """Told without judging it at the merge base."""
        assert self._base
        snapshot = self._base.snapshot
        if not snapshot or old.mutant.id not in snapshot.guards:
            return False
        if not self._sets[snapshot.guards[old.mutant.id][0]] or old.must_fail:
            return True
        return result.verdict is Verdict.SURVIVED and bool(self._base.baseline)

    def close(self) -> None:
        if self._base:
            self._base.judging.close()
