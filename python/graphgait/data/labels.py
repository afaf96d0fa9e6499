"""The one parser of labels, for files, frames, dicts and arrays."""

import ast
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from graphgait import _native
from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, either, listing, note, warn
from graphgait._core.nodes import Nodes
from graphgait.data import cells, leaks, node_rows
from graphgait.data.frames import Frame, is_tabular
from graphgait.data.names import ROW_NUMBERS, as_list, is_id_like, key, named
from graphgait.data.node_rows import TableOptions
from graphgait.data.rows import Request, Rows
from graphgait.data.table import Categories, Columns, Numbers

NAMES = (*leaks.LABEL_NAMES, "split", "y", "target", "category", "community", "group", "type")
#: `None`, `-` and `.` may as well be classes.
_UNLABELLED = cells.BLANKS - {"None", "-", "."}


class Listed(NamedTuple):
    """Labels as their source lists them."""

    #: Each row's node; None if there is one row for each node, in order.
    nodes: Nodes | None
    #: Each row's labels as text; or a column of 0 and 1 for each class.
    cells: Columns
    options: TableOptions = TableOptions()

    def declared(self) -> Listed:
        """With labels that are classes, whatever they look like."""
        if isinstance(self.cells, Numbers):
            return self
        return self._replace(cells=replace(self.cells, is_declared=True))


class Labels(NamedTuple):
    """The labels of all nodes."""

    #: Each node's class number or -1; or, if any has several, a boolean matrix of nodes by classes.
    y: Array
    classes: Array
    #: The name of their column, if it has one.
    column: str = ""


def labelled(y: Array) -> Array:
    """Whether each node has a label.

    Args:
        y: As `read_labels` gives it.

    Example:
        >>> gg.evaluation.labelled(np.array([1, -1, 0])).tolist()
        [True, False, True]
    """
    return np.asarray(y.any(axis=1) if y.ndim == 2 else y >= 0)


def of_rows(rows: Rows, options: TableOptions, known: Nodes | None) -> Listed:
    """Their column comes from the option, a name such as `label`, or being the only one."""
    sample = rows.sample
    if not sample.height:
        raise ValueError("there are no labels")
    given = [] if options.column is None else [sample.number(options.column, "column")]
    is_flag = [set(sample.column(c)) <= {"0", "1", "True", "False"} for c in range(sample.width)]
    ids_at = node_rows.id_column(
        rows, options, known, repeats=not (is_flag[0] and sample.height > 2)
    )
    if ids_at in given or (ids_at == 0 and sample.width - len(rows.index) == 1):
        ids_at = next(iter(rows.index), None)
    types_at = node_rows.type_column(sample, ids_at, known)
    skipped = (ids_at, types_at, *rows.index, *named(sample.names, (*ROW_NUMBERS, "side")))
    others = [c for c in range(sample.width) if c not in skipped]
    # Gephi's `Label` is each node's display name.
    repeating = [c for c in others if sample.height <= 3 or not sample.is_distinct(c)]
    by_name = [c for c in named(sample.names, NAMES) if c in repeating]
    not_ids = [c for c in others if c in repeating or not is_id_like(sample.name(c))]
    chosen = given or by_name[:1] or not_ids or others
    if len(chosen) != 1 and not (chosen and all(is_flag[c] for c in chosen)):
        raise sample.doubt("which column holds the labels", "pass ", Option("column"))
    words = [c for c in (types_at, *chosen) if c is not None]
    found = rows.read(Request([] if ids_at is None else [ids_at], words=words))
    nodes, column = node_rows.nodes_of(found, types_at), found.columns[chosen[0]]
    if len(chosen) > 1:
        flags = [cells.interpret(found.columns[c]) for c in chosen]
        values = np.hstack([flag.values for flag in flags if isinstance(flag, Numbers)])
        return Listed(nodes, Numbers(values, [sample.name(c) or str(c) for c in chosen]), options)
    assert isinstance(column, Categories)
    spellings = (key(sample.name(chosen[0])), str(chosen[0]))
    source = Listed(nodes, replace(column, name=sample.name(chosen[0])), options)
    is_declared = any(key(str(c)) in spellings for c in as_list(options.categories))
    return source.declared() if is_declared else source


