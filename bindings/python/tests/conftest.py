"""The tests need the wheel installed, and the `trex` command of the same source in PATH."""

import os
import subprocess
from pathlib import Path

import pytest
from samples import lines


@pytest.fixture(scope="session")
def command():
    def run(*words):
        return subprocess.run(["trex", *words], check=True, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def prior(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prior")
    (folder / "sample").write_bytes(lines(3000, seed=99))
    command("train", "-q", folder / "sample", "--max-size", "2K", "-o", folder / "prior")
    return folder / "prior"


@pytest.fixture
def stand_in(tmp_path):
    """Variables under which a process has a GPU: the stand-in driver of tests/standin."""
    built = Path(__file__).parents[3] / "target/debug/deps/libtrex_standin.so"
    if not built.exists():
        pytest.skip("needs the stand-in CUDA driver, which `cargo test` builds on Linux")
    (tmp_path / "libcuda.so").symlink_to(built)
    (tmp_path / "libcuda.so.1").symlink_to(built)
    statistics = str(tmp_path / "statistics.json")
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "TREX_STANDIN_STATISTICS": statistics}
    return os.environ | variables
