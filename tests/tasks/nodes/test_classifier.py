import csv
import json
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Ridge

import graphgait as gg
from graphgait._core.messages import InputWarning
from graphgait.learn import network, ridge
from graphgait.learn.propagation import LabelPropagation
from graphgait.synthetic import planted_partition
from graphgait.tasks.nodes import folds, training
from helpers import graph

G, X, Y = planted_partition(300, 1500, 3, 0.9, 16, 0.3)


def first(count, y=Y):
    """The labels of the first nodes alone."""
    known = y.copy()
    known[count:] = False if y.ndim == 2 else -1
    return known


def fit(g=G, x=None, y=None, **options):
    return gg.NodeClassifier(seed=0, **options).fit(g, x, y=first(60) if y is None else y)


@pytest.mark.parametrize("x", [X, None], ids=["features", "none"])
def test_two_labels_a_class_suffice(x):
    few = np.concatenate([np.flatnonzero(label == Y)[:2] for label in range(3)])
    model = fit(x=x, y={node: Y[node] for node in few})
    assert np.mean(model.predict() == Y) > 0.9
    np.testing.assert_array_equal(model.predict_proba()[few], np.eye(3)[Y[few]])
    np.testing.assert_allclose(model.predict_proba().sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("g", [G, nx.cycle_graph(300), graph([(i, i ^ 1) for i in range(300)])])
def test_a_labels_own_value_never_reaches_its_out_of_fold_scores(g, monkeypatch):
    """With folds, penalties and the class prior held fixed, changing one label changes only other
    nodes' rows."""
    seen, fit_ensembles, fit_propagation = [], training._fit_ensembles, LabelPropagation.fit

    def recording(base, *more):
        seen.append(base)
        return fit_ensembles(base, *more)

    monkeypatch.setattr(folds, "stratified", lambda rows, count: np.arange(len(rows)) % count)
    monkeypatch.setattr(ridge, "_penalty", lambda *_: 1.0)
    monkeypatch.setattr(training, "_fit_ensembles", recording)
    monkeypatch.setattr(
        LabelPropagation, "fit", lambda inputs, nodes, _: fit_propagation(inputs, nodes, np.eye(3))
    )
    changed = first(200)
    changed[7] = (Y[7] + 1) % 3
    fit(g, X, first(200)), fit(g, X, changed)
    (row,) = np.flatnonzero((seen[0].targets != seen[1].targets).any(axis=1))
    before, after = (
        np.hstack([own.scores.values for own in base.held_out.stackers.values()]) for base in seen
    )
    moves = np.abs(before - after).max(axis=(1, 2))
    assert moves[row] < 1e-4 < 1e-3 < np.median(moves)


@pytest.mark.parametrize("directed", [False, True])
def test_shuffled_labels_score_at_chance(directed):
    rng = np.random.default_rng(0)
    g = gg.Graph.from_edges(*rng.integers(4000, size=(2, 5000)), None, directed, 4000)
    y = rng.integers(3, size=4000)
    model = fit(g, rng.standard_normal((4000, 20)), first(2000, y))
    assert model.estimate_["accuracy"] == pytest.approx(1 / 3, abs=0.035)
    assert np.mean(model.predict()[2000:] == y[2000:]) == pytest.approx(1 / 3, abs=0.035)
    assert model.predict_proba()[2000:].max(axis=1).mean() < 0.4


def test_the_estimate_and_the_confidence_are_honest():
    g, x, y = planted_partition(6000, 15_000, 4, 0.55, 8, 0.3)
    model = fit(g, x, first(2500, y))
    is_right, confidence = (model.predict() == y)[2500:], model.predict_proba()[2500:].max(axis=1)
    assert 0.5 < is_right.mean() < 0.95
    assert model.estimate_["accuracy"] == pytest.approx(is_right.mean(), abs=0.03)
    assert model.estimate_["majority_accuracy"] == np.bincount(y[:2500]).max() / 2500
    bins = (confidence * 10).astype(int)
    assert np.abs(np.bincount(bins, is_right - confidence)).sum() / len(bins) < 0.04


def test_it_relies_on_what_tells_the_class():
    rng = np.random.default_rng(0)
    g = gg.Graph.from_edges(*rng.integers(2000, size=(2, 8000)), num_nodes=2000)
    x = rng.standard_normal((2000, 4))
    for signal, values in {
        "features": x[:, 0],
        "neighbours' features": g.to_scipy() @ x[:, 0],
        "role": np.diff(g.indptr) - 7.5,
    }.items():
        y = (values > 0) * 1
        model = fit(g, x, first(1000, y))
        assert np.mean(model.predict()[1000:] == y[1000:]) > 0.9
        assert max(model.reliance_, key=model.reliance_.get) == signal
        assert model.estimate_["roc_auc"] > 0.95


def test_direction_counts_and_unlike_neighbours_tell_the_class():
    """Every arc leads from one class to the next, which only the direction tells from the last."""
    rng, y = np.random.default_rng(0), np.arange(3000) % 3
    src = np.arange(3000).repeat(2)
    g = gg.Graph.from_edges(src, 3 * rng.integers(1000, size=6000) + (src + 1) % 3, directed=True)
    model = fit(g, None, first(1500, y))
    assert np.mean(model.predict()[1500:] == y[1500:]) > 0.95


def test_labels_on_one_side_reach_across_the_other():
    likes = np.random.default_rng(0).random((200, 60)) < np.where(
        Y[:200, None] == Y[:60], 0.3, 0.02
    )
    model = fit(gg.Graph.from_biadjacency(likes), None, np.r_[first(20)[:200], [-1] * 60])
    assert np.mean(model.predict()[:200] == Y[:200]) > 0.9


def test_several_labels_a_node():
    y = np.column_stack([Y == 0, Y == 1, Y != 0, np.zeros(300, bool)])
    model = fit(x=X, y=sp.csr_array(first(150, y)))
    assert model.is_multilabel_
    assert np.mean((model.predict() == y).all(axis=1)) > 0.9
    assert model.estimate_["micro_f1"] > 0.9 > model.estimate_["majority_micro_f1"]


def test_a_class_with_one_example_and_numbers_with_gaps():
    known = first(60) * 1000
    known[0] = 10**12
    model = fit(x=X, y=known)
    assert model.classes_.tolist() == [0, 1000, 2000, 10**12]
    assert np.mean(model.predict()[60:] == Y[60:] * 1000) > 0.9


def test_every_form_of_the_labels_gives_the_same_classes():
    ids, names = [f"n{i}" for i in range(300)], np.array(["ash", "elm", "oak"])
    g, expected = gg.Graph.from_edges(*G.arcs(), ids=ids), names[fit().predict()].tolist()
    listed = dict(zip(ids[:60], names[Y[:60]].tolist(), strict=True))
    for y in (
        listed,
        [listed.get(node) for node in ids],
        pd.Series(listed).iloc[::-1],
        pd.Series([listed.get(node) for node in ids], dtype="category"),
        pl.DataFrame({"id": list(listed), "kind": list(listed.values())}),
    ):
        assert fit(g, y=y).predict().tolist() == expected
    for y in ({**listed, "ghost": "ash"}, pd.Series([*Y[:60], 0], [*ids[:60], "ghost"])):
        with pytest.warns(InputWarning, match="not nodes: 'ghost'"):
            fit(g, y=y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:5], "5 labels for 300"),
        (np.full(300, -1), "no labels"),
        (np.zeros(300), "two classes"),
        (X[:, 0], "regression"),
        ({"ghost": 1}, "none of the labelled ids"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(y=y)


@pytest.mark.parametrize(
    "g",
    [graph([], num_nodes=4), graph([(0, 1)]), graph([(0, 1, 0), (1, 2, 1e300)]), nx.star_graph(9)],
)
def test_any_graph_gets_probabilities(g):
    n = gg.graph.as_graph(g).num_nodes
    for x in (None, X[:n], np.ones((n, 2))):
        np.testing.assert_allclose(fit(g, x, {0: "a", 1: "b"}).predict_proba().sum(axis=1), 1, 1e-5)


@pytest.mark.parametrize("features", [True, False])
def test_a_saved_model_classifies_a_grown_graph(features, tmp_path):
    old, x = gg.Graph.from_scipy(G.to_scipy()[:240, :240]), X[:240] if features else None
    model = fit(old, x, first(100)[:240])
    expected = model.predict_proba()
    np.testing.assert_array_equal(
        fit(old, x, first(100)[:240], num_threads=1).predict_proba(), expected
    )
    model.save(tmp_path / "m.ggm")
    order = np.arange(300)[::-1]
    grown = gg.Graph.from_edges(*(299 - ends for ends in G.arcs()), ids=order)
    for other in (gg.load_model(tmp_path / "m.ggm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict_proba(), expected)
        np.testing.assert_allclose(other.predict_proba(old, x), expected, atol=2e-3)
        predicted = other.predict(grown, X[order] if features else None)
        assert np.mean(predicted[:60] == Y[order][:60]) > 0.9
        assert (other.estimate_, other.reliance_) == (model.estimate_, model.reliance_)


def test_the_ridges_are_those_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(ridge, "_penalty", lambda *_: 2.0)
    joined, targets, folds = (
        ridge.JoinedParts({"a": X[:, :6] + 5, "b": X[:, 6:]}, [1, 1]),
        np.eye(3)[Y],
        np.arange(300) % 5,
    )
    found = ridge.fit_ridges(joined, np.arange(300), targets, folds, 5)
    for fold, ridges in enumerate(found):
        rows, own = joined[:], targets[folds != fold]
        for name, span in {"all": slice(None), "a": slice(6), "b": slice(6, None)}.items():
            plain = Ridge(2.0).fit(rows[folds != fold, span], own - own.mean(axis=0))
            np.testing.assert_allclose(ridges[name](rows), plain.predict(rows[:, span]), atol=1e-3)


def test_the_network_learns_non_linear_effects():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((3000, 2), np.float32)
    wanted, start = np.abs(x[:, :1]) - x[:, 1:], np.ones((3000, 1), np.float32)
    trainer = network.Trainer(x, start, wanted, np.subtract, rng)
    assert not trainer.network()(x).any()
    for _ in range(30):
        trainer.train(np.arange(3000), 100, 0.01)
    assert np.abs(start + trainer.network()(x) - wanted).mean() < 0.03


def test_the_command_writes_the_librarys_answers_under_the_users_names(run):
    names = ["007", 'oak, "red"', "é"]
    with Path("few.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "label"), *((f"n{i}", names[i % 3]) for i in range(40))])
    line = "classify edges.csv --features x.csv --probabilities"
    said = run(f"{line} --labels few.csv --seed 0 -o c.csv --save-model m.ggm").err
    assert "majority_accuracy 0.350" in said
    assert "relies on features" in said
    run(f"{line} --load-model m.ggm -o c.parquet")
    g, x = gg.read_features("x.csv", gg.read_graph("edges.csv"))
    expected = fit(g, x, gg.read_labels("few.csv", g.ids)[0]).predict_proba()
    for found in (pd.read_csv("c.csv", dtype={"class": str}), pd.read_parquet("c.parquet")):
        assert found.pop("given").sum() == len(pd.read_csv("few.csv"))
        assert found.pop("held_out").between(0, 1).all()
        assert list(found) == ["id", "class", "confidence", *(f"p({name})" for name in names)]
        assert found["id"].tolist() == g.ids.tolist()
        assert found["class"].tolist() == [names[c] for c in found.iloc[:, 3:].to_numpy().argmax(1)]
        np.testing.assert_allclose(found.iloc[:, 3:], expected, atol=2e-3)
        np.testing.assert_allclose(found["confidence"], expected.max(axis=1), atol=2e-3)
    with pytest.raises(SystemExit):
        run("embed edges.csv --load-model m.ggm -o z.npy")


def test_the_command_keeps_sides_and_several_labels(run):
    Path("likes.csv").write_text("user,item\n" + "".join(f"{u},{u % 2}\n" for u in range(20)))
    Path("tags.csv").write_text("id,label\n0,a\n0,b\n2,a\n2,b\n1,c\n3,c\n")
    run("classify likes.csv --bipartite --labels tags.csv --side left --seed 0 -o c.csv")
    found = pd.read_csv("c.csv").groupby(["side", "id"])["class"].sum()
    assert (len(found), found["left", 0], found["left", 19]) == (20, "ab", "c")


@pytest.mark.parametrize("column", ["kind", "label"])
def test_the_labels_column_is_never_a_feature(run, column):
    table, rng = pd.read_csv("x.csv"), np.random.default_rng(0)
    table[column] = rng.choice(["a", "b"], 150)
    table.to_csv("both.csv", index=False)
    table[["id", column]].to_csv("own.csv", index=False)
    line = f"evaluate edges.csv --classify --features both.csv --column {column} --runs 1 --json"
    scores = json.loads(run(f"{line} --labels both.csv").out)
    assert list(scores["baselines"]) == [
        "label propagation",
        "boosted trees",
        "embed",
        "raw features",
    ]
    assert max(s["runs"]["accuracy"][0] for s in (scores, *scores["baselines"].values())) < 0.8
    apart = run(f"{line} --labels own.csv")
    assert (json.loads(apart.out), "is no feature" in apart.err) == (scores, True)


def test_evaluation_hides_the_test_labels_and_shows_the_baselines():
    split = gg.evaluation.Split(np.arange(30), np.arange(30, 60), np.arange(60, 300))
    scores = gg.evaluation.score_classifier(G, X, y=Y, splits=split)
    assert scores.mean("accuracy") == np.mean(fit(x=X).predict()[60:] == Y[60:])
    assert scores.baselines["label propagation"].mean("accuracy") > 0.9
    assert str(scores).splitlines()[0].split()[:3] == ["model", "label", "propagation"]


def test_one_label_a_class_is_used_but_claims_nothing():
    club = nx.karate_club_graph()
    model = gg.NodeClassifier(seed=0).fit(club, y={0: "Mr. Hi", 33: "Officer"})
    assert np.mean(model.predict() == [club.nodes[v]["club"] for v in club]) > 0.9
    assert model.estimate_["accuracy"] <= 0.5
