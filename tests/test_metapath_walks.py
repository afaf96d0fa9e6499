"""Metapath walks against their law, a product of the relations' transition matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import graphgait as gg

METAPATH = ["buys", "made_by", "~made_by", "~buys"]


def shop(weighted=False):
    rng = np.random.default_rng(0)
    sales = pd.DataFrame(rng.integers(5, size=(14, 2)), columns=["a", "b"])
    sales = sales.assign(weight=rng.choice([0.5, 1, 4], 14)) if weighted else sales
    makers = pd.DataFrame({"a": [0, 1, 2, 3], "b": [0, 0, 1, 1]})
    return gg.Graph.from_frames(
        {("user", "buys", "item"): sales, ("item", "made_by", "brand"): makers}
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_walks_follow_the_law(weighted):
    g, chances = shop(weighted), {(0,): 1.0}
    for relation in [*METAPATH, "buys"]:
        table, longer = g.view(relation).to_scipy().toarray(), {}
        for walk, chance in chances.items():
            row = table[walk[-1]] * (walk[-1] >= 0)
            steps = {end: row[end] / row.sum() for end in np.flatnonzero(row)} or {-1: 1}
            longer |= {(*walk, end): chance * own for end, own in steps.items()}
        chances = longer
    walks, counts = np.unique(
        gg.random_walks(g, 6, 50_000, [0], seed=0, metapath=METAPATH), axis=0, return_counts=True
    )
    assert (
        stats.chisquare(counts, [50_000 * chances[tuple(w)] for w in walks.tolist()]).pvalue > 1e-3
    )


def test_they_start_from_their_first_type_on_any_threads_and_blocks(at_every_level):
    g, law = shop(True), {"walks_per_node": 9000, "seed": 0, "metapath": METAPATH}
    first, *others = at_every_level(lambda: gg.random_walks(g, **law, num_threads=3))
    assert first[::9000, 0].tolist() == list(g.nodes_of("user"))
    for other in (*others, np.vstack(list(gg.iter_walks(g, **law, batch_size=777)))):
        np.testing.assert_array_equal(other, first)
    found, shapes = gg.walk_distribution(g, **law), gg.anonymize(first)
    commonest = found.graph_mean.argmax()
    assert found.graph_mean[commonest] == pytest.approx(
        (shapes == found.patterns[commonest]).all(axis=1).mean()
    )


def test_the_command_and_node2vec_take_them(run):
    shop().save("shop.gg")
    run("walks shop.gg --metapath buys,~buys --seed 0 -o w.npy")
    np.testing.assert_array_equal(
        np.load("w.npy"), gg.random_walks(shop(), seed=0, metapath=["buys", "~buys"])
    )
    model = gg.Node2Vec(dim=4, seed=0, metapath=["buys", "~buys"])
    models = model, gg.Node2Vec(dim=4, seed=0, epochs=0)
    moved = np.not_equal(*(own.fit(shop()).state_.rows[:, 0] for own in models)).any(axis=1)
    assert np.flatnonzero(~moved).tolist() == list(shop().nodes_of("brand"))
    model.save("m.ggm")
    np.testing.assert_array_equal(gg.load_model("m.ggm").transform(shop()), model.transform(shop()))


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ({"metapath": ["buys", "buys"]}, "no edge of 'buys' starts where"),
        ({"metapath": ["sells"]}, "no relation of this graph"),
        ({"metapath": []}, "at least one"),
        ({"metapath": ["buys"], "q": 2}, "no p or q"),
    ],
)
def test_what_they_cannot_do_is_named(law, message):
    with pytest.raises(ValueError, match=message):
        gg.random_walks(shop(), **law)
