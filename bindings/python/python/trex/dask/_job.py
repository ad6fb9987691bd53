"""What a worker is given, and what it does with one block."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import fsspec

from .. import _native
from .._options import Options, Settings, prepared


class Job:
    """A source as the caller saw it, and how to code it."""

    def __init__(
        self,
        source: str | os.PathLike[str],
        storage_options: dict[str, Any] | None,
        settings: Settings,
        options: Options,
    ) -> None:
        if isinstance(source, Path):
            self.files, self.path = fsspec.filesystem("file"), os.path.abspath(source)
        else:
            self.files, self.path = fsspec.url_to_fs(source, **storage_options or {})
        self.size, self._modified = self._state()
        # Dask counts a task as one thread.
        threads = options.get("threads", 1)
        self._settings = replace(settings, threads=threads, is_quiet=True)
        self._wide_device = options.get("device", "gpu")

    def _state(self) -> tuple[int, object]:
        self.files.invalidate_cache(self.path)
        info = self.files.info(self.path)
        if info["type"] != "file" or info["size"] is None:
            raise OSError(f"{self.path!r} is not a regular file of known size")
        with contextlib.suppress(NotImplementedError):
            return info["size"], self.files.modified(self.path)
        return info["size"], None

    def check_unchanged(self, was_read_whole: bool = True) -> None:
        if not was_read_whole or self._state() != (self.size, self._modified):
            raise OSError(f"{self.path!r} has changed, or is another file on a worker")

    def read(self, start: int, end: int) -> bytes:
        data: bytes = self.files.cat_file(self.path, start=start, end=end)
        self.check_unchanged(len(data) == end - start)
        return data

    def _encoding(self) -> _native.Options:
        # Any device but the CPU implies the wide plan, whether or not it is there.
        if self._settings.plan == "wide":
            return prepared(replace(self._settings, device=self._wide_device))
        return prepared(self._settings)

    def encode(self, start: int, end: int) -> bytes:
        """One block of several, for a Joiner."""
        return _native.encode_block(self.read(start, end), start == 0, self._encoding())

    def encode_whole(self) -> bytes:
        return _native.compress(self.read(0, self.size), self._encoding())

    def locate_blocks(self) -> list[_native.Place]:
        with self.files.open(self.path, "rb", cache_type="none") as file:
            return _native.locate_blocks(file, prepared(self._settings))

    def decode(self, place: _native.Place) -> bytes:
        start, end, _, is_wide = place
        device = self._wide_device if is_wide else "cpu"
        options = prepared(replace(self._settings, device=device))
        return _native.decode_block(self.read(start, end), place, options)
