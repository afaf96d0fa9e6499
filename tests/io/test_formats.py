"""Files of every kind that the field uses: each is read right, or the error names the way."""

# ruff: noqa: E501 (a sample file is easier to read on one line)
import logging
import uuid
from decimal import Decimal

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphgait as gg
from graphgait._core import ids as node_ids


def described(g):
    """Such as `a-b:2 c>d e`: edges, arcs and their weights, and then the isolated nodes."""
    keys, (src, dst) = node_ids.as_text(g.ids), g.arcs()
    weights = [""] * len(src) if g.weights is None else [f":{w:g}" for w in g.weights]
    edges = [
        f"{keys[u]}{'>' if g.directed else '-'}{keys[v]}{weight}"
        for u, v, weight in zip(src, dst, weights, strict=True)
        if g.directed or u <= v
    ]
    lone = [keys[v] for v in np.setdiff1d(np.arange(g.num_nodes), [src, dst])]
    return " ".join(edges + lone).replace("left:", "L").replace("right:", "R")


MARKET = "%MatrixMarket matrix coordinate"
READ = {
    "triples.tsv": ("a\tlikes\tb\nb\tlikes\tc\nc\tfears\ta\n", "a-b a-c b-c"),
    "headed-triples.tsv": ("subject\tpredicate\tobject\na\tlikes\tb\nc\tlikes\td\n", "a-b c-d"),
    "typed.txt": ("a b friend\nb c friend\n", "a-b b-c"),
    "tabs.sif": ("a x\tpp\tb\nb\tpd\tc\n", "a x-b b-c"),
    "several.sif": ("a pp b c d\nb pp c\nz\n", "a-b a-c a-d b-c z"),
    "numbers.sif": ("10 pp 9\n", "9-10"),
    "named.csv": (",c,a,b\nc,0,1,0\na,1,0,1\nb,0,1,0\n", "a-b a-c"),
    "corner.csv": ("name,a,b,c\nb,,,2\na,,1,\nc,,,\n", "a>b:1 b>c:2"),
    "from-r.txt": ('"a" "b" "c"\n"a" 0 1 0\n"b" 1 0 1\n"c" 0 1 0\n', "a-b b-c"),
    "no-rows.csv": ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", "a-b b-c"),
    "pandas.csv": (",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n", "0-1 1-2"),
    "bare.txt": ("0 1 0 1\n1 0 0 0\n0 0 0 1\n1 0 1 0\n", "0-1 0-3 2-3"),
    "similar.csv": (",a,b,c\na,0,0.5,0.2\nb,0.5,0,0\nc,0.2,0,0\n", "a-b:0.5 a-c:0.2"),
    "incidence.csv": (",x1,x2,x3\na,1,0,1\nb,0,1,0\n", "La-Rx1 La-Rx3 Lb-Rx2"),
    "ratings.csv": ("userId,movieId,timestamp\n1,1,1500000000\n1,2,1500000001\n", "L1-R1 L1-R2"),
    "friends.csv": ("user_id,friend_id\n1,2\n2,1\n", "1-2"),
    "colons.dat": ("1::7::4::1500000000\n2::7::2::1500000001\n", "1-7:4 2-7:2"),
    "mesh.graph": ("4 3\n2 3\n1 3\n1 2\n\n", "1-2 1-3 2-3 4"),
    "weighted.metis": ("% made up\n4 2 011\n9 3 5\n9\n9 1 5 4 6\n9 3 6\n", "1-3:5 3-4:6 2"),
    "mesh.txt": ("6 5\n2 3 4 5 6\n1\n1\n1\n1\n1\n".replace("\n1\n1\n1\n", "\n1 3 4\n1 2\n1 2\n", 1).replace("6 5", "6 7"), "1-2 1-3 1-4 1-5 1-6 2-3 2-4"),
    "plain.graph": ("1 2\n2 3\n", "1-2 2-3"),
    "genes.tsv": ("#Row ID\tGene A\tGene B\tSymbol A\tSymbol B\n90\t1\t2\tP\tQ\n91\t2\t3\tQ\tR\n", "1-2 2-3"),
    "string.tsv": ("#node1\tnode2\ttext\tcombined_score\nA\tB\t0\t0.9\nB\tC\t0\t0.4\n", "A-B:0.9 B-C:0.4"),
    "links.txt": ("protein1 protein2 combined_score\n9.A 9.B 700\n9.B 9.A 700\n", "9.A-9.B:700"),
    "nominations.csv": ("id,pick1,pick2,pick3\n1,2,3,4\n2,3,,\n", "1-2 1-3 1-4 2-3"),
    "dyads.csv": ("ego,alter,tie\n1,2,1\n1,3,0\n2,4,1\n", "1-2 2-4 3"),
    "pattern.mtx": (f"{MARKET} pattern symmetric\n3 3 1\n2 1\n", "1-2 3"),
    "real.mtx": (f"{MARKET} real symmetric\n3 3 1\n2 1 0.5\n", "1-2:0.5 3"),
    "edges.net": ('*Vertices 3\n1 "b b"\n2 "a"\n3 "c"\n*Arcs\n*Edges\n1 2 2\n', "a-b b:2 c"),
    "mixed.net": ("*Vertices 3\n*Edges\n1 2\n*Arcs\n2 3\n", "1>2 2>1 2>3"),
    "two-mode.net": ("*Vertices 3 1\n*Edges\n1 2\n1 3\n", "L1-R2 L1-R3"),
    "gephi.csv": ("Source,Target,Type,Id,Label,Weight\na,b,Directed,0,,1\nb,a,Directed,1,,4\n", "a>b:1 b>a:4"),
    "dict.csv": ("1,2,{'hue': 'red', 'weight': 2.0}\n2,3,{'hue': 'tan', 'weight': 5.0}\n", "1-2:2 2-3:5"),
    "roads.gr": ("c roads, a few\np sp 4 2\na 1 2 40\nc more\na 2 3 15\n", "1>2:40 2>3:15 4"),
    "colours.col": ("p edge 2 1\ne 1 2\n", "1-2"),
    "count.txt": ("3\n1 2\n2 3\n", "1-2 2-3"),
    "neo4j.csv": ('"_id","_labels","_start","_end","_type"\n"0",":A",,,\n"1",":A",,,\n,,"0","1","NEAR"\n', "0-1"),
    "out.repeats": ("% sym positive\n1 2\n1 2\n2 3\n", "1-2:2 2-3:1"),
    "out.dynamic": ("% asym dynamic\n1 2 -1 9\n1 2 1 5\n2 3 1 1\n2 3 -1 2\n2 3 1 3\n", "2>3 1"),
    "out.sides": ("% bip posweighted\n% 2 1 2\n1 1 3\n1 2 4\n", "L1-R1:3 L1-R2:4"),
    "labels.gml": ('Creator "x"\ngraph [\n node [ id 0 label "b" ]\n node [ id 1 label "a" ]\n edge [ source 0 target 1 value 2 ]\n]\n', "a-b:2"),
}  # fmt: skip
ASKED = {
    "routes.dat": ("Q,7,AA,1,BB,2,,0\nQ,7,BB,2,CC,3,,0\nR,8,CC,3,AA,1,,0\n", "source= and target="),
    "spells.csv": ("start_time,end_time,who,whom\n1,1,7,8\n2,2,8,9\n", r"rows start \[1 \| 1 \| 7 \| 8\]"),
    "contacts.txt": ("".join(f"{20000 + 20 * t} {t % 3} {(t + 1) % 3}\n" for t in range(5)), "source="),
    "numbered.txt": ("".join(f"{t} {t % 4} {(t + 1) % 4}\n" for t in range(9)), "source="),
    "facts.tsv": ("a\tlikes\tp\nb\tlikes\tq\nc\tlikes\tr\n", "source="),
    "seconds.csv": ("1,2,30000\n2,3,30020\n1,2,30060\n3,4,41000\n", "timestamps; pass weight=2"),
    "scores.txt": ("gene1 gene2 confidence\nA B 0.5\nB C 0.2\n", "weight='confidence'"),
    "members.txt": ("1 0 1\n0 1 1\n1 1 0\n0 0 1\n", "format='incidence'"),
    "u.data": ("".join(f"{u}\t{(7 * u + k) % 90 + 1}\t3\t900000000\n" for u in range(1, 40) for k in range(9)), "bipartite=True"),
    "empty.csv": ("source,target,weight\na,b,\nb,c,2\n", "line 2: the weight is empty.*weight=False"),
    "signed.mtx": (f"{MARKET} real general\n2 2 1\n2 1 -1.5\n", r"entry \(2, 1\).*weight=False"),
    "wide.mtx": (f"{MARKET} pattern general\n2 3 1\n1 3\n", "bipartite=True"),
    "both.csv": ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", "directed=True"),
    "lists.net": ("*Vertices 2\n*Edgeslist\n1 2\n", "section .edgeslist is not read"),
    "cut.graphml": ("<graphml><graph><node id=", "not valid GraphML"),
    "odd.metis": ("3 2\n2\n1\n", "expected METIS"),
    "huge.gr": ("p sp 9000000000 1\na 1 2 3\n", "at most 2147483647"),
    "huge.net": ("*Vertices 9000000000\n", "at most 2147483647"),
    "g.dot": ("digraph G {\n a -> b;\n}\n", "Graphviz DOT, which is not read"),
    "g.json": ('{"nodes": [], "links": []}', "JSON, which is not read"),
    "g.nt": ("<http://a.b/c> <http://a.b/d> <http://a.b/e> .\n", "RDF, which is not read"),
    "g.xgmml": ('<?xml version="1.0"?>\n<graph label="g"/>', "XML, which is not read"),
    "g.dl": ("dl n=2\ndata:\n0 1\n1 0\n", "UCINET DL, which is not read"),
}  # fmt: skip
WARNED = {
    "counts.txt": ("5 4\n1 2\n2 3\n3 5\n5 1\n", "may count the nodes and edges"),
    "spaces.csv": ("source,target\nAl B,Cy\nCy,Al\xa0B\n", "look alike"),
    "distance.csv": ("source,target,km\na,b,3\n", "'km' could hold weights"),
    "shops.csv": ("shop_id,seller_id\n1,2\n", "one kind of node"),
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", READ)
def test_a_reading_beyond_doubt_needs_no_option(write, name, end):
    text, expected = READ[name]
    assert described(gg.read_graph(write(text.replace("\n", end), name))) == expected


@pytest.mark.parametrize("name", ASKED)
def test_any_other_is_refused_with_its_cause(write, name):
    with pytest.raises(ValueError, match=f"{name}: .*{ASKED[name][1]}"):
        gg.read_graph(write(ASKED[name][0], name))


@pytest.mark.parametrize("name", WARNED)
def test_what_may_change_the_result_is_a_warning_at_the_callers_line(write, name):
    with pytest.warns(UserWarning, match=f"{name}: .*{WARNED[name][1]}") as caught:
        gg.read_graph(write(WARNED[name][0], name))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("routes.dat", {"source": 2, "target": 4, "weight": False}, "AA-BB AA-CC BB-CC"),
        ("facts.tsv", {"format": "triples"}, "a-p b-q c-r"),
        ("members.txt", {"format": "incidence"}, "L0-R0 L0-R2 L1-R1 L1-R2 L2-R0 L2-R1 L3-R2"),
        ("signed.mtx", {"weight": False}, "2>1"),
        ("wide.mtx", {"bipartite": True}, "L1-R3 L2 R1 R2"),
        ("string.tsv", {"header": True, "weight": False}, "A-B B-C"),
        ("ratings.csv", {"bipartite": False}, "1-1 1-2"),
        ("nominations.csv", {"format": "adjlist"}, "1-2 1-3 1-4 2-3"),
        ("out.repeats", {"weight": False}, "1-2 2-3"),
    ],
)
def test_options_settle_it(write, name, options, expected):
    assert described(gg.read_graph(write((READ | ASKED)[name][0], name), **options)) == expected


