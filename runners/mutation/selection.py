"""Which mutants a run is about: by paths, by id, by what changed, and by shard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.reports.mutation.model import Source, place_order
from redproof.runners.mutation.cache import Cache
from redproof.runners.mutation.catalogue import Catalogue
from redproof.runners.mutation.changes import Changes
from redproof.runners.mutation.mutants.candidate import Candidate, Generated
from redproof.runners.mutation.mutants.tree import read_source
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.project import find_targets, locate
from redproof.runners.mutation.settings import Named, Settings

Generate = Callable[[Sequence[Source]], dict[Source, Generated]]


@dataclass
class Selection:
    catalogue: Catalogue
    """Every mutant of the files in question."""
    chosen: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def select(
    root: Path, settings: Settings, options: Options, cache: Cache, generate: Generate
) -> Selection:
    targets = _targets(root, settings, options.paths)
    named = _named(root, settings, options)
    selection = Selection(catalogue := Catalogue())
    changes = Changes(root, options.since) if options.since else None
    weakened: dict[str, str] = {}
    if changes:
        guards = cache.guards()
        weakened = {id: g.path for id, g in guards.items() if any(map(changes.may_weaken, g.tests))}
        files = {*changes.files, *weakened.values()}
        targets = [path for path in targets if path in files]
        named = [
            entry
            for entry in named
            if Path(entry.file).as_posix() in changes.files
            or any(map(changes.may_weaken, entry.tests))
        ]
        if not guards and changes.touch_tests():
            selection.notes.append(
                "Tests have changed, but what they used to kill was not checked: that takes the "
                "cache of an earlier run."
            )
    sources = [] if options.named_only else [read_source(root, path) for path in targets]
    generated = generate(sources)
    for source in sources:
        catalogue.add(source, generated[source])
    catalogue.add_named(root, named)
    catalogue.waive(
        settings.waivers, bool(settings.waivers) and _is_whole(root, settings, catalogue)
    )

    chosen = sorted(catalogue.candidates, key=lambda candidate: place_order(candidate.mutant))
    if changes:
        chosen = [
            c
            for c in chosen
            if c.must_fail
            or c.mutant.id in weakened
            or changes.touch(catalogue.sources[c.mutant.path], c.mutant)
        ]
        if not chosen:
            selection.notes.append(f"No mutants in what has changed since {options.since}.")
    elif not catalogue.faults and all(candidate.waiver for candidate in chosen):
        raise NoEvidenceError(f"there is nothing to mutate: {_why_none(options, targets, chosen)}.")
    selection.chosen = _only(chosen, options.only) if options.only else chosen
    return selection


def _targets(root: Path, settings: Settings, paths: list[str]) -> list[str]:
    return find_targets(
        root, paths or settings.paths, settings.only, settings.exclude, settings.test_files
    )


def _named(root: Path, settings: Settings, options: Options) -> list[Named]:
    """Those under the run's paths. One whose file is missing is always included, and fails."""
    if options.reach_only:
        return []
    places = [locate(root, path) for path in options.paths or settings.paths]
    files = ((entry, (root / entry.file).resolve()) for entry in settings.named)
    return [
        entry
        for entry, file in files
        if not places or not file.exists() or any(map(file.is_relative_to, places))
    ]


def _is_whole(root: Path, settings: Settings, catalogue: Catalogue) -> bool:
    return catalogue.generated.issuperset(_targets(root, settings, []))


def _only(chosen: list[Candidate], ids: list[str]) -> list[Candidate]:
    found = [candidate for candidate in chosen if candidate.mutant.id in ids]
    if missing := set(ids) - {candidate.mutant.id for candidate in found}:
        raise UsageError(f"there is no mutant {min(missing)}. Its line may have changed.")
    return found


def _why_none(options: Options, targets: list[str], chosen: list[Candidate]) -> str:
    if options.named_only:
        return "the settings name no mutant in these paths"
    if chosen:
        return "every mutant is waived"
    if targets:
        return f"no operator applies to {', '.join(targets[:3])}. Name other paths"
    return "the paths hold only tests and excluded files. Name the source code"
