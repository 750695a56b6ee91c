import sys

import pytest

from redproof.fixtures.adapters import Can
from redproof.fixtures.adapters.load import load_target
from redproof.reports.exits import UsageError

HTTP = '[http]\nstart = ["serve", "{port}"]\n'
COMMAND = '[command]\nrun = ["agent"]\n'
PYTHON = """
from redproof.fixtures.adapters import *
class Mine(Adapter):
    def start(self, site): ...
    def submit(self, order): ...
    def status(self, task): ...
    def kill(self): ...
def run(job): ...
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "give one table: [command], [acp] or [http]"),
        (HTTP + COMMAND, "give one table"),
        ('can = ["resume"]\n[acp]\nrun = ["a"]', "`resume`, which [acp] cannot ask for"),
        ('[acp]\nrun = ["{stat}"]', "did you mean {state}?"),
        (COMMAND + '[tools]\nby_shell = ["read"]', "needs a `shell`, and `read = []`"),
        (COMMAND + "[tools]\narguments.read.day = 2026-01-01", "must be JSON values"),
        ('can = ["fly"]\n' + HTTP, "can[0]: Invalid enum value 'fly'"),
        ('can = ["flows"]\n' + COMMAND, "claims `flows`, but its adapter has no `submit_flow`"),
        ('can = ["resume"]\n' + COMMAND, "needs `command.resume`"),
        ('can = ["timeout"]\n' + COMMAND, "needs `command.options.timeout`"),
        (HTTP + "rutes = {}", "unknown key `rutes` (did you mean `routes`?)"),
        (HTTP + 'routes.sumbit = "GET /"', "unknown route `sumbit`"),
        (HTTP + 'routes.submit = "/chat"', 'must look like "POST /v1/chat"'),
        (HTTP + 'port = "("', "not a regular expression"),
        (HTTP + 'port = "port"', "needs one group"),
        (HTTP + 'env.A = "{Workspace}"', "{Workspace} (did you mean {workspace}?)"),
        (HTTP + 'send.promt = "text"', "promt"),
        ('[http]\nstart = ["serve"]', "pass {port} to the server"),
        ("[command]\nrun = []", "length >= 1"),
        (COMMAND + '[tools]\nwrite = ["put", "file"]', "`write` takes 3 names"),
        (COMMAND + "[limits]\npage_bytes = 0", "`page_bytes` must be more than 0"),
        (COMMAND + '[[known]]\ncase = "test_x"\nreason = " "', "test_x needs a reason"),
    ],
)
def test_a_bad_toml_file_names_its_cause(write, text, message):
    path = write("mine.toml", "version = 1\n" + text)
    with pytest.raises(UsageError) as raised:
        load_target(path)
    assert str(raised.value).startswith(path)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must set `target = Target(...)`"),
        ("1 / 0", "mine.py:9: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("target = Target(name='x')", "neither an adapter nor a function"),
        ("target = Target(name='x', adapter=Adapter)", "abstract"),
        ("target = Target(name='x', adapter=dict)", "not an Adapter"),
        ("target = Target(name='x', adapter=Mine, can=['fly'])", "`can` holds 'fly'"),
        ("target = Target(name='x', adapter=Mine, can=[Can.CANCEL])", "has no `cancel`"),
        (
            "Mine.status = lambda self: 1\ntarget = Target(name='x', adapter=Mine)",
            "`Mine.status` must be `def status(self, task)`",
        ),
        (
            "async def kill(self): ...\nMine.kill = kill\ntarget = Target(name='x', adapter=Mine)",
            "`Mine.kill` must be `def kill(self)`",
        ),
        ("target = Target(name='x', functions=Functions(read_page=run))", "function of 3 arg"),
        ("Library(lambda job: 1)", "at the top level of a file"),
        ("def two(a, b): ...\nLibrary(two)", "two must take one argument"),
        ("target = Target(name='x', adapter=Library(run), can=['cancel'])", "an async `run`"),
        ("target = Target(name='x', adapter=Library(run), can=['resume'])", "a `resume` function"),
    ],
)
def test_a_bad_python_file_names_its_cause(write, text, message):
    with pytest.raises(UsageError) as raised:
        load_target(write("mine.py", PYTHON + text))
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [("refrence", "or: reference, langgraph"), ("no.py", "no such file"), ("no.toml", "cannot be")],
)
def test_an_unknown_target_is_refused(name, message):
    with pytest.raises(UsageError, match=message):
        load_target(name)


def test_a_missing_framework_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", None)
    monkeypatch.delitem(sys.modules, "redproof.fixtures.targets.openai_agents", raising=False)
    with pytest.raises(UsageError, match=r"pip install 'redproof\[openai-agents\]'"):
        load_target("openai-agents")


def test_a_file_is_named_after_itself_and_keeps_the_commands_own_braces(write):
    text = 'version = 1\n[command]\nrun = ["sh", "-c", "echo ${State} | awk \'{print}\'"]'
    assert load_target(write("mine.toml", text)).name == "mine"


def test_the_reference_runtime_claims_everything():
    assert set(load_target("Reference").can) == set(Can)
