"""Link models of graphs with relations."""

import copy
import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphgait as gg
from graphgait.evaluation import relations
from graphgait.features.pairs import relation_features
from graphgait.features.pairs.programs import evaluated
from graphgait.features.pairs.rules import Rules
from graphgait.features.pairs.triples import arcs_of


def pharmacy(seed=0, drugs=90):
    """A drug treats the diseases of the genes that it binds, and causes random ones."""
    rng = np.random.default_rng(seed)

    def random(first, count, second, among):
        ends = {first: np.arange(count).repeat(2), second: rng.integers(among, size=2 * count)}
        return pd.DataFrame(ends).drop_duplicates()

    binds, marks = random("drug", drugs, "gene", 60), random("disease", 50, "gene", 60)
    treats = binds.merge(marks)[["drug", "disease"]].drop_duplicates()
    return {
        ("drug", "binds", "gene"): binds,
        ("disease", "marks", "gene"): marks,
        ("drug", "causes", "disease"): random("drug", drugs, "disease", 50),
        ("drug", "treats", "disease"): treats,
    }


FRAMES, TREATS = pharmacy(), ("drug", "treats", "disease")
HIDDEN = FRAMES[TREATS][::12]
G = gg.Graph.from_frames(FRAMES | {TREATS: FRAMES[TREATS].drop(HIDDEN.index)})


def as_triples(frames):
    """One table without types."""
    pieces = [
        pd.DataFrame(
            {
                "source": first + own[first].astype(str),
                "target": last + own[last].astype(str),
                "kind": name,
            }
        )
        for (first, name, last), own in frames.items()
    ]
    return pd.concat(pieces, ignore_index=True)


@cache
def fitted():
    return gg.LinkPredictor(seed=0).fit(G)


def hidden_pairs():
    return np.column_stack([G.numbers(HIDDEN[end], end) for end in HIDDEN])


@pytest.mark.parametrize("relation", ["treats", "~treats"])
def test_it_finds_the_hidden_triples_in_both_directions(relation):
    pairs = hidden_pairs()[:, :: -1 if "~" in relation else 1]
    assert (fitted().recommend(3, pairs[:, 0], relation)[0] == pairs[:, 1:]).any(
        axis=1
    ).mean() > 0.9
    top = set(map(tuple, fitted().top_pairs(len(pairs), relation=relation)[0].tolist()))
    assert len(top & set(map(tuple, pairs.tolist()))) > 0.8 * len(pairs)


def test_answers_are_the_best_scores_of_the_nodes_that_can_stand_there():
    model, drugs, diseases = fitted(), G.nodes_of("drug"), G.nodes_of("disease")
    every = np.array([(a, b) for a in drugs for b in diseases])
    table = model.score_pairs(every, "treats").reshape(len(drugs), -1)
    table[G.view("treats").to_scipy()[drugs][:, diseases].toarray() > 0] = -np.inf
    found, scores = model.recommend(4, relation="treats")
    np.testing.assert_allclose(scores[drugs], -np.sort(-table)[:, :4], atol=1e-4)
    assert (np.delete(found, drugs, axis=0) == -1).all()
    assert model.sources("~treats").tolist() == list(diseases)
    assert set(model.recommend(60, [0], "treats", among=diseases[:5])[0][0]) <= {-1, *diseases[:5]}


def test_kinds_are_inferred_where_nodes_have_no_types():
    g = gg.Graph.from_frame(as_triples(FRAMES), relation="kind")
    with pytest.raises(ValueError, match="no relation of this graph"):
        (model := gg.LinkPredictor(method="popularity").fit(g)).recommend(relation="cures")
    found = model.to_frame(500, relation="treats")
    assert found["source"].str.startswith("drug").all()
    assert found["target"].str.startswith("disease").all()
    counts = ("disease" + FRAMES[TREATS]["disease"].astype(str)).value_counts()
    assert (found["score"] == found["target"].map(counts).fillna(0)).all()


def test_rules_have_the_confidences_that_counting_gives():
    g = gg.synthetic.knowledge_graph(60, 200, 3)
    index = gg.LinkPredictor(method="popularity").fit(g).state_.index
    rules = Rules.mine(index, np.random.default_rng(0))
    arcs, by_code = arcs_of(index, np.arange(60)), np.zeros((6, 60, 60), bool)
    by_code[arcs.codes, arcs.src, arcs.dst] = True

    def reached(path, source, hidden=None):
        nodes = np.arange(60) == source
        for step, code in enumerate(path):
            nodes = by_code[code][nodes].any(axis=0)
            nodes[source] = False
            if hidden is not None and (step, code) == (0, 0):
                nodes[hidden] = False
        return nodes

    best = np.zeros((60, 60))
    assert rules.starts[3] > rules.starts[2] > rules.starts[1]
    for rule in range(rules.starts[3]):
        path, hits, unknown = rules.paths[np.array([rule])].indices, 0, 0
        for source, target in np.argwhere(by_code[0]):
            ends = reached(path, source, target)
            hits, unknown = hits + ends[target], unknown + (ends & ~by_code[0, source]).sum()
        assert rules.measures[rule, 0] == pytest.approx(hits / (hits + unknown + 5))
        if len(path) == 2:
            best = np.maximum(
                best, rules.measures[rule, 0] * np.array([reached(path, s) for s in range(60)])
            )
    signal = {"": relation_features._parts("best")["two_step_rules.best"].entry()}
    found = evaluated(signal, rules.on(index, 0), *np.argwhere(best >= 0).T)
    np.testing.assert_allclose(found.values.reshape(60, 60), best, rtol=1e-5)


