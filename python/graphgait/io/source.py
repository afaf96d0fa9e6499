"""Opening input: files, pipes and standard input, compressed or not, and telling their kind."""

from __future__ import annotations

import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from graphgait import _extras
from graphgait.io.atomic import StrPath, about

_COMPRESSED = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
_MAGIC = {
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"%%MatrixMarket": "mtx",
    b"\xef\xbb\xbf%%MatrixMarket": "mtx",
    b"MATLAB 5.0": "mat",
}


def suffix(path: StrPath) -> str:
    """The extension in lower case, without that of any compression."""
    endings = [s.lower() for s in Path(path).suffixes if s.lower() not in (".gz", ".bz2", ".xz")]
    return endings[-1] if endings else ""


def _damage() -> tuple[type[Exception], ...]:
    """What the decompressors and archive readers raise for damaged data."""
    names = {
        "zlib": "error",
        "lzma": "LZMAError",
        "zipfile": "BadZipFile",
        "tokenize": "TokenError",
    }
    return OSError, *(getattr(sys.modules[m], n) for m, n in names.items() if m in sys.modules)


@contextmanager
def opened(path: StrPath) -> Iterator[tuple[Any, str]]:
    """A stream of the content, and its kind by its first bytes: `text` if they tell nothing."""
    with ExitStack() as stack, about(path):
        stream: Any = (
            sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        )
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
        try:
            for magic, module in _COMPRESSED.items():
                if stream.peek(32).startswith(magic):
                    stream = stack.enter_context(importlib.import_module(module).open(stream))
            start = stream.peek(32)
            kind = next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), "text")
            if start[4:9] == b"\0\0\0\0{":
                kind = "graphgait"
            if kind in ("parquet", "npy", "npz", "mat") and not is_file(path):
                stream = io.BytesIO(stream.read())  # these readers seek
            yield stream, kind
        except _damage() as error:
            if getattr(error, "errno", None):
                raise
            raise ValueError(f"the file is damaged ({error})") from error


def is_file(path: StrPath) -> bool:
    return path != "-" and Path(path).is_file()


def read_parquet(stream: Any) -> Any:
    with _extras.needs("parquet"):
        import pyarrow.parquet as pq

    return pq.ParquetFile(stream).read()


def read_npz(stream: Any) -> dict[str, Any]:
    import numpy as np

    with np.load(stream) as archive:
        if "[Content_Types].xml" in archive or "mimetype" in archive:
            raise ValueError("this is a spreadsheet; save it as CSV")
        if not all(name.endswith(".npy") for name in archive.zip.namelist()):
            raise ValueError("this is a zip archive; unpack it first")
        if "format" not in archive:
            return dict(archive)

    import scipy.sparse as sp

    stream.seek(0)
    try:
        return {"sparse": sp.load_npz(stream)}
    except (KeyError, NotImplementedError) as error:
        raise ValueError(f"this is not a matrix from scipy.sparse.save_npz ({error})") from error
