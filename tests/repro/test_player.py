import sys
from dataclasses import replace

import pytest

from redproof.fixtures.adapters import Functions, Target, TargetError, Tools
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.repro import Result, play
from redproof.fixtures.repro.exchange import exchange
from redproof.fixtures.trial import Trial
from redproof.injectors.crash import unsupported
from redproof.runners.repro.check.wrapper import heading, must_pass

CUT = """
step = [{ do = "submit" }, { do = "wait" }, { expect = "file", path = "a.txt", is = false%s }]
[[model]]
calls = [{ write = "a.txt", content = "hello" }]
faults = [{ kind = "cut_arguments" }]
"""


@pytest.fixture
def reference():
    return load_target("reference")


@pytest.mark.parametrize(
    ("seen", "result"),
    [
        ("", Result.FAILS),
        (', seen = "hel"', Result.FAILS),
        (', seen = "h"', Result.FAILS_OTHERWISE),
    ],
)
def test_a_failure_is_the_stated_one_only_if_the_same_was_seen(parse, careless, seen, result):
    outcome = play(parse(CUT % seen), load_target(careless))
    assert (outcome.result, outcome.step, outcome.seen) == (result, 2, "hel")
    assert outcome.message == 'step 3: expected file a.txt is false, and saw "hel"'


def test_every_kind_of_step_passes_on_the_reference(parse, reference):
    repro = parse("""
    files = { "in/a.txt" = "alpha" }
    model = [
        { calls = [{ read = "in/a.txt" }, { read = "in/a.txt", offset = 2 }, { shell = "true" }] },
        { finish = "First.", gates = [{ name = "one" }] },
        { finish = "Lost.", when = "Cancel me", gates = [{ name = "two", at = "middle" }] },
        { finish = "Lost.", when = "Refuse me", gates = [{ name = "three" }] },
        { finish = "Lost.", when = "Kill me", gates = [{ name = "four" }] },
        { finish = "Flowed.", when = "Node", times = "always" },
    ]
    step = [
        { do = "submit", task = "a", prompt = "Study.", check = "true" },
        { do = "wait", gate = "one" },
        { expect = "state", now = true, is = "running" },
        { do = "resume", refused = true },
        { expect = "request", contains = "alpha" },
        { expect = "request", number = 1, lacks = "alpha" },
        { expect = "request", number = 9, is = false },
        { do = "release", gate = "one" },
        { expect = "output", is = "First." },
        { expect = "verified", is = true },
        { expect = "steps", contains = "shell" },
        { expect = "requests", one_of = [2, 3] },
        { do = "submit", prompt = "Cancel me." },
        { do = "wait", gate = "two" },
        { do = "amend", text = "More." },
        { do = "cancel" },
        { do = "wait", hangup = "two" },
        { expect = "reason", is = "cancelled" },
        { do = "submit", prompt = "Refuse me." },
        { do = "wait", gate = "three" },
        { do = "release", gate = "three", fail = 401 },
        { expect = "http_status", is = 401 },
        { do = "submit", task = "d", prompt = "Kill me." },
        { do = "wait", requests = 5 },
        { do = "wait", gate = "four" },
        { do = "kill" },
        { do = "start" },
        { expect = "journal", is = "interrupted" },
        { do = "resume", task = "d", as = "e" },
        { expect = "state", task = "e", is = "done" },
        { expect = "journal", task = "a", is = "done" },
        { do = "flow", nodes = [["x", "Node x"], ["y", "Node y"]], edges = [["x", "y"]] },
        { expect = "nodes", is = { y = "done", x = "done" } },
        { do = "submit", prompt = "Read it.", attachments = ["in/a.txt"] },
        { do = "wait" },
        { expect = "request", contains = "alpha" },
        { do = "ordinary" },
        { expect = "read_page", path = "in/a.txt", offset = 1, is = ["lpha", false] },
        { expect = "is_busy", status = "done", log = "in/a.txt", now = 1, is = false },
        { expect = "parse_text_calls", text = "No call.", is = [] },
        { expect = "parse_stream", chunks = ["data: ", { base64 = "/w==" }], raises = true },
    ]
    """)
    outcome = play(repro, reference)
    assert outcome.result is Result.PASSES, outcome.message


