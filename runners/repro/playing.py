"""Play a repro on a target, whether it has steps or names a case."""

from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.repro import Outcome, Repro, Result, play
from redproof.reports.cases.words import LABELS
from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.runners.repro.capture.case_run import run_case


class Player:
    """`name` is a built-in target or a target's file. Raises UsageError."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.target = load_target(name)

    def play(self, repro: Repro) -> Outcome:
        if not repro.head.case:
            return play(repro, self.target)
        try:
            run = run_case(repro.head.case, repro.head.point, self.name)
        except (NoEvidenceError, UsageError) as error:
            return Outcome(Result.NO_VERDICT, str(error))
        case = run.judged
        if case.finding is None:
            message = f"{LABELS[case.verdict]}: {case.note}" * (run.result is not Result.PASSES)
            return Outcome(run.result, message)
        finding = case.finding
        return Outcome(
            run.result, finding.happened, timeline=finding.timeline, exchange=run.exchange
        )
