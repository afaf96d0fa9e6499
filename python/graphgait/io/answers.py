"""Writing the tasks' answers with the user's ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait.io.output import Output

ANSWER_FORMATS = (".csv", ".parquet")


def table_writer(
    path: StrPath, ids: Array, words: Sequence[str], header: Sequence[str]
) -> Callable[[Sequence[Array], Sequence[Array], Array], None]:
    """The function that writes columns of nodes, then columns of positions in `words`, and then a
    matrix of numbers. It is made first, since it checks the path and the ids."""
    out = Output(path, ids, ANSWER_FORMATS, [*words, *header], sides_apart=True)

    def write(nodes: Sequence[Array], chosen: Sequence[Array], values: Array) -> None:
        if out.format == ".parquet":
            import pyarrow as pa

            texts = pa.array(words, pa.string())
            columns = [*map(out.column, nodes), *map(texts.take, chosen), *values.T.copy()]
            return out.parquet([dict(zip(header, columns, strict=True))])
        with out.file() as file:
            out.lines(file, len(ids) + len(words) + np.arange(len(header))[None])
            out.lines(file, np.column_stack([*nodes, *(len(ids) + c for c in chosen)]), values)

    return write


def classes_writer(
    path: StrPath, ids: Array, classes: Array, with_all: bool
) -> Callable[[Array, Array], None]:
    """The function that takes the probabilities and the chosen classes, and writes a row for each
    node and chosen class. `with_all` adds every class's probability."""
    names, left = node_ids.as_text(classes), node_ids.num_left(ids)
    header = ["id", *["side"] * (left is not None), "class", "confidence"]
    header += [f"p({name})" for name in names] * with_all
    write_table = table_writer(path, ids, [*names, *node_ids.SIDES], header)

    def write(probabilities: Array, marks: Array) -> None:
        nodes, chosen = marks.nonzero()
        sides = [] if left is None else [len(names) + (nodes >= left)]
        values = [probabilities[nodes, chosen], *([probabilities[nodes]] if with_all else [])]
        write_table([nodes], [*sides, chosen], np.column_stack(values))

    return write


def links_writer(path: StrPath, ids: Array) -> Callable[[Array, Array], None]:
    """The function that writes rows of two nodes with their scores. Two sides each get a column."""
    has_sides = node_ids.num_left(ids) is not None
    header = [*(node_ids.SIDES if has_sides else ("source", "target")), "score"]
    write_table = table_writer(path, ids, [], header)

    def write(pairs: Array, scores: Array) -> None:
        write_table(list((np.sort(pairs) if has_sides else pairs).T), [], scores[:, None])

    return write
