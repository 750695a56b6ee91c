"""A check as Markdown for an issue or a pull request."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from redproof.reports.exits import Exit
from redproof.reports.markdown import code_block, code_span
from redproof.reports.repro.check import Check, Colour, Gap, Neighbours, Side, Verdict
from redproof.reports.wording import clipped, count

MAX_SPAN = 200
MAX_BLOCK = 2000
MAX_GAP = 400
MAX_LISTED = 20
HEADINGS = {Exit.HOLDS: "accepted", Exit.FAILS: "refused", Exit.NO_EVIDENCE: "not checked"}
ADVICE = {
    Verdict.GREEN_AT_BOTH: "It does not show the bug. Make it fail at the broken revision.",
    Verdict.RED_AT_BOTH: "The fix does not cure what it shows.",
    Verdict.REVERSED: "The revisions may have been swapped, or it expects the bug.",
    Verdict.FLAKY: "The same code gave different results. Hold the order of events with a gate.",
    Verdict.IMPORT_ERROR: "That shows that code is missing, and not that it is wrong. Use only "
    "what exists at both revisions.",
    Verdict.OTHER_FAILURE: "If this is the failure that you mean, state it: with `seen` in a "
    "repro, or with `--fails-with` for a pytest file.",
    Verdict.NOT_RUN: "What was skipped, or never reached, did not pass.",
    Verdict.WRONG_CODE: "Name the project's files by relative paths, and put the folder that holds "
    "its packages on `PYTHONPATH`.",
}


def to_markdown(check: Check, mask: Callable[[str], str] = str) -> str:
    """`mask` sees each piece of the users' text, before it is cut to size."""
    return "\n\n".join(_Page(mask).parts(check)) + "\n"


class _Page:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask

    def parts(self, check: Check) -> Iterator[str]:
        verdict = check.verdict
        yield f"## Repro {HEADINGS[verdict.exit]}: {verdict.value}"
        yield ": ".join(map(self._span, filter(None, (check.file, check.title))))
        if verdict in ADVICE:
            yield ADVICE[verdict]
        yield from self._side("Broken", check.broken)
        yield from self._side("Fixed", check.fixed)
        if check.strays:
            yield f"It used these in place of the revision's files: {self._spans(check.strays)}."
        for words, paths in check.notes:
            yield f"{words}: {self._spans(paths)}." if paths else f"{words}."
        if check.neighbours:
            yield from self._neighbours(check.neighbours)

    def _side(self, label: str, side: Side) -> Iterator[str]:
        colours, runs = Counter(a.colour for a in side.attempts), count(len(side.attempts), "run")
        tally = ", and ".join(f"{c.value} in {n} of {runs}" for c, n in colours.items())
        commit = f"{self._span(side.name)}, {side.commit[:12]} {self._span(side.subject)}"
        read = f" It read this revision's {self._spans(side.read)}." if side.read else ""
        skipped = side.attempts[0].skipped
        unrun = f" Skipped: {self._spans(sorted(skipped))}." if skipped else ""
        yield f"**{label}** ({commit}): {tally}.{read}{unrun}"
        reasons = {(a.colour, a.red): a.why for a in side.attempts if a.colour is not Colour.GREEN}
        yield from (self._block(why, "text", MAX_BLOCK) for why in list(reasons.values())[:3])

    def _neighbours(self, found: Neighbours) -> Iterator[str]:
        yield "### The fix"
        if found.problem:
            yield "Its lines could not be mutated:"
            yield self._block(found.problem, "text", MAX_BLOCK)
        elif found.mutants:
            yield f"Mutants of its lines that the repro kills: {found.killed} of {found.mutants}."
        elif not found.skipped:
            yield "It changes no line of Python that can be mutated."
        if found.skipped:
            yield f"Not mutated, being outside this project's folder: {self._spans(found.skipped)}."
        sections = {
            "Lines that the repro never executed": (found.unexecuted, "py"),
            "Mutants that it never executed, on lines that it did": (found.uncovered, "diff"),
            "Missing neighbouring cases: mutants that survive it": (found.survivors, "diff"),
            "Mutants with no verdict": (found.unjudged, "diff"),
        }
        for title, (gaps, language) in sections.items():
            if gaps:
                yield f"#### {title} ({len(gaps)})"
                yield from (self._gap(gap, language) for gap in gaps[:MAX_LISTED])
            if len(gaps) > MAX_LISTED:
                yield f"And {len(gaps) - MAX_LISTED} more."

    def _gap(self, gap: Gap, language: str) -> str:
        return f"{self._span(f'{gap.path}:{gap.line}')}\n{self._block(gap.text, language, MAX_GAP)}"

    def _spans(self, texts: Sequence[str]) -> str:
        more = [f"and {len(texts) - MAX_LISTED} more"] * (len(texts) > MAX_LISTED)
        return ", ".join([*map(self._span, texts[:MAX_LISTED]), *more])

    def _span(self, text: str) -> str:
        return code_span(clipped(self._mask(text), MAX_SPAN))

    def _block(self, text: str, language: str, most: int) -> str:
        return code_block(clipped(self._mask(text), most), language)
