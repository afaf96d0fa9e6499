"""What a column of text holds: numbers, truth values, dates, lists of numbers, or words."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from graphgait import _native
from graphgait._core.checks import Array
from graphgait.tables.table import Categories, Columns, Numbers

BLANKS = frozenset(_native.BLANKS)
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")


def number(text: str) -> float | None:
    """The value of a field with either decimal sign, if it is a number."""
    value = _native.parse_number(text, False)
    return _native.parse_number(text, True) if value is None else value


def is_number(text: str) -> bool:
    """Whether a field is written in digits: `nan` and `Infinity` may be names."""
    return number(text) is not None and not text.lstrip("+-").isalpha()


def vectors(name: str, values: Array) -> Numbers:
    """A column that holds a list of numbers in each row."""
    return Numbers(values, [f"{name}[{place}]" for place in range(values.shape[1])])


def interpret(name: str, codes: Array, levels: Sequence[str]) -> Columns:
    """The column whose row `i` is `levels[codes[i]]`, or blank for -1."""
    levels = [level.strip() for level in levels]
    filled = [place for place, level in enumerate(levels) if level not in BLANKS]
    if (parsed := _parse([levels[place] for place in filled])) is not None:
        if len(filled) == len(levels) and codes.min(initial=0) >= 0:
            values = parsed[codes]
        else:
            values = np.full((len(levels) + 1, *parsed.shape[1:]), np.nan)
            values[filled] = parsed
            values = values[codes]
        return vectors(name, values) if values.ndim == 2 else Numbers(values[:, None], [name])
    # Among words `NA` may be one, and as a category it tells the same as a blank would.
    column = Categories(name, codes, levels)
    if "" in levels or len(set(levels)) < len(levels):
        distinct = sorted(set(levels) - {""})
        column = Categories(name, column.places_in(distinct), distinct)
    return column


def _parse(texts: list[str]) -> Array | None:
    """A number or a list of numbers for each text, if all are of one such kind."""
    if all(text.casefold() in _TRUTHS for text in texts):
        return np.array([_TRUTHS[text.casefold()] for text in texts])
    try:
        if all(map(_DATE.fullmatch, texts)):
            return np.array(texts, "datetime64[ms]").astype(np.int64) / 1000
        if all(text[0] == "[" and text[-1] == "]" for text in texts):
            rows = [text[1:-1].replace(",", " ").split() for text in texts]
            return np.array(rows, np.float64) if rows[0] else None
        if all(re.fullmatch(r"-?\d{1,19}", text) for text in texts):
            return np.array(texts).astype(np.int64)
    except (ValueError, OverflowError):
        return None
    if all(_native.parse_number(text, False) is not None for text in texts):
        return np.array([_native.parse_number(text, False) for text in texts])
    return None
