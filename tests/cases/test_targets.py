"""Each framework's adapter, on a few real cases that between them use all of it.

Only cases that the framework keeps are here, so that a release which mends a fault fails nothing.
They run in a child, to keep the frameworks' imports out of this process.
"""

import importlib.util
import os
import subprocess
from xml.etree import ElementTree

import pytest

from redproof.runners.cases.run import cases_folder, pytest_for

ATTACHMENT = "attachments/test_reaching.py::test_the_request_holds_the_attachment_and_the_prompt"
EVERYWHERE = (
    f"{ATTACHMENT}[image]",
    f"{ATTACHMENT}[pdf]",
    "cancellation/test_history.py::test_a_round_that_finished_keeps_its_result",
    "collaboration/test_delegates.py::test_a_delegates_tokens_count_once",
    "collaboration/test_speakers.py::test_after_a_handoff_the_colleague_sees_the_conversation",
    "tasks/test_mcp_faults.py::test_an_mcp_result_reaches_the_model[http]",
    "tasks/test_retries.py::test_a_stall_is_retried",
    "tasks/test_round_limit.py::test_a_limit_one_too_low_stops_the_task_there",
)
TRANSCRIPT = "collaboration/test_compaction.py::test_the_full_history_stays_on_disk"
PACKAGES = {"langgraph": "langgraph", "openai-agents": "agents", "pydantic-ai": "pydantic_ai"}
BESIDES = {
    "langgraph": (
        TRANSCRIPT,
        "recovery/test_resume.py::test_a_resumed_task_has_its_history",
        "recovery/test_finished_steps.py"
        "::test_a_resume_runs_only_the_nodes_that_had_not_finished[nested]",
    ),
    "openai-agents": (
        TRANSCRIPT,
        "tasks/test_mcp_faults.py::test_an_mcp_result_reaches_the_model[stdio]",
    ),
    "pydantic-ai": (
        "collaboration/test_compaction.py::test_a_long_history_is_compacted",
        "flows/test_order.py::test_parents_run_before_their_children[diamond]",
    ),
}


@pytest.mark.parametrize("name", PACKAGES)
def test_a_framework_keeps_these_promises_through_its_adapter(name, tmp_path):
    if not importlib.util.find_spec(PACKAGES[name]):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs redproof[{name}]")
    first, *others = chosen = [cases_folder() / case for case in (*EVERYWHERE, *BESIDES[name])]
    command, env = pytest_for(first, name, tmp_path, tmp_path)
    report = tmp_path / "report.xml"
    command += [*others, f"--junitxml={report}"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    # A case that was skipped, or failed as is known, has an element that says so.
    kept = [
        case.get("name")
        for case in ElementTree.parse(report).iterfind(".//testcase")
        if len(case) == 0
    ]
    assert sorted(kept) == sorted(case.name.partition("::")[2] for case in chosen), done.stdout
