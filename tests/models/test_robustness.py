"""Features and weights that must not spoil any model's embeddings."""

import functools

import numpy as np
import pandas as pd
import pytest

import graphgait as gg
from graphgait.evaluation import node_classification
from graphgait.models import registry
from graphgait.synthetic import planted_partition
from helpers import FEATURE_MODELS

G, X, Y = planted_partition(1500, 6000, 4, 0.6, 16, 0.45)
RNG = np.random.default_rng(0)


def accuracy(z, y=Y):
    return node_classification(z, y, train=0.3, val=0.1, runs=3).mean("accuracy")


def score(name, g, x):
    return accuracy(registry.model_class(name)(seed=0).fit_transform(g, x))


@functools.cache
def clean(name):
    return score(name, G, X)


SPOILED = {
    "a row of -9999": np.where(np.arange(1500)[:, None] == 7, -9999, X),
    "log-normal columns": np.exp(2 * X),
    "cells of -999": np.where(RNG.random(X.shape) < 0.002, -999, X),
    "integers near 2**60": (1000 * X).astype(np.int64) + 2**60,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FEATURE_MODELS)
class TestEveryModel:
    @pytest.mark.parametrize("flaw", SPOILED)
    def test_wild_values_cost_at_most_a_point(self, name, flaw):
        assert score(name, G, SPOILED[flaw]) > clean(name) - 0.01

    def test_one_huge_weight_has_a_local_effect(self, name):
        weights = np.ones(len(G.indices))
        weights[0] = 1e9
        assert score(name, G.with_edges(*G.arcs(), weights), X) > clean(name) - 0.015


def test_columns_are_judged_one_by_one():
    g, x, y = planted_partition(1000, 3000, 4, 0.25, 3, 8.0)
    measured = x * [10, 5, 300] + [2000, 50, 2000]
    unrelated = np.eye(60)[RNG.integers(60, size=1000)]
    as_words = (
        pd.DataFrame(measured).add_prefix("f").assign(region=unrelated.argmax(axis=1).astype(str))
    )
    as_words["region"] = "r" + as_words["region"]
    for table in (np.hstack([measured, unrelated]), as_words):
        assert accuracy(gg.embed(g, table, seed=0), y) > accuracy(x, y) - 0.02


def test_a_column_in_a_large_unit_does_not_drown_the_others():
    g, x, y = planted_partition(1000, 3000, 4, 0.25, 8, 1.5)
    noisy = np.column_stack([1e6 + 1e5 * RNG.standard_normal(1000), 1e-4 * x])
    assert accuracy(gg.embed(g, noisy, seed=0), y) > accuracy(x, y) - 0.02


@pytest.mark.slow
def test_useless_features_cost_at_most_three_points(data):
    with np.load(data / "suite" / "cora-ml.npz") as saved:
        g, y = gg.Graph.from_edges(*saved["edges"].T, directed=True), saved["y"]

    def with_features(x):
        return node_classification(gg.embed(g, x, seed=0), y, train=0.1, val=0.1, runs=3).mean(
            "accuracy"
        )

    for useless in (RNG.standard_normal((len(y), 128)), np.eye(len(y), dtype=np.float32)):
        assert with_features(useless) > with_features(None) - 0.03
