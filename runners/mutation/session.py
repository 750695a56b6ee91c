"""One run of `redproof mutate`, from its options to a finished Run."""

import contextlib
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.reports.mutation.model import Run, Source, Suite
from redproof.reports.mutation.progress import Progress, progress
from redproof.reports.wording import count, some
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.mutation.incremental.base import snapshot_of
from redproof.runners.mutation.incremental.baseline import DEFAULT, Baseline, Listing
from redproof.runners.mutation.incremental.cache import Cache
from redproof.runners.mutation.incremental.changes import changes_since
from redproof.runners.mutation.incremental.fingerprint import Fingerprint, digest
from redproof.runners.mutation.incremental.judging import Judging
from redproof.runners.mutation.incremental.shards import share_of
from redproof.runners.mutation.incremental.since import Since
from redproof.runners.mutation.incremental.store import FILE_NAME, Store
from redproof.runners.mutation.model.reach import RedSuiteError
from redproof.runners.mutation.mutants.candidate import Candidate, Generated
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.output import LOG
from redproof.runners.mutation.scope.catalogue import Catalogue, generate_all
from redproof.runners.mutation.scope.project import locate
from redproof.runners.mutation.scope.selection import select
from redproof.runners.mutation.settings import Settings


def run_gate(root: Path, settings: Settings, options: Options) -> Run:
    began = time.monotonic()
    try:
        with progress(sys.stderr) as shown, contextlib.ExitStack() as cleanup:
            run = _Session(root, settings, options, cleanup, shown).run()
    except RedSuiteError as error:
        (options.out / LOG).write_text(error.log, encoding="utf-8", errors="replace")
        raise NoEvidenceError(f"{error}\npytest's whole output: {options.out / LOG}") from None
    run.seconds = time.monotonic() - began
    return run


