"""Data that is all in memory."""

from collections.abc import Iterable
from typing import TypeAlias, Unpack

from . import _native
from ._options import Options, Settings, for_reading, for_writing, prepared

Data: TypeAlias = bytes | bytearray | memoryview


def frozen(data: Data) -> bytes:
    """Copies a buffer that another thread could change while the GIL is released."""
    return data if isinstance(data, bytes) else memoryview(data).tobytes()


def compress(data: Data, **options: Unpack[Options]) -> bytes:
    """Gives the archive that the `trex` command would write for `data`."""
    return _native.compress(frozen(data), prepared(for_writing(options)))


def decompress(data: Data, **options: Unpack[Options]) -> bytes:
    """Gives the content of an archive, unless that is longer than the memory limit."""
    return _native.decompress(frozen(data), prepared(for_reading(options)))


class _HeldPrior:
    def __init__(self, options: Options, on_gpu: bool) -> None:
        self.__setstate__((for_writing(options), on_gpu))

    def __getstate__(self) -> tuple[Settings, bool]:
        return self._state

    def __setstate__(self, state: tuple[Settings, bool]) -> None:
        settings, on_gpu = self._state = state
        self._held = _native.Held(_native.Options(settings), on_gpu)

    def compress(self, data: Data) -> bytes:
        """Gives an ordinary archive."""
        return self._held.compress(frozen(data))

    def decompress(self, data: Data) -> bytes:
        """Reads any archive that needs no other trained prior."""
        return self._held.decompress(frozen(data))

    def compress_batch(self, records: Iterable[Data]) -> list[bytes]:
        """Gives an archive for each record, and codes many at once."""
        return self._held.compress_batch([frozen(record) for record in records])

    def decompress_batch(self, archives: Iterable[Data]) -> list[bytes]:
        """Gives the content of each archive, and decodes many at once."""
        return self._held.decompress_batch([frozen(archive) for archive in archives])


class GpuPrior(_HeldPrior):
    """An open CUDA device that holds a prior, so that a call sends only its input.

    It writes the wide plan. No call learns from another, and threads may share it.
    With no GPU it raises DeviceError, unless `device` is "gpu".
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(options, on_gpu=True)


class CpuPrior(_HeldPrior):
    """The twin of GpuPrior for the CPU, with the same methods and the same bytes."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(options, on_gpu=False)
