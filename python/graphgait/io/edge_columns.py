"""What the columns of an edge list mean, and whether its first row is a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from graphgait.io.text import PREAMBLE_ROWS, Row, column_number, is_number, key, number, usual_width

_NODE = "(?:node|vertex|id|name|label|index|idx|user|page|paper)*"
_SOURCE = re.compile(
    f"{_NODE}(?:source|src|from|origin|start|head|sender|parent|citing|follower){_NODE}"
)
_TARGET = re.compile(
    f"{_NODE}(?:target|tgt|trg|dst|dest|destination|to|end|tail|receiver|recipient|child|cited|followee){_NODE}"
)
_WEIGHTS = ("weight", "weights", "edgeweight", "w", "wt", "strength", "value", "count")
#: Columns that number the rows, such as pandas' index.
_ROW_NUMBERS = ("", "unnamed0", "index", "edge", "edgeid")
_NOUNS = (
    "node|vertex|id|user|person|friend|name|item|author|gene|protein|character|entity|page"
    "|col|column"
)
_GENERIC = re.compile(f"(?:{_NOUNS})+(?:[ab12]|)")


@dataclass(frozen=True)
class Choices:
    """The user's options. A column is given by its name, or its number from 0."""

    source: int | str | None = None
    target: int | str | None = None
    weight: int | str | bool | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Columns:
    source: int
    target: int
    weight: int | None
    #: For the user: columns that were left aside.
    notes: list[str]


def _named(names: Sequence[str], pattern: re.Pattern[str]) -> int | None:
    return next((i for i, name in enumerate(names) if pattern.fullmatch(key(name))), None)


def names_ends(names: Sequence[str]) -> bool:
    """Whether these are clearly the names of a source and a target column."""
    return _named(names, _SOURCE) is not None and _named(names, _TARGET) is not None


def _looks_like_times(values: Sequence[str]) -> bool:
    """Years, dates such as 20240131, or seconds and finer since 1970."""
    spans = ((1900, 2100), (19000101, 21001231), (1e8, 1e19))
    times = [time for time in map(number, values) if time is not None]
    return any(all(low <= time <= high for time in times) for low, high in spans)


def pick_columns(
    names: Sequence[str], width: int, body: Sequence[Row], choices: Choices
) -> Columns:
    """The columns to use, by the options, else by the header's names, else by position."""
    if width < 2:
        raise ValueError(
            f"an edge needs two columns, but {body[0] if body else 'the file'} has one"
        )
    if width == 2 and "weight" in map(key, names):
        raise ValueError(f"an edge needs two ends, but the columns are {list(names)}")
    weight = None
    if choices.weight is not None and not isinstance(choices.weight, bool):
        weight = column_number(names, width, choices.weight, "weight")
    elif choices.weight is not False:
        keys = [key(name) for name in names]
        weight = next((keys.index(name) for name in _WEIGHTS if name in keys and width > 2), None)

    source, target = (
        _named(names, pattern) if given is None else column_number(names, width, given, option)
        for option, given, pattern in (
            ("source", choices.source, _SOURCE),
            ("target", choices.target, _TARGET),
        )
    )
    if choices.source is None and choices.target is None and None in (source, target):
        source = target = None  # one name alone, such as `start`, may mean anything
    elif source == target and choices.source is None:
        source = None
    elif source == target and choices.target is None:
        target = None
    free = [c for c in range(width) if c not in (source, target, weight)]
    needed = (source is None) + (target is None)
    first = key(names[0]) if names and len(free) > needed and free[0] == 0 else None
    # `id` may as well be an edge's first end, unless it counts the rows.
    if first in _ROW_NUMBERS or (first == "id" and body and _are_numbered(body)):
        free.pop(0)
    taken = [c for c in (source, target, weight) if c is not None]
    if len(free) < needed or len(set(taken)) < len(taken):
        raise ValueError("source, target and weight must be different columns")
    source = free.pop(0) if source is None else source
    target = free.pop(0) if target is None else target

    unnamed = choices.weight is None and bool(free) and free[0] >= len(names)
    if weight is None and free and (unnamed or choices.weight is True):
        values = [row.fields[free[0]] for row in body if len(row.fields) > free[0]]
        values = [value for value in values if value != "{}"]
        if any(
            number(value) is not None and (value[0] != "{" or "'weight':" in value)
            for value in values
        ):
            weight = free.pop(0)
            if unnamed and _looks_like_times(values):
                raise ValueError(
                    f"column {weight} (from 0) holds values such as {values[0]}, which could be "
                    f"weights or timestamps; pass weight={weight} to use them, or weight=False to "
                    "ignore them"
                )
    if weight is None and choices.weight is True:
        raise ValueError("weight=True, but no column holds weights")
    unused = [repr(names[c]) if c < len(names) else str(c) for c in free]
    notes = [f"columns not used: {', '.join(unused)}"] if unused else []
    return Columns(source, target, weight, notes)


