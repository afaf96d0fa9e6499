from collections import Counter

import numpy as np
import pytest

import graphgait as gg
import oracles
from graphgait.walks.anonymous import suggested_length
from helpers import assert_follows, graph, layouts, random_graph


@pytest.mark.parametrize("length", [1, 2, 7, 8, 9, 80, 600])
def test_anonymize_numbers_nodes_by_first_visit(length, at_every_level):
    walks = np.random.default_rng(length).integers(-1, length // 2 + 2, size=(101, length))
    walks[walks == 1] = 2**31 - 1
    for found in at_every_level(lambda: gg.anonymize(walks)):
        assert list(map(tuple, found.tolist())) == list(map(oracles.anonymous, walks.tolist()))


def test_anonymize_takes_any_layout_and_refuses_what_is_no_walk(tmp_path):
    walks = gg.random_walks(random_graph(30, 60), seed=0)
    for other in layouts(walks, tmp_path):
        np.testing.assert_array_equal(gg.anonymize(other), gg.anonymize(walks))
    assert gg.anonymize([5, 9, 5, -1]).tolist() == [1, 2, 1, 0]
    assert gg.anonymize(walks[:0]).shape == (0, 8)
    for bad in (-2, 2**32):
        with pytest.raises(ValueError, match=str(bad)):
            gg.anonymize([[0, bad]])


@pytest.mark.parametrize("length", range(1, 9))
def test_columns_are_the_full_patterns_in_order_and_then_the_short_ones(length):
    expected = [
        (*p, *[0] * (length - real))
        for real in (length, *range(1, length))
        for p in oracles.full_patterns(real)
    ]
    assert (
        list(map(tuple, gg.walk_distribution(graph([(0, 1)]), length).patterns.tolist()))
        == expected
    )


def test_the_number_of_patterns_and_its_limit():
    for length, count in ((8, 877), (12, 678_570)):
        assert gg.walk_distribution(graph([(0, 1)]), length).patterns.all(axis=1).sum() == count
    with pytest.raises(ValueError, match="from 1 to 12"):
        gg.walk_distribution(graph([(0, 1)]), 13)


#: Self-loops are copied away in a small graph, and stepped around in one of this many nodes.
SIZES = pytest.mark.parametrize("size", [60, 600_000])


def padded(g, size):
    return gg.Graph.from_edges(*g.arcs(), g.weights, g.directed, size)


@SIZES
@pytest.mark.parametrize("bias", [{}, {"p": 0.3, "q": 2}, {"q": 1e-6}])
@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"weighted": True}])
def test_distributions_follow_exact_enumeration(kind, bias, size):
    g = random_graph(6, 13, seed=2, **kind)
    assert g.num_self_loops
    found = gg.walk_distribution(padded(g, size), 6, 20_000, range(6), seed=0, **bias)
    for start, shares in enumerate(found.per_node.toarray()):
        counts = {
            tuple(p): round(s * 20_000)
            for p, s in zip(found.patterns.tolist(), shares, strict=True)
            if s
        }
        assert_follows(Counter(counts), oracles.pattern_law(g, start, 6, **bias))


@SIZES
@pytest.mark.parametrize(("length", "each"), [(8, 100), (5, 1), (12, 7), (3, 300), (1, 2)])
@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"weighted": True}])
def test_the_fused_count_is_that_of_the_walks_without_self_loops(
    kind, length, each, size, at_every_level
):
    g = random_graph(60, 150, **kind)
    src, dst = g.arcs()
    kept = src != dst
    assert not kept.all()
    bare = gg.Graph.from_edges(
        src[kept], dst[kept], None if g.weights is None else g.weights[kept], g.directed, 60
    )
    labels = gg.anonymize(gg.random_walks(bare, length, each, seed=1)).tolist()
    expected = Counter((row // each, tuple(pattern)) for row, pattern in enumerate(labels))
    for found in at_every_level(
        lambda: gg.walk_distribution(padded(g, size), length, each, range(60), seed=1)
    ):
        coo = found.per_node.tocoo()
        keys = zip(coo.row.tolist(), map(tuple, found.patterns[coo.col].tolist()), strict=True)
        assert dict(zip(keys, np.round(coo.data * each), strict=True)) == expected
        assert found.per_node.has_canonical_format
        np.testing.assert_allclose(found.per_node.sum(axis=1), 1)
        np.testing.assert_allclose(found.graph_mean, found.per_node.mean(axis=0), atol=1e-15)


def test_threads_do_not_change_a_distribution():
    g = random_graph(5000, 20_000)
    one, *others = (gg.walk_distribution(g, seed=0, num_threads=t).per_node for t in (1, 2, 7))
    assert all((one != other).nnz == 0 for other in others)


def test_the_suggested_length_is_equation_4():
    clique = graph([(i, j) for i in range(5) for j in range(i)])  # d = 4 and c = 1
    assert suggested_length(clique) == pytest.approx(2 + 4 ** (2 / 3) - 1)
    assert suggested_length(graph([(i, (i + 1) % 9) for i in range(9)])) == 2
    assert suggested_length(graph([], num_nodes=3)) == 0
