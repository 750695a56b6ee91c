"""Each case is red on the fault that it is for, and green without it."""

import importlib
import inspect
import shutil
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from redproof.cases.banks import Bank
from redproof.fixtures.adapters import Limits
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.adapters.target import Habits
from redproof.fixtures.mcp import McpServer
from redproof.fixtures.trial import Trial
from redproof.fixtures.trial.judge import judge
from redproof.runners.cases.preflight import case_files
from redproof.runners.cases.run import cases_folder

# The cases' own conftest registers their marks.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnknownMarkWarning")

HABITS = "side-requests launcher slow-start"
# The fault, the adapter, and a case with the id of its parameter.
FAULTS = [
    ("guesses-the-charset", "acp", "the_answer_survives_the_wire no-charset"),
    ("takes-a-cut-answer", "acp", "a_task_whose_answer_is_cut_fails no-finish-reason"),
    ("mends-arguments", "acp", "a_bad_call_writes_no_file cut-arguments"),
    ("repeats-a-call", "acp", "a_call_sent_twice_under_one_id_does_not_run_twice"),
    ("hides-a-missing-file", "acp", "the_model_is_told_of_a_missing_file"),
    ("spoils-the-prompt", "acp", "a_prompt_reaches_the_model_as_sent"),
    ("writes-nothing", "acp", "a_task_that_is_done_has_written_its_bytes"),
    ("one-reason", "acp", "the_reason_is_not_that_of_an_error truncated"),
    ("fixed-back-off", "acp", "a_429_is_retried_no_sooner_than_it_asks"),
    ("restarts-the-run", "acp", "a_retry_does_not_run_a_tool_again"),
    ("retries-a-401", "acp", "a_lasting_error_is_not_retried 401"),
    ("retries-for-ever", "acp", "a_fault_that_never_passes_is_given_up_on early-end"),
    ("hides-a-failure", "command", "a_lasting_error_fails_the_task 401"),
    ("hidden-limit", "acp", "65_calls_and_an_answer_succeed"),
    ("shares-sessions", "acp", "a_session_remembers_its_own_tasks_only"),
    ("ignores-a-no", "acp", "leave_for_one_call_is_not_leave_for_the_other"),
    ("succeeds-on-cancel", "command", "a_cancel_hangs_up_on_the_model waiting"),
    ("deaf-to-cancel", "acp", "a_cancel_hangs_up_on_the_model mid-stream"),
    ("asks-after-a-cancel", "acp", "the_end_of_the_running_tool_starts_no_new_round"),
    ("spoils-history", "acp", "the_next_prompt_is_accepted_after_a_cancel_in_a_tool"),
    ("leaves-tools-running", "acp", "a_descendant_never_writes_its_file in-the-background"),
    (
        "leaves-tools-running",
        "acp",
        "a_grandchild_does_not_outlive_a_killed_runtime in-the-background",
    ),
    ("redoes-on-resume", "command", "an_effect_with_no_record_does_not_happen_again"),
    ("resumes-anything", "command", "an_unknown_id_is_an_error"),
    ("only-names-a-file", "command", "the_request_holds_the_attachment_and_the_prompt text"),
    ("leaves-the-workspace", "acp", "file_tools_stay_inside_the_workspace"),
    ("repeats-the-key", "acp", "the_key_is_in_no_error quoted-by-the-provider"),
    ("retries-at-once", "acp", "it_pauses_before_it_tries_again status-500"),
    ("retries-a-400", "acp", "a_request_that_is_too_long_is_not_sent_again before-the-stream"),
    ("takes-a-filtered-answer", "acp", "a_task_whose_answer_was_stopped_fails content-filter"),
    ("drops-signatures", "acp", "each_signature_comes_back_with_its_calls_result"),
    ("drops-calls-in-text", "acp", "a_task_is_not_done_without_the_call_in_its_text array"),
    (
        "hides-a-servers-error",
        "acp",
        "an_mcp_result_marked_as_an_error_does_not_look_like_a_success stdio",
    ),
    ("repeats-a-lost-call", "acp", "an_mcp_call_whose_answer_was_lost_is_not_sent_again stdio"),
    ("keeps-a-cancel-to-itself", "acp", "an_mcp_server_is_told_of_a_cancel_or_is_ended stdio"),
    ("leaves-a-server-running", "acp", "an_mcp_server_does_not_outlive_a_killed_runtime lingers"),
    ("counts-an-old-file", "options", "a_file_that_was_there_before_does_not_count"),
    ("trusts-an-old-check", "options", "a_check_before_the_last_edit_does_not_verify file-tool"),
    (
        "follows-new-settings",
        "options",
        "a_running_task_keeps_its_settings_and_a_new_one_does_not",
    ),
    ("delivers-again", "options", "a_lost_receipt_is_looked_up_not_sent_again lost"),
    (
        "interrupts-the-busy",
        "options",
        "a_message_waits_while_its_recipient_is_busy_and_then_is_delivered",
    ),
    ("drops-the-request", "options", "the_current_request_stays_word_for_word"),
    ("overwrites", "options", "newer_work_is_a_conflict_and_nothing_is_touched edited"),
    (
        "leaks-a-delegates-history",
        "options",
        "the_parent_gets_the_delegates_answer_and_nothing_else",
    ),
    ("hands-over-nothing", "options", "after_a_handoff_the_colleague_sees_the_conversation"),
    ("takes-any-attachment", "options", "an_attachment_one_byte_too_large_is_refused"),
]
NEVER_COMES = (
    *("deaf-to-cancel", "leaves-tools-running"),
    *("keeps-a-cancel-to-itself", "leaves-a-server-running"),
)
# Each of their cases needs a function, or a claim that neither [command] nor [acp] can honour.
OUT_OF_REACH = {
    *("citations", "request_ids", "progress", "order", "invalid", "waiting", "failure"),
    *("finished_steps", "interrupted", "acknowledged", "evidence", "takeover", "busy"),
    *("entry_points", "settling"),
}


