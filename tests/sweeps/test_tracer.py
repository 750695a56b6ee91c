"""The tracer sees every way to change a folder, and its trace agrees with real kills."""

import errno
import os
import shutil
import subprocess
import urllib.request
from fnmatch import fnmatchcase

import pytest

from redproof.injectors.crash import Kind, TracedProcess, crash_sweep
from redproof.injectors.process import ProcessError, free_port
from redproof.injectors.sweep import NeverFiredError, SweepError
from redproof.reports.exits import Exit

WAYS = {
    "writes": (
        """
        f = os.open("old", os.O_RDWR)
        os.write(f, b"A"); os.pwrite(f, b"B", 5); os.writev(f, [b"C", b"D"])
        os.pwritev(f, [b"E"], 0, os.RWF_APPEND); os.pwritev(f, [b"F"], -1, os.RWF_DSYNC)
        os.pwrite(os.open("old", os.O_WRONLY | os.O_APPEND), b"G", 0)
        os.write(f, b"")
        """,
        ["open old", *["write old"] * 5, "open old", "write old", "write old"],
    ),
    "copies": (
        """
        source, f = os.open("old", os.O_RDONLY), os.open("new", os.O_WRONLY | os.O_CREAT)
        os.sendfile(f, source, 0, 2); os.copy_file_range(source, f, 2, 1, 4)
        r, w = os.pipe(); os.write(w, b"pipe"); os.splice(r, f, 4)
        """,
        ["create new", *["write new"] * 3],
    ),
    "sizes": (
        """
        os.truncate("old", 1); f = os.open("old", os.O_RDWR); os.ftruncate(f, 3)
        os.posix_fallocate(f, 0, 9); os.fdatasync(f); open("old", "w")
        """,
        ["truncate old", "open old", "truncate old", "allocate old", "sync old", "truncate old"],
    ),
    "names": (
        """
        os.mkdir("d"); d = os.open("d", os.O_RDONLY); f = open("old", "a")
        os.rename("old", "moved", dst_dir_fd=d); os.rename("d", "e/"); os.chdir("e")
        f.write("!"); f.close(); os.link("moved", "../hard"); os.symlink("../hard", "soft")
        open("soft", "a").write("?"); os.unlink("moved", dir_fd=d); os.unlink("soft")
        os.chdir(".."); os.rmdir("e")
        """,
        [
            *("mkdir d", "open old", "rename old -> d/moved", "rename d -> e", "write e/moved"),
            *("link e/moved -> hard", "symlink e/soft", "open hard", "write hard"),
            *("remove e/moved", "remove e/soft", "remove e"),
        ],
    ),
    "exchange": (
        """
        import ctypes
        put("new", "n"); ctypes.CDLL(None).renameat2(-100, b"new", -100, b"old", 2)
        """,
        ["create new", "write new", "exchange new -> old"],
    ),
    "rare opens": (
        """
        import ctypes, struct
        libc, how = ctypes.CDLL(None), struct.pack("3Q", os.O_WRONLY | os.O_TRUNC, 0, 0)
        os.write(libc.creat(b"new", 0o600), b"x")
        openat2, here, size = map(ctypes.c_long, (437, -100, len(how)))
        os.utime(libc.syscall(openat2, here, b"old", how, size))  # its path is NULL
        """,
        ["create new", "write new", "truncate old", "attributes old"],
    ),
    "a hole": (
        """
        import ctypes
        punch_and_keep_size, one = 3, ctypes.c_long(1)
        f = os.open("old", os.O_RDWR)
        assert ctypes.CDLL(None).fallocate(f, punch_and_keep_size, one, one) == 0
        """,
        ["open old", "allocate old"],
    ),
    "nameless": (
        """
        f = os.open(".", os.O_TMPFILE | os.O_WRONLY); os.write(f, b"x")
        os.link(f"/proc/self/fd/{f}", "new", dst_dir_fd=os.open(".", 0)); os.write(f, b"y")
        f = os.open("old", os.O_RDWR); os.unlink("old"); os.write(f, b"z")
        """,
        [
            *("create (unnamed)", "write (unnamed)", "link (unnamed) -> new", "write (unnamed)"),
            *("open old", "remove old"),
        ],
    ),
    "in and out": (
        """
        os.makedirs("../away", exist_ok=True); put("../away/file", "x")
        os.rename("../away", "here"); os.rename("old", "../gone"); os.unlink("../gone")
        """,
        ["rename * -> here", "rename old -> *"],
    ),
    "special": (
        """
        import _socket as socket
        os.mkfifo("fifo"); os.write(os.open("fifo", os.O_RDWR), b"x")
        socket.socket(socket.AF_UNIX).bind("socket"); socket.socket().bind(("127.0.0.1", 0))
        os.chmod("old", 0o600); os.utime("old"); os.mkdir(b"odd\\n\\xff")
        """,
        ["create fifo", "create socket", "chmod old", "attributes old", r"mkdir 'odd\n\udcff'"],
    ),
    "futile": (
        """
        for futile in (
            lambda: os.mkdir("old"), lambda: os.unlink("missing"), lambda: open("old", "x"),
            lambda: os.mkdir("no/parent"), lambda: os.write(99, b"x"), lambda: open("old").read(),
        ):
            try: futile()
            except OSError: pass
        import mmap
        mmap.mmap(-1, 4096, mmap.MAP_PRIVATE).flush()  # of no file
        os.mkdir("d")
        """,
        ["mkdir d"],
    ),
    "exec from a thread": (
        """
        import threading
        threading.Thread(target=os.execvp, args=("mkdir", ["mkdir", "d"])).start()
        threading.Event().wait()
        """,
        ["mkdir d"],
    ),
    "signals": (
        """
        import _signal as signal
        signal.signal(signal.SIGUSR1, lambda *_: os.mkdir("handled"))
        signal.raise_signal(signal.SIGUSR1)
        if (child := os.fork()) == 0:
            signal.raise_signal(signal.SIGSTOP); os.mkdir("continued"); os._exit(0)
        os.waitpid(child, os.WUNTRACED); os.mkdir("stopped")
        os.kill(child, signal.SIGCONT); os.wait()
        """,
        ["mkdir handled", "mkdir stopped", "mkdir continued"],
    ),
}