def test_reasons_are_real_typed_paths():
    found = fitted().explain(HIDDEN, 1, relation="treats").query("kind == 'path'")
    assert len(found) == len(HIDDEN)
    for reason, (drug, disease) in zip(found["reason"], HIDDEN.to_numpy(), strict=True):
        gene = int(re.fullmatch(rf"{drug} -binds-> (\d+) <-marks- {disease}", reason)[1])
        assert [drug, gene] in FRAMES["drug", "binds", "gene"].to_numpy().tolist()


def test_an_update_brings_a_new_drug_its_diseases(tmp_path):
    model, marks = copy.copy(fitted()), FRAMES["disease", "marks", "gene"]
    gene = marks["gene"].mode()[0]
    model.update({("drug", "binds", "gene"): pd.DataFrame({"drug": [-5], "gene": [gene]})})
    model.save(tmp_path / "m.ggm")
    expected = {f"disease:{own}" for own in marks["disease"][marks["gene"] == gene]}
    for own in (model, gg.load_model(tmp_path / "m.ggm")):
        assert set(own.to_frame(len(expected), [-5], relation="treats")["target"]) == expected
    assert len(model.to_frame(3, basket=[1, 2], relation="treats")) == 3
    with pytest.raises(ValueError, match="no relation 'cures'"):
        model.update({("drug", "cures", "disease"): HIDDEN})


def test_examples_teach_what_is_missing():
    """Unlike the graph's own, these drugs treat what they cause."""
    wanted = FRAMES["drug", "causes", "disease"]
    examples = gg.Graph.from_frames({TREATS: wanted.query("drug < 60")})
    found = gg.LinkPredictor(seed=0).fit(G, examples=examples).recommend(1, range(60, 90), "treats")
    assert G.view("causes").to_scipy()[np.arange(60, 90), found[0][:, 0]].mean() > 0.9
    with pytest.raises(ValueError, match="at least 30 links that the graph lacks, not 0"):
        gg.LinkPredictor().fit(G, examples=G)


def test_ranks_are_filtered_and_ties_take_the_mean():
    g = gg.synthetic.knowledge_graph(45, 300, 3)
    rest, test, _ = relations._split(g, 0.2, 0)
    table = np.random.default_rng(0).integers(9, size=(45, 45)).astype(float)

    def recommend(k, nodes, relation, among, exclude):
        scores = np.pad(
            np.where(exclude.toarray(), np.nan, table[nodes]),
            ((0, 0), (0, k)),
            constant_values=np.nan,
        )
        order = np.argsort(-scores, axis=1)[:, :k]
        scores = np.take_along_axis(scores, order, axis=1)
        return np.where(np.isnan(scores), -1, order), scores

    expected = []
    for sign, src, dst in (("", test.src, test.dst), ("~", test.dst, test.src)):
        for a, code, b in zip(src, test.codes, dst, strict=True):
            rivals = table[
                a, g.view(sign + g.relations[code // 2]).to_scipy()[[a]].toarray()[0] == 0
            ]
            expected.append(1 + (rivals > table[a, b]).sum() + (rivals == table[a, b]).sum() / 2)
    np.testing.assert_array_equal(relations.ranks(recommend, rest, test, []), expected)


def test_a_log_predicts_one_relation_from_another():
    """Users buy what they viewed a while ago."""
    rng = np.random.default_rng(0)
    views = pd.DataFrame({"user": rng.integers(60, size=900), "item": rng.integers(200, size=900)})
    views["time"] = np.arange(900)
    log = pd.concat([views.assign(kind="view"), views.assign(kind="buy", time=views["time"] + 80)])
    model = gg.LinkPredictor(seed=0).fit(
        gg.Graph.from_frame(log.query("time < 900"), relation="kind")
    )
    due = views[820:]
    found = model.to_frame(4, relation="buy").set_axis(["user", "item", "score"], axis=1)
    assert len(due.merge(found)) > 0.8 * len(due)
    bought = model.to_frame(300, [due["item"].iloc[0]], relation="~buy", repeats=True)
    assert len(bought) == 60


def test_relations_without_direction_score_alike_from_both_ends():
    g = gg.Graph.from_frame(as_triples(pharmacy(drugs=30)), relation="kind", directed=False)
    model = gg.LinkPredictor(seed=0).fit(g)
    found = model.recommend(3, relation="treats")[0]
    assert not g.view("treats").to_scipy()[np.nonzero(found >= 0)[0], found[found >= 0]].any()
    assert " -treats- " in " ".join(
        model.explain(np.c_[range(99), found[:99, 0].clip(min=0)], relation="treats")["reason"]
    )


def test_the_commands_know_relations(run):
    as_triples(pharmacy(drugs=30)).to_csv("kg.csv", index=False)
    run("links kg.csv --relation kind --predict ~treats -k 2 --reasons -o k.csv --save-model m.ggm")
    found = pd.read_csv("k.csv")
    assert found["target"].str.startswith("drug").all()
    assert found["reasons"].str.contains("->").any()
    run("links --load-model m.ggm --predict ~treats --pairs k.csv -o again.csv")
    np.testing.assert_allclose(pd.read_csv("again.csv")["score"], found["score"], atol=1e-4)
    scores = json.loads(run("evaluate kg.csv --relation kind --links --by-relation --json").out)
    treats = scores["groups"]["treats"]
    assert treats["runs"]["mrr"][0] > 1.1 * max(
        b["runs"]["mrr"][0] for b in treats["baselines"].values()
    )
