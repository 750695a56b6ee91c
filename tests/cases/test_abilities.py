"""The optional abilities, as a command, a library and a TOML file claim them."""

import os
from dataclasses import replace

import pytest

from redproof.fixtures.adapters import Flow, Job, Order, RefusedError, Room, State, TargetError, Way
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.trial import Trial
from redproof.reports.exits import UsageError

COMMAND = """
    version = 1
    can = ["attach_text", "summary", "transcript", "saved_changes", "second_entry"]
    [command]
    run = ["printf", "[%s]", "{prompt}"]
    options.attachments = ["--file", "{attachments}"]
    options.max_history = ["--keep={max_history}"]
    options.staged = ["--staged"]
    ways.second_entry = ["cat"]
    transcript = ["printf", "[%s]", "{session}"]
    apply = ["test", "{session}", "=", "clean"]
"""


def test_a_command_gets_each_attachment_as_words_of_its_own(start, write):
    trial = start(write("mine.toml", COMMAND))
    status = trial.run("p", attachments=("/a b", "/{model}"), max_history=4, staged=True)
    assert status.output == "[p][--file][/a b][--file][/{model}][--keep=4][--staged]"


def test_transcript_and_apply_are_commands_about_the_session_alone(start, write):
    trial = start(write("mine.toml", COMMAND))
    clean, other = (trial.submit(session=name, staged=True) for name in ("clean", "other"))
    assert trial.adapter.transcript(other) == "[other]"
    assert trial.adapter.transcript("unknown") == "[unknown]"
    trial.adapter.apply(clean)
    with pytest.raises(RefusedError, match="exited with 1"):
        trial.adapter.apply(other)


def test_a_command_that_never_answers_is_given_up_on(start, write):
    text = 'version = 1\nlimits.patience_seconds = 0.05\n[command]\nrun = ["true"]\n'
    trial = start(write("mine.toml", text + 'apply = ["sleep", "600"]'))
    with pytest.raises(TargetError, match="still running"):
        trial.adapter.apply("0")


def test_another_way_replaces_the_command_and_still_gets_the_prompt(start, write):
    trial = start(write("mine.toml", COMMAND))
    trial.site = replace(trial.site, way=Way.SECOND_ENTRY)
    trial.restart()
    assert trial.run("piped").output == "piped"


def test_a_servers_transcript_route_may_name_the_session(start, write):
    text = """
        version = 1
        [http]
        start = ["{python}", "-c", "from redproof.fixtures.runtime.server import main; main()",
                 "--state", "{state}", "--workspace", "{workspace}", "serve", "{port}"]
        port = 'port (\\d+)'
        routes.transcript = "GET /v1/tasks/{session}"
        read.room = "absent"
        [http.files."cognitive-os-agent.json"]
        "llm.base_url" = "{base_url}"
        "llm.model" = "m"
        "llm.api_key" = "k"
    """
    trial = start(write("mine.toml", text))
    trial.run("第一", session="other")
    assert "第一" in trial.adapter.transcript(trial.submit("Second.", session="0"))
    with pytest.raises(TargetError, match="no room id"):
        trial.adapter.open_room(Room((("a", "role"),)))


LIBRARY = """
    import asyncio, os
    from redproof.fixtures.adapters import Can, Library, State, Target

    async def run(job):
        job.report(tokens=os.getpid())
        raise ValueError(job.api_key)

    def flow(job):
        nodes = {name: State.RUNNING for name, _ in job.flow.nodes}
        job.report(nodes=nodes, steps=(job.flow.nodes[0][1],))
        return asyncio.Event().wait()

    def resume(job):
        return f"{job.order.session} {job.flow.edges}"

    def transcript(job):
        return f"kept of {job.order.session}: {job.order.prompt[0]}"

    adapter = Library(run, resume=resume, flow=flow, transcript=transcript)
    target = Target(name="x", adapter=adapter, can={Can.FLOW_RESUME, Can.TRANSCRIPT})
"""


