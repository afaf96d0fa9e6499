"""Runs benchmark suites, and writes their JSON and the docs' tables and charts."""

from __future__ import annotations

import functools
import importlib

import click

from benches.harness import NOTHING, Bench

SUITES = ("walks", "knn", "files", "gralsp", "mlgcl", "embed", "scale", "gpu")
SUITES += ("suite", "large", "frames", "training", "node2vec", "classify", "queries", "links")
SUITES += (
    "search",
    "embed_speed",
    "classify_speed",
    "links_speed",
    "links_uses",
    "links_large",
    "logs",
    "walks_typed",
    "streams",
    "logs_speed",
    "relations",
    "tables",
    "beyond",
    "threads",
)


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, required=True, type=click.Choice([*SUITES, "papers"]))
@click.option("--quick", is_flag=True, help="Small inputs; prints the tables and stores nothing.")
@click.option("--again", metavar="PATTERN", help="Forget stored scores that match; '.' for all.")
@click.option("--only", metavar="PATTERN", default="", help="Measure only the cells that match.")
@click.option("--cap", default=600.0, show_default=True, help="Seconds for a baseline's cell.")
@click.option("--redraw", is_flag=True, help="Measure nothing; make the tables from stored cells.")
def main(
    suites: tuple[str, ...], quick: bool, again: str | None, only: str, cap: float, redraw: bool
) -> None:
    only = NOTHING if redraw else only
    # Suites that share results share a Bench, so that `again` forgets their cells just once.
    bench = functools.cache(lambda *results: Bench(*results, quick, again, only, cap))
    for name in (n for s in suites for n in (("gralsp", "mlgcl") if s == "papers" else (s,))):
        suite = importlib.import_module(f"benches.{name}")
        suite.run(bench(getattr(suite, "RESULTS", name), getattr(suite, "ONE_RUN", False)))


main()
