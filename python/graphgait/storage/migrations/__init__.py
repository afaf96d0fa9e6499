"""Brings the description of an older file to the newest version, one version at a time.

A migration rewrites JSON and arrays, and imports no model. It spells out the names and constants
of its own version, so that no change to the models' code can change what an old file means.
"""

from typing import Any

from graphgait.storage.migrations import version1, version2
from graphgait.storage.migrations.parameters import absent
from graphgait.storage.store import Contents


def parameters_and_state(file: Contents) -> tuple[dict[str, Any], dict[str, Any]]:
    """A stored model's parameters, and its state as `records.from_stored` takes it."""
    version = file.value("version", int)
    if version == 1:
        parameters, state = version1.to_version2(file)
    else:
        parameters, state = file.value("parameters", dict), file.value("state", dict)
    if version <= 2:
        state = version2.to_version3(state, file)
    return absent(version, file.value("model", str)) | parameters, state
