"""Verdicts on one state of the project: from the cache where they stand, else from the engine."""

import contextlib
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from redproof.reports.mutation.model import Result, Source, Verdict
from redproof.reports.mutation.progress import Progress
from redproof.runners.checkout.interpreter import Interpreter
from redproof.runners.mutation.engine import Engine
from redproof.runners.mutation.incremental.cache import Cache
from redproof.runners.mutation.incremental.fingerprint import Fingerprint, digest
from redproof.runners.mutation.incremental.grounds import Grounds
from redproof.runners.mutation.incremental.reuse import Reuse
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.uncovered import waive_uncovered
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.workers.links import LocalLink
from redproof.runners.mutation.workers.pool import Pool

WORKERS_PER_CORE = 5
"""At most, while the others wait."""


@dataclass
class Judging:
    root: Path
    options: Options
    pytest_args: list[str]
    interpreter: Interpreter
    fingerprint: Fingerprint
    cache: Cache
    progress: Progress
    sources: dict[str, Source] = field(default_factory=dict)
    instead: Mapping[str, str | None] = field(default_factory=dict)
    """The files of another state of the project. No verdict on that is kept."""

    def __post_init__(self) -> None:
        self._engine: Engine | None = None
        self._workers = contextlib.ExitStack()
        self.results: dict[str, Result] = {}
        self.notes: list[str] = []
        self.reused = 0
        self.interrupted = self.has_doubts = False

    @property
    def conditions(self) -> str:
        options = self.options
        modes = options.reach_only, options.matrix, options.exact, options.confirm
        return digest(self.pytest_args, options.recipe, modes)

    @property
    def state(self) -> str:
        files = self.fingerprint
        around = files.outside(p for p in self.instead if not p.startswith(f"{self.root}/"))
        is_inside = all(path.startswith(f"{self.root}/") for path in self.instead)
        return digest(self.conditions, files.everything, sorted(self.sources), around, is_inside)

    def start(self) -> Engine:
        """The suite begins to run."""
        if not self._engine:
            options = self.options
            slot = calls.Open(str(self.root), run=uuid.uuid4().hex, instead=dict(self.instead))
            if options.gateways:
                from redproof.runners.mutation.workers.gateways import connectors

                pool = Pool(links := connectors(options.gateways, self.root), len(links), slot)
            else:
                # `--jobs 1` is a promise that no two tests overlap.
                workers = options.jobs * WORKERS_PER_CORE if options.jobs > 1 else 1
                pool = Pool([LocalLink] * workers, options.jobs, slot)
            self._workers.enter_context(pool)
            python = options.python if options.gateways else self.interpreter
            load = calls.Load(self.sources, self.pytest_args, python)
            self._engine = Engine(pool, load, options, self.progress)
        return self._engine

    def close(self) -> None:
        self._workers.close()
        self._engine = None

    @cached_property
    def reach(self) -> Reach:
        self._has_reach = self.start()
        return self._has_reach.take_reach()

    @cached_property
    def grounds(self) -> Grounds:
        return Grounds(self.reach, self.sources, self.fingerprint)

    @cached_property
    def reuse(self) -> Reuse:
        return Reuse(
            self.cache,
            self.conditions,
            self.reach,
            self.grounds,
            self.fingerprint,
            self.options.matrix,
        )

    @cached_property
    def can_reuse(self) -> bool:
        return self._keeps and not self.options.only and bool(self.cache.ids(self.conditions))

    def unseen(self, candidates: Sequence[Candidate]) -> set[str]:
        return {c.mutant.id for c in candidates if not self.reach.is_covered(self.reach.site(c))}

    def judge(self, candidates: Sequence[Candidate]) -> list[Result]:
        """The workers end with it, so that they hold no port that another state's suite needs."""
        todo = [c for c in candidates if not c.waiver and c.mutant.id not in self.results]
        if todo and self.reach and self.can_reuse:
            standing = [result for result in map(self.reuse.standing, todo) if result]
            self.results |= {result.mutant.id: result for result in standing}
            self.reused += len(standing)
            todo = [candidate for candidate in todo if candidate.mutant.id not in self.results]
        if todo:
            self._measure(todo)
        self.close()
        results = (
            Result(c.mutant, Verdict.IGNORED, c.waiver) if c.waiver else self.results[c.mutant.id]
            for c in candidates
        )
        return waive_uncovered(results, candidates)

    @property
    def _keeps(self) -> bool:
        """What is installed on another host is not in the fingerprint."""
        return not (self.options.gateways or self.options.reach_only or self.instead)

    def _measure(self, todo: list[Candidate]) -> None:
        engine, candidates = self.start(), {candidate.mutant.id: candidate for candidate in todo}
        if engine is not self._has_reach:
            engine.take_reach()
        if self.can_reuse:
            engine.killers, engine.passed = self.reuse.killers, self.reuse.passed

        def keep(result: Result, is_final: bool) -> None:
            self.results[result.mutant.id] = result
            if engine.has_doubts and not self.has_doubts:
                self.has_doubts = True
                self.cache.forget(self.conditions, candidates)
            if is_final and self._keeps and not self.has_doubts:
                id = result.mutant.id
                self.reuse.keep(candidates[id], result, engine.footprint(id))

        try:
            engine.judge(todo, keep)
        except KeyboardInterrupt:
            self.interrupted = True
        self.notes += engine.notes()
        self.cache.save(self.conditions)
