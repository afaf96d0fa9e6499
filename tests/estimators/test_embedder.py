import numpy as np
import pytest

import graphgait as gg
from graphgait.evaluation import node_classification
from graphgait.synthetic import planted_partition, triad_graph


def accuracy(z, y):
    return node_classification(z, y, train=0.4, val=0.1, runs=5).mean("accuracy")


@pytest.mark.parametrize(
    ("classes", "share", "gain", "part"),
    [(4, 0.9, 0.2, "community"), (4, 0.25, -0.01, "features"), (2, 0.05, 0.1, "neighbours")],
)
def test_the_graph_is_used_as_far_as_it_helps(classes, share, gain, part):
    model, gains = gg.Embedder(seed=0), []
    for seed in range(3):
        g, x, y = planted_partition(2000, 12_000, classes, share, 48, 0.17, seed)
        gains.append(accuracy(model.fit_transform(g, x), y) - accuracy(x, y))
    assert np.mean(gains) > gain
    assert model.report_[part] > 0.15
    assert bool(model.losses_) == (part == "community")


def test_roles_are_told_apart_without_features():
    g, y = triad_graph(100)
    assert (g.num_nodes, np.unique(np.diff(g.indptr)[:100]).tolist()) == (1300, [6])
    assert accuracy(gg.embed(g, seed=0), y) > 0.95


def test_a_column_in_a_large_unit_does_not_drown_the_others():
    g, x, y = planted_partition(1000, 3000, 4, 0.25, 8, 1.5)
    noisy = np.column_stack([1e6 + 1e5 * np.random.default_rng(1).standard_normal(1000), 1e-4 * x])
    assert accuracy(gg.embed(g, noisy, seed=0), y) > accuracy(x, y) - 0.02


@pytest.mark.parametrize("dim", [None, 1, 700])
def test_the_width(dim):
    g, x, _ = planted_partition(900, 3000, 3, 0.9, 600, 0.5)
    for features in (x, None):
        assert gg.embed(g, features, dim=dim, epochs=1).shape[1] == (
            dim or (256 if features is None else 512)
        )
