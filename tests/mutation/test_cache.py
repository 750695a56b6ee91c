"""A cached verdict is always the one that a cold run gives."""

import contextlib
import os
import random
import signal
import socket
import sqlite3
from dataclasses import replace

import pytest

from redproof.reports.mutation.model import Route, Verdict
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.mutation.incremental import fingerprint
from redproof.runners.mutation.incremental.cache import Cache, Record
from redproof.runners.mutation.incremental.fingerprint import Fingerprint
from redproof.runners.mutation.incremental.grounds import Detour
from redproof.runners.mutation.incremental.store import FILE_NAME, VERSION, Store


def verdicts(project, out=".redproof"):
    return {m.id: (m.status, m.covered_by) for m in project.mutants(out)}


def test_an_edit_costs_what_it_touched_and_the_suite_is_always_seen_green(small):
    log, red = small.scratch / "runs", small.scratch / "red"
    conftest = f"import os\nopen({str(log)!r}, 'a').write('.')\nassert not os.path.exists('{red}')"
    small.write({"conftest.py": conftest}).mutate()
    first, runs = verdicts(small), log.read_text()
    small.write({"README.md": "News."}).environment["GITHUB_RUN_ID"] = "2"
    assert "From the cache: 3 verdicts" in small.mutate()
    assert (verdicts(small), log.read_text()) == (first, runs + ".")
    small.edit("app.py", "n * 2", "n * 2  # twice")
    output = small.mutate()
    assert "From the cache: 1 verdict" in output
    assert "Not from the cache: 2 whose code changed." in output
    red.touch()
    small.mutate(exit=3)


DETOURS = {
    "app.py": """
        import functools, other
        TABLE = vars(other)
        def price(n):
            return n + base() if n > 2 else TABLE["kcabllaf"[::-1]](n)
        @functools.cache
        def base():
            return _read()
        def _read():
            return 1
    """,
    "other.py": "def fallback(n):\n    return 7\ndef total(p):\n    return p, apart\n"
    "def apart():\n    return 5\n",
    "test_app.py": """
        import app, other
        def test_first():
            app.base(), other.apart(), app.price(0)
        def test_price():
            assert other.total(app.price(3))[0] == 3 + app.base()
    """,
}


def test_a_kill_rests_on_what_its_killer_ran_with_the_mutant(project):
    def after(path, old, new):
        project.edit(path, old, new)
        output = project.mutate(exit=None)
        status = {m.replacement: m.status for m in project.mutants() if m.file == "app.py"}
        return [status["3"], status["n - base()"]], output

    project.write(DETOURS).take_shortcuts()
    project.write({"pyproject.toml": "[tool.redproof]\noperators = 'mutmut'"})
    project.mutate(exit=None)
    found, output = after("other.py", "return 5", "return 6")  # named, and not run
    assert found == ["Killed", "Killed"]
    assert "From the cache" in output
    assert after("other.py", "return 7", "return n + 1")[0] == ["Survived", "Killed"]
    assert after("app.py", "return 1", "return 0")[0] == ["Killed", "Survived"]


def test_a_survivor_meets_again_only_the_tests_whose_path_changed(project):
    log = project.scratch / "log"
    tests = f"""
        import app
        def test_same():
            open({str(log)!r}, "a").write(f"{{app.size()}} ")
        def test_other():
            assert app.size() < app.limit()
    """
    project.write({"app.py": "def size(): return 1\ndef limit(): return 9\n", "test_app.py": tests})
    project.take_shortcuts().mutate()
    log.unlink()
    project.edit("app.py", "9", "8")
    project.mutate()
    assert log.read_text().split().count("2") == 1  # in the whole suite
    project.edit("app.py", "8", "2")
    project.mutate()
    assert (project.statuses()["1", "2"], log.read_text().split().count("2")) == ("Killed", 1)


def test_in_a_larger_suite_only_those_confirm_it_again(project):
    log = project.scratch / "log"
    tests = f"""
        import app, pytest
        seen = []
        @pytest.mark.parametrize("n", range(50))
        def test_same(n):
            open({str(log)!r}, "a").write(f"{{app.size()}} ")
        def test_first():
            seen.append(app.size() + 0 * app.limit())
        def test_second():
            assert all(size < app.limit() for size in seen)
    """
    project.write({"app.py": "def size(): return 1\ndef limit(): return 9\n", "test_app.py": tests})
    project.take_shortcuts().mutate()
    log.unlink()
    project.edit("app.py", "9", "8")
    project.mutate()
    assert (project.statuses()["1", "2"], log.read_text().split().count("2")) == ("Survived", 0)
    project.edit("app.py", "8", "2")
    project.mutate()
    assert project.statuses()["1", "2"] == "Killed"  # by a test that does not execute it


