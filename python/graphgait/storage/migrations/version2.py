"""Models of format version 2, which 0.2.0 wrote.

Its records go by the names that their classes had. Some constants were in the code alone, and so
was the order of a link model's and a classifier's inputs.
"""

from typing import Any

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait.storage.store import Contents

Json = dict[str, Any]

_TAGS = {
    "AdjacencyRows": "part.adjacency",
    "Anchor": "anchor",
    "Budget": "budget",
    "Classified": "classifier_state",
    "Community": "part.community",
    "Counts": "counts",
    "Hubs": "hubs",
    "Judge": "stacker",
    "Jury": "ensemble",
    "Landmarks": "version1.position",
    "Levels": "levels",
    "Linked": "version2.links",
    "MeanWeighting": "version1.weighting",
    "Mix": "mix",
    "Mixed": "embedder_state",
    "Neighbourhood": "part.neighbourhood",
    "Network": "network",
    "OwnFeatures": "part.features",
    "Position": "part.position",
    "Preparation": "preparation",
    "Projection": "projection",
    "Ranker": "ranker",
    "Ridge": "ridge",
    "Role": "part.role",
    "Scaling": "scaling",
    "Space": "space",
    "Spreading": "label_propagation",
    "StandardScores": "standardizer",
    "Survey": "version2.pair_index",
    "Trained": "encoder_state",
    "TrainedCommunity": "version1.community",
    "UnitNeighbours": "version1.neighbourhood",
    "Vectors": "node2vec_state",
    "Verdict": "classifier_head",
    "View": "fold_model",
    "WalkRoles": "version1.role",
    "Weighting": "weighting",
}
_RENAMED_FIELDS = {
    "Classified": {"verdict": "head"},
    "Hubs": {"rarity": "idf"},
    "Jury": {"judges": "stackers", "scaling": "standardizer"},
    "Linked": {"survey": "index"},
    "Network": {
        "into_hidden": "hidden_weights",
        "from_hidden": "output_weights",
        "direct": "skip_weights",
    },
    "Ranker": {"scaling": "standardizer"},
    "Space": {"words": "packed", "lengths": "norms"},
    "Spreading": {
        "far_hops": "hops",
        "faint": "smoothing",
        "prior": "class_prior",
        "doubt": "epsilon",
    },
    "StandardScores": {"fence": "limit"},
    "Survey": {
        "reach": "two_step_width",
        "traits": "leading_features",
        "lonely": "low_degree_nodes",
        "alike": "similar_nodes",
    },
    "Verdict": {"view": "base", "spreading": "propagation", "jury": "ensemble"},
}
#: For a field that a file may lack, the value with which it computes what it always did.
_IF_ABSENT: dict[str, Json] = {
    "Classified": {"labelled_types": [], "columns": None, "held_out": None, "is_ranking": False},
    "Judge": {"trees": None},
    "Jury": {"tree_columns": [], "binning": None},
    "Preparation": {"texts": [], "total": None},
    "Role": {"step_height": 0.6, "step_slope": 2.0},
    "Spreading": {"degree_power": 0, "doubt": 0.3, "log_unit": 8},
    "Vectors": {"sample": None},
    "Verdict": {"alternatives": None},
}


class _Fields(dict[str, Any]):
    """The fields of a record. Asking for one that it lacks is a `ValueError`."""

    def __missing__(self, name: str) -> Any:
        raise ValueError(f"not a valid file: a record lacks its {name!r}")

    def __delitem__(self, name: str) -> None:
        self[name]
        super().__delitem__(name)


def to_version3(state: Json, file: Contents) -> Json:
    """A model's state, with tags and with names for its inputs."""
    state = _tagged(state)
    if state.get("record") == "version2.links" and state["fields"]["ranker"] is not None:
        _name_link_inputs(state["fields"], file)
    if state.get("record") == "classifier_state":
        _name_classifier_inputs(state["fields"], file)
    _name_sides(state, file)
    return state


def _name_sides(value: Any, file: Contents) -> None:
    """The ids of a bipartite graph had `num_left`. They get the types left and right."""
    if isinstance(value, dict) and isinstance(left := value.get("num_left"), int):
        count = len(node_ids.from_stored(file.array(value["ids"])))
        value["types"] = [["left", left], ["right", count - left]]
    for item in value.values() if isinstance(value, dict) else ():
        _name_sides(item, file)


