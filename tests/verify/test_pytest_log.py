"""What pytest's exit code would hide."""

import json
import os
import shutil
import subprocess
import sys

import msgspec
import pytest

from redproof.runners.verify.inside import pytest_log
from redproof.runners.verify.secrets import Secrets
from redproof.runners.verify.settings import Settings
from redproof.runners.verify.stages import suite
from redproof.runners.verify.work import Ran, Work

FIRST = "import os, pytest\ndef test_first(): pass\n"


@pytest.mark.parametrize(
    ("code", "arguments", "result", "counts"),
    [
        ("def test_it(): os._exit(0)", [], "failed", {"passed": 0}),
        ("def test_it(): pytest.exit('', 0)", [], "failed", {"passed": 1, "not_run": 1}),
        (
            "def test_it(request): request.config.pluginmanager.register(Hide()); assert False\n"
            "class Hide:\n  def pytest_sessionfinish(self, session): session.exitstatus = 0",
            [],
            "failed",
            {"passed": 1, "failed": 1},
        ),
        (
            "@pytest.mark.xfail\ndef test_it(): assert False\ndef test_out(): pass\n"
            "@pytest.mark.xfail\ndef test_cured(): pass",
            ["-pxdist.plugin", "-n1", "-k", "not test_out"],
            "passed",
            {"passed": 1, "xfailed": 1, "xpassed": 1, "deselected": 1},
        ),
        ("import gone", ["-phide"], "failed", {"passed": 0, "failed": 1}),
    ],
    ids=["dies", "stops", "hides", "xdist", "uncollected"],
)
def test_a_run_that_exits_0_is_judged_by_its_tests(code, arguments, result, counts, tmp_path):
    (tmp_path / "test_a.py").write_text(FIRST + code)
    (tmp_path / "hide.py").write_text("def pytest_sessionfinish(session): session.exitstatus = 0")
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "swaps").write_text("{}")
    shutil.copy(pytest_log.__file__, tmp_path)
    env = {pytest_log.VARIABLE: str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-ppytest_log", *arguments]
    subprocess.run(command, cwd=tmp_path, env=os.environ | env, check=True)

    said = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    work = Work("tests", 1, tmp_path / "work", Secrets(Settings()))
    work.run(["true"], tmp_path, {})
    logs = msgspec.convert(said, list[suite.PytestLog])
    suite.judge_tests(work, suite.Observed(Ran(0, ""), logs, True))
    stage = work.finish(tmp_path, "log")
    assert (stage.result, stage.counts) == (result, counts)


@pytest.mark.parametrize(
    ("ran", "reason"),
    [
        (Ran(5, ""), "It exited with 5."),
        (Ran(2, "ModuleNotFoundError"), "If the tests need a package, list it in `requirements`."),
    ],
)
def test_a_command_that_fails_is_not_saved_by_tests_that_passed(ran, reason, tmp_path):
    work = Work("tests", 1, tmp_path / "work", Secrets(Settings()))
    said = suite.PytestLog(worker=False, finished=True, counts={"passed": 1})
    suite.judge_tests(work, suite.Observed(ran, [said], True))
    stage = work.finish(tmp_path, "log")
    assert (stage.result, reason in stage.reasons[0]) == ("failed", True)


def test_a_stage_that_ran_nothing_is_no_pass(tmp_path):
    stage = Work("idle", 1, tmp_path / "work", Secrets(Settings())).finish(tmp_path, "log")
    assert (stage.result, stage.reasons) == ("empty", ["It ran nothing."])
