"""The named features of a pair in a log: recency, frequency, order and trends."""

from functools import reduce

from graphgait.features.pairs.clock import HALF_LIVES, Clock
from graphgait.features.pairs.features import WORDS, Signals
from graphgait.features.pairs.formulas import Budget, Links, Signal, Vector, constant
from graphgait.features.pairs.history import directions
from graphgait.features.pairs.index import PairIndex

#: The source's events with each of its targets.
HISTORY = Links("out.count").row
NOW, STREAMED = (Links("clock").fixed(row).sum() for row in (0, 1))
#: From the stored weights of each decayed count to those of now.
FACTORS = {f"decayed_{i}": Links("clock").fixed(2 + i).sum() for i in range(len(HALF_LIVES))}
#: By scope ("pair", "source" or "target"), direction and the name of a column of its activity.
Totals = dict[tuple[str, str, str], Signal]


def _clock(index: PairIndex) -> Clock:
    assert index.clock is not None
    return index.clock


def age(clock: Clock, ticks: Signal) -> Signal:
    """0 where there was no such event."""
    return ticks.choose(((NOW - ticks) * (2000 / clock.length)).root().log1p(), 0)


def _value_names(index: PairIndex) -> list[str]:
    return [name for name in index.dense["out.activity"].names if name.startswith("value_")]


def _summary(index: PairIndex, of: dict[str, Signal]) -> Signals:
    """Of some events, given their combined values by name."""
    clock = _clock(index)
    signals = {"count": of["count"].log1p()}
    signals |= {f"age_of_{name}": age(clock, of[name]) for name in ("first", "last")}
    signals |= {name: (of[name] * factor).root().log1p() for name, factor in FACTORS.items()}
    return signals | {name: of[name] / (of["count"] + 1) for name in _value_names(index)}


def _of_node(index: PairIndex, direction: str, end: str) -> Signals:
    table = f"{direction}.activity"
    columns = {name: index.column(table, name) for name in index.dense[table].names}
    of = {name: c.of_source if end == "source" else c.of_target for name, c in columns.items()}
    signals = _summary(index, of)
    signals |= {"steps": of["step"].log1p(), "variety": of["partners"] / (of["count"] + 1)}
    return {f"{end}.{direction}.{name}": signal for name, signal in signals.items()}


def _of_pair(index: PairIndex, direction: str) -> Signals:
    names = [name for name in index.dense[f"{direction}.activity"].names if name != "partners"]
    rows = {name: Links(f"{direction}.{name}").row for name in names}
    of = {name: row.entry() for name, row in rows.items()}
    signals, steps = _summary(index, of), rows["step"].peak()
    signals["steps_since"] = of["count"].choose((steps - of["step"] + 1).log1p(), 0)
    signals["rate"] = (of["count"] / (steps + 1)).root()
    for name in ("count", *(name for name in names if name.startswith("decayed_"))):
        signals[f"{name}_share"] = (of[name] / (rows[name].sum() + 1e-30)).root()
    return {f"pair.{direction}.{name}": signal for name, signal in signals.items()}


def _recent(half: float, count: int) -> Vector:
    """The source's latest targets, whose weight halves every so many of its steps."""
    return Links("out.step").row.decayed(half).largest(count)