class _Session:
    def __init__(
        self,
        root: Path,
        settings: Settings,
        options: Options,
        cleanup: contextlib.ExitStack,
        shown: Progress,
    ) -> None:
        self._root, self._settings, self._options = root, settings, options
        self._cleanup, self._progress = cleanup, shown
        # With gateways, each host finds its own.
        interpreter = find_interpreter(root, None if options.gateways else options.python)
        if interpreter.note:
            print(interpreter.note, file=sys.stderr)
        out, self._baseline_path = options.out.resolve(), Path(settings.baseline or DEFAULT)
        ours = (out / "mutation.", out / FILE_NAME, self._baseline_path)
        self._fingerprint = fingerprint = Fingerprint(root, ours, interpreter)
        store = cleanup.enter_context(contextlib.closing(Store(options.out)))
        self._cache = cache = Cache(store, fingerprint, options.cache)
        arguments = settings.pytest_args + options.pytest_args
        self._head = Judging(root, options, arguments, interpreter, fingerprint, cache, shown)
        cleanup.callback(self._head.close)
        self._generated: dict[Recipe, dict[Source, Generated]] = {}

    def run(self) -> Run:
        options, head, baseline = self._options, self._head, self._read_baseline()
        changes = options.since and self._cleanup.enter_context(
            changes_since(self._root, options.since)
        )
        selection = select(self._root, self._settings, options, self._begin)
        catalogue, chosen = selection.catalogue, selection.chosen
        head.sources = catalogue.sources
        run = Run(
            catalogue.sources,
            [],
            Suite(),
            flags=options.flags,
            pytest_args=options.pytest_args,
            reach_only=options.reach_only,
            fail_under=options.fail_under,
            faults=list(catalogue.faults),
            notes=selection.notes,
            matrix=options.matrix,
        )
        if options.shard:
            # Dealt before `--since` chooses, which depends on what the cache holds.
            mutants = [(candidate.mutant.id, candidate.waiver) for candidate in chosen]
            alike = self._fingerprint.code, head.conditions, options.fail_under, baseline, mutants
            run.shard = replace(options.shard, fingerprint=digest(*alike, changes and changes.base))
            chosen = share_of(options.shard, chosen)
        listing = Listing(baseline, self._root, catalogue) if baseline else None
        if listing and options.shard:
            listing.unseen = head.unseen(catalogue.candidates)
        fill = partial(self._fill, run, listing)
        if changes and catalogue.sources:
            since = Since(run, head, catalogue, listing, changes, partial(self._generate, "base "))
            self._cleanup.callback(since.close)
            since.judge(chosen, fill)
        else:
            fill(chosen)
        if catalogue.sources:
            self._conclude(run, catalogue)
        if listing and options.update_baseline and not run.interrupted:
            self._update(run, listing)
        elif listing:
            run.notes += listing.remarks(run)
        return run

    @property
    def _is_partial(self) -> bool:
        return bool(self._options.since or self._options.only or self._options.named_only)

    def _read_baseline(self) -> Baseline | None:
        options, path = self._options, self._baseline_path
        baseline = Baseline.read(self._root, self._settings, options.recipe.operators)
        if not options.update_baseline:
            if self._settings.baseline and not baseline:
                raise UsageError(
                    f"the settings name the baseline {path}, which is missing. Correct the path, "
                    "or write it with --update-baseline."
                )
            return baseline
        if options.shard or (self._is_partial and not baseline):
            raise UsageError(f"{path} must be made by a whole run. Drop what narrows this one.")
        return baseline or Baseline(path, options.recipe.operators.value, not options.reach_only)

    def _begin(self, sources: Sequence[Source]) -> dict[Source, Generated]:
        files = {source.path: source for source in sources}
        named = (Path(entry.file).as_posix() for entry in self._settings.named)
        is_all = self._options.reach_only or all(path in files for path in named)
        if sources and is_all and not self._head.sources:
            self._head.sources = files
            self._head.start()  # the suite runs while the mutants are made
        return self._generate("", self._options.recipe, sources)

    def _generate(
        self, slot: str, recipe: Recipe, sources: Sequence[Source]
    ) -> dict[Source, Generated]:
        generated = self._generated.setdefault(recipe, {})
        for each in ("", "base "):
            generated |= self._cache.mutants(
                [s for s in sources if s not in generated], recipe, each
            )
        if missing := [source for source in sources if source not in generated]:
            self._progress.begin("Making mutants")
            fresh = generate_all(missing, recipe, self._options.jobs)
            self._cache.keep_mutants(fresh, recipe, slot)
            generated |= fresh
        return {source: generated[source] for source in sources}

    def _fill(self, run: Run, listing: Listing | None, chosen: list[Candidate]) -> None:
        if run.sources:
            run.suite = self._head.reach.suite()
        run.results = self._head.judge(chosen)
        run.interrupted, run.reused = self._head.interrupted, self._head.reused
        if listing:
            listing.apply(run)

    def _conclude(self, run: Run, catalogue: Catalogue) -> None:
        options, head, cache = self._options, self._head, self._cache
        mutated = {c.mutant.path for c in catalogue.candidates if not c.waiver}
        if never := [path for path in head.reach.never_loaded() if path in mutated]:
            run.notes.append(f"Never imported by any test: {some(never)}.")
        run.notes += dict.fromkeys(head.notes)
        if head.can_reuse and (causes := head.reuse.causes.most_common()):
            run.notes.append(f"Not from the cache: {'; '.join(f'{n} {why}' for why, n in causes)}.")
        if changed := self._fingerprint.changed_file():
            run.notes.append(
                f"{changed} changed during the run, so later verdicts were not cached."
            )
        elif not (options.gateways or options.reach_only or options.only or run.interrupted):
            cache.keep_snapshot(head.state, snapshot_of(head, catalogue.candidates))
            if not (options.paths or self._is_partial):
                ids = {candidate.mutant.id for candidate in catalogue.candidates}
                cache.forget(head.conditions, cache.ids(head.conditions) - ids)

    def _update(self, run: Run, listing: Listing) -> None:
        baseline, root = listing.baseline, self._root
        paths = self._options.paths or self._settings.paths or ["."]
        is_thorough = not (self._is_partial or (run.reach_only and baseline.survivors))
        adopted = [locate(root, path).relative_to(root).as_posix() for path in paths]
        listing.update(run, adopted if is_thorough else [])
        baseline.write(root)
        listing.apply(run)
        run.notes.append(f"{baseline.path} now lists {count(len(baseline.entries), 'mutant')}.")
        run.notes += listing.remarks(run)
