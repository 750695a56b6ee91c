"""The operations that change a folder, and how a fault is aimed at one of them."""

from enum import StrEnum
from typing import NamedTuple

UNNAMED = "(unnamed)"  # in place of the name of a file that was made with O_TMPFILE


class Kind(StrEnum):
    CREATE = "create"
    OPEN = "open"
    WRITE = "write"
    TRUNCATE = "truncate"
    ALLOCATE = "allocate"
    MAPPED_WRITE = "mapped-write"
    SYNC = "sync"
    RENAME = "rename"
    EXCHANGE = "exchange"
    LINK = "link"
    SYMLINK = "symlink"
    MKDIR = "mkdir"
    REMOVE = "remove"
    CHMOD = "chmod"
    ATTRIBUTES = "attributes"


class Operation(NamedTuple):
    """One system call on the folder. Paths are relative to it, or absolute if outside it."""

    kind: Kind
    path: str
    destination: str | None = None

    def __str__(self) -> str:
        shown = [
            path if path.isprintable() else ascii(path)
            for path in (self.path, self.destination)
            if path is not None
        ]
        return f"{self.kind} {' -> '.join(shown)}"


class Aim(NamedTuple):
    """Fire at the `nth` operation from now that matches. With no `error`, kill.

    An operation matches if it has one of `kinds`, and its `label` is `path` (if that is given).
    """

    nth: int
    error: int | None = None
    kinds: frozenset[Kind] = frozenset(Kind)
    path: str | None = None
    steady_names: frozenset[str] = frozenset()
    lasting: bool = False  # the later matches fail too
    after: bool = False  # kill as the operation returns, not as it begins

    def matches(self, operation: Operation) -> bool:
        return operation.kind in self.kinds and self.path in (
            None,
            label(operation.path, self.steady_names),
        )


def label(path: str, steady_names: frozenset[str]) -> str:
    """The path, with a star for each name that differs from run to run."""
    return "/".join(name if name in steady_names else "*" for name in path.split("/"))
