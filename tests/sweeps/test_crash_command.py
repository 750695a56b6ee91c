import errno
import os
import shlex
import sqlite3
import sys
from contextlib import closing

import pytest

from redproof.injectors.crash import TracedProcess, crash_sweep, folders, runs
from redproof.injectors.sweep import SweepError
from redproof.reports.exits import NoEvidenceError
from redproof.runners.cli import main
from redproof.runners.commands import crash as command_line

SAVE = {
    "in_place": "printf 2 > state; : > saved",
    "rename": "printf 2 > draft; mv draft state; : > saved",
    "unsynced_directory": "printf 2 > draft; sync draft; mv draft state; : > saved",
    "synced_rename": "printf 2 > draft; sync draft; mv draft state; sync .; : > saved",
    "nothing": "cat state; sync state",
}
CHECK = 'n=$(cat state); test "$n" = 2 || { test "$n" = 1 && ! test -e saved; }'


@pytest.fixture
def crash(folder, capsys, monkeypatch):
    monkeypatch.setattr(command_line, "run", command_line.run.__wrapped__)  # spares a supervisor
    (folder / "state").write_text("1")

    def run(script, *options, check=CHECK):
        command = ["sh", "-c", script] if isinstance(script, str) else script
        code = main(["crash", "--dir", str(folder), "--check", check, *options, "--", *command])
        return code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("how", [[], ["--no-rerun"]], ids=["rerun", "rebuilt"])
@pytest.mark.parametrize(
    ("way", "killed", "power_lost"),
    [
        ("in_place", 1, 1),
        ("rename", 0, 1),
        ("unsynced_directory", 0, 1),
        ("synced_rename", 0, 0),
        ("nothing", 3, 3),
    ],
)
def test_ways_to_save_a_counter(crash, folder, listing, how, way, killed, power_lost):
    assert crash(SAVE[way], *how)[0] == killed
    assert crash(SAVE[way], *how, "--power-loss")[0] == power_lost
    assert listing(folder) == {"state": "1"}


@pytest.mark.parametrize(
    ("journal", "synchronous", "killed", "power_lost"),
    [
        ("delete", "full", 0, 0),
        ("wal", "full", 0, 0),
        ("delete", "off", 0, 1),
        ("off", "full", 1, 1),
    ],
)
def test_sqlites_own_writes_are_points(folder, python, journal, synchronous, killed, power_lost):
    with closing(sqlite3.connect(folder / "db")) as db:
        db.executescript(
            f"pragma journal_mode={journal};"
            "create table a as select 1 n; create table b as select 1 n"
        )
    program = python(f"""
        import _sqlite3
        db = _sqlite3.connect("db")
        db.executescript("pragma journal_mode={journal}; pragma synchronous={synchronous};"
                         "begin; update a set n = 2; update b set n = 2; commit")
        db.close()
    """)

    def check(after):
        with closing(sqlite3.connect(after.folder / "db")) as db:
            assert db.execute("select * from a, b").fetchall() in ([(1, 1)], [(2, 2)])

    rerun = (journal, synchronous) != ("delete", "off")  # its kills are those of delete and full
    try:
        report = crash_sweep(program, check, folder=folder, power_loss=True, rerun=rerun)
    except SweepError as error:
        report = error.report
    failed = {failure.point.key.partition(":")[0] for failure in report.failures}
    assert ("kill" in failed, report.exit_code) == (killed, power_lost), report
    assert "kill:write:db:2" in [point.key for point in report.points]


@pytest.mark.parametrize("options", [[], ["--power-loss"], ["--fail", "enospc", "--timeout", "99"]])
@pytest.mark.thorough
def test_the_printed_replay_fails_at_that_point_alone(crash, capsys, options):
    script = "d=$(mktemp draft.XXXXXX); printf 2 > $d; cat $d > state; rm $d; : > saved"
    code, output = crash(script, *options)
    replay = [line for line in output.splitlines() if "replay: " in line][-1]
    assert code == main(shlex.split(replay)[2:]) == 1
    assert capsys.readouterr().out.endswith("crash sweep: 1 point, 1 failed\n")


