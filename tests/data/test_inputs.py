"""One rule for labels, one for ids and one for leaks, whatever holds the data."""

import datetime
import logging
import uuid
from decimal import Decimal
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

import graphgait as gg
from graphgait._core.messages import InputWarning
from graphgait.inputs import graph_and_features, labelled_graph
from helpers import random_graph

N = 60
G, THREE = random_graph(N, 200), gg.Graph.from_edges([0, 1], [1, 2])
RNG = np.random.default_rng(0)
Y, NOISE = RNG.integers(3, size=N), RNG.standard_normal(N)


@pytest.fixture(params=["list", "array", "dict", "series", "polars", "csv", "parquet"])
def held(request, tmp_path):
    """Puts labels into one kind of container."""

    def hold(labels):
        frame = pd.DataFrame({"id": range(len(labels)), "label": labels})[::-1]
        frame.to_csv(tmp_path / "y.csv", index=False)
        frame.to_parquet(tmp_path / "y.parquet")
        return {
            "list": labels,
            "array": pd.Series(labels).convert_dtypes().to_numpy(),
            "dict": dict(enumerate(labels)),
            "series": frame["label"],
            "polars": pl.from_pandas(frame),
        }.get(request.param, tmp_path / f"y.{request.param}")

    return hold


@pytest.mark.parametrize(
    ("labels", "y", "classes"),
    [
        (["b", None, "a"], [1, -1, 0], ["a", "b"]),
        ([10, None, 9], [1, -1, 0], [9, 10]),
        ([True, False, None], [1, 0, -1], [False, True]),
        (["a|b", "b", None], [[1, 1], [0, 1], [0, 0]], ["a", "b"]),
        ([["a", "b"], ["b"], []], [[1, 1], [0, 1], [0, 0]], ["a", "b"]),
    ],
)
def test_labels_mean_the_same_in_every_container(held, labels, y, classes):
    assert [found.tolist() for found in gg.read_labels(held(labels), THREE)] == [y, classes]


def test_a_negative_number_is_no_label_and_is_counted(held, caplog, recwarn):
    with caplog.at_level(logging.INFO, "graphgait"):
        assert gg.read_labels(held([4, -1, 0]), THREE)[0].tolist() == [1, -1, 0]
    assert "1 negative label" in caplog.text + "".join(str(w.message) for w in recwarn)
    with pytest.raises(ValueError, match="2 different ones"):
        gg.read_labels(held([-2, -1, 0]), THREE)
    with pytest.raises(ValueError, match="what a negative number means"):
        gg.NodeClassifier().fit(THREE, y=[1, -1, -1])
    with pytest.warns(UserWarning, match="a negative number is none"):
        gg.NodeClassifier().fit(THREE, y=[1, -1, 1])


@pytest.mark.parametrize("numbers", [np.arange(N) // 2 * 0.37, np.arange(N) ** 2])
def test_prices_and_counts_are_no_classes(held, numbers):
    with pytest.raises(ValueError, match="regression"):
        gg.read_labels(held(numbers.tolist()), G)
    assert len(gg.read_labels(held(numbers.tolist()), G, categories=True)[1]) == len(set(numbers))


def test_a_comma_among_labels_is_a_question(held):
    with pytest.raises(ValueError, match="separator=','"):
        gg.read_labels(held(["a, b", "b", "c"]), THREE)
    assert gg.read_labels(held(["a, b", "b", "c"]), THREE, separator=",")[0].sum() == 4
    assert gg.read_labels(held(["a, b", "b", "c|d"]), THREE, separator="")[0].tolist() == [0, 1, 2]


WORDS = np.array(["no", "maybe", "yes"])[Y]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.c_[NOISE, Y], Y),
        (sp.csr_array(np.c_[NOISE, Y]), np.where(np.arange(N) < 40, Y, -1)),
        (pd.DataFrame({"p": NOISE, "q": WORDS}), dict(enumerate(WORDS))),
        (pd.DataFrame({"p": NOISE, "q": Y > 0}), np.where(Y > 0, "yes", "no")),
        (pd.DataFrame({"p": NOISE, "churn": Y + 5}), pd.Series(Y, name="Churn")),
        (np.c_[NOISE, Y > 0], np.c_[NOISE > 0, Y > 0]),
    ],
)
def test_a_copy_of_the_labels_is_refused_by_name_or_by_value(x, y):
    for use in (gg.NodeClassifier().fit, gg.evaluation.score_classifier):
        with pytest.raises(ValueError, match="would leak labels"):
            use(G, x, y=y)


def test_agreement_by_chance_on_few_labels_is_no_leak():
    assert labelled_graph(G, np.c_[NOISE, Y], np.where(np.arange(N) < 6, Y, -1)).features.width == 2


