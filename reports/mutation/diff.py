"""A mutant as the lines that it changes."""

from dataclasses import dataclass

from redproof.reports.mutation.model import Mutant, Source


@dataclass(frozen=True)
class Diff:
    line: int
    removed: list[str]
    added: list[str]


def diff(source: Source, mutant: Mutant) -> Diff:
    text = source.text
    start = text.rfind("\n", 0, mutant.start) + 1
    end = found if (found := text.find("\n", mutant.end)) >= 0 else len(text)
    changed = text[start : mutant.start] + mutant.replacement + text[mutant.end : end]
    removed, added = (
        [line.rstrip("\r") for line in t.split("\n")] for t in (text[start:end], changed)
    )
    line = source.line(start)
    while removed and added and removed[0] == added[0]:
        del removed[0], added[0]
        line += 1
    while removed and added and removed[-1] == added[-1]:
        del removed[-1], added[-1]
    return Diff(line, removed, added)