def test_what_a_child_or_a_service_may_have_given_is_judged_again(project):
    with socket.create_server(("127.0.0.1", 0)) as service:
        tests = f"""
            import os, socket, sqlite3, app
            def test_child():
                assert app.one() == 1 + os.system("true")
            def test_service():
                socket.create_connection({service.getsockname()}).close()
                assert app.two() == 2
            def test_own_servers(tmp_path):
                with socket.create_server(("127.0.0.1", 0)) as own:
                    socket.create_connection(own.getsockname()).close()
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect_ex("/dev/null")
                sqlite3.connect("file:db?mode=memory", uri=True).close()
                assert app.three() == 3 + len(os.listdir(tmp_path)) and os.listdir()
        """
        code = "def one(): return 1\ndef two(): return 2\ndef three(): return 3\n"
        project.write({"app.py": code, "test_app.py": tests}).mutate()
        output = project.mutate()
    assert "From the cache: 1 verdict" in output
    assert "2 whose tests use a child process or a service" in output


def test_no_secret_reaches_the_cache(project):
    key = project.environment["MY_API_KEY"] = "sk-made-up-0123456789abcdefghij"
    tests = """
        import os, pytest, app
        @pytest.mark.parametrize("key", [os.environ["MY_API_KEY"]])
        def test_key(key):
            assert app.key() == key
    """
    project.write({"app.py": f"def key():\n    return {key!r}\n", "test_app.py": tests}).mutate()
    assert key.encode() not in (project.root / ".redproof" / FILE_NAME).read_bytes().lower()


def fingerprint_of(project):
    return Fingerprint(project.root, (), find_interpreter(project.root, None))


def test_ignored_data_is_told_by_its_status_and_not_read(small, monkeypatch):
    monkeypatch.setattr(fingerprint, "READ_BYTES", 10_000)
    small.write({".gitignore": "data", "data/a": "1", "data/b": "2", "large": "3" * 20_000})
    small.commit()
    before = fingerprint_of(small).digests
    for name, text in {"data/a": "1", "data/b": "2", "large": "3" * 20_000}.items():
        small.write({"new": text})
        (small.root / "new").replace(small.root / name)
    changed = before.items() ^ fingerprint_of(small).digests.items()
    assert {name for name, _ in changed} == {"data/b", "large"}


def test_what_cannot_be_read_has_a_digest_too(small, monkeypatch):
    monkeypatch.syspath_prepend(small.root)
    (small.root / "broken.py").symlink_to("gone.py")
    before = fingerprint_of(small).everything
    assert fingerprint.file_digest(small.root / "broken.py") == "FileNotFoundError"
    small.write({"gone.py": ""})
    assert fingerprint_of(small).everything != before


def test_a_constant_rests_on_the_tests_that_name_it(project):
    tests = "import app\ndef test_size():\n    assert app.SIZE < 9\n"
    project.write({"app.py": "SIZE = 1", "test_app.py": tests}).mutate()
    project.edit("test_app.py", "< 9", "< 2")
    project.mutate()
    assert project.statuses()["1", "2"] == "Killed"


def test_links_listings_and_prose_that_is_read_count(small):
    link, outside = small.root / "now", small.scratch / "outside"
    outside.mkdir()
    link.symlink_to("v1")
    opened, seen = {"NEWS.md", "docs", str(outside), os.devnull}, set()
    for change in (
        lambda: None,
        lambda: (link.unlink(), link.symlink_to("v2")),
        lambda: small.write({"v2": "1"}),
        lambda: small.write({"NEWS.md": "1"}),
        lambda: small.write({"docs/a.md": "1"}),
        lambda: (outside / "new").touch(),
        lambda: (small.root / "empty").mkdir(),
    ):
        change()
        now = fingerprint_of(small).surroundings((), opened)
        assert now not in seen
        seen.add(now)
    small.write({"README.md": "1", "docs/a.md": "2", "app.py": ""})
    first = fingerprint_of(small).surroundings(["app.py"], opened)
    small.write({"README.md": "2", "docs/a.md": "3", "app.py": "1"})
    assert fingerprint_of(small).surroundings(["app.py"], opened) == first


def test_an_edit_to_an_installed_file_counts_but_a_new_import_does_not(small):
    site, python = small.scratch / "site", find_interpreter(small.root, None)
    site.mkdir()
    files = [site / "a.py", site / "b.py"]
    for file in files:
        file.write_text("1")
    mark = Fingerprint(small.root, (), replace(python, sites=(str(site),)))
    with contextlib.closing(Store(small.scratch)) as store:
        cache, paths = Cache(store, mark, True), [*map(str, files)]
        first = cache.libraries(paths[:1])
        assert cache.libraries(paths) == first
        files[1].write_text("2")
        assert cache.libraries(paths) != first


def test_no_verdict_is_kept_once_the_project_has_changed(small):
    record = Record(Verdict.KILLED, "", Route.SWAP, [], [], Detour([], [], False))
    with contextlib.closing(Store(small.scratch)) as store:
        cache = Cache(store, fingerprint_of(small), True)
        cache.keep("", "doubted", record)
        cache.forget("", ["doubted"])
        cache.keep("", "early", record)
        cache.save("")
        small.write({"late.py": ""})
        cache.keep("", "late", record)
        cache.save("")
        assert cache.records("") == {"early": record}
        store.write("records ", {"damaged": b"x"})
        assert cache.records("") == {}


