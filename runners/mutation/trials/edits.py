"""Mutants as the text that goes on disk, and as the code that goes into a live function."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from redproof.reports.mutation.model import Mutant, Source
from redproof.runners.guest import wire
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.tree import Span


def edited(candidates: Iterable[Candidate], sources: Mapping[str, Source]) -> dict[str, bytes]:
    """The mutants must not overlap."""
    by_file: dict[str, list[Mutant]] = defaultdict(list)
    for candidate in candidates:
        by_file[candidate.mutant.path].append(candidate.mutant)
    files = {}
    for path, mutants in by_file.items():
        text, parts, done = sources[path].text, list[str](), 0
        for mutant in sorted(mutants, key=lambda mutant: mutant.start):
            parts += text[done : mutant.start], mutant.replacement
            done = mutant.end
        files[path] = "".join((*parts, text[done:])).encode(sources[path].encoding)
    return files


def swap_for(candidate: Candidate, source: Source, root: Path) -> wire.Swap:
    mutant, unit = candidate.mutant, candidate.unit
    path, lines = f"{root}/{source.path}", (unit.line, unit.last_line)
    if default := candidate.default:
        return wire.Swap(path, default.function, lines, "", 0, (default.slot, default.literal))
    text = unit.code(source.text, Span(mutant.start, mutant.end), mutant.replacement)
    return wire.Swap(path, unit.function.rpartition(".")[2], lines, text, unit.flags)
