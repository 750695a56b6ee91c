"""Collect each repro of this folder as a case."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from redproof.cases.marks import needs
from redproof.fixtures.adapters import Known, Target
from redproof.fixtures.repro import Repro, Result
from redproof.fixtures.repro.player import check_support, patient, perform
from redproof.fixtures.trial import NothingProvedError, Trial
from redproof.fixtures.trial.judge import DESCRIPTION, Description
from redproof.reports.exits import UsageError


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_repro = file_path.suffix.lower() == ".toml"
    return ReproFile.from_parent(parent, path=file_path) if is_repro else None


class ReproFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            repro = Repro.load(self.path)
        except UsageError as error:
            raise self.CollectError(error) from None

        def on_functions(target: Target, tmp_path: Path) -> None:
            _must_pass(repro, patient(repro, target), tmp_path)

        def on_a_runtime(trial: Trial) -> None:
            trial.target = patient(repro, trial.target)
            _must_pass(repro, trial.target, trial)

        head, name = repro.head, self.path.stem
        case = on_a_runtime if repro.needs_runtime else on_functions
        item = pytest.Function.from_parent(self, name=name, callobj=case)
        item.add_marker(needs(*repro.needs))
        known = {target: Known(name, reason) for target, reason in head.known.items()}
        item.stash[DESCRIPTION] = Description(head.promise or head.title, "the repro passes", known)
        yield item


def _must_pass(repro: Repro, target: Target, place: Trial | Path) -> None:
    check_support(repro, target)
    outcome = perform(repro, target, place)
    if outcome.result is Result.FAILS_OTHERWISE and outcome.seen == {"error": "timeout"}:
        raise NothingProvedError(f"{outcome.message}. It may still have been at work")
    if outcome.result is not Result.PASSES:
        raise AssertionError(f"{repro.head.title}\n{outcome.message}")
