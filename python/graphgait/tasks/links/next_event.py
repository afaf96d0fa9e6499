"""Learning the target of a source's very next event, from the log as it stood at each event.

While a source is active, its last few events say more than they do of the coming weeks.
"""

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.features.pairs import time_features
from graphgait.features.pairs.clock import Clock
from graphgait.features.pairs.formulas import Column
from graphgait.features.pairs.graphs import as_keys
from graphgait.features.pairs.history import Events, by_direction
from graphgait.features.pairs.index import as_dense
from graphgait.features.pairs.programs import Matrices, evaluated
from graphgait.features.pairs.running import Running
from graphgait.graph import Graph
from graphgait.tasks.links.ranker import Ranker

#: The examples are at most so many events, from this last share of the log.
EVENTS, SHARE = 12_000, 0.2
#: The negatives that are drawn for an event in each way.
DRAWS = 2
UNITS = 32

#: By scope, direction and name, as `time_features.next_event_features` reads them.
Totals = dict[tuple[str, str, str], Array]


def _totals(directions: dict[str, Events], asked: Events, clock: Clock) -> Totals:
    found: Totals = {}
    for direction, own in directions.items():
        scopes = {
            "pair": (as_keys(own.src, own.dst), as_keys(asked.src, asked.dst)),
            "source": (own.src, asked.src),
            "target": (own.src, asked.dst),
        }
        for scope, (keys, asked_keys) in scopes.items():
            totals = Running(keys, own.ticks, asked_keys, asked.ticks, clock).totals()
            found |= {(scope, direction, name): values for name, values in totals.items()}
    return found


def _features(totals: Totals, clock: Clock) -> NamedColumns:
    table = as_dense({" ".join(key): values for key, values in totals.items()})
    signals = {key: Column("totals", place).of_source for place, key in enumerate(totals)}
    rows = np.arange(len(table.base))
    data = Matrices(sparse={"clock": clock.as_matrix()}, dense={"totals": table}, columns=len(rows))
    return evaluated(time_features.next_event_features(signals, clock), data, rows, rows)


def _hashes(events: Events) -> Array:
    return as_keys(events.src, events.dst) ^ events.ticks * 0x1E3779B97F4A7C15


def learn(g: Graph, events: Events, clock: Clock, rng: np.random.Generator) -> Ranker:
    """Negatives are drawn from the source's partners, the recently popular nodes, and all nodes.
    The rate of each such draw follows from the pair's own totals."""
    directions = by_direction(events, g.directed)
    sent = directions["out"]
    sent = sent if g.num_left is None else sent.take(sent.src < g.num_left)
    sent = sent.take(sent.ticks >= (1 - 2 * SHARE) * sent.ticks.max())  # earlier ones weigh nothing
    late = sent.take(sent.ticks >= (1 - SHARE) * sent.ticks.max())
    late = late.take(np.unique(_hashes(late), return_index=True)[1])  # in any order, and once
    asked = late.take(rng.permutation(len(late.src))[:EVENTS])
    count, targets = len(asked.src), range(g.num_left or 0, g.num_nodes)

    def draws(own: Events, running: Running, half: float) -> list[Array]:
        rows = (running.draw(half, rng) for _ in range(DRAWS))
        return [np.where(drawn < 0, -1, own.dst[drawn]) for drawn in rows]

    everyone = Running(0 * sent.src, sent.ticks, 0 * asked.src, asked.ticks, clock, sent.dst)
    drawn = [rng.choice(targets, count), *draws(sent, everyone, clock.halves[0])]
    halves = {"count": np.inf, "decayed_1": clock.halves[1]}
    for own in directions.values():
        partners = Running(own.src, own.ticks, asked.src, asked.ticks, clock, own.dst)
        drawn += [ends for half in halves.values() for ends in draws(own, partners, half)]
    rows = np.tile(np.arange(count), len(drawn) + 1)
    pairs = asked.take(rows)._replace(dst=np.concatenate([asked.dst, *drawn]))
    is_event = np.arange(len(rows)) < count
    is_kept = is_event | ((pairs.dst >= 0) & ~np.isin(_hashes(pairs), _hashes(late)))

    totals = _totals(directions, pairs.take(is_kept), clock)
    of_all = everyone.totals()["decayed_0"][rows[is_kept]]
    shares = totals["target", [*directions][-1], "decayed_0"] / (of_all + 1e-9)
    for direction in directions:
        for name in halves:
            shares += totals["pair", direction, name] / (totals["source", direction, name] + 1e-30)
    offset = -np.log(DRAWS * shares + np.float32(1 / len(targets)))
    is_event = is_event[is_kept].astype(np.float32)
    return Ranker.fit(_features(totals, clock), is_event, offset, UNITS, rng, steps=1500)
