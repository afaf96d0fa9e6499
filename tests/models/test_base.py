"""What holds for every registered model."""

import copy
import pickle
import random
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphgait as gg
from graphgait.evaluation import node_classification
from graphgait.models import registry
from graphgait.storage import store
from graphgait.synthetic import planted_partition
from helpers import FEATURE_MODELS, graph, layouts

STORED = Path(__file__).parent.parent / "stored"
G, X, Y = planted_partition(300, 1500, 3, 0.9, 16, 0.3)
WORDS = sp.csr_array(
    (np.random.default_rng(0).random((300, 90)) < 0.03 + 0.1 * (np.arange(90) % 3 == Y[:, None]))
    * 1.0
)


@pytest.fixture(params=registry.EMBEDDINGS)
def make(request):
    """Makes a small model. Options that only some models have are left out for the others."""
    kind = registry.model_class(request.param)

    def model(**options):
        small = {"seed": 0, "epochs": 3, "dim": 16, "device": "cpu"} | options
        return kind(**{k: v for k, v in small.items() if k in kind().get_params()})

    return model


@pytest.fixture(autouse=True)
def features_may_be_ignored():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*ignores the features")
        yield


def accuracy(z, y=Y):
    return node_classification(z, y, train=0.5, runs=2).mean("accuracy")


@pytest.mark.parametrize("name", ["GraLSP", "MLGCL"])
def test_training_keeps_the_features_where_links_say_nothing(name):
    rng = np.random.default_rng(0)
    g = gg.Graph.from_edges(*rng.integers(300, size=(2, 1500)), num_nodes=300)
    x = rng.standard_normal((300, 100)) + 4 * np.eye(100)[Y]
    start, trained, by_the_paper = (
        accuracy(getattr(gg, name)(seed=0, **settings).fit_transform(g, x))
        for settings in ({"epochs": 0}, {}, {"feature_weight": 0})
    )
    assert trained >= start - 0.01
    assert trained > by_the_paper


SHAPES = {
    "a directed diamond and a lone node": graph([(0, 1), (0, 2), (1, 3), (2, 3)], True, 5),
    "no edges": graph([], num_nodes=4),
    "one node": graph([], num_nodes=1),
    "two nodes": graph([(0, 1)]),
    "only loops": graph([(0, 0), (1, 1)]),
    "zero weights": graph([(0, 1, 0), (1, 2, 0)]),
    "extreme weights": graph([(0, 1, 1e300), (1, 2, 1e-300), (2, 3, 1)]),
    "a star": nx.star_graph(30),
    "a clique": nx.complete_graph(9),
    "a matching": graph([(2 * i, 2 * i + 1) for i in range(10)]),
    "components": nx.disjoint_union(nx.cycle_graph(5), nx.path_graph(4)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_node_of_any_graph_gets_a_finite_embedding(make, shape):
    n = gg.graph.as_graph(SHAPES[shape]).num_nodes
    for x in (None, X[:n], WORDS[:n], np.ones((n, 2)), X[:n, :1] * 1e30):
        z = make().fit_transform(SHAPES[shape], x)
        assert (z.shape, z.dtype) == ((n, 16), np.float32)
        assert np.isfinite(z).all()


@pytest.mark.parametrize("x", [X, WORDS, None], ids=["dense", "words", "none"])
def test_the_defaults_recover_planted_classes(make, x):
    assert accuracy(type(make())(seed=0).fit_transform(G, x)) > 0.9


def test_edge_weights_count_and_their_unit_does_not(make):
    src, dst = np.random.default_rng(0).integers(300, size=(2, 6000))
    weights = np.where(Y[src] == Y[dst], 1, 2**-7)
    z, scaled = (
        make(epochs=20).fit_transform(gg.Graph.from_edges(src, dst, weights * unit))
        for unit in (1, 2**20)
    )
    np.testing.assert_array_equal(z, scaled)
    assert accuracy(z) > 0.9 > 0.5 > accuracy(make().fit_transform(gg.Graph.from_edges(src, dst)))


def test_a_seed_repeats_exactly_and_no_global_generator_is_touched(make):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), legacy, torch.get_rng_state().tolist()))

    g, x, _ = planted_partition(3000, 20_000, 4, 0.9, 64, 0.5)
    before, z = states(), make().fit_transform(g, x)
    assert states() == before
    with torch.no_grad():
        np.testing.assert_array_equal(make().fit_transform(g, x), z)
    unseeded = make(seed=None)
    first = unseeded.fit_transform(G, X)
    np.testing.assert_array_equal(make(seed=unseeded.seed_).fit_transform(G, X), first)
    assert not np.allclose(unseeded.fit_transform(G, X), first)


def test_every_form_of_the_input_gives_the_same_result(make, tmp_path):
    expected, data = make().fit_transform(G, X), G.to_pyg()
    for x in [*layouts(X, tmp_path)[:-1], torch.tensor(X, requires_grad=True), sp.csr_array(X)]:
        np.testing.assert_array_equal(make().fit_transform(G.to_scipy(), x), expected)
    data.x = torch.tensor(X)
    np.testing.assert_array_equal(make().fit_transform(data), expected)
    expected = make().fit_transform(G, WORDS)
    for x in (WORDS.toarray(), sp.coo_matrix(WORDS), torch.tensor(WORDS.toarray()).to_sparse()):
        np.testing.assert_array_equal(make().fit_transform(G, x), expected)


