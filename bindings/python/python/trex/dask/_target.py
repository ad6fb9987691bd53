"""An output that takes its name only once it is whole."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeAlias

from fsspec.implementations.local import LocalFileSystem

from ._job import Job

Target: TypeAlias = str | os.PathLike[str] | IO[bytes]


@contextlib.contextmanager
def created(target: Target, job: Job, overwrite: bool) -> Iterator[IO[bytes]]:
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    if "://" in os.fspath(target):
        raise ValueError("a target is a local path or an open file: use fsspec.open")
    path = Path(target)
    source = Path(job.path) if isinstance(job.files, LocalFileSystem) else None
    _check_free(path, source, overwrite)
    handle, name = tempfile.mkstemp(prefix=".trex-", dir=path.parent)
    try:
        with open(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        if source is not None:
            _copy_metadata(source.stat(), name)
        _check_free(path, source, overwrite)
        os.replace(name, path)
    except BaseException:
        Path(name).unlink(missing_ok=True)
        raise
    _sync_folder(path.parent)


def _check_free(path: Path, source: Path | None, overwrite: bool) -> None:
    if not os.path.lexists(path):
        return
    if source is not None and path.exists() and path.samefile(source):
        raise ValueError("the target is the source")
    if not overwrite or not path.is_file():
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))


def _copy_metadata(source: os.stat_result, name: str) -> None:
    """Never makes the output more readable than the source."""
    os.utime(name, ns=(source.st_atime_ns, source.st_mtime_ns))
    is_same_group = os.stat(name).st_gid == source.st_gid
    os.chmod(name, source.st_mode & (0o777 if is_same_group else 0o700))


def _sync_folder(folder: Path) -> None:
    """Makes the rename last, where the system can sync a folder."""
    with contextlib.suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