@pytest.mark.parametrize(
    "what",
    [
        "outside file",
        *(
            pytest.param(what, marks=pytest.mark.thorough)
            for what in ("test", "variable", "package", "arguments")
        ),
    ],
)
def test_a_survivor_is_judged_again_when_its_test_gets_stronger(small, what):
    outside, packages = small.scratch / "size", small.scratch / "packages"
    packages.mkdir()
    outside.write_text("1")
    (packages / "sizes.py").write_text("SIZE = 1")
    small.environment |= {"PYTHONPATH": str(packages), "CI_SIZE": "1"}
    sizes = f"1, int(open({str(outside)!r}).read()), int(os.environ['CI_SIZE']), sizes.SIZE"
    small.edit("test_app.py", "fits(1, 5)", f"fits(max({sizes}, 1 if __debug__ else 5), 5)")
    small.edit("test_app.py", "from app", "import os, sizes\nfrom app")
    small.write({"test_more.py": "from app import fits\ndef test_edge(): assert fits(5, 5)"})
    arguments = ["--", "test_app.py"]
    small.mutate(*arguments)
    assert small.statuses()["<= limit", "< limit"] == "Survived"
    if what == "test":
        small.edit("test_app.py", "max(1,", "max(5,")
    elif what == "outside file":
        outside.write_text("5")
    elif what == "variable":
        small.environment["CI_SIZE"] = "5"
    elif what == "package":
        (packages / "sizes.py").write_text("SIZE = 5 ")
    small.mutate(*(arguments if what != "arguments" else []))
    assert small.statuses()["<= limit", "< limit"] == "Killed"


def test_an_edit_during_the_run_is_named(small):
    small.write({"conftest.py": f"open({str(small.root / 'notes.txt')!r}, 'w').close()"})
    assert "notes.txt changed during the run" in small.mutate("--reach-only")


def test_only_the_shelves_that_were_last_written_are_kept(tmp_path):
    with contextlib.closing(Store(tmp_path)) as store:
        names = ["other", "old 1", "old 2", "old 3"]
        for name in (*names, "old 1"):
            store.write(name, {"a": b"b"})
        store.prune("old ", 2)
        assert [name for name in names if not store.read(name)] == ["old 2"]


@pytest.mark.thorough
def test_a_killed_run_resumes(project):
    with socket.create_server(("127.0.0.1", 0)) as gate:
        gate.settimeout(120)
        project.write(
            {
                "app.py": "def first():\n    return 1\n\ndef second():\n    return 3\n",
                "test_app.py": f"""
                    import socket
                    from app import first, second

                    def test_first():
                        assert first() == 1

                    def test_second():
                        if second() != 3:
                            socket.create_connection({gate.getsockname()}).recv(1)
                            assert False
                """,
            }
        )
        run = project.start("mutate", "--jobs=1", "--exact")  # no shortcut would wait there
        with gate.accept()[0]:
            os.killpg(run.pid, signal.SIGKILL)
            project.finish(run, -signal.SIGKILL)
    assert "From the cache: 1 verdict" in project.mutate("--exact")
    assert project.statuses() == {("1", "2"): "Killed", ("3", "4"): "Killed"}


@pytest.mark.thorough
def test_two_runs_at_once_agree(small):
    runs = [small.start("mutate", "--jobs=1") for _ in range(2)]
    for run in runs:
        assert "2 killed, 1 survived" in small.finish(run, 0)
    assert "2 killed, 1 survived" in small.mutate()


def test_a_damaged_file_gives_right_values_or_none(tmp_path):
    values = {f"key {n}": f"value {n}".encode() * 20 for n in range(60)}
    store = Store(tmp_path)
    store.write("shelf", values)
    store.close()
    whole, chance, lost = (tmp_path / FILE_NAME).read_bytes(), random.Random(1), 0
    for _ in range(200):
        data = bytearray(whole)
        at = chance.randrange(len(data))
        data[at : at + 30] = chance.randbytes(30)
        (tmp_path / FILE_NAME).write_bytes(data[: chance.choice([len(whole), at])])
        store = Store(tmp_path)
        found = store.read("shelf")
        store.close()
        assert found.items() <= values.items()
        lost += found != values
    assert lost > 100


def test_a_file_that_is_no_database_is_replaced(tmp_path):
    (tmp_path / FILE_NAME).write_text("not a database" * 100)
    store = Store(tmp_path)
    store.write("shelf", {"a": b"b"})
    assert store.read("shelf") == {"a": b"b"}
    store.close()


def test_a_later_releases_cache_is_left_alone(tmp_path):
    database = sqlite3.connect(tmp_path / FILE_NAME)
    database.execute(f"pragma user_version = {VERSION + 1}")
    database.close()
    before = (tmp_path / FILE_NAME).read_bytes()
    store = Store(tmp_path)
    store.write("shelf", {"a": b"b"})
    assert (store.read("shelf"), (tmp_path / FILE_NAME).read_bytes()) == ({}, before)
