"""An invalid graph is refused before any model call."""

from itertools import pairwise

import pytest
from hypothesis import given

from redproof.cases import examples
from redproof.cases.flows.graphs import flow
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, Flow, RefusedError
from redproof.fixtures.strategies import Graph, dependency_graphs
from redproof.fixtures.trial import Trial

pytestmark = needs(Can.FLOWS)


def is_refused(trial: Trial, graph: Flow) -> None:
    with pytest.raises(RefusedError):
        trial.submit_flow(graph)
    trial.ordinary()
    assert trial.model.requests == []


def one_past(limit: int) -> str:
    """Too many bytes, in few enough characters."""
    return "é" + "x" * (limit - 1)


@each(
    "graph",
    no_nodes=flow(""),
    repeated_id=flow("aba"),
    unknown_parent=flow("ab", ["xb"]),
    unknown_child=flow("ab", ["ax"]),
    unknown_reference=Flow((("a", "Use {{x}}."),)),
    self_loop=flow("ab", ["bb"]),
    cycle_of_references=Flow((("a", "Use {{b}}."), ("b", "Use {{a}}."))),
    long_cycle=flow("abcdefghz", pairwise("abcdefgha")),
)
def test_a_malformed_graph_is_refused(trial: Trial, graph: Flow) -> None:
    is_refused(trial, graph)


def test_one_node_too_many_is_refused(trial: Trial) -> None:
    is_refused(trial, flow(map(str, range(trial.target.limits.flow_nodes + 1))))


def test_an_id_one_byte_too_long_is_refused(trial: Trial) -> None:
    is_refused(trial, flow([one_past(trial.target.limits.node_id_bytes)]))


def test_a_prompt_one_byte_too_long_is_refused(trial: Trial) -> None:
    is_refused(trial, Flow((("a", one_past(trial.target.limits.node_prompt_bytes)),)))


@examples.of_a_runtime
@given(graph=dependency_graphs(cyclic=True))
def test_any_graph_with_a_cycle_is_refused(trial: Trial, graph: Graph) -> None:
    is_refused(trial, flow(graph.nodes, graph.edges))