def test_a_failure_names_the_operation_and_can_be_kept(crash, tmp_path, listing):
    keep = tmp_path / "kept"
    check = 'test -s state || { echo "it is empty"; rm state; exit 4; }'
    _, output = crash(SAVE["in_place"], "--keep", str(keep), check=check)
    assert output.startswith(
        "FAILED killed before #2 write state (1 byte at 0)\n"
        "    the check exited with 4\n      | it is empty\n"
    )
    assert [listing(state) for state in keep.iterdir()] == [{"state": ""}]


@pytest.mark.parametrize("error", ["ENOSPC", "EIO,EACCES"])
@pytest.mark.thorough
def test_an_ignored_error_is_found(crash, error):
    check = f'{{ {CHECK}; }} && {{ test "$REDPROOF_EXIT" != 0 || test -e saved; }}'
    code, output = crash(SAVE["rename"], "--fail", error, check=check)
    assert code == 1
    for name in error.split(","):
        assert f"FAILED {name} from #2 write draft" in output
    assert crash(f"set -e; {SAVE['rename']}", "--fail", error, check=check)[0] == 0


def test_a_printed_acknowledgement_can_be_checked(crash):
    check = '! grep -q saved "$REDPROOF_OUTPUT" || test -e new'
    assert crash("echo saved; : > new", check=check)[0] == 1
    assert crash(": > new; echo saved", check=check)[0] == 0
    assert crash(": > new; echo saved", "--power-loss", check=check)[0] == 1
    assert crash(": > new; sync .; echo saved", "--power-loss", check=check)[0] == 0


@pytest.mark.parametrize(
    ("script", "check", "code", "message"),
    [
        (": > a; echo why; exit 5", "true", 3, "no fault, the command exited with 5\n  | why"),
        (": > a; kill -9 $$", "true", 3, "exited with -9"),
        (": > a", "false", 3, "after a run with no fault, the check exited with 1"),
        (": > a", "no-such-check", 2, "the check cannot be run"),
        ('rm -r "$PWD"', "true", 3, "cannot read or rebuild the copy"),
        (": > a", " ", 2, "--check is empty"),
        (["./no-such-program"], "true", 2, "cannot run ./no-such-program"),
        ([], "true", 2, "give the program to run"),
    ],
)
def test_what_is_wrong_without_a_fault_is_no_finding(crash, script, check, code, message):
    actual, output = crash(script, check=check)
    assert (actual, message in output) == (code, True), output


def test_a_command_that_hangs_by_itself_proves_nothing(crash):
    code, output = crash(": > a; exec sleep 600", "--timeout", "0.2")
    assert (code, "still running after 0.2 s" in output) == (3, True)


@pytest.mark.thorough
def test_a_check_that_a_fault_makes_hang_is_a_finding(crash):
    code, output = crash("mkdir a", "--timeout", "2", check="test -d a || sleep 600")
    assert (code, "the check was still running" in output) == (1, True)


def test_a_hang_that_a_fault_causes_is_a_finding(crash):
    code, output = crash("mkdir a || sleep 600", "--timeout", "2", "--fail", "EIO")
    assert (code, "the command was still running" in output) == (1, True)


def test_the_background_is_swept_until_it_falls_idle(crash, monkeypatch):
    assert crash(f"(while kill -0 $$; do :; done; {SAVE['in_place']}) &")[0] == 1
    monkeypatch.setattr(runs, "IDLE_SECONDS", 0.05)
    code, output = crash("mkdir a; sleep 600 &")
    assert (code, "left idle processes behind" in output) == (0, True)


def test_a_background_that_is_idle_when_time_runs_out_is_no_hang(crash, monkeypatch):
    class EndsWithTheCommand:
        def __init__(self, seconds):
            self._left = iter([seconds])

        @property
        def left(self):
            return next(self._left, 0)

    monkeypatch.setattr(runs, "Deadline", EndsWithTheCommand)
    code, output = crash("mkdir a; sleep 600 &")
    assert (code, "left idle processes behind" in output) == (0, True), output


def test_a_fault_that_does_not_fire_is_no_pass(crash, tmp_path):
    code, output = crash(
        f"mkdir {tmp_path}/once && : >> state && printf '' > state; : > always", check="true"
    )
    assert code == 3
    assert "NEVER FIRED killed before #2 truncate state" in output
    assert output.endswith("2 points, 0 failed, 1 never fired\n")


