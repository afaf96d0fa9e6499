"""A text table with a row for each node, as columns of numbers and categories."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import Option, either
from graphgait.io.preamble import Preamble, find_preamble
from graphgait.io.text import TextTable
from graphgait.tables import cells, selection
from graphgait.tables import names as naming
from graphgait.tables.sample import Sample
from graphgait.tables.table import Columns, Numbers, Table


def node_preamble(table: TextTable, known: Array | None, given: Sequence[object]) -> Preamble:
    """The title and the header. Columns that the options name (`given`) are a header's words too.

    A first row that could be either is the header unless it has one of the `known` ids.
    """
    wanted = {naming.key(c) for c in given if isinstance(c, str) and not c.lstrip("-").isdecimal()}

    def is_known(fields: Sequence[str]) -> bool:
        ids = node_ids.frozen(list(fields))
        sides = () if known is None else node_ids.sides(known)
        return any((node_ids.find(ids, side) >= 0).any() for side in sides)

    def vocabulary(fields: Sequence[str], below: Sample) -> bool:
        says_so = wanted & set(map(naming.key, fields)) or naming.id_columns(fields[:1])
        all_words = all(fields) and not any(map(cells.is_number, fields))
        if says_so or (all_words and naming.id_columns(fields)):
            return len(fields) > 1 and not is_known(fields[:1])
        # Such as `country,2019,2020`.
        numbers = [int(field) for field in fields[1:] if field.isdecimal()]
        counts_up = (
            len(fields) - 1 == len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1
        )
        return (
            counts_up
            and known is not None
            and not cells.is_number(fields[0])
            and not is_known(fields[:1])
        )

    preamble = find_preamble(table, vocabulary)
    if preamble.in_doubt and len(preamble.body) > 1 and not is_known(preamble.body[0].fields[:2]):
        preamble = preamble.with_first_as_header()
    if not preamble.body:
        raise ValueError("the file holds no rows")
    return preamble.with_row_names() if preamble.lacks_a_name else preamble


def _id_column(sample: Sample, given: int | str | bool | None, has_graph: bool) -> int | None:
    """By option, by name, or the first column if its values can only be ids."""
    if given is not None:
        return (
            None
            if given is False
            else naming.column_number(sample.names, sample.width, given, "id_column")
        )
    if named := naming.id_columns(sample.names):
        return named[0]
    if sample.width < 2 or not sample.filled(0):
        return None
    if any(cells.number(cell) is None for cell in sample.filled(0)):
        is_category = sample.names and 2 * len(set(sample.column(0))) <= len(sample.rows)
        return None if is_category else 0
    if not (
        sample.is_distinct(0) and all(cell.lstrip("-").isdecimal() for cell in sample.column(0))
    ):
        return None
    # With a graph, the join shows whether they are ids.
    if has_graph or not sample.names or naming.is_id_like(sample.names[0]) or sample.counts_rows(0):
        return 0
    remedy = either(Option("id_column", sample.names[0]), Option("id_column", False))
    raise sample.doubt(f"whether {sample.names[0]!r} holds ids or a feature", remedy)


def _holds_numbers(sample: Sample, column: int) -> bool:
    """Whether most fields are numbers that a float can hold. A stray word is then an error."""
    filled = sample.filled(column)[:200]
    numbers = [cell for cell in filled if cells.is_number(cell)]
    is_huge = any(len(cell) > 15 and cell.lstrip("-").isdecimal() for cell in numbers)
    return 2 * len(numbers) > len(filled) and not is_huge


def read_node_text(
    table: TextTable,
    known: Array | None,
    id_column: int | str | bool | None,
    exclude: Sequence[int | str],
) -> Table:
    """The rows in the file's order. `known` are the ids of the graph that they belong to."""
    preamble = node_preamble(table, known, [id_column, *exclude])
    sample = preamble.sample
    ids_at = _id_column(sample, id_column, known is not None)
    chosen = selection.feature_columns(sample.names, sample.width, ids_at, exclude)
    is_numeric = {column: _holds_numbers(sample, column) for column in chosen}
    numbers = [column for column in chosen if is_numeric[column]]
    texts = [column for column in chosen if not is_numeric[column]]
    if not chosen:
        raise ValueError("there is no column of features")
    ids = [] if ids_at is None else [ids_at]
    found = table.read(table.layout(preamble.header, preamble.body, ids, numbers, texts))

    columns: list[Columns] = []
    coded, done = iter(found.texts), 0
    # Neighbouring columns of numbers stay one block, but for those that may be more ids.
    runs = groupby(
        chosen,
        lambda c: (
            is_numeric[c],
            c if sample.name(c) and naming.is_id_like(sample.name(c)) else -1,
        ),
    )
    for (are_numbers, _), group in runs:
        run = list(group)
        if are_numbers:
            names = [sample.name(column) for column in run] if sample.names else []
            block = Numbers(found.numbers[:, done : done + len(run)], names)
            columns.append(block)
            done += len(run)
            continue
        for column, (levels, codes) in zip(run, coded, strict=False):
            name = sample.name(column) or str(column)
            values = cells.interpret(name, codes, node_ids.as_text(levels))
            if not sample.names and not isinstance(values, Numbers):
                raise sample.doubt(
                    f"whether the words in column {column} (line {preamble.body[0].line} on) are "
                    "features or the classes",
                    "add a header, or pass ",
                    Option("exclude", column),
                )
            columns.append(values)
    return selection.assemble(columns, found.ids.entries() if ids else None, known)
