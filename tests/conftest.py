import os
import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import graphgait as gg
from graphgait import _native, cli
from graphgait.synthetic import planted_partition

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


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command among a graph with text ids, its features in another order, and labels."""
    monkeypatch.chdir(tmp_path)
    g, x, y = planted_partition(150, 900, 3, 0.9, 8, 0.5)
    Path("edges.csv").write_text(
        "from,to\n" + "".join(f"n{u},n{v}\n" for u, v in zip(*g.arcs(), strict=True) if u < v)
    )
    gg.write_embeddings("x.csv", x[::-1], [f"n{i}" for i in range(150)][::-1])
    Path("y.txt").write_text("".join(f"n{i} c{label}\n" for i, label in enumerate(y)))

    def command(line):
        cli.main(shlex.split(line))
        return capsys.readouterr()

    return command
