import hashlib
import json
import zlib
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import graphgait as gg
import oracles
from helpers import assert_follows, graph, layouts, random_graph

KITE = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 3), (2, 2), (3, 0), (1, 0), (2, 5)]
WEIGHTS = [1, 2, 0.5, 3, 1, 0, 2, 4, 0.25, 1]
GRAPHS = {
    "plain": graph(KITE),
    "directed": graph(KITE, directed=True),
    "weighted": graph([(*e, w) for e, w in zip(KITE, WEIGHTS, strict=True)]),
    "both": graph([(*e, w) for e, w in zip(KITE, WEIGHTS, strict=True)], directed=True),
    "4-cycle": graph([(0, 1), (1, 2), (2, 3), (3, 0)]),
    "leaves": graph([(0, 1), (0, 2), (0, 3), (3, 4), (3, 5)]),
}
BIASES = [
    (1, 1),
    (0.25, 1),
    (4, 1),
    (1, 0.5),
    (1, 3),
    (0.3, 2),
    (2, 0.3),
    *product((1e-6, 1, 1e6), (1e-6, 1e6)),
    (1e-6, 1),
    (1e6, 1),
]
SOME = [{}, {"p": 0.25}, {"p": 3, "q": 0.5}, {"q": 100}]


@pytest.mark.parametrize(("p", "q"), BIASES)
@pytest.mark.parametrize("name", GRAPHS)
def test_whole_walks_follow_the_exact_law(name, p, q):
    walks = gg.random_walks(GRAPHS[name], 5, 30_000, [0], p, q, seed=3)
    assert_follows(walks, oracles.walk_law(GRAPHS[name], 0, 5, p, q))


@pytest.mark.parametrize(("p", "q"), [(0.1, 1), (0.5, 0.25), (2, 4), (1e6, 1e6)])
@pytest.mark.parametrize(("directed", "weighted"), list(product((False, True), repeat=2)))
def test_the_law_holds_in_long_rows(directed, weighted, p, q):
    g = random_graph(90, 3000, directed=directed, weighted=weighted)
    assert_follows(
        gg.random_walks(g, 3, 200_000, [0], p, q, seed=1), oracles.walk_law(g, 0, 3, p, q)
    )


def test_the_chi_square_test_notices_a_slightly_wrong_law():
    walks = gg.random_walks(GRAPHS["plain"], 5, 30_000, [0], q=1.2, seed=3)
    with pytest.raises(AssertionError):
        assert_follows(walks, oracles.walk_law(GRAPHS["plain"], 0, 5))


@pytest.mark.parametrize("bias", SOME)
@pytest.mark.parametrize("name", ["plain", "both"])
def test_neighbouring_rows_and_seeds_are_independent(name, bias):
    g = GRAPHS[name]
    law = oracles.walk_law(g, 0, 3, **bias)
    joint = {a + b: law[a] * law[b] for a in law for b in law}
    first, second = (gg.random_walks(g, 3, 30_000, [0, 0], seed=seed, **bias) for seed in (7, 8))
    pairs = (
        (first[::2], first[1::2]),
        np.split(first, 2),
        (first, second),
        (first[1:], second[:-1]),
        (first[:-1], second[1:]),
    )
    for pair in pairs:
        assert_follows(np.hstack(pair), joint)
    by_seed = [gg.random_walks(g, 3, 1, [0], seed=seed, **bias)[0] for seed in range(8000)]
    assert_follows(np.reshape(by_seed, (-1, 6)), joint)


def test_a_hub_with_weights_over_twelve_orders_of_magnitude():
    leaves = np.arange(1, 1_000_001)
    weights = 10.0 ** np.random.default_rng(0).uniform(-6, 6, len(leaves))
    weights[::10] = 0
    g = gg.Graph.from_edges(np.zeros_like(leaves), leaves, weights)
    taken = weights[gg.random_walks(g, 2, 2_000_000, [0], seed=0)[:, 1] - 1]
    assert taken.min() > 0
    bins = np.logspace(-6, 6, 121)
    law = np.histogram(weights, bins, weights=weights)[0] / weights.sum()
    assert_follows(Counter(dict(enumerate(np.histogram(taken, bins)[0]))), dict(enumerate(law)))


def test_extreme_weights_do_not_overflow():
    g = graph([(0, 1, 1e308), (0, 2, 1e308), (3, 4, 5e-324), (3, 5, 5e-324)])
    for start in (0, 3):
        steps = gg.random_walks(g, 4, 5000, [start], p=0.5, q=2, seed=0)[:, 1:2] - start
        assert_follows(steps, {(1,): 0.5, (2,): 0.5})


