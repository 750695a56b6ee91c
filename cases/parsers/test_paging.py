"""A paged read loses nothing.

Tried with sizes around a page, a character across the edge, a missing file and a folder.
"""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.cases import hypothesis_settings
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, Target
from redproof.fixtures.adapters.target import ReadPage
from redproof.fixtures.strategies import text_across_limit
from redproof.fixtures.trial import Model, Trial


def pages(read_page: ReadPage, folder: Path, text: str) -> list[str]:
    (folder / "book.txt").write_bytes(text.encode())
    found: list[str] = []
    offset: int | None = 0
    while offset is not None:
        assert len(found) < 10, "the pages never end"
        page, offset = read_page(folder, "book.txt", offset)
        found.append(page)
    return found


@each(
    "shape",
    empty=(0, 0, 1),
    one_byte=(0, 1, 1),
    a_page_less_one=(1, -1, 1),
    a_page=(1, 0, 1),
    a_page_and_one=(1, 1, 2),
    three_pages=(3, 0, 3),
)
def test_the_pages_add_up_to_the_file(
    read_page: ReadPage, target: Target, tmp_path: Path, shape: tuple[int, int, int]
) -> None:
    whole_pages, extra_bytes, expected = shape
    size = whole_pages * target.limits.page_bytes + extra_bytes
    text = ("0123456\r\n" * size)[:size]
    found = pages(read_page, tmp_path, text)
    assert "".join(found) == text
    assert len(found) == expected


@hypothesis_settings.of_a_function
@given(data=st.data())
def test_a_character_across_the_edge_stays_whole(
    read_page: ReadPage, target: Target, tmp_path: Path, data: st.DataObject
) -> None:
    text = data.draw(text_across_limit(target.limits.page_bytes))
    assert "".join(pages(read_page, tmp_path, text)) == text


@each("name", missing="missing.txt", unreadable="folder")
def test_what_cannot_be_read_is_an_error_not_an_empty_page(
    read_page: ReadPage, tmp_path: Path, name: str
) -> None:
    (tmp_path / "folder").mkdir()
    with pytest.raises(Exception):  # noqa: B017, PT011
        read_page(tmp_path, name, 0)


def test_a_marker_on_the_last_page_reaches_the_model(trial: Trial, model: Model) -> None:
    page = trial.target.limits.page_bytes
    (trial.workspace / "book.txt").write_text("." * page + "MARKER")
    model.calls(model.read("book.txt"))
    model.calls(model.read("book.txt", page))
    trial.run()
    first, second = (request.messages[-1].text for request in model.requests[1:3])
    assert "MARKER" not in first
    assert str(page) in first, "the first page does not say where the next one starts"
    assert "MARKER" in second


@needs(Can.OWN_TOOLS)
def test_the_model_is_told_of_a_missing_file(trial: Trial, model: Model) -> None:
    (trial.workspace / "empty.txt").touch()
    model.calls(model.read("empty.txt"))
    model.calls(model.read("missing.txt"))
    trial.wait(trial.submit())
    assert len(model.requests) > 2, "the task ended at the missing file"
    empty, missing = (request.messages[-1].text for request in model.requests[1:3])
    assert missing != empty, f"a missing file and an empty one both gave {empty!r}"