def test_a_library_runs_flows_reports_and_gives_transcripts(start, write):
    trial = start(write("able.py", LIBRARY))
    failed = trial.submit("Prompt.", session="s")
    assert trial.fails(failed).tokens == trial.adapter.pid() != os.getpid()
    assert "ValueError: ***" in trial.site.log.read_text()
    with pytest.raises(RefusedError, match="IndexError"):
        trial.submit_flow(Flow(()))
    flow = trial.submit_flow(Flow((("a", "A."), ("b", "B.")), (("a", "b"),)))
    status = trial.status(flow)
    assert (status.state, status.nodes["b"]) == (State.RUNNING, State.RUNNING)
    trial.restart()
    assert trial.ends(trial.resume(flow)).output == f"flow-{flow} (('a', 'b'),)"
    assert trial.adapter.transcript(failed) == "kept of s: P"
    with pytest.raises(RefusedError, match="IndexError"):
        trial.adapter.transcript("unknown")


def test_a_report_of_an_unknown_field_is_refused(tmp_path):
    with pytest.raises(TypeError, match="token"):
        Job(Order("", ""), tmp_path, tmp_path, "", "", "").report(token=1)


HTTP = '[http]\nstart = ["serve", "{port}"]\n'
PLAIN = '[command]\nrun = ["agent"]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('can = ["second_entry"]\n' + HTTP, "needs `http.ways.second_entry`"),
        ('can = ["converters"]\n' + PLAIN, "needs `command.ways.no_converters`"),
        ('can = ["summary"]\n' + PLAIN, "needs `command.options.max_history`"),
        ('can = ["attach_pdf"]\n' + PLAIN, "needs `command.options.attachments`"),
        ('can = ["saved_changes"]\n' + PLAIN, "needs `command.apply`"),
        ('can = ["takeover"]\n' + PLAIN, "has no `open_room`"),
        ('can = ["resources"]\n' + PLAIN, "has no `pid`"),
        (HTTP + 'ways.second = ["x"]', "second"),
        (HTTP + "ways.second_entry = []", "length >= 1"),
        (HTTP + 'ways.second_entry = ["{Port}"]', "did you mean {port}?"),
        (PLAIN + 'apply = ["{sesion}"]', "did you mean {session}?"),
        (PLAIN + '[tools]\ndelegate = ["ask"]', "`delegate` takes 2 names"),
        (PLAIN + "[limits]\nattachment_bytes = 33554433", "at most 33554432"),
    ],
)
def test_a_claim_that_a_toml_file_cannot_keep_is_refused(write, text, message):
    with pytest.raises(UsageError) as raised:
        load_target(write("mine.toml", "version = 1\n" + text))
    assert message in str(raised.value)


PYTHON = """
from redproof.fixtures.adapters import *
class Mine(Adapter):
    pid = 7
    def start(self, site): ...
    def submit(self, order): ...
    def status(self, task): ...
    def kill(self): ...
    def open_room(self, room): ...
    def post(self, url, body, headers): ...
def run(job): ...
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("adapter=Library(run), can=['nested_flows']", "a `flow` function"),
        ("adapter=Library(run), can=['transcript']", "a `transcript` function"),
        ("adapter=Library(run), can=['converters']", "a program of its own"),
        ("adapter=Mine, can=['rooms']", "must be `def post(self, room, text)`"),
    ],
)
def test_a_claim_that_a_python_file_cannot_keep_is_refused(write, arguments, message):
    with pytest.raises(UsageError) as raised:
        load_target(write("mine.py", f"{PYTHON}target = Target(name='x', {arguments})"))
    assert message in str(raised.value)


def test_an_adapter_may_use_the_name_of_a_method_that_it_does_not_claim(write):
    target = load_target(write("mine.py", f"{PYTHON}target = Target(name='x', adapter=Mine)"))
    assert target.adapter().pid == 7


def test_a_program_launched_after_the_start_ends_with_the_trial(write, tmp_path):
    target = load_target(write("mine.toml", 'version = 1\n[command]\nrun = ["true"]'))
    with Trial(target, tmp_path / "trial") as trial:
        process = trial.site.launch(["sleep", "600"])
        assert process.running
    assert not process.running
