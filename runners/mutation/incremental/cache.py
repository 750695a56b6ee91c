"""What one run keeps for the next: mutants, verdicts with what they rest on, and reach."""

import os
import time
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from redproof.fixtures.secrets import mask_values, secret_values
from redproof.reports.mutation.model import Route, Source, Verdict
from redproof.runners.mutation.incremental.fingerprint import Fingerprint, digest
from redproof.runners.mutation.incremental.grounds import Detour
from redproof.runners.mutation.incremental.store import Store
from redproof.runners.mutation.mutants.candidate import Generated
from redproof.runners.mutation.mutants.recipe import Recipe

T = TypeVar("T")
KEPT = 4
"""So many sets of arguments keep their verdicts, and so many states their reach."""
KEPT_PATHS = 32


@dataclass
class Record:
    verdict: Verdict
    reason: str
    route: Route
    killers: list[str]
    """Digests, since a test's id may hold a secret."""
    grounds: list[str]
    detour: Detour
    besides_tests: str = ""
    """Of a survivor: a digest of all that it rests on but the paths of its tests."""
    paths: str = ""
    """The name under which those are kept."""


@dataclass
class Snapshot:
    """What `--since` needs to know of its merge base."""

    surroundings: str
    outside: dict[str, str]
    tests: list[tuple[str, str]]
    """Of each, a digest of its own code, and one of all that it might run."""
    sets: list[str]
    """Of tests, each with a bit for every test, in hexadecimal."""
    guards: dict[str, tuple[int, int]]
    """By id, the sets of the tests that execute a mutant and of those that may notice it."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)


class Cache:
    def __init__(self, store: Store, fingerprint: Fingerprint, reuse: bool) -> None:
        self._store, self._fingerprint, self._reuse = store, fingerprint, reuse
        self._secrets = secret_values(os.environ)
        self._unsaved: dict[str, bytes] = {}
        self._next_save = 0.0

    def mutants(
        self, sources: Sequence[Source], recipe: Recipe, slot: str
    ) -> dict[Source, Generated]:
        keys = [slot + source.path for source in sources] if self._reuse else []
        stored = _decoded(self._store.read(self._mutant_shelf(recipe), keys), tuple[str, Generated])
        return {
            source: entry[1]
            for source in sources
            if (entry := stored.get(slot + source.path))
            and entry[0] == digest(source.text, source.encoding)
        }

    def keep_mutants(
        self, generated: Mapping[Source, Generated], recipe: Recipe, slot: str
    ) -> None:
        """Each slot holds one version of a file."""
        entries = {
            slot + source.path: _encoded((digest(source.text, source.encoding), mutants))
            for source, mutants in generated.items()
            if mask_values(source.text, self._secrets) == source.text
        }
        self._store.write(self._mutant_shelf(recipe), entries)
        self._store.prune("mutants ", KEPT)

    def libraries(self, opened: Collection[str]) -> str:
        """A name for what is installed. It changes if a file of it that was read is edited."""
        now = self._fingerprint.outside(opened, libraries=True)
        stored = _decoded(self._store.read("libraries"), tuple[str, dict[str, str]])
        name, known = stored.get("", ("", {}))
        if not name or any(known.get(path, value) != value for path, value in now.items()):
            name, known = uuid.uuid4().hex, {}
        self._store.write("libraries", {"": _encoded((name, known | now))})
        return digest(name, self._fingerprint.packages)

    def ids(self, conditions: str) -> set[str]:
        return set(self._store.read(f"records {conditions}")) if self._reuse else set()

    def records(self, conditions: str) -> dict[str, Record]:
        return _decoded(self._store.read(f"records {conditions}"), Record) if self._reuse else {}

    def keep(self, conditions: str, id: str, record: Record) -> None:
        record.reason = mask_values(record.reason, self._secrets)
        self._unsaved[id] = _encoded(record)
        if time.monotonic() >= self._next_save:
            self.save(conditions)

    def forget(self, conditions: str, ids: Iterable[str]) -> None:
        self._unsaved = {}
        self._store.delete(f"records {conditions}", ids)

    def save(self, conditions: str) -> None:
        began = time.monotonic()
        # After an edit, a worker may have copied files that the fingerprint does not describe.
        if self._unsaved and not self._fingerprint.changed_file():
            self._store.write(f"records {conditions}", self._unsaved)
            self._store.prune("records ", KEPT)
        self._unsaved = {}
        self._next_save = time.monotonic() + 50 * (time.monotonic() - began)

    def paths(self, name: str) -> set[str]:
        return _decoded(self._store.read(f"paths {name}"), set[str]).get("", set())

    def keep_paths(self, paths: Sequence[str]) -> str:
        """A digest for each test. Returns their name."""
        name = digest(paths)[:24]
        self._store.write(f"paths {name}", {"": _encoded(paths)})
        self._store.prune("paths ", KEPT_PATHS)
        return name

    def snapshot(self, state: str) -> Snapshot | None:
        found = _decoded(self._store.read(f"reach {state}"), Snapshot) if self._reuse else {}
        return found.get("")

    def keep_snapshot(self, state: str, snapshot: Snapshot) -> None:
        if not self._fingerprint.changed_file():
            self._store.write(f"reach {state}", {"": _encoded(snapshot)})
            self._store.prune("reach ", KEPT)

    def _mutant_shelf(self, recipe: Recipe) -> str:
        fingerprint = self._fingerprint
        return f"mutants {digest(fingerprint.packages, fingerprint.engine, recipe)}"


def _encoded(value: object) -> bytes:
    return msgspec.msgpack.encode(value)


def _decoded(values: Mapping[str, bytes], shape: type[T]) -> dict[str, T]:
    decode = msgspec.msgpack.Decoder(shape).decode
    try:
        return {key: decode(value) for key, value in values.items()}
    except msgspec.MsgspecError:
        return {}
