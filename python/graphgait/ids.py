"""Node ids: an int64 array if all are integers, else an array of Python objects."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from graphgait import _checks, _native
from graphgait._checks import Array


def as_ids(values: Iterable[Any]) -> Array:
    """A read-only copy of any sequence of ids."""
    if _checks.is_instance(values, "torch", "Tensor"):
        values = _checks.to_numpy(values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and np.can_cast(values.dtype, np.int64):
        return frozen(values.astype(np.int64))
    items = [v.item() if isinstance(v, np.generic) else v for v in values]
    if all(type(v) is int and -(2**63) <= v < 2**63 for v in items):
        return frozen(np.array(items, dtype=np.int64))
    return frozen(items)


def frozen(ids: Array | list[Any]) -> Array:
    """Takes over an int64 array or a list."""
    if isinstance(ids, list):
        ids = np.fromiter(ids, dtype=object, count=len(ids))
    ids.flags.writeable = False
    return ids


def as_text(ids: Array) -> list[str]:
    return list(map(str, ids.tolist()))


def first_repeat(ids: Array) -> Any | None:
    """An id that occurs twice, if any does."""
    if ids.dtype != object:
        ordered = np.sort(ids)
        repeats = ordered[1:][ordered[1:] == ordered[:-1]]
        return repeats[0].item() if len(repeats) else None
    seen: set[Any] = set()
    for id_ in ids.tolist():
        if id_ in seen:
            return id_
        seen.add(id_)
    return None


def in_file_order(*columns: Array) -> tuple[Array, Array]:
    """The distinct ids of all columns, ascending as in a file, and each entry's place in them."""
    if all(column.dtype != object for column in columns):
        ids, numbers = np.unique(np.concatenate(columns), return_inverse=True)
        return frozen(ids), numbers
    ordered, numbers = _native.order_ids([text for column in columns for text in as_text(column)])
    return frozen(ordered), numbers


def find(wanted: Array, among: Array) -> Array:
    """The position in `among` of each wanted id, or -1. Ids match if they are written alike."""
    if object in (wanted.dtype, among.dtype) or not len(among):
        places = {text: i for i, text in enumerate(as_text(among))}
        return np.array([places.get(text, -1) for text in as_text(wanted)], dtype=np.int64)
    order = np.argsort(among, kind="stable")
    found = order[np.searchsorted(among[order], wanted).clip(max=len(among) - 1)]
    return np.where(among[found] == wanted, found, -1)


def _restore(value: Any) -> Any:
    return tuple(map(_restore, value)) if isinstance(value, list) else value


def to_stored(ids: Array) -> Array:
    """Integers as they are, and other ids as the bytes of a JSON list."""
    import json

    if ids.dtype != object:
        return ids

    def plain(id_: Any) -> Any:
        if isinstance(id_, np.generic):
            return id_.item()
        raise ValueError(f"the id {id_!r} cannot be stored: use text, numbers or tuples of them")

    return np.frombuffer(json.dumps(ids.tolist(), default=plain).encode(), dtype=np.uint8)


def from_stored(stored: Array) -> Array:
    import json

    if stored.dtype == np.uint8:
        return frozen([_restore(id_) for id_ in json.loads(stored.tobytes())])
    return as_ids(stored)