def _is_an_array(items: list[Any]) -> bool:
    """Whether all are of one type, and any rows among them are equally many numbers."""
    rows = [item for item in items if isinstance(item, list | tuple | set | np.ndarray)]
    has_names = any(isinstance(cell, str) for row in rows for cell in row)
    return len(set(map(type, items))) <= 1 and len(set(map(len, rows))) <= 1 and not has_names


def listed(y: Any, known: Nodes | None, options: TableOptions = TableOptions()) -> Listed:  # noqa: B008
    """Labels in any form that Python's callers pass."""
    if is_tabular(y):
        found = of_rows(Frame(y), options, known)
        # Where ids are positions, an index that only counts is ids too, and need not list all.
        is_short = known is not None and found.nodes is None and found.cells.height < len(known)
        if is_short and known and np.array_equal(known.ids, np.arange(len(known))):
            return found._replace(nodes=known[: found.cells.height])
        return found
    nodes = Nodes(node_ids.as_ids(y)) if isinstance(y, Mapping) else None
    if isinstance(y, Mapping) or (isinstance(y, list) and not _is_an_array(y)):
        y = node_ids.frozen(list(y.values() if isinstance(y, Mapping) else y))
    y = y.toarray() if checks.is_sparse(y) else checks.to_numpy(y)
    if y.ndim == 2 and y.shape[1] > 1:
        return Listed(nodes, Numbers(y), options)
    is_text, y = y.dtype.kind == "U", y.reshape(-1)
    if y.dtype == object:
        y = [sorted(cell, key=str) if isinstance(cell, tuple | set) else cell for cell in y]
    return Listed(nodes, replace(cells.as_categories("", y), is_declared=is_text), options)


def _split(levels: list[str], separator: str | None) -> list[list[str]]:
    """The labels in each cell: a list as Python writes it, or words between bars."""
    for sign in ",;" if separator is None else "":
        whole = set(levels)
        joined = (text for text in levels if sign in text and text[0] != "[")
        if cell := next((c for c in joined if whole & set(map(str.strip, c.split(sign)))), None):
            remedy = either(Option("separator", sign), Option("separator", ""))
            raise InputError(f"{cell!r} may be one label or several; ", remedy)

    def parts(text: str) -> list[str]:
        if re.fullmatch(r"\[((\d+|'[^'\\]*'|\"[^\"\\]*\")(, ?|(?=\])))*\]", text):
            return list(map(str, ast.literal_eval(text)))
        return [text] if separator == "" else list(map(str.strip, text.split(separator or "|")))

    return list(map(parts, levels))


def _classes(names: list[str]) -> tuple[Array, Array]:
    """The classes, and each name's class or -1.

    Spellings that differ only in letter case or Unicode form are one class, but for single letters.
    """
    if blanks := sorted(_UNLABELLED & set(names) - {""}):
        warn(f"{listing(blanks)} read as no label")
    negative = {name for name in names if re.fullmatch(r"-\d+(\.0*)?", name)}
    if len(negative) > 1:
        raise ValueError(
            f"a negative number marks no label, but there are {len(negative)} different ones, such "
            f"as {min(negative)}; give those classes names"
        )
    first_spelling: dict[str, str] = {}
    spelling = {}
    for name in sorted(set(names) - _UNLABELLED - negative):
        form = unicodedata.normalize("NFKC", name).strip()
        spelling[name] = first_spelling.setdefault(form.casefold() if len(form) > 1 else form, name)
    if merged := [pair for pair in spelling.items() if pair[0] != pair[1]]:
        warn(f"{merged[0][0]!a} and {merged[0][1]!a} are read as one class, as are any like them")
    spelled = node_ids.whole_numbers(node_ids.frozen(list(spelling.values())))
    classes, numbers = node_ids.in_file_order(spelled)
    number_of = dict(zip(spelling, numbers.tolist(), strict=True))
    classes = np.array([False, True]) if classes.tolist() == ["False", "True"] else classes
    return classes, np.array([number_of.get(name, -1) for name in names], np.int64)


