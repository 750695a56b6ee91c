"""What the suite does with no mutant."""

import os
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from redproof.reports.exits import NoEvidenceError
from redproof.reports.mutation.model import Suite
from redproof.runners.guest import wire
from redproof.runners.mutation.mutants.candidate import Candidate

COSTLY_SECONDS = 0.005


class RedSuiteError(NoEvidenceError):
    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


@dataclass
class ReachLog:
    """The events of one run with probes. Paths in them start at the project's top."""

    events: list[Any]
    files: dict[str, tuple[int, "array[int]"]] = field(default_factory=dict)
    """For each target, the mark of its node 0, and the mark that stands for each node."""
    marks: int = 0
    seconds: float = 0.0
    memory: int = 0
    lines: dict[str, dict[int, list[int]]] = field(default_factory=dict)
    flaky: set[int] = field(default_factory=set)
    pytest_version: str = ""
    minds_text: bool = False
    """A test failed on edited source that does what the original does."""


@dataclass
class TestFacts:
    key: wire.Key
    seconds: float = 0.0
    setup_seconds: float = 0.0
    """Of the fixtures that it shares with its class or module."""
    skipped: bool = True
    exclusive: bool = False
    """It uses a fixed port, or a file outside the project, so workers must take turns with it."""
    path: int = 0
    """Equal for tests that execute the same sites."""
    random_state: bytes = b""

    @property
    def node(self) -> str:
        return self.key[0]

    @property
    def file(self) -> str:
        return self.node.partition("::")[0]


