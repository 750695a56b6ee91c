"""A receipt as a few lines of plain text."""

from collections.abc import Iterator

from redproof.reports.receipt.model import Receipt, Result, Stage, worst
from redproof.reports.wording import printable_line, some

REAL_PROVIDER = "With a real provider, so another run may differ:"
_LISTED = 10
_NAME_WIDTH = 13


def summary(receipt: Receipt) -> list[str]:
    lines = [line for stage in receipt.stages for line in stage_lines(stage)]
    if receipt.real_provider_stages:
        lines.append(REAL_PROVIDER)
        lines += (line for stage in receipt.real_provider_stages for line in stage_lines(stage))
    return [*lines, *closing(receipt)]


def stage_lines(stage: Stage) -> list[str]:
    if stage.result is Result.SKIPPED:
        return [printable_line(f"{stage.name:{_NAME_WIDTH}} SKIPPED   {' '.join(stage.reasons)}")]
    counts = ", ".join(f"{_words(what)} {number}" for what, number in stage.counts.items())
    facts = [counts, f"{stage.seconds:.1f} s" if stage.commands else ""]
    result = _words(stage.result) if stage.result is Result.PASSED else _words(stage.result).upper()
    head = f"{stage.name:{_NAME_WIDTH}} {result:9} {'; '.join(filter(None, facts))}".rstrip()
    details = [*_first(stage.reasons), *stage.notes]
    if stage.result is not Result.PASSED:
        details.append(f"Log: {stage.log}")
    return [
        printable_line(head),
        *(f"  {printable_line(line)}" for detail in details for line in detail.split("\n")),
    ]


def closing(receipt: Receipt) -> list[str]:
    return [printable_line(line) for line in _closing(receipt)]


def _closing(receipt: Receipt) -> Iterator[str]:
    if receipt.absent:
        yield f"Not run, since the project has {', '.join(receipt.absent.values())}."
    yield from _first([f"During the run, {change}." for change in receipt.changed_during_run])
    state = f"Commit {receipt.commit[:12]}" if receipt.commit else "No git commit"
    if receipt.uncommitted:
        state += f", with uncommitted changes in {some(receipt.uncommitted)}"
    yield f"{state}. Sources: {len(receipt.sources)}, SHA-256 {receipt.sources_sha256[:12]}."
    yield "Python {python} on {system} {machine}.".format_map(receipt.platform)
    if receipt.real_provider_stages:
        ours, theirs = (
            _words(worst(stage.result for stage in stages))
            for stages in (receipt.stages, receipt.real_provider_stages)
        )
        yield f"Deterministic stages: {ours}. Stages with a real provider: {theirs}."
    yield "Verified." if receipt.result is Result.PASSED else f"Not verified: {causes(receipt)}."


def causes(receipt: Receipt) -> str:
    stages = (*receipt.stages, *receipt.real_provider_stages)
    found = [
        f"{', '.join(names)} {_words(result)}"
        for result in Result
        if result is not Result.PASSED
        and (names := [stage.name for stage in stages if stage.result is result])
    ]
    return "; ".join(found + (["the sources changed"] if receipt.changed_during_run else []))


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return lines[:_LISTED] + ([f"And {more} more, in the receipt."] if more > 0 else [])


def _words(name: str) -> str:
    return name.replace("_", " ")