@dataclass(frozen=True)
class Preamble:
    """What stands above the edges."""

    title: Sequence[Row]
    header: Row | None
    body: Sequence[Row]
    #: Why the first row is taken for what it is, if the rest of the file must confirm it:
    #: `words` or `numbers` for a header, `names` for an edge.
    evidence: str | None = None


def find_preamble(rows: Sequence[Row], choices: Choices, spaced: bool) -> Preamble:
    """Splits the first rows into a title, a header and edges."""
    if not rows:
        return Preamble([], None, [])
    width = usual_width(rows)
    given = [
        key(c)
        for c in (choices.source, choices.target, choices.weight)
        if isinstance(c, str) and not c.isdecimal()
    ]
    if choices.header is not False:
        for i, row in enumerate(rows[:PREAMBLE_ROWS]):
            named = names_ends(row.fields) or (given and set(given) <= set(map(key, row.fields)))
            if named and len(row.fields) == width - 1 and _are_numbered(rows[i + 1 :]):
                row = row._replace(fields=["", *row.fields])  # R names no column of row names
            if named and (
                len(row.fields) in (width - 1, width) or (not spaced and len(row.fields) > width)
            ):
                return Preamble(rows[:i], row, rows[i + 1 :], None if choices.header else "words")
            if (
                len(row.fields) == width
                and all(row.fields)
                and (i or width > 2 or not spaced)
                and not _all_numeric(rows[i + 1 :])
            ):
                break

    def is_title(row: Row) -> bool:
        narrow = len(row.fields) != width if spaced else len(row.fields) < 2
        return narrow and not all(map(is_number, row.fields))

    start = next((i for i, row in enumerate(rows[:PREAMBLE_ROWS]) if not is_title(row)), 0)
    if spaced and start and not _all_numeric(rows[start + 1 :]) and choices.header is None:
        start = 0  # among names, such a line may be an edge whose ids hold spaces
    if choices.header is None and _all_numeric(rows[PREAMBLE_ROWS:] or rows[-1:]):
        while start + 2 < len(rows) and not any(
            is_number(f) for r in rows[start : start + 2] for f in r.fields[:2]
        ):
            start += 1
    title, first, rest = rows[:start], rows[start], rows[start + 1 :]
    if choices.header is not None:
        return (
            Preamble(title, first, rest) if choices.header else Preamble(title, None, rows[start:])
        )
    if (
        not first.fields[0]
        or key(first.fields[-1]) == "weight"
        or _names_a_numeric_column(first, rest)
    ):
        return Preamble(title, first, rest)
    if any(map(is_number, first.fields[:2])):
        return Preamble(title, None, rows[start:])
    if _all_numeric(rest):
        return Preamble(title, first, rest, "numbers")
    recurring = set(first.fields[:2]) & {f for row in rest for f in row.fields[:2]}
    if rest and not recurring and _are_generic(first.fields[:2], rest):
        return Preamble(title, first, rest, "words")
    return Preamble(title, None, rows[start:], "names")


def _are_numbered(rows: Sequence[Row]) -> bool:
    firsts = [int(row.fields[0]) if row.fields[0].isdecimal() else -1 for row in rows]
    return all(a < b for a, b in pairwise([-1, *firsts]))


def _all_numeric(rows: Sequence[Row]) -> bool:
    return bool(rows) and all(is_number(f) for row in rows for f in row.fields[:2])


def _names_a_numeric_column(first: Row, rest: Sequence[Row]) -> bool:
    """Whether a word stands over a column of numbers, and the row's ids are not those below."""
    below = {f for row in rest for f in row.fields[:2]}
    if not rest or any(map(is_number, first.fields)) or below & set(first.fields[:2]):
        return False
    numeric = (c for c in range(2, len(first.fields)) if number(first.fields[c]) is None)
    return any(
        all(len(row.fields) > c and is_number(row.fields[c]) for row in rest) for c in numeric
    )


def _are_generic(names: Sequence[str], rest: Sequence[Row]) -> bool:
    """Whether both are words such as `node1` or `person`, unlike the ids below them."""
    stems = {key(name).rstrip("0123456789") for name in names}
    alike = Counter(key(f).rstrip("0123456789") in stems for row in rest for f in row.fields[:2])
    return all(_GENERIC.fullmatch(key(name)) for name in names) and not alike[True]