@pytest.mark.parametrize("bias", SOME)
def test_dead_ends_are_padded(bias):
    g = graph([(0, 1), (0, 2), (1, 3), (2, 3)], directed=True, num_nodes=5)
    walks = gg.random_walks(g, 5, 20, seed=0, **bias)
    assert set(map(tuple, walks.tolist())) == {
        (0, 1, 3, -1, -1),
        (0, 2, 3, -1, -1),
        (1, 3, -1, -1, -1),
        (2, 3, -1, -1, -1),
        (3, -1, -1, -1, -1),
        (4, -1, -1, -1, -1),
    }
    for stuck in (graph([], num_nodes=2), graph([(0, 1, 0.0)])):
        assert gg.random_walks(stuck, 3, 1, **bias).tolist() == [[0, -1, -1], [1, -1, -1]]
    assert (
        gg.random_walks(graph([]), **bias).shape
        == gg.random_walks(g, starts=[], **bias).shape
        == (0, 8)
    )


@pytest.mark.parametrize("bias", SOME)
@pytest.mark.parametrize(("length", "weighted"), [(8, False), (19, True), (1, False)])
def test_a_walk_depends_on_its_seed_and_row_alone(length, weighted, bias, at_every_level):
    g, options = (
        random_graph(3000, 9000, weighted=weighted),
        {"length": length, "walks_per_node": 23, "seed": 5, **bias},
    )
    expected = gg.random_walks(g, **options, num_threads=1)
    assert expected.dtype == np.int32
    np.testing.assert_array_equal(expected[:, 0], np.arange(3000).repeat(23))
    others = [gg.random_walks(g, **options, num_threads=threads) for threads in (2, 7)]
    others += [
        np.vstack(list(gg.iter_walks(g, **options, batch_size=size))) for size in (None, 1001)
    ]
    for other in others + at_every_level(lambda: gg.random_walks(g, **options)):
        np.testing.assert_array_equal(other, expected)


def test_the_seed_rule_is_the_documented_one():
    """SplitMix64 streams, on a graph too large for the cache so that the prefetching path runs."""

    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    g, step, seed = random_graph(200_000, 1_200_000), 0x9E3779B97F4A7C15, 2**64 - 3
    for row, walk in enumerate(gg.random_walks(g, 11, 100, [4, 9], seed=seed).tolist()):
        state = mix((mix((seed + step) % 2**64) + row * 0xD1B54A32D192ED03) % 2**64)
        for t in range(1, 11):
            around = g.indices[g.indptr[walk[t - 1]] : g.indptr[walk[t - 1] + 1]]
            assert walk[t] == around[mix((state + t * step) % 2**64) * len(around) >> 64]


def test_no_seed_gives_fresh_walks_and_results_are_not_copies():
    first, second = (gg.random_walks(GRAPHS["plain"]) for _ in range(2))
    assert (first != second).any()
    assert first.flags.writeable
    assert first.flags.c_contiguous
    assert not isinstance(first.base.base, np.ndarray | None)  # the kernel's own allocation


def test_starts_in_any_layout(tmp_path):
    starts = np.array([3, 1, 3, 0])
    expected = gg.random_walks(GRAPHS["plain"], starts=starts, seed=0)
    for other in [*layouts(starts, tmp_path), starts.astype("u1"), starts.astype("f4")]:
        np.testing.assert_array_equal(
            gg.random_walks(GRAPHS["plain"], starts=other, seed=0), expected
        )


@pytest.mark.parametrize("call", [gg.random_walks, gg.iter_walks, gg.walk_distribution])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"starts": [0, 6]}, ValueError, "start 6 is not a node"),
        ({"starts": [-1]}, ValueError, "start -1 is not a node"),
        ({"starts": [True, False]}, TypeError, "node numbers"),
        ({"length": 0}, ValueError, "length"),
        ({"length": 10**9}, ValueError, "length"),
        ({"length": 2.5}, TypeError, "length"),
        ({"walks_per_node": -1}, ValueError, "walks_per_node"),
        ({"p": 0}, ValueError, "p must"),
        ({"q": np.nan}, ValueError, "q must"),
        ({"seed": -1}, ValueError, "seed"),
        ({"num_threads": 0}, ValueError, "num_threads"),
    ],
)
def test_bad_arguments_are_refused_at_once(call, options, error, message):
    with pytest.raises(error, match=message):
        call(GRAPHS["plain"], **options)