@pytest.mark.usefixtures("one_supervisor")
@pytest.mark.parametrize("way", WAYS)
def test_operations_are_seen_and_rebuilt_as_real_kills_leave_them(way, folder, python, listing):
    source, expected = WAYS[way]
    (folder / "old").write_text("old")

    def states(**options):
        seen = set()

        def collect(after):
            seen.add(frozenset(listing(after.folder).items()))

        crash_sweep(python(source), collect, folder=folder, **options)
        return seen

    assert states() == states(rerun=False)
    with TracedProcess(python(source), folder=folder, cwd=folder) as program:
        assert program.wait() == 0, program.output
        operations = list(map(str, program.operations))
        assert len(operations) == len(expected), operations
        assert all(map(fnmatchcase, operations, expected)), operations
        assert program.unseen() == []


WORKERS = {
    "threads": """
        import threading
        [threading.Thread(target=work, args=[name]).start() for name in "abc"]
    """,
    "processes": """
        [os.fork() or os._exit(work(name) or 0) for name in "abc"]
        [os.wait() for _ in "abc"]
    """,
}


@pytest.mark.parametrize("workers", WORKERS)
def test_every_write_of_every_worker_is_a_point(folder, python, workers):
    work = """
        def work(name):
            with open(name, "wb", buffering=0) as file:
                for _ in range(3):
                    file.write(b"x")
    """
    program = python(work + WORKERS[workers])
    sizes = set()

    def check(after):
        if after.point.key.startswith("kill:write"):
            _, _, name, nth = after.point.key.split(":")
            sizes.add((name, int(nth), (after.folder / name).stat().st_size, after.returncode))

    crash_sweep(program, check, folder=folder)
    assert sizes == {(name, nth, nth - 1, -9) for name in "abc" for nth in (1, 2, 3)}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_c_program_gets_the_error_and_the_operation_does_not_run(folder, tmp_path):
    source = r"""
        #include <errno.h>
        #include <fcntl.h>
        #include <unistd.h>
        int main(void) { int f = creat("new", 0600); return f < 0 || write(f, "x", 1) < 0 ? errno : 0; }
    """  # noqa: E501
    subprocess.run(["cc", "-xc", "-o", tmp_path / "c", "-"], input=source, text=True, check=True)
    seen = []

    def check(after):
        seen.append((after.returncode, [path.read_text() for path in after.folder.iterdir()]))

    crash_sweep([tmp_path / "c"], check, folder=folder, errors=[errno.EIO])
    assert seen == [(0, ["x"]), (errno.EIO, []), (errno.EIO, [""])]


MAP = "import mmap\nf = os.open('old', os.O_RDWR); m = mmap.mmap(f, 0)\n"
NEW_MAP = "import mmap\nf = os.open(%r, os.O_RDWR | os.O_CREAT); os.truncate(f, 100)\n"
NEW_MAP += "m = mmap.mmap(f, 0)\n"


@pytest.mark.parametrize(
    "then", ["os.rename('d/t', 'new')", "os.rename('d', 'e')", "os.unlink('d/t')"]
)
def test_stores_to_a_draft_need_no_point_between_them(folder, python, then):
    program = python("os.mkdir('d')\n" + NEW_MAP % "d/t" + f"m[0] = m[99] = 65; {then}")
    assert crash_sweep(program, lambda _: True, folder=folder, rerun=False).unseen == ()


def test_an_error_in_writing_an_unnamed_file_is_a_point(folder, python):
    source = "f = os.open('.', os.O_TMPFILE | os.O_RDWR); os.write(f, b'x')"
    with pytest.raises(SweepError, match="no points"):
        crash_sweep(python(source), "true", folder=folder)
    source += "; os.link(f'/proc/self/fd/{f}', 'new', dst_dir_fd=os.open('.', 0))"
    report = crash_sweep(python(source), "true", folder=folder, errors=[errno.ENOSPC])
    assert [point.key.split(":")[1] for point in report.points] == ["create", "write", "link"]


