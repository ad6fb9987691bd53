"""The exceptions. A failure of a file itself is an OSError, as it is anywhere."""


class TrexError(Exception):
    """The base of all of trex's exceptions."""


class TruncatedError(TrexError, EOFError):
    """The archive ends early."""


class CorruptError(TrexError):
    """The archive is damaged, has other data after it, or is no archive."""


class UnsupportedError(TrexError):
    """The archive needs a newer trex."""


class PriorError(TrexError):
    """The archive needs another prior, or the one given is damaged."""


class StageError(TrexError):
    """The archive needs another stage or other weights, or those given are damaged."""


class OptionError(TrexError, ValueError):
    """An option has a value that cannot be used."""


class LimitError(TrexError):
    """The work needs more than memory_limit, max_output or the machine allows."""


class DeviceError(TrexError):
    """The GPU that was demanded is missing, or failed."""
