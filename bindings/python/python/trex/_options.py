"""The keywords that every call takes."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

from . import _native
from ._errors import OptionError

_PRIOR_WORDS = ("auto", "baked", "none")


class Options(TypedDict, total=False):
    """Keywords for compressing and decompressing.

    The first six decide an archive's bytes. Decompressing ignores them, except that it
    needs any trained prior or weights that the archive was made with.
    """

    level: int
    """From 1, the fastest, to 9, the smallest. The default is 5."""
    plan: Literal["narrow", "wide"] | None
    """By default narrow on the CPU, and wide on any other device."""
    block_size: int | None
    """From 1 byte to 1 GiB. A seek decodes one block."""
    prior: str | os.PathLike[str]
    """A file from `trex train`, or "auto" (the default), "baked" or "none"."""
    stages: Sequence[Literal["embed", "lstm"]]
    """Stages to add to the level. Level 9 has both."""
    weights: str | os.PathLike[str] | None
    """A file of LSTM weights, in place of the baked ones."""
    verify: bool
    """Whether each block is decoded and compared before it is written."""
    device: str
    """One of "cpu" (the default), "gpu" (if there is one), "cuda[:N]" or "vulkan[:N]"."""
    threads: int
    """The default, 0, is all that the process may use."""
    memory_limit: int | None
    """In bytes. The default is half of what is available."""
    max_output: int | None
    """The most bytes that decompressing may give, for archives that are not trusted."""


@dataclass(frozen=True)
class Settings:
    """Options with their files read, so that they can be hashed and sent to workers."""

    level: int = 5
    plan: str | None = None
    block_size: int | None = None
    prior: str | bytes = "auto"
    stages: tuple[str, ...] = ()
    weights: bytes | None = None
    verify: bool = False
    device: str = "cpu"
    threads: int = 0
    memory_limit: int | None = None
    max_output: int | None = None
    is_quiet: bool = False


def for_reading(options: Options) -> Settings:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    fields: dict[str, Any] = {**options, "stages": tuple(options.get("stages") or ())}
    if (prior := options.get("prior", "auto")) is None:
        raise OptionError('prior must be a path, "auto", "baked" or "none"')
    if prior not in _PRIOR_WORDS:
        fields["prior"] = _read(prior)
    if (weights := options.get("weights")) is not None:
        fields["weights"] = _read(weights)
    for name in ("level", "block_size", "threads", "memory_limit", "max_output"):
        value, most = fields.get(name), 9 if name == "level" else 2**63 - 1
        if isinstance(value, int) and not 0 <= value <= most:
            raise OptionError(f"{name} cannot be {value}")
    return Settings(**fields)


def for_writing(options: Options) -> Settings:
    settings = for_reading(options)
    # Taking weights for a stage would make a fast level a hundred times slower.
    has_lstm = settings.level == 9 or "lstm" in settings.stages
    if settings.weights is not None and not has_lstm:
        raise OptionError('weights go with level 9 or the stage "lstm"')
    return settings


def _read(path: str | os.PathLike[str]) -> bytes:
    """At most a byte more than the largest prior or weights, which is then refused."""
    with Path(path).open("rb") as file:
        return file.read((64 << 20) + 1)


@functools.lru_cache(maxsize=4)
def prepared(settings: Settings) -> _native.Options:
    """Kept, because it holds the projected prior and the open device."""
    return _native.Options(settings)
