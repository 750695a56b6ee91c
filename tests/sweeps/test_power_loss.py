"""Each test gives the whole set of folders that a power loss may leave once a program has ended."""

import os

import pytest

from redproof.injectors.crash import TracedProcess, crash_sweep


@pytest.fixture
def outcomes(one_supervisor, folder, python, listing, tmp_path):
    def run(source, **files):
        for name, text in files.items():
            (folder / name).write_text(text)
        with TracedProcess(python(source), folder=folder, cwd=folder) as program:
            assert program.wait() == 0, program.output
            end = len(program.operations)
            states = [s for s in program.states(power_loss=True) if s.operations == end]
        built = [listing(state.build(tmp_path / str(n))) for n, state in enumerate(states)]
        return {" ".join(f"{k}={v}" for k, v in sorted(state.items())) for state in built}

    return run


def test_an_unsynced_replacement(outcomes):
    assert outcomes("put('t', '22'); os.rename('t', 's')", s="1") == {
        *("s=22", "s=2", "s="),
        *("s=1", "s=1 t=22"),
    }


@pytest.mark.parametrize("syncs", ["sync('s'); sync('.')", "sync('.'); sync('s')"])
def test_what_is_synced_is_kept(outcomes, syncs):
    assert outcomes(f"put('t', '22'); os.rename('t', 's'); {syncs}", s="1") == {"s=22"}


@pytest.mark.parametrize(
    ("sync", "expected"),
    [
        ("os.sync()", {"a=None"}),
        ("syncfs(os.open('..', 0))", {"a=None"}),
        ("syncfs(os.open('/proc', 0))", {"a=None", ""}),
    ],
)
def test_syncing_a_whole_file_system(outcomes, sync, expected):
    source = f"import ctypes; syncfs = ctypes.CDLL(None).syncfs; os.mkdir('a'); {sync}"
    assert outcomes(source) == expected


def test_syncing_a_file_does_not_keep_its_name(outcomes):
    assert outcomes("put('a', 'x'); sync('a')") == {"a=x", ""}


def test_a_synchronous_write_needs_no_sync(outcomes):
    source = "os.write(os.open('a', os.O_WRONLY | os.O_APPEND | os.O_DSYNC), b'22')"
    assert outcomes(source, a="1") == {"a=122"}


def test_a_removal_can_be_undone(outcomes):
    assert outcomes("os.unlink('a'); os.mkdir('ack')", a="1") == {
        *("ack=None", "", "a=1", "a=1 ack=None")
    }


def test_changes_to_one_name_stay_in_order(outcomes):
    assert outcomes("os.rename('log', 'old'); open('log', 'w')", log="1") == {
        *("log=1", "old=1", "log= old=1")
    }


def test_a_file_moved_into_a_new_directory_never_vanishes(outcomes):
    assert outcomes("os.mkdir('d'); os.rename('a', 'd/a')", a="1") == {
        *("a=1", "a=1 d=None", "d=None d/a=1")
    }


def test_a_synced_directory_needs_its_own_name_synced(outcomes):
    assert outcomes("os.mkdir('d'); open('d/a', 'w'); sync('d')") == {"d=None d/a=", ""}


def test_one_sector_is_overwritten_whole_and_in_order(outcomes):
    source = "f = os.open('a', os.O_RDWR); os.pwrite(f, b'AA', 0); os.pwrite(f, b'BB', 2)"
    assert outcomes(source, a="....") == {"a=....", "a=AA..", "a=AABB"}


def test_sectors_are_torn_and_reordered(outcomes):
    source = "f = os.open('a', os.O_RDWR); os.pwrite(f, b'AB', 511); os.pwrite(f, b'C', 1024)"
    found = {state.replace(".", "") for state in outcomes(source, a="." * 1025)}
    assert found == {"a=", "a=A", "a=AB", "a=C", "a=ABC"}


@pytest.mark.parametrize(("sync", "expected"), [("", {"s=2", "s="}), ("sync('../t')", {"s=2"})])
def test_a_file_from_outside_brings_its_unsynced_data(outcomes, sync, expected):
    source = f"put('../t', '2')\n{sync}\nos.rename('../t', 's'); sync('.')"
    assert outcomes(source, s="1") == expected


UNNAMED = """
import mmap
f = os.open(%r, os.O_TMPFILE | os.O_RDWR)
def link(): os.link(f'/proc/self/fd/{f}', 's', dst_dir_fd=os.open('.', 0)); sync('.')
def store(): os.ftruncate(f, 1); os.fsync(f); m = mmap.mmap(f, 1); m[0] = 50; return m
"""


