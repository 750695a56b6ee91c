from pathlib import Path

from app import positive


def test_positive():
    assert positive(5)


def test_text():
    assert "return n > " in Path("app.py").read_text()
