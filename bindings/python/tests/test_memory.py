import array
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import trex
from samples import QUICK, QUICK_FLAGS, lines

DATA = lines(3000)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"level": 8, "prior": "none"}, "-8 --prior none"),
        ({"plan": "wide", "prior": "none"}, "--plan wide --prior none"),
        (QUICK | {"block_size": 1000}, "-1 --prior none --block-size 1000"),
        (QUICK | {"stages": ["embed"]}, "-1 --prior none --stage embed"),
    ],
)
def test_archives_are_the_commands(command, options, flags):
    Path("data").write_bytes(DATA)
    archive = trex.compress(DATA, **options)
    assert archive == command("-c", *flags.split(), "data")
    assert trex.decompress(archive) == DATA


def test_stages_are_in_the_commands_order_whatever_the_callers(command):
    Path("data").write_bytes(DATA[:40])
    archive = trex.compress(DATA[:40], stages=["lstm", "embed"], **QUICK)
    assert archive == command("-c", *QUICK_FLAGS, "--stage=embed", "--stage=lstm", "data")


@pytest.mark.parametrize(
    "data", [b"", bytearray(b"abc"), memoryview(b"abcdef")[::2], array.array("i", [1, 2])]
)
def test_any_buffer_is_taken(data):
    assert trex.decompress(bytearray(trex.compress(data, **QUICK))) == bytes(data)


def test_a_trained_prior_is_needed_again(prior):
    archive = trex.compress(DATA, prior=prior)
    assert trex.decompress(archive, prior=str(prior)) == DATA
    with pytest.raises(trex.PriorError, match="prior="):
        trex.decompress(archive)


def test_each_fault_of_an_archive_has_its_exception():
    archive = trex.compress(DATA, **QUICK)
    flipped = archive[:100] + bytes([archive[100] ^ 1]) + archive[101:]
    newer = archive[:2] + bytes([archive[2] | 4]) + archive[3:]
    for error, bad, options in [
        (trex.TruncatedError, archive[:-1], {}),
        (trex.CorruptError, flipped, {}),
        (trex.CorruptError, archive + b"more", {}),
        (trex.CorruptError, b"plain text", {}),
        (trex.UnsupportedError, newer, {}),
        (trex.LimitError, archive, {"max_output": len(DATA) - 1}),
        (trex.LimitError, archive, {"memory_limit": 1000}),
    ]:
        with pytest.raises(error) as caught:
            trex.decompress(bad, **options)
        assert isinstance(caught.value, trex.TrexError)
        assert type(pickle.loads(pickle.dumps(caught.value))) is error


@pytest.mark.parametrize(
    ("error", "options"),
    [
        (trex.OptionError, {"level": 0}),
        (trex.OptionError, {"level": 300}),
        (trex.OptionError, {"threads": -1}),
        (trex.OptionError, {"prior": None}),
        (trex.OptionError, {"plan": "tall"}),
        (trex.OptionError, {"stages": ["gru"]}),
        (trex.OptionError, {"device": "cuda:x"}),
        (trex.OptionError, {"weights": __file__}),
        (trex.StageError, {"weights": __file__, "level": 9}),
        (trex.PriorError, {"prior": __file__}),
        (trex.DeviceError, {"device": "cuda:99"}),
        (FileNotFoundError, {"prior": "missing"}),
        (TypeError, {"preset": 9}),
        (TypeError, {"level": "9"}),
    ],
)
def test_bad_options_are_refused(error, options):
    with pytest.raises(error):
        trex.compress(DATA, **options)


def test_a_held_prior_codes_batches(prior):
    records = [b"", *DATA.splitlines()[:5]]
    held = trex.CpuPrior(prior=prior)
    archives = held.compress_batch(iter(records))
    assert archives == [held.compress(record) for record in records]
    assert pickle.loads(pickle.dumps(held)).decompress_batch(archives) == records
    assert trex.decompress(archives[2], prior=prior) == held.decompress(archives[2])


def test_a_gpu_writes_what_the_cpu_does(prior, stand_in):
    script = """if True:
        import sys, trex
        records = [b"the lane learns 1", b"a wave of the block 22"]
        gpu, cpu = trex.GpuPrior(prior=sys.argv[1]), trex.CpuPrior(prior=sys.argv[1])
        archives = gpu.compress_batch(records)
        assert archives == cpu.compress_batch(records)
        assert gpu.decompress_batch(archives) == records
    """
    subprocess.run([sys.executable, "-c", script, prior], env=stand_in, check=True)
    statistics = json.loads(Path("statistics.json").read_text())
    assert statistics["kernels"] and not statistics["faults"]


def test_with_no_gpu_a_demand_fails_and_a_wish_warns(stand_in):
    script = """if True:
        import pytest, trex
        with pytest.raises(trex.DeviceError):
            trex.GpuPrior()
        with pytest.warns(RuntimeWarning, match="CPU"):
            archive = trex.compress(b"text" * 50, device="gpu", prior="none")
        assert archive == trex.compress(b"text" * 50, plan="wide", prior="none")
    """
    without_devices = stand_in | {"TREX_STANDIN_DEVICES": "0"}
    subprocess.run([sys.executable, "-c", script], env=without_devices, check=True)
