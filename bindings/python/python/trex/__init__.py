"""Lossless context-mixing compression, shaped like the standard lzma module.

>>> import trex
>>> trex.decompress(trex.compress(b"so it goes", level=8))
b'so it goes'

Every call takes the keywords of `Options`, releases the GIL and answers Ctrl-C.
`trex.dask` shares a file among the workers of a cluster.
"""

from . import _fsspec, _native
from ._errors import (
    CorruptError,
    DeviceError,
    LimitError,
    OptionError,
    PriorError,
    StageError,
    TrexError,
    TruncatedError,
    UnsupportedError,
)
from ._file import TrexFile, open
from ._memory import CpuPrior, GpuPrior, compress, decompress
from ._options import Options

__version__ = _native.VERSION
__all__ = [
    "CorruptError",
    "CpuPrior",
    "DeviceError",
    "GpuPrior",
    "LimitError",
    "OptionError",
    "Options",
    "PriorError",
    "StageError",
    "TrexError",
    "TrexFile",
    "TruncatedError",
    "UnsupportedError",
    "compress",
    "decompress",
    "open",
]

# Tracebacks and pickles then name these by their public home.
for _name in __all__:
    globals()[_name].__module__ = __name__
_fsspec.register()
