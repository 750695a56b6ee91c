"""A few cases on a real agent, in the version that `.ci/tools` installs."""

import json
import os
import shutil

import pytest

from redproof.fixtures.adapters.load import load_target
from redproof.runners.cli import main

VERSION = "0.177.3"
VERDICTS = {
    "test_a_task_that_is_done_has_written_its_bytes": "kept",  # through its free-form tool
    "test_a_session_remembers_its_own_tasks_only": "kept",
    "test_a_cancel_in_a_tool_does_not_wait_for_it": "kept",
    "test_an_mcp_result_reaches_the_model[stdio]": "kept",
    "test_a_call_sent_twice_under_one_id_does_not_run_twice": "broken",
    "test_a_lasting_error_is_not_retried[401]": "broken",
}


@pytest.mark.thorough
def test_codex_keeps_and_breaks_what_the_manual_says(tmp_path):
    if not shutil.which("codex") or load_target("codex").version != VERSION:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs @openai/codex@{VERSION}")
    options = ["--target", "codex", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["cases", *options, "--", "-k", " or ".join(VERDICTS)]) == 1
    [run] = json.loads((tmp_path / "cases.json").read_bytes())["targets"]
    assert {case["id"].partition("::")[2]: case["verdict"] for case in run["cases"]} == VERDICTS
