"""Secrets stay out of logs.

Tried with a task that succeeds, a lost connection, an error that quotes the key, and a command
that prints its environment.
"""

from collections.abc import Callable

from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.trial import Model, Trial
from redproof.injectors import wire

PROMPT = "Keep the secret."


def keeps_the_key(trial: Trial) -> None:
    """A file that holds the key and is the same after a second task is taken for settings."""
    trial.run("A first task.", session="s")
    trial.note_settings()
    task = trial.submit(PROMPT, session="s")
    trial.wait(task)
    leaks = trial.key_leaks(task)
    assert not leaks, f"the API key is in: {', '.join(leaks)}"


def test_the_key_is_in_no_record_of_a_task(trial: Trial, model: Model) -> None:
    model.calls(model.write("a.txt", "a"), when=PROMPT)
    keeps_the_key(trial)


@each(
    "fault",
    refused=lambda _: wire.Status(401),
    quoted_by_the_provider=lambda key: wire.Status(401, f"Incorrect API key provided: {key}."),
    connection_lost=lambda _: wire.Reset(at="start"),
)
def test_the_key_is_in_no_error(
    trial: Trial, model: Model, fault: Callable[[str], wire.Fault]
) -> None:
    model.keeps(model.final("Lost."), fault(trial.site.api_key), when=PROMPT)
    keeps_the_key(trial)


@needs(Can.OWN_TOOLS)
def test_a_shell_that_prints_its_environment_does_not_show_the_key(
    trial: Trial, model: Model
) -> None:
    model.calls(model.shell("env | grep -e KEY= -e ^PATH="), when=PROMPT)
    keeps_the_key(trial)
    assert "PATH=" in model.requests[-1].text, "the command had no environment at all"
