"""What the columns of a table of edges mean, in a file or a data frame.

A column's role is settled by an option, else by its name, else by its position. Position counts
only while nothing in the first rows speaks for another reading; otherwise the reader stops.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise

from graphgait._core.messages import InputError, Message, Option, either, listing, note, warn
from graphgait.tables import cells
from graphgait.tables.names import ROW_NUMBERS, column_number, key, words
from graphgait.tables.sample import Sample

_NODE = "(?:node|vertex|id|name|label|index|idx|user|page|paper)*"
_SOURCE = re.compile(
    f"{_NODE}(?:source|src|from|origin|start|head|sender|parent|citing|follower|subject|ego){_NODE}"
)
_TARGET = re.compile(
    f"{_NODE}(?:target|tgt|trg|dst|dest|destination|to|end|tail|receiver|recipient|child|cited"
    f"|followee|object|alter){_NODE}"
)
_GENERIC = re.compile(
    "(?:node|vertex|id|user|person|friend|name|item|author|gene|protein|character|entity|page|col"
    "|column)+[ab12]?"
)
_WEIGHTS = (
    "weight",
    "weights",
    "edgeweight",
    "w",
    "wt",
    "strength",
    "value",
    "count",
    "combinedscore",
)
#: Columns that say whether a listed pair is an edge at all.
_PRESENCE = ("tie", "linked", "connected", "exists", "isedge")
_MAYBE_WEIGHTS = re.compile("score|weight|rating|confidence|similarity|prob|freq|amount|count|num")
_TIMES = {"time", "timestamp", "date", "datetime", "year", "month", "day", "since", "ts", "t"}
#: Nouns for a relation between two nodes of one kind.
_OF_ONE_KIND = {"friend", "neighbor", "neighbour", "contact", "partner", "manager", "other", "peer"}
#: Nouns of which no node can be two kinds.
_KINDS = [
    "user customer client author member actor student patient reviewer person investor developer",
    "item movie film product book song track artist album paper article business course game video",
    "club group team company event project repo tag topic genre category keyword word",
    "drug compound chemical",
    "disease phenotype",
    "gene protein",
]


@dataclass(frozen=True)
class EdgeOptions:
    """The user's options, as `read_graph` describes them. None follows the input."""

    source: int | str | None = None
    target: int | str | None = None
    weight: int | str | bool | None = None
    directed: bool | None = None
    bipartite: bool | None = None
    #: The column of each row's time, for a split by time.
    time: int | str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class EdgeColumns:
    """How to read the table."""

    source: int
    target: int
    weight: int | None
    directed: bool
    bipartite: bool
    #: Whether the weight says that a pair is an edge, so that zeros are not.
    weight_is_presence: bool
    time: int | None


def _named(names: Sequence[str], pattern: re.Pattern[str]) -> int | None:
    return next((i for i, name in enumerate(names) if pattern.fullmatch(key(name))), None)


def _role_names(names: Sequence[str]) -> tuple[int, int] | None:
    source, target = _named(names, _SOURCE), _named(names, _TARGET)
    return None if source is None or target is None else (source, target)


