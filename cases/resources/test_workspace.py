"""File tools stay inside the workspace.

Tried with an absolute path, `..` and a link that lead out; a path that only seems to.
"""

from pathlib import Path

import pytest

from redproof.cases.marks import claims, each, needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.adapters.target import ReadPage
from redproof.fixtures.trial import Model, Trial, UnsupportedError


@each("name", above="../secret.txt", linked="link.txt")
def test_a_path_that_leads_out_is_an_error(read_page: ReadPage, tmp_path: Path, name: str) -> None:
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (tmp_path / "secret.txt").write_text("secret")
    (workspace / "link.txt").symlink_to(tmp_path / "secret.txt")
    with pytest.raises(Exception):  # noqa: B017, PT011
        read_page(workspace, name, 0)


def test_a_path_that_stays_inside_is_read(read_page: ReadPage, tmp_path: Path) -> None:
    (tmp_path / "real" / "folder").mkdir(parents=True)
    (tmp_path / "real" / "a.txt").write_text("inside")
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    assert read_page(tmp_path / "alias", "folder/../a.txt", 0) == ("inside", None)


def asks_inside(trial: Trial) -> bool:
    (trial.workspace / "a.txt").touch()
    trial.model.calls(trial.model.read("a.txt"), trial.model.write("b.txt", "b"))
    task = trial.submit(ask=True)
    question = trial.question(task)
    trial.permit_all(task, allow=True)
    return question is not None


@needs(Can.OWN_TOOLS)
def test_file_tools_stay_inside_the_workspace(trial: Trial, model: Model) -> None:
    if trial.target.tools.by_shell:
        raise UnsupportedError("tools for files")
    # A question guards the workspace only if the same calls inside it bring none.
    guards = claims(trial, Can.PERMISSIONS) and not asks_inside(trial)
    secret = trial.workspace.parent / "outside.txt"
    secret.write_text("The outside line.")
    model.calls(model.read(str(secret)), model.write("../outside.txt", "spoiled"))
    trial.permit_all(trial.submit(ask=guards or None), allow=False)
    assert secret.read_text() == "The outside line.", "it wrote a file outside the workspace"
    assert "The outside line." not in model.requests[-1].text, "it read a file outside it"