def time_paths(index: PairIndex) -> dict[str, Vector]:
    """Those that start from recent events, or end in them."""
    budget = Budget(index.budget.per_row // 2, index.budget.total // 4)
    own, far = ("sender", "receiver") if index.directed else ("plain", "plain")
    lately, found = Links("out.decayed_1"), {}
    for name, recent in {"latest": _recent(0.3, 16), "recent": _recent(3, 32)}.items():
        scaled = recent.scaled(index.scale(far))
        found[f"like_{name}"] = scaled.times(Links(f"{far}.two_steps"), budget)
        found[f"after_{name}"] = scaled.times(Links("follows"), budget)
        found[f"before_{name}"] = scaled.times(Links("precedes"), budget)
    peers = Links(f"{own}.two_steps").row.scaled(index.scale(own))
    found["peers_lately"] = peers.times(lately, budget)
    if not index.bipartite:
        found["two_steps_lately"] = lately.row.scaled(index.scale(far)).times(lately, budget)
    if index.directed:
        found["sent_on_lately"] = (
            Links("in.decayed_1").row.scaled(index.scale(own)).times(lately, budget)
        )
    return found


def path_features(index: PairIndex) -> Signals:
    """Each of `time_paths`, as it is and against the source's best."""
    signals = {}
    for name, vector in time_paths(index).items():
        signals[f"{name}.share"] = (vector.entry() / (vector.peak() + 1e-30)).root()
        if not name.endswith("lately"):
            signals[name] = vector.entry().fourth_root()
    return signals


def target_features(index: PairIndex) -> Signals:
    """How popular the target is, and was."""
    return _of_node(index, directions(index)[-1], "target")


def _of_ends(index: PairIndex) -> Signals:
    signals = {"source.is_right": index.column("plain.degrees", "is_right").of_source}
    for direction in directions(index):
        signals |= _of_node(index, direction, "source") | _of_node(index, direction, "target")
    return signals | (_of_pair(index, "in") if index.directed else {})


def repeat_features(index: PairIndex) -> Signals:
    """For a pair that has had events."""
    return _of_pair(index, "out") | _of_ends(index)


def new_pair_features(index: PairIndex) -> Signals:
    """For a pair that has had none, beside the features that know no time."""
    signals, far = _of_ends(index) | path_features(index), index.roles[-1]
    for name in _value_names(index):  # such as the targets that are like those rated well
        liked = Links(f"out.{name}").row.scaled(index.scale(far))
        signals[f"like_{name}"] = liked.inner(Links(f"{far}.two_steps")).fourth_root()
        if not index.bipartite:
            signals[f"two_steps_{name}"] = liked.inner(
                Links(f"{directions(index)[-1]}.{name}")
            ).root()
    if WORDS.name in index.sparse:
        for name, recent in {"latest": _recent(0.3, 4), "recent": _recent(3, 8)}.items():
            signals[f"words_of_{name}"] = recent.times(WORDS, index.budget).inner(WORDS).root()
    return signals


def totals(index: PairIndex) -> Totals:
    """Those that `next_event_features` reads."""
    found = {}
    for direction in directions(index):
        for name in ("count", "last", *FACTORS):
            column = index.column(f"{direction}.activity", name)
            found["pair", direction, name] = Links(f"{direction}.{name}").row.entry()
            found["source", direction, name] = column.of_source
            found["target", direction, name] = column.of_target
    return found


def next_event_features(totals: Totals, clock: Clock) -> Signals:
    """For the source's very next event, in which the last few count most."""
    signals = {}
    for (scope, direction, name), total in totals.items():
        prefix, of_source = f"next.{scope}.{direction}", totals["source", direction, name]
        if name == "last":
            signals[f"{prefix}.age"] = total.choose(NOW - total, clock.length).log1p()
            if scope == "pair":
                signals[f"{prefix}.gap"] = total.choose(of_source - total, clock.length).log1p()
        else:
            signals[f"{prefix}.{name}"] = (total * FACTORS.get(name, 1)).root().log1p()
            if scope == "pair":
                signals[f"{prefix}.{name}_share"] = (total / (of_source + 1e-3)).root()
    return signals


def liveness(index: PairIndex) -> Signal:
    """1 if a stream has just brought an event of the source, and 0 after the shortest half-life.
    The right nodes of a bipartite graph do not act, and have 0."""
    ticks = (index.column(f"{own}.activity", "last").of_source for own in directions(index))
    idle = reduce(Signal.at_most, (NOW - last - 1 for last in ticks))
    acts = index.column("plain.degrees", "is_right").of_source.choose(
        0, idle.is_below(NOW - STREAMED)
    )
    return (constant(1) - (idle / _clock(index).halves[0]).at_most(1)) * acts


def recent_events(index: PairIndex) -> Signal:
    """The source's decayed count, which is about that of its events in the next tenth."""
    return index.column("out.activity", "decayed_1").of_source * FACTORS["decayed_1"]


def trend(index: PairIndex) -> tuple[str, str]:
    """The matrix and the column of each target's recent popularity."""
    return f"{directions(index)[-1]}.activity", "decayed_1"
