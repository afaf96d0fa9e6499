"""Link models of graphs with times."""

import copy
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphgait as gg
from graphgait._core.messages import InputWarning
from graphgait.features.pairs import time_features
from graphgait.features.pairs.history import Events, by_direction
from graphgait.features.pairs.programs import evaluated
from graphgait.tasks.links import forecasting, next_event
from graphgait.tasks.links.learned import next_event_inputs

G = gg.synthetic.sales_log(300, 500, 9000)
ROWS = G.edge_table
SALES = pd.DataFrame({"user": G.ids[ROWS.src], "item": G.ids[ROWS.dst], "time": ROWS.times})


@cache
def fitted():
    return gg.LinkPredictor(seed=0).fit(G)


def messages(count, seed=0):
    rng = np.random.default_rng(seed)
    ends = {"source": rng.integers(40, size=count), "target": rng.integers(40, size=count)}
    return pd.DataFrame(ends).assign(time=np.arange(count) // 2)


def test_it_beats_the_simple_forecasts_and_the_time_blind_model():
    scores = gg.evaluation.score_forecast(G, k=5)
    for metric in ("new_ndcg@5", "all_ndcg@5"):
        assert scores.mean(metric) > 1.1 * max(b.mean(metric) for b in scores.baselines.values())


def test_repeats_are_ranked_with_new_pairs_by_their_scores():
    model, users, items = fitted(), np.arange(20), np.array(G.nodes_of("right"))
    table = model.score_pairs(np.c_[users.repeat(500), np.tile(items, 20)]).reshape(20, 500)
    found = model.recommend(3, users, repeats=True)[1]
    np.testing.assert_allclose(found, -np.sort(-table)[:, :3], atol=1e-4)
    assert not G.to_scipy()[users.repeat(3), model.recommend(3, users)[0].ravel()].any()
    reasons = model.explain(SALES[:1], 100)["reason"]
    assert "pair.out.count" in set(reasons)
    with pytest.raises(ValueError, match="graph with times"):
        gg.LinkPredictor(method="popularity").fit(G.view()).recommend(repeats=True)


def test_a_basket_counts_in_its_order():
    shared = {1: 0, -1: 0}
    for user in range(20):
        history, own = ROWS.dst[ROWS.src == user], fitted().recommend(10, [user])[0][0]
        for order in shared:
            shared[order] += len(np.intersect1d(own, fitted().recommend_for(history[::order])[0]))
    assert shared[1] > max(shared[-1], 120)


@pytest.mark.parametrize("directed", [False, True])
def test_no_event_from_a_cut_on_reaches_its_index(directed):
    """Rows at the cut's own time count as the future."""
    frame, other, answers = messages(400), messages(400, seed=1), []
    for own in (frame, pd.concat([frame[:300], other[300:]])):
        own = own.assign(target=np.where(own["source"] == own["target"], 40, own["target"]))
        log = forecasting.log_of(
            gg.Graph.from_frame(own, directed=directed), np.random.default_rng(0)
        )
        index = log.fit_index(None, np.random.default_rng(0), log.events.ticks[301])
        signals = forecasting.training.ranker_inputs(index) | time_features.repeat_features(index)
        answers.append(evaluated(signals, index, *np.argwhere(np.ones((41, 41))).T).values)
    np.testing.assert_array_equal(*answers)


def test_the_unit_of_time_and_the_order_of_rows_do_not_count():
    frame = messages(300)
    dated = frame.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["time"] ** 2, "s"))
    first, second = (gg.LinkPredictor(seed=0).fit(own).recommend(3) for own in (frame, dated[::-1]))
    np.testing.assert_allclose(first[1], second[1], atol=1e-3)


@pytest.mark.parametrize("directed", [False, True])
def test_an_update_has_the_history_of_all_rows(directed, tmp_path):
    frame = messages(600).assign(stars=np.arange(600) % 5)
    options = {"directed": directed, "edge_features": "stars"}
    model = gg.LinkPredictor(seed=0).fit(gg.Graph.from_frame(frame[:300], **options))
    for start, stop in ((300, 302), (302, 590), (590, 600)):
        model.update(frame[start:stop])
    model.save(tmp_path / "m.ggm")
    np.testing.assert_array_equal(
        gg.load_model(tmp_path / "m.ggm").recommend(3), model.recommend(3)
    )
    index, rows = model.state_.index, frame
    age = index.clock.now - rows["time"].rank(method="min")
    expected = np.zeros((40, 40))
    np.add.at(expected, (rows["source"], rows["target"]), 0.5 ** (age / index.clock.halves[1]))
    expected = expected if directed else expected + expected.T - np.diag(expected.diagonal())
    found = evaluated(
        time_features.repeat_features(index), index, *np.argwhere(np.ones((40, 40))).T
    )
    np.testing.assert_allclose(
        found.column("pair.out.decayed_1"), np.log1p(expected**0.5).ravel(), atol=1e-4
    )
    with pytest.raises(ValueError, match="no times"):
        model.update(frame.drop(columns="time"))


