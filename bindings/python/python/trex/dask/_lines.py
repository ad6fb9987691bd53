"""An archive of lines as a bag.

A block's partition runs from just after its first line feed to the first one of a later
block. So each block is decoded once, and hands its head to the partition before.
"""

from __future__ import annotations

import io
import os
from typing import Any, Unpack

import dask.bag
from dask.delayed import delayed

from .. import _native
from .._errors import OptionError
from .._options import Options, for_reading
from ._job import Job


def read_lines(
    source: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    errors: str = "strict",
    storage_options: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> dask.bag.Bag:
    """Gives a bag of an archive's lines, each with its ending, and a partition a block.

    A line ends at a line feed. Nothing is decoded until the bag is computed.
    """
    if b"\n".decode(encoding, "replace") != "\n":
        raise OptionError(f"a line feed is not the byte 10 in {encoding}")
    job = Job(source, storage_options, for_reading(options), options)
    text = _Text(job, encoding, errors)
    if not text.places:
        empty: dask.bag.Bag = dask.bag.from_sequence([], npartitions=1)
        return empty
    shared = delayed(text, traverse=False)
    numbers = range(len(text.places))
    blocks = [delayed(_Text.block)(shared, number) for number in numbers]
    heads = [*(delayed(_head)(block) for block in blocks[1:]), b""]
    parts = [delayed(_Text.lines)(shared, n, blocks[n], heads[n]) for n in numbers]
    bag: dask.bag.Bag = dask.bag.from_delayed(parts)
    return bag


def _head(block: bytes) -> bytes:
    """Up to the first line feed, or all if there is none."""
    return block[: block.find(b"\n") + 1 or len(block)]


class _Text:
    def __init__(self, job: Job, encoding: str, errors: str) -> None:
        self._job, self._encoding, self._errors = job, encoding, errors
        self.places: list[_native.Place] = job.locate_blocks()

    def block(self, number: int) -> bytes:
        return self._job.decode(self.places[number])

    def lines(self, number: int, block: bytes, next_head: bytes) -> list[str]:
        start = block.find(b"\n") + 1 if number else 0
        if number and not start:
            return []
        parts = [block[start:], next_head]
        # Only a line that is longer than a block gets this far.
        for later in range(number + 2, len(self.places)):
            if parts[-1].endswith(b"\n"):
                break
            parts.append(_head(self.block(later)))
        lines = io.BytesIO(b"".join(parts))
        return [line.decode(self._encoding, self._errors) for line in lines]
