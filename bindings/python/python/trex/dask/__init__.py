"""Shares the blocks of one file among the workers of a dask.distributed cluster.

A source is a path or an fsspec URL that the caller and every worker can read.
"""

from ._files import compress_file, decompress_file
from ._lines import read_lines

__all__ = ["compress_file", "decompress_file", "read_lines"]
