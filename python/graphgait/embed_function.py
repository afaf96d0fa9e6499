"""`embed`: the default embedding in one call, in memory or into a file."""

from pathlib import Path
from typing import Any

import numpy as np

from graphgait._core import workspace
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait.graph import GraphLike
from graphgait.io.output import check_format, embeddings_writer
from graphgait.models.embedder import Embedder
from graphgait.models.embedding import Embedding


def embed(
    g: GraphLike,
    x: Any = None,
    *,
    align_to: Embedding | None = None,
    out: StrPath | None = None,
    **parameters: Any,
) -> Array:
    """The recommended embeddings, in float32; row `i` is node `g.ids[i]`.

    Args:
        g, x, align_to: As for `Embedder.fit`.
        out: A .npy file to write, with the ids beside it. The result is then that file, mapped,
            and any work on disk is done in its folder.
        parameters: Those of `Embedder`, such as `dim`, `parts`, `memory` and `seed`.

    Example:
        >>> g, x, _ = gg.synthetic.planted_partition(100, 400, classes=2)
        >>> gg.embed(g, x, dim=16, seed=0).shape
        (100, 16)
    """
    model = Embedder(**parameters)
    if out is None:
        return model.fit_transform(g, x, align_to=align_to)
    check_format(out, (".npy",))
    graph, table = model._inputs(g, x)
    write = embeddings_writer(out, graph.nodes)
    with workspace.configured(folder=Path(out).resolve().parent):
        write(model.fit_transform(graph, table, align_to=align_to))
    return np.load(out, mmap_mode="r")
