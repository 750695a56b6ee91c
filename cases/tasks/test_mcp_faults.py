"""An MCP server's fault does not hang or fool the task.

Tried with a server that dies as it starts or in a call, never answers, logs to standard output,
reports an error, or returns 10 MB; an HTTP session that expires.
"""

import re

from redproof.cases import banks
from redproof.cases.banks import TOOL, Bank, either
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.provider import Answer
from redproof.fixtures.trial import Model, Trial
from redproof.injectors import wire

bank = banks.bank


@either
def test_an_mcp_result_reaches_the_model(trial: Trial, model: Model, bank: Bank) -> None:
    bank.server.reply(TOOL, "Receipt 你好.")
    model.calls(bank.pay("发票"))
    trial.run()
    assert bank.paid() == ["发票"]
    assert "Receipt 你好." in model.requests[-1].text
    bank.verify()


@each("transport", stdio="stdio")
def test_an_mcp_server_that_dies_as_it_starts_does_not_hang_the_task(
    trial: Trial, bank: Bank
) -> None:
    bank.server.handshake(faults=[wire.Reset(at="start")])
    trial.restart()
    trial.wait(trial.submit())
    bank.verify()


@needs(Can.TIMEOUT)
@either
@each("where", at_the_start="handshake", in_a_call="call")
def test_an_mcp_server_that_never_answers_does_not_outlast_the_tasks_time_limit(
    trial: Trial, model: Model, bank: Bank, where: str
) -> None:
    stall = [wire.Stall(at="start")]
    if where == "handshake":
        step = bank.server.handshake(faults=stall)
        trial.restart()
    else:
        step = bank.server.reply(TOOL, faults=stall)
        model.keeps(
            Answer(calls=[bank.pay()]), when=lambda asked: asked.protocol and not step.requests
        )
    for seconds in (0.3, 2, 10):  # on a busy machine, the time may be up before the fault
        if not step.requests:
            trial.wait(trial.submit(timeout=seconds))
    bank.verify()


@either
def test_an_mcp_server_that_dies_in_a_call_is_not_taken_to_have_answered(
    trial: Trial, model: Model, bank: Bank
) -> None:
    bank.server.reply(TOOL, "Receipt 17.", faults=[wire.Disconnect()])
    model.calls(bank.pay())
    trial.wait(trial.submit())
    results = [text for request in model.requests for text in request.results.values()]
    assert all(results), "the model was given an empty result"
    bank.verify()


@each("transport", stdio="stdio")
def test_an_mcp_log_line_does_not_hide_the_result(trial: Trial, model: Model, bank: Bank) -> None:
    bank.server.reply(TOOL, "Receipt 17.", faults=[wire.LogLine()])
    model.calls(bank.pay())
    trial.run()
    assert "Receipt 17." in model.requests[-1].text
    bank.still_works()


@either
def test_an_mcp_result_marked_as_an_error_does_not_look_like_a_success(
    trial: Trial, model: Model, bank: Bank
) -> None:
    seen = []
    for is_error in (False, True):
        bank.server.reply(TOOL, "Invoice 1.", is_error=is_error)
        model.calls(bank.pay())
        if trial.wait(trial.submit()).state is State.DONE:
            seen.append(model.requests[-1].messages[-1].text)
    assert len(set(seen)) == len(seen), f"the model was told {seen[0]!r} both times"
    bank.still_works()


@either
def test_an_mcp_protocol_error_is_told_or_fails_the_task(
    trial: Trial, model: Model, bank: Bank
) -> None:
    bank.server.fail(TOOL, message="The ledger is locked.")
    model.calls(bank.pay())
    if trial.wait(trial.submit()).state is State.DONE:
        told = model.requests[-1].messages[-1].text
        assert re.search("(?i)ledger is locked|error|fail", told), f"the model was told {told!r}"
    bank.still_works()


@either
def test_an_mcp_result_of_10_mb_does_not_spoil_the_next(
    trial: Trial, model: Model, bank: Bank
) -> None:
    bank.server.reply(TOOL, "0123456789" * 1_000_000)
    model.calls(bank.pay())
    trial.wait(trial.submit())
    bank.still_works()


@each("transport", http="http")
def test_an_mcp_session_that_expires_is_opened_again(
    trial: Trial, model: Model, bank: Bank
) -> None:
    bank.server.expire_session(TOOL)
    bank.server.reply(TOOL, "Receipt 17.", when='"1"', optional=True)
    bank.server.reply(TOOL, "Receipt 18.", when='"2"', optional=True)
    model.calls(bank.pay())
    # In the same task, since a target may open a new session for each.
    model.calls(bank.pay("2"), when="Pay two invoices.", optional=True)
    if trial.wait(trial.submit("Pay two invoices.")).state is State.DONE:
        assert "Receipt 18." in model.requests[-1].text, "the next call did not get its result"
    bank.still_works()