@pytest.mark.parametrize("each", [10**12, 2**62])
def test_a_result_beyond_memory_is_refused_with_its_size(each):
    with pytest.raises(MemoryError, match=r"\d GB.*iter_walks"):
        gg.random_walks(GRAPHS["plain"], walks_per_node=each)
    assert next(gg.iter_walks(GRAPHS["plain"], walks_per_node=10**12, batch_size=5)).shape == (5, 8)


@pytest.mark.parametrize(("p", "q"), [(1, 2000), (500, 1e6), (1e6, 1e4)])
@pytest.mark.parametrize(("directed", "weighted"), list(product((False, True), repeat=2)))
def test_the_law_holds_at_a_hub_with_a_huge_q(directed, weighted, p, q):
    """Node 0 is the hub. The walks start at 1, which shares 2 and 3 with it, and has a loop."""
    edges = [(0, 0), (1, 0), (1, 1), (1, 2), (1, 3), *((0, leaf) for leaf in range(1, 1500))]
    weights = np.random.default_rng(0).integers(1, 4, len(edges)) if weighted else None
    g = gg.Graph.from_edges(*np.transpose(edges), weights, directed)
    walks = gg.random_walks(g, 3, 100_000, [1], p, q, seed=0)
    assert_follows(walks, oracles.walk_law(g, 1, 3, p, q))
    found = gg.walk_distribution(g, 3, 30_000, [1], p, q, seed=0)
    counts = dict(zip(map(tuple, found.patterns.tolist()), found.graph_mean * 30_000, strict=True))
    assert_follows(+Counter(counts), oracles.pattern_law(g, 1, 3, p, q))


def test_a_huge_q_does_not_scan_a_hub_at_each_visit():
    """Scanning would take 10¹² steps, which the time-out would end."""
    leaves = np.arange(1, 1_000_001)
    walks = gg.random_walks(gg.Graph.from_edges(0 * leaves, leaves), 3, 1, leaves, q=1e6, seed=0)
    assert np.mean(walks[:, 2] == leaves) == pytest.approx(0.5, abs=0.005)


RELEASED = json.loads((Path(__file__).parent / "stored" / "walks-v1.json").read_text())


@pytest.mark.parametrize("case", RELEASED)
def test_seeded_walks_are_those_of_the_first_release(case, at_every_level):
    directed, weighted, p, q = map(float, case.split())
    edge = np.arange(9000)
    ends = np.where(edge < 3000, 0, edge * 7919 % 2003), edge * 104729 % 3001
    g = gg.Graph.from_edges(*ends, edge % 9 if weighted else None, bool(directed))

    def digest():
        walks = gg.random_walks(g, 12, 2, p=p, q=q, seed=7)
        patterns = gg.walk_distribution(g, 5, 2, p=p, q=q, seed=7).per_node.indices
        return hashlib.sha256(walks.tobytes() + patterns.astype("i4").tobytes()).hexdigest()[:16]

    assert set(at_every_level(digest)) == {RELEASED[case]}


@pytest.mark.parametrize(("directed", "weighted"), list(product((False, True), repeat=2)))
def test_a_graph_beyond_the_cache_gives_the_same_walks(directed, weighted, at_every_level):
    """Unused nodes make it large, so its walkers are staggered and its slots packed tighter."""
    small = random_graph(200, 500, 0, directed, weighted)
    large = gg.Graph.from_edges(*small.arcs(), small.weights, directed, 2_200_000)
    assert small.native.num_loops > 0
    for starts in (np.arange(200), [3], [5, 6, 7]):
        expected = gg.random_walks(small, 21, 1, starts, seed=1)
        for walks in at_every_level(lambda s=starts: gg.random_walks(large, 21, 1, s, seed=1)):
            np.testing.assert_array_equal(walks, expected)
        shares = (gg.walk_distribution(g, 5, 50, starts, seed=1).per_node for g in (small, large))
        np.testing.assert_array_equal(*(matrix.toarray() for matrix in shares))


@pytest.mark.parametrize(("p", "q", "checksum"), [(1, 3, 1526224897), (0.2, 0.1, 3271404808)])
def test_long_biased_walks_are_those_of_version_0_2(p, q, checksum, at_every_level):
    """Their walkers drift apart, and wait for each other now and then."""
    src = np.arange(3000)
    g = gg.Graph.from_edges(src % 300, src**2 % 307 % (1 + src % 200))
    for walks in at_every_level(lambda: gg.random_walks(g, 300, 1, p=p, q=q, seed=0)):
        assert zlib.crc32(walks) == checksum