def test_python_is_told_what_the_command_is_told(write, caplog, run):
    path = write("Trees\nfrom,to,note\na,b,x\n")
    with caplog.at_level(logging.INFO, "graphgait"):
        gg.read_graph(path)
    assert len(caplog.messages) == 4
    assert caplog.messages == run(f"convert {path} -o g.gg").err.splitlines()


def _write_matrix(nxg, path):
    nx.to_pandas_adjacency(nxg).to_csv(path)


@given(
    st.dictionaries(st.tuples(*[st.sampled_from("abcdef")] * 2), st.integers(2, 9), min_size=1),
    st.booleans(),
    st.sampled_from([nx.write_graphml, nx.write_gexf, nx.write_gml, nx.write_pajek, _write_matrix]),
)
def test_what_networkx_writes_comes_back(tmp_path, edges, directed, save):
    nxg = (nx.DiGraph if directed else nx.Graph)()
    nxg.add_nodes_from("abcdef")
    nxg.add_weighted_edges_from((u, v, float(w)) for (u, v), w in edges.items())
    save(nxg, tmp_path / "graph")
    found = gg.read_graph(tmp_path / "graph", directed if save is _write_matrix else None)
    assert described(found) == described(gg.Graph.from_networkx(nxg))


def test_parquet_as_spark_writes_it(tmp_path):
    def read(source, target):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        (folder / "_SUCCESS").touch()
        table = pa.table({"src": source, "dst": target})
        for row in range(len(table)):
            pq.write_table(table.slice(row, 1), folder / f"part-{row}.snappy.parquet")
        return described(gg.read_graph(folder))

    assert read([b"a", b"b"], ["b", "c"]) == "a-b b-c"
    assert read(pa.array([Decimal(1), Decimal(2)], pa.decimal128(38, 10)), [2, 3]) == "1-2 2-3"
    raw = [uuid.UUID(int=2**127 + i).bytes for i in range(2)]
    assert read(raw[:1], raw[1:]) == "-".join(id_.hex() for id_ in raw)
    with pytest.raises(ValueError, match="'dst' holds lists"):
        read([1], [[2, 3]])
