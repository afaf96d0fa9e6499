"""Opening input: files, pipes and standard input, compressed or not, and telling their kind."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from graphgait._core import extras
from graphgait._core.messages import StrPath, about

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
#: How each kind of file starts.
_STARTS = {
    "parquet": rb"PAR1\x15",
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04",
    "mtx": rb"(?i)(\xef\xbb\xbf)?%%?MatrixMarket",
    "graphgait": rb"(?s)....\0\0\0\0\{",
    "graphml": rb"(?s)(\xef\xbb\xbf)?\s*(<[?!].*)?<graphml\b",
    "gexf": rb"(?s)(\xef\xbb\xbf)?\s*(<[?!].*)?<gexf\b",
    "gml": rb"(\xef\xbb\xbf)?\s*((#|Creator |Version )[^\r\n]*[\r\n]\s*)*graph\s*\[\s",
    "pajek": rb"(?i)(\xef\xbb\xbf)?\s*((%|\*network)[^\r\n]*[\r\n]\s*)*\*vertices\s",
    "dimacs": rb"(c( [^\r\n]*)?[\r\n]+)*p +[a-z]+ +\d+ +\d+\s",
    # The rest are not read, and are told apart only to be named in the refusal.
    "a MATLAB file": rb"MATLAB \d\.\d",
    "XML": rb"(\xef\xbb\xbf)?\s*<\?xml ",
    "HTML": rb"(?i)\s*<(!doctype html|html\b)",
    "JSON": rb"(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*\")",
    "Graphviz DOT": rb"\s*(strict\s+)?(di)?graph\b[^\r\n{]*\s*\{\s",
    "RDF": rb"(#[^\r\n]*[\r\n]+)*(@prefix\s|@base\s|<\w+:\S*> <\w+:\S*> [^\r\n]*\.\s)",
    "UCINET DL": rb"(?i)dl[\s,]+n[rcm]?\s*=",
    "a Netdraw VNA file": rb"(?i)\*(node|tie) data",
    "a GUESS GDF file": rb"nodedef>",
    "LEDA": rb"(#[^\r\n]*[\r\n]+)*LEDA\.GRAPH",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "HDF5": rb"\x89HDF",
    "Arrow IPC (Feather)": rb"ARROW1",
    "an SQLite database": rb"SQLite format",
    "an old Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a tar archive": rb"(?s).{257}ustar",
    "an R data file": rb"RD[XA][23]\n|X\n\0\0",
}
#: Their readers seek.
_BINARY = ("parquet", "npy", "npz")


def suffix(path: StrPath) -> str:
    """The extension in lower case, without that of any compression."""
    endings = [s.lower() for s in Path(path).suffixes if s.lower() not in _COMPRESSED]
    return endings[-1] if endings else ""


def _damage() -> tuple[type[Exception], ...]:
    """What the decompressors and archive readers raise for damaged data."""
    names = {
        "zlib": "error",
        "isal.isal_zlib": "error",
        "lzma": "LZMAError",
        "backports.zstd": "ZstdError",
        "compression.zstd": "ZstdError",
        "zipfile": "BadZipFile",
        "tokenize": "TokenError",
    }
    return OSError, *(getattr(sys.modules[m], n) for m, n in names.items() if m in sys.modules)


@contextmanager
def opened(path: StrPath) -> Iterator[tuple[Any, str]]:
    """A stream of the content, and its kind by its first bytes: `text` if they tell nothing.

    A folder of Parquet files, as Spark writes one, comes as its path.
    """
    from xopen import xopen

    with ExitStack() as stack, about(path):
        if Path(path).is_dir() and any(Path(path).rglob("*.parquet")):
            yield Path(path), "parquet"
            return
        stream: Any = sys.stdin.buffer
        if path != "-":  # without its name, so that the content alone tells any compression
            file = stack.enter_context(Path(path).open("rb", buffering=0))
            stream = stack.enter_context(open(file.fileno(), "rb", closefd=False))
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
        try:
            if (unpacked := xopen(stream, "rb", threads=0)) is not stream:
                stream = stack.enter_context(unpacked)
            start = stream.peek(4096)[:4096]
            kind = next((kind for kind, magic in _STARTS.items() if re.match(magic, start)), "text")
            if kind in _BINARY and not (is_file(path) and isinstance(stream, io.BufferedReader)):
                stream = io.BytesIO(stream.read())
            yield stream, kind
        except _damage() as error:
            if getattr(error, "errno", None):
                raise
            raise ValueError(f"the file is damaged ({error})") from error


def is_file(path: StrPath) -> bool:
    """Whether it is a regular file, and so not a pipe or standard input."""
    return path != "-" and Path(path).is_file()


def read_parquet(source: Any) -> Any:
    """An Arrow table, from a stream or from a folder of parts."""
    with extras.needs("parquet"):
        import pyarrow.parquet as pq

    return pq.read_table(source) if isinstance(source, Path) else pq.ParquetFile(source).read()


def read_npz(stream: Any) -> dict[str, Any]:
    """The arrays by name; or a matrix from `scipy.sparse.save_npz` as `sparse`, with any `ids`."""
    import numpy as np

    with np.load(stream) as archive:
        if "[Content_Types].xml" in archive or "mimetype" in archive:
            raise ValueError("this is a spreadsheet; save it as CSV")
        if not all(name.endswith(".npy") for name in archive.zip.namelist()):
            raise ValueError("this is a zip archive; unpack it first")
        if "format" not in archive:
            return dict(archive)
        ids = {"ids": archive["ids"]} if "ids" in archive else {}

    import scipy.sparse as sp

    stream.seek(0)
    try:
        return {"sparse": sp.load_npz(stream), **ids}
    except (KeyError, NotImplementedError) as error:
        raise ValueError(f"this is not a matrix from scipy.sparse.save_npz ({error})") from error
