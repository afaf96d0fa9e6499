"""The named features of a pair for one relation. They read an index that `Rules.on` has made."""

from graphgait.features.pairs import features, time_features
from graphgait.features.pairs.features import Signals
from graphgait.features.pairs.formulas import Links, Parameter, Signal, Vector, total
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.rules import ARCS, LENGTHS, PATHS

RELATION, COUNTS = Parameter("relation"), Links("typed.counts")
#: The source's known ends.
ENDS = Vector("related", (*ARCS, RELATION))
#: What the kernel keeps of all rules of one kind that reach a target.
PARTS = ("best", "second", "third", "sum", "votes", "best_vote")
_FORWARDS, _BACKWARDS = (Links("asked").fixed(row) for row in (0, 1))
#: How many nodes have the target as their end.
POPULARITY = _BACKWARDS.inner(COUNTS)


def _of_relation(name: str) -> Signal:
    return Links(f"relation.{name}").fixed(RELATION).sum()


def _evidence() -> dict[str, Vector]:
    """By the kind of rule; the kernel's `Evidence` describes them."""
    bounds = [Parameter(f"rules_{place}") for place in range(len(LENGTHS) + 1)]
    kinds = {
        f"{name}_rules": Vector("paths", (*ARCS, PATHS, "rules.measures", *bounds[i : i + 2]))
        for i, name in enumerate(LENGTHS)
    }
    return kinds | {
        name: Vector(name, (*ARCS, RELATION)) for name in ("shared_facts", "like_answers")
    }


def _parts(*names: str) -> dict[str, Vector]:
    return {
        f"{kind}.{name}": Vector("part", (evidence, PARTS.index(name)))
        for kind, evidence in _evidence().items()
        for name in names
    }


def _share(vector: Vector) -> Signal:
    return vector.entry() / (vector.peak() + 1e-30)


def proposers(index: PairIndex) -> dict[str, Vector]:
    """The vectors whose nodes are the source's candidates."""
    found = _parts("best") | {"near": Links("plain.two_steps").row, "linked": features.LINKS.row}
    found |= {
        k: v for k, v in features.paths(index).items() if k.startswith(("similar", "profile"))
    }
    return found | (time_features.time_paths(index) if index.clock else {})


def closeness(index: PairIndex) -> Signal:
    """A ranking of the candidates that needs no training."""
    shares = [_share(vector) for vector in (proposers(index) | _parts("votes")).values()]
    shares += [POPULARITY / (_of_relation("most") + 1), ENDS.entry().at_most(1)]
    return total([share * share for share in shares]) + 0.002


def screen_features(index: PairIndex) -> Signals:
    """Those that are cheap enough for all candidates."""
    vectors = proposers(index) | _parts("votes")
    signals = {name: vector.entry().root() for name, vector in vectors.items()}
    signals["target.popularity"] = (POPULARITY / (_of_relation("arcs") + 1)).fourth_root()
    if index.clock:
        signals["relation.age"] = time_features.age(index.clock, ENDS.entry())
    return signals


def relation_features(index: PairIndex) -> Signals:
    """All that depend on the relation."""
    signals = {name: vector.entry().fourth_root() for name, vector in _parts(*PARTS).items()}
    for name, vector in _parts("best", "sum", "votes").items():
        signals[f"{name}.share"] = _share(vector)
    signals |= {f"{name}.peak": own.peak().fourth_root() for name, own in _parts("best").items()}
    for name in ("arcs", "sources", "ends", "most", "is_reverse"):
        signals[f"relation.{name}"] = _of_relation(name).log1p()
    roles, has = Links("relation.roles").fixed(RELATION), COUNTS.pattern
    num_roles = Links("relation.roles").pattern.fixed(RELATION).inner(has)
    signals |= {
        "source.ends": Vector("related", (ARCS[0], ARCS[1].pattern, RELATION)).sum().log1p(),
        "target.ends": _FORWARDS.inner(COUNTS).log1p(),
        "target.count": POPULARITY.log1p(),
        "target.is_an_end": POPULARITY.at_most(1),
        "target.popularity": (POPULARITY / (_of_relation("arcs") + 1)).fourth_root(),
        "target.roles": num_roles.log1p(),
        "target.fit": roles.inner(has) / (num_roles + 1),
        "target.close_fit": roles.squared().squared().inner(has) / (num_roles + 1),
        "is_linked": features.LINKS.pattern.row.entry(),
        "has_arc": features.ARCS.row.entry(),
    }
    if index.clock:
        ticks = {"relation.age": ENDS.entry(), "target.age": _BACKWARDS.inner(Links("typed.last"))}
        signals |= {name: time_features.age(index.clock, own) for name, own in ticks.items()}
        signals["relation.is_repeat"] = ENDS.entry().at_most(1)
    return signals
