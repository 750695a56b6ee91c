"""A revision under check, and the proof that its runs used its own code."""

import filecmp
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from redproof.runners.checkout.git import Repository
from redproof.runners.repro.check.attempts import Observed
from redproof.runners.repro.check.copy import RevisionCopy


class Revision:
    def __init__(self, name: str, repository: Repository, home: Path) -> None:
        self.name = name
        self.commit, self.subject = repository.resolve(name)
        self.copy = RevisionCopy(home, repository.root)
        self.files: dict[str, str] = {}
        self.runs: list[Observed] = []

    def facts(self, kind: str) -> set[str]:
        return {fact for run in self.runs for fact in run.facts[kind]}

    def differs(self, path: str) -> bool:
        """Whether the checkout has a file here that the copy has not."""
        theirs, ours = self.copy.checkout / path, self.copy.root / path
        return theirs.is_file() and not (ours.is_file() and filecmp.cmp(theirs, ours, False))


def from_the_checkout(revisions: Sequence[Revision]) -> list[str]:
    """Its files that were run or read, and are not what the revision has."""
    found, tracked = set(), {path for revision in revisions for path in revision.files}
    for revision in revisions:
        run = revision.facts("stray")
        for file in run | revision.facts("checkout"):
            path = Path(file).relative_to(revision.copy.checkout).as_posix()
            # An ignored file that is only read, such as a package's metadata, is no code.
            if (file in run or path in tracked or path.endswith(".py")) and revision.differs(path):
                found.add(f"{path} in the checkout")
    return sorted(found)


def duplicates(revisions: Sequence[Revision], differing: Sequence[str]) -> list[str]:
    """Modules from elsewhere that stood in for a file of the fix, such as an installed copy."""
    read = {path for revision in revisions for path in revision.facts("ours")}
    unread: dict[str, list[Path]] = {}
    for path in set(differing) - read:
        unread.setdefault(Path(path).name, []).extend(r.copy.root / path for r in revisions)
    foreign = {Path(file) for revision in revisions for file in revision.facts("foreign")}
    return sorted(
        str(file) for file in foreign if any(_alike(file, own) for own in unread.get(file.name, ()))
    )


def _alike(theirs: Path, ours: Path) -> bool:
    """It may be of a third version, or installed under another package's name."""
    with suppress(OSError):
        one, other = (set(path.read_bytes().splitlines()) - {b""} for path in (theirs, ours))
        return theirs.parent.name == ours.parent.name or 2 * len(one & other) > len(one | other)
    return False
