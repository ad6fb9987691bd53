"""Times the Python package beside the `trex` command in PATH, from file to file.

The two take turns, and each one's fastest run counts. Python's start-up is not timed.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import trex

Step: TypeAlias = Callable[[Path, Path], object]


def command(*flags: str) -> Step:
    def run(source: Path, target: Path) -> None:
        # Through standard output, because a named output is synced, and Python's is not.
        with target.open("wb") as output:
            subprocess.run(["trex", "-c", *flags, source], stdout=output, check=True)

    return run


def in_memory(code: Callable[[bytes], bytes]) -> Step:
    return lambda source, target: target.write_bytes(code(source.read_bytes()))


def stream_in(source: Path, target: Path) -> None:
    with source.open("rb") as plain, trex.open(target, "wb") as archive:
        shutil.copyfileobj(plain, archive)


def stream_out(source: Path, target: Path) -> None:
    with trex.open(source) as archive, target.open("wb") as plain:
        shutil.copyfileobj(archive, plain)


WAYS: dict[str, tuple[Step, Step]] = {
    "the command": (command(), command("-d")),
    "compress, decompress": (in_memory(trex.compress), in_memory(trex.decompress)),
    "open": (stream_in, stream_out),
}


def seconds(step: Step, source: Path, target: Path) -> float:
    start = time.perf_counter()
    step(source, target)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    best = {name: [float("inf")] * 2 for name in WAYS}
    with tempfile.TemporaryDirectory() as folder:
        archive, copy = Path(folder, "archive"), Path(folder, "copy")
        for _ in range(args.runs):
            for name, (pack, unpack) in WAYS.items():
                times = seconds(pack, args.file, archive), seconds(unpack, archive, copy)
                if copy.read_bytes() != args.file.read_bytes():
                    raise SystemExit(f"{name}: the round trip changed the data")
                best[name] = list(map(min, best[name], times))
    megabytes = args.file.stat().st_size / 1e6
    print("| through | compress MB/s | decompress MB/s |\n| --- | ---: | ---: |")
    for name, own in best.items():
        pairs = zip(own, best["the command"], strict=True)
        cells = (f"{megabytes / it:.1f} ({peer / it:.0%})" for it, peer in pairs)
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    main()
