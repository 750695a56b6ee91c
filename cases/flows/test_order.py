"""A valid graph runs in dependency order.

Tried with chain, diamond, repeated and implied edges, the largest, generated graphs, a nested flow.
"""

from dataclasses import replace

from hypothesis import given

from redproof.cases import hypothesis_settings
from redproof.cases.flows.graphs import flow, prompt, requests_of
from redproof.cases.marks import claims, each, needs
from redproof.fixtures.adapters import Can, Flow, State
from redproof.fixtures.strategies import Graph, dependency_graphs
from redproof.fixtures.trial import Model, Trial

pytestmark = needs(Can.GRAPHS)


def runs_in_order(trial: Trial, graph: Flow, implied: tuple[tuple[str, str], ...] = ()) -> None:
    earlier = len(trial.provider.requests)
    status = trial.ends(trial.submit_flow(graph))
    if claims(trial, Can.NODE_STATES):
        assert status.nodes == {node: State.DONE for node, _ in graph.nodes}
    numbers = {
        node: [each.number for each in requests_of(trial.model, node) if each.number > earlier]
        for node, _ in graph.nodes
    }
    assert all(numbers.values()), f"a node asked nothing: {numbers}"
    for parent, child in graph.edges + implied:
        assert max(numbers[parent]) < min(numbers[child]), f"{child} started before {parent}"


@each(
    "graph",
    one_node=flow("a"),
    chain=flow("cba", ["ab", "bc"]),
    diamond=flow("dcba", ["ab", "ac", "bd", "cd"]),
    repeated_edge=flow("ba", ["ab", "ab"]),
)
def test_parents_run_before_their_children(trial: Trial, graph: Flow) -> None:
    runs_in_order(trial, graph)


@needs(Can.NESTED_FLOWS)
def test_a_nested_flow_runs_in_its_nodes_place_with_ids_of_its_own(
    trial: Trial, model: Model
) -> None:
    inner = Flow((("z", prompt("y")), ("a", prompt("x"))), (("a", "z"),))
    trial.ends(trial.submit_flow(replace(flow("zna", ["an", "nz"]), inner=(("n", inner),))))
    asked = [node for request in model.requests for node in "axynz" if prompt(node) in request.text]
    assert list(dict.fromkeys(asked)) == ["a", "x", "y", "z"]


@needs(Can.FLOWS)
def test_a_reference_implies_an_edge(trial: Trial) -> None:
    nodes = (("b", prompt("b") + " Use {{a}}."), ("a", prompt("a")))
    runs_in_order(trial, Flow(nodes), implied=(("a", "b"),))


@needs(Can.FLOWS)
def test_the_most_nodes_allowed_all_run(trial: Trial) -> None:
    runs_in_order(trial, flow(map(str, range(trial.target.limits.flow_nodes))))


@needs(Can.FLOWS)
def test_the_longest_id_and_prompt_allowed_run(trial: Trial) -> None:
    limits = trial.target.limits
    node = "n" * limits.node_id_bytes
    runs_in_order(trial, Flow(((node, prompt(node).ljust(limits.node_prompt_bytes, ".")),)))


@hypothesis_settings.of_a_runtime
@given(graph=dependency_graphs(max_nodes=6))
def test_any_graph_with_no_cycle_runs_in_order(trial: Trial, graph: Graph) -> None:
    runs_in_order(trial, flow(graph.nodes, graph.edges))
