"""All the mutants of a set of files: generated on every core, with named ones and waivers."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import repeat
from pathlib import Path

from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Source
from redproof.runners.mutation.mutants.candidate import Candidate, Generated
from redproof.runners.mutation.mutants.named import Named, name_of, place_named
from redproof.runners.mutation.mutants.recipe import Recipe
from redproof.runners.mutation.mutants.tree import Tree, read_source
from redproof.runners.mutation.settings import Waiver


@dataclass
class Catalogue:
    sources: dict[str, Source] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    generated: set[str] = field(default_factory=set)
    """The files whose mutants are all here. Others have only named ones."""
    is_whole: bool = False
    """It has every file that the settings put in scope. This is found out only if it matters."""
    unmade: set[str] = field(default_factory=set)
    """Ids that get no mutant, though a waiver or a baseline may name them."""
    added: set[str] = field(default_factory=set)
    """Ids that a baseline of version 1 cannot list."""
    added_files: set[str] = field(default_factory=set)
    """Files that were not in scope when such a baseline was written."""

    def add(self, source: Source, generated: Generated, tests: Collection[str] = ()) -> None:
        """`tests` are those of the file's top-level functions and classes that get no mutant."""
        self.sources[source.path] = source
        self.generated.add(source.path)
        self.faults += generated.faults
        self.unmade.update(generated.unmade)
        self.added.update(generated.added)
        for candidate in generated.candidates:
            if candidate.mutant.scope.partition(".")[0] in tests:
                self.unmade.add(candidate.mutant.id)
            else:
                self.candidates.append(candidate)

    def add_named(self, root: Path, entries: Sequence[Named]) -> None:
        tree = cache(Tree)
        for entry in entries:
            real = (root / entry.file).resolve()
            if not (real.is_file() and real.is_relative_to(root)):
                self.faults.append(f"named mutant {name_of(entry)}: {entry.file} is missing")
                continue
            path = real.relative_to(root).as_posix()
            source = self.sources[path] = self.sources.get(path) or read_source(root, path)
            placed = place_named(entry, source, tree(source))
            if isinstance(placed, str):
                self.faults.append(placed)
            else:
                self.candidates.append(placed)

    def waive(self, waivers: Sequence[Waiver]) -> list[str]:
        """Returns the ids that match nothing here."""
        reasons = {waiver.id.strip().lower(): waiver.reason for waiver in waivers}
        for index, candidate in enumerate(self.candidates):
            if not candidate.must_fail and (reason := reasons.pop(candidate.mutant.id, None)):
                self.candidates[index] = replace(candidate, waiver=reason)
        return [id for id in reasons if id not in self.unmade]


def generate_all(sources: Sequence[Source], recipe: Recipe, jobs: int) -> dict[Source, Generated]:
    generate = load_generator()
    largest_first = sorted(sources, key=lambda source: -len(source.text))
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(jobs, len(sources)), context, _start_generator)
    try:
        found = pool.map(generate, largest_first, repeat(recipe))
        return dict(zip(largest_first, found, strict=True))
    except BrokenProcessPool:
        raise UsageError(
            "the parser crashed on a source file, perhaps a generated one that nests very deeply. "
            "Leave it out with `exclude` in [tool.redproof]."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def load_generator() -> Callable[[Source, Recipe], Generated]:
    """Only when it is needed, since importing LibCST takes most of a small run's time."""
    gc.disable()  # its many objects all stay alive, so collecting only costs time
    try:
        from redproof.runners.mutation.mutants.generate import generate
    finally:
        gc.freeze()
        gc.enable()
    return generate


def _start_generator() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