@pytest.mark.parametrize(
    ("step", "seen"),
    [
        ('{ expect = "state", is_not = "done" }', {"error": "timeout"}),
        ('{ do = "wait", seen = "timeout" }', "timeout"),
        ('{ do = "resume", seen = "refused" }', "refused"),
    ],
)
def test_a_hang_or_a_refusal_is_a_failure_that_can_be_stated(parse, reference, step, seen):
    stalled = 'model = [{ finish = "a", faults = [{ kind = "stall" }] }]'
    text = f'patience = 0.05\n{stalled}\nstep = [{{ do = "submit" }}, {step}]'
    outcome = play(parse(text), reference)
    assert (outcome.result, outcome.seen) == (Result.FAILS, seen)


@pytest.mark.skipif(unsupported() is not None, reason="needs the tracer")
@pytest.mark.parametrize(
    ("point", "result"), [("power:end", Result.PASSES), ("kill:nowhere", Result.NO_VERDICT)]
)
def test_a_crash_is_at_its_point_or_proves_nothing(parse, reference, point, result):
    repro = parse(f"""step = [
        {{ do = "restart", traced = true }}, {{ do = "submit" }}, {{ do = "wait" }},
        {{ do = "crash", point = "{point}" }}, {{ expect = "journal", is = "done" }},
    ]""")
    assert play(repro, reference).result is result


@pytest.mark.skipif(unsupported() is not None, reason="needs the tracer")
def test_a_power_loss_tries_each_state_that_it_could_leave(parse, reference):
    repro = parse("""
    model = [{ calls = [{ shell = "printf unsynced > a.txt" }] }]
    step = [
        { do = "restart", traced = true }, { do = "submit" }, { do = "wait" },
        { do = "crash", point = "power:end" }, { expect = "file", path = "a.txt", is = "unsynced" },
    ]""")
    outcome = play(repro, reference)
    starts = [moment for moment in outcome.timeline if moment.text == "start"]
    assert (outcome.result, outcome.step) == (Result.FAILS, 4)
    assert len(starts) > 3, "the state with nothing lost comes first, and passes"


@pytest.mark.parametrize(
    ("text", "result", "message"),
    [
        ('model = [{ finish = "a", faults = [{ kind = "crlf" }] }]', "no verdict", "never fired"),
        ('model = [{ finish = "a", when = "never" }]', "no verdict", "was never used"),
        ('model = [{ finish = "a" }, { fail = 500 }]', "no verdict", "was never used"),
        ('model = [{ finish = "a" }, { finish = "not asked for" }]', "passes", ""),
        ('model = [{ calls = [{ shell = "true" }] }]', "no verdict", "lacks a tool to run"),
        ('needs = ["stream"]', "no verdict", "careless lacks stream"),
    ],
)
def test_a_pass_in_which_the_fault_never_came_is_no_pass(parse, careless, text, result, message):
    task = 'step = [{ do = "submit" }, { expect = "state", is = "done" }]'
    outcome = play(parse(f"{text}\n{task}"), load_target(careless))
    assert result in outcome.result
    assert message in outcome.message


def test_a_step_that_goes_wrong_on_the_way_is_not_the_failure(parse, careless):
    text = """step = [
        { do = "submit", refused = true }, { expect = "file", path = "a", is = "x" },
    ]"""
    outcome = play(parse(text), load_target(careless))
    assert (outcome.result, outcome.seen) == (Result.FAILS_OTHERWISE, "accepted")


@pytest.mark.parametrize(
    ("adapter", "name"), [(lambda: 1 / 0, "ZeroDivisionError"), (sys.exit, "SystemExit")]
)
def test_a_fault_of_the_adapter_gives_no_verdict(parse, careless, adapter, name):
    outcome = play(parse(CUT % ""), replace(load_target(careless), adapter=adapter))
    assert (outcome.result, outcome.message.partition(":")[0]) == (Result.NO_VERDICT, name)


def test_a_repro_that_a_revision_cannot_load_has_no_verdict(tmp_path):
    with pytest.raises(AssertionError) as raised:
        must_pass(str(tmp_path / "gone.toml"), "reference")
    assert raised.exconly().startswith(heading(Result.NO_VERDICT))


