import copy
import gc
import pickle
from collections import defaultdict

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

import graphgait as gg
from graphgait._core import ids as node_ids
from graphgait.graph import _rebuild
from helpers import assert_same_graph, edges_by_id, graph, layouts, random_graph

EDGES = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3)), min_size=1)


@given(EDGES, st.booleans(), st.booleans())
def test_repeated_edges_merge_by_the_rule(edges, directed, list_both_ways):
    if list_both_ways:
        edges = edges + [(v, u, w) for u, v, w in edges if u != v]
    one_listing = sorted(edges) == sorted((v, u, w) for u, v, w in edges)
    expected = defaultdict(float)
    for u, v, weight in edges:
        expected[u, v] += weight
        if not directed and not one_listing and u != v:
            expected[v, u] += weight
    g = graph(edges, directed)
    assert edges_by_id(g) == expected
    assert g.num_edges == sum(directed or u <= v for u, v in expected)
    assert g.num_self_loops == sum(u == v for u, v in expected)
    assert edges_by_id(graph([e[:2] for e in edges], directed)) == dict.fromkeys(expected)


@pytest.mark.parametrize("n", [50, 70_000, 3_000_000])
@pytest.mark.parametrize("threads", [1, 7])
def test_a_large_build_equals_scipys(n, threads):
    rng = np.random.default_rng(n)
    src, dst = (n * rng.random((2, 300_000)) ** 3).astype(int)
    weights = rng.integers(1, 9, len(src))
    g = gg.Graph.from_edges(src, dst, weights, True, n, num_threads=threads)
    expected = sp.coo_array((weights, (src, dst)), (n, n)).tocsr()
    for ours, theirs in zip(
        (g.indptr, g.indices, g.weights),
        (expected.indptr, expected.indices, expected.data),
        strict=True,
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_any_layout_and_dtype_gives_the_same_graph(tmp_path):
    ends = np.random.default_rng(0).integers(50, size=(2, 200))
    expected = gg.Graph.from_edges(*ends, ends[0] + 1)
    typed = [ends.astype(t) for t in ("i1", "u1", "i2", "i4", "u4", "u8", "f2", "f4", "f8")]
    for src, dst in [*layouts(ends, tmp_path), *typed, torch.tensor(ends.T.copy()).T]:
        assert_same_graph(gg.Graph.from_edges(src, dst, np.asarray(src) + 1), expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"src": [0, -3], "dst": [1, 1]}, ValueError, "edge 1 has the endpoint -3"),
        ({"src": [0], "dst": [7], "num_nodes": 5}, ValueError, "endpoint 7"),
        ({"src": [0], "dst": [9_000_000_001]}, ValueError, "9000000001"),
        ({"src": [0], "dst": np.array([2**64 - 1], "u8")}, ValueError, "out of range"),
        ({"src": [0.5], "dst": [1]}, ValueError, "whole numbers"),
        ({"src": ["a"], "dst": ["b"]}, TypeError, "node numbers"),
        ({"src": [0, 1], "dst": [1]}, ValueError, "same length"),
        ({"src": [0], "dst": [1], "num_nodes": 2**31}, ValueError, "at most 2147483647 nodes"),
        ({"src": [0], "dst": [1], "ids": "aa"}, ValueError, "'a' is given twice"),
        ({"src": [0, 0], "dst": [1, 1], "weights": [1e308] * 2}, ValueError, "infinity"),
        *(
            ({"src": [0, 0], "dst": [1, 2], "weights": [1, w]}, ValueError, "edge 1 has the weight")
            for w in (-1, np.nan, np.inf)
        ),
    ],
)
def test_bad_edges_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gg.Graph.from_edges(**arguments)


def test_a_graph_is_immutable_and_owns_its_memory():
    src, dst, weights = np.array([0, 1], np.int32), np.array([1, 2], np.int32), np.array([1.0, 2.0])
    g = gg.Graph.from_edges(src, dst, weights)
    src[:], dst[:], weights[:] = 2, 2, -1
    g.to_scipy().data[:] = 9
    views = g.indptr, g.indices, g.weights
    assert np.shares_memory(g.indices, views[1])
    del g
    gc.collect()
    assert [view.tolist() for view in views] == [[0, 1, 3, 4], [1, 0, 2, 1], [1, 1, 2, 2]]
    for view in views:
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True


def test_an_unweighted_graph_holds_4_bytes_an_arc_and_16_a_node():
    g = random_graph(1000, 5000)
    assert g.weights is None
    assert g.indices.nbytes + g.indptr[1:].nbytes + g.ids.nbytes == 4 * len(g.indices) + 16_000


