"""The kernel's smoothing, communities and clustering against NumPy and NetworkX."""

import zlib

import networkx as nx
import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval

import graphgait as gg
from graphgait import _native
from graphgait._core import threads
from graphgait._core.linalg import widened
from graphgait.features.nodes import community
from graphgait.graph.adjacency import Steps, Weighting
from helpers import random_graph

RNG = np.random.default_rng(0)
HOPS = (0.5, 0, 2, 1)


def summed_powers(a):
    step = a / a.sum(axis=1, keepdims=True).clip(min=1e-30)
    return sum(weight * np.linalg.matrix_power(step, power) for power, weight in enumerate(HOPS))


@pytest.mark.parametrize("width", [1, 33, 96, 300])
@pytest.mark.parametrize(("directed", "weighted"), [(False, False), (True, True)])
def test_smoothing_is_the_sum_of_powers(directed, weighted, width, at_every_level):
    g = random_graph(70, 200, directed=directed, weighted=weighted)
    steps, powers = Steps(g, Weighting()), summed_powers(g.to_scipy().toarray())
    x = RNG.standard_normal((70, 300), np.float32)
    first, *others = at_every_level(lambda: widened(steps.means(x, width, HOPS)))
    np.testing.assert_allclose(first, powers @ x[:, :width], atol=0.06)
    for other in others:
        np.testing.assert_array_equal(other, first)
    columns, values = RNG.integers(-1, width, 70), RNG.uniform(0.01, 500, width)
    marks = (columns[:, None] == np.arange(width)) * values
    found = widened(steps.log_marks(columns, values, HOPS))
    np.testing.assert_allclose(found, np.log1p(powers @ marks), rtol=0.02)


def test_lazy_walks_have_a_loop_at_each_node():
    g = gg.Graph.from_networkx(nx.karate_club_graph(), weight=None)
    a, words = g.to_scipy().toarray() + np.eye(34), RNG.integers(2**32, size=34, dtype=np.uint32)
    signs = 2.0 * (words[:, None] >> np.arange(32, dtype=np.uint32) & 1) - 1
    steps = Steps(g, Weighting())
    np.testing.assert_allclose(
        widened(steps.signs(words, HOPS)), summed_powers(a) @ signs, atol=0.04
    )
    expected = summed_powers(a) @ (signs / np.sqrt(a.sum(axis=1, keepdims=True)))
    np.testing.assert_allclose(widened(steps.symmetric(signs, 32, HOPS)), expected, atol=0.03)


def test_communities_are_about_as_good_as_networkxs_and_keep_to_their_size():
    nxg = nx.planted_partition_graph(20, 25, 0.3, 0.01, seed=0)
    steps = Steps(gg.Graph.from_networkx(nxg), Weighting())
    found = steps.communities(500, RNG)
    ours = [np.flatnonzero(found == c).tolist() for c in range(found.max() + 1)]
    theirs = nx.community.louvain_communities(nxg, seed=0)
    assert nx.community.modularity(nxg, ours) > nx.community.modularity(nxg, theirs) - 0.03
    assert np.bincount(steps.communities(7, RNG)).max() == 7


@pytest.fixture(scope="module")
def large():
    """Groups of 200 nodes, with enough arcs to be shared among threads."""
    src = np.arange(40_000).repeat(16)
    draws = (np.arange(len(src), dtype=np.uint64) ** 3 % 1_000_003).astype(int)
    dst = np.where(draws % 7 < 5, src // 200 * 200 + draws % 200, draws % 40_000)
    return Steps(gg.Graph.from_edges(src, dst), Weighting())


def modularity(steps, found):
    src, dst = steps.graph.arcs()
    shares = np.bincount(found, steps.degrees) / len(src)
    return np.mean(found[src] == found[dst]) - shares @ shares


@pytest.mark.parametrize("most", [50, 40_000])
def test_communities_in_batches_are_as_good_as_serial_ones_on_any_threads(large, most):
    def found(count, **options):
        with threads.using(count):
            return large.communities(most, np.random.default_rng(0), **options)

    batched, serial = found(1), found(1, is_serial=True)
    np.testing.assert_array_equal(found(3), batched)
    assert np.bincount(batched).max() <= most
    assert (batched != serial).any()
    assert modularity(large, batched) > modularity(large, serial) - 0.01


def test_serial_communities_are_those_that_old_checkpoints_were_trained_on(large):
    found = large.communities(50, np.random.default_rng(0), is_serial=True)
    assert zlib.crc32(found) == 1936712172  # from version 0.2.0


def test_the_community_filter_is_the_mean_over_thirteen_steps():
    eigenvalues = np.linspace(-1, 1, 1001)
    filters = (polyval(eigenvalues, hops) for hops in (community.HOPS, [0.025, *[0.1] * 13]))
    np.testing.assert_allclose(*filters, atol=0.005)


def test_clustering_is_exact_for_few_neighbours_and_close_for_many():
    nxg = nx.powerlaw_cluster_graph(400, 4, 0.7, seed=0)
    exact, degrees = np.array(list(nx.clustering(nxg).values())), np.array(nxg.degree)[:, 1]
    found = _native.clustering(gg.Graph.from_networkx(nxg).native, None)
    np.testing.assert_allclose(found[degrees <= 6], exact[degrees <= 6], rtol=1e-6)
    assert np.abs(found - exact)[degrees > 6].mean() < 0.04
