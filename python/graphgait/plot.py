"""Pictures of embeddings and of anonymous walks, as Matplotlib figures."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from graphgait._core import checks, extras
from graphgait._core import ids as node_ids
from graphgait._core.linalg import principal_axes, project
from graphgait.graph import GraphLike, as_graph
from graphgait.tables import labels
from graphgait.tables.selection import as_table
from graphgait.tables.table import as_matrix
from graphgait.walks.anonymous import walk_distribution

with extras.needs("plot"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["embeddings", "patterns"]

#: More points than this only hide each other, so a sample is drawn.
MAX_POINTS = 20_000
_COLOURS = [
    colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2)) if i not in (14, 15)
]


def embeddings(
    z: Any,
    y: Any = None,
    classes: Any = None,
    *,
    method: str = "pca",
    seed: int = 0,
    axes: Axes | None = None,
) -> Figure:
    """Embeddings in two dimensions, by "pca" or "tsne", coloured by their labels `y`.

    Nodes without a label, and all but the 18 largest classes, are grey. A node with several labels
    is coloured by its first.

    Args:
        z: A row for each node.
        y: The labels, as for `evaluation.node_classification`.
        classes: `classes[c]` names class `c`.
        method: "pca" or "tsne".
        seed: For the sample of at most 20,000 nodes, and for t-SNE.
        axes: Where to draw; by default a new figure.

    Example:
        >>> _, x, y = gg.synthetic.planted_partition(100, 400, classes=2)
        >>> gg.plot.embeddings(x, y).savefig("classes.png")
    """
    checks.choice("method", method, ("pca", "tsne"))
    table, rng = as_table("z", z), np.random.default_rng(seed)
    z = checks.matrix("z", as_matrix(table), np.float32)
    if checks.is_frame(y) or checks.is_instance(y, "pandas", "Series"):
        listed = labels.of_frame(y, table.ids)
        y, classes = labels.for_nodes(
            listed, labels.ids_in_order(listed.owners, table.ids, len(table))
        )
    y = np.full(z.shape[0], -1) if y is None else checks.to_numpy(y)
    if len(y) != z.shape[0]:
        raise ValueError(f"there are {z.shape[0]} embeddings but {len(y)} labels")
    if y.ndim == 2:
        y = np.where(y.any(axis=1), y.argmax(axis=1), -1)
    elif y.dtype.kind not in "iu":
        classes, y = np.unique(y, return_inverse=True)
    shown = rng.permutation(len(y))[:MAX_POINTS]
    mean, _, directions = principal_axes(z[shown], 2 if method == "pca" else 50, rng)
    points = np.pad(project(z[shown], mean, directions), ((0, 0), (0, 1)))
    if method == "tsne":
        from sklearn.manifold import TSNE

        points = TSNE(perplexity=min(30, len(points) / 4), random_state=seed).fit_transform(points)

    axes = axes or Figure(figsize=(8, 6), layout="constrained").subplots()
    present, sizes = np.unique(y[y >= 0], return_counts=True)
    largest = np.sort(present[np.argsort(-sizes, kind="stable")[: len(_COLOURS)]]).tolist()
    colour_of = dict(zip(largest, _COLOURS, strict=False))
    colours = [
        colour_of.get(label, "0.75" if largest else _COLOURS[0]) for label in y[shown].tolist()
    ]
    size = float(np.clip(20_000 / len(shown), 2, 30))
    axes.scatter(points[:, 0], points[:, 1], size, colours, linewidths=0, rasterized=True)
    axes.set(
        xticks=[],
        yticks=[],
        title=f"{len(shown):,} of {len(y):,} nodes, by {'PCA' if method == 'pca' else 't-SNE'}",
    )
    if largest:
        marks = [axes.scatter([], [], color=colour) for colour in colour_of.values()]
        legend = axes.legend(
            marks, ["class"] * len(marks), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        for text, label in zip(legend.get_texts(), largest, strict=True):
            # Set afterwards, since Matplotlib gives `$` and a leading `_` meanings of their own.
            text.set(text=str(label if classes is None else classes[label]), parse_math=False)
    figure: Any = axes.figure
    return figure


def patterns(g: GraphLike, node: int, length: int = 6, count: int = 6, *, seed: int = 0) -> Figure:
    """The anonymous walks that most set node number `node` apart, each as the graph it traces.

    They are ranked by their part in the divergence of the node's distribution from the graph's.

    Args:
        g: The graph.
        node: A node's number.
        length: Nodes in each walk.
        count: The most patterns to draw.
        seed: For the walks.

    Example:
        >>> gg.plot.patterns(gg.synthetic.triad_graph(4)[0], 0, count=2).savefig("node.png")
    """
    graph = as_graph(g)
    own = walk_distribution(graph, length, 20_000, [node], seed=seed)
    sample = np.random.default_rng(seed).integers(graph.num_nodes, size=5000)
    shares, usual = (
        own.graph_mean,
        walk_distribution(graph, length, 100, sample, seed=seed).graph_mean,
    )
    seen = np.flatnonzero(shares)
    surprise = shares[seen] * np.log(shares[seen] / usual[seen].clip(min=1e-6))
    top = seen[np.argsort(-surprise)[: checks.count("count", count)]]

    figure = Figure(figsize=(max(2.3 * len(top), 5), 3.1), layout="constrained")
    figure.suptitle(
        f"Characteristic anonymous walks of node {node_ids.keys(graph.ids)[node]}", parse_math=False
    )
    for axes, column in zip(figure.subplots(1, len(top), squeeze=False)[0], top, strict=True):
        walk = own.patterns[column][own.patterns[column] > 0] - 1
        angles = np.pi / 2 - 2 * np.pi * np.arange(walk.max() + 1) / (walk.max() + 1)
        x, y = np.cos(angles), np.sin(angles)
        for a, b in pairwise(walk):
            axes.plot(x[[a, b]], y[[a, b]], color="0.4", zorder=1)
        axes.scatter(x, y, 330, ["tab:orange", *["lightsteelblue"] * walk.max()], zorder=2)
        for number, place in enumerate(zip(x, y, strict=True), start=1):
            axes.text(*place, str(number), ha="center", va="center")
        title = " ".join(map(str, walk + 1))
        title += f"\n{shares[column]:.1%} here, {usual[column]:.1%} overall"
        axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
        axes.set_title(title, fontsize=10)
        axes.axis("off")
    return figure
