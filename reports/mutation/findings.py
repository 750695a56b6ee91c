"""The mutants that call for action, in the same order and words for every file form."""

import os
import re
from enum import Enum, IntEnum
from typing import NamedTuple

from redproof.reports.mutation import gate
from redproof.reports.mutation.console import diff_lines
from redproof.reports.mutation.model import NAMED, Result, Run, Verdict
from redproof.reports.mutation.ranking import rank
from redproof.reports.wording import clipped

MAX_CODE = 80
MAX_REASON = 500
_LINE_BREAK = re.compile(r"\r?\n\s*")


class Level(IntEnum):
    ERROR = 0
    """It fails the gate."""
    WARNING = 1
    """A survivor, which only lowers the score, or old debt under `--since`."""
    NOTE = 2
    """The baseline lists it."""


class Kind(Enum):
    """The most urgent first. The values are SARIF rule ids, which must never change."""

    NAMED_MISSED = "named-mutant-not-caught"
    NO_VERDICT = "no-verdict"
    NEVER_COVERED = "never-covered"
    SURVIVED = "survived"
    OUTDATED = "baseline-outdated"


TITLES = {
    Kind.NAMED_MISSED: "Named mutant not caught",
    Kind.NO_VERDICT: "Without a verdict",
    Kind.NEVER_COVERED: "Never covered",
    Kind.SURVIVED: "Survived",
    Kind.OUTDATED: "Better than the baseline",
}
ADVICE = {
    Kind.NAMED_MISSED: "Make its named tests fail with this change.",
    Kind.NO_VERDICT: "Remove the cause, such as a flaky test, and run it again.",
    Kind.NEVER_COVERED: "Add a test that executes this code, or waive it with a reason.",
    Kind.SURVIVED: "Add an assertion that fails with this change, or waive it with a reason.",
    Kind.OUTDATED: "Shrink the baseline with --update-baseline.",
}
_KINDS = {
    Verdict.ERROR: Kind.NO_VERDICT,
    Verdict.NO_COVERAGE: Kind.NEVER_COVERED,
    Verdict.SURVIVED: Kind.SURVIVED,
}


class Finding(NamedTuple):
    level: Level
    kind: Kind
    result: Result

    @property
    def title(self) -> str:
        is_listed = self.level is Level.NOTE and self.kind is not Kind.OUTDATED
        return TITLES[self.kind] + (", in the baseline" if is_listed else "")


def findings(run: Run) -> list[Finding]:
    """What fails the gate first, so that a form with a limit on its size drops the rest."""
    better = {result.mutant.id for result in gate.improved(run)}
    found = []
    for result in run.results:
        kind = _KINDS.get(result.verdict)
        if kind and gate.fails_the_gate(run, result):
            named = result.mutant.operator == NAMED
            found.append(Finding(Level.ERROR, Kind.NAMED_MISSED if named else kind, result))
        elif result.mutant.id in better:
            found.append(Finding(Level.NOTE, Kind.OUTDATED, result))
        elif kind:
            level = Level.NOTE if gate.is_known(run, result) else Level.WARNING
            found.append(Finding(level, kind, result))
    order = list(Kind)

    def urgency(finding: Finding) -> tuple[int, int, int]:
        risk = rank(run, finding.result.mutant) if finding.kind is Kind.SURVIVED else 0
        return finding.level, order.index(finding.kind), risk

    return sorted(found, key=urgency)


def lines_of(run: Run, found: list[Finding], level: Level) -> list[list[Finding]]:
    """The findings of a level, with those of one kind on one line together."""
    groups: dict[tuple[Kind, str], list[Finding]] = {}
    for finding in found:
        if finding.level is level:
            mutant = finding.result.mutant
            # The others each have a reason of their own to read.
            alike = finding.kind in (Kind.SURVIVED, Kind.NEVER_COVERED)
            key = run.place(mutant) if alike else mutant.id
            groups.setdefault((finding.kind, key), []).append(finding)
    return list(groups.values())


def outcome(run: Run, judgement: gate.Judgement) -> str:
    whose = f"The gate of shard {run.shard.number}/{run.shard.count}" if run.shard else "The gate"
    return f"{whose} {'fails' if judgement.causes else 'holds'}"


def headline(run: Run, finding: Finding) -> str:
    """The finding and its change on one line."""
    mutant = finding.result.mutant
    original = run.sources[mutant.path].text[mutant.start : mutant.end]
    old, new = _LINE_BREAK.sub(" ", original), _LINE_BREAK.sub(" ", mutant.replacement)
    # In long code, begin where the change can be seen.
    if len(old) > MAX_CODE and (same := len(os.path.commonprefix([old, new]))) > MAX_CODE // 2:
        old, new = ("..." + code[same - MAX_CODE // 4 :] for code in (old, new))
    change = f"replaced with `{clipped(new, MAX_CODE)}`" if new else "removed"
    return f"{finding.title}: `{clipped(old, MAX_CODE)}` {change}."


def details(run: Run, result: Result) -> list[str]:
    """The lines of its diff, then its reason if it has one."""
    lines = [line.text.lstrip() for line in diff_lines(run, result)]
    return [*lines, reason(result)] if result.reason else lines


def reason(result: Result) -> str:
    return clipped(_LINE_BREAK.sub(" ", result.reason), MAX_REASON)
