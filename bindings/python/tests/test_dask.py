"""`trex.dask`, on a scheduler and worker processes that listen on loopback."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import trex
import trex.dask
from distributed import Client
from samples import QUICK, QUICK_FLAGS, lines

DATA = lines(40_000)
BLOCKS = QUICK | {"block_size": 1000}


@contextlib.contextmanager
def cluster(folder, workers, env=None):
    """Gives a client, and the workers' processes by name."""
    file = str(folder / "scheduler.json")
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(*words):
            words = [sys.executable, "-m", "dask", *words, *common]
            process = stack.enter_context(subprocess.Popen(words, cwd=folder, env=env))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        # With no nanny, a worker that is killed stays dead.
        flags = ["--no-nanny", "--nthreads", "1", "--local-directory", folder]
        processes = {name: start("worker", "--name", name, *flags) for name in workers}
        with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=120)
            yield client, processes


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), "ab") as (client, _):
        yield client


class Saboteur(io.BytesIO):
    """An output that calls `deed` once it holds `threshold` bytes."""

    def __init__(self, threshold, deed):
        super().__init__()
        self.threshold, self.deed = threshold, deed

    def write(self, data):
        if self.tell() < self.threshold <= self.tell() + len(data):
            self.deed()
        return super().write(data)


def test_a_worker_killed_midway_changes_no_byte(command, tmp_path):
    Path("data").write_bytes(DATA)
    expected = command("-c", *QUICK_FLAGS, "--block-size", "1000", "data")
    with cluster(tmp_path, "ab") as (client, processes):

        def kill_a_worker_that_holds_a_block():
            names = {at: it["name"] for at, it in client.scheduler_info()["workers"].items()}
            has_what = client.has_what()
            while not (busy := [at for at in names if "encode" in str(has_what[at])]):
                has_what = client.has_what()
            processes[names[busy[0]]].kill()

        archive = Saboteur(len(expected) // 3, kill_a_worker_that_holds_a_block)
        trex.dask.compress_file("data", archive, client=client, **BLOCKS)
        assert sum(process.poll() is None for process in processes.values()) == 1
        assert archive.getvalue() == expected


@pytest.mark.parametrize("size", [0, 1, 1000, 1001, 3000])
@pytest.mark.parametrize("plan", ["narrow", "wide"])
def test_files_of_any_length_are_the_commands(client, command, size, plan):
    Path("data").write_bytes(DATA[:size])
    Path("data").chmod(0o640)
    trex.dask.compress_file("data", "data.trex", client=client, plan=plan, **BLOCKS)
    flags = [*QUICK_FLAGS, "--block-size", "1000", "--plan", plan]
    assert Path("data.trex").read_bytes() == command("-c", *flags, "data")
    source, target = Path("data").stat(), Path("data.trex").stat()
    assert (target.st_mode, target.st_mtime_ns) == (source.st_mode, source.st_mtime_ns)
    trex.dask.decompress_file("data.trex", "copy", client=client)
    assert Path("copy").read_bytes() == DATA[:size]


def test_a_prior_is_sent_to_the_workers(client, prior):
    Path("data").write_bytes(DATA[:2500])
    options = {"prior": prior, "block_size": 1000}
    trex.dask.compress_file("data", "data.trex", client=client, **options)
    assert Path("data.trex").read_bytes() == trex.compress(DATA[:2500], **options)
    with pytest.raises(trex.PriorError):
        trex.dask.decompress_file("data.trex", "copy", client=client)
    trex.dask.decompress_file("data.trex", "copy", client=client, prior=prior)
    assert Path("copy").read_bytes() == DATA[:2500]


def test_a_worker_uses_its_gpu_for_the_wide_plan(tmp_path, stand_in):
    Path("data").write_bytes(DATA[:500])
    options = {"plan": "wide", "prior": "none", "block_size": 300}
    with cluster(tmp_path, "a", stand_in) as (client, processes):
        trex.dask.compress_file("data", "data.trex", client=client, **options)
        trex.dask.decompress_file("data.trex", "copy", client=client)
        # The driver writes its counts as the process ends.
        processes["a"].terminate()
        processes["a"].wait(60)
    assert Path("data.trex").read_bytes() == trex.compress(DATA[:500], **options)
    assert Path("copy").read_bytes() == DATA[:500]
    statistics = json.loads(Path("statistics.json").read_text())
    assert not statistics["faults"]
    for way in ("encode", "decode"):
        assert any(way in kernel for kernel in statistics["kernels"])


def test_a_failure_leaves_no_output_and_harms_no_file(client):
    archive = bytearray(trex.compress(DATA[:3000], **BLOCKS))
    Path("cut.trex").write_bytes(archive[:-1])
    archive[len(archive) // 2] ^= 1
    Path("bad.trex").write_bytes(archive)
    Path("old").write_bytes(b"old")
    compress, decompress = trex.dask.compress_file, trex.dask.decompress_file
    for error, call, source, overwrite in [
        (trex.CorruptError, decompress, "bad.trex", True),
        (trex.TruncatedError, decompress, "cut.trex", True),
        (FileNotFoundError, compress, "missing", True),
        (OSError, compress, ".", True),
        (FileExistsError, compress, "bad.trex", False),
        (ValueError, compress, "old", True),
    ]:
        with pytest.raises(error):
            call(source, "old", client=client, overwrite=overwrite)
    assert sorted(os.listdir()) == ["bad.trex", "cut.trex", "old"]
    assert Path("old").read_bytes() == b"old"


@pytest.mark.parametrize("size", [1500, len(DATA)])
def test_a_source_that_changes_is_an_error(client, size):
    """In the short one, every block has been read by then."""
    Path("data").write_bytes(DATA[:size])
    archive = Saboteur(
        len(trex.compress(DATA[:1000], **QUICK)) + 100,
        lambda: Path("data").write_bytes(DATA + b"more"),
    )
    with pytest.raises(OSError, match="has changed"):
        trex.dask.compress_file("data", archive, client=client, **BLOCKS)
    with pytest.raises(trex.TruncatedError):
        trex.decompress(archive.getvalue())


def test_with_no_client_a_local_cluster_starts():
    source = Path("no::url")
    source.write_bytes(DATA[:2500])
    trex.dask.compress_file(source, "data.trex", **BLOCKS)
    trex.dask.decompress_file("data.trex", "copy")
    assert Path("copy").read_bytes() == DATA[:2500]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n" * 20,
        "1234567\n" * 3,
        "no ending at all, in five blocks",
        "a\r\nb\rc\x0bd\na line that is longer than three blocks\n索引索引索引\n\nlast",
    ],
)
def test_a_bag_has_a_partition_a_block_and_whole_lines(client, text):
    data = text.encode()
    Path("text.trex").write_bytes(trex.compress(data, block_size=8, **QUICK))
    bag = trex.dask.read_lines("text.trex")
    assert bag.npartitions == max(1, -(-len(data) // 8))
    assert bag.compute(scheduler=client) == list(io.StringIO(text, newline="\n"))


def test_a_bag_needs_no_cluster():
    Path("text.trex").write_bytes(trex.compress(DATA[:2000] + b"\xff", **BLOCKS))
    bag = trex.dask.read_lines("text.trex", encoding="latin-1")
    assert "".join(bag.compute()).encode("latin-1") == DATA[:2000] + b"\xff"
    with pytest.raises(trex.OptionError):
        trex.dask.read_lines("text.trex", encoding="utf-16")
