"""Cancel a task that is still running, or have no verdict."""

from redproof.fixtures.adapters import Status
from redproof.fixtures.trial import Trial


def interrupt(trial: Trial, task: str) -> None:
    __tracebackhide__ = True
    trial.premise(not trial.status(task).state.ended, "the task had ended before the cancel")
    trial.cancel(task)


def stop(trial: Trial, task: str) -> Status:
    """Wait for its end too. What it calls that end is the business of another promise."""
    __tracebackhide__ = True
    interrupt(trial, task)
    return trial.wait(task)
