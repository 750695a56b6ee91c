import os

from app import tidy


def test_keeps_the_rest():
    tidy("work")
    assert os.path.exists("data/keep.txt")


def test_in_a_scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    tidy("junk")
