import io

import numpy as np
import pytest

from graphgait import plot
from graphgait.synthetic import triad_graph


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_classes_keep_their_names_and_stand_apart(method):
    y = np.arange(60) % 2
    z = np.random.default_rng(0).standard_normal((60, 5)) + 30 * y[:, None]
    figure = plot.embeddings(z, y, ["_under", "$x^$"], method=method)
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == [
        "_under",
        "$x^$",
    ]
    dots = figure.axes[0].collections[0]
    first = (dots.get_facecolors() == dots.get_facecolors()[0]).all(axis=1)
    a, b = dots.get_offsets()[first], dots.get_offsets()[~first]
    assert np.linalg.norm(a.mean(axis=0) - b.mean(axis=0)) > 3 * a.std(axis=0).max()


def test_only_a_node_among_closed_triads_is_characterised_by_a_triangle():
    g, _ = triad_graph(20)
    closed, open_ = (
        [a.get_title().partition("\n")[0] for a in plot.patterns(g, node, 4, 5).axes]
        for node in (0, 1)
    )
    assert "1 2 3 1" in closed
    assert "1 2 3 1" not in open_
