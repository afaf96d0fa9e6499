import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import graphgait as gg
import oracles
from helpers import edges_by_id, layouts

METRICS = ("cosine", "euclidean", "gaussian")


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def assert_exact(found, x, k, metric="cosine", **options):
    indices, scores = oracles.knn(x, k, metric, **options)
    np.testing.assert_array_equal(found[0], indices)
    np.testing.assert_allclose(found[1], scores, rtol=1e-6, atol=1e-7)


def recall(x, indices, metric):
    rows = np.arange(0, len(x), 20)
    return (
        (indices[rows, :, None] == gg.knn(x, indices.shape[1], metric)[0][rows, None])
        .any(axis=2)
        .mean()
    )


@pytest.fixture(scope="module")
def clustered():
    rng = np.random.default_rng(0)
    x = 2 * noise(10, 8)[rng.integers(10, size=30_000)] + noise(30_000, 8, seed=1)
    return (x @ noise(8, 24, seed=2) + 0.1 * noise(30_000, 24, seed=3)).astype(np.float32)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(2, 3, 1), (33, 5, 32), (700, 17, 10), (600, 131, 120), (2500, 2, 3)]
)
def test_exact_search_equals_the_float64_oracle(n, d, k, metric, at_every_level):
    x = noise(n, d).astype(np.float32)
    first, *others = at_every_level(lambda: gg.knn(x, k, metric))
    assert_exact(first, x, k, metric)
    for other in [
        *others,
        gg.knn(x, k, metric, num_threads=1),
        gg.knn(x, k, metric, num_threads=7),
    ]:
        np.testing.assert_array_equal(other, first)


@given(
    st.integers(2, 150), st.integers(1, 20), st.sampled_from(METRICS), st.floats(0.03, 1), st.data()
)
def test_ties_go_to_the_lower_index(n, d, metric, density, data):
    """Small integers tie all the time, and give equal rows and zero rows."""
    rng, k = np.random.default_rng(data.draw(st.integers(0, 99))), data.draw(st.integers(1, n - 1))
    x = rng.integers(-1, 3, (n, d)) * (rng.random((n, d)) < density)
    wide = sp.hstack([sp.csr_array(x), sp.csr_array((n, 10 * d))])
    for rows in (x, x.astype(np.float32), wide):
        assert_exact(gg.knn(rows, k, metric), x, k, metric)


HARD = {
    "near 1e5, 0.01 apart": 1e5 + 0.01 * noise(400, 16),
    "two far, tight clusters": np.repeat([[1e5], [-1e5]], 200, axis=0) + 0.01 * noise(400, 16),
    "an outlier": np.vstack([noise(399, 16), np.full(16, 1e30)]),
    "norms over 12 orders": noise(400, 16) * 10.0 ** np.linspace(-6, 6, 400)[:, None],
    "tiny": 1e-100 * noise(400, 16),
    "huge": 1e100 * noise(400, 16),
    "sorted on a line": np.linspace(0, 1, 400)[:, None] ** 2 * np.ones(16),
    "a lattice in the tree": np.random.default_rng(0).integers(12, size=(4500, 3)),
    "near 1e5 in the tree": 1e5 + 0.01 * noise(3000, 2),
}


@pytest.mark.parametrize("name", HARD)
def test_estimates_never_lose_a_neighbour(name):
    np.testing.assert_array_equal(
        gg.knn(HARD[name], 5, "euclidean")[0], oracles.knn(HARD[name], 5, "euclidean")[0]
    )


def test_sparse_rows_far_from_the_origin_do_not_cancel():
    x = HARD["near 1e5, 0.01 apart"]
    wide = sp.hstack([sp.csr_array(x), sp.csr_array((400, 2**30))])
    assert_exact(gg.knn(wide, 5, "euclidean"), x, 5, "euclidean")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("density", [0.001, 0.05])
def test_sparse_rows(metric, density):
    x = sp.random_array((500, 400), density=density, random_state=0, format="csr")
    x.data = np.round(4 * x.data) - 1  # with stored zeros and negative entries
    assert_exact(gg.knn(x, 7, metric), x.toarray(), 7, metric)


@pytest.mark.parametrize("rank", [20, 3])
def test_mahalanobis(rank):
    x, root = noise(300, 20), noise(rank, 20, seed=1)
    for rows in (x, sp.csr_array(x)):
        assert_exact(
            gg.knn(rows, 6, "mahalanobis", M=root.T @ root), x, 6, "mahalanobis", m=root.T @ root
        )


