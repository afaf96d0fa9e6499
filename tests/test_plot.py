import io

import numpy as np
import pytest

import graphgait as gg
from graphgait import plot
from graphgait.synthetic import triad_graph


@pytest.mark.parametrize("method", ["neighbours", "pca", "tsne"])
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


def test_a_few_labels_are_all_drawn_in_front_and_move_no_point(monkeypatch):
    z = np.random.default_rng(0).standard_normal((1000, 5))
    y = np.where(np.arange(1000) < 50, np.arange(1000) % 2, -1)
    monkeypatch.setattr(plot.scatter, "MAX_POINTS", 200)
    axes, swapped = (plot.embeddings(z, own, title="$5 ^").axes[0] for own in (y, np.minimum(y, 0)))
    front, back = axes.collections[:2]
    assert (len(front.get_offsets()), len(back.get_offsets())) == (50, 150)
    assert front.zorder > back.zorder
    assert front.get_sizes() > back.get_sizes() - 1e-9
    np.testing.assert_array_equal(front.get_offsets(), swapped.collections[0].get_offsets())
    assert axes.get_title() == "$5 ^"
    axes.figure.savefig(io.BytesIO())


def test_the_default_parts_groups_that_two_components_cannot():
    y = np.arange(600) % 12
    z = np.eye(12)[y] + 0.05 * np.random.default_rng(0).standard_normal((600, 12))
    dots = plot.embeddings(z, y).axes[0].collections[0]
    nearest = gg.knn(np.array(dots.get_offsets()), 1, "euclidean")[0][:, 0]
    assert (dots.get_facecolors() == dots.get_facecolors()[nearest]).all(axis=1).mean() > 0.98


@pytest.mark.parametrize("z", [np.ones((1, 3)), np.eye(3), np.ones((40, 1))])
def test_few_or_equal_rows_are_drawn(z):
    points = plot.embeddings(z).axes[0].collections[1].get_offsets()
    assert points.shape == (len(z), 2)
    assert np.isfinite(points).all()
