"""What a case scripted for the model, as `[[model]]` tables."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import msgspec

from redproof.fixtures.adapters import Tools
from redproof.fixtures.provider import Answer, Call, Match, Provider, Raw, Request, Step, Usage
from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.values import from_bytes
from redproof.fixtures.trial import Latch, Model, Trial, UnsupportedError
from redproof.fixtures.trial.patches import added_by
from redproof.injectors.wire import Fault, Gate, Status


def entries(
    step: Step, trial: Trial, names: Mapping[Gate | Latch, str], by_event: bool
) -> list[Table]:
    """One for each run of like answers that the step gave."""
    given = trial.provider.responses.get(step)
    if not given:
        # A target that works would have come this far. Most sources ignore the request.
        with suppress(Exception):
            given = [step.source(cast(Request, None))]
    runs = [(outcome, len(list(run))) for outcome, run in groupby(given or ())]
    planted = [plant.fault for plant in step.planted]
    gates = [_gate(each, names[each]) for each in planted if isinstance(each, Gate)]
    shared = {
        "when": _builtin(step.when) if isinstance(step.when, Match) else None,
        "optional": step.optional,
        "faults": [_fault(each, by_event) for each in planted if isinstance(each, Fault)],
    }
    found: list[Table] = []
    for outcome, uses in runs:
        times = (step.times or "always") if len(runs) == 1 else uses
        more = shared | {"times": times != 1 and times, "gates": not found and gates}
        found.append(_outcome(outcome, trial.target.tools, trial.workspace) | _given(more))
    return found


def _builtin(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _gate(gate: Gate, name: str) -> Table:
    place = {"at": gate.place.at, "byte": gate.place.byte}
    return {"name": name} | {key: at for key, at in place.items() if at not in (None, "start")}


def _fault(fault: Fault, by_event: bool) -> Table:
    """A sweep wraps its fault. An event keeps its number when longer ids move its bytes."""
    table: Table = _builtin(getattr(fault, "fault", fault))
    for wire in getattr(fault, "hit", [])[:1] if by_event else ():
        table["at"] = wire.draft.events.index(wire.event_at(table.pop("byte")))
    return table


def _outcome(outcome: object, tools: Tools, workspace: Path) -> Table:
    if isinstance(outcome, Status):
        error = _builtin(outcome)
        return {"fail": error.pop("status")} | {key: error[key] for key in error if key != "kind"}
    if isinstance(outcome, Raw):
        chunks = [from_bytes(chunk) for chunk in outcome.chunks]
        binary = not all(isinstance(chunk, str) for chunk in chunks)
        more = {"headers": outcome.headers, "cut": outcome.cut, "base64": binary}
        body = _builtin(outcome.chunks) if binary else chunks
        return {"status": outcome.status, "body": body} | _given(more)
    answer = outcome if isinstance(outcome, Answer) else Answer(str(outcome))
    calls = [_abstract(call, tools, workspace) for call in answer.calls]
    more = {
        "reasoning": answer.reasoning,
        "usage": answer.usage != Usage() and _builtin(answer.usage),
    }
    if not calls and isinstance(answer.text, str) and not tools.finish:
        return {"finish": answer.text} | _given(more)
    if len(calls) == 1 and (said := _values(answer.calls[0], tools.finish)):
        return {"finish": said[0]} | _given(more)
    return (_given({"reply": _builtin(answer.text), "calls": calls}) or {"reply": ""}) | _given(
        more
    )


def _abstract(call: Call, tools: Tools, workspace: Path) -> Table:
    """The action of which this target makes the call, or else the call itself."""
    model, made = Model(Provider(), tools, workspace=workspace), Call(call.name, call.arguments)
    values = list(call.arguments.values()) if isinstance(call.arguments, dict) else [call.raw]
    last = values[-1][-1] if values and values[-1] and isinstance(values[-1], list) else None
    values += [last] if last else []
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(str(values[-1])) if values and tools.by_shell else []
    # A call ends with the action's own values. Where a command does the action, they are in that.
    guesses: list[tuple[Callable[..., Call], tuple[str, ...], list[Any]]] = [
        (model.write, ("write", "content"), words[1:2] + words[4:]),
        (model.read, ("read",), words[1:]),
        (model.write, ("write", "content"), values[-2:]),
        (model.write, ("write", "content"), added_by(call.raw)),
        (model.read, ("read", "offset"), values[-2:]),
        (model.read, ("read",), values[-1:]),
        (model.shell, ("shell",), values[-1:]),
    ]
    for action, keys, given in guesses:
        if tools.absolute_paths and given and isinstance(given[0], str):
            given[0] = given[0].removeprefix(f"{workspace}/")
        if [type(value) for value in given] == [int if key == "offset" else str for key in keys]:
            with suppress(UnsupportedError):
                if action(*given) == made:
                    return dict(zip(keys, given, strict=True)) | _given({"id": call.id})
    return cast(Table, _builtin(call))


def _values(call: Call, names: tuple[str, ...]) -> list[Any]:
    """The arguments of a call that has exactly this tool and these parameters."""
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    return list(arguments.values()) if (call.name, *arguments) == names else []


def _given(table: Table) -> Table:
    return {key: value for key, value in table.items() if value}
