"""`redproof repro run`: how often does it fail?"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from redproof.fixtures.repro import Outcome, Repro, Result, writer
from redproof.injectors.process.process import tail
from redproof.reports.cases.words import timeline
from redproof.reports.exits import Exit, NoEvidenceError
from redproof.reports.wording import count
from redproof.runners.repro.invocation import Invocation

EXITS = {
    Result.FAILS: Exit.FAILS,
    Result.FAILS_OTHERWISE: Exit.FAILS,
    Result.NO_VERDICT: Exit.NO_EVIDENCE,
    Result.PASSES: Exit.HOLDS,
}


def run(invocation: Invocation, paths: Sequence[Path], times: int) -> Exit:
    repros = [invocation.load(file) for path in paths for file in _files(path)]
    exits = set()
    for repro, player in [(repro, invocation.player(repro)) for repro in repros]:
        invocation.say(f"{repro.path}: {repro.head.title}")
        outcomes = [player.play(repro) for _ in range(times)]
        for result in Result:
            first = next((each for each in outcomes if each.result is result), None)
            if first and result is not Result.PASSES:
                explain(invocation, repro, first)
        invocation.say(f"On {player.target.name} {tally(outcomes)}.")
        exits |= {EXITS[outcome.result] for outcome in outcomes}
    return Exit.FAILS if Exit.FAILS in exits else max(exits)


def tally(outcomes: Sequence[Outcome]) -> str:
    counts, runs = Counter(outcome.result for outcome in outcomes), count(len(outcomes), "run")
    return "it " + ", and ".join(f"{r} in {counts[r]} of {runs}" for r in Result if counts[r])


def explain(invocation: Invocation, repro: Repro, outcome: Outcome) -> None:
    lines = [*timeline(outcome.timeline), f"It {outcome.result}: {outcome.message}"]
    if outcome.result is not Result.FAILS and outcome.log.strip():
        lines.append(f"The target's last output:{tail(invocation.redactor.text(outcome.log))}")
    if outcome.step is not None and (repro.stated is None or outcome.result is not Result.FAILS):
        line = writer.lines({"seen": outcome.seen}).strip()
        lines.append(f"If that is the failure you mean, put in step {outcome.step + 1}: {line}")
    invocation.say("\n".join(f"  {line}" for line in lines))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.iterdir() if file.suffix.lower() == ".toml"):
        return files
    raise NoEvidenceError(f"{path} holds no .toml file, so nothing was run.")
