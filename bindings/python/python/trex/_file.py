"""Archives as file objects."""

import builtins
import io
import os
import sys
from typing import IO, Any, Literal, TypeAlias, Unpack, overload

from . import _native
from ._errors import TrexError
from ._memory import frozen
from ._options import Options, for_reading, for_writing, prepared

FilePath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Target: TypeAlias = FilePath | IO[bytes]
BinaryMode: TypeAlias = Literal["r", "rb", "w", "wb", "x", "xb", "a", "ab"]
TextMode: TypeAlias = Literal["rt", "wt", "xt", "at"]

# Each refill gives up the GIL, and beside a busy thread takes 5 ms to get it back.
_BUFFER_SIZE = 1 << 18


class _Content(io.RawIOBase):
    """An archive's content, for a BufferedReader."""

    def __init__(self, file: IO[bytes], options: _native.Options) -> None:
        self._file = file
        self._decoder = _native.Decoder(file, options)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return hasattr(self._file, "seekable") and self._file.seekable()

    def readinto(self, buffer: Any) -> int:
        with memoryview(buffer) as view, view.cast("B") as room:
            data = self._decoder.read(len(room))
            room[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._decoder.read(sys.maxsize), b""))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._decoder.seek(offset, whence)

    def tell(self) -> int:
        return self._decoder.tell()


def _check_whole(path: FilePath) -> None:
    """Refuses a file after which no appended archive could be read."""
    if os.path.isfile(path) and os.path.getsize(path):
        with builtins.open(path, "rb") as file:
            _native.check_appendable(file)


class TrexFile(io.BufferedIOBase):
    """A binary file that compresses what is written to it, or decompresses as it is read.

    `filename` is a path, or a file object, which is left open. Closing ends the archive.
    After a write that failed or was stopped midway it is left without its end, and does not decode.
    As with lzma, `flush` writes nothing.
    """

    _file: IO[bytes] | None = None
    _owns_file = False
    _reader: io.BufferedReader | None = None
    _encoder: _native.Encoder | None = None

    def __init__(
        self, filename: Target, mode: BinaryMode = "r", **options: Unpack[Options]
    ) -> None:
        if mode not in ("r", "rb", "w", "wb", "x", "xb", "a", "ab"):
            raise ValueError(f"invalid mode: {mode!r}")
        reads = mode[0] == "r"
        native = prepared(for_reading(options) if reads else for_writing(options))
        if not reads:
            # Before the file is emptied.
            native.check()
        self.mode = mode[0] + "b"
        self._written = 0
        file: IO[bytes]
        if isinstance(filename, str | bytes | os.PathLike):
            if mode[0] == "a":
                _check_whole(filename)
            file = builtins.open(filename, self.mode)  # noqa: SIM115
            self._owns_file = True
        elif hasattr(filename, "read" if reads else "write"):
            file = filename
        else:
            raise TypeError("filename must be a path or a file object")
        self._file = file
        if reads:
            self._reader = io.BufferedReader(_Content(file, native), _BUFFER_SIZE)
        else:
            self._encoder = _native.Encoder(file, native)
            # With the frame's first bytes on disk, a killed append cannot pass for a whole archive.
            if hasattr(file, "flush"):
                file.flush()

    def _open_file(self) -> IO[bytes]:
        if self._file is None:
            raise ValueError("I/O operation on closed file")
        return self._file

    def _content(self) -> io.BufferedReader:
        if self._reader is None:
            self._open_file()
            raise io.UnsupportedOperation("the file is not open for reading")
        return self._reader

    @property
    def name(self) -> Any:
        return self._open_file().name

    def fileno(self) -> int:
        return self._open_file().fileno()

    def readable(self) -> bool:
        self._open_file()
        return self._reader is not None

    def writable(self) -> bool:
        return not self.readable()

    def seekable(self) -> bool:
        return self.readable() and self._content().seekable()

    def read(self, size: int | None = -1) -> bytes:
        return self._content().read(size)

    def read1(self, size: int = -1) -> bytes:
        return self._content().read1(size)

    def readline(self, size: int | None = -1) -> bytes:
        return self._content().readline(size)

    def peek(self, size: int = -1) -> bytes:
        return self._content().peek(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Moves within the content, and decodes none of the blocks that it passes."""
        return self._content().seek(offset, whence)

    def tell(self) -> int:
        return self._content().tell() if self.readable() else self._written

    def write(self, data: Any) -> int:
        if self._encoder is None:
            self._open_file()
            raise io.UnsupportedOperation("the file is not open for writing")
        data = frozen(data)
        self._encoder.write(data)
        self._written += len(data)
        return len(data)

    def close(self) -> None:
        file, encoder = self._file, self._encoder
        self._file = self._reader = self._encoder = None
        try:
            if encoder is None:
                return
            if not encoder.has_failed:
                encoder.finish()
            # An exception that is on its way, such as a Ctrl-C, must not be replaced.
            elif sys.exception() is None:
                raise TrexError("the archive is incomplete, since a write failed")
        finally:
            super().close()
            if file is not None and self._owns_file:
                file.close()


@overload
def open(filename: Target, mode: BinaryMode = "rb", **options: Unpack[Options]) -> TrexFile: ...


@overload
def open(
    filename: Target,
    mode: TextMode,
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **options: Unpack[Options],
) -> io.TextIOWrapper: ...


def open(
    filename: Target,
    mode: Any = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **options: Unpack[Options],
) -> TrexFile | io.TextIOWrapper:
    """Opens an archive in a binary mode, or in "rt", "wt", "xt" or "at" as text."""
    if mode not in ("rt", "wt", "xt", "at"):
        if (encoding, errors, newline) != (None, None, None):
            raise ValueError("encoding, errors and newline go with a text mode")
        return TrexFile(filename, mode, **options)
    encoding = io.text_encoding(encoding)
    # A bad encoding is refused before the file is emptied.
    io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    binary = TrexFile(filename, mode[0], **options)
    return io.TextIOWrapper(binary, encoding, errors, newline)
