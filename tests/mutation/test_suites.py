"""Ordinary suites get right verdicts, with no work that a verdict does not need."""

import sys
import sysconfig
import venv
from pathlib import Path

import pytest


@pytest.fixture
def logged(project):
    """Ten kills and thirty survivors, a session fixture, and a log of what ran."""
    log = project.scratch / "log"
    idle = "".join(f"    w{i} = n + {i}\n" for i in range(10))
    project.write(
        {
            "app.py": f"def total(n):\n{idle}    return sum({list(range(1, 10))})\n",
            "conftest.py": f"""
                import threading, pytest

                def note(word):
                    with open({str(log)!r}, "a") as file:
                        print(word, file=file)

                threading.Thread(target=threading.Event().wait, daemon=True).start()
                note("start")

                @pytest.fixture(scope="session", autouse=True)
                def database():
                    note("set-up")
                    yield
                    note("teardown")
            """,
            "test_app.py": """
                import pytest, app, conftest

                def test_total():
                    assert app.total(1) == 45

                @pytest.mark.parametrize("n", range(150))
                def test_unrelated(n):
                    pass

                def test_last():
                    conftest.note("suite")
            """,
        }
    )
    return lambda word: log.read_text().split().count(word)


@pytest.mark.thorough
def test_work_does_not_grow_with_the_mutants(project, logged):
    assert "Confirmed by the whole suite: 30 survivors." in project.mutate()
    assert (logged("suite"), logged("start")) == (4, 5)
    assert logged("set-up") == logged("teardown") == 6


@pytest.mark.thorough
def test_what_fills_a_cache_is_killed_before_the_whole_suite_runs(project):
    project.write(
        {
            "app.py": """
                _prices = dict()

                def price(tokens):
                    total = tokens + 1
                    if tokens not in _prices:
                        _prices[tokens] = tokens * 3
                    return total + _prices[tokens]
            """,
            "test_app.py": "import app\ndef test_price():\n    assert app.price(6) == 25\n",
        }
    )
    project.take_shortcuts().mutate("--jobs=1")
    found = {(m.status, m.route) for m in project.mutants() if m.inside("tokens * 3")}
    assert found == {("Killed", "swap")}


@pytest.mark.thorough
@pytest.mark.parametrize("maker", ["test_use.py", "conftest.py"])
def test_what_a_function_made_at_import_is_tried_where_it_is_used(project, maker):
    files = {
        "app.py": """
            class Limit:
                def __init__(self, most=None):
                    if most is None:
                        most = 3
                    self.most = most

                def allows(self, tokens):
                    return tokens < self.most
        """,
        "conftest.py": "",
        "test_make.py": "import app\ndef test_make():\n    assert app.Limit(5).most == 5\n",
        "test_use.py": "def test_use(usual):\n    assert usual.allows(2)\n",
    }
    files[maker] += (
        "import app, pytest\n"
        "@pytest.fixture(params=[app.Limit()])\n"
        "def usual(request):\n    return request.param\n"
    )
    project.write(files)
    # With no confirmation, since another survivor may hide it there.
    project.take_shortcuts().mutate("--jobs=1", "--no-confirm")
    assert {m.status for m in project.mutants() if m.inside("most is None")} == {"Killed"}


def test_workers_do_not_share_what_xdist_would_keep_apart(project):
    project.write(
        {
            "app.py": "def price(n):\n    unused = [1, 2, 3]\n    return n\n",
            "test_app.py": f"""
                import ctypes, os, pytest, app

                @pytest.fixture(scope="session")
                def database(request):
                    name = getattr(request.config, "workerinput", {{}}).get("workerid", "")
                    assert name == os.environ.get("PYTEST_XDIST_WORKER", "")
                    path = ({str(project.scratch / "db")!r} + name).encode()
                    libc = ctypes.CDLL(None)
                    assert libc.mkdir(path, 0o700) == 0
                    yield
                    libc.rmdir(path)

                def test_price(database):
                    assert app.price(2) == 2
            """,
        }
    )
    assert "Settling doubts" not in project.mutate("--jobs=2")
    assert set(project.statuses().values()) == {"Survived"}
    assert list(project.scratch.glob("db*")) == []