@pytest.mark.parametrize("place", [".", ".."])
@pytest.mark.parametrize(
    ("source", "safe"),
    [
        ("os.write(f, b'2'); link()", False),
        ("os.write(f, b'2'); os.fsync(f); link()", True),
        ("os.write(f, b'2'); link(); os.fdatasync(f)", True),
        ("store(); link()", False),
        ("store(); os.fsync(f); link()", True),
        ("m = store(); m[0] = 49; os.fsync(f); m[0] = 50; link()", False),
    ],
)
def test_an_unnamed_file_is_as_safe_as_a_named_one(outcomes, place, source, safe):
    found = outcomes(UNNAMED % place + source)
    assert ("s=2" in found, found == {"s=2"}) == (True, safe)


@pytest.mark.parametrize("source", ["store().flush(); link()", "link(); store().flush()"])
def test_msync_saves_an_unnamed_file(outcomes, source):
    assert outcomes(UNNAMED % "." + source) == {"s=2"}


PAGE = os.sysconf("SC_PAGE_SIZE")
DSYNC = "os.open('a', os.O_RDWR | os.O_DSYNC)"


@pytest.mark.parametrize(
    ("sync", "safe"),
    [
        (f"os.pwrite({DSYNC}, b'B', 600)", range(512, 1024)),
        (f"mmap.mmap(f, 0).flush({PAGE}, 1)", range(PAGE, 2 * PAGE)),
        (f"mmap.mmap(f, {PAGE}, offset={PAGE}).flush()", range(PAGE, 2 * PAGE)),
        (f"m = mmap.mmap(f, 0); m.flush(0, 1); m.flush({PAGE}, 1)", range(2 * PAGE)),
        ("mmap.mmap(f, 0).flush()", range(3 * PAGE)),
        ("m = mmap.mmap(f, 0, mmap.MAP_PRIVATE); m.flush()", range(0)),
    ],
)
def test_a_ranged_sync_saves_its_range_and_no_more(outcomes, sync, safe):
    source = f"import mmap; f = os.open('a', os.O_RDWR); os.write(f, b'B' * {3 * PAGE}); {sync}"
    found = [state.removeprefix("a=") for state in outcomes(source, a="A" * 3 * PAGE)]
    assert [at for at in range(3 * PAGE) if all(state[at] == "B" for state in found)] == [*safe]


@pytest.mark.parametrize(
    ("path", "sync", "safe"),
    [
        ("a", "os.fsync(f)", True),
        ("a", "os.sync()", True),
        ("a", "os.pwritev(f, [b'1'], 0, os.RWF_SYNC)", True),
        ("a", "os.write(os.open('a', os.O_RDWR | os.O_SYNC), b'1')", True),
        ("a", f"os.write({DSYNC}, b'1')", False),
        ("a", "os.fdatasync(f)", False),
        ("a", "import mmap; mmap.mmap(f, 0).flush()", False),
        ("../a", "os.fsync(f)", True),
        ("../a", "os.fdatasync(f)", False),
    ],
)
def test_only_a_full_sync_saves_a_mode(folder, python, path, sync, safe):
    (folder / "a").write_text("1")
    source = f"put('../a', '1'); sync('../a'); f = os.open({path!r}, os.O_RDWR)\n"
    source += f"os.chmod(f, 0o700); {sync}; os.rename({path!r}, 'b'); sync('.'); print('saved')"
    modes = set()

    def check(after):
        if after.output:
            modes.add((after.folder / "b").stat().st_mode & 0o777)

    crash_sweep(python(source), check, folder=folder, power_loss=True, rerun=False)
    assert (0o700 in modes, len(modes)) == (True, 1 if safe else 2)


@pytest.mark.parametrize(("sync", "safe"), [("", False), ("sync('../d')", True)])
def test_a_directory_from_outside_brings_its_unsynced_names(outcomes, sync, safe):
    source = f"os.mkdir('../d'); put('../d/a', '2'); sync('../d/a')\n{sync}\n"
    found = outcomes(source + "os.rename('../d', 'd'); sync('.')")
    assert found == {"d=None d/a=2", *["d=None"] * (not safe)}


@pytest.mark.parametrize(("flush", "safe"), [("m.flush()", True), ("m.flush(0, 1)", False)])
def test_a_ranged_sync_outside_does_not_save_the_whole_file(outcomes, flush, safe):
    source = f"import mmap; put('../t', '2' * {2 * PAGE}); m = mmap.mmap(os.open('../t', 2), 0)\n"
    assert (len(outcomes(f"{source}{flush}; os.rename('../t', 's'); sync('.')")) == 1) == safe


def test_an_old_unsynced_rename_is_lost_past_the_window(folder, python):
    (folder / "draft").touch()
    program = python("os.rename('draft', 'state'); [os.mkdir(str(n)) for n in range(12)]")
    seen = set()

    def check(after):
        seen.add(((after.folder / "11").exists(), (after.folder / "state").exists()))

    report = crash_sweep(program, check, folder=folder, power_loss=True, rerun=False)
    assert (True, False) in seen
    assert report.notes == ("only the latest 8 unsynced changes were each lost alone",)
