"""Writing the tasks' answers with the user's ids."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait._core.nodes import Nodes
from graphgait.io.output import Output

ANSWER_FORMATS = (".csv", ".parquet")


def table_writer(
    path: StrPath, nodes: Nodes, words: Sequence[str], header: Sequence[str], types_apart: bool
) -> Callable[[Sequence[Array], Sequence[Array], Array], None]:
    """The function that writes columns of nodes, then columns of positions in `words`, and then a
    matrix of numbers. It is made first, since it checks the path and the ids."""
    out, first = Output(path, nodes, ANSWER_FORMATS, [*words, *header], types_apart), len(nodes)

    def write(numbers: Sequence[Array], chosen: Sequence[Array], values: Array) -> None:
        if out.format == ".parquet":
            import pyarrow as pa

            texts = pa.array(words, pa.string())
            scores = (
                pa.array(column, from_pandas=True) for column in values.T.copy()
            )  # NaN is null
            columns = [*map(out.column, numbers), *map(texts.take, chosen), *scores]
            return out.parquet([dict(zip(header, columns, strict=True))])
        with out.file() as file:
            out.lines(file, first + len(words) + np.arange(len(header))[None])
            out.lines(file, np.column_stack([*numbers, *(first + c for c in chosen)]), values)

    return write


def nodes_writer(
    path: StrPath, nodes: Nodes, classes: Array | None = None
) -> Callable[[Array, Mapping[str, Array], Sequence[str]], int]:
    """The function that writes columns about nodes, and counts the nodes. It is made first, since
    it checks the path, the ids and the classes.

    It takes each row's node; the columns, of which `class` has some of the classes and the others
    numbers; and the types of node that are wanted, or none for all.
    """
    names = [] if classes is None else node_ids.as_text(classes)
    Output(path, nodes, ANSWER_FORMATS, names, True)

    def write(rows: Array, columns: Mapping[str, Array], wanted: Sequence[str]) -> int:
        is_kept = nodes.are_of(wanted)[rows]
        rows, values = rows[is_kept], {name: own[is_kept] for name, own in columns.items()}
        words = {}
        if len(nodes.types) > 1 and nodes.codes is not None:
            words[nodes.type_column] = len(names) + nodes.codes[rows].astype(int)
        if "class" in values and classes is not None:
            words["class"] = Nodes(classes).find(Nodes(values.pop("class")))
        write_table = table_writer(
            path, nodes, [*names, *nodes.types], ["id", *words, *values], True
        )
        write_table([rows], list(words.values()), np.column_stack(list(values.values())))
        return len(np.unique(rows))

    return write


def links_writer(
    path: StrPath, nodes: Nodes, has_sides: bool
) -> Callable[[Mapping[str, Array], Array, Sequence[str] | None], None]:
    """The function that writes named columns of nodes, any reasons, and scores. With `has_sides`,
    the ids need no types. It is made first, since it checks the path and the ids."""
    Output(path, nodes, ANSWER_FORMATS, [], has_sides)

    def write(ends: Mapping[str, Array], scores: Array, reasons: Sequence[str] | None) -> None:
        header = [*ends, *["reasons"] * (reasons is not None), "score"]
        texts = [] if reasons is None else [np.arange(len(reasons))]
        write_table = table_writer(path, nodes, reasons or [], header, has_sides)
        write_table(list(ends.values()), texts, scores[:, None])

    return write
