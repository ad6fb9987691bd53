"""Compressing and decompressing a whole file."""

import os
from collections.abc import Callable
from typing import IO, Any, Unpack

from distributed import Client

from .. import _native
from .._options import Options, for_reading, for_writing, prepared
from ._cluster import connected, run_in_order
from ._job import Job
from ._target import Target, created


def compress_file(
    source: str | os.PathLike[str],
    target: Target,
    *,
    client: Client | None = None,
    overwrite: bool = False,
    storage_options: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> None:
    """Writes the archive that the `trex` command would, with workers coding the blocks.

    `target` is a local path, which appears only once it is whole, or an open file.
    With no `client` it uses the current one, or else starts a local cluster.
    """
    settings = for_writing(options)
    job = Job(source, storage_options, settings, options)
    block_len = _native.block_len(prepared(settings))
    with created(target, job, overwrite) as file, connected(client) as cluster:
        if job.size <= block_len:
            run_in_order(cluster, Job.encode_whole, job, [()], _writer(file))
            return
        starts = range(0, job.size, block_len)
        blocks = ((start, min(start + block_len, job.size)) for start in starts)
        joiner = _native.Joiner(file)
        run_in_order(cluster, Job.encode, job, blocks, joiner.push)
        joiner.finish()


def decompress_file(
    source: str | os.PathLike[str],
    target: Target,
    *,
    client: Client | None = None,
    overwrite: bool = False,
    storage_options: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> None:
    """Writes an archive's content, with workers decoding the blocks.

    `target` and `client` are as for `compress_file`.
    """
    job = Job(source, storage_options, for_reading(options), options)
    blocks = [(place,) for place in job.locate_blocks()]
    with created(target, job, overwrite) as file, connected(client) as cluster:
        run_in_order(cluster, Job.decode, job, blocks, _writer(file))


def _writer(file: IO[bytes]) -> Callable[[bytes], None]:
    return lambda data: _native.write_all(file, data)