def test_an_update_moves_a_user_on():
    model = copy.copy(fitted())
    model.update(pd.DataFrame({"user": 999, "item": [300, 301, 302], "time": [9001, 9002, 9003]}))
    assert 303 in model.to_frame(20, [999])["right"].tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_running_totals_are_those_of_an_index_of_the_past(directed):
    rng, pairs = np.random.default_rng(0), np.argwhere(np.ones((40, 40))).T
    log = forecasting.log_of(gg.Graph.from_frame(messages(400), directed=directed), rng)
    index = log.fit_index(None, rng, now := log.events.ticks[351])
    asked = Events(*pairs, np.full(1600, now), None)
    totals = next_event._totals(by_direction(log.events, directed), asked, log.clock)
    expected = evaluated(next_event_inputs(index), index, *pairs)
    found = next_event._features(totals, log.clock).select(expected.names)
    np.testing.assert_allclose(found.values, expected.values, atol=2e-3)


def test_a_stream_sees_no_event_of_its_own_time():
    """Each random event comes three times at once, which would give it away."""
    scores = gg.evaluation.score_stream(pd.concat([messages(500)] * 3), most_times=30)
    assert max(own.mean("mrr") for own in (scores, *scores.baselines.values())) < 0.25


def test_an_active_source_gets_its_next_event():
    """Each message is answered at once, which says nothing of the next tenth of the log."""
    sent = messages(1000).assign(time=2 * np.arange(1000))
    answers = sent.assign(source=sent["target"], target=sent["source"], time=sent["time"] + 1)
    g = gg.Graph.from_frame(pd.concat([sent, answers]), directed=True)
    scores = gg.evaluation.score_stream(g, rivals=30, most_times=40)
    assert scores.mean("hits@1") > 0.35 > 2 * scores.baselines["own_history"].mean("hits@1")


def test_many_small_updates_keep_the_spectrum_bounded():
    frame = messages(400)
    model = gg.LinkPredictor(seed=0).fit(frame[:200])
    longest = model.state_.index.dense["plain.norm"].column("norm").max()
    for start in range(200, 400, 5):
        model.update(frame[start : start + 5])
    assert model.state_.index.dense["plain.norm"].column("norm").max() <= longest


def test_times_that_cannot_be_cut_are_said_to_go_unused():
    with pytest.warns(InputWarning, match="times are not used"):
        assert "times" not in repr(gg.LinkPredictor().fit(messages(200).assign(time=5)))


def test_the_commands_know_logs(run):
    SALES[:2000].to_csv("sales.csv", index=False)
    assert "only --repeats" in run("links sales.csv -k 2 -o k.csv --save-model m.ggm").err
    run("links --load-model m.ggm -k 2 --repeats -o k.csv")
    assert len(
        pd.read_csv("k.csv").merge(
            SALES[:2000], left_on=["left", "right"], right_on=["user", "item"]
        )
    )
    scores = json.loads(run("evaluate sales.csv --links --cutoff 1500 --json").out)
    assert scores["protocol"].startswith("the last 25.0% of the events")
    assert "ranked as they came" in run("evaluate sales.csv --links --stream --hold-out 0.01").out
    assert "the newest 10%" in run("evaluate sales.csv --links --method popularity").out


@pytest.mark.parametrize("kind", ["no new pairs", "no source returns", "star"])
def test_a_log_may_lack_a_kind_of_example(kind):
    rng, times = np.random.default_rng(0), np.arange(1500)
    ends = {
        "no new pairs": rng.integers(10, size=(2, 1500)),
        "no source returns": [times + 1, rng.integers(times + 1)],
        "star": [0 * times, 1 + times % 700],
    }[kind]
    frame = pd.DataFrame({"source": ends[0], "target": ends[1], "time": times})
    model = gg.LinkPredictor(seed=0).fit(gg.Graph.from_frame(frame, directed=True))
    assert np.isfinite(model.recommend(3, repeats=True)[1]).all()
    assert np.isfinite(model.recommend_for([], 3)[1]).all()