@pytest.mark.thorough
def test_two_runs_agree_on_code_that_uses_random(project):
    draws = ["random.random()", "SHARED.random()", "random.Random().random()"] * 2
    functions = (f"def delay{i}():\n    return 1 + {draw}\n" for i, draw in enumerate(draws))
    tests = (f"def test_{i}():\n    assert 0.5 <= app.delay{i}() < 2\n" for i in range(len(draws)))
    project.write({"app.py": "from conftest import *\n" + "".join(functions)})
    project.write({"conftest.py": "import random\nSHARED = random.Random()\n"})
    project.write({"test_app.py": "import app\n" + "".join(tests)}).take_shortcuts()
    runs = [(project.mutate("--no-cache", f"-j{n}"), project.mutants()) for n in (1, 2, 3)]
    statuses = [[mutant.status for mutant in mutants] for _, mutants in runs]
    assert statuses[0] == statuses[1] == statuses[2]


def test_the_report_says_how_a_survivor_was_judged(small):
    def survivor(*words):
        output = small.mutate(*words)
        (found,) = (mutant for mutant in small.mutants() if mutant.status == "Survived")
        return found.route, found.reason.partition(":")[0], "Unconfirmed" in output

    assert survivor("--no-confirm") == ("swap", "unconfirmed", True)
    assert survivor() == ("whole suite", "confirmed alone", False)
    assert survivor("--exact") == ("fresh process", "confirmed alone", False)
    assert "Drop one" in small.mutate("--exact", "--no-confirm", exit=2)


def test_a_red_suite_leaves_its_whole_log_without_secrets(small):
    small.environment["SHOP_API_KEY"] = "k3y-0f-the-shop-12345"
    tests = "".join(f"def test_{n}(): assert not os.environ['SHOP_API_KEY']\n" for n in range(7))
    small.write({"test_app.py": f"import os\n{tests}"})
    output = small.mutate(exit=3)
    assert "and 2 more" in output
    assert "whole output: .redproof/mutation.log" in output
    log = (small.root / ".redproof/mutation.log").read_text()
    assert "def test_6()" in log
    assert "k3y" not in log + output


def test_a_function_that_is_sent_to_another_interpreter_without_its_module_is_covered(project):
    project.write(
        {
            "app.py": "def square(n):\n    return n * n\n",
            "test_app.py": """
                import marshal, subprocess, sys, app

                def test_by_value():
                    code = marshal.dumps(app.square.__code__)
                    child = f"from marshal import *; print(type(lambda: 0)(loads({code}), {{}})(3))"
                    assert subprocess.check_output([sys.executable, "-c", child]) == b"9\\n"
            """,
        }
    )
    project.take_shortcuts().mutate()
    assert project.statuses() == {("n * n", "n / n"): "Killed"}


def test_a_suite_that_cannot_bear_any_probe_is_no_evidence(small):
    check = "import app\nassert '_redproof' not in str(app.__loader__.get_code('app').co_names)\n"
    small.write({"conftest.py": check})
    assert "does not run to its end once the code holds probes" in small.mutate(exit=3)


def test_a_test_that_needs_the_one_before_it_may_mind_probes_too(small):
    tests = """
        from app import double, fits
        seen = []
        def test_first(): seen.append(double(1))
        def test_second(): assert not fits.__code__.co_names and fits(seen[0], 2)
    """
    assert "0 never covered" in small.write({"test_app.py": tests}).mutate("--reach-only")


@pytest.fixture
def outside(small):
    """An environment with pytest and what that needs, and nothing of ours."""
    venv.create(prefix := small.scratch / "env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py."):
        for found in Path(pytest.__file__).parents[1].glob(f"{name}*"):
            if not found.name.startswith(("pytest_", "_pytest_")):
                (site / found.name).symlink_to(found)
    return prefix, site


def test_the_gate_runs_from_outside_the_projects_environment(small, outside):
    check = "import importlib.util as u\nassert not any(map(u.find_spec, ['redproof', 'libcst']))"
    output = small.write({"conftest.py": check}).mutate("--python", outside[0])
    assert f"Tests run in {outside[0]}/bin/python (Python 3.{sys.version_info[1]}" in output
    assert "2 killed, 1 survived" in output


def test_a_pytest_that_cannot_be_imported_is_named(small, outside):
    (outside[1] / "pluggy").unlink()
    assert "No module named 'pluggy'" in small.mutate("--python", outside[0], exit=3)


