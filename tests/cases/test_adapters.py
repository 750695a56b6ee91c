import inspect
from dataclasses import fields
from typing import get_args

import psutil
import pytest

from redproof.fixtures.adapters import Adapter, Flow, Job, Order, RefusedError, State, TargetError
from redproof.fixtures.adapters.tables import OrderField
from redproof.fixtures.adapters.target import COMPANIONS, METHODS
from redproof.injectors.wire import Status


@pytest.fixture(params=["command.toml", "library.py"])
def careless(request, start, subjects):
    return start(subjects / request.param)


def test_abstract_actions_become_the_targets_own_tools(careless):
    careless.model.calls(careless.model.write("a.txt", "你好"), careless.model.read("a.txt"))
    careless.model.says("Read it.")
    assert careless.run("$(false) {state} 'x'").output == "Read it."
    assert careless.model.requests[0].text == "$(false) {state} 'x'"
    assert list(careless.model.requests[1].results.values()) == ["6", "你好"]


def test_a_cancel_ends_the_task_and_a_failure_is_seen_whatever_the_exit_status(careless):
    gate = careless.model.says("Held.").hold()
    task = careless.submit()
    careless.reach(gate, task)
    careless.cancel(task)
    careless.ends(task, State.CANCELLED)
    careless.model.keeps(Status(401))
    assert "401" in careless.ends(careless.submit(), State.FAILED).error


def test_a_kill_is_real_and_resume_finds_the_session(careless):
    gate = careless.model.says("Held.").hold()
    task = careless.submit("Remember me.")
    careless.reach(gate, task)
    careless.restart()
    gate.wait_for_hangup()
    with pytest.raises(RefusedError):
        careless.status(task)
    careless.ends(careless.resume(task))
    assert careless.model.requests[-1].text == "Remember me."
    careless.fails(careless.resume("unknown"))


def test_an_option_is_passed_only_when_it_is_set(start, subjects):
    trial = start(subjects / "command.toml")
    trial.model.calls(trial.model.write("a", "a"), times=2)
    assert "too many rounds" in trial.fails(trial.submit(max_rounds=1)).error
    trial.run()


@pytest.mark.parametrize(
    ("script", "result", "state", "output"),
    [
        ('echo \\"$0\\"', "text", State.DONE, "a 'b' $c"),
        ("echo part; exit 3", "text", State.FAILED, "part"),
        ("echo nonsense", "json", State.FAILED, ""),
        ("cat {state}/in/answer.json", "json", State.TIMEOUT, "fake-model"),
        ("cat {state}/in/answer.json; exit 1", "json", State.FAILED, "fake-model"),
    ],
)
def test_a_commands_result_is_read_as_described(start, write, script, result, state, output):
    text = f"""
        version = 1
        [command]
        run = ["sh", "-c", "{script}", "{{prompt}}"]
        result = "{result}"
        states.Late = "timeout"
        files."in/answer.json" = {{ status = "LATE", output = "{{model}}" }}
    """
    trial = start(write("mine.toml", text))
    assert trial.ends(trial.submit("a 'b' $c"), state).output == output


def test_a_commands_files_follow_its_settings(start, write):
    trial = start(write("mine.toml", 'version = 1\n[command]\nrun = ["true"]\nfiles.m = "{model}"'))
    trial.configure(model="other")
    assert (trial.site.state / "m").read_text() == "other"


UNRULY = """
    import asyncio, os, signal, sys, threading
    from redproof.fixtures.adapters import Library, Target

    async def run(job):
        await eval(job.order.prompt)

    target = Target(name="unruly", adapter=Library(run))
"""


@pytest.fixture
def unruly(start, write):
    """A library that does what its prompt says."""
    return start(write("unruly.py", UNRULY))


@pytest.mark.parametrize("death", ["os._exit(3)", "sys.exit(3)"])
def test_a_worker_that_dies_is_reported_at_once(unruly, death):
    worker = psutil.Process(unruly.adapter.pid())
    task = unruly.submit(death)
    worker.wait(30)
    with pytest.raises(TargetError, match="did not answer"):
        unruly.status(task)
    unruly.restart()
    assert unruly.run("asyncio.sleep(0, 'alive')").state is State.DONE


def test_a_worker_that_blocks_its_loop_is_given_up_on(unruly, monkeypatch):
    task = unruly.submit("signal.pause()")
    monkeypatch.setattr("redproof.fixtures.adapters.library.PATIENCE", 0.01)
    with pytest.raises(TargetError, match="did not answer: TimeoutError"):
        unruly.status(task)


