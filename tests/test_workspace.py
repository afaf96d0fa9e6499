"""`embed` and `classify` with their matrices on disk."""

import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import graphgait as gg
from graphgait import cli
from graphgait._core import workspace
from graphgait.data.table import Table
from graphgait.features.nodes import sizes

G, X, Y = gg.synthetic.planted_partition(600, 3000, classes=3, features=80)
WORDS = sp.random_array((600, 200), density=0.05, rng=0).tocsr()
ARCS = gg.Graph.from_edges(*np.random.default_rng(0).integers(600, size=(2, 3000)), directed=True)
CASES = {
    "numbers": (G, X),
    "counts": (G, WORDS),
    "bare": (G, None),
    "directed": (ARCS, X),
    "relations": (gg.synthetic.knowledge_graph(600, 3000, 3), None),
    "log": (gg.synthetic.sales_log(300, 300, 3000), None),
}
#: Enough for these graphs, but not for their matrices.
SHORT = "300KB"


@pytest.fixture
def on_disk(monkeypatch):
    """The bytes of each matrix that was kept in a file."""
    found, made = [], workspace.Workspace.made

    def counted(self, matrices):
        arrays = made(self, matrices)
        found.extend(array.nbytes for array in arrays)
        return arrays

    monkeypatch.setattr(workspace.Workspace, "made", counted)
    return found


@pytest.mark.parametrize("case", CASES)
def test_the_result_is_that_in_memory(case, on_disk):
    g, x = CASES[case]
    expected = gg.embed(g, x, seed=0)
    assert not on_disk
    model = gg.Embedder(seed=0, memory=SHORT)
    np.testing.assert_array_equal(model.fit_transform(g, x), expected)
    assert len(on_disk) > 8
    estimate = sizes.peak_bytes(g, None if x is None else Table(x), None, has_result=True)
    assert max(on_disk) < estimate < 2 * sum(on_disk)
    np.testing.assert_array_equal(model.transform(g, x), expected)


def test_aligned_rows_and_wide_panels_are_the_same_too(on_disk):
    earlier = gg.Embedder(dim=8, seed=1).fit(G, X)
    expected = gg.embed(G, X, align_to=earlier, seed=0)
    np.testing.assert_array_equal(gg.embed(G, X, align_to=earlier, seed=0, memory=7e5), expected)
    assert 600 * 64 * 2 in on_disk


@pytest.mark.parametrize("kind", [gg.NodeClassifier, gg.NodeRegressor])
def test_answers_are_those_in_memory(kind, on_disk):
    y = {node: Y[node] for node in range(200)}
    model, expected = kind(seed=0, memory=SHORT).fit(G, X, y=y), kind(seed=0).fit(G, X, y=y)
    assert on_disk
    np.testing.assert_array_equal(model.predict(G, X), expected.predict(G, X))


def test_it_goes_to_disk_by_itself_and_says_so(monkeypatch, on_disk, caplog):
    monkeypatch.setattr("graphgait._native.memory_available", lambda: 500_000.0)
    with caplog.at_level(logging.INFO, "graphgait"):
        gg.embed(G, X)
    assert on_disk
    assert f"up to about 2 MB in {tempfile.gettempdir()}" in caplog.text


def test_out_is_the_commands_file_and_nothing_else_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    G.save("g.gg")
    z = gg.embed(G, out="z.npy", memory=SHORT, seed=0)
    assert isinstance(z, np.memmap)
    cli.main(["embed", "g.gg", "-o", "c.npy", "--memory", SHORT, "--seed", "0"])
    assert Path("z.npy").read_bytes() == Path("c.npy").read_bytes()
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["c.ids.txt", "c.npy", "g.gg", "z.ids.txt", "z.npy"]


def test_an_interrupt_leaves_no_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("graphgait._native.clustering", interrupt)
    with pytest.raises(KeyboardInterrupt):
        gg.embed(G, X, out=tmp_path / "z.npy", memory=SHORT)
    assert not list(tmp_path.iterdir())
    assert workspace.current(600) is None


def test_what_cannot_work_is_said_first(monkeypatch, on_disk):
    for memory in ("lots", 0, "-1GB"):
        with pytest.raises(ValueError, match="memory must be"):
            gg.embed(G, memory=memory)
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(OSError, match="needs about 2 MB of disk"):
        gg.embed(G, X, memory=SHORT)
    assert not on_disk
    monkeypatch.undo()
    with pytest.warns(UserWarning, match="this graph needs up to"):
        gg.embed(G, memory=1000)


def test_sizes_have_decimal_units():
    sizes = ["8GB", "1.5 gb", "200M", "17", 17]
    assert list(map(workspace.as_bytes, sizes)) == [8e9, 1.5e9, 2e8, 17, 17]
