"""The examples in the README and the docs run, and what the docs list is what the code has."""

import re
import shlex
from pathlib import Path

import pytest

import graphgait as gg
from graphgait import _native, cli
from graphgait.synthetic import planted_partition

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:python|console)")])
def test_examples_run(page, tmp_path, monkeypatch):
    """`python` blocks, and the commands in `console` blocks, among the files they name."""
    monkeypatch.chdir(tmp_path)
    g, x, y = planted_partition(120, 700, 3, 0.9, 8, 0.5)
    Path("edges.csv").write_text(
        "source,target\n" + "".join(f"{u},{v}\n" for u, v in zip(*g.arcs(), strict=True))
    )
    Path("labels.csv").write_text("id,label\n" + "".join(f"{i},{c}\n" for i, c in enumerate(y)))
    gg.write_embeddings("features.csv", x, g.ids)
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    for line in "".join(blocks(page, "console")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "graphgait"
        cli.main(arguments)


def test_links_lead_to_files_and_tables_are_filled():
    for page, text in PAGES.items():
        folder = ROOT if page == "README.md" else ROOT / "docs"
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (folder / target).exists(), f"{page}: {target}"
        assert not re.search(r"<!-- (?!gpu|end)\S+ -->\n<!-- end", text), page


def test_the_stated_limits_are_the_kernels():
    for limit in (
        _native.MAX_NODES,
        _native.MAX_WALK_LENGTH,
        _native.MAX_PATTERN_LENGTH,
        _native.MAX_LINE_BYTES,
    ):
        assert f"| {limit:,} |" in PAGES["limits.md"]