@pytest.mark.parametrize("x", [X, WORDS, None], ids=["dense", "words", "none"])
def test_round_trips_embed_the_same(make, tmp_path, x):
    model = make()
    z = model.fit_transform(G, x)
    model.save(tmp_path / "m.ggm")
    loaded = type(model).load(tmp_path / "m.ggm", "cpu")
    assert loaded.get_params() == model.get_params() == clone(model).get_params()
    for other in (
        loaded,
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        model.set_params(dim=3),
    ):
        np.testing.assert_array_equal(other.transform(G, x), z)


@pytest.mark.parametrize("features", [True, False])
def test_new_nodes_of_a_grown_graph_land_among_their_class(make, features):
    old = gg.Graph.from_scipy(G.to_scipy()[:240, :240])
    model = make(epochs=40, dim=32)
    probe = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        model.fit_transform(old, X[:240] if features else None), Y[:240]
    )
    # The grown graph lists its nodes in another order, so only ids can match them.
    order = np.arange(300)[::-1]
    grown = gg.Graph.from_edges(*(299 - ends for ends in G.arcs()), ids=order)
    assert (
        probe.score(model.transform(grown, X[order] if features else None)[:60], Y[order][:60])
        > 0.7
    )


@pytest.mark.parametrize("make", FEATURE_MODELS, indirect=True)
def test_a_data_frames_columns_are_matched_by_name(make):
    frame = pd.DataFrame(X).add_prefix("f")
    model = make().fit(G, frame)
    expected = model.transform(G, X)
    np.testing.assert_array_equal(model.transform(G, frame.iloc[:, ::-1]), expected)
    with pytest.raises(ValueError, match="lack, such as 'f0'"):
        model.transform(G, frame.add_suffix("x"))


def test_features_taken_as_they_are_may_be_constant():
    model = gg.GraLSP(components=None, epochs=1).fit(G, np.ones((300, 5)))
    assert model.module_.layers[0].own.shape == (5, 32)


@pytest.mark.parametrize("make", FEATURE_MODELS, indirect=True)
def test_where_transform_cannot_work_it_says_why(make):
    other = planted_partition(200, 900, 3, 0.9, 16, 0.3, seed=1)
    with pytest.raises(NotFittedError):
        make().transform(G, X)
    with_features, without = make().fit(G, X), make().fit(G)
    assert with_features.transform(*other[:2], same_nodes=False).shape == (200, 16)
    for call, message in (
        (lambda: with_features.transform(G), "16 features, but none"),
        (lambda: with_features.transform(G, X[:, :3]), "x has 3"),
        (lambda: without.transform(G, X), "fitted without features"),
        (lambda: without.transform(other[0]), "unrelated"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("make", FEATURE_MODELS, indirect=True)
def test_bad_input_is_named_and_a_failed_fit_changes_nothing(make):
    model, broken = make(), X.copy()
    z = model.fit_transform(G, X)
    broken[7, 2] = np.nan
    for x, message in (
        (X[:5], "5 rows, but the graph has 300"),
        (broken, "row 7"),
        (sp.csr_array(broken), "row 7"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(G, x)
    np.testing.assert_array_equal(model.transform(G, X), z)
    for options, message in (
        ({"dim": 0}, "dim"),
        ({"epochs": -1}, "epochs"),
        ({"device": "abacus"}, "device 'abacus'"),
        ({"distributed": True}, "init_process_group"),
        ({"num_threads": 0}, "num_threads"),
    ):
        if set(options) <= set(model.get_params()):
            with pytest.raises(ValueError, match=message):
                make(**options).fit(G, X)


def test_a_pipeline_never_hands_the_labels_to_a_model(make):
    if make().uses_features:
        with pytest.raises(TypeError, match=r"would leak.*Lookup"):
            make_pipeline(make(), LogisticRegression()).fit(G, Y)
        # A matrix of labels looks like features, but a model that took it gives no answers.
        with pytest.raises(ValueError, match="none were given"):
            make_pipeline(make(), Ridge()).fit(G, np.eye(3)[Y]).predict(G)
    ids = [f"n{i}" for i in range(300)]
    steps = make_pipeline(gg.Lookup(make(epochs=30).fit_transform(G, X), ids), LogisticRegression())
    assert (
        cross_val_score(steps, pd.DataFrame({"node": ids[::-1]}), Y[::-1]).mean() > 0.7
    )  # chance is 1/3
    with pytest.raises(ValueError, match="no such node: 'other'"):
        steps[0].transform(["other"])


@pytest.mark.parametrize("x", [X, None], ids=["dense", "none"])
def test_a_file_that_lacks_an_array_is_refused_when_it_is_opened(make, tmp_path, x):
    make().fit(G, x).save(tmp_path / "m.ggm")
    name = type(make()).__name__
    for path in (tmp_path / "m.ggm", *STORED.glob(f"{name}-counts-v1.ggm")):
        with store.opened(path, "model") as file:
            for missing in file.arrays.keys() - {"losses"}:
                rest = {name: array for name, array in file.arrays.items() if name != missing}
                store.save(tmp_path / "broken.ggm", "model", file.description, rest)
                with pytest.raises(ValueError, match="not a valid file"):
                    gg.load_model(tmp_path / "broken.ggm")


def test_a_programming_error_is_not_blamed_on_the_file():
    with pytest.raises(KeyError), store.opened(STORED / "graph-v1.gg", "graph"):
        raise KeyError
