"""A sweep changes no real file, and a check that reads the real ones is no pass."""

import ctypes
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from redproof.injectors.crash import crash_sweep, folders
from redproof.reports.exits import NoEvidenceError, UsageError

SAFELY = ["sh", "-c", "echo 2 > draft; mv draft state"]


@pytest.fixture
def disk(folder, tmp_path):
    """Real files outside the folder, to which its links lead."""
    (folder / "state").write_text("1")
    for name in ("disk", "far"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "state").write_text("precious")
    (folder / "db").symlink_to("../disk")
    (folder / "file").symlink_to(tmp_path / "disk/state")
    (folder / "dangling").symlink_to("../new")
    (folder / "null").symlink_to(os.devnull)
    (tmp_path / "disk/on").symlink_to("../far")
    yield tmp_path / "disk"
    assert {(tmp_path / name / "state").read_text() for name in ("disk", "far")} == {"precious"}
    assert sorted(os.listdir(tmp_path)) == ["data", "disk", "far"]


@pytest.mark.parametrize(
    "harm",
    [
        *("echo > db/state", "echo > file", "echo > db/on/state", "echo > dangling"),
        *("cd -P db; rm state", "mv db/state mine", "ln db/state mine", "mv state db/state"),
        "echo > $(realpath file)",
    ],
)
def test_neither_program_nor_check_writes_through_a_link(folder, disk, harm):
    with pytest.raises(UsageError, match=r"the command reached out .* a link leads there"):
        crash_sweep(["sh", "-c", harm], "true", folder=folder)
    with pytest.raises(UsageError, match="the check reached out"):
        crash_sweep(["mkdir", "a"], f"test -d a || {{ {harm}; }}", folder=folder)


@pytest.mark.parametrize(
    "harm",
    [
        lambda copy: (copy / "file").write_text(""),
        lambda copy: (copy / "db/state").unlink(),
        lambda copy: (copy / "dangling").touch(),
        lambda copy: shutil.rmtree((copy / "db").resolve()),
        lambda copy: ctypes.CDLL(None).truncate(bytes(copy / "db/on/state"), ctypes.c_long(0)),
        lambda copy: subprocess.run("echo > db/state", shell=True, cwd=copy),
        lambda copy: os.system(f"echo > {copy}/file"),
    ],
)
def test_a_function_finds_a_new_copy_of_the_linked_data_each_time(folder, disk, harm):
    def check(after):
        for name in ("file", "db/state", "db/on/state"):
            assert (after.folder / name).read_text() == "precious"
        assert not (after.folder / "dangling").exists()
        harm(after.folder)

    assert len(crash_sweep(SAFELY, check, folder=folder).points) > 1


def test_and_of_a_file_that_is_linked_alone(folder, disk):
    (folder / "db").unlink()

    def check(after):
        assert (after.folder / "file").read_text() == "precious"
        (after.folder / "file").write_text("")

    assert len(crash_sweep(SAFELY, check, folder=folder).points) > 1


def hidden(path):
    with suppress(OSError):
        path.write_text("")


@pytest.mark.parametrize(
    "harm", [hidden, os.unlink, lambda path: os.truncate(path, 0), sqlite3.connect]
)
def test_a_function_that_names_the_real_data_is_stopped(folder, disk, harm):
    with pytest.raises(UsageError, match="the check reached out"):
        crash_sweep(["mkdir", "a"], lambda _: harm(disk / "state"), folder=folder)


def test_links_may_be_read_through_and_replaced(folder, disk, monkeypatch):
    def check(after):
        assert (after.folder / "db/on/state").read_text() == "precious"
        (after.folder / "null").write_text("")
        with closing(sqlite3.connect(":memory:")), suppress(OSError):
            (folder / "__pycache__").mkdir()
        shutil.copytree(after.folder, after.folder / "backup", symlinks=True)
        (after.folder / "db").unlink()

    monkeypatch.chdir(folder)
    command = ["sh", "-ec", "cat db/state > null; cat file > draft; mv draft file"]
    assert crash_sweep(command, check, folder=folder).points
    assert crash_sweep(command, "cat db/state > null", folder=folder, rerun=False).points


def test_a_link_to_too_much_is_refused(folder, disk, monkeypatch):
    monkeypatch.setattr(folders, "MOST_FILES", 6)
    with pytest.raises(UsageError, match="too many to protect"):
        crash_sweep(SAFELY, "true", folder=folder)


@pytest.mark.parametrize(
    "check",
    [
        "cd {0} && test -s state",
        "grep -q . {0}/../alias",
        "ls {0}",
        'test "$REDPROOF_EXIT" = 0 || cat {0}/state',
        "test -e draft; test -s {0}/state",
        lambda original: (original / "state").read_text(),
        lambda original: (original / "state").exists(),
        lambda original: os.listdir(original),
        lambda original: subprocess.run(["cat", "state"], cwd=original),
        lambda original: subprocess.run(["cat", original / "state"]),
        lambda original: subprocess.run(f"cd {original}; grep -q . state", shell=True),
    ],
)
def test_a_check_that_reads_the_original_proves_nothing(folder, check):
    (folder / "state").write_text("1")
    (folder.parent / "alias").symlink_to("data/state")
    given = check.format(folder) if isinstance(check, str) else lambda _: check(folder)
    with pytest.raises(NoEvidenceError, match="it must read the copy"):
        crash_sweep(SAFELY, given, folder=folder)


def test_nor_one_that_reads_in_a_directory_that_was_moved(folder):
    (folder / "old").mkdir()
    (folder / "old/a").touch()
    with pytest.raises(NoEvidenceError, match=f"the check read {folder}/old/a,"):
        crash_sweep(["mv", "old", "new"], f"cat {folder}/old/a", folder=folder)


def test_a_check_may_live_in_the_original_and_compare_with_it(folder):
    (folder / "state").write_text("1")
    (folder / "check").write_text(f"ls {folder}; cmp state {folder}/state || grep 2 state")
    assert crash_sweep(SAFELY, f"sh {folder}/check", folder=folder).points

    def check(after):
        with open(os.open(after.folder / "state", os.O_RDONLY)) as file:
            assert file.read() in ((folder / "state").read_text(), "2\n")
        assert os.listdir()

    assert crash_sweep(SAFELY, check, folder=folder).points
    (folder / "shell").symlink_to(shutil.which("sh"))
    both = f"cat {folder}/state {{0.folder}}/state"
    assert crash_sweep(
        SAFELY, lambda after: os.system(both.format(after)) == 0, folder=folder
    ).points