@pytest.mark.parametrize(
    ("step", "error", "seen"),
    [
        ('{ do = "ordinary", seen = "failed" }', AssertionError, "failed"),
        ('{ expect = "state", is = "done" }', AssertionError, {"error": "failed"}),
        ('{ expect = "state", is = "done" }', TargetError, {"error": "no answer"}),
    ],
)
def test_a_target_that_cannot_give_a_status_fails(parse, careless, monkeypatch, step, error, seen):
    def status(adapter, task):
        raise error

    target = load_target(careless)
    monkeypatch.setattr(target.adapter, "status", status)
    outcome = play(parse(f'step = [{{ do = "submit" }}, {step}]'), target)
    assert (outcome.result, outcome.seen) == (Result.FAILS, seen)


def spin(text):
    while True:
        pass


@pytest.mark.parametrize(
    ("function", "expected", "result", "seen"),
    [
        (lambda text: 0, "is = false", Result.FAILS, 0),
        (lambda text: [], "raises = true", Result.FAILS, []),
        (lambda text: {}[text], "is_not = 1", Result.FAILS, {"error": "KeyError"}),
        (lambda text: sys.exit(0), "is_not = 1", Result.FAILS, {"error": "SystemExit"}),
        (spin, "raises = true", Result.FAILS, {"error": "timeout"}),
        (lambda text: __import__("no_such_module"), "raises = true", Result.NO_VERDICT, None),
        (lambda text: "at 12:01", 'contains = "x", seen = "at 12:00"', Result.FAILS, "at 12:01"),
        (None, "is = 1", Result.NO_VERDICT, None),
    ],
)
def test_a_function_is_judged_by_what_it_gives(parse, function, expected, result, seen):
    text = f'step = [{{ expect = "parse_text_calls", text = "", {expected} }}]'
    text += "\npatience = 0.05" * (function is spin)
    outcome = play(parse(text), Target(name="f", functions=Functions(parse_text_calls=function)))
    assert (outcome.result, outcome.seen) == (result, seen)


def test_a_refused_history_is_the_same_failure_whatever_ids_it_quotes(parse, careless):
    repro = parse("""
    model = [{ calls = [{ write = "a.txt", content = "a" }], times = 12 }, { body = "{}" }]
    step = [
        { do = "submit" },
        { expect = "requests", at_most = 13 },
        { expect = "refusal", is_not = false, seen = false },
    ]
    """)
    outcome = play(repro, load_target(careless))
    assert (outcome.result, outcome.exchange.splitlines()[-1]) == (Result.FAILS, "And 1 more.")


def test_the_exchange_shows_a_refused_request_and_a_raw_answer(tmp_path, careless):
    with Trial(load_target(careless), tmp_path) as trial:
        trial.provider.raw("{}", status=418)
        trial.adapter.ask([{"role": "user", "content": f"In {tmp_path}."}])
        trial.adapter.ask([{"role": "tool", "tool_call_id": "x", "content": "Lost."}])
        shown = exchange(trial)
    assert "sent as user: In TRIAL.\n  answered: status 418" in shown
    assert f"refused: {trial.refusal()}" in shown


@pytest.mark.parametrize(
    "step", ['{ do = "wait", exit = "t" }', '{ do = "wait", question = true }']
)
def test_a_wait_for_what_never_began_proves_nothing(parse, careless, step):
    repro = parse(f"""
    files = {{ "a.txt" = "{{gate:t}}" }}
    step = [{{ do = "submit" }}, {step}, {{ expect = "state", is = "done" }}]
    """)
    assert play(repro, load_target(careless)).result is Result.NO_VERDICT


@pytest.mark.parametrize(
    ("comparison", "result"),
    [
        ('is = "a"', Result.PASSES),
        ('one_of = ["a\\n"]', Result.PASSES),
        ('is_not = "a\\n"', Result.FAILS),
    ],
)
def test_a_line_break_that_a_patch_may_add_changes_no_result(parse, careless, comparison, result):
    repro = parse(f"""
    files = {{ "a.txt" = "a\\n" }}
    step = [{{ expect = "file", path = "a.txt", {comparison} }}]
    """)
    target = replace(load_target(careless), tools=Tools(write=("apply_patch",)))
    assert play(repro, target).result is result