class Reach:
    def __init__(self, parts: Sequence[ReachLog]) -> None:
        """From the parts of the first pass."""
        first = parts[0]
        collected = next(event for event in first.events if isinstance(event, wire.Collected))
        self.tests = [TestFacts(key) for key in collected.keys]
        self.deselected, self.skipped_files = collected.deselected, collected.skipped_files
        self.rootdir = collected.rootdir
        self.files, self.marks, self.memory = first.files, first.marks, first.memory
        self.pytest_version, self._lines = first.pytest_version, first.lines
        self.flaky = {test for part in parts for test in part.flaky}
        self.outside: dict[int, list[str]] = {}
        """Marks set outside any test, each with the test files whose collection set it."""
        self.in_child, self.in_shared, self.in_session = set[int](), set[int](), set[int]()
        self.untouched_until = dict.fromkeys(self.files, wire.TESTS)
        """For each target, the last stop at which nothing of it has run."""
        self.libraries: dict[str, None] = {}
        self.late_libraries: dict[str, None] = {}
        """Those that only tests import."""
        self.opened: set[str] = set()
        self.opened_in_place: set[str] = set()
        self.unwatched: set[int] = set()
        self.session_seconds = 0.0
        self.has_costly_fixtures = self.minds_text = False
        self.exclusive = False
        """The session itself uses a fixed port or an outside file, so no two can run at once."""
        self._tests_by_mark: dict[int, array[int]] = {}
        for part in parts:
            self._describe_tests(part.events)
            self.add(part)
        self.exclusive_tests = {index for index, test in enumerate(self.tests) if test.exclusive}
        busy = sum(e.seconds for e in first.events if isinstance(e, wire.Ended | wire.Shared))
        self.seconds = first.seconds - busy
        """Outside the tests: starting, collecting and ending."""

    def mark(self, path: str, node: int) -> int:
        first, marks = self.files[path]
        return first + node if marks[node] == wire.UNPROBED else marks[node]

    def site(self, candidate: Candidate) -> int:
        return self.mark(candidate.mutant.path, candidate.node)

    def reaching(self, mark: int) -> Sequence[int]:
        return self._tests_by_mark.get(mark, ())

    def has_run(self, path: str, line: int, test: int) -> bool:
        """False only if statements start on the line, and none has run by the end of this test."""
        marks = self._lines[path].get(line, ())
        firsts = (
            0 if m in self.outside else min(self.reaching(m), default=test + 1) for m in marks
        )
        return min(firsts, default=0) <= test

    def is_covered(self, mark: int) -> bool:
        return mark in self._tests_by_mark or mark in self.outside

    def suite(self) -> Suite:
        skipped = [*self.skipped_files, *(test.node for test in self.tests if test.skipped)]
        return Suite([test.node for test in self.tests], skipped, self.deselected)

    def never_loaded(self) -> list[str]:
        return [
            path
            for path, (first, marks) in self.files.items()
            if not any(map(self.is_covered, range(first, first + len(marks))))
        ]

    def named(self, name: str) -> list[int]:
        """The tests that ran and that a node id stands for, be it a function's or a file's."""
        path, colons, rest = name.partition("::")
        names = name, os.path.relpath(f"./{path}", self.rootdir) + colons + rest
        wider = tuple(each + end for each in names for end in ("[", "::"))
        return [
            index
            for index, test in enumerate(self.tests)
            if not test.skipped and (test.node in names or test.node.startswith(wider))
        ]

    def add(self, reach_log: ReachLog) -> None:
        """Take in the marks. What a shared fixture executes counts for every test that uses it."""
        self.minds_text |= reach_log.minds_text
        shared: dict[int, set[int]] = defaultdict(set)
        for event in reach_log.events:
            if isinstance(event, wire.Shared):
                shared[event.number] |= (marks := self._unpacked(event.marks))
                (self.in_session if event.session else self.in_shared).update(marks)
            elif isinstance(event, wire.Hits):
                self._add_outside(self._unpacked(event.marks), event)
            elif isinstance(event, wire.Opened):
                self.opened.add(event.path)
                self.opened_in_place.update(() if event.in_copy else [event.path])
            elif isinstance(event, wire.Unwatched):
                self.unwatched.add(event.test)
        unclaimed = set(shared)
        for event in reach_log.events:
            if isinstance(event, wire.Ended) and event.test >= 0:
                unclaimed.difference_update(event.fixtures)
                for mark in self._unpacked(event.marks).union(*(shared[n] for n in event.fixtures)):
                    self._tests_by_mark.setdefault(mark, array("I")).append(event.test)
        for mark in (mark for number in unclaimed for mark in shared[number]):
            self.outside.setdefault(mark, [])

    def _unpacked(self, data: bytes) -> set[int]:
        marks = set(array("i", data))
        if marks and min(marks) < 0:
            self.in_child.update(~mark for mark in marks if mark < 0)
            return {max(mark, ~mark) for mark in marks}
        return marks

    def _add_outside(self, marks: Iterable[int], event: wire.Hits) -> None:
        firsts, paths = self._layout
        touched = set(event.loaded)
        for mark in marks:
            self.outside.setdefault(mark, []).append(event.file)
            touched.add(paths[bisect_right(firsts, mark) - 1])
        for path in touched:
            self.untouched_until[path] = min(self.untouched_until[path], event.stop - 1)

    @cached_property
    def _layout(self) -> tuple[list[int], list[str]]:
        paths = sorted(self.files, key=lambda path: self.files[path][0])
        return [self.files[path][0] for path in paths], paths

    def _describe_tests(self, events: list[Any]) -> None:
        fixtures: dict[int, wire.Shared] = {}
        for event in events:
            if isinstance(event, wire.Hits):
                self.libraries |= dict.fromkeys(event.libraries)
                self.exclusive |= event.exclusive
            elif isinstance(event, wire.Shared):
                fixtures.setdefault(event.number, event)
            elif isinstance(event, wire.Ended) and event.test >= 0:
                used = [fixtures[number] for number in event.fixtures]
                self.late_libraries |= dict.fromkeys(event.libraries)
                self.tests[event.test] = TestFacts(
                    self.tests[event.test].key,
                    event.seconds,
                    sum(fixture.seconds for fixture in used if not fixture.session),
                    event.skipped,
                    event.exclusive or any(fixture.exclusive for fixture in used),
                    hash(frozenset(array("i", event.marks))),
                    event.random_state,
                )
        lasting = [fixture for fixture in fixtures.values() if fixture.session]
        self.session_seconds = max(self.session_seconds, sum(f.seconds for f in lasting))
        self.exclusive |= any(fixture.exclusive for fixture in lasting)
        self.has_costly_fixtures |= any(f.own or f.seconds > COSTLY_SECONDS for f in lasting)


def bits_of(tests: Iterable[int]) -> int:
    return sum(1 << test for test in set(tests))


def with_last_marks(events: Iterable[Any], marks: bytes, root: str) -> list[Any]:
    """A run's events, with the `marks` that were set after its last test."""
    last = array("i", [at for at, mark in enumerate(marks) if mark]).tobytes()
    return [
        event._replace(loaded=[os.path.relpath(path, root) for path in event.loaded])
        if isinstance(event, wire.Hits)
        else event
        for event in (*events, wire.Hits(wire.TESTS + 1, last, "", [], [], False))
    ]
