"""Tool-call fragments go to the right call.

Tried with any interleaving, no index, one index for two calls, a repeated id.
"""

import json

from hypothesis import given
from hypothesis import strategies as st

from redproof.cases import hypothesis_settings
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.adapters.target import ParseStream
from redproof.fixtures.provider import Answer, Call, encode
from redproof.fixtures.strategies import tool_call_fragments
from redproof.fixtures.trial import Model, Trial
from redproof.injectors import wire

CALLS: list[tuple[str, dict[str, str]]] = [
    ("write", {"path": "a", "content": "甲"}),
    ("write", {"path": "b"}),
    ("list", {}),
]
each_numbering = each(
    "faults",
    id_on_the_first_only=[],
    id_on_every_fragment=[wire.IdOnEveryFragment()],
    interleaved=[wire.Interleave()],
    no_index=[wire.NoIndex()],
    one_index_for_both=[wire.SameIndex()],
)


def event(delta: object, finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


@hypothesis_settings.of_a_function
@given(data=st.data())
def test_any_interleaving_gives_the_same_calls(
    parse_stream: ParseStream, data: st.DataObject
) -> None:
    fragments = data.draw(tool_call_fragments(CALLS))
    chunks = [event({"tool_calls": [fragment.delta()]}) for fragment in fragments]
    _, calls = parse_stream([*chunks, event({}, "tool_calls"), b"data: [DONE]\n\n"])
    assert list(calls) == CALLS


@each_numbering
def test_the_parser_tells_calls_apart(parse_stream: ParseStream, faults: list[wire.Fault]) -> None:
    _, calls = parse_stream(encode(Answer(calls=[Call(*call) for call in CALLS]), faults=faults))
    assert list(calls) == CALLS


@needs(Can.STREAM, Can.CHAT_COMPLETIONS)
@each_numbering
def test_two_calls_each_get_their_own_arguments(
    trial: Trial, model: Model, faults: list[wire.Fault]
) -> None:
    model.calls(model.write("a.txt", "first"), model.write("b.txt", "second"), faults=faults)
    trial.run()
    assert (trial.file("a.txt"), trial.file("b.txt")) == ("first", "second")


def test_a_call_sent_twice_under_one_id_does_not_run_twice(trial: Trial, model: Model) -> None:
    model.calls(model.shell(trial.effect("paid")), faults=[wire.RepeatedId()])
    trial.wait(trial.submit())
    assert trial.effects() in ([], ["paid"]), f"the effects were {trial.effects()}"
    if not trial.effects():  # a refusal counts only if the call could have run
        model.calls(model.shell(trial.effect("paid")))
        trial.wait(trial.submit())
        trial.premise(trial.effects(), "the call does not run even when it is sent once")


def test_the_same_call_under_two_ids_runs_twice(trial: Trial, model: Model) -> None:
    model.calls(*[model.shell(trial.effect("paid"))] * 2)
    trial.run()
    assert trial.effects() == ["paid", "paid"]


def test_of_two_calls_with_one_id_neither_is_dropped_in_silence(trial: Trial, model: Model) -> None:
    model.calls(model.write("a.txt", "1"), model.write("b.txt", "2"), faults=[wire.RepeatedId()])
    if trial.wait(trial.submit()).state is State.DONE:
        files = trial.file("a.txt"), trial.file("b.txt")
        assert files == ("1", "2"), f"the task is done, and the two files hold {files}"


@needs(Can.SESSIONS, Can.CHAT_COMPLETIONS)
def test_a_call_from_the_model_goes_back_as_a_function_call(trial: Trial, model: Model) -> None:
    model.calls(model.write("a.txt", "a"))
    trial.run()
    messages = model.requests[1].json["messages"]
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    kind = "custom" if trial.target.tools.is_free_form("write") else "function"
    assert [call.get("type") for call in calls] == [kind]


@needs(Can.SESSIONS)
def test_each_result_goes_back_with_its_own_call(trial: Trial, model: Model) -> None:
    (trial.workspace / "a.txt").write_text("alpha")
    (trial.workspace / "b.txt").write_text("bravo")
    model.calls(model.read("a.txt"), model.read("b.txt"), text="Reading both.")
    trial.run()
    request = model.requests[1]
    calls = [call for message in request.messages for call in message.calls]
    assert len(calls) == 2, f"the history holds {len(calls)} calls, and not the two"
    first, second = calls
    made = model.read("a.txt")
    returned = first.raw if isinstance(made.arguments, str) else json.loads(first.raw)
    assert (first.name, returned) == (made.name, made.arguments)
    assert "alpha" in request.results[str(first.id)]
    assert "bravo" in request.results[str(second.id)]
    assert ("assistant", "Reading both.") in [(each.role, each.text) for each in request.messages]
