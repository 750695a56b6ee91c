import graphlib
import json

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from redproof.fixtures.strategies import (
    around,
    chunkings,
    dependency_graphs,
    text_across_limit,
    text_of_size,
    tool_call_fragments,
)

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
searching = settings(quick, max_examples=500, phases=[Phase.generate])
CALLS = [("write", {"path": "é.txt"}), ("read", {}), ("raw", "{oops"), ("empty", "")]


def test_around():
    assert around(64) == [63, 64, 65]
    assert around(0) == [0, 1]
    assert around(1, minimum=1) == [1, 2]
    assert around(0, minimum=None) == [-1, 0, 1]
    with pytest.raises(ValueError, match="below the minimum"):
        around(-1)


@quick
@given(st.binary(max_size=30) | st.text(max_size=30), st.data())
def test_chunks_join_to_the_whole(whole, data):
    chunks = data.draw(chunkings(whole))
    assert whole[:0].join(chunks) == whole
    assert all(chunks)


def test_chunkings_reach_both_extremes():
    assert find(chunkings(b"abc"), lambda chunks: chunks == [b"abc"], settings=searching)
    assert find(chunkings(b"x" * 200), lambda chunks: len(chunks) == 200, settings=searching)


@quick
@given(tool_call_fragments(CALLS))
def test_fragments_rebuild_their_calls(fragments):
    rebuilt = []
    for delta in (fragment.delta() for fragment in fragments):
        if "id" in delta:
            assert delta["index"] == len(rebuilt)
            rebuilt.append([delta["id"], delta["function"]["name"], ""])
        rebuilt[delta["index"]][2] += delta["function"]["arguments"]
    assert rebuilt == [
        ["call_0", "write", json.dumps(CALLS[0][1], ensure_ascii=False)],
        ["call_1", "read", "{}"],
        ["call_2", "raw", "{oops"],
        ["call_3", "empty", ""],
    ]


def interleaved(fragments):
    return fragments != sorted(fragments, key=lambda fragment: fragment.index)


def test_fragments_interleave():
    assert find(tool_call_fragments(CALLS[:2]), interleaved, settings=searching)


@quick
@given(tool_call_fragments(CALLS, interleave=False))
def test_fragments_can_keep_to_one_call_at_a_time(fragments):
    assert not interleaved(fragments)


@pytest.mark.parametrize("limit", [1, 2, 3, 24, 63, 8191, 1 << 20])
@settings(quick, max_examples=6)
@given(data=st.data())
def test_text_meets_or_straddles_a_limit(limit, data):
    assert len(data.draw(text_of_size(limit)).encode()) == limit
    with pytest.raises(UnicodeDecodeError, match="unexpected end of data"):
        data.draw(text_across_limit(limit)).encode()[:limit].decode()


@quick
@given(dependency_graphs(min_nodes=2, max_nodes=64))
def test_a_graph_can_be_ordered(graph):
    order = list(
        graphlib.TopologicalSorter({n: graph.parents(n) for n in graph.nodes}).static_order()
    )
    assert sorted(order) == sorted(graph.nodes)
    assert 2 <= len(order) <= 64
    for parent, child in graph.edges:
        assert graph.descendants(parent) >= {child} | graph.descendants(child)
        assert parent not in graph.descendants(child)


@quick
@given(dependency_graphs(cyclic=True))
def test_a_cyclic_graph_has_a_cycle(graph):
    assert any(node in graph.descendants(node) for node in graph.nodes)


@pytest.mark.parametrize(
    "strategy",
    [text_of_size(-1), text_across_limit(0), dependency_graphs(min_nodes=3, max_nodes=2)],
)
def test_an_impossible_argument_is_refused(strategy):
    with pytest.raises(InvalidArgument):
        find(strategy, lambda _: True, settings=quick)
