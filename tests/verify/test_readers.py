import zipfile

import pytest

from redproof.runners.verify.inside.readers import FORMATS, SUFFIXES, main, problems


def pdf(path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path))
    for words in ("Net", "total"):
        canvas.drawString(10, 10, words)
        canvas.showPage()
    canvas.save()


def docx(path):
    from docx import Document

    document = Document()
    paragraph = document.add_table(1, 1).cell(0, 0).paragraphs[0]
    for piece in ("Net to", "tal"):
        paragraph.add_run(piece)
    document.save(path)


def pptx(path):
    from pptx import Presentation

    slides = (deck := Presentation()).slides
    for words in ("Title", "Net total"):
        slides.add_slide(deck.slide_layouts[0]).shapes.title.text = words
    deck.save(path)


def image(path):
    from PIL import Image

    Image.effect_noise((64, 64), 50).save(path)


def archive(path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("a.txt", "Net total")


def found(path, pages=0, *texts):
    return list(problems(SUFFIXES[path.suffix], path, pages, texts))


@pytest.mark.parametrize(
    ("name", "make", "pages"),
    [
        ("a.json", lambda path: path.write_text('{"a": ["N\\u0065t\\ntotal", 1]}'), 0),
        ("a.xml", lambda path: path.write_text("<a>Net <b>total</b></a>"), 0),
        ("a.zip", archive, 0),
        ("a.pdf", pdf, 2),
        ("a.docx", docx, 0),
        ("a.pptx", pptx, 2),
        ("a.png", image, 1),
        ("a.jpg", image, 1),
    ],
)
def test_an_artifact_reopens_only_if_it_is_whole(name, make, pages, tmp_path):
    make(path := tmp_path / name)
    assert found(path, pages, *([] if make is image else ["Net  total"])) == []
    assert found(path, 0, "Gross") == [f"{path} does not hold the text 'Gross'"]
    assert found(path, 3) == [f"{path} has a page count of {pages}, not 3"]
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) * 3 // 4], b"<html>502", b""):
        path.write_bytes(damaged)
        assert "does not reopen as" in found(path)[0]


def test_what_only_a_lenient_reader_would_take_is_refused(tmp_path):
    (tmp_path / "a.json").write_text("[NaN]")
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    archive(flipped := tmp_path / "flipped.zip")
    flipped.write_bytes(flipped.read_bytes().replace(b"Net", b"Not"))
    image(tmp_path / "a.gif")
    (tmp_path / "a.gif").rename(tmp_path / "a.png")
    causes = {"a.json": "NaN", "empty.zip": "no file", "flipped.zip": "CRC", "a.png": "a GIF file"}
    for name, cause in causes.items():
        assert cause in found(tmp_path / name)[0]


def test_the_exit_code_tells(tmp_path):
    (path := tmp_path / "a.txt").write_text("one")
    assert [main(["text", str(path), "0", text]) for text in ("one", "two")] == [0, 1]


def test_a_document_with_nothing_in_it_is_refused(tmp_path):
    from pptx import Presentation
    from pypdf import PdfWriter

    PdfWriter().write(tmp_path / "a.pdf")
    Presentation().save(tmp_path / "a.pptx")
    assert found(tmp_path / "a.pdf")[0].endswith("it has no page")
    assert found(tmp_path / "a.pptx")[0].endswith("it has no slide")


def test_an_error_with_no_words_is_named_by_its_class(tmp_path, monkeypatch):
    def exhaust(path):
        raise MemoryError

    monkeypatch.setitem(FORMATS, "zip", FORMATS["zip"]._replace(read=exhaust))
    archive(path := tmp_path / "a.zip")
    assert found(path) == [f"{path} does not reopen as zip: MemoryError"]