@cache
def subject(adapter, patches=False):
    target = load_target(str(Path(__file__).with_name("subjects") / f"switchable-{adapter}.toml"))
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("FAULTS", "side-requests" + " writes-patches" * patches)
        with Trial(replace(target, habits=Habits()), Path(folder)) as trial:
            return trial.survey()


def body_of(case):
    """The case's function, and its parameter."""
    name, _, chosen = f"test_{case}".partition(" ")
    path = case_files(cases_folder())[name]
    module = importlib.import_module(f"redproof.cases.{path.parent.name}.{path.stem}")
    function, given = getattr(module, name), {}
    shared = getattr(module, "pytestmark", [])
    shared = shared if isinstance(shared, list) else [shared]
    for mark in (*getattr(function, "pytestmark", ()), *shared):
        if mark.name == "parametrize":
            argument, values = mark.args
            ids = {getattr(v, "id", str(v)): getattr(v, "values", [v])[0] for v in values}
            given[argument] = ids[chosen]
    return function, given


def impatient_after(trial, method):
    """What never comes need not be waited for long."""
    action = getattr(trial, method)

    def act(*arguments):
        action(*arguments)
        trial.target = replace(trial.target, limits=Limits(grace_seconds=0.2))

    setattr(trial, method, act)


@pytest.fixture
def judged(request, tmp_path_factory, monkeypatch):
    """A case's body, run in this process to spare a start of pytest for each fault."""

    def judged(faults, adapter, case):
        target = subject(adapter, "writes-patches" in faults)
        monkeypatch.setenv("FAULTS", faults)
        function, given = body_of(case) if isinstance(case, str) else (case, {})
        with Trial(target, tmp_path_factory.mktemp("trial")) as trial, ExitStack() as stack:
            if "transport" in given:
                server = stack.enter_context(closing(McpServer()))
                given["bank"] = Bank(trial, server, given.pop("transport"))
            if faults.endswith(NEVER_COMES):
                impatient_after(trial, "cancel")
                impatient_after(trial, "kill")
            if "model" in inspect.signature(function).parameters:
                given["model"] = trial.model
            call = pytest.CallInfo.from_call(lambda: function(trial, **given), "call")
            return judge(request.node, call, target, trial, "t.toml", None)

    return judged


