"""Collect only the tests that a request names, and find them again by their keys."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from typing import Any

import pytest

from .internals import keep_sets
from .wire import TestKey, function_of


class Collection:
    def __init__(self) -> None:
        self.skipped_files: list[str] = []
        self.deselected = 0
        self.keeps_files_whole = False
        self._wanted_files: set[str] = set()
        self._wanted_names: set[str] = set()
        self._wanted_sets: dict[str, dict[str, int]] = defaultdict(dict)
        """For each function, its wanted tests with their places."""
        self._may_narrow = True
        self._places: dict[str, int] = {}
        """Of the tests whose function's other parameter sets were left out."""
        self._keys: dict[pytest.Item, TestKey] = {}
        self._items: dict[object, pytest.Item] = {}

    def want(self, tests: Iterable[TestKey]) -> None:
        for node, place in tests if self._may_narrow else ():
            self._wanted_sets[function_of(node)][node] = place
            path, *names = function_of(node).split("::")
            self._wanted_files.add(path)
            self._wanted_names.update(names)

    def begin(self, config: pytest.Config) -> None:
        """pytest would miss a test that its arguments name and we leave out."""
        if self._wanted_files:
            config.args = list(dict.fromkeys(word.partition("::")[0] for word in config.args))
        self._may_narrow = not any("::" in word for word in config.args)

    def index(self, items: list[pytest.Item]) -> None:
        places: Counter[str] = Counter()
        for item in items:
            function = function_of(item.nodeid)
            place = self._places.get(item.nodeid, places[function])
            self._keys[item] = item.nodeid, place
            self._items[item.nodeid] = self._items[function, place] = item
            places[function] += 1

    def part_of(self, items: list[pytest.Item], part: int, parts: int) -> list[pytest.Item]:
        """Tests, or files, are dealt out in turn. All of xdist's groups go with the first."""
        turns: dict[object, int] = {}

        def turn(item: pytest.Item) -> int:
            if item.get_closest_marker("xdist_group"):
                return 0
            return turns.setdefault(item.path if self.keeps_files_whole else item, len(turns))

        return [item for item in items if turn(item) % parts == part]

    def key_of(self, item: pytest.Item) -> TestKey:
        return self._keys.get(item, (item.nodeid, 0))

    def find(self, key: TestKey) -> pytest.Item | None:
        return self._items.get(key[0]) or self._items.get((function_of(key[0]), key[1]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        wanted = self._wanted_files
        if wanted and isinstance(collector, pytest.File) and collector.nodeid not in wanted:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return [] if self._wanted_names and name not in self._wanted_names else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
        result = yield
        function = metafunc.definition.nodeid
        if (wanted := self._wanted_sets.get(function)) and keep_sets(metafunc, wanted.keys()):
            self._places |= wanted
        return result

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self.skipped_files.append(report.nodeid)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.deselected += len(items)
