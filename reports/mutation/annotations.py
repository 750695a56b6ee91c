"""Workflow commands that make GitHub Actions mark the findings in a pull request's diff."""

import re

from redproof.reports.mutation import gate
from redproof.reports.mutation.console import others_on_line
from redproof.reports.mutation.findings import (
    ADVICE,
    Finding,
    Level,
    details,
    findings,
    lines_of,
    outcome,
)
from redproof.reports.mutation.model import Run
from redproof.reports.wording import clipped, count, printable

MAX_OF_A_LEVEL = 10
"""GitHub drops a step's further errors, or warnings, without a word."""
MAX_MESSAGE = 4096
_COMMAND = re.compile(r"^(\s*:):|(##)\[")


def to_annotations(run: Run, prefix: str = "") -> list[str]:
    """`prefix` leads from the root of the repository to the project, and ends in a slash."""
    judgement, found = gate.judge(run), findings(run)
    errors, warnings = (lines_of(run, found, level) for level in (Level.ERROR, Level.WARNING))
    commands = []
    if judgement.causes:
        lines = [*judgement.causes, gate.tally(run)]
        # This annotation is one of the errors.
        if (unmarked := len(errors) - MAX_OF_A_LEVEL + 1) > 0:
            lines.insert(0, f"GitHub has no room to mark {count(unmarked, 'more line')}.")
        commands.append(_command(Level.ERROR, lines, title=f"redproof: {outcome(run, judgement)}"))
    shown = errors[: MAX_OF_A_LEVEL - 1] + warnings[:MAX_OF_A_LEVEL]
    return commands + [_mark(run, group, prefix) for group in shown]


def defused(line: str) -> str:
    """The runner obeys `::name::` at the start of any line of a log, and `##[name]` anywhere."""
    return _COMMAND.sub(lambda match: f"{match[1] or match[2]}\\x{ord(match[0][-1]):02x}", line)


def _mark(run: Run, group: list[Finding], prefix: str) -> str:
    first = group[0]
    title = f"{first.title} [{first.result.mutant.id}]{others_on_line(group)}"
    lines = [title, *details(run, first.result)]
    mutant = first.result.mutant
    return _command(
        first.level,
        [*lines, ADVICE[first.kind]],
        file=prefix + mutant.path,
        line=str(run.sources[mutant.path].line(mutant.start)),
        title=f"redproof: {first.title}",
    )


def _command(level: Level, lines: list[str], **properties: str) -> str:
    pairs = (
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    message = clipped(printable("\n".join(lines)), MAX_MESSAGE)
    return f"::{level.name.lower()} {','.join(pairs)}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