@pytest.mark.parametrize("directed", [False, True])
def test_conversions_keep_edges_and_direction(directed):
    g = graph([(0, 1, 2.5), (1, 2, 1), (2, 2, 3)], directed, 4)
    nxg = nx.from_scipy_sparse_array(
        g.to_scipy(), create_using=nx.DiGraph if directed else nx.Graph
    )
    for other in (g.to_scipy(), sp.coo_matrix(g.to_scipy()), g.to_pyg(), nxg):
        assert_same_graph(gg.graph.as_graph(other), g)
        np.testing.assert_array_equal(gg.random_walks(other, seed=1), gg.random_walks(g, seed=1))
    for convert, other in (
        (gg.Graph.from_scipy, g.to_scipy()),
        (gg.Graph.from_pyg, g.to_pyg()),
        (gg.Graph.from_networkx, nxg),
    ):
        assert_same_graph(convert(other, directed=False), g.to_undirected())
        assert edges_by_id(convert(other, directed=True)) == edges_by_id(g)


def test_matrices_of_ones_are_unweighted_and_zeros_are_no_edges():
    a = sp.csr_array(([1, 1, 0], ([0, 1, 2], [1, 0, 2])))
    assert edges_by_id(gg.Graph.from_scipy(a)) == {(0, 1): None, (1, 0): None}
    assert a.nnz == 3
    with pytest.raises(ValueError, match="square"):
        gg.Graph.from_scipy(a[:2])
    assert (
        gg.Graph.from_pyg(Data(edge_index=torch.tensor([[0], [1]]), x=torch.ones(5, 1))).num_nodes
        == 5
    )


def test_networkx_ids_and_order_survive_every_round_trip(tmp_path):
    nxg = nx.MultiGraph([("z", (1, 2)), ("z", (1, 2)), (7, "7")])
    nxg.add_node("alone")
    g = gg.Graph.from_networkx(nxg)
    assert (g.ids.tolist(), g.num_edges, g.weights.tolist()) == (list(nxg), 2, [2, 2, 1, 1])
    assert gg.Graph.from_networkx(nxg, weight=None).weights is None
    g.save(tmp_path / "g.gg")
    for other in (
        pickle.loads(pickle.dumps(g)),
        copy.deepcopy(g),
        gg.Graph.load(tmp_path / "g.gg"),
    ):
        assert_same_graph(other, g)


@pytest.mark.parametrize(
    ("indptr", "indices", "weights", "message"),
    [
        ([0, 2, 1], [1], None, "indptr"),
        ([], [], None, "indptr"),
        ([0, 1, 2], [5, 0], None, "neighbours of node 0"),
        ([0, 2, 2], [1, 1], None, "neighbours of node 0"),
        ([0, 1, 1], [1], None, "both directions"),
        ([0, 1, 2], [1, 0], [1, 2], "both directions"),
        ([0, 1, 2], [1, 0], [-1, -1], "negative"),
    ],
)
def test_unpickling_validates(indptr, indices, weights, message):
    with pytest.raises(ValueError, match=message):
        _rebuild(indptr, indices, weights, False, None)


def test_pygs_other_places_for_weights_and_size():
    ends, weights = torch.tensor([[0, 0], [1, 2]]), torch.tensor([1.0, 9.0])
    for more in ({"weight": weights}, {"edge_attr": weights}, {"edge_weight": weights[:, None]}):
        assert edges_by_id(gg.Graph.from_pyg(Data(edge_index=ends, **more))) == {
            (0, 1): 1,
            (0, 2): 9,
        }
    adj_t = torch.sparse_coo_tensor(ends.flip(0), weights, (4, 4), check_invariants=True)
    g = gg.Graph.from_pyg(Data(adj_t=adj_t))
    assert (g.num_nodes, edges_by_id(g)) == (4, {(0, 1): 1, (0, 2): 9})
    assert gg.Graph.from_pyg(Data(edge_index=ends, node_type=torch.zeros(5))).num_nodes == 5
    assert gg.Graph.from_pyg(Data(edge_index=ends, edge_attr=torch.ones(2, 3))).weights is None
    typed = Data(edge_index=ends, edge_attr=torch.tensor([0, 3]))
    with pytest.raises(ValueError, match="weight='edge_attr' or weight=False"):
        gg.Graph.from_pyg(typed)
    assert gg.Graph.from_pyg(typed, weight="edge_attr").weights.tolist() == [0, 3]


@pytest.mark.parametrize("hashing", [hash, len])
def test_ids_are_found_by_their_text_even_where_hashes_collide(hashing, monkeypatch):
    monkeypatch.setattr(node_ids, "hash", hashing, raising=False)
    among, wanted = node_ids.frozen(["b", 7, "a", "007"]), ["a", "7", "c", "b", "a", "07", 7]
    assert node_ids.find(node_ids.frozen(wanted), among).tolist() == [2, 1, -1, 0, 2, -1, 1]
