"""An MCP server ends with its runtime.

Tried with SIGKILL during a call, and an end after a finished task; a server that ends with its
input and one that does not, started directly and through a launcher.
"""

from redproof.cases import banks
from redproof.cases.banks import TOOL, Bank
from redproof.cases.marks import each
from redproof.fixtures.trial import Model, Trial

bank = banks.bank

pytestmark = each(
    "transport",
    ends_with_its_input="stdio",
    lingers="lingering",
    lingers_behind_a_launcher="lingering, through a launcher",
)


def servers_end_with_it(trial: Trial, bank: Bank) -> None:
    __tracebackhide__ = True
    trial.kill()
    trial.until(lambda: all(each.ended for each in bank.server.processes), "the server to end")
    bank.verify()
    trial.start()


def test_an_mcp_server_does_not_outlive_a_killed_runtime(
    trial: Trial, model: Model, bank: Bank
) -> None:
    gate = bank.server.reply(TOOL).hold()
    model.calls(bank.pay())
    trial.reach(gate, trial.submit())
    servers_end_with_it(trial, bank)


def test_an_mcp_server_does_not_outlive_a_runtime_whose_task_is_done(
    trial: Trial, model: Model, bank: Bank
) -> None:
    """A command has made its orderly exit by then, and a library has closed its client."""
    bank.server.reply(TOOL, "Receipt 17.")
    model.calls(bank.pay())
    trial.run()
    servers_end_with_it(trial, bank)
