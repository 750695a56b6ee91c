"""`redproof repro shrink`: drop what the failure does not need."""

import re
from contextlib import suppress
from pathlib import Path

from redproof.fixtures.adapters import Target
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.repro import Outcome, Repro, Result, actions, play
from redproof.fixtures.repro.expectations import OfTask
from redproof.fixtures.repro.hazards import commands
from redproof.fixtures.repro.player import patient
from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.writer import to_toml
from redproof.reports.exits import Exit, NoEvidenceError, UsageError
from redproof.reports.wording import count
from redproof.runners.repro.invocation import Invocation
from redproof.runners.repro.reductions import Reduction, episodes, places
from redproof.runners.repro.run import explain, tally
from redproof.runners.repro.saving import save
from redproof.runners.repro.stating import is_the_failure, showing, stating

LEAST_PATIENCE = 5
NO_CONTROL = (
    "It was not seen to pass anywhere, so a step that only a working target needs may be gone. "
    "Read the result."
)


def shrink(invocation: Invocation, path: Path, out: Path, times: int, budget: int) -> Exit:
    original = invocation.load(path)
    if original.head.case:
        raise UsageError(f"{path} names a case, and has no steps to drop. Send it as it is.")
    target = invocation.player(original).target
    repro = Repro.parse(invocation.clean(original.table), path)
    outcomes = [play(repro, target) for _ in range(times)]
    if not (failures := [each for each in outcomes if is_the_failure(repro, each)]):
        explain(invocation, repro, outcomes[0])
        raise NoEvidenceError(f"there is no failure to keep: on {target.name} {tally(outcomes)}.")
    repro = Repro.parse(invocation.clean(stating(repro.table, failures[0])), path)
    # A repro that passes on the reference is one that can pass, and must stay so.
    reference, seconds, control = load_target("reference"), failures[-1].seconds, None
    if target is not reference and (passed := play(repro, reference)).result is Result.PASSES:
        control, seconds = reference, max(seconds, passed.seconds)
    patience = max(LEAST_PATIENCE, 4 * seconds)  # for a candidate that hangs
    shrinker = _Shrinker(repro, target, control, patience, budget)
    shrinker.run(failures[0], None if len(failures) == times else times * times // len(failures))
    small = Repro.parse(showing(shrinker.table, ""), out)
    save(out, small.table)
    invocation.say(f"Before: {_size(repro)}.\nAfter: {_size(small)}.")
    if not shrinker.budget:
        invocation.say(f"It stopped after {count(budget, 'candidate')}. Shrink it again to go on.")
    invocation.say(f"It still passes on {control.name}." if control else NO_CONTROL)
    outcomes = [play(small, target) for _ in range(times)]
    failed = [each for each in outcomes if each.result is Result.FAILS]
    if failed and repro.head.found.exchange:
        save(out, invocation.clean(showing(small.table, failed[0].exchange)))
    invocation.say(f"Wrote {out}. On {target.name} {tally(outcomes)}.")
    return Exit.HOLDS if failed else Exit.FAILS


class _Shrinker:
    def __init__(
        self, repro: Repro, target: Target, control: Target | None, patience: float, budget: int
    ) -> None:
        self.table, self.budget = repro.table, budget
        self._original, self._target, self._control = repro, target, control
        self._patience = min(patience, patient(repro, target).limits.patience_seconds)
        self._tried: set[str] = set()
        self._allowed = _commands(repro)

    def run(self, failure: Outcome, chances: int | None) -> None:
        """A failure that is not steady has that many chances to show in each candidate."""
        self._chances = chances
        self._reduce(episodes(self.table, failure.asked_at))
        before = None
        while self.table != before:
            before, done = self.table, 0
            # Listed afresh each time, since a reduction moves what follows it.
            while rest := list(places(self.table))[done:]:
                make, place = rest[0]
                self._reduce(make(self.table, place))
                done += 1

    def _reduce(self, reduction: Reduction) -> None:
        """Drop ever shorter runs of parts. Pairs, such as a kill and a start, at every offset."""
        parts, size = reduction.parts, len(reduction.parts)
        while size and self.budget:
            start = 0
            while start < len(parts) and self.budget:
                kept = parts[:start] + parts[start + size :]
                if self._takes(reduction.rebuild(kept)):
                    parts = kept
                else:
                    start += size if size > 2 else 1
            size = max(2, size // 2) if size > 2 else size - 1

    def _takes(self, table: Table) -> bool:
        if (key := repr(table)) in self._tried:
            return False
        self._tried.add(key)
        with suppress(UsageError):
            repro = Repro.parse(table | {"patience": self._patience}, self._original.path)
            if self._is_sound(repro):
                self.budget -= 1
                if self._fails(repro) and self._passes_the_control(repro):
                    self.table = table
        return self.table is table

    def _is_sound(self, repro: Repro) -> bool:
        """It must state the failure, and have no flaw or command that the original lacked."""
        new = any(flaw(repro) and not flaw(self._original) for flaw in (_is_idle, _races))
        return repro.stated is not None and not new and _commands(repro) <= self._allowed

    def _fails(self, repro: Repro) -> bool:
        # Twice, or dropping a wait could turn a steady failure into a race.
        runs = (play(repro, self._target).result for _ in range(self._chances or 2))
        return (any if self._chances else all)(result is Result.FAILS for result in runs)

    def _passes_the_control(self, repro: Repro) -> bool:
        return self._control is None or play(repro, self._control).result is Result.PASSES


def _commands(repro: Repro) -> set[str]:
    """Less their places. A script that has lost a line or a word is one that nobody has read."""
    return {re.sub(r"^\w+ \d+ ", "", line) for line in commands(repro)}


def _is_idle(repro: Repro) -> bool:
    """With no task, "the file is missing" would hold on every target."""
    return not any(isinstance(step, actions.Submit | actions.Flow) for step in repro.steps)


def _races(repro: Repro) -> bool:
    """Whether it looks at what a task does without having waited for it."""
    under_way = False
    for step in repro.steps:
        if isinstance(step, actions.Refusable | actions.Release):
            under_way = not getattr(step, "all", False)
        elif isinstance(step, actions.NoteSettings) and under_way:
            return True
        elif isinstance(step, actions.Action) or (isinstance(step, OfTask) and not step.now):
            under_way = False
        elif under_way:
            return True
    return False


def _size(repro: Repro) -> str:
    sizes = {
        "step": len(repro.steps),
        "answer": len(repro.script),
        "fault": sum(len(step.faults) for step in repro.script),
        "file": len(repro.files),
        "byte": len(to_toml(showing(repro.table, "")).encode()),
    }
    return ", ".join(count(number, noun) for noun, number in sizes.items())