def test_a_worker_ends_with_its_case_even_if_a_thread_never_does(unruly):
    worker = psutil.Process(unruly.adapter.pid())
    task = unruly.submit("asyncio.to_thread(threading.Event().wait)")
    assert unruly.status(task).state is State.RUNNING
    unruly.adapter._worker.close()  # as our death would
    worker.wait(30)
    assert not worker.is_running()


@pytest.mark.parametrize("name", sorted({*METHODS.values(), *COMPANIONS.values()}))
def test_a_method_that_an_adapter_lacks_does_not_pass_for_done(name):
    method = getattr(Adapter, name)
    with pytest.raises(NotImplementedError):
        method(*inspect.signature(method).parameters)


def test_every_field_of_an_order_can_be_described():
    assert set(get_args(OrderField)) == {field.name for field in fields(Order)}


def test_a_jobs_tools_work_in_its_workspace(tmp_path):
    job = Job(Order("", ""), tmp_path, tmp_path, "", "", "")
    job.file_write("a.txt", "你\r\n")
    assert job.file_read("a.txt") == "你\r\n"
    assert job.shell("cat a.txt; echo bad >&2; exit 4") == "exit 4\n你\r\nbad\n"


SERVER = """
import json, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status); self.end_headers(); self.wfile.write(body.encode())
    def do_GET(self):
        # The task's id is the answer to give.
        status, _, body = unquote(self.path).removeprefix("/run/").partition(" ")
        self.answer(int(status), body) if status.isdigit() else self.answer(200, "up")
    def do_PUT(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        key = f"{self.headers['x-key']} {body['text']}" if body["text"] else None
        self.answer(201, json.dumps({"run": {"key": key}}))

HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def foreign(start, write):
    write("server.py", SERVER)
    text = """
        version = 1
        limits.patience_seconds = 5
        [http]
        start = ["{python}", "-S", "{here}/server.py", "{port}"]
        headers.x-key = "{api_key}"
        routes.ready = "GET /"
        routes.submit = "PUT /run"
        routes.status = "GET /run/{id}"
        routes.cancel = "GET /run/{id}"
        send.prompt = "text"
        read = { id = "run.key", state = "phase" }
        states.succeeded = "done"
    """
    return start(write("foreign.toml", text))


def test_a_server_with_other_routes_and_fields_is_described_in_toml(foreign):
    assert foreign.submit("a/b") == f"{foreign.site.api_key} a/b"
    nodes = '[{"run": {"key": "a"}, "phase": "ok"}]'
    answer = f'{{"phase": "Succeeded", "steps": [{{"tool": "sh"}}], "flow_nodes": {nodes}}}'
    status = foreign.status(f"200 {answer}")
    assert (status.state, status.steps, status.nodes) == (State.DONE, ("sh",), {"a": State.DONE})

    # An empty answer is enough for a cancel. Bad answers are told apart from refusals.
    foreign.cancel("204")
    with pytest.raises(RefusedError, match="got 404: gone"):
        foreign.status("404 gone")
    for answer, message in [
        ("500 oops", "got 500: oops"),
        ("200 <html>", "not JSON"),
        ("204", "the state None is unknown"),
        ('200 {"phase": "odd"}', "the state 'odd' is unknown"),
        ('200 {"phase": "done", "output": 7}', "the status cannot be read"),
    ]:
        with pytest.raises(TargetError, match=message):
            foreign.status(answer)
    with pytest.raises(TargetError, match="no task id"):
        foreign.adapter.submit(Order("", "s"))
    foreign.kill()
    with pytest.raises(TargetError, match="got no answer"):
        foreign.status("200 {}")


def test_a_server_that_hangs_is_given_up_on(start, write):
    text = """
        version = 1
        limits.patience_seconds = 0.1
        [http]
        start = ["{python}", "-c", '''import signal, socket; \
server = socket.create_server(("127.0.0.1", {port})); signal.pause()''']
    """
    with pytest.raises(TargetError, match="no answer to `ready`"):
        start(write("hangs.toml", text))


def test_the_reference_runtime_refuses_with_the_contracts_statuses(start):
    trial = start("reference")
    gate = trial.model.says("Held.").hold()
    task = trial.submit()
    trial.reach(gate, task)
    for status, action in [
        (400, lambda: trial.resume("x")),
        (404, lambda: trial.resume("7")),
        (409, lambda: trial.resume(task)),
        (400, lambda: trial.submit_flow(Flow(()))),
    ]:
        with pytest.raises(RefusedError, match=f"got {status}"):
            action()