def test_stores_to_a_map_are_seen_between_system_calls(folder, python, listing):
    (folder / "old").write_text("." * 8192)
    program = python(MAP + "os.mkdir('ack'); m[5000] = 65; os.pwrite(f, b'B', 0); m.flush()")
    seen = []
    report = crash_sweep(program, lambda after: seen.append(listing(after.folder)), folder=folder)
    marks = [("ack" in state, state["old"].replace(".", "")) for state in seen[1:]]
    assert marks == [(False, ""), (True, ""), (True, "A"), (True, "BA")]
    assert "old is written through mmap" in report.notes[0]


@pytest.mark.parametrize(("flush", "lost"), [("m.flush()", False), ("m.flush(0, 4096)", True)])
def test_msync_makes_its_own_pages_safe(folder, python, flush, lost):
    (folder / "old").write_text("." * 8192)
    seen = set()

    def check(after):
        seen.add(((after.folder / "ack").exists(), "A" in (after.folder / "old").read_text()))

    program = python(MAP + f"m[5000] = 65; {flush}; os.mkdir('ack')")
    crash_sweep(program, check, folder=folder, power_loss=True)
    assert ((True, False) in seen) == lost


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (MAP + "m[0] = m[99] = 65", "old was changed in place through a memory map"),
        (
            "os.link('old', alias := f'../{os.getpid()}'); open(alias, 'w').write('x')",
            "old was changed by something that is not a traced system call",
        ),
        (NEW_MAP % "new-shm" + "m[0] = m[99] = 65", "new-shm was changed in place"),
        (NEW_MAP % "t" + "os.rename('t', 'new'); m[0] = m[99] = 65", "t was changed in place"),
    ],
    ids=["mmap", "alias", "new", "renamed"],
)
def test_unseen_writes_are_no_pass_unless_allowed(folder, python, source, message):
    (folder / "old").write_text("." * 100)
    with pytest.raises(SweepError, match=f"UNSEEN {message}") as caught:
        crash_sweep(python(source), "true", folder=folder)
    assert caught.value.report.exit_code is Exit.NO_EVIDENCE
    assert message in str(crash_sweep(python(source), "true", folder=folder, allow_unseen=True))


@pytest.fixture
def server(folder, python):
    """Appends each request's path to a log, syncs it and answers."""
    port = free_port()
    command = python(f"""
        import _socket
        log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND); sync(".")
        listener = _socket.socket()
        listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", {port})); listener.listen()
        def serve(client):
            try:
                os.write(log, os.read(client, 9999).split()[1]); os.fsync(log); status = 200
            except OSError:
                status = 507
            os.write(client, b"HTTP/1.0 %d -\\r\\n\\r\\n" % status); os.close(client)
        import _thread
        while True:
            _thread.start_new_thread(serve, (listener._accept()[0],))
    """)
    traced = TracedProcess(command, folder=folder, cwd=folder, ready=port)
    traced.get = lambda path: urllib.request.urlopen(f"http://127.0.0.1:{port}{path}").close()
    return traced


def test_a_server_is_killed_at_its_nth_write_and_again_as_it_recovers(server, folder):
    with server:
        server.get("/a")
        server.arm(2, kinds=[Kind.WRITE])
        server.get("/b")
        assert server.fired is None
        with pytest.raises(ConnectionError):
            server.get("/c")
        assert (server.wait(), str(server.fired)) == (-9, "write log")
        server.arm(2)
        server.start()
        assert (server.wait(), str(server.fired)) == (-9, "sync .")
        server.start().get("/d")
    assert (folder / "log").read_text() == "/a/b/d"


def test_a_servers_disk_stays_full_until_it_is_disarmed(server, folder):
    with server:
        server.arm(1, errno.ENOSPC, lasting=True)
        for _ in range(2):
            with pytest.raises(OSError, match="507") as refusal:
                server.get("/a")
            refusal.value.close()
        server.disarm()
        server.get("/b")
    assert (folder / "log").read_text() == "/b"


def test_a_servers_states_keep_what_it_acknowledged(server, tmp_path, listing):
    with server:
        server.get("/aaa")
        acknowledged = len(server.operations)
        server.get("/bbb")
        with pytest.raises(ProcessError, match="kill it first"):
            server.states()
        server.kill()
        states = [s for s in server.states(power_loss=True) if s.operations >= acknowledged]
    logs = {listing(state.build(tmp_path / str(n)))["log"] for n, state in enumerate(states)}
    assert logs == {"/aaa", "/aaa/b", "/aaa/bbb"}
    with pytest.raises(FileExistsError):
        states[0].build(tmp_path)
    with pytest.raises(ProcessError, match="only between start and close"):
        server.states()


def test_an_armed_fault_must_fire(server):
    with pytest.raises(ValueError, match="counted from 1"):
        server.arm(0)
    server.arm(99)
    with pytest.raises(NeverFiredError, match="operation 99"), server:
        server.get("/a")
    assert not os.path.exists(f"/proc/{server.pid}")
    server.disarm()
    server.start().arm(98)
    with pytest.raises(NeverFiredError, match="operation 98"):
        server.restart()