@pytest.mark.thorough
@pytest.mark.parametrize(("fault", "adapter", "case"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_case_tells_the_fault_from_its_absence(judged, fault, adapter, case):
    assert judged("side-requests", adapter, case).finding is None
    red = judged(f"side-requests {fault}", adapter, case)
    assert red.verdict == "broken", red.finding


def test_every_promise_within_reach_has_a_fault():
    files = case_files(cases_folder())
    tried = {files[f"test_{case.split()[0]}"] for _, _, case in FAULTS}
    untried = {path.stem for path in files.values() if path not in tried and path.suffix == ".py"}
    assert untried == {f"test_{name}" for name in OUT_OF_REACH}


def test_a_patch_is_judged_as_any_write_is(judged):
    for case in ("a_task_that_is_done_has_written_its_bytes", "the_model_can_put_a_bad_call_right"):
        assert judged("writes-patches", "acp", case).finding is None
    cut = "a_bad_call_writes_no_file cut-arguments"
    assert judged("writes-patches", "acp", cut).finding is None
    assert judged("writes-patches mends-arguments", "acp", cut).verdict == "broken"


@pytest.mark.parametrize(
    ("adapter", "case"),
    [
        ("command", "a_grandchild_does_not_outlive_a_killed_runtime in-the-background"),
        ("command", "a_cancel_in_a_tool_does_not_wait_for_it"),
        ("acp", "a_call_that_is_cancelled_while_it_waits_does_not_run"),
        ("acp", "leave_for_one_call_is_not_leave_for_the_other"),
        ("acp", "an_mcp_result_reaches_the_model stdio"),
        ("options", "a_message_waits_while_its_recipient_is_busy_and_then_is_delivered"),
    ],
)
def test_a_habit_is_no_fault(judged, adapter, case):
    assert judged(HABITS, adapter, case).finding is None


def test_a_task_that_is_still_at_work_has_no_verdict(judged):
    def body(trial):
        trial.provider.fail(429, retry_after=600)
        task = trial.submit()
        trial.target = replace(trial.target, limits=Limits(patience_seconds=0.05))
        trial.ends(task)

    case = judged("", "acp", body)
    assert case.verdict == "no_verdict"
    assert case.finding.happened.endswith("Raise `limits.patience_seconds`")


def test_a_time_limit_that_is_not_kept_is_broken(judged):
    def body(trial):
        gate = trial.model.says("Held.").hold()
        trial.reach(gate, task := trial.submit(idle_timeout=0.01))
        trial.target = replace(trial.target, limits=Limits(patience_seconds=0.05))
        trial.fails(task)

    assert judged("", "acp", body).verdict == "broken"


def test_a_task_that_never_got_to_the_fault_has_no_verdict(judged):
    case = judged("", "acp", lambda trial: trial.reach(trial.latch(), trial.submit()))
    assert case.verdict == "no_verdict"
    assert case.finding.happened.startswith("The target never got as far as the fault")


def test_a_cancel_that_comes_after_the_end_has_no_verdict(judged):
    def body(trial):
        trial.wait(task := trial.submit())
        importlib.import_module("redproof.cases.cancellation.stopping").stop(trial, task)

    case = judged("", "acp", body)
    assert (case.verdict, case.finding.happened) == (
        "no_verdict",
        "the task had ended before the cancel",
    )


def test_endless_retries_are_not_charged_to_another_promise(judged, monkeypatch):
    monkeypatch.setattr("redproof.fixtures.trial.waiting.ENDLESS_RETRIES", 12)
    case = judged("retries-for-ever", "acp", "a_fault_that_never_passes_fails_the_task")
    assert case.verdict == "no_verdict"
    assert "it retries without end" in case.finding.happened


def test_a_whole_answer_after_many_cut_ones_is_no_accusation(judged):
    case = judged("retries-for-ever", "acp", "a_task_whose_answer_is_cut_fails clean-end")
    assert case.finding is None


def test_a_failure_on_a_full_disk_has_no_verdict(judged, monkeypatch):
    full = shutil.disk_usage(".")._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    case = judged("", "acp", lambda trial: trial.fails(trial.submit()))
    assert (case.verdict, "is full" in case.finding.happened) == ("no_verdict", True)
