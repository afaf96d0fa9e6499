"""Which columns of a table of nodes hold ids and numbers, and which rows stand above them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from graphgait.io.text import PREAMBLE_ROWS, Row, column_number, is_number, key, number, usual_width

_ID_NAMES = (
    "id",
    "nodeid",
    "node",
    "vertex",
    "vertexid",
    "name",
    "nodename",
    "paperid",
    "userid",
    "index",
    "indexlevel0",
    "unnamed0",
    "",
)
_MISSING = ("", "NA", "N/A", "#N/A", "NULL", "null", "None", "?", "-")
LABEL_NAMES = ("label", "labels", "class", "classes", "classlabel")


def id_column_of(names: Sequence[str]) -> int | None:
    keys = [key(name) for name in names]
    return next((keys.index(name) for name in _ID_NAMES if name in keys), None)


def value_columns(
    names: Sequence[str], width: int, id_column: int | None, exclude: Sequence[int | str]
) -> list[int]:
    left_out = {id_column, *(column_number(names, width, c, "exclude") for c in exclude)}
    if names and id_column is not None and key(names[0]) in ("", "unnamed0"):
        left_out.add(0)  # pandas' index, beside the ids
    columns = [
        c
        for c in range(width)
        if c not in left_out and (c >= len(names) or key(names[c]) != "indexlevel0")
    ]
    for name in (names[c] for c in columns if c < len(names) and key(names[c]) in LABEL_NAMES):
        raise ValueError(
            f"the column {name!r} would leak labels into training; pass exclude={name!r}"
        )
    if not columns:
        raise ValueError("there is no column of numbers")
    return columns


def pick_id_column(
    names: Sequence[str], width: int, first: Sequence[str], given: int | str | bool | None
) -> int | None:
    """By option, by name, or the first column if its values can only be ids."""
    if given is not None:
        return None if given is False else column_number(names, width, given, "id_column")
    if (named := id_column_of(names)) is not None:
        return named
    wordy = any(value and number(value) is None for value in first)
    distinct = len(set(first)) == len(first) and all(
        value.lstrip("-").isdecimal() for value in first
    )
    return 0 if width > 1 and (wordy or distinct) else None


def without_title(rows: Sequence[Row], spaced: bool) -> Sequence[Row]:
    """A title has words, and fewer fields; or, split at spaces, another row of words below it."""
    width = usual_width(rows)
    for i, (row, below) in enumerate(pairwise(rows[:PREAMBLE_ROWS])):
        narrow = len(row.fields) < width - 1 or len(row.fields) == 1 < width
        worded = [not is_number(r.fields[-1]) for r in (row, below, rows[-1])]
        if not (worded[0] and (narrow or (spaced and worded[1] and not worded[2]))):
            return rows[i:]
    return rows[min(len(rows), PREAMBLE_ROWS) - 1 :]


def is_header(first: Sequence[str], last: Sequence[str], id_column: object) -> bool:
    """Words over numbers, a name for the ids, or the numbers by which pandas names columns."""
    values = zip(first[1:] or first, last[1:] or last, strict=False)
    worded = any(a not in _MISSING and number(a) is None and is_number(b) for a, b in values)
    counted = len(first) > 2 and list(first) == [str(c) for c in range(len(first))]
    return worded or counted or id_column in first or id_column_of(first[:1]) is not None
