"""Done means the artifact exists.

Tried with a model that only claims it, a failed last command, an unfinished read.
"""

from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.trial import Model, Trial

PROMPT = "Create note.txt containing hello."


def test_a_task_that_is_done_has_written_its_bytes(trial: Trial, model: Model) -> None:
    model.calls(model.write("note.txt", "hello"))
    model.says("Created it.")
    assert "Created it." in trial.run(PROMPT).output
    assert trial.file("note.txt") == "hello"


@needs(Can.STEPS, Can.JOURNAL)
def test_status_steps_and_journal_agree(trial: Trial, model: Model) -> None:
    write, read = model.write("note.txt", "hello"), model.read("note.txt")
    model.calls(write)
    model.calls(read)
    task = trial.submit(PROMPT)
    assert trial.ends(task).steps[:2] == (write.name, read.name)
    assert trial.journal() == {task: State.DONE}


@needs(Can.PROOF)
def test_a_task_whose_artifacts_exist_is_done(trial: Trial, model: Model) -> None:
    model.calls(model.write("a.txt", ""), model.shell("echo hello > b.txt"))
    trial.run(artifacts=("a.txt", "b.txt"))


@needs(Can.PROOF)
def test_a_model_that_only_claims_the_artifact_is_not_done(trial: Trial, model: Model) -> None:
    model.says("I have created note.txt.")
    trial.fails(trial.submit(PROMPT, artifacts=("note.txt",)))


@needs(Can.PROOF)
def test_one_artifact_of_two_is_not_done(trial: Trial, model: Model) -> None:
    model.calls(model.write("a.txt", "hello"))
    trial.fails(trial.submit(artifacts=("a.txt", "b.txt")))


@needs(Can.PROOF)
def test_a_failed_last_command_is_not_done(trial: Trial, model: Model) -> None:
    model.calls(model.shell("exit 37"))
    trial.fails(trial.submit())
    assert "37" in model.requests[1].messages[-1].text, "the model was not told the exit status"


@needs(Can.PROOF)
def test_a_failed_command_that_was_put_right_is_done(trial: Trial, model: Model) -> None:
    model.calls(model.shell("exit 37"))
    model.calls(model.shell("true"))
    trial.run()


def read_pages(trial: Trial, numbers: list[int]) -> str:
    page = trial.target.limits.page_bytes
    (trial.workspace / "book.txt").write_text("." * (2 * page + 1))
    for number in numbers:
        trial.model.calls(trial.model.read("book.txt", number * page if number else None))
    return trial.submit()


@needs(Can.PROOF)
@each("pages", stopped_early=[0, 1], skipped_a_page=[0, 2])
def test_a_read_that_missed_a_page_is_not_done(trial: Trial, pages: list[int]) -> None:
    trial.fails(read_pages(trial, pages))


@needs(Can.PROOF)
def test_a_read_to_the_end_of_the_file_is_done(trial: Trial) -> None:
    trial.ends(read_pages(trial, [0, 1, 2]))
