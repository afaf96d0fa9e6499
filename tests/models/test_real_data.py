"""Floors on validation nodes, a little under what the defaults reach."""

import pytest

import graphgait as gg


@pytest.mark.parametrize(
    ("name", "model", "floor"),
    [
        ("cora", "MLGCL", 0.79),
        ("citeseer", "MLGCL", 0.71),
        ("cora", "Embedder", 0.79),
        ("cora", "GraLSP", 0.75),
    ],
)
def test_citation_graphs(data, name, model, floor):
    dataset = gg.datasets.load(name, data / "pyg")
    z = getattr(gg, model)(seed=0).fit_transform(dataset.graph, dataset.x)
    assert (
        gg.evaluation.node_classification(z, dataset.y, dataset.splits).mean("validation_micro_f1")
        > floor
    )
