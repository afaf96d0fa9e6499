"""The shape of a text table, worked out from its first rows. The kernel then reads all of it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphgait import _native
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, note
from graphgait.data.cells import is_number
from graphgait.data.rows import SAMPLE_ROWS, merged, report_skipped


class Row(NamedTuple):
    line: int
    fields: list[str]
    #: Whether it starts with an unquoted `#` or `%`.
    marked: bool

    def __str__(self) -> str:
        text = " ".join(self.fields)
        return f"line {self.line} ({text[:60]!r}{'...' if len(text) > 60 else ''})"


@dataclass
class Layout:
    """What the kernel needs to read a table; see `Layout` in rust/core/src/text/columns.rs."""

    dialect: tuple[int | None, bool]
    first_line: int
    fields: tuple[int, int]
    doubt_marked: bool
    ids: Sequence[int] = ()
    texts: Sequence[int] = ()
    numbers: Sequence[int] = ()
    dates: Sequence[int] = ()
    weight: int | None = None
    decimal_comma: bool = False
    header: Sequence[str] = ()
    tag: str | None = None


class Fields(NamedTuple):
    """All fields of rows of any length."""

    #: The distinct ones, and each field's place among them.
    ids: Array
    places: Array
    #: Each field's row, and its position in that row.
    rows: Array
    positions: Array
    #: Each row's line.
    lines: Array


class UnfitCell(InputError):
    """A cell that is unlike the numbers or dates above it."""

    column: int


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of fields in the later rows, where no title stands."""
    return Counter(len(row.fields) for row in reversed(rows[len(rows) // 2 :])).most_common(1)[0][0]


class TextTable:
    """A text stream, with its delimiter and its first rows.

    `comments` says whether all lines that start with `#` or `%` are comments (True), or only
    those where a space follows (False). With None, a line such as `#rust,#python` counts as a
    comment only where it cannot be a row. A format may prescribe that it is `spaced`, or that it
    is `tabbed` if it has any tabs and else spaced.
    """

    def __init__(
        self, stream: Any, comments: bool | None = None, spaced: bool = False, tabbed: bool = False
    ) -> None:
        self.text = _native.Text(stream)
        self.comments = comments
        if tabbed and "\t" in self.text.head(1 << 20):
            self.delimiter: int | None = ord("\t")
        else:
            self.delimiter = None if spaced or tabbed else self._find_delimiter()
        self.dialect = (self.delimiter, comments is True)
        self.rows = self._preview(self.delimiter)

    def _preview(self, delimiter: int | None) -> list[Row]:
        rows = self.text.preview((delimiter, self.comments is not False), SAMPLE_ROWS)
        return list(map(Row._make, rows))

    def _find_delimiter(self) -> int | None:
        head, splits, faults = self.text.head(1 << 20), {}, []
        for sign in [sign for sign in "\t;,|" if sign in head]:
            try:
                rows = self._preview(ord(sign)) or list(
                    map(Row._make, self.text.preview((ord(sign), False), 50))
                )
            except ValueError as fault:
                faults.append(fault)
                continue
            most_are_split = 2 * sum(len(row.fields) > 1 for row in rows) > len(rows)
            if most_are_split or (rows and usual_width(rows) > 1):
                splits[sign] = rows
        try:
            spaced = self._preview(None)
        except ValueError as fault:
            spaced = []
            if not splits:
                raise (faults or [fault])[0] from None
        if not splits and faults:
            raise faults[0]
        if spaced and all(re.fullmatch(r"\d+(::[\d.]+)+", " ".join(r.fields)) for r in spaced):
            return ord(":")

        # Numbers with spaces between them, whatever else the lines hold: tabs, or `0,5`.
        numeric = {
            r.line for r in spaced if len(r.fields) > 1 and all(map(is_number, r.fields[:4]))
        }
        numeric -= {r.line for r in spaced if "," in r.fields[0]}
        if 2 * len(numeric) > len(spaced):
            tabbed = [r.fields for r in splits.get("\t", []) if r.line in numeric]
            only_tabs = tabbed and all(len(f) > 1 and " " not in "".join(f) for f in tabbed)
            return ord("\t") if only_tabs else None
        if spaced and all(len(r.fields) == 3 and r.fields[2][0] == "{" for r in spaced):
            return None
        if len({len(row.fields) for row in spaced}) == 1 and len(spaced[0].fields) > 1:
            splits.pop("|", None)  # part of the ids, as in `sp|P04637|P53`
        if ";" in splits and "," in splits:
            by_comma, by_semicolon = usual_width(splits[","]), usual_width(splits[";"])
            first = [len(splits[sign][0].fields) for sign in ",;"]  # a header has no `;` as text
            fields = (f for row in splits[";"][len(splits[";"]) // 2 :] for f in row.fields[:50])
            is_comma = by_comma > by_semicolon or first == [by_comma, 1]
            if is_comma and not any("," in f and is_number(f) for f in fields):
                del splits[";"]
        return ord(next(iter(splits))) if splits else None

    def comment_above(self, row: Row) -> Row | None:
        """The line above a row, split like one, if it is a comment.

        It is `marked` if no space follows the sign, as in `#source,target`.
        """
        lines = re.split(r"\r\n|\r|\n", self.text.head(1 << 16), maxsplit=row.line)
        above = lines[row.line - 2].strip() if 1 < row.line <= len(lines) else ""
        if not above.startswith(("#", "%")):
            return None
        text, sign = above.lstrip("#% \t"), chr(self.delimiter or 0)
        fields = [name.strip(' "') for name in text.split(sign if sign in text else None)]
        return Row(row.line - 1, fields, above[1:] == text) if fields else None

    def read_fields(self, first_line: int = 1) -> Fields:
        """Reads the whole file, in which every field is an id."""
        layout = Layout(self.dialect, first_line, (1, 2**62), self.comments is None)
        (ids, places), _, _, rows, skipped = self.text.table(layout)
        mind_skipped(skipped, ids)
        if not len(rows):
            raise ValueError("the file holds no edges")
        lines, lengths = rows[::2], rows[1::2]
        owners = np.repeat(np.arange(len(lengths)), lengths)
        positions = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
        ids, (places,) = merged(node_ids.frozen(ids), [places])
        return Fields(ids, places, owners, positions, lines)


@contextmanager
def naming_the_remedy(layout: Layout) -> Iterator[None]:
    """Adds to a complaint about a number the option that leaves its column out."""
    try:
        yield
    except _native.CellError as error:
        problem, column = error.args
        option = Option("exclude", column)
        if column == layout.weight or len(layout.ids) == 2:
            option = Option("weight" if column == layout.weight else "time", False)
        fault = UnfitCell(f"{problem}; correct it, or ignore the column with ", option)
        fault.column = column
        raise fault from None


def mind_skipped(skipped: tuple[int, Any], ids: Any, is_expected: bool = False) -> None:
    """Counts rows without an id. Among names, `#rust,#python` may be no comment."""
    count, doubtful = skipped
    if doubtful is not None and (isinstance(ids, list) or not len(ids)):
        raise InputError(
            f"{Row(*doubtful)} may be a comment or a row whose id starts with that sign; pass ",
            Option("comments", True),
            " to skip such lines, or ",
            Option("comments", False),
            " to read them",
        )
    if is_expected:
        return note(f"{count:,} rows without ends are passed over")
    report_skipped(count)
