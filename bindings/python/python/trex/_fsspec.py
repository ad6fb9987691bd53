"""Teaches fsspec, and so pandas and Dask, the suffix .trex."""

from typing import IO, Any

from ._file import BinaryMode, TrexFile


class _OwningFile(TrexFile):
    """Closes the file under it, which `FileSystem.open` hands to nobody else."""

    def __init__(self, file: IO[bytes], mode: BinaryMode = "rb", **options: Any) -> None:
        super().__init__(file, mode, **options)
        self._owns_file = True


def register() -> None:
    try:
        from fsspec.compression import register_compression
    except ImportError:
        return
    register_compression("trex", _OwningFile, "trex", force=True)
