"""The GIL, Ctrl-C and forking."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trex
from samples import QUICK, lines

# Unoptimised, each call would take many minutes. A thread reports once the main one is inside
# it, which that thread can do only if the call has released the GIL.
ENDLESS = """if True:
    import os, signal, sys, threading, time, trex
    signal.signal(signal.SIGINT, signal.default_int_handler)
    data = bytes(b"abcdefgh"[byte % 8] for byte in range(256))
    data = os.urandom(16 << 20).translate(data)
    slow = dict(level=8, prior="none")

    def report():
        start = time.process_time()
        while time.process_time() < start + 1:
            time.sleep(0.05)
        print("coding", flush=True)

    threading.Thread(target=report).start()
    try:
        exec(sys.argv[1])
    except KeyboardInterrupt:
        # The threads that code must stop too.
        busy = 1
        while busy > 0.02:
            start = time.process_time()
            time.sleep(0.2)
            busy = time.process_time() - start
        print("interrupted")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize(
    "call",
    [
        "trex.compress(data, threads=1, **slow)",
        "trex.CpuPrior(**slow).compress_batch([data[: 8 << 20]] * 3)",
        "with trex.open('cut.trex', 'wb', block_size=1 << 20, **slow) as f: f.write(data)",
    ],
)
def test_a_call_releases_the_gil_and_answers_ctrl_c(call):
    words = [sys.executable, "-c", ENDLESS, call]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as child, ThreadPoolExecutor() as pool:
        try:
            assert pool.submit(child.stdout.readline).result(60) == b"coding\n"
            child.send_signal(signal.SIGINT)
            assert pool.submit(child.stdout.read).result(60) == b"interrupted\n"
        finally:
            child.kill()
    if "cut.trex" in call:
        with pytest.raises(trex.TruncatedError):
            trex.decompress(Path("cut.trex").read_bytes())


def round_trip(data):
    return trex.decompress(trex.compress(data, block_size=20_000, **QUICK))


def test_threads_share_options():
    inputs = [lines(2000, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(round_trip, inputs)) == inputs


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_codes_after_its_parent_has():
    data = lines(50_000)
    assert round_trip(data) == data
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(round_trip, [data]).get(60) == data


@pytest.mark.skipif(sys.platform == "win32", reason="sets a timer")
def test_ctrl_c_between_small_writes_keeps_what_was_written():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for _ in range(10):
        count = 0
        with pytest.raises(KeyboardInterrupt), trex.open("log.trex", "wb", **QUICK) as file:
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            while True:
                count += file.write(b"x")
        assert len(trex.decompress(Path("log.trex").read_bytes())) in (count, count + 1)
