from pathlib import Path

import dask.bag
import dask.dataframe
import fsspec
import pandas
import pytest
import trex
from pandas.testing import assert_frame_equal

TABLE = pandas.DataFrame({"order": range(40), "state": ["shipped", "lost"] * 20})
CSV = TABLE.to_csv(index=False).encode()


def test_pandas_reads_the_commands_archive(command):
    Path("orders.csv").write_bytes(CSV)
    command("--prior", "none", "orders.csv")
    with fsspec.open("orders.csv.trex", compression="infer") as file:
        assert_frame_equal(pandas.read_csv(file), TABLE)
    infer = {"compression": "infer"}
    table = pandas.read_csv("local://orders.csv.trex", storage_options=infer)
    assert_frame_equal(table, TABLE)


def test_pandas_writes_to_a_url():
    infer = {"compression": "infer"}
    TABLE.to_csv("memory://orders.csv.trex", index=False, storage_options=infer)
    assert trex.decompress(fsspec.filesystem("memory").cat("orders.csv.trex")) == CSV


def test_a_file_system_closes_the_file_under_the_archive():
    with fsspec.filesystem("file").open("orders.trex", "wb", compression="infer") as file:
        under = file._file
        file.write(CSV)
    assert under.closed
    assert trex.decompress(Path("orders.trex").read_bytes()) == CSV


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_dask_writes_and_reads_by_suffix(scheduler):
    with dask.config.set(scheduler=scheduler):
        frame = dask.dataframe.from_pandas(TABLE, npartitions=2)
        frame.to_csv("part-*.csv.trex", index=False, compression="infer")
        assert trex.decompress(Path("part-0.csv.trex").read_bytes()) in CSV
        table = dask.dataframe.read_csv("part-*.csv.trex", blocksize=None).compute()
        assert table.to_csv(index=False).encode() == CSV
        assert dask.bag.read_text("part-*.csv.trex").count().compute() == 42
