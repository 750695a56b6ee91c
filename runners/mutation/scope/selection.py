"""Which mutants a run is about: by paths and by id."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.reports.mutation.model import Source, place_order
from redproof.runners.checkout.configuration import PytestSettings
from redproof.runners.checkout.scope import BESIDE, Kind
from redproof.runners.mutation.mutants.candidate import Candidate, Generated
from redproof.runners.mutation.mutants.named import Named
from redproof.runners.mutation.mutants.recipe import Operators
from redproof.runners.mutation.mutants.tree import read_source
from redproof.runners.mutation.options import Options
from redproof.runners.mutation.scope.catalogue import Catalogue
from redproof.runners.mutation.scope.migration import former_scope
from redproof.runners.mutation.scope.project import Project, hidden_by_compiled, locate
from redproof.runners.mutation.scope.pytest_setup import inline_tests, require_set_up
from redproof.runners.mutation.settings import Settings

Generate = Callable[[Sequence[Source]], dict[Source, Generated]]


@dataclass
class Selection:
    catalogue: Catalogue
    """Every mutant of the files in question."""
    chosen: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def select(root: Path, settings: Settings, options: Options, generate: Generate) -> Selection:
    arguments = settings.pytest_args + options.pytest_args
    project = Project(root, PytestSettings.find(root, arguments))
    scope = project.scope(options.paths or settings.paths, settings.only, settings.exclude)
    if not (targets := scope.targets) and not (options.paths or settings.paths or settings.named):
        raise NoEvidenceError(
            f"{' '.join([f'found no source code in {root}.', *scope.account()])} Run redproof in "
            "the project's top folder, or name the code: redproof mutate PATH."
        )
    named = _named(root, settings, options)
    selection = Selection(catalogue := Catalogue(), notes=list(settings.notes))
    if not options.named_only:
        selection.notes += (*scope.account(), *hidden_by_compiled(root, targets))
    sources = [] if options.named_only else [read_source(root, path) for path in targets]
    generated = generate(sources)
    for source in sources:
        as_mutmut = options.recipe.operators is Operators.MUTMUT
        tests = () if as_mutmut else inline_tests(project, source, arguments)
        catalogue.add(source, generated[source], tests)
    former = former_scope(project.files, bool(options.paths or settings.paths))
    catalogue.added_files = catalogue.generated - former
    catalogue.add_named(root, named)
    unmatched = catalogue.waive(settings.waivers)
    if unmatched or options.update_baseline:
        usual = project.scope(settings.paths, settings.only, settings.exclude)
        catalogue.is_whole = catalogue.generated.issuperset(usual.targets)
        if unmatched and catalogue.is_whole:
            left = usual.having(Kind.GENERATED, Kind.DJANGO, Kind.TEST, *BESIDE)
            others = generate([read_source(root, path) for path in left if path in former])
            catalogue.faults += _stale(unmatched, others.values())

    chosen = sorted(catalogue.candidates, key=lambda candidate: place_order(candidate.mutant))
    if not catalogue.faults and all(candidate.waiver for candidate in chosen):
        raise NoEvidenceError(f"there is nothing to mutate: {_why_none(options, targets, chosen)}.")
    if chosen:
        require_set_up(project, arguments)
    selection.chosen = _only(chosen, options.only) if options.only else chosen
    return selection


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


def _stale(waived: list[str], left_out: Iterable[Generated]) -> list[str]:
    """A waiver stays good if its file has only gone out of the default scope."""
    ids = {id for g in left_out for id in (*g.unmade, *(c.mutant.id for c in g.candidates))}
    return [f"the waiver for {id} matches no mutant" for id in waived if id not in ids]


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
