"""The two files that are copied into a revision's interpreters, tried in this one."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from redproof.runners.guest.redirect import Redirect
from redproof.runners.repro.check import hook, probe
from redproof.runners.repro.check.revision import duplicates


@pytest.fixture
def redirect(tmp_path):
    for name in (
        *("checkout/src/both.py", "checkout/src/newer.py", "checkout/run.sh"),
        *("checkout/.venv/dep.py", "checkout/env/site-packages/dep.py"),
        *("copy/src/both.py", "copy/src/older.py", "links/plain.py"),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755 if name.endswith(".sh") else 0o644)
    for name in ("both.py", "newer.py"):
        (tmp_path / "links" / name).symlink_to(tmp_path / "checkout/src" / name)
    places = {str(tmp_path / "checkout"): str(tmp_path / "copy")}
    return Redirect(places, {}, [str(tmp_path / "checkout/.venv")], True)


def test_each_use_of_a_file_is_logged_by_whose_it_is(redirect, tmp_path):
    log = hook.Log(str(tmp_path / "log"), str(tmp_path / "copy"), redirect, [__file__])
    for event, *details in [
        ("open", tmp_path / "copy/src/both.py"),
        ("open", tmp_path / "copy/src/both.py"),
        ("open", tmp_path / "links/newer.py"),
        ("open", 3),
        ("exec", compile("", tmp_path / "links/plain.py", "exec")),
        ("exec", None),
        ("import", "fast", str(tmp_path / "checkout/fast.so")),
        ("subprocess.Popen", "sh", ["sh", "-c", f"'{tmp_path}/checkout/run.sh' now"]),
        ("os.system", f"cat {tmp_path}/checkout/src/both.py"),
        ("sys.excepthook", None, ImportError, ImportError("gone")),
        ("sys.excepthook", None, ValueError, ValueError("real")),
        ("cpython.run_file", str(tmp_path / "copy/src/older.py")),
        ("cpython.run_file", "gone.py"),
        ("sys.settrace",),
    ]:
        log.audit(event, details)
    assert log.trace(sys._getframe(1), "call", None) is None
    log.trace(SimpleNamespace(f_code=sys._getframe().f_code, f_lineno=7), "line", None)
    assert (tmp_path / "log").read_text().replace(f"{tmp_path}/", "").split("\0")[:-1] == [
        "ours copy/src/both.py",
        "opened copy/src/both.py\n",
        "checkout checkout/src/newer.py",
        "foreign links/plain.py",
        "stray checkout/fast.so",
        "stray checkout/run.sh",
        "checkout checkout/src/both.py",
        "died ImportError: gone",
        "ours copy/src/older.py",
        "died No such script: gone.py",
        "untraced ",
        f"line 7 {__file__}",
    ]


@pytest.mark.parametrize(
    ("installed", "text", "read", "stands_in"),
    [
        ("pkg/sizes.py", "a\nb\nc\nnewer", [], True),
        ("impl/sizes.py", "much older", [], True),
        ("pkg/sizes.py", "unrelated", [], False),
        ("pkg/sizes.py", "a\nb\nc", ["impl/sizes.py"], False),
    ],
)
def test_an_installed_duplicate_of_the_fix_is_found(tmp_path, installed, text, read, stands_in):
    theirs = tmp_path / "site" / installed
    for path, content in ((theirs, text), (tmp_path / "impl/sizes.py", "a\nb\nc")):
        path.parent.mkdir(parents=True)
        path.write_text(content)
    facts = {"ours": read, "foreign": [str(theirs)]}
    revision = SimpleNamespace(facts=facts.get, copy=SimpleNamespace(root=tmp_path))
    assert duplicates([revision], ["impl/sizes.py"]) == [str(theirs)] * stands_in


SUITE = """
import unittest, pytest

@pytest.mark.xfail(strict=True)
def test_marked():
    raise ExceptionGroup("two", [KeyError("inner")])

class Old(unittest.TestCase):
    def test_unit(self):
        self.assertEqual(1, 2)

def test_last():
    print("said")

def test_leaking():
    pass
"""


class Leaks:
    """A plugin that fails a test which raised nothing."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if (item.name, call.when) == ("test_leaking", "call"):
            report.outcome, report.longrepr = "failed", "a thread leaked"
        return report


def test_the_probe_hears_all_of_one_file_whatever_the_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    monkeypatch.setitem(sys.modules, probe.HOOK, hook)
    Path("pytest.ini").write_text("[pytest]\naddopts = -x test_other.py --import-mode=importlib")
    Path("test_probed.py").write_text(SUITE)
    Path("test_other.py").write_text("import gone")

    def heard(name):
        Path("events").write_text("")
        os.environ[probe.EVENTS_VARIABLE] = "events"
        # That plugin collects this whole process's garbage, five times.
        pytest.main(
            [name, f"--redproof-repro={name}", "-pno:unraisableexception"], [probe, Leaks()]
        )
        events = map(json.loads, Path("events").read_text().splitlines())
        return [event for event in events if event["phase"] in ("call", "collect")]

    marked, unit, last, leaking = heard("test_probed.py")
    assert (marked["outcome"], "KeyError: 'inner'" in marked["message"]) == ("failed", True)
    assert (unit["message"], unit["cause"]) == ("AssertionError: 1 != 2", "")
    assert (last["outcome"], last["printed"]) == ("passed", "said\n")
    assert (leaking["outcome"], leaking["message"]) == ("failed", "a thread leaked")
    assert heard("test_other.py")[0]["message"] == "ModuleNotFoundError: No module named 'gone'"
