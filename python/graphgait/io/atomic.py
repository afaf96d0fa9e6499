"""Files are written beside their target and then renamed, so a failure leaves the old one."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]


@contextmanager
def _beside(path: StrPath) -> Iterator[tuple[Path, Path]]:
    """The real target, and an empty file next to it that is gone afterwards."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(6).hex()}.part")
    try:
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "Not a writable, regular file")
        draft.touch(exist_ok=False)
        try:
            yield target, draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def check_writable(path: StrPath) -> None:
    """Fails now if writing `path` would fail later for its name or place."""
    with _beside(path):
        pass


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A file to write, which becomes `path` if the block succeeds."""
    with _beside(path) as (target, draft):
        mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
        draft.chmod(mode)
        yield draft
        draft.chmod(mode)  # some writers replace the file with a private one
        draft.replace(target)


@contextmanager
def about(path: StrPath) -> Iterator[None]:
    """Puts the file's name before any complaint about its content."""
    try:
        yield
    except (ValueError, EOFError) as error:
        name = "standard input" if path == "-" else os.fspath(path)
        raise ValueError(f"{name}: {error}") from error
