"""An invalid graph is refused before any model call.

Tried with no nodes, repeated ids, unknown references, cycles, one past each limit.
"""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given

from redproof.cases import hypothesis_settings
from redproof.cases.flows.graphs import flow
from redproof.cases.marks import Needing, each, needs
from redproof.fixtures.adapters import Can, Flow, RefusedError
from redproof.fixtures.strategies import Graph, dependency_graphs
from redproof.fixtures.trial import Trial

pytestmark = needs(Can.GRAPH_CHECKS)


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
    unknown_reference=Needing(Flow((("a", "Use {{x}}."),)), Can.FLOWS),
    self_loop=flow("ab", ["bb"]),
    cycle_of_references=Needing(Flow((("a", "Use {{b}}."), ("b", "Use {{a}}."))), Can.FLOWS),
    long_cycle=flow("abcdefghz", pairwise("abcdefgha")),
    empty_nested_flow=Needing(replace(flow("an"), inner=(("n", flow("")),)), Can.NESTED_FLOWS),
)
def test_a_malformed_graph_is_refused(trial: Trial, graph: Flow) -> None:
    is_refused(trial, graph)


@needs(Can.FLOWS)
def test_one_node_too_many_is_refused(trial: Trial) -> None:
    is_refused(trial, flow(map(str, range(trial.target.limits.flow_nodes + 1))))


@needs(Can.FLOWS)
def test_an_id_one_byte_too_long_is_refused(trial: Trial) -> None:
    is_refused(trial, flow([one_past(trial.target.limits.node_id_bytes)]))


@needs(Can.FLOWS)
def test_a_prompt_one_byte_too_long_is_refused(trial: Trial) -> None:
    is_refused(trial, Flow((("a", one_past(trial.target.limits.node_prompt_bytes)),)))


@hypothesis_settings.of_a_runtime
@given(graph=dependency_graphs(cyclic=True))
def test_any_graph_with_a_cycle_is_refused(trial: Trial, graph: Graph) -> None:
    is_refused(trial, flow(graph.nodes, graph.edges))
