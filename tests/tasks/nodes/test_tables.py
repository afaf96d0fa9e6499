"""Numbers, edge columns, relations, text, thresholds, known positives and reasons."""

import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import graphgait as gg
from graphgait import _native
from graphgait._core.messages import InputWarning
from graphgait.features.nodes import Inputs
from graphgait.features.nodes.edge_columns import EdgeColumns
from graphgait.features.text import words_of
from graphgait.tasks.nodes import folds

N = 600
G, X, GROUPS = gg.synthetic.planted_partition(N, 3000, 3, 0.9, 4, 0.5)
NOISE = np.random.default_rng(1).standard_normal((N, 6))
#: Links that say nothing.
RANDOM = gg.Graph.from_edges(*np.random.default_rng(2).integers(N, size=(2, 1500)), num_nodes=N)
IS_GIVEN = np.arange(N) % 2 == 0
TRUTH = GROUPS + NOISE[:, 0]
TABLE = pd.DataFrame({"size": NOISE[:, 0], "luck": NOISE[:, 2]})


def half(y, unknown=-1):
    return np.where(IS_GIVEN, y, unknown)


@cache
def regressor():
    return gg.NodeRegressor(seed=0).fit(G, TABLE, y=half(TRUTH + 0.3 * NOISE[:, 1], np.nan))


def auc(g, x, y):
    found = gg.NodeClassifier(seed=0).fit(g, x, y=half(y)).predict_proba()[:, 1]
    return roc_auc_score(y[~IS_GIVEN], found[~IS_GIVEN])


