import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from graphgait import _native

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
# For a long, unseeded search: pytest --hypothesis-profile=fuzz tests/io
settings.register_profile(
    "fuzz", settings.get_profile("seeded"), derandomize=False, max_examples=3000
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "GRAPHGAIT_DATA" not in os.environ:
        pytest.skip("GRAPHGAIT_DATA does not name a folder of real datasets")
    return Path(os.environ["GRAPHGAIT_DATA"])


@pytest.fixture
def at_every_level():
    """Returns the results of a call at each level of vector instructions that this CPU has."""

    def run(call):
        return [(_native.force_simd(level), call())[1] for level in _native.simd_levels()]

    yield run
    _native.force_simd(_native.simd_levels()[-1])


@pytest.fixture
def write(tmp_path):
    def file(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file
