import json
import pickle

import numpy as np
import pytest
import scipy.sparse as sp

from graphgait import datasets


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "features", "splits"),
    [
        ("cora", 2708, 5278, 1433, 1),
        ("citeseer", 3327, 4552, 3703, 1),
        ("cs", 18_333, 81_894, 6805, 0),
        ("cornell", 183, 280, 1703, 10),
        ("actor", 7600, 26_752, 932, 10),
        ("usa", 1190, 13_599, None, 0),
    ],
)
def test_the_papers_datasets(data, name, nodes, edges, features, splits):
    found = datasets.load(name, data / "pyg")
    assert (found.graph.num_nodes, found.graph.num_edges, found.graph.directed) == (
        nodes,
        edges,
        False,
    )
    assert (None if found.x is None else found.x.shape[1], len(found.y), len(found.splits)) == (
        features,
        nodes,
        splits,
    )


def test_pubmeds_format(tmp_path):
    raw = tmp_path / "PubMed" / "raw"
    raw.mkdir(parents=True)
    x, y = np.random.default_rng(0).random((510, 4), np.float32), np.eye(3)[np.arange(510) % 3]
    parts = {"x": x[:3], "allx": x[:505], "tx": x[505:], "y": y[:3], "ally": y[:505], "ty": y[505:]}
    parts = {name: sp.csr_matrix(part) if "x" in name else part for name, part in parts.items()}
    for name, part in (parts | {"graph": {i: [(i + 1) % 510] for i in range(510)}}).items():
        (raw / f"ind.pubmed.{name}").write_bytes(pickle.dumps(part))
    (raw / "ind.pubmed.test.index").write_text("".join(f"{i}\n" for i in range(505, 510)))
    found = datasets.load("PubMed", tmp_path)
    np.testing.assert_array_equal(found.x, x)
    assert (found.graph.num_edges, [len(part) for part in found.splits[0]]) == (510, [3, 500, 5])
    assert [path.name for path in raw.parent.iterdir()] == ["raw"]


def test_wikics_format(tmp_path):
    (tmp_path / "WikiCS" / "raw").mkdir(parents=True)
    masks = [[True, False, False], [False, True, False]]
    content = {
        "features": [[0.5], [1.0], [2.0]],
        "labels": [0, 1, 0],
        "links": [[1], [2], []],
        "train_masks": masks,
        "val_masks": masks[::-1],
        "stopping_masks": masks[::-1],
        "test_mask": [False, False, True],
    }
    (tmp_path / "WikiCS" / "raw" / "data.json").write_text(json.dumps(content))
    found = datasets.load("wikics", tmp_path)
    assert found.graph.num_edges == 2
    assert [[part.tolist() for part in split] for split in found.splits] == [
        [[0], [1], [2]],
        [[1], [0], [2]],
    ]