def test_numbers_have_an_honest_estimate_and_intervals(tmp_path):
    model, y = regressor(), TRUTH + 0.3 * NOISE[:, 1]
    found, (low, high) = model.predict(), model.predict_interval(0.8)
    assert (real := r2_score(y[~IS_GIVEN], found[~IS_GIVEN])) > 0.88
    assert model.estimate_["r2"] == pytest.approx(real, abs=0.03)
    assert np.mean(((low < y) & (y < high))[~IS_GIVEN]) == pytest.approx(0.8, abs=0.07)
    np.testing.assert_array_equal(found[IS_GIVEN], y[IS_GIVEN])
    model.save(tmp_path / "m.ggm")
    for copy in (gg.load_model(tmp_path / "m.ggm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict(G, TABLE), found, atol=1e-4)
        with pytest.raises(ValueError, match="pass them as g and x"):
            copy.explain([1])


@pytest.mark.parametrize("harm", ["skew", "outliers", "unit"])
def test_skew_outliers_and_units_do_no_harm(harm):
    y = TRUTH + 0.3 * NOISE[:, 1]
    forth, back = {
        "skew": (lambda v: np.exp(1.5 * v), lambda v: np.log(v) / 1.5),
        "outliers": (lambda v: np.where(np.arange(N) % 100 == 0, 1e6, v), lambda v: v),
        "unit": (lambda v: 1e9 - 1e3 * v, lambda v: (1e9 - v) / 1e3),
    }[harm]
    found = gg.NodeRegressor(seed=0).fit(G, TABLE, y=half(forth(y), np.nan)).predict()
    assert r2_score(y[~IS_GIVEN], back(found[~IS_GIVEN])) > 0.83


def test_noise_is_predicted_as_its_mean():
    model = gg.NodeRegressor(seed=0).fit(G, X, y=half(NOISE[:, 5], np.nan))
    assert model.estimate_["r2"] < 0.03
    assert model.predict(held_out=True).std() < 0.25


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ({0: "a", 1: "b", 2: 3}, "one is 'a'"),
        (np.ones(N), "not all the same"),
        (NOISE[:, 0], "their copy"),
    ],
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        gg.NodeRegressor().fit(G, TABLE, y=y)


@pytest.mark.parametrize("most_rows", [folds.MOST_ROWS, 200])
def test_held_out_answers_have_not_seen_their_labels(most_rows, monkeypatch):
    monkeypatch.setattr(folds, "MOST_ROWS", most_rows)
    y, is_flipped = (GROUPS == 0).astype(int), np.arange(N) % 20 == 0
    model = gg.NodeClassifier(seed=0).fit(G, X, y=y ^ is_flipped)
    assert roc_auc_score(is_flipped, -model.to_frame()["held_out"]) > 0.97
    noise = (NOISE[:, 5] > 0).astype(int)
    unseen = gg.NodeClassifier(seed=0).fit(G, X, y=noise).predict_proba(held_out=True)
    assert roc_auc_score(noise, unseen[:, 1]) < 0.56


def test_known_positives_rank_the_rest(tmp_path):
    known = dict.fromkeys(np.flatnonzero(GROUPS == 0)[:10].tolist(), "fraud")
    with pytest.warns(InputWarning, match="no probability"):
        model = gg.NodeClassifier(seed=0).fit(G, y=known)
    score, frame = model.predict_proba()[:, -1], model.to_frame()
    assert model.classes_[-1] == "fraud"
    assert roc_auc_score(GROUPS == 0, score) > 0.97
    assert set(frame["id"][frame["given"]]) == known.keys()
    assert frame["score"].is_monotonic_decreasing
    model.save(tmp_path / "m.ggm")
    np.testing.assert_allclose(
        gg.load_model(tmp_path / "m.ggm").predict_proba(G)[:, -1], score, atol=1e-4
    )


def test_trees_find_a_narrow_range_of_one_column():
    x = np.random.default_rng(3).standard_normal((N, 12))
    assert auc(RANDOM, x, (np.abs(x[:, 7] - 0.3) < 0.25).astype(int)) > 0.97


@pytest.mark.parametrize("outputs", [1, 3, 14])
def test_a_tree_takes_the_best_split_that_trying_all_finds(outputs):
    rng = np.random.default_rng(0)
    bins, gradients = (
        rng.integers(20, size=(200, 5), dtype=np.uint8),
        rng.standard_normal((200, outputs), np.float32),
    )
    derivatives = np.column_stack([rng.random(200, np.float32), gradients])

    def step(rows):
        return -gradients[rows].sum(axis=0) / (derivatives[rows, 0].sum() + 2)

    def merit(split):
        left = bins[:, split[0]] <= split[1]
        sides = [rows for rows in (left, ~left) if rows.sum() >= 8]
        return (len(sides) == 2) * sum(-step(rows) @ gradients[rows].sum(axis=0) for rows in sides)

    sample = np.arange(200, dtype=np.int32), np.arange(5, dtype=np.int32)
    columns, cuts, leaves = _native.grow_tree(bins, derivatives, sample, 1)
    assert (columns[0], cuts[0]) == max(np.ndindex(5, 20), key=merit)
    left = bins[:, columns[0]] <= cuts[0]
    found = _native.sum_trees(bins, (columns[None], cuts[None]), leaves.reshape(2, -1), 1)
    np.testing.assert_allclose(found, np.where(left[:, None], step(left), step(~left)), atol=1e-5)


def transfers():
    """Odd nodes send more, or at night."""
    rng = np.random.default_rng(4)
    src, dst = rng.integers(N, size=(2, 6000))
    hours = 24 * rng.integers(90, size=6000) + rng.integers(np.where(src % 3 == 0, 6, 24))
    amounts = rng.standard_normal(6000) + (src % 5 == 0)
    frame = pd.DataFrame(
        {"source": src, "target": dst, "amount": amounts, "way": rng.choice(["card", "cash"], 6000)}
    )
    return frame.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"))


def test_edge_summaries_are_those_of_a_group_by():
    frame = transfers()
    g = gg.Graph.from_frame(frame, directed=True, edge_features=["amount", "way"])
    found = dict(EdgeColumns.fit(Inputs(g), 0, None)[0]._summaries(g))
    for name, kind in {"mean": "mean", "sum": "sum", "maximum": "max", "minimum": "min"}.items():
        np.testing.assert_allclose(
            found[f"edges in, amount: {name}"],
            frame.groupby("target")["amount"].agg(kind),
            atol=1e-5,
        )
    shares = {
        "way: share of cash": frame["way"] == "cash",
        "time: share on weekends": frame["time"].dt.day_of_week > 4,
    }
    for name, flags in shares.items():
        np.testing.assert_allclose(
            found[f"edges out, {name}"], flags.groupby(frame["source"]).mean()
        )


@pytest.mark.parametrize(("period", "reason"), [(5, "amount"), (3, "time")])
def test_edge_columns_are_signal_and_are_named(period, reason):
    g, y = (
        gg.Graph.from_frame(transfers(), directed=True, edge_features="amount"),
        np.arange(N) % period == 0,
    )
    model = gg.NodeClassifier(seed=0).fit(g, y=half(y.astype(int)))
    assert roc_auc_score(y[~IS_GIVEN], model.predict_proba()[~IS_GIVEN, 1]) > 0.95
    named = model.explain([15, 45, 75], 1, of=1).query("kind == 'column'")["reason"]
    assert named.str.startswith(f"edges out, {reason}").all()
    with pytest.raises(ValueError, match="which the graph lacks"):
        model.predict(g.view())


def test_relations_are_signal_for_embeddings_too(tmp_path):
    src, dst = np.random.default_rng(5).integers(N, size=(2, 4000))
    y, frame = (NOISE[:, 4] > 0).astype(int), pd.DataFrame({"source": src, "target": dst})
    g = gg.Graph.from_frame(frame.assign(kind=np.where(y[src], "likes", "hates")), relation="kind")
    z = (model := gg.Embedder(seed=0)).fit_transform(g)
    assert gg.evaluation.node_classification(z, y, runs=1).mean("accuracy") > 0.95
    model.save(tmp_path / "m.ggm")
    np.testing.assert_allclose(gg.load_model(tmp_path / "m.ggm").transform(g), z, atol=1e-5)


@pytest.mark.parametrize(
    ("space", "letters"), [(" ", "abcdefgh"), (" ", "абвгдежз"), ("", "山川田水火木金土")]
)
def test_text_is_a_feature_in_any_script(space, letters, tmp_path):
    rng, y = np.random.default_rng(6), (NOISE[:, 4] > 0).astype(int)
    words, sign = [a + b for a in letters[1:] for b in letters[1:]], 2 * letters[0]
    texts = [space.join([*rng.choice(words, 6), *[sign] * own]) for own in y]
    frame = pd.DataFrame({"note": texts})
    model = gg.NodeClassifier(seed=0).fit(RANDOM, frame, y=half(y))
    assert np.mean(model.predict() == y) > 0.97
    node = np.flatnonzero(y & ~IS_GIVEN)[0]
    assert model.explain([node], 1)["reason"][0] == f"note: {sign}"
    model.save(tmp_path / "m.ggm")
    np.testing.assert_array_equal(
        gg.load_model(tmp_path / "m.ggm").predict(RANDOM, frame), model.predict()
    )


def test_words_keep_their_vowel_signs_and_lose_their_case():
    assert words_of("Straße, किताब!") == ["strasse", "किताब"]


def test_reasons_name_the_column_and_real_labelled_neighbours():
    node = int(np.argmax(NOISE[:, 0] * ~IS_GIVEN))
    found = regressor().explain([node]).groupby("kind").first()
    assert found["reason"]["column"] == "size"
    assert found["weight"]["column"] == pytest.approx(NOISE[node, 0], rel=0.4)
    near = int(found["reason"]["neighbour"].split()[0])
    assert IS_GIVEN[near]
    assert (G.to_scipy() + G.to_scipy() @ G.to_scipy())[node, near]


def test_the_commands_take_numbers_flags_and_lists(run):
    groups = pd.read_csv("y.txt", sep=" ", names=["id", "group"])
    prices = groups.assign(price=1234567.89 + 1000 * groups["group"].str[1].astype(int))
    prices[["id", "price"]][::2].to_csv("p.csv", index=False)
    run("regress edges.csv --labels p.csv -o v.csv --seed 0 --save-model m.ggm")
    found = pd.read_csv("v.csv").merge(prices)
    assert (found["value"] == found["price"]).tolist() == (found["given"] == 1).tolist()
    assert r2_score(found["price"], found["held_out"]) > 0.8
    run("regress edges.csv --load-model m.ggm --held-out -o w.csv")
    np.testing.assert_allclose(pd.read_csv("w.csv")["value"], found["held_out"])
    scores = json.loads(run("evaluate edges.csv --regress --labels p.csv --runs 1 --json").out)
    assert scores["runs"]["r2"][0] > 0.7

    Path("bad.txt").write_text("\n".join(groups.query("group == 'c0'")["id"][:8]))
    assert "no probability" in run("classify edges.csv --labels bad.txt -o s.csv --seed 0").err
    assert (pd.read_csv("s.csv")[:40].merge(groups)["group"] == "c0").mean() > 0.9