@pytest.mark.parametrize(("options", "code"), [([], 1), (["--fail", "EIO"], 3)])
def test_a_kill_in_a_race_that_does_not_recur_is_built(crash, tmp_path, options, code):
    script = f"mkdir other-writer; if mkdir {tmp_path}/won; then printf 2 > state; fi"
    actual, output = crash(script, *options)
    assert actual == code
    assert ("built from the trace" in output) == (code == 1)


def test_a_name_that_changes_late_still_gets_its_fault(crash, tmp_path):
    runs = tmp_path / "runs"
    code, output = crash(f"echo >> {runs}; mkdir d$(($(wc -l < {runs}) / 3))")
    assert (code, "another path than was recorded" in output) == (0, True)


def test_the_folder_itself_is_protected(crash, folder, listing):
    code, output = crash(f"printf 2 > {folder}/state")
    assert (code, "reached out of its copy" in output) == (2, True)
    assert crash("mkdir a", "--keep", str(folder / "kept"))[0] == 2
    assert listing(folder) == {"state": "1"}


def test_links_mean_the_same_in_the_copy(crash, folder, tmp_path):
    (tmp_path / "outside").write_text("2")
    (folder / "absolute").symlink_to(folder / "state")
    (folder / "relative").symlink_to("state")
    (folder / "escaping").symlink_to("../outside")
    os.link(folder / "state", folder / "hard")
    os.mkfifo(folder / "pipe")
    check = "test hard -ef state && test relative -ef state && test -p pipe && test -s hard"
    code, output = crash("cat escaping > absolute", check=check)
    assert (code, output.count("FAILED killed before #2 write state")) == (1, 1), output
    assert (folder / "state").read_text() == "1"


def test_each_point_gets_a_fresh_copy(crash, folder):
    (folder / "sub").mkdir(mode=0o750)
    (folder / "sub" / "file").write_text("x")
    os.utime(folder / "sub" / "file", (1000, 1000))
    check = (
        'test "$(cat state)$(stat -c %Y sub/file)$(stat -c %a sub)" = 11000750 && mkdir junk'
        " && printf 7 > state && rm -r sub && : > sub"
    )
    assert crash("mkdir a b c", "--power-loss", check=check)[0] == 0


def test_a_folder_that_is_missing_or_huge_is_refused(crash, folder, monkeypatch):
    assert crash("true", "--dir", str(folder / "state"))[0] == 2
    os.truncate(folder / "state", folders.LARGEST_BYTES + 1)
    code, output = crash("true")
    assert (code, "too much to copy" in output) == (2, True)


def test_a_folder_that_cannot_be_read_is_refused(crash, folder, monkeypatch):
    def deny(_):  # root can read any real one
        raise PermissionError(errno.EACCES, "Permission denied", "state")

    monkeypatch.setattr(folders, "load", deny)
    code, output = crash("true")
    assert code == 2
    assert f"cannot copy {folder}: [Errno 13] Permission denied: 'state'" in output


def test_an_error_is_a_number(folder):
    with pytest.raises(ValueError, match="errno module"):
        crash_sweep(["true"], "true", folder=folder, errors=["EIO"])


@pytest.mark.parametrize("option", ["--fail=ENOPE", "--timeout=0", "--timeout=nan", "--timeout=x"])
def test_a_bad_option_is_refused(crash, option):
    with pytest.raises(SystemExit, match="2"):
        crash("true", option)


def test_another_system_is_told_why(crash, folder, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    code, output = crash("true")
    assert (code, "needs Linux" in output) == (3, True)
    with pytest.raises(NoEvidenceError, match="needs Linux"):
        TracedProcess(["true"], folder=folder)


def test_a_terminal_is_shown_progress(crash, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "1/2 points" in crash("mkdir a b")[1]


def test_a_program_that_cannot_be_traced_is_not_run(crash, tmp_path):
    # Under another sweep, it already has a tracer.
    inner = [sys.executable, "-m", "redproof.runners", "crash", "--check", "true", "--"]
    code, output = crash([*inner, "mkdir", str(tmp_path / "ran")])
    assert (code, "cannot trace the program" in output) == (3, True), output
    assert not (tmp_path / "ran").exists()