def test_the_default_mahalanobis_matrix_undoes_the_columns_units():
    x = noise(300, 6) @ noise(6, 6, seed=1)
    expected = oracles.knn(x, 5, "mahalanobis", np.linalg.inv(np.cov(x.T)))
    indices, scores = gg.knn(
        np.column_stack([x * 10.0 ** np.arange(6), np.ones(300)]), 5, "mahalanobis"
    )
    assert (indices == expected[0]).mean() > 0.99
    np.testing.assert_allclose(scores, expected[1], rtol=1e-2)


def test_the_gaussian_kernel_ranks_by_distance_where_it_underflows():
    x = noise(100, 8)
    for sigma in (1e-3, 2.0):
        assert_exact(gg.knn(x, 4, "gaussian", sigma=sigma), x, 4, "gaussian", sigma=sigma)


@pytest.mark.parametrize("method", ["exact", "approx"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("value", [0, 1])
def test_many_equal_rows(method, metric, value):
    indices, _ = gg.knn(np.full((300_000, 16), value, np.float32), 3, metric, method)
    assert indices[:4].tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]]
    assert (indices[4:] == [0, 1, 2]).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("wanted", [0.7, 0.95])
def test_approximate_search_reaches_its_recall(clustered, metric, wanted):
    indices, scores = gg.knn(clustered, 10, metric, "approx", recall=wanted, seed=0)
    assert wanted <= recall(clustered, indices, metric) < 1
    assert (np.diff(scores) * (-1 if metric == "cosine" else 1) >= 0).all()
    with_self = np.sort(np.column_stack([indices, np.arange(len(indices))]))
    assert (np.diff(with_self) > 0).all()


def test_approximate_search_depends_on_the_seed_alone(clustered, at_every_level):
    x = np.vstack([clustered, np.zeros((50, 24), np.float32), clustered[:1].repeat(50, axis=0)])
    first, *others = at_every_level(lambda: gg.knn(x, 10, method="approx", seed=1))
    for other in [
        *others,
        *(gg.knn(x, 10, method="approx", seed=1, num_threads=t) for t in (1, 7)),
    ]:
        np.testing.assert_array_equal(other, first)
    assert (gg.knn(x, 10, method="approx", seed=2)[0] != first[0]).any()


@pytest.mark.parametrize("change", [0, 0.05, 3])
def test_a_warm_start_reaches_the_recall_however_stale(clustered, change):
    moved = clustered + change * noise(*clustered.shape, seed=5).astype(np.float32)
    for start in (
        gg.knn(clustered, 10)[0],
        gg.knn_graph(clustered, 10),
        np.zeros((30_000, 2), int),
    ):
        assert (
            recall(moved, gg.knn(moved, 10, method="approx", warm_start=start, seed=0)[0], "cosine")
            >= 0.95
        )


def test_knn_graph_is_the_union_of_both_directions():
    x = noise(50, 4)
    arcs = {(i, j) for i, row in enumerate(oracles.knn(x, 3)[0].tolist()) for j in row}
    assert edges_by_id(gg.knn_graph(x, 3, directed=True)) == dict.fromkeys(arcs)
    assert edges_by_id(gg.knn_graph(x, 3)) == dict.fromkeys(arcs | {(j, i) for i, j in arcs})


def test_any_layout_and_dtype(tmp_path):
    x = np.round(10 * noise(60, 9)).astype(np.float32)
    for other in [*layouts(x, tmp_path), *(x.astype(t) for t in ("i1", "i8", "f2", "g"))]:
        assert_exact(gg.knn(other, 4), x, 4)


@pytest.mark.parametrize(
    "form", [np.asarray, lambda x: sp.hstack([sp.csr_array(x), sp.csr_array((9, 99))])]
)
@pytest.mark.parametrize("metric", ["cosine", "mahalanobis"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_a_bad_value_is_named_by_its_row(form, metric, bad):
    x = noise(9, 3)
    x[6, 1] = bad
    with pytest.raises(ValueError, match="row 6"):
        gg.knn(form(x), 2, metric)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 9}, "less than the number of rows"),
        ({"k": 0}, "k must"),
        ({"metric": "l1"}, "metric must"),
        ({"sigma": 1}, "belongs to"),
        ({"metric": "gaussian", "sigma": 0}, "sigma"),
        ({"metric": "mahalanobis", "M": -np.eye(3)}, "semidefinite"),
        ({"metric": "mahalanobis", "M": np.eye(2)}, "3 × 3"),
        ({"method": "approx", "recall": 1.5}, "recall"),
        ({"method": "approx", "warm_start": np.full((9, 2), 9)}, "warm_start"),
        ({"x": np.ones(9)}, "rows and columns"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        gg.knn(**{"x": noise(9, 3), "k": 2, **options})