def test_the_command_finds_a_leak_on_one_side_and_answers_for_that_side(run, capsys):
    src, dst = RNG.integers(N, size=(2, 600))
    pd.DataFrame({"user_id": src, "item_id": dst // 2}).to_csv("shop.csv", index=False)
    users = pd.DataFrame({"id": range(N), "p": NOISE, "tier": Y})
    users.to_csv("users.csv", index=False)
    users[["id", "tier"]].rename(columns={"tier": "label"}).to_csv("y.csv", index=False)
    line = "classify shop.csv --left-features users.csv --side left -o out.csv --seed 0 --labels"
    with pytest.raises(SystemExit):
        run(f"{line} y.csv")
    assert "--exclude tier" in capsys.readouterr().err
    said = run(f"{line} users.csv --column tier --save-model m.ggm").err
    assert float(said.partition("cross-validated accuracy ")[2][:5]) < 0.7
    run("classify shop.csv --left-features users.csv --load-model m.ggm -o again.csv")
    for name in ("out.csv", "again.csv"):
        assert pd.read_csv(name)["side"].tolist() == ["left"] * N


def test_a_named_index_is_the_id(tmp_path):
    g = gg.Graph.from_networkx(nx.Graph([(2, 1), (1, 0)]))
    frame = pd.DataFrame({"rank": [1, 2, 0], "p": [0.5, 1.5, 2.5]}).rename_axis("tree")
    frame.to_parquet(tmp_path / "x.parquet")
    for source in (frame, tmp_path / "x.parquet"):
        assert gg.read_features(source, g)[1].tolist() == [[0, 2.5], [2, 1.5], [1, 0.5]]
    assert gg.read_labels(pd.Series({0: "a", 1: "b"}), THREE)[0].tolist() == [0, 1, -1]
    calls = pd.DataFrame({"a": [1, 1, 2], "b": [2, 2, 3], "m": [3, 4, 5]}).groupby(["a", "b"])
    summed = gg.Graph.from_frame(calls.agg(weight=("m", "sum"), last=("m", str)))
    assert (summed.ids.tolist(), summed.weights.tolist()) == ([1, 2, 3], [7, 7, 5, 5])


def test_any_matrix_can_carry_ids():
    x = sp.csr_array(np.eye(3))
    assert np.asarray(graph_and_features(THREE, gg.Table(x, ids=[2, 0, 1]))[1])[2, 0] == 1
    assert gg.read_features(x, THREE, ids=[2, 0, 1])[1][2, 0] == 1


@pytest.mark.parametrize("late", [0, 3000])
def test_files_and_frames_judge_a_column_alike(write, late):
    g = random_graph(late + 8, 9)
    frame = pd.DataFrame({"id": range(late + 8), "size": [*"12" * (late // 2 + 3), "5+", "5+"]})
    frame = frame.assign(zip=["00042", "10037"] * (late // 2 + 4), code=[7, 9] * (late // 2 + 4))
    for source in (frame, write(frame.to_csv(index=False))):
        with pytest.warns(InputWarning, match="'size' holds numbers, and also '5\\+'"):
            table = gg.read_features(source, g, categories="code")[1]
        assert [sorted(c.levels) for c in table.columns] == [
            ["1", "2", "5+"],
            ["00042", "10037"],
            ["7", "9"],
        ]


def test_a_fitted_model_reads_a_column_as_it_did_in_the_fit():
    frame = pd.DataFrame({"code": pd.Categorical(Y), "n": Y**2})
    model = gg.Embedder(dim=4, seed=0)
    z = model.fit_transform(G, frame)
    later = pd.DataFrame({"code": Y, "n": pd.Categorical(Y**2)})
    np.testing.assert_allclose(model.transform(G, later), z, atol=1e-5)


def test_cells_of_rarer_kinds(write, tmp_path):
    def values(source, **options):
        return np.asarray(gg.read_features(source, THREE, **options)[1]).tolist()

    assert values(write("id\tf\n0\t0,1,0\n1\t1,1,0\n2\t0,0,1\n")) == [
        [0, 1, 0],
        [1, 1, 0],
        [0, 0, 1],
    ]
    assert values(write(b"id,town\n0,Tr\xe9\n1,Ab\n2,Ab\n"), encoding="latin-1")[0] == [0, 1]
    times = pd.DataFrame({"id": [0, 1, 2], "at": [f"1970-01-01T00:0{m}:00Z" for m in range(3)]})
    assert values(times) == values(write(times.to_csv(index=False))) == [[0], [60], [120]]
    pl.DataFrame({"k": pl.Series(list("aba"), dtype=pl.Categorical)}).write_parquet(tmp_path / "k")
    assert values(tmp_path / "k")[1] == [0, 1]
    until = pa.table({"until": [datetime.datetime(9999, 12, 31)] * 3})
    pq.write_table(until, tmp_path / "u", use_deprecated_int96_timestamps=True, store_schema=False)
    assert values(tmp_path / "u")[0] == [253402214400]


def test_a_graph_files_own_attributes_are_features_or_labels(tmp_path):
    nxg = nx.karate_club_graph()
    nx.set_node_attributes(nxg, dict(nxg.degree), "degree")
    for save in (nx.write_gml, nx.write_graphml, nx.write_gexf):
        save(nxg, tmp_path / "g")
        g = gg.read_graph(tmp_path / "g")
        assert gg.read_labels(tmp_path / "g", g, "club")[0].sum() == 17
        assert gg.read_features(tmp_path / "g", g, exclude="club")[1][0].tolist() == [16]


def test_arrows_ids_are_those_that_pandas_gives():
    wide = [Decimal(10**20 + i) for i in range(2)]
    columns = [
        (pa.array(wide, pa.decimal128(38, 10)), wide),
        (pa.array([b"ab", b"\xff"]), ["ab", "ff"]),
    ]
    if hasattr(pa, "uuid"):
        ids = [uuid.UUID(int=i) for i in range(2)]
        columns.append((pa.array([id_.bytes for id_ in ids], pa.uuid()), ids))
    for column, expected in columns:
        g = gg.Graph.from_frame(pa.table({"from": column, "to": column[:1].take([0, 0])}))
        assert g.ids.tolist() == list(map(str, expected))


def test_folders_of_parquet(tmp_path):
    def read(name, parts):
        for part, columns in parts.items():
            (path := tmp_path / name / part).parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table(columns), path)
        return gg.read_graph(tmp_path / name)

    old, new = {"from": [1], "to": [2]}, {"from": [3], "to": [4]}
    assert read("bare", {"000000_0": old, "000001_0": new}).num_edges == 2
    days = read("days", {"time=5/a.parquet": old, "time=6/a.parquet": new})
    assert days.edge_table.times.tolist() == [5, 6]
    with pytest.raises(ValueError, match="has the weight nan"):
        read("grown", {"a.parquet": old, "b.parquet": new | {"weight": [9.0]}})
    with pytest.raises(ValueError, match="Delta Lake"):
        read("delta", {"a.parquet": old, "_delta_log/0.json": new})


def test_a_file_that_cannot_fit_in_memory_is_refused_early(write, monkeypatch):
    monkeypatch.setattr("graphgait._native.memory_capacity", lambda: 2.0**28)
    with pytest.raises(ValueError, match="a sixteenth of the memory"):
        gg.read_graph(write(b"<graphml>" + b" " * 2**25))


def test_the_command_uses_an_option_or_refuses_it(run, write, capsys):
    write("id,grade,name\n" + "".join(f"{i},g{i % 2},n{i}\n" for i in range(150)), "two.csv")
    run(
        "classify edges.csv --labels two.csv --column grade --id-column name -o y.csv "
        "--save-model m"
    )
    write("from,to\nn0,n1\nn0,new\n", "pairs.csv")
    said = run("links edges.csv --method popularity --pairs pairs.csv -o p.csv").err
    assert ("'new'" in said, Path("p.csv").read_text().splitlines()[2]) == (True, "n0,new,")
    for line, message in (
        ("classify edges.csv --load-model m --seed 1 -o y.csv", "no --seed"),
        ("embed edges.csv --id-column name -o z.csv", "belong to --features"),
        ("embed edges.csv --time when -o z.csv", "--time when is no column"),
        ("links edges.csv --bipartite -k 1 --node new --side left -o p.csv", "no such node"),
    ):
        with pytest.raises(SystemExit):
            run(line)
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("cells", [("1,200.25", "3.5"), ("1.200,25", "3,5"), ("1 200,25", "3,5")])
def test_grouped_digits_are_numbers(cells):
    _, x = gg.read_features(pd.DataFrame({"amount": [*cells, "7"]}), THREE)
    assert x.ravel().tolist() == [1200.25, 3.5, 7]


@pytest.mark.parametrize("date", ["5 Mar 2024", "05-Mar-2024", "March 5, 2024"])
def test_a_month_may_have_its_name(date):
    g = gg.Graph.from_frame(pd.DataFrame({"source": [0], "target": [1], "date": [date]}))
    assert g.edge_table.times[0] == np.datetime64("2024-03-05")


def test_an_empty_column_has_no_role(write):
    assert gg.read_graph(write("source,target,date,relation\n0,1,,\n1,2,,\n")).edge_table is None


def test_another_column_of_ids_is_not_the_labels(write):
    rows = "".join(f"{90 + i},{i},{'ab'[i % 2]}\n" for i in range(6))
    y, _ = gg.read_labels(write("old_id,new_id,kind\n" + rows), range(6), id_column="new_id")
    assert y.tolist() == [0, 1] * 3


def test_a_file_without_a_header_is_not_both_features_and_labels(run, tmp_path, capsys):
    (tmp_path / "g.txt").write_text("".join(f"{i} {i + 1}\n" for i in range(9)))
    (tmp_path / "t.csv").write_text("".join(f"{i},{i % 2}\n" for i in range(10)))
    with pytest.raises(SystemExit):
        run("classify g.txt --features t.csv --labels t.csv -o out.csv")
    assert "--column" in capsys.readouterr().err
