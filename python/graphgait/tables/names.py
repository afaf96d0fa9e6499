"""What the names of columns say."""

from __future__ import annotations

import re
from collections.abc import Sequence

from graphgait._core.messages import InputError, Option

#: In order of preference.
_IDS = (
    *("id", "nodeid", "node", "vertex", "vertexid", "name", "nodename", "paperid", "userid"),
    *("index", "indexlevel0", "unnamed0", ""),
)
#: What pandas and R call the row numbers that they write beside the data.
ROW_NUMBERS = ("", "unnamed0", "indexlevel0")
LABELS = ("label", "labels", "class", "classes", "classlabel")


def key(name: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def words(name: str) -> list[str]:
    """`userId`, `user_id` and `User ID` are all `["user", "id"]`."""
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def id_columns(names: Sequence[str]) -> list[int]:
    """The columns whose names say that they hold the rows' ids, likeliest first."""
    keys = [key(name) for name in names]
    return [keys.index(name) for name in _IDS if name in keys]


def is_id_like(name: str) -> bool:
    """Whether the name is that of some id, such as `customer_id`."""
    return bool(id_columns([name])) or words(name)[-1:] in (["id"], ["ids"], ["key"], ["uuid"])


def column_number(names: Sequence[str], width: int, wanted: int | str, option: str) -> int:
    """The column that an option names, or numbers: from 0, or from -1 for the last."""
    is_number = re.fullmatch(r"-?\d+", str(wanted)) is not None
    if isinstance(wanted, str):
        for spelling in (str,) if is_number else (str, key):
            if spelling(wanted) in (spelled := [spelling(name) for name in names]):
                return spelled.index(spelling(wanted))
    if is_number and -width <= int(wanted) < width:
        return int(wanted) % width
    known = f"the columns are {list(names)}" if names else f"there are {width}, and no header"
    raise InputError(Option(option, wanted), f" is no column's name or number (from 0): {known}")
