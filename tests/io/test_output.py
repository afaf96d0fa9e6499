import csv

import numpy as np
import pytest
from gensim.models import KeyedVectors

import graphgait as gg
from helpers import AWKWARD_IDS

NO_SPACES = [id_ for id_ in AWKWARD_IDS if len(id_.split()) == 1 and id_ == id_.strip()]
HOLDS = {
    "npz": AWKWARD_IDS,
    "csv": AWKWARD_IDS,
    "parquet": AWKWARD_IDS,
    "npy": [i for i in AWKWARD_IDS if "\n" not in i],
    "txt": NO_SPACES,
}


def rows(count, width=3):
    return (np.random.default_rng(0).standard_normal((count, width)) * 1e-3).astype(np.float32)


@pytest.mark.parametrize("extension", HOLDS)
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("numeric", [False, True])
def test_ids_and_values_come_back_exactly(tmp_path, extension, numeric, width):
    ids = [9_000_000_001, -5, 0] if numeric else HOLDS[extension]
    gg.write_embeddings(tmp_path / f"z.{extension}", rows(len(ids), width), ids)
    read_ids, z = gg.read_embeddings(tmp_path / f"z.{extension}")
    assert read_ids.tolist() == ids
    np.testing.assert_array_equal(z.astype(np.float32), rows(len(ids), width))


def test_gensim_loads_the_text_format(tmp_path):
    gg.write_embeddings(tmp_path / "z.emb", rows(len(NO_SPACES)), NO_SPACES)
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "z.emb")
    assert vectors.index_to_key == NO_SPACES
    np.testing.assert_array_equal(vectors.vectors, rows(len(NO_SPACES)))


def test_no_csv_cell_is_a_formula_and_numbers_are_left_alone(tmp_path):
    ids = ["=1+1", "+x", "-x", "@x", "\tx", "'=x", "-5", "+1.5", "'plain"]
    gg.write_embeddings(tmp_path / "z.csv", -np.ones((len(ids), 1)), ids)
    with (tmp_path / "z.csv").open(newline="") as file:
        cells = list(csv.reader(file))[1:]
    assert cells == [[text, "-1.0"] for text in ["'" + id_ for id_ in ids[:6]] + ids[6:]]


@pytest.mark.parametrize(
    ("name", "ids", "message"),
    [
        ("z.txt", ["a b"], "cannot hold the id 'a b'".replace("'", '"')),
        ("z.npy", ["a\nb"], "cannot hold"),
        ("z.csv", [""], "cannot hold"),
        ("z.npz", ["a\0"], "cannot hold"),
        ("z.csv", [7, "7"], "both written as '7'"),
        ("z.xlsx", [1], "extension"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, name, ids, message):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(ValueError, match=message):
        gg.write_embeddings(tmp_path / name, rows(len(ids)), ids)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "save", [lambda p: gg.write_embeddings(p, rows(1), [0]), gg.Graph.from_edges([0], [1]).save]
)
def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path, save):
    (tmp_path / "real.csv").touch(0o640)
    (tmp_path / "link.csv").symlink_to("real.csv")
    save(tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert (tmp_path / "real.csv").stat().st_size > 0
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o640