def _tagged(value: Any) -> Any:
    """A copy in which each record has its tag and its fields' new names."""
    if isinstance(value, list):
        return list(map(_tagged, value))
    if not isinstance(value, dict):
        return value
    if "record" not in value:
        return {key: _tagged(item) for key, item in value.items()}
    if (name := value["record"]) not in _TAGS:
        raise ValueError(f"not a valid file: version 2 has no record {name!r}")
    fields = _IF_ABSENT.get(name, {}) | value.get("fields", {})
    renamed = _RENAMED_FIELDS.get(name, {})
    new_fields = _Fields({renamed.get(key, key): _tagged(item) for key, item in fields.items()})
    return {"record": _TAGS[name], "fields": new_fields}


def _array(reference: Json, file: Contents) -> Array:
    return file.array(reference.get("array", ""))


def _prefixed(prefix: str, names: list[str]) -> list[str]:
    return [f"{prefix}.{name}" for name in names]


def _name_link_inputs(state: Json, file: Contents) -> None:
    index, ranker = state["index"]["fields"], state["ranker"]["fields"]
    for setting in ("breadth", "popular"):  # of a search that is gone
        del index[setting]
    is_bipartite, is_directed = state["ids"].get("num_left") is not None, state["directed"]
    num_features = _array(index["leading_features"], file).shape[-1]

    spectral = ["spectrum", "spectrum_squared", *(f"spectrum_band_{i}" for i in range(4))]
    forms = [*spectral, "position_cosine"]
    if num_features:
        forms += ["feature_cosine", "feature_cosine_32", "smoothed_cosine", "smoothed_cosine_32"]
        forms += ["community_cosine"]
    for space, names in zip(index["spaces"], (forms, spectral), strict=False):
        space["fields"]["names"] = names

    of_pair = [*forms, "low_rank"]
    if not is_bipartite:
        counts = ["common_neighbours", "adamic_adar", "resource_allocation"]
        paths = ["resource_allocation_root", "two_steps", "four_steps"]
        of_pair = [*counts, *paths, *of_pair, "jaccard", "overlap"]
    three_steps = ["three_steps.from_first", "three_steps.from_second"]
    if is_directed:
        of_pair += _prefixed("cover", [*spectral, "low_rank", *three_steps])
        of_pair += ["shared_targets", "two_arcs_back", "arc_back", "two_arcs", "shared_sources"]
    of_pair += three_steps
    if num_features:
        of_pair += ["similar_links.from_first", "similar_links.from_second"]

    structure = ["log_degree", "inverse_degree", "one_step_sum", "return_probability"]
    structure += ["two_step_sum", "spectral_norm"]
    strength = [] if state["weights"] is None else ["log_strength"]
    of_node = structure + ([] if is_bipartite else ["clustering"]) + strength
    if is_directed:
        of_node += _prefixed("sender", structure + strength)
        of_node += _prefixed("receiver", structure + strength)
    of_node += [f"features.{i}" for i in range(num_features)]

    ranker["inputs"] = of_pair + _prefixed("first", of_node) + _prefixed("second", of_node)
    ranker["tie_break"] = {} if is_bipartite else {"adamic_adar": ranker["tie_break"]}


def _name_classifier_inputs(state: Json, file: Contents) -> None:
    head = state["head"]["fields"]
    base, ensemble = head["base"]["fields"], head["ensemble"]["fields"]
    parts = [part["record"].removeprefix("part.") for part in state["mix"]["fields"]["parts"]]
    has_self_trained = len(base["ridges"]) > 1 + len(parts)  # the earliest files have none
    ridges = ["all", *["self_trained"] * has_self_trained, *parts]
    if len(base["ridges"]) != len(ridges):
        raise ValueError("not a valid file: its ridges do not match its parts")
    base["ridges"] = dict(zip(ridges, base["ridges"], strict=True))

    objective = {"multilabel": ensemble["multilabel"]}
    ensemble["objective"] = {"record": "cross_entropy", "fields": objective}
    del ensemble["multilabel"]

    one_way = ["out", "in"] if head["propagation"]["fields"]["directed"] else []
    steps = ["one_step", *one_way, "two_steps"]
    ensemble["score_names"] = [
        *_prefixed("ridge", ridges),
        *("log_ridge", "log_diffused_shares", "diffused_shares"),
        *_prefixed("labels", steps),
        *_prefixed("imputed", steps),
    ]

    # Each part's own ridge has a row of weights for each of the part's columns.
    widths = [len(_array(base["ridges"][part]["fields"]["weights"], file)) for part in parts]
    columns = [
        f"{part}.{i}" for part, width in zip(parts, widths, strict=True) for i in range(width)
    ]
    context = _array(head["context"], file).tolist()
    if not set(context) <= set(range(len(columns))):
        raise ValueError("not a valid file: its context is not among its parts' columns")
    ensemble["context_names"] = [columns[place] for place in context]
    del head["context"]