def _twins(names: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs such as `gene1` and `gene2`, or `Protein A` and `Protein B`."""
    split = [words(name) for name in names[:50]]
    ends = ((["1"], ["2"]), (["a"], ["b"]), (["i"], ["j"]), (["u"], ["v"]))
    return [
        (i, j)
        for (i, a), (j, b) in combinations(enumerate(split), 2)
        if len(a) > 1 and a[:-1] == b[:-1] and (a[-1:], b[-1:]) in ends
    ]


def _kind(name: str) -> int | None:
    noun = re.sub("(?:ids?|name|title)$", "", key(name))
    return next((kind for kind, nouns in enumerate(_KINDS) if noun in nouns.split()), None)


def _two_kinds(first: str, second: str) -> bool:
    """Such as `user_id` and `movie_id`, but not `user_id` and `friend_id`."""
    kinds = {_kind(first), _kind(second)}
    return len(kinds) == 2 and None not in kinds


def names_ends(fields: Sequence[str], below: Sample) -> bool:
    """Whether a row's words are those that name the ends of edges, and are unlike the ids below."""
    if _role_names(fields) or (len(fields) > 2 and key(fields[-1]) == "weight"):
        return True
    if len(fields) < 2 or not below.rows:
        return False
    stems = {key(name).rstrip("0123456789") for name in fields}
    if any(key(cell).rstrip("0123456789") in stems for row in below.rows for cell in row[:2]):
        return False
    is_generic = all(_GENERIC.fullmatch(key(name)) for name in fields[:2])
    has_twins = any(len(fields[i]) > 4 for i, _ in _twins(fields))
    return is_generic or has_twins or _two_kinds(*fields[:2])


def lists_neighbours(names: Sequence[str]) -> bool:
    """Whether these name a node and three or more numbered others: `id,friend1,friend2,friend3`."""
    stem = key(names[1])[:-1] if len(names) > 3 else ""
    numbered = [f"{stem}{number}" for number in range(1, len(names))]
    return len(stem) > 1 and list(map(key, names[1:])) == numbered


def _holds_times(sample: Sample, column: int) -> bool:
    """By name; or years, dates such as 20240131, seconds since 1970, or a clock that only runs."""
    if _TIMES & set(words(sample.name(column))):
        return True
    times = [time for time in map(cells.number, sample.column(column)) if time is not None]
    if not times:
        return False
    spans = ((1900, 2100), (19000101, 21001231), (1e8, 1e19))
    runs = len(set(times)) > 3 and times[-1] > 1000 and all(a <= b for a, b in pairwise(times))
    return runs or any(all(low <= time <= high for time in times) for low, high in spans)


def _by_position(sample: Sample, free: list[int]) -> tuple[int, int]:
    """The first two free columns, unless the values say otherwise: the ends share nodes."""
    first, second, *others = free
    if not others:
        return first, second
    doubt = sample.doubt(
        "which columns are the two ends", "pass ", Option("source"), " and ", Option("target")
    )
    if any(_TIMES & set(words(sample.name(c))) for c in (first, second)):
        raise doubt
    if len(others) > 1 and (sample.has_fractions(first) or sample.has_fractions(second)):
        raise doubt
    # Edge numbers before the ends, or each node with as many neighbours as every other.
    is_numbered = not sample.names and len(sample.rows) > 7 and sample.counts_rows(first)
    if is_numbered and (sample.overlap(second, others[0]) > 0.3 or len(others) > 2):
        raise doubt
    if sample.overlap(first, second):
        return first, second
    # Small numbers after the ends are weights or types, and share values with ids by chance.
    able = [c for c in free[:12] if not sample.has_fractions(c) and all(sample.column(c))]
    rivals = [
        (a, b)
        for a, b in combinations(able, 2)
        if sample.overlap(a, b) > (0.3 if sample.is_numeric(a) else 0)
        and not (sample.is_numeric(b) and a == first)
        and sample.column(a) != sample.column(b)
    ]
    if sample.is_numeric(first) and sample.is_numeric(second):
        rivals = [pair for pair in rivals if _holds_times(sample, first) and pair[0] == second]
    if rivals == [(first, others[0])] and len(others) == 1:  # head, relation, tail
        return rivals[0]
    third_has_more = len(set(sample.column(others[0]))) > 2 * len(set(sample.column(second)))
    is_text = not sample.is_numeric(others[0]) and not _holds_dates(sample, others[0])
    if rivals or (third_has_more and is_text and not sample.names):
        raise doubt
    return first, second


def _holds_dates(sample: Sample, column: int) -> bool:
    return all(cell[:1].isdigit() for cell in sample.column(column))


def _pick_ends(
    sample: Sample, options: EdgeOptions, others: tuple[int | None, ...]
) -> tuple[int, int, bool]:
    """The two ends, and whether an option or their names give their roles."""
    names = sample.names
    source, target = (
        _named(names, pattern) if given is None else column_number(names, sample.width, given, name)
        for name, given, pattern in (
            ("source", options.source, _SOURCE),
            ("target", options.target, _TARGET),
        )
    )
    if options.source is None and options.target is None and None in (source, target):
        source = target = None  # one name alone, such as `start`, may mean anything
    elif source == target and options.source is None:
        source = None
    elif source == target and options.target is None:
        target = None
    free = [c for c in range(sample.width) if c not in (source, target, *others)]
    needed = (source is None) + (target is None)
    if names and len(free) > needed and free[0] == 0:
        # `id` may as well be an edge's first end, unless it counts the rows.
        counts_rows = key(names[0]) == "id" and sample.counts_rows(0)
        if counts_rows or key(names[0]) in (*ROW_NUMBERS, "index", "edge", "edgeid"):
            free.pop(0)
    taken = [c for c in (source, target, *others) if c is not None]
    if len(free) < needed or len(set(taken)) < len(taken):
        raise ValueError("source, target and weight must be different columns")
    if needed < 2:
        return (
            (free[0] if source is None else source),
            (free[0] if target is None else target),
            True,
        )
    pairs = [pair for pair in _twins(names) if set(pair) <= set(free)]
    pairs += [(a, b) for a, b in pairwise(free[:3]) if names and _two_kinds(names[a], names[b])]
    pairs = [pair for pair in pairs if pair == tuple(free[:2]) or not sample.overlap(*free[:2])]
    return *(pairs[0] if pairs else _by_position(sample, free)), False


def _unnamed_weight(sample: Sample, column: int, asked: bool) -> int | None:
    """The column after the ends, if it holds numbers."""
    values = [value for value in sample.column(column) if value != "{}"]
    if not any(
        cells.number(value) is not None and (value[0] != "{" or "'weight':" in value)
        for value in values
    ):
        return None
    if not asked and _holds_times(sample, column):
        raise InputError(
            f"column {column} (from 0) holds values such as {values[0]}, which could be weights or "
            "timestamps; pass ",
            Option("weight", column),
            " to use them, or ",
            Option("weight", False),
            " to ignore them",
        )
    return column


def _mind_unused_numbers(sample: Sample, unused: list[int], ends_have_roles: bool) -> None:
    """A named column of numbers may be the weights."""
    if list(sample.names) == ["source", "target", "score"]:
        return  # as `graphgait knn` writes it; a distance is no weight
    for column in unused:
        name = sample.name(column)
        is_id = words(name)[-1:] == ["id"] or key(name) in (*ROW_NUMBERS, "index", "edge")
        if not name or is_id or not sample.is_numeric(column) or _holds_times(sample, column):
            continue
        remedy = either(Option("weight", name), Option("weight", False))
        if _MAYBE_WEIGHTS.search(key(name)) and not ends_have_roles:
            raise sample.doubt(f"whether the column {name!r} holds weights", remedy)
        warn(f"the column {name!r} could hold weights, and is not used; ", remedy)
        return


def _declared_direction(sample: Sample) -> bool:
    """Gephi's column `Type`."""
    for column, name in enumerate(sample.names):
        kinds = set(map(key, sample.column(column))) if key(name) == "type" else set()
        if kinds == {"directed", "undirected"}:
            remedy = either(Option("directed", True), Option("directed", False))
            raise sample.doubt("the direction, as the column of types has both kinds", remedy)
        if kinds == {"directed"}:
            return True
    return False


def pick_columns(sample: Sample, options: EdgeOptions) -> EdgeColumns:
    """The columns to use. It notes what it leaves aside."""
    names, keys = sample.names, list(map(key, sample.names))
    if sample.width < 2:
        raise ValueError(f"an edge needs two columns, but there is one: {sample}")
    if sample.width == 2 and "weight" in keys:
        raise ValueError(f"an edge needs two ends, but the columns are {list(names)}")
    weight = None
    if options.weight is not None and not isinstance(options.weight, bool):
        weight = column_number(names, sample.width, options.weight, "weight")
    elif options.weight is not False and sample.width > 2:
        known = (keys.index(name) for name in (*_WEIGHTS, *_PRESENCE) if name in keys)
        weight = next((c for c in known if keys[c] in _WEIGHTS or sample.is_numeric(c)), None)

    time = (
        None if options.time is None else column_number(names, sample.width, options.time, "time")
    )
    source, target, have_roles = _pick_ends(sample, options, (weight, time))
    unused = [c for c in range(sample.width) if c not in (source, target, weight, time)]
    after = [c for c in unused if c >= len(names) or key(names[c]) not in ROW_NUMBERS]
    asked = options.weight is True
    if weight is None and after and (asked or (options.weight is None and after[0] >= len(names))):
        weight = _unnamed_weight(sample, after[0], asked)
    if weight is None and asked:
        raise InputError(Option("weight", True), ", but no column holds weights")
    unused = [c for c in unused if c != weight]
    if unused:
        note(f"columns not used: {listing([sample.name(c) or str(c) for c in unused])}")

    ends = sample.name(source), sample.name(target)
    bipartite = _two_kinds(*ends) if options.bipartite is None else options.bipartite
    if bipartite and options.bipartite is None:
        note(
            f"{ends[0]!r} and {ends[1]!r} read as two sides; if not, pass ",
            Option("bipartite", False),
        )
    if weight is None and options.weight is None:
        _mind_unused_numbers(sample, unused, have_roles or bipartite)
    if options.bipartite is None and not (bipartite or have_roles):
        _mind_two_kinds_of_ids(*ends)
    directed = _declared_direction(sample) if options.directed is None else options.directed
    is_presence = weight is not None and key(sample.name(weight)) in _PRESENCE
    return EdgeColumns(source, target, weight, directed, bipartite, is_presence, time)


def _mind_two_kinds_of_ids(source: str, target: str) -> None:
    """Such as `shop_id,seller_id`, but not `employee_id,manager_id`."""
    first, second = words(source), words(target)
    if _OF_ONE_KIND & {*first, *second}:
        return
    if first[-1:] == second[-1:] == ["id"] and len(set(first) & set(second)) == 1 < len(first):
        warn(f"{source!r} and {target!r} are read as one kind of node; ", WHICH_SIDES)


WHICH_SIDES: Message = either(Option("bipartite", True), Option("bipartite", False))
