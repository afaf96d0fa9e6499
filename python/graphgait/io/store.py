"""graphgait's own files: named arrays, a JSON description and a checksum (docs/formats.md)."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from graphgait import _checks, _native
from graphgait._checks import Array
from graphgait.io.atomic import StrPath, about, replacing

#: The newest version of each kind of file. Older ones must stay readable.
VERSIONS = {"graph": 1, "model": 1, "checkpoint": 1}


def _raw(arrays: Mapping[str, Array]) -> list[tuple[str, str, tuple[int, ...], Array]]:
    return [
        (name, a.dtype.name, a.shape, _checks.clean(a, a.dtype.name).reshape(-1).view(np.uint8))
        for name, a in arrays.items()
    ]


def _json(description: Mapping[str, Any]) -> str:
    return json.dumps(description, sort_keys=True, default=lambda number: number.item())


def checksum(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    return _native.checksum(_json(description), _raw(arrays))


def save(
    path: StrPath, kind: str, description: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    header = _json({**description, "kind": kind, "version": VERSIONS[kind]})
    with replacing(path) as draft:
        _native.write_arrays(draft, header, _raw(arrays))
        with draft.open("r+b") as file:
            os.fsync(file.fileno())


@contextmanager
def opened(
    path: StrPath, kind: str
) -> Iterator[tuple[_native.Stored, dict[str, Any], dict[str, Array]]]:
    """The verified file, its description and read-only views of its arrays.

    Whatever the block finds missing or misshapen is reported as a fault of the file.
    """
    Path(path).open("rb").close()  # for an OSError that names the path
    with about(path):
        file = _native.Stored(Path(path))
        try:
            description = json.loads(file.description)
            if description["kind"] != kind:
                raise ValueError(f"this file holds a {description['kind']}, not a {kind}")
            if not 1 <= description["version"] <= VERSIONS[kind]:
                raise ValueError(
                    f"this {kind} has format version {description['version']}, and this graphgait "
                    f"reads up to {VERSIONS[kind]}; upgrade graphgait"
                )
            arrays = {name: raw.view(t).reshape(shape) for name, t, shape, raw in file.arrays()}
            yield file, description, arrays
        except (KeyError, TypeError, AttributeError, IndexError, RuntimeError) as error:
            raise ValueError(f"not a valid {kind} file ({error!r})") from error
