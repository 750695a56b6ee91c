"""The committed list of mutants that were uncovered or survived when a project took up the gate."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from redproof.fixtures.tomlfile import convert, read_toml
from redproof.reports.exits import UsageError
from redproof.reports.mutation.gate import improved
from redproof.reports.mutation.model import NAMED, Result, Run, Verdict
from redproof.reports.mutation.schema import write_file
from redproof.reports.wording import count
from redproof.runners.mutation.incremental.changes import changes_since, last_commit_of
from redproof.runners.mutation.incremental.likeness import Marks, follow, marks_of
from redproof.runners.mutation.mutants.comments import NO_COVER
from redproof.runners.mutation.mutants.recipe import Operators
from redproof.runners.mutation.scope.catalogue import Catalogue
from redproof.runners.mutation.settings import Settings

DEFAULT = "redproof-baseline.toml"
_WORDS = {"uncovered": Verdict.NO_COVERAGE, "survived": Verdict.SURVIVED}
_HEADER = """\
# Mutants that were missed before the gate was adopted. Others fail it. For these paths the list can
# only shrink: `redproof mutate --update-baseline` removes those that are now caught, and adds none.
"""


class _File(Struct, forbid_unknown_fields=True):
    version: Literal[1, 2]
    operators: str = "all"
    survivors: bool = True
    paths: list[str] = []
    files: dict[str, dict[str, str]] = {}


class Entry(NamedTuple):
    path: str
    verdict: Verdict
    marks: Marks = ()


@dataclass
class Baseline:
    path: Path
    operators: str
    survivors: bool
    """False for a list made by a reach-only run, which cannot tell which survivors are new."""
    paths: list[str] = field(default_factory=list)
    """The files and folders that have been adopted."""
    entries: dict[str, Entry] = field(default_factory=dict)
    version: int = 2
    """Version 1 was written when fewer files and rules had mutants, so it cannot list theirs."""

    @classmethod
    def read(cls, root: Path, settings: Settings, operators: Operators) -> "Baseline | None":
        path = Path(settings.baseline or DEFAULT)
        if not (root / path).exists():
            return None
        file = convert(read_toml(root / path), _File, path)
        had_wording = file.version == 1 and operators is Operators.WITH_WORDING
        if file.operators.lower() != ("all" if had_wording else operators.value):
            raise UsageError(
                f"{path} was made with `--operators {file.operators}`, and this run has "
                f"`{operators.value}`. Use the same, or remove the file."
            )
        paths = [Path(each).as_posix() for each in file.paths or ["."]]
        baseline = cls(path, operators.value, file.survivors, paths, version=file.version)
        for source, entries in file.files.items():
            for id, text in entries.items():
                word, *marks = text.lower().split() or [""]
                if word not in _WORDS or len(marks) not in (0, 3):
                    raise UsageError(f'{path}: {source}: {id}: write "uncovered" or "survived".')
                baseline.entries[id.lower()] = Entry(source, _WORDS[word], tuple(marks))
        return baseline

    def covers(self, path: str) -> bool:
        return any(map(Path(path).is_relative_to, self.paths))

    def write(self, root: Path) -> None:
        words = {verdict: word for word, verdict in _WORDS.items()}
        operators = self.operators if self.version > 1 else self.operators.partition("+")[0]
        lines = [f"version = {self.version}", f'operators = "{operators}"']
        lines += [] if self.survivors else ["survivors = false"]
        lines.append(f"paths = [{', '.join(map(_quoted, sorted(self.paths)))}]")
        last = None
        for id, entry in sorted(self.entries.items(), key=lambda item: (item[1].path, item[0])):
            if entry.path != last:
                lines += ["", f"[files.{_quoted(last := entry.path)}]"]
            lines.append(
                f"{_quoted(id)} = {_quoted(' '.join((words[entry.verdict], *entry.marks)))}"
            )
        try:
            write_file(root / self.path, (_HEADER + "\n".join(lines) + "\n").encode())
        except OSError as error:
            raise UsageError(f"cannot write {self.path}: {error.strerror}.") from None


class Listing:
    """A baseline, laid over the mutants that there are now."""

    def __init__(self, baseline: Baseline, root: Path, catalogue: Catalogue) -> None:
        self.baseline, self._root, self._catalogue = baseline, root, catalogue
        self._ids = {candidate.mutant.id for candidate in catalogue.candidates}
        self._older: list[Result] = []
        self.unseen: set[str] = set()
        """The mutants that the first pass did not see executed, in any shard."""

    def found(self, missed: Collection[str] = ()) -> dict[str, str]:
        """For each mutant that is listed, the id of its entry."""
        entries = self.baseline.entries
        same = {id: id for id in entries if id in self._ids}
        if not (lost := {id: entries[id].marks for id in self._lost() if entries[id].marks}):
            return same
        unlisted = {id: marks for id, marks in self._marks.items() if id not in same}
        return same | follow(lost, unlisted, missed)

    def rivals(self, ids: Collection[str]) -> set[str]:
        """The mutants that could claim an entry which one of these could."""
        entries = self.baseline.entries
        if not (lost := {mark for id in self._lost() for mark in entries[id].marks}):
            return set()
        claims = {id: lost.intersection(m) for id, m in self._marks.items() if id not in entries}
        wanted = {mark for id in ids for mark in claims.get(id, ())}
        return {id for id, marks in claims.items() if marks & wanted}

    def apply(self, run: Run) -> None:
        baseline, found = self.baseline, self.found(self._missed(run))
        ids = (result.mutant.id for result in run.results if result.reason != NO_COVER)
        run.known = {id: baseline.entries[found[id]].verdict for id in ids if id in found}
        self._older = [r for r in self._older_than_the_list(run) if r.mutant.id not in found]
        run.known |= {result.mutant.id: result.verdict for result in self._older}
        if not baseline.survivors:
            unlisted = {r.mutant.id: r.verdict for r in run.having(Verdict.SURVIVED)}
            run.known = unlisted | run.known

    def remarks(self, run: Run) -> Iterator[str]:
        if self._older:
            missed = count(len(self._older), "missed mutant")
            yield (
                f"{self.baseline.path} was written before {missed} came into scope. They count as "
                "listed; run --update-baseline once to list them."
            )
        gone = set(self._lost()).difference(self.found().values())
        for some, what in ((improved(run), "that now do better"), (gone, "whose code is gone")):
            if some:
                listed = count(len(some), "mutant")
                yield f"The baseline lists {listed} {what}. Shrink it with --update-baseline."

    def update(self, run: Run, adopted: Sequence[str]) -> None:
        """After `apply`: shrink it, and take in the misses of new `adopted` paths."""
        baseline, catalogue, found = self.baseline, self._catalogue, self.found(self._missed(run))
        verdicts = {id: baseline.entries[old].verdict for id, old in found.items()}
        verdicts |= {r.mutant.id: r.verdict for r in self._older}
        for result in run.results:
            id, verdict = result.mutant.id, result.verdict
            is_miss = verdict in self._listable and result.mutant.operator != NAMED
            if is_miss and adopted and not baseline.covers(result.mutant.path):
                verdicts.setdefault(id, verdict)
            if verdict is Verdict.SURVIVED and is_miss and id in verdicts:
                verdicts[id] = verdict
            elif verdict.detected or verdict in (Verdict.IGNORED, Verdict.SURVIVED):
                verdicts.pop(id, None)
        for id in (*self._lost(), *found.values(), *catalogue.unmade):
            baseline.entries.pop(id, None)
        for mutant in (c.mutant for c in catalogue.candidates if c.mutant.id in verdicts):
            marks = self._marks.get(mutant.id, ())
            baseline.entries[mutant.id] = Entry(mutant.path, verdicts[mutant.id], marks)
        baseline.paths += [path for path in adopted if not baseline.covers(path)]
        if adopted and catalogue.is_whole:
            baseline.version = 2

    def _missed(self, run: Run) -> set[str]:
        """Shards must agree on which of two like mutants is listed, so none goes by its results."""
        return self.unseen if run.shard else {r.mutant.id for r in run.having(*_WORDS.values())}

    @property
    def _listable(self) -> Collection[Verdict]:
        return _WORDS.values() if self.baseline.survivors else [Verdict.NO_COVERAGE]

    @cached_property
    def _marks(self) -> dict[str, Marks]:
        return marks_of(self._catalogue.candidates, self._catalogue.sources)

    def _lost(self) -> list[str]:
        """Entries whose code has changed or been removed, as far as this run can tell."""
        catalogue = self._catalogue
        return [
            id
            for id, entry in self.baseline.entries.items()
            if id not in self._ids and id not in catalogue.unmade
            if entry.path in catalogue.generated or not (self._root / entry.path).exists()
        ]

    def _older_than_the_list(self, run: Run) -> list[Result]:
        """Misses that version 1 could not list, but for those in code that has changed since."""
        baseline, catalogue = self.baseline, self._catalogue
        new_files = catalogue.added_files - {entry.path for entry in baseline.entries.values()}
        found = [
            result
            for result in (run.having(*self._listable) if baseline.version == 1 else ())
            if result.mutant.id not in baseline.entries
            and result.mutant.operator != NAMED
            and (result.mutant.id in catalogue.added or result.mutant.path in new_files)
        ]
        if not (commit := found and last_commit_of(self._root, baseline.path)):
            return found
        with changes_since(self._root, commit) as changes:
            return [r for r in found if not changes.touch(run.sources[r.mutant.path], r.mutant)]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
