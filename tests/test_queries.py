import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import graphgait as gg
from helpers import graph


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def plain(x, queries, k, metric, excluded=None):
    """By sorting all scores."""
    x, queries = x.astype(float), queries.astype(float)
    norms = np.outer(*(np.linalg.norm(rows, axis=1) for rows in (queries, x)))
    scores = {
        "dot": lambda: queries @ x.T,
        "cosine": lambda: queries @ x.T / np.where(norms > 0, norms, 1),
        "euclidean": lambda: cdist(queries, x),
    }[metric]()
    if excluded is not None:
        scores[excluded] = np.nan
    order = np.argsort(scores if metric == "euclidean" else -scores, axis=1, kind="stable")[:, :k]
    scores = np.take_along_axis(scores, order, axis=1)
    return np.where(np.isnan(scores), -1, order), scores


def assert_same(found, expected):
    np.testing.assert_array_equal(found[0], expected[0])
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("metric", ["dot", "cosine", "euclidean"])
@pytest.mark.parametrize(
    ("n", "m", "d", "k"), [(1, 1, 1, 1), (5000, 70, 17, 10), (300, 600, 64, 90)]
)
def test_queries_equal_the_float64_oracle(n, m, d, k, metric, at_every_level):
    x = (noise(n, d) * np.exp(2 * noise(n, 1, seed=3))).astype(np.float32)
    queries, excluded = noise(m, d, seed=1).astype(np.float32), noise(m, n, seed=2) > 0.5

    def search(threads=None):
        return gg.knn(
            x, k, metric, queries=queries, exclude=sp.csr_array(excluded), num_threads=threads
        )

    for found in (*at_every_level(search), search(1), search(7)):
        assert_same(found, plain(x, queries, k, metric, excluded))


@given(st.integers(1, 80), st.integers(1, 30), st.sampled_from(["dot", "euclidean"]), st.data())
def test_ties_zero_rows_and_short_answers(n, d, metric, data):
    rng, k = np.random.default_rng(data.draw(st.integers(0, 99))), data.draw(st.integers(1, n))
    x, queries = (rng.integers(-2, 3, (m, d)) * (rng.random((m, d)) < 0.15) for m in (n, 9))
    excluded = rng.random((9, n)) < rng.random((9, 1))
    for form in (np.asarray, sp.csr_array):
        for other in (np.asarray, sp.coo_array):
            found = gg.knn(form(x), k, metric, queries=other(queries), exclude=excluded)
            assert_same(found, plain(x, queries, k, metric, excluded))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_zero_row_has_the_cosine_zero(form):
    x, queries = np.eye(40)[[0, 0, 1, 2]] * [[-1], [0], [1], [0]], np.eye(40)[:2] * [[1], [0]]
    assert_same(gg.knn(form(x), 4, queries=queries), plain(x, queries, 4, "cosine"))


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_without_queries_a_row_is_not_its_own_answer(metric):
    x, g = noise(50, 8), graph([(i, (i + 1) % 50, i % 2) for i in range(50)])
    own, linked = np.eye(50, dtype=bool), np.roll(np.eye(50, dtype=bool), 1, axis=1)
    assert_same(gg.knn(x, 49, metric), plain(x, x, 49, metric, own))
    assert_same(gg.knn(x, 49, metric, exclude=g), plain(x, x, 49, metric, own | linked | linked.T))
    assert gg.knn_graph(x, 49, metric, exclude=g).num_edges == 50 * 47 // 2


def test_mahalanobis_queries():
    x, queries, root = noise(200, 5), noise(7, 5, seed=1), noise(5, 5, seed=2)
    found = gg.knn(x, 4, "mahalanobis", queries=queries, M=root @ root.T)
    assert_same(found, plain(x @ root, queries @ root, 4, "euclidean"))


@pytest.mark.parametrize("metric", ["dot", "cosine", "euclidean"])
def test_approximate_queries_reach_their_recall(metric):
    rng = np.random.default_rng(0)
    rows = (2 * noise(30, 8)[rng.integers(30, size=24_000)] + noise(24_000, 8, seed=1)) @ noise(
        8, 24, seed=2
    )
    x, queries = rows[:20_000], rows[20_000:]
    seen = sp.lil_array((4000, 20_000))
    seen[np.arange(4000), gg.knn(x, 1, metric, queries=queries)[0][:, 0]] = 1
    seen[0, 15:] = 1  # its cells leave it short of answers
    exact = gg.knn(x, 10, metric, queries=queries, exclude=seen)[0]
    found, again = (
        gg.knn(
            x,
            10,
            metric,
            "approx",
            queries=queries,
            exclude=seen,
            recall=0.9,
            seed=0,
            num_threads=t,
        )[0]
        for t in (1, 3)
    )
    np.testing.assert_array_equal(found, again)
    np.testing.assert_array_equal(found[0], exact[0])
    assert not seen.tocsr()[np.arange(4000).repeat(10), found.ravel()].any()
    assert 0.9 <= (found[:, :, None] == exact[:, None]).any(axis=2).mean() < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": noise(2, 4)}, "4 columns, but x has 3"),
        ({"queries": [[0, 0, 0], [1, np.nan, 1]]}, "row 1 of queries"),
        ({"queries": noise(2, 3), "exclude": np.eye(5)}, "2 × 5"),
        ({"queries": noise(2, 3), "k": 6}, "from 1 to the number of rows"),
        ({"queries": pd.DataFrame(noise(2, 3), columns=list("cba"))}, "same order"),
        ({"metric": "dot", "warm_start": np.zeros((5, 1), int)}, "warm_start"),
    ],
)
def test_bad_queries_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gg.knn(pd.DataFrame(noise(5, 3), columns=list("abc")), **{"k": 1} | options)


def test_no_queries_give_no_rows():
    assert gg.knn(noise(5, 3), 2, queries=np.zeros((0, 3)))[0].shape == (0, 2)


def test_the_command_answers_nodes_and_queries(run):
    ids, x = gg.read_embeddings("x.csv")
    indices, scores = gg.knn(x, 3)
    lines = [line.split("\t") for line in run(f"knn x.csv --node {ids[4]} -k 3").out.splitlines()]
    assert lines == [
        [ids[4], ids[j], f"{s:.4f}"] for j, s in zip(indices[4], scores[4], strict=True)
    ]
    gg.write_embeddings("q.npy", x[:2], ["new", ids[0]])
    for extension in ("csv", "parquet", "npz"):
        run(f"knn x.csv --queries q.npy -k 1 -o k.{extension}")
    for found in (pd.read_csv("k.csv"), pd.read_parquet("k.parquet")):
        assert found.iloc[:, :2].to_numpy().tolist() == [["new", ids[0]], [ids[0], ids[1]]]
    with np.load("k.npz") as found:
        assert (found["query_ids"].tolist(), len(found["ids"])) == (["new", ids[0]], 150)
