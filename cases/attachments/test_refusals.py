"""A bad attachment is refused and cleaned up.

Tried with the largest allowed and one byte more, a corrupt zip or PDF, an unreadable path, and a
missing converter.
"""

from contextlib import suppress
from pathlib import Path

import pytest

from redproof.cases.attachments.documents import MARKER, upload
from redproof.cases.case_trial import restart_in, temp_of
from redproof.cases.marks import Needing, each, needs
from redproof.fixtures.adapters import Can, RefusedError, Way
from redproof.fixtures.trial import Model, Trial

pytestmark = [needs(Can.ATTACHMENT_CHECKS), pytest.mark.own_temp]


def is_refused(trial: Trial, *paths: Path) -> None:
    """At once or as a failed task, but before the model is asked, and with nothing left over."""
    temporary = set(temp_of(trial).rglob("*"))
    with suppress(RefusedError):
        trial.fails(trial.submit(attachments=tuple(map(str, paths))))
    trial.ordinary()
    assert trial.model.requests == [], "the model was asked"
    for path in filter(Path.is_file, paths):
        copies = list(trial.files_holding(path.read_bytes()[:1024]))
        assert not copies, f"a copy of {path.name} is left in {copies}"
    left = [path.name for path in set(temp_of(trial).rglob("*")) - temporary if path.is_file()]
    assert not left, f"the temporary files {left} are left"


def text_of_size(trial: Trial, size: int) -> Path:
    """Fewer characters than bytes, and the marker at the very end."""
    path = trial.folder / "large.txt"
    path.write_bytes(f"é {MARKER}".encode().rjust(size, b"."))
    return path


@needs(Can.ATTACH_TEXT)
def test_the_largest_attachment_allowed_arrives_whole(trial: Trial, model: Model) -> None:
    trial.run(attachments=(str(text_of_size(trial, trial.target.limits.attachment_bytes)),))
    assert MARKER in model.requests[0].text or model.requests[0].messages[-1].attachments, (
        "its end is not in the request"
    )


@needs(Can.ATTACH_TEXT)
def test_an_attachment_one_byte_too_large_is_refused(trial: Trial) -> None:
    is_refused(trial, text_of_size(trial, trial.target.limits.attachment_bytes + 1))


@each(
    "name",
    docx=Needing("letter.docx", Can.ATTACH_DOCX),
    pptx=Needing("deck.pptx", Can.ATTACH_PPTX),
    pdf=Needing("paper.pdf", Can.ATTACH_PDF),
)
def test_a_document_that_is_cut_short_is_refused(trial: Trial, name: str) -> None:
    path = upload(trial, name)
    path.write_bytes(path.read_bytes()[:200])
    is_refused(trial, path)


@needs(Can.ATTACH_TEXT)
@each("is_a_folder", missing=False, folder=True)
def test_an_unreadable_path_is_refused_with_the_good_file_beside_it(
    trial: Trial, is_a_folder: bool
) -> None:
    unreadable = trial.folder / "unreadable.txt"
    if is_a_folder:
        unreadable.mkdir()
    is_refused(trial, upload(trial, "good.txt"), unreadable)


@needs(Can.CONVERTERS, Can.ATTACH_DOCX, Can.ATTACH_TEXT)
def test_with_no_converter_a_document_is_refused_and_text_is_not(trial: Trial) -> None:
    document = upload(trial, "letter.docx")
    restart_in(trial, Way.NO_CONVERTERS)
    is_refused(trial, document)
    trial.run(attachments=(str(upload(trial, "good.txt")),))
