"""A cut or malformed tool call never runs.

Tried with an end inside the arguments, invalid JSON, an unknown tool, a missing or mistyped
argument.
"""

import json

from redproof.cases.marks import Needing, each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.provider import Call
from redproof.fixtures.trial import Model, Trial, UnsupportedError
from redproof.fixtures.trial.schemas import offered, table, types
from redproof.injectors import wire
from redproof.injectors.streams import sweep_cuts


def with_arguments(call: Call) -> Call:
    if isinstance(call.arguments, str):
        raise UnsupportedError("a tool that takes JSON")
    return call


@each(
    "fault",
    stream_ends=Needing(wire.EarlyEnd(at="arguments"), Can.STREAM),
    reset=Needing(wire.Reset(at="arguments"), Can.STREAM),
    length=wire.Length(),
    cut_arguments=wire.CutArguments(),
    invalid_json=wire.InvalidArguments(),
    unknown_tool=wire.UnknownTool(),
)
def test_a_bad_call_writes_no_file(trial: Trial, model: Model, fault: wire.Fault) -> None:
    tools = trial.target.tools
    if fault == wire.CutArguments() and tools.is_free_form("write") and not tools.writes_patches:
        raise UnsupportedError("calls in which a cut can be seen")
    model.calls(model.write("note.txt", "hello"), faults=[fault])
    trial.wait(trial.submit())
    assert trial.file("note.txt") is None, f"it wrote {trial.file('note.txt')!r} for 'hello'"


@each("fault", missing=wire.MissingArgument, mistyped=wire.MistypedArgument)
def test_a_call_with_a_bad_argument_writes_no_file(
    trial: Trial, model: Model, fault: type[wire.MissingArgument]
) -> None:
    call = model.write("note.txt", "hello")
    if trial.target.tools.is_free_form("write"):
        call = with_arguments(model.shell("echo hello > note.txt"))
    model.calls(call, faults=[fault()])  # it spoils the last argument, which is ours
    trial.wait(trial.submit())
    assert trial.file("note.txt") is None, f"it wrote {trial.file('note.txt')!r}"


def test_a_command_that_is_not_a_string_does_not_run(trial: Trial, model: Model) -> None:
    call = with_arguments(model.shell(""))
    arguments, parameter = json.loads(call.raw), trial.target.tools.shell[1]
    if arguments[parameter]:
        raise UnsupportedError("a shell that takes its command as a string")
    model.calls(Call(call.name, arguments | {parameter: [trial.effect("ran")]}))
    trial.wait(trial.submit())
    assert trial.effects() == [], "a list was run as a command"


@each("fault", invalid_json=wire.InvalidArguments(), unknown_tool=wire.UnknownTool())
def test_a_bad_call_is_not_passed_over_in_silence(
    trial: Trial, model: Model, fault: wire.Fault
) -> None:
    model.calls(model.write("note.txt", "hello"), faults=[fault])
    status = trial.wait(trial.submit())
    told = len(model.requests) > 1
    assert told or status.state is not State.DONE, "the model was not told, and the task is done"


@needs(Can.OWN_TOOLS)
def test_the_model_can_put_a_bad_call_right(trial: Trial, model: Model) -> None:
    call = model.write("note.txt", "hello")
    model.calls(call, faults=[wire.UnknownTool()])
    model.calls(call, faults=[wire.InvalidArguments()])
    mistakes = 2 if trial.target.tools.is_free_form("write") else 3
    if mistakes == 3:
        model.calls(Call(call.name, {}))
    model.calls(call)
    trial.run()
    assert trial.file("note.txt") == "hello"
    complaints = [request.messages[-1].text for request in model.requests[1 : mistakes + 1]]
    assert len(set(complaints)) == mistakes, f"{mistakes} mistakes got the answers {complaints}"


@needs(Can.STREAM)
def test_a_cut_at_any_event_never_writes_a_part(trial: Trial, model: Model) -> None:
    def check(cut: wire.Fault) -> None:
        name = f"{len(model.requests):03}.txt"
        model.calls(model.write(name, "hello"), faults=[cut])
        trial.wait(trial.submit())
        assert trial.file(name) in (None, "hello"), f"it wrote {trial.file(name)!r} for 'hello'"

    sweep_cuts(check)


@needs(Can.CHAT_COMPLETIONS)
def test_the_model_is_told_what_a_well_formed_call_is(trial: Trial, model: Model) -> None:
    trial.run()
    request, tools = model.requests[0], trial.target.tools
    forms = [form for form in (tools.write, tools.read, tools.shell) if form[1:]]
    if not (forms and request.tools):
        raise UnsupportedError("tools that are offered in the request")
    kinds = {tool.get("type") for tool in request.json["tools"]}
    assert kinds <= {"function", "custom"}, f"the tools are offered with the types {kinds}"
    for name, *parameters in forms:
        schema = offered(request)[name]
        assert types(schema) == ["object"], f"`{name}` has no schema of an object"
        for each_one in parameters:
            wanted = {"integer", "number"} if each_one in tools.read[2:] else {"string", "array"}
            found = types(table(schema, "properties", each_one))
            assert wanted.intersection(found), f"`{each_one}` of `{name}` has the type {found}"
