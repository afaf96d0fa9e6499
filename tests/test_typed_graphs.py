"""Graphs with types of nodes, relations, times and edge features."""

import copy
import pickle
from datetime import timedelta
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data, HeteroData

import graphgait as gg
from graphgait import cli
from graphgait.storage import store
from helpers import edges_by_id

SALES = {
    "who": [2, 1, 2, 2],
    "what": [1, 3, 1, 3],
    "date": ["2024-03-01", "2024-01-01", "2024-02-01", "2024-02-01"],
    "amount": [5.5, 1.0, -2.0, 4.0],
}
MAKERS = {"what": [1, 3, 4], "maker": ["Oak", "Ash", "Ash"]}
KEYS = ["user:1", "user:2", "item:1", "item:3", "item:4", "brand:Ash", "brand:Oak"]
TOML = """
[[edges]]
file = "sales.csv"
name = "buys"
source_type = "user"
target_type = "item"
source = "who"
target = "what"
edge_features = ["amount"]

[[edges]]
file = "made_by.csv"
source_type = "item"
target_type = "brand"
"""
ITEMS = '[[nodes]]\nfile = "items.csv"\ntype = "item"\n'


def shop(make=pd.DataFrame):
    frames = {("user", "buys", "item"): make(SALES), ("item", "made_by", "brand"): make(MAKERS)}
    return gg.Graph.from_frames(frames, time="date", edge_features=["amount"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(SALES).to_csv("sales.csv", index=False)
    pd.DataFrame(MAKERS).to_csv("made_by.csv", index=False)
    Path("items.csv").write_text("id,price,kind\n4,9.5,u\n1,2,v\n3,4,u\n9,1,v\n")
    Path("shop.toml").write_text(TOML)
    Path("full.toml").write_text(TOML + ITEMS)


def rows_of(g):
    keys, rows = g.nodes.keys(), g.edge_table
    times = [None] * len(rows) if rows.times is None else rows.times.astype("M8[D]").astype(str)
    amounts = np.nan_to_num(rows.features.columns[0].values[:, 0])
    relations = np.array(g.relations)[rows.relations.codes]
    return list(zip(keys[rows.src], relations, keys[rows.dst], times, amounts, strict=True))


ROWS = [
    ("user:2", "buys", "item:1", "2024-03-01", 5.5),
    ("user:1", "buys", "item:3", "2024-01-01", 1),
    ("user:2", "buys", "item:1", "2024-02-01", -2),
    ("user:2", "buys", "item:3", "2024-02-01", 4),
    ("item:1", "made_by", "brand:Oak", "NaT", 0),
    ("item:3", "made_by", "brand:Ash", "NaT", 0),
    ("item:4", "made_by", "brand:Ash", "NaT", 0),
]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_give_types_and_keep_every_row(make):
    g = shop(make)
    assert (g.nodes.keys().tolist(), rows_of(g)) == (KEYS, ROWS)
    assert (g.num_edges, g.directed, g.num_left, g.nodes_of("item")) == (6, True, None, range(2, 5))
    assert g.numbers([3, 1], "item").tolist() == [3, 2]
    assert g.numbers(["Oak", 2]).tolist() == g.numbers(["brand:Oak", "user:2"]).tolist() == [6, 1]
    with pytest.raises(ValueError, match="type='user'"):
        g.numbers([1])
    with pytest.raises(ValueError, match="no such node: 4"):
        g.numbers([4], "user")
    with pytest.raises(ValueError, match="no frame has the column 'day'"):
        gg.Graph.from_frames({("a", "r", "b"): make(MAKERS)}, time="day")


def test_every_copy_is_whole(files):
    g = gg.read_graph("full.toml")
    g.save("g.gg")
    assert rows_of(g) == ROWS
    for other in (copy.deepcopy(g), pickle.loads(pickle.dumps(g)), gg.read_graph("g.gg")):
        assert (other.fingerprint(), rows_of(other)) == (g.fingerprint(), ROWS)
        assert other.features.names == ["item:price", "item:kind"]
    assert rows_of(g.to_undirected()) == rows_of(g.with_nodes([0], "user")) == ROWS
    assert type(g.ids) is np.ndarray
    with pytest.raises(ValueError, match="read-only"):
        g.edge_table.times[0] = g.edge_table.times[1]


@pytest.mark.parametrize(("name", "fault"), [("src", 99), ("relations", 2), ("dst", -1)])
def test_a_stored_edge_table_is_checked(tmp_path, name, fault):
    description, arrays = shop()._stored()
    arrays[f"edges.{name}"] = np.full(7, fault, np.int32)
    store.save(tmp_path / "g.gg", "graph", description, arrays)
    with pytest.raises(ValueError, match="not a valid file"):
        gg.Graph.load(tmp_path / "g.gg")


EVENTS = st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from("rs"), st.integers(0, 6))


@given(st.lists(EVENTS, min_size=1), st.integers(0, 7), st.booleans())
def test_a_view_is_the_decayed_sum_of_its_strictly_earlier_rows(events, before, reverse):
    g = gg.Graph.from_frame(pd.DataFrame(events, columns=["from", "to", "relation", "time"]))
    relation, expected = events[0][2], {}
    for u, v, kind, time in events:
        if kind == relation and time < before:
            pair = (v, u) if reverse else (u, v)
            expected[pair] = expected.get(pair, 0) + 0.5 ** ((before - time) / 2)
    view = g.view("~" * reverse + relation, before=before, half_life=2)
    assert edges_by_id(view) == pytest.approx(expected)
    assert view is g.view("~" * reverse + relation, before=before, half_life=2)


def test_views_by_date_keep_the_edges_that_have_no_time():
    g = shop()
    assert g.view(before="2024-02-01").num_edges == 1 + 3
    decayed = g.view("buys", before=pd.Timestamp("2024-01-03"), half_life=timedelta(days=1))
    assert decayed.weights.tolist() == [0.25]
    with pytest.raises(TypeError, match="dates"):
        g.view(before=5)
    with pytest.raises(ValueError, match="'buys', 'made_by'"):
        g.view("sells")
    split = gg.evaluation.split_links_by_time(g, share=0.2)
    assert (split.positives.tolist(), split.graph.num_edges) == ([[1, 2], [1, 3]], 4)


@pytest.mark.parametrize(
    "written",
    [
        ["2024-01-31 09:30", "2024-02-01T00:00:00"],
        ["2024-01-31T09:30:00Z", "2024-02-01T02:00:00+02:00"],
        ["31.01.2024 09:30", "01.02.2024 00:00"],
        ["1/31/2024 9:30 AM", "2/1/2024 12:00 AM"],
        ["2024/01/31 09:30:00", "2024/02/01 00:00:00"],
    ],
)
def test_dates_as_people_write_them(write, written):
    frame = pd.DataFrame({"from": [1, 2], "to": [2, 3], "Date": written})
    expected = np.array(["2024-01-31T09:30", "2024-02-01"], "M8[us]")
    typed = frame.assign(Date=pd.DatetimeIndex(expected, tz="UTC").tz_convert("Asia/Tokyo"))
    graphs = [gg.read_graph(write(frame.to_csv())), *map(gg.Graph.from_frame, (frame, typed))]
    for g in graphs:
        np.testing.assert_array_equal(g.edge_table.times, expected)


def test_times_keep_every_nanosecond(write):
    frame = pd.DataFrame({"from": 1, "to": [2, 3], "time": [2**60, 2**60 + 1]})
    dated = frame.assign(time=frame["time"].astype("M8[ns]"))
    graphs = [gg.read_graph(write(frame.to_csv())), *map(gg.Graph.from_frame, (frame, dated))]
    for g in graphs:
        assert np.diff(g.edge_table.times).astype(int).tolist() == [1]


def test_times_change_no_walk_and_no_position():
    src, dst = np.random.default_rng(0).integers(50, size=(2, 400))
    frame = pd.DataFrame({"from": src, "to": dst, "time": np.arange(400)})
    timed, plain = gg.Graph.from_frame(frame), gg.Graph.from_frame(frame, time=False)
    assert (len(timed.edge_table), plain.edge_table) == (400, None)
    for work in (gg.random_walks, partial(gg.embed, parts="position")):
        np.testing.assert_array_equal(work(timed, seed=0), work(plain, seed=0))


def test_pyg_and_networkx_bring_their_types():
    data = HeteroData()
    data["user"].x, data["item"].num_nodes = torch.eye(2), 3
    data["user", "buys", "item"].edge_index = torch.tensor([[0, 1, 1], [1, 0, 0]])
    data["user", "buys", "item"].time = torch.tensor([5, 6, 7])
    nxg = nx.MultiDiGraph()
    nxg.add_nodes_from(
        [("u0", {"kind": "user"}), ("i0", {"kind": "item"}), ("u1", {"kind": "user"})]
    )
    nxg.add_nodes_from(["i1", "i2"], kind="item")
    for time, pair in enumerate([("u0", "i1"), ("u1", "i0"), ("u1", "i0")], 5):
        nxg.add_edge(*pair, time=time, relation="buys")
    for g in (gg.Graph.from_pyg(data), gg.Graph.from_networkx(nxg, node_type="kind")):
        rows = g.edge_table
        assert (g.nodes.counts, g.relations, g.num_left) == ({"user": 2, "item": 3}, ("buys",), 2)
        assert [c.tolist() for c in (rows.src, rows.dst, rows.times)] == [
            [0, 1, 1],
            [3, 2, 2],
            [5, 6, 7],
        ]
    by_type = gg.embed(gg.Graph.from_pyg(data), {"user": np.eye(2, dtype=np.float32)}, seed=0)
    np.testing.assert_array_equal(gg.embed(data, seed=0), by_type)
    plain = Data(edge_index=torch.tensor([[0], [1]]), edge_type=torch.tensor([3]), num_nodes=2)
    assert gg.Graph.from_pyg(plain).relations == ("3",)


@pytest.mark.parametrize("extension", ["npy", "npz", "csv", "parquet", "txt"])
def test_every_output_carries_the_types(tmp_path, extension):
    g = shop()
    gg.write_embeddings(tmp_path / f"z.{extension}", np.eye(7), g)
    assert gg.read_embeddings(tmp_path / f"z.{extension}")[0].tolist() == KEYS
    np.testing.assert_array_equal(gg.read_features(tmp_path / f"z.{extension}", g)[1], np.eye(7))


def test_a_stored_model_finds_its_nodes_by_type(tmp_path):
    g = shop()
    model = gg.Node2Vec(dim=4, seed=0)
    z = model.fit_transform(g)
    model.save(tmp_path / "m.ggm")
    later = gg.load_model(tmp_path / "m.ggm").transform(g.with_nodes(["user:3"]))
    np.testing.assert_array_equal(np.delete(later, 2, axis=0), z)
    assert g.to_frame(np.arange(7)).iloc[2].tolist() == ["1", "item", 2]


def test_a_copied_link_model_keeps_the_sides():
    g = gg.Graph.from_biadjacency(np.random.default_rng(0).random((30, 20)) < 0.2)
    model = copy.deepcopy(gg.LinkPredictor(method="adamic_adar").fit(g))
    assert model.recommend(3, range(30))[0].min() >= 30


def test_the_command_reads_several_tables(files, capsys):
    cli.main(["info", "full.toml"])
    said = capsys.readouterr().out
    for fact in (
        "2 user, 4 item, 2 brand",
        "4 buys, 3 made_by",
        "2024-01-01 to 2024-03-01",
        "'amount'",
    ):
        assert fact in said
    cli.main(["embed", "full.toml", "--seed", "0", "-o", "a.csv"])
    cli.main(["embed", "shop.toml", "--features", "item=items.csv", "--seed", "0", "-o", "b.csv"])
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    np.testing.assert_allclose(
        gg.read_embeddings("a.csv")[1], gg.embed(gg.read_graph("full.toml"), seed=0), atol=1e-6
    )
    cli.main(
        [
            "classify",
            "full.toml",
            "--labels",
            "items.csv",
            "--column",
            "kind",
            "--type",
            "item",
            "-o",
            "y.csv",
        ]
    )
    assert pd.read_csv("y.csv")[["id", "type"]].values.tolist() == [
        [i, "item"] for i in (1, 3, 4, 9)
    ]
    with pytest.raises(SystemExit):
        cli.main(["embed", "full.toml", "-o", "items.csv"])
    assert "would be overwritten" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("[edges]\nfile = 'a'", {}, r"expected sections \[\[edges"),
        ("[[edges]]\nfile = 'sales.csv'", {}, "needs 'source_type', 'target_type'"),
        (TOML + "colour = 1", {}, "no key 'colour'"),
        (TOML + "weight = 'w'", {}, "made_by.csv: weight='w' is no column"),
        (TOML + "header = [1]", {}, "'header' cannot be"),
        (TOML + ITEMS.replace('"item"', '"shop"'), {}, "'shop' is no type of node"),
        (TOML, {"time": "date"}, "takes no time="),
        ("", {}, "no edges"),
    ],
)
def test_a_faulty_list_of_tables_is_named(files, text, options, message):
    Path("bad.toml").write_text(text)
    with pytest.raises(ValueError, match=f"bad.toml: .*{message}"):
        gg.read_graph("bad.toml", **options)
