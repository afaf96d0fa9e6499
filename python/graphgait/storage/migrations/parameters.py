"""The encoders' parameters in older files: those that came later, and defaults that changed."""

import itertools
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

#: By format version and model: the parameters that a file lacks, and the values that it means.
_ABSENT: dict[int, dict[str, Json]] = {
    1: {
        "GraLSP": {"joint": True, "noise_power": 0.75, "feature_weight": 0.0},
        "MLGCL": {"feature_weight": 0.0},
    },
    2: {"GraLSP": {"feature_weight": 0.0}, "MLGCL": {"feature_weight": 0.0}},
}
#: By format version and model: the defaults that differ from today's.
_FORMER_DEFAULTS: dict[int, dict[str, Json]] = {
    1: {
        "GraLSP": {"negatives": 3},
        "MLGCL": {"orthogonal": False, "batch_size": 512, "k": 15, "view_hops": 3, "tau": 2.0},
    },
    2: {"GraLSP": {"negatives": 3}, "MLGCL": {"k": 30, "view_hops": 5, "tau": 2.0}},
}
#: By format version: what None meant for MLGCL's steps, and for its rate with SGD.
_MLGCL_STEPS, _MLGCL_RATES = {1: 50, 2: 20}, {1: 1.0, 2: 1.5}


def absent(version: int, model: str) -> Json:
    """The parameters that a file of this version lacks, with the values that it means."""
    return _ABSENT.get(version, {}).get(model, {})


def of_checkpoint(
    version: int, model: str, given: Json, defaults: Json
) -> Iterator[tuple[Json, Json]]:
    """Each set of parameters that an older checkpoint may have hashed for this run, and what it
    means in today's terms. A parameter at today's default may have been left at the former one."""
    if version not in _ABSENT:
        return
    added, former = absent(version, model), _FORMER_DEFAULTS[version].get(model, {})
    given = {name: value for name, value in given.items() if name not in added}
    choices = [
        [given[name], old] if given[name] == defaults[name] else [given[name]]
        for name, old in former.items()
    ]
    implied = {}
    if model == "MLGCL":
        rate = _MLGCL_RATES[version] if given["optimizer"] == "sgd" else 1e-3
        unset = {"epochs": _MLGCL_STEPS[version], "learning_rate": rate}
        implied = {name: value for name, value in unset.items() if given[name] is None}
    for values in itertools.product(*choices):
        hashed = given | dict(zip(former, values, strict=True))
        yield hashed, hashed | added | implied
