import networkx as nx
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import graphgait as gg
from graphgait.evaluation import node_classification
from graphgait.features.nodes import PLAIN_PARTS
from graphgait.synthetic import planted_partition, triad_graph


def accuracy(z, y, train=0.4):
    return node_classification(z, y, train=train, val=0.1, runs=3).mean("accuracy")


@pytest.mark.parametrize(
    ("classes", "share", "gain", "part"),
    [(4, 0.9, 0.2, "community"), (4, 0.25, -0.01, "features"), (2, 0.05, 0.1, "neighbourhood")],
)
def test_the_graph_is_used_as_far_as_it_helps(classes, share, gain, part):
    model, gains = gg.Embedder(seed=0), []
    for seed in range(3):
        g, x, y = planted_partition(2000, 12_000, classes, share, 48, 0.17, seed)
        gains.append(accuracy(model.fit_transform(g, x), y) - accuracy(x, y))
    assert np.mean(gains) > gain
    assert model.report_[part] > 0.1
    assert all(model.report_[name] > 0 for name in PLAIN_PARTS)


@pytest.mark.parametrize(("share", "floor"), [(0.3, 0.73), (0.35, 0.81)])
def test_a_faint_homophily_is_used_where_nodes_have_many_neighbours(share, floor):
    """The features alone score 0.59; with the best share of the neighbours' mean, 0.69 and 0.78."""
    scores = []
    for seed in range(3):
        g, x, y = planted_partition(3000, 45_000, 5, share, seed=seed)
        scores.append(accuracy(gg.embed(g, x, seed=0), y, train=0.2))
    assert np.mean(scores) > floor


def test_roles_are_told_apart_without_features():
    g, y = triad_graph(100)
    assert (g.num_nodes, np.unique(np.diff(g.indptr)[:100]).tolist()) == (1300, [6])
    assert accuracy(gg.embed(g, seed=0), y) > 0.95


def test_roles_count_on_a_small_graph():
    """As among airports, the class is the quarter of the nodes by traffic, which degrees follow."""
    rng = np.random.default_rng(0)
    traffic = rng.lognormal(0, 1, 131)
    g = gg.Graph.from_edges(*rng.choice(131, (2, 1500), p=traffic / traffic.sum()), num_nodes=131)
    y, degrees = traffic.argsort().argsort() * 4 // 131, np.log1p(np.diff(g.indptr))[:, None]
    ours, simple = (
        node_classification(z, y, runs=20).mean("accuracy") for z in (gg.embed(g, seed=0), degrees)
    )
    assert ours > simple - 0.05


@pytest.mark.parametrize("group", [nx.complete_graph(8), nx.path_graph(8), nx.star_graph(7)])
def test_small_components_have_places_of_their_own(group):
    ends = np.array(group.edges).T[:, None] + 8 * np.arange(5000)[:, None]
    nearest = gg.knn(gg.embed(gg.Graph.from_edges(*ends.reshape(2, -1)), dim=64, seed=0), 1)[0]
    assert np.mean(nearest[:, 0] // 8 == np.arange(40_000) // 8) > 0.95


def test_the_end_of_a_path_is_nearest_its_neighbours():
    assert gg.knn(gg.embed(nx.path_graph(60), seed=0), 1)[0][0, 0] in (1, 2)


def test_direction_counts():
    """Each node gets and sends about as many arcs, but class 0 only sends and class 1 only gets."""
    src, dst = np.random.default_rng(0).integers(300, size=(2, 1500))
    y = np.arange(300) % 2
    src, dst = (
        np.where(y[src] == 0, src, dst)[y[src] != y[dst]],
        np.where(y[src] == 0, dst, src)[y[src] != y[dst]],
    )
    noise = np.random.default_rng(1).integers(300, size=(2, 700))
    g = gg.Graph.from_edges(
        np.r_[src, noise[0], noise[1]], np.r_[dst, noise[1], noise[0]], directed=True
    )
    model = gg.Embedder(seed=0, parts="role")
    assert (
        accuracy(model.fit_transform(g), y)
        > accuracy(gg.embed(g.to_undirected(), seed=0, parts="role"), y) + 0.2
    )
    backwards = g.with_edges(*g.arcs()[::-1])
    assert not np.allclose(gg.embed(g, seed=0), gg.embed(backwards, seed=0), atol=0.1)


def test_adding_isolated_nodes_moves_no_other():
    g = planted_partition(600, 3000, 4)[0]
    model = gg.Embedder(seed=0)
    z = model.fit_transform(g)
    np.testing.assert_allclose(model.transform(g.with_nodes(range(900)))[:600], z, atol=5e-3)


def test_an_aligned_refit_keeps_yesterdays_classifier_working(tmp_path):
    g, _, y = planted_partition(1200, 7000, 2, 0.8)
    old = gg.Graph.from_scipy(g.to_scipy()[:1100, :1100])
    yesterday = gg.Embedder(seed=0, dim=32)
    probe = LogisticRegression().fit(yesterday.fit_transform(old)[:500], y[:500])
    today = gg.Embedder(seed=1, dim=32)
    z = today.fit_transform(g, align_to=yesterday)
    aligned, kept = (
        roc_auc_score(y[500:], probe.decision_function(rows[500:]))
        for rows in (z, yesterday.transform(g))
    )
    assert aligned > kept - 0.02 > 0.9
    today.save(tmp_path / "m.ggm")
    np.testing.assert_array_equal(gg.load_model(tmp_path / "m.ggm").transform(g), z)


@pytest.mark.parametrize("part", PLAIN_PARTS)
def test_each_part_stands_alone(part):
    g, x, _ = planted_partition(300, 1500, 3, 0.9, 16, 0.5)
    model = gg.Embedder(parts=[part], seed=0)
    np.testing.assert_array_equal(model.fit_transform(g, x), model.transform(g, x))
    assert model.report_[part] == 1


def test_the_result_does_not_depend_on_threads_or_vector_level(at_every_level):
    g, x, _ = planted_partition(5000, 40_000, 4, 0.8, 40)
    first, *others = at_every_level(lambda: gg.embed(g, x, seed=0, num_threads=1))
    for z in (*others, gg.embed(g, x, seed=0, num_threads=5)):
        np.testing.assert_array_equal(z, first)


@pytest.mark.parametrize("dim", [None, 1, 700])
def test_the_width(dim):
    g, x, _ = planted_partition(900, 3000, 3, 0.9, 600, 0.5)
    for features in (x, None):
        assert gg.embed(g, features, dim=dim).shape[1] == (
            dim or (256 if features is None else 512)
        )


def test_a_row_of_counts_keeps_its_total():
    """Long and short texts of the same words differ in nothing else."""
    rng = np.random.default_rng(0)
    g = gg.Graph.from_edges(*rng.integers(400, size=(2, 1000)), num_nodes=400)
    y = np.arange(400) % 2
    x = (rng.random((400, 200)) < 0.05) * (1 + 4 * y[:, None])
    model = gg.Embedder(seed=0)
    z = model.fit_transform(g, x)
    assert gg.evaluation.node_classification(z, y, runs=2).mean("accuracy") > 0.95
    np.testing.assert_allclose(model.transform(g, x), z, atol=1e-5)