def test_a_project_that_pytest_itself_imports_is_judged_on_its_edited_source(project):
    project.write(
        {
            "iniconfig.py": "LIMIT = 4\nCHECKED = 1 // (LIMIT - 5)\ndef triple(n): return n * 3\n"
            "SectionWrapper = IniConfig = ParseError = Exception  # pragma: no mutate\n",
            "test_app.py": "import iniconfig\ndef test_triple(): assert iniconfig.triple(2) == 6\n",
        }
    )
    project.mutate("iniconfig.py")
    found = project.statuses()
    assert [found[change] for change in [("4", "5"), ("3", "4"), ("5", "6")]] == [
        *("Killed", "Killed", "Survived")
    ]


def test_reading_a_functions_signature_covers_nothing_in_it(small):
    small.write({"more.py": "def unused(n=1):\n    return n - 3\nlater = lambda: 7\n"})
    code = "import inspect, more\nSEEN = [*map(inspect.signature, (more.unused, more.later))]"
    small.write({"conftest.py": code}).mutate("more.py", "--reach-only", exit=1)
    assert [m.change[0] for m in small.mutants() if m.status == "NoCoverage"] == [
        "n - 3",
        "3",
        "7",
        "7",
    ]


def test_a_module_that_is_imported_through_a_link_needs_no_slower_way(small):
    (small.root / "linked").mkdir()
    (small.root / "linked/app.py").symlink_to("../app.py")
    small.write(
        {"conftest.py": "import sys\nsys.path.insert(0, sys.path[0] + '/linked')\nimport app"}
    )
    assert "Looking again" not in small.take_shortcuts().mutate("app.py")
    assert [m.route for m in small.mutants()] == ["swap", "swap", "whole suite"]


def test_an_unknown_pytest_gets_the_slow_way(small):
    small.set_constants(KNOWN_PYTEST=((1, 0), (1, 0))).mutate()
    assert {m.route for m in small.mutants()} == {"fresh import", "whole suite"}
    assert small.disagreements() == []


def test_a_fixture_that_a_mutant_breaks_in_its_teardown_spoils_no_other_verdict(project):
    project.write(
        {
            "app.py": "def close():\n    return 1\ndef other():\n    return 5\n",
            "test_a.py": """
                import pytest, app

                @pytest.fixture(scope="module")
                def connection():
                    closed = []
                    yield closed
                    assert set(closed) == {1}

                def test_close(connection):
                    connection.append(app.close())
            """,
            "test_b.py": "import app\ndef test_other(): assert app.other()\n",
        }
    )
    project.take_shortcuts().mutate()
    assert project.statuses() == {("1", "2"): "Killed", ("5", "6"): "Survived"}


def test_odd_tests_get_right_verdicts_in_a_reused_fork_and_a_fresh_import(project):
    """A late import, a class, parameter sets and odd errors. Each session ends as it should."""
    project.write(
        {
            "app.py": """
                SIZE = 4  # redproof: waive[assignment] one is enough

                def closure(n):
                    def inner():
                        return n
                    return inner

                KEPT = closure(None)

                def fails(n):
                    raise (ValueError if n else KeyError(n))
            """,
            "late.py": "def one():\n    return 1\n",
            "conftest.py": f"""
                def pytest_sessionstart():
                    print("start", file=open({str(project.scratch / "log")!r}, "a"))
                def pytest_sessionfinish():
                    print("finish", file=open({str(project.scratch / "log")!r}, "a"))
            """,
            "test_app.py": f"""
                import os, sys, pytest, app

                @pytest.fixture(scope="module")
                def shared():
                    os.makedirs({str(project.scratch)!r}, exist_ok=True)

                class TestClass:
                    @pytest.mark.parametrize("n", range(12))
                    def test_late(self, n, shared):
                        import late
                        assert late.one() + app.SIZE == 5 or n < 11

                def test_errors():
                    for n, error in enumerate([KeyError, ValueError]):
                        with pytest.raises(error):
                            app.fails(n)
                    assert app.KEPT() is None
            """,
        }
    )
    project.take_shortcuts().mutate("app.py", "late.py")
    log = (project.scratch / "log").read_text().split()
    assert log.count("start") == log.count("finish")
    assert project.statuses()["1", "2"] == project.statuses()["4", "5"] == "Killed"
    assert project.disagreements() == []
