"""The ids of nodes, with their types.

An id may name one node of each type. Where there is room for just one word, such a node is written
as its *key*: `user:7` or `item:7`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, listing

#: The types of a bipartite graph whose source gives them no names.
SIDES = ("left", "right")


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of a graph, or those that the rows of a table belong to."""

    ids: Array
    #: Empty if the nodes have no types.
    types: tuple[str, ...] = ()
    #: Each node's place in `types`. A graph's ascend.
    codes: Array | None = None
    #: Whether it is known that they are in a file's order: by type, and then by ascending id.
    is_sorted: bool = False

    @classmethod
    def counted(cls, ids: Array, counts: Mapping[str, int]) -> Nodes:
        """With so many ids of each type, one type after the other."""
        if not counts:
            return cls(ids)
        if min(counts.values()) < 0 or sum(counts.values()) != len(ids):
            raise ValueError(f"the types' counts {dict(counts)} do not fit {len(ids)} nodes")
        codes = np.arange(len(counts), dtype=np.min_scalar_type(len(counts)))
        return cls(ids, tuple(counts), codes.repeat(list(counts.values())))

    @classmethod
    def by_type(cls, ids: Mapping[str, Array]) -> Nodes:
        """From the ids of each type."""
        counts = {name: len(own) for name, own in ids.items()}
        return cls.counted(node_ids.frozen(np.concatenate(list(ids.values()))), counts)

    @classmethod
    def bipartite(cls, ids: Array, num_left: int) -> Nodes:
        """With the first `num_left` ids on the left, and the rest on the right."""
        return cls.counted(ids, {"left": num_left, "right": len(ids) - num_left})

    @classmethod
    def from_keys(cls, keys: Array, types: Sequence[str]) -> Nodes:
        """The reverse of `keys`, if each starts with one of the types; else nodes without types."""
        prefixes = tuple(f"{name}:" for name in types)
        if not len(keys) or not all(str(key).startswith(prefixes) for key in keys):
            return cls(keys)
        names, _, ids = zip(*(key.partition(":") for key in keys), strict=True)
        codes = np.array(list(map(list(types).index, names)))
        return cls(node_ids.from_text(list(ids)), tuple(types), codes)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> Nodes:
        return Nodes(self.ids[rows], self.types, None if self.codes is None else self.codes[rows])

    @property
    def counts(self) -> dict[str, int]:
        """The number of nodes of each type."""
        found: Any = (
            [] if self.codes is None else np.bincount(self.codes, minlength=len(self.types))
        )
        return dict(zip(self.types, map(int, found), strict=True))

    def code_of(self, type: str) -> int:
        """A type's place in `types`. Any two types also go by `left` and `right`."""
        names = SIDES if type not in self.types and len(self.types) == 2 else self.types
        if type not in names:
            known = f"types are {listing(list(self.types))}" if self.types else "nodes have none"
            raise ValueError(f"{type!r} is no type of node; the graph's {known}")
        return names.index(type)

    def are_of(self, types: Sequence[str]) -> Array:
        """Whether each has one of these types. Without any, all do."""
        if not types or self.codes is None:
            return np.ones(len(self), bool)
        return np.isin(self.codes, list(map(self.code_of, types)))

    def of_type(self, type: str | None) -> Nodes:
        """The nodes of one type; all for None."""
        return self if type is None else self[self.codes == self.code_of(type)]

    def keys(self) -> Array:
        """Ids that tell all nodes apart: the ids themselves, unless there are several types."""
        if self.codes is None or len(self.types) < 2:
            return self.ids
        pairs = zip(self.codes.tolist(), self.ids.tolist(), strict=True)
        return node_ids.frozen([f"{self.types[code]}:{id_}" for code, id_ in pairs])

    def first_repeat(self) -> Any | None:
        """An id that occurs twice in one type, if any does."""
        repeats = (node_ids.first_repeat(self.of_type(name).ids) for name in self.types or [None])
        return next((id_ for id_ in repeats if id_ is not None), None)

    def find(self, wanted: Nodes) -> Array:
        """The place of each wanted node among these, or -1. Types match by name."""
        if (search := self._searched(wanted)) is not None:
            return np.where(search[1], search[0], -1)
        if not (self.types and wanted.types):
            return node_ids.find(wanted.keys(), self.keys())
        places = np.full(len(wanted), -1)
        for code, name in enumerate(wanted.types):
            if name in self.types or (name in SIDES and len(self.types) == 2):
                own, asked = np.flatnonzero(self.codes == self.code_of(name)), wanted.codes == code
                places[asked] = np.append(own, -1)[node_ids.find(wanted.ids[asked], self.ids[own])]
        return places

    @cached_property
    def _ascends(self) -> bool:
        if self.is_sorted or self.codes is None:
            return self.is_sorted or node_ids.ascend(self.ids)
        by_type = np.split(self.ids, self.codes.searchsorted(range(1, len(self.types))))
        return bool((self.codes[1:] >= self.codes[:-1]).all()) and all(
            map(node_ids.ascend, by_type)
        )

    def _searched(self, wanted: Nodes) -> tuple[Array, Array] | None:
        """Where a few nodes belong among these, and whether they are there. None unless a binary
        search can tell."""
        if len(wanted) > len(self) // 16 or wanted.types != self.types or not self._ascends:
            return None
        places, codes = np.zeros(len(wanted), np.int64), wanted.codes
        kind = np.uint8 if self.codes is None else self.codes.dtype
        starts = (
            [0]
            if self.codes is None
            else self.codes.searchsorted(np.arange(len(self.types), dtype=kind))
        )
        for code, (start, end) in enumerate(pairwise([*starts, len(self)])):
            asked, own = slice(None) if codes is None else codes == code, self.ids[start:end]
            if (ids := node_ids.like(own, wanted.ids[asked])) is None:
                return None
            places[asked] = start + own.searchsorted(ids)
        found = self[places.clip(max=len(self) - 1)]
        is_there = np.array(node_ids.as_text(found.ids)) == node_ids.as_text(wanted.ids)
        return places, is_there & (found.codes == codes)

    def extended(self, more: Nodes) -> tuple[Nodes, Array]:
        """As `merged`, with the new number of each of these nodes; itself if no node is new."""
        numbers, new = np.arange(len(self)), more[self.find(more) < 0]
        if not len(new):
            return self, numbers
        new = new.merged()
        if (search := self._searched(new)) is None:
            nodes = self.merged(new)
            return nodes, nodes.find(self)
        places = search[0]
        ids = node_ids.frozen(np.insert(self.ids, places, new.ids))
        codes = (
            None
            if self.codes is None or new.codes is None
            else np.insert(self.codes, places, new.codes)
        )
        numbers += np.arange(len(new) + 1).repeat(np.diff(places, prepend=0, append=len(self)))
        return Nodes(ids, self.types, codes, is_sorted=True), numbers

    def merged(self, *others: Nodes) -> Nodes:
        """These nodes and others of their types, each once, by type and then by ascending id."""

        def ids(type: str | None) -> Array:
            return node_ids.in_file_order(*(own.of_type(type).ids for own in (self, *others)))[0]

        return Nodes.by_type({t: ids(t) for t in self.types}) if self.types else Nodes(ids(None))

    def typed(self, rows: Nodes, type: str | None = None) -> Nodes:
        """`rows`, with the types that they have among these nodes.

        Unless they say it or it is given, an id's type is the only one that has this id. If
        several do, it is the type that has all of the rows' ids and no others.
        """
        code = None if type is None else self.code_of(type)
        rows = rows if rows.types or not self.types else Nodes.from_keys(rows.ids, self.types)
        if not self.types:
            return rows
        if rows.codes is not None:
            codes = np.array(list(map(self.code_of, rows.types)))
            return Nodes(rows.ids, self.types, codes[rows.codes])
        if code is None:
            has = np.array([node_ids.find(rows.ids, self.of_type(t).ids) >= 0 for t in self.types])
            counts = has.sum(axis=1)
            if has.sum(axis=0).max(initial=0) <= 1:
                codes = np.where(has.any(axis=0), has.argmax(axis=0), counts.argmax())
                return Nodes(rows.ids, self.types, codes)
            is_whole = (counts == len(rows)) & (counts == list(self.counts.values()))
            if is_whole.sum() != 1:
                name = self.type_column
                raise InputError(
                    f"cannot tell which {name} of {listing(list(self.types))} these ids belong to; "
                    f"add a column {name!r}, or pass ",
                    Option(name, self.types[0]),
                    " or ",
                    Option(name, self.types[1]),
                )
            code = int(is_whole.argmax())
        return Nodes(rows.ids, self.types, np.full(len(rows), code))

    def numbers(self, ids: Any, type: str | None = None) -> Array:
        """The place of each id among these nodes, which must have them all."""
        wanted = Nodes(node_ids.as_ids(ids))
        if not self.types and (self.find(wanted) < 0).any():
            wanted = Nodes(Nodes.from_keys(wanted.ids, SIDES).ids)  # ids that need no side
        places = self.find(self.typed(wanted, type))
        if (places < 0).any():
            raise ValueError(f"there is no such node: {wanted.ids[places < 0].tolist()[0]!r}")
        return places

    @property
    def type_column(self) -> str:
        """The name of the column, and of the option, that gives a node's type."""
        return "side" if self.types == SIDES else "type"


def as_nodes(given: Any) -> Nodes:
    """The nodes of a graph, or those that a sequence of ids names.

    Ids repeat only between types. So if they do, and ascend twice, they are those of a bipartite
    graph.
    """
    if isinstance(nodes := getattr(given, "nodes", given), Nodes):
        return nodes
    nodes = Nodes.from_keys(node_ids.as_ids(given), SIDES)
    if nodes.first_repeat() is None or nodes.types:
        return nodes
    (restarts,) = np.nonzero(np.diff(node_ids.in_file_order(nodes.ids)[1]) <= 0)
    return Nodes.bipartite(nodes.ids, int(restarts[0]) + 1) if len(restarts) == 1 else nodes
