"""The shape of a text table, worked out from its first rows. The kernel then reads all of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphgait import _native

_PREVIEW_ROWS = 1000
#: A title, and a header under it, are looked for in this many rows.
PREAMBLE_ROWS = 12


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
    ids: list[int]
    numbers: list[int] = field(default_factory=list)
    decimal_comma: bool = False
    header: list[str] = field(default_factory=list)
    doubt_marked: bool = True


def number(text: str) -> float | None:
    """The value of a field with either decimal sign, if it is a number."""
    value = _native.parse_number(text, False)
    return _native.parse_number(text, True) if value is None else value


def is_number(text: str) -> bool:
    """Whether a field is written in digits: `nan` and `Infinity` may be names."""
    return number(text) is not None and not text.lstrip("+-").isalpha()


def key(name: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def column_number(names: Sequence[str], width: int, wanted: int | str, option: str) -> int:
    """The column that an option names, or numbers from 0."""
    for spelling in (str, key) if isinstance(wanted, str) else ():
        if spelling(str(wanted)) in (spelled := [spelling(name) for name in names]):
            return spelled.index(spelling(str(wanted)))
    if str(wanted).isdecimal() and int(wanted) < width:
        return int(wanted)
    known = f"the columns are {list(names)}" if names else f"there are {width}, and no header"
    raise ValueError(f"{option}={wanted!r} is no column's name or number (from 0): {known}")


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of fields in the later rows, where no title stands."""
    return Counter(len(row.fields) for row in reversed(rows[len(rows) // 2 :])).most_common(1)[0][0]


class TextTable:
    """A text stream, with its delimiter and its first rows.

    `comments` says whether all lines that start with `#` or `%` are comments (True), or only
    those where a space follows (False). With None, a line such as `#rust,#python` counts as a
    comment only where it cannot be a row.
    """

    def __init__(self, stream: Any, comments: bool | None = None) -> None:
        self.text = _native.Text(stream)
        self.comments = comments
        self.delimiter = self._find_delimiter()
        self.dialect = (self.delimiter, comments is True)
        self.rows = self._preview(self.delimiter)

    def _preview(self, delimiter: int | None) -> list[Row]:
        rows = self.text.preview((delimiter, self.comments is not False), _PREVIEW_ROWS)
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
            if rows and usual_width(rows) > 1:
                splits[sign] = rows
        try:
            spaced = self._preview(None)
        except ValueError as fault:
            spaced = []
            if not splits:
                raise (faults or [fault])[0] from None
        if not splits and faults:
            raise faults[0]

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
        if ";" in splits and "," in splits and usual_width(splits[","]) > usual_width(splits[";"]):
            fields = (f for row in splits[";"][len(splits[";"]) // 2 :] for f in row.fields[:50])
            if not any("," in f and is_number(f) for f in fields):
                del splits[";"]
        return ord(next(iter(splits))) if splits else None

    def decimal_comma(self, fields: Iterable[str]) -> bool:
        """Whether these fields write `1,5` for one and a half."""
        commas = [f for f in fields if "," in f and f[0] != "{" and is_number(f)]
        grouped = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", f) for f in commas)
        if commas and grouped and self.delimiter != ord(";"):
            raise ValueError(
                f"the comma in {commas[0]!r} may mark decimals or thousands; "
                "save the numbers with a decimal point and no thousands separator"
            )
        return bool(commas)

    def layout(
        self, body: Sequence[Row], header: Row | None, ids: list[int], numbers: list[int]
    ) -> Layout:
        """The layout for reading these columns from the rows after the preamble."""
        used = 1 + max(ids + numbers)
        most = max(len(header.fields) if header else 0, usual_width(body) if body else 0, used)
        # Between spaces every field must be there, or an id with a space would shift the rest.
        least = most if self.delimiter is None else used
        if self.delimiter is not None and header is None and most > used:
            most = max(len(row.fields) for row in body)  # unused columns may be ragged
        above = [row.line for row in self.rows if not body or row.line < body[0].line]
        first_line = 1 + max([*above, header.line if header else 0])
        wanted = set(numbers)
        values = (f for row in body[:200] for c, f in enumerate(row.fields) if c in wanted)
        return Layout(
            self.dialect,
            first_line,
            (least, most),
            ids,
            numbers,
            self.decimal_comma(values),
            header.fields if header else [],
            doubt_marked=self.comments is None,
        )


def check_doubtful(doubtful: tuple[int, list[str], bool] | None, ids: Any) -> None:
    """Refuses to guess whether a line such as `#rust,#python` is a comment among named nodes."""
    if doubtful is not None and (isinstance(ids, list) or not len(ids)):
        raise ValueError(
            f"{Row(*doubtful)} may be a comment or a row whose id starts with that sign; "
            "pass comments=True to skip such lines, or comments=False to read them"
        )
