"""Node ids: an int64 array if all are integers, else an array of Python objects.

In a two-sided graph an id may name one node of each side. Where there is room for just one word,
such a node is written as its *key*: `left:7` or `right:7`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import checks
from graphgait._core.checks import Array

SIDES = ("left", "right")


class SidedIds(np.ndarray[Any, Any]):
    """All ids of a two-sided graph: `num_left` of one side, and then the other side's.

    Whatever is taken or computed from them is a plain array.
    """

    num_left: int | None = None

    def __getitem__(self, where: Any) -> Any:
        return self.view(np.ndarray)[where]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return sided, (self.view(np.ndarray), self.num_left)


def sided(ids: Array, num_left: int | None) -> Array:
    """The ids, with the first `num_left` marked as one side; plain for None."""
    if num_left is None:
        return frozen(ids.view(np.ndarray))
    marked = frozen(ids).view(SidedIds)
    marked.num_left = num_left
    return marked


def of_sides(left: Array, right: Array) -> Array:
    """The ids of a two-sided graph."""
    return sided(np.concatenate([left, right]), len(left))


def num_left(ids: Any) -> int | None:
    """How many of the ids are on the left; None unless they have sides."""
    return ids.num_left if isinstance(ids, SidedIds) else None


def sides(ids: Array) -> list[Array]:
    """The ids of each side; or all of them, as one."""
    left = num_left(ids)
    return [ids] if left is None else [ids[:left], ids[left:]]


def side_names(ids: Array) -> Array:
    """`left` or `right` for each of a two-sided graph's ids."""
    return np.repeat(SIDES, list(map(len, sides(ids))))


def keys(ids: Array) -> Array:
    """Ids that tell all nodes apart: the ids themselves, unless they have sides."""
    return ids if num_left(ids) is None else frozen(as_text(ids))


def from_keys(ids: Array) -> Array:
    """The reverse of `keys`, if these are the left side's keys and then the right's."""
    if ids.dtype != object or not len(ids) or not str(ids[0]).startswith("left:"):
        return ids
    names = [text.partition(":")[0] for text in as_text(ids)]
    in_order = names == sorted(names) and set(names) <= set(SIDES)
    return of_sides(*split_keys(ids)) if in_order else ids


def split_keys(ids: Array) -> list[Array]:
    """The ids of each side, from keys in any order."""
    pairs = [text.partition(":")[::2] for text in as_text(ids)]
    for side, _ in pairs:
        if side not in SIDES:
            raise ValueError(f"the graph has two sides, so write {side!r} as 'left:…' or 'right:…'")
    return [from_text([id_ for side, id_ in pairs if side == wanted]) for wanted in SIDES]


def with_side_names(ids: Array, names: Iterable[Any]) -> Array:
    """The keys of ids that each come with `left` or `right`."""
    return frozen([f"{side}:{id_}" for side, id_ in zip(names, ids.tolist(), strict=True)])


def counted_from_one(count: int, bytes_each: int = 40) -> Array:
    """The ids 1 to `count`, which a file declares. A graph too large for memory is refused now."""
    checks.count("the number of nodes", count, 0, _native.MAX_NODES)
    _native.ensure_memory(float(bytes_each) * count, f"a graph of {count:,} nodes")
    return frozen(np.arange(1, count + 1))


def from_text(texts: list[str]) -> Array:
    """Ids as a file's column of these texts gives them."""
    ids, numbers = _native.order_ids([texts])
    return frozen(frozen(ids)[numbers])