def _refuse_quantities(classes: Array, sizes: Array, column: str) -> None:
    """Fractions, or many scattered integers of which many are alone, as prices and counts are."""
    if classes.dtype == object:
        is_quantity = all(map(cells.is_number, classes)) and any("." in name for name in classes)
    else:
        is_scattered = len(classes) > 20 and int(np.ptp(classes)) > 2 * len(classes)
        is_quantity = is_scattered and 3 * int((sizes == 1).sum()) > len(classes)
    if is_quantity:
        raise InputError(
            f"the labels are {len(classes):,} different numbers, such as {classes[-1]}: predicting "
            "those is regression, for NodeRegressor and `graphgait regress`; if they are "
            "classes, number them from 0 or pass ",
            Option("categories", column or 1),
        )


def places_of(source: Listed, nodes: Nodes) -> Array:
    """Each row's node, or -1."""
    if source.nodes is None:
        own, count = nodes.of_type(source.options.type), source.cells.height
        if count != len(own):
            raise ValueError(f"there are {count:,} labels for {len(own):,} nodes; -1 marks none")
        return np.arange(count) if own is nodes else nodes.find(own)
    owners = nodes.typed(source.nodes, source.options.type)
    places = nodes.find(owners)
    if (places < 0).all():
        raise ValueError(
            f"none of the labelled ids is a node: they start {owners[:3].keys().tolist()}, and the "
            f"nodes' {nodes[:3].keys().tolist()}"
        )
    if unknown := node_ids.as_text(owners[places < 0].keys()):
        examples = listing(unknown, 3)
        warn(f"{len(unknown):,} label(s) skipped, as their ids are not nodes: {examples}")
    return places


def for_nodes(source: Listed, nodes: Nodes) -> Labels:
    """The labels in the order of the nodes."""
    places, column = places_of(source, nodes), source.cells
    if isinstance(column, Numbers):
        y = np.zeros((len(nodes), column.values.shape[1]), bool)
        y[places[places >= 0]] = column.values[places >= 0] > 0
        classes = node_ids.frozen(list(column.names)) if column.names else np.arange(y.shape[1])
        return Labels(y, classes)
    (rows,) = np.nonzero((places >= 0) & (column.codes >= 0))
    used, codes = node_ids.in_file_order(column.codes[rows])
    lists = _split([column.levels[code] for code in used], source.options.separator)
    names, lengths = [name for own in lists for name in own], np.array(list(map(len, lists)), int)
    classes, numbers = _classes(names)
    # A row stands for as many labels as its cell has.
    counts, starts = lengths[codes], (lengths.cumsum() - lengths)[codes]
    entries = np.arange(counts.sum()) + (starts - (counts.cumsum() - counts)).repeat(counts)
    owners, numbers = places[rows].repeat(counts), numbers[entries]
    has_minus = np.array([name.startswith("-") for name in names], bool)
    if marked := np.count_nonzero(has_minus[entries] & (numbers < 0)):
        say = note if source.nodes is None else warn
        say(f"{marked:,} negative label(s) are read as no label")
    owners, numbers = owners[numbers >= 0], numbers[numbers >= 0]
    if not len(owners):
        raise ValueError("there are no labels")
    if not column.is_declared:
        _refuse_quantities(classes, np.bincount(numbers), column.name)
    y = np.full(len(nodes), -1)
    y[owners] = numbers
    if (y[owners] != numbers).any():
        _native.ensure_memory(float(len(nodes)) * len(classes), "the matrix of labels")
        y = np.zeros((len(nodes), len(classes)), dtype=bool)
        y[owners, numbers] = True
    return Labels(y, classes, column.name)


def as_labels(y: Any, nodes: Nodes | None = None) -> Labels:
    """Labels in any form, for these nodes; or, with None, for rows that have no ids."""
    if isinstance(y, Labels):
        return y
    source = listed(y, nodes)
    count = source.cells.height
    if nodes is None:
        # A file's nodes ascend, so only ids that do too can stand in for those that the rows lack.
        nodes = source.nodes or Nodes(np.arange(count))
        if not np.array_equal(node_ids.in_file_order(nodes.ids)[1], np.arange(count)):
            raise InputError("the labels have ids, and the rows have none; pass ", Option("ids"))
    return for_nodes(source, nodes)
