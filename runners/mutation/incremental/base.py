"""The merge base of `--since`: its mutants and, once they are asked for, its reach and verdicts."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial

from redproof.reports.exits import NoEvidenceError, RedproofError
from redproof.reports.mutation.gate import fails_the_gate
from redproof.reports.mutation.model import Result, Run, Source, Suite, Verdict
from redproof.runners.checkout.files import is_test_file
from redproof.runners.mutation.incremental.baseline import Baseline, Listing
from redproof.runners.mutation.incremental.cache import Snapshot
from redproof.runners.mutation.incremental.changes import Changes
from redproof.runners.mutation.incremental.judging import Judging
from redproof.runners.mutation.mutants.candidate import Candidate, Generated
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.scope.selection import select
from redproof.runners.mutation.settings import read_settings

GenerateBy = Callable[[Recipe, Sequence[Source]], dict[Source, Generated]]


def snapshot_of(judging: Judging, candidates: Sequence[Candidate]) -> Snapshot:
    grounds, sets, guards = judging.grounds, dict[int, int](), {}
    for candidate in candidates:
        executing, noticing = grounds.executing(candidate), grounds.guards(candidate)
        # One more test stands for the imports.
        noticing |= grounds.is_static(candidate) << len(grounds.own)
        numbers = [sets.setdefault(tests, len(sets)) for tests in (executing, noticing)]
        guards[candidate.mutant.id] = numbers[0], numbers[1]
    return Snapshot(
        grounds.surroundings,
        judging.fingerprint.outside(judging.reach.opened),
        [*zip(grounds.own, grounds.wide, strict=True), ("", grounds.at_import)],
        [f"{tests:x}" for tests in sets],
        guards,
        _settled(judging),
    )


def _settled(judging: Judging) -> dict[str, Verdict]:
    unsettled = Verdict.ERROR, Verdict.PENDING
    results = {} if judging.has_doubts else judging.results
    return {id: r.verdict for id, r in results.items() if r.verdict not in unsettled}


class Base:
    def __init__(
        self, head: Judging, changes: Changes, generate: GenerateBy, say: Callable[[str], None]
    ) -> None:
        """Raises what a run there would, if it could not even choose its mutants."""
        self._root, self._say, options = changes.old_root, say, head.options
        self.settings = read_settings(self._root)
        paths = [path for path in options.paths if (self._root / path).exists()]
        # A file that is named now may have had another name.
        paths += [p for p in changes.removed() if options.paths and not is_test_file(p)]
        recipe = self.settings.recipe
        if any(flag.startswith("--operators=") for flag in options.flags):
            recipe = replace(recipe, operators=options.recipe.operators)
        options = replace(
            options, recipe=recipe, paths=paths, only=[], gateways=[], update_baseline=False
        )
        self.catalogue = select(
            self._root, self.settings, options, partial(generate, recipe)
        ).catalogue
        self.baseline = Baseline.read(self._root, self.settings, options.recipe.operators)
        self.judging = replace(
            head,
            options=options,
            pytest_args=self.settings.pytest_args + options.pytest_args,
            fingerprint=head.fingerprint.with_files(changes.instead),
            sources=self.catalogue.sources,
            instead=changes.instead,
        )

    @cached_property
    def snapshot(self) -> Snapshot | None:
        """None if the suite is not green there."""
        judging = self.judging
        known = judging.cache.snapshot(judging.state)
        if known and judging.fingerprint.outside(known.outside) == known.outside:
            return known
        try:
            if new := judging.reach.opened_in_place.intersection(judging.instead):
                raise NoEvidenceError(f"the suite would read today's {min(new)}")
            taken = snapshot_of(judging, self.catalogue.candidates)
        except RedproofError as error:
            judging.close()
            self._say(str(error))
            return None
        judging.cache.keep_snapshot(judging.state, taken)
        return taken

    def verdicts(self, candidates: Sequence[Candidate]) -> dict[str, Verdict]:
        """Without those that cannot be had."""
        if not (snapshot := self.snapshot if candidates else None):
            return {}
        judging, known = self.judging, snapshot.verdicts
        if todo := [c for c in candidates if c.mutant.id not in known and not c.waiver]:
            with contextlib.suppress(RedproofError):
                judging.judge(todo)
            known |= _settled(judging)
            judging.cache.keep_snapshot(judging.state, snapshot)
        return {
            c.mutant.id: verdict
            for c in candidates
            if (verdict := known.get(c.mutant.id)) and not c.waiver
            if not (c.waiver_if_uncovered and verdict is Verdict.NO_COVERAGE)
        }

    def failing(self, candidates: Sequence[Candidate]) -> Collection[str]:
        """Those that fail the gate there."""
        verdicts = self.verdicts(candidates)
        results = [
            Result(c.mutant, verdicts[c.mutant.id]) for c in candidates if c.mutant.id in verdicts
        ]
        run = Run(self.catalogue.sources, results, Suite())
        if self.baseline:
            Listing(self.baseline, self._root, self.catalogue).apply(run)
        return {result.mutant.id for result in results if fails_the_gate(run, result)}