def as_ids(values: Iterable[Any]) -> Array:
    """A read-only copy of any sequence of ids."""
    if num_left(values) is not None:
        assert isinstance(values, SidedIds)
        return values
    if checks.is_instance(values, "torch", "Tensor") or hasattr(values, "to_numpy"):
        values = checks.to_numpy(values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and np.can_cast(values.dtype, np.int64):
        return frozen(np.array(values, np.int64))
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
    """Each id as it is written."""
    if num_left(ids) is None:
        return list(map(str, ids.tolist()))
    pairs = zip(SIDES, sides(ids), strict=True)
    return [f"{side}:{id_}" for side, own in pairs for id_ in own.tolist()]


def first_repeat(ids: Array) -> Any | None:
    """An id that occurs twice on one side, if any does."""
    if num_left(ids) is not None:
        return next((id_ for id_ in map(first_repeat, sides(ids)) if id_ is not None), None)
    if ids.dtype != object:
        ordered = np.sort(ids)
        repeats = ordered[1:][ordered[1:] == ordered[:-1]]
        return repeats[0].item() if len(repeats) else None
    if len(set(ids.tolist())) == len(ids):
        return None
    seen: set[Any] = set()
    for id_ in ids.tolist():
        if id_ in seen:
            return id_
        seen.add(id_)
    return None


def in_file_order(*columns: Array | tuple[Array, Array]) -> tuple[Array, Array]:
    """The distinct ids of all columns, ascending as in a file, and each entry's place in them.

    A column is an array, or the offsets and bytes of Arrow's strings.
    """

    def for_kernel(column: Array | tuple[Array, Array]) -> Any:
        if isinstance(column, tuple):
            return column
        return as_text(column) if column.dtype == object else checks.integers("ids", column)

    ordered, numbers = _native.order_ids(list(map(for_kernel, columns)))
    return frozen(ordered), numbers


def find(wanted: Array, among: Array) -> Array:
    """The position in `among` of each wanted id, or -1. Ids match if they are written alike."""
    if (left := num_left(among)) is not None and num_left(wanted) is not None:
        on_left, on_right = map(find, sides(wanted), sides(among))
        return np.concatenate([on_left, np.where(on_right < 0, -1, on_right + left)])
    wanted, among = keys(wanted), keys(among)
    if wanted.dtype == among.dtype and np.array_equal(wanted, among):
        return np.arange(len(among))
    if not len(among):
        return np.full(len(wanted), -1)
    if object in (wanted.dtype, among.dtype):
        return _find_texts(as_text(wanted), as_text(among))
    return _find_numbers(wanted, among)


def _find_numbers(wanted: Array, among: Array) -> Array:
    order, turns = np.argsort(among), np.argsort(wanted)  # sorted searches stay in the cache
    found = np.empty(len(wanted), np.int64)
    found[turns] = order.take(among[order].searchsorted(wanted[turns]), mode="clip")
    return np.where(among[found] == wanted, found, -1)


def _find_texts(wanted: list[str], among: list[str]) -> Array:
    """By sorting their hashes, which is quicker than a dict."""
    found = _find_numbers(*(np.fromiter(map(hash, t), np.int64, len(t)) for t in (wanted, among)))
    for i in np.flatnonzero((found >= 0) & (frozen(among)[found] != frozen(wanted))):
        found[i] = among.index(wanted[i]) if wanted[i] in among else -1  # two had one hash
    return found


def lists_a_side(ids: Array, known: Array) -> bool:
    """Whether `ids` include all that are `known`, or all of one side."""
    return any((find(own, ids) >= 0).all() for own in sides(known))


def _restore(value: Any) -> Any:
    return tuple(map(_restore, value)) if isinstance(value, list) else value


def to_stored(ids: Array) -> Array:
    """Integers as they are, and other ids as the bytes of a JSON list."""
    if ids.dtype != object:
        return np.asarray(ids)

    def plain(id_: Any) -> Any:
        if isinstance(id_, np.generic):
            return id_.item()
        raise ValueError(f"the id {id_!r} cannot be stored: use text, numbers or tuples of them")

    return np.frombuffer(json.dumps(ids.tolist(), default=plain).encode(), dtype=np.uint8)


def from_stored(stored: Array) -> Array:
    """The reverse of `to_stored`."""
    if stored.dtype == np.uint8:
        return frozen([_restore(id_) for id_ in json.loads(stored.tobytes())])
    return as_ids(stored)
