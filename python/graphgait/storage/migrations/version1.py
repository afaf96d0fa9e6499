"""Models of format version 1, which 0.1.0 wrote.

Its models have arrays alone, and no records. `features/nodes/retired.py` has the parts that they
are made of.
"""

from typing import Any, NamedTuple

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait.storage.store import Contents

Json = dict[str, Any]

#: The weights of position and role in a model without features.
FEATURELESS_WEIGHTS = (float(1 / np.hypot(1, 0.7)), float(0.7 / np.hypot(1, 0.7)))


class _Part(NamedTuple):
    record: Json
    width: int


def _record(name: str, **fields: Any) -> Json:
    """A record of version 2."""
    return {"record": name, "fields": fields}


def _part(name: str, axes: Array, **fields: Any) -> _Part:
    return _Part(_record(name, axes=axes, **fields), axes.shape[-1])


def _preparation(file: Contents) -> Json:
    def array(name: str) -> Array:
        return file.array(f"features.{name}")

    width = int(array("width"))
    dense, scaling, counts, projection, variances = np.arange(width), None, None, None, None
    if file.section("features.").keys() != {"width"}:
        projection = _record("Projection", mean=array("mean"), axes=array("axes"))
        variances = array("variances")
        if "features.columns" in file.arrays:
            dense = np.arange(0)
            counts = _record("Counts", columns=array("columns"), scale=array("scale"), length=1.0)
        else:
            centre = array("centre")
            unbounded = np.full(len(centre), np.inf)
            scaling = _record(
                "Scaling",
                softness=np.zeros(len(centre)),
                low=-unbounded,
                high=unbounded,
                centre=centre,
                scale=array("scale"),
            )
    return _record(
        "Preparation",
        names=file.description.get("feature_names", []),
        num_numbers=width,
        categories=[],
        dense=dense,
        offsets=np.zeros(len(dense), np.int64),
        scaling=scaling,
        marked=np.arange(0),
        counts=counts,
        projection=projection,
        variances=variances,
    )


def _anchor_and_graph_parts(file: Contents, prefix: str) -> tuple[Json, list[_Part]]:
    """The anchor; and the parts for position and role."""

    def array(name: str) -> Array:
        return file.array(prefix + name)

    landmarks = node_ids.from_stored(array("position.landmarks"))
    ends = node_ids.from_stored(array("position.edges"))
    edges = len(landmarks) + np.arange(len(ends)).reshape(2, -1)
    anchor = _record("Anchor", ids=np.concatenate([landmarks, ends]), edges=edges)
    if len(array("position.axes")) != array("position.columns"):
        raise ValueError("not a valid file: the position's axes do not match its columns")
    walks, seed = array("role.walks").tolist()
    position = _part("Landmarks", array("position.axes"), count=len(landmarks))
    role = _part("WalkRoles", array("role.axes"), walks=walks, seed=seed, scale=array("role.scale"))
    return anchor, [position, role]


def _mix(
    parts: list[_Part], weights: list[float], anchor: Json, width: int, projection: Json | None
) -> Json:
    return _record(
        "Mix",
        parts=[part.record for part in parts],
        weights=weights,
        weighting=_record("MeanWeighting", most=1000.0),
        anchor=anchor,
        width=width,
        projection=projection,
    )


def _own_features(file: Contents) -> _Part:
    """In counts, the trailing components weigh less and rows have length 1."""
    is_counts = "features.columns" in file.arrays
    if is_counts:
        variances = file.array("features.variances")
        scale = (variances / (variances[0] or 1)) ** 0.25
    elif "features.axes" in file.arrays:
        scale = np.ones(file.arrays["features.axes"].shape[-1], np.float32)
    else:
        scale = np.ones(int(file.array("features.width")), np.float32)
    return _Part(_record("OwnFeatures", scale=scale, normalize=is_counts), len(scale))


def _embedder(file: Contents, dim: int | None) -> Json:
    anchor, graph_parts = _anchor_and_graph_parts(file, "graph.")
    own, neighbours, community, *graph_weights = file.array("weights").tolist()
    parts, weights, preparation, measures = graph_parts, list(FEATURELESS_WEIGHTS), None, {}
    if own:
        preparation, agreement = _preparation(file), file.array("agreement").tolist()
        measures = dict(zip(("homophily", "two_hop", "similarity"), agreement, strict=True))
        parts, weights = [_own_features(file)], [own]
        if community:
            parts.append(_part("TrainedCommunity", file.array("module.weights.0")))
            weights.append(community)
        if neighbours:
            parts.append(_part("UnitNeighbours", np.zeros((0, min(parts[0].width, 64)))))
            weights.append(neighbours)
        parts, weights = parts + graph_parts, weights + graph_weights
    total = sum(part.width for part in parts)
    width, projection = dim or min(total, 512), None
    if total > width:
        projection = _record("Projection", mean=file.array("mean"), axes=file.array("axes"))
    mix = _mix(parts, weights, anchor, width, projection)
    return _record("Mixed", preparation=preparation, alignment=None, mix=mix, measures=measures)


def _encoder(file: Contents) -> Json:
    preparation, derived = None, None
    if "features.width" in file.arrays:
        preparation = _preparation(file)
    else:
        anchor, parts = _anchor_and_graph_parts(file, "features.")
        width = sum(part.width for part in parts)
        derived = _mix(parts, list(FEATURELESS_WEIGHTS), anchor, width, None)
    return _record(
        "Trained",
        preparation=preparation,
        alignment=None,
        derived=derived,
        weighting=_record("MeanWeighting", most=1000.0),
        module=file.section("module."),
        losses=file.array("losses"),
    )


def to_version2(file: Contents) -> tuple[Json, Json]:
    """A model's parameters, and its state in the records of version 2."""
    parameters = file.value("parameters", dict)
    if file.value("model", str) != "Embedder":
        return parameters, _encoder(file)
    kept = {name: parameters.get(name) for name in ("dim", "seed")}
    return kept, _embedder(file, kept["dim"])
