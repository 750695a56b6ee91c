"""Flows whose nodes can be told apart in the provider's log."""

from collections.abc import Iterable

from redproof.fixtures.adapters import Flow
from redproof.fixtures.provider import Request
from redproof.fixtures.trial import Model


def prompt(node: str) -> str:
    return f"Do the node <{node}>."


def flow(nodes: Iterable[str], edges: Iterable[Iterable[str]] = ()) -> Flow:
    """Single letters need no lists: `flow("ab", ["ab"])`."""
    pairs = tuple((parent, child) for parent, child in edges)
    return Flow(tuple((node, prompt(node)) for node in nodes), pairs)


def requests_of(model: Model, node: str) -> list[Request]:
    return [request for request in model.requests if prompt(node) in request.text]
