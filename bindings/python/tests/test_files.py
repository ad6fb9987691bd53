import io
import os
from pathlib import Path

import pytest
import trex
from samples import QUICK, lines

DATA = lines(5000)
BLOCKS = QUICK | {"block_size": 1000}


@pytest.fixture
def path():
    Path("data.trex").write_bytes(trex.compress(DATA, **BLOCKS))
    return Path("data.trex")


def test_the_sizes_of_writes_and_flushes_change_nothing(path):
    with trex.open("copy.trex", "wb", **BLOCKS) as file:
        for line in DATA.splitlines(keepends=True):
            assert file.write(line) == len(line)
            file.flush()
        assert file.tell() == len(DATA)
    assert Path("copy.trex").read_bytes() == path.read_bytes()


def test_reading_as_a_buffered_file_does(path):
    with trex.open(path) as file:
        assert (file.name, file.mode) == ("data.trex", "rb")
        assert os.fstat(file.fileno()) == path.stat()
        assert file.peek()[:3] == file.read(3) == DATA[:3]
        room = bytearray(2000)
        assert file.readinto(room) == 2000 and room == DATA[3:2003]
        assert list(file) == DATA[2003:].splitlines(keepends=True)
        assert file.read() == b""


def test_seeking(path):
    with trex.open(path) as file:
        assert file.seekable()
        assert file.seek(-10, io.SEEK_END) == len(DATA) - 10
        assert file.read() == DATA[-10:]
        for offset in (2990, 10, len(DATA) + 5):
            assert file.seek(offset) == file.tell() == offset
            assert file.read(20) == DATA[offset : offset + 20]
        with pytest.raises(ValueError, match="negative"):
            file.seek(-1)


def test_a_seek_passes_a_damaged_block_that_a_read_meets(path):
    archive = bytearray(path.read_bytes())
    archive[100] ^= 1
    with trex.open(io.BytesIO(archive)) as file:
        with pytest.raises(trex.CorruptError):
            file.read()
        with pytest.raises(trex.TrexError, match="already failed"):
            file.read()
        file.seek(1000)
        assert file.read() == DATA[1000:]


def test_a_pipe_is_read_but_does_not_seek(path):
    source, sink = os.pipe()
    os.write(sink, path.read_bytes())
    os.close(sink)
    with open(source, "rb") as pipe, trex.open(pipe) as file:
        assert not file.seekable()
        assert file.read() == DATA


def test_text_and_appending():
    with trex.open("text.trex", "xt", encoding="utf-16-le", newline="\r\n", **QUICK) as file:
        file.write("naïve\n")
    with trex.open("text.trex", "at", encoding="utf-16-le", **QUICK) as file:
        file.write("索引\n")
    with trex.open("text.trex", "rt", encoding="utf-16-le") as file:
        assert list(file) == ["naïve\n", "索引\n"]
    assert b"\r\0\n\0" in trex.decompress(Path("text.trex").read_bytes())


@pytest.mark.parametrize("content", [b"plain text", trex.compress(DATA, **BLOCKS)[:-1]], ids=len)
def test_nothing_is_appended_to_a_broken_archive(content):
    Path("broken.trex").write_bytes(content)
    with pytest.raises(trex.TrexError):
        trex.open("broken.trex", "ab")
    assert Path("broken.trex").read_bytes() == content


@pytest.mark.parametrize("zeros", [1, 3, 512])
def test_nothing_is_appended_after_padding(path, zeros):
    archive = path.read_bytes()
    path.write_bytes(archive + bytes(zeros))
    with pytest.raises(trex.OptionError, match=f"cut the file to {len(archive)} bytes"):
        trex.open(path, "ab")
    assert path.read_bytes() == archive + bytes(zeros)


def test_an_unfinished_append_shows(path):
    with trex.open(path, "ab"), pytest.raises(trex.TruncatedError):
        trex.decompress(path.read_bytes())
    assert trex.decompress(path.read_bytes()) == DATA


def test_a_refused_open_leaves_the_file_whole(path):
    before = path.read_bytes()
    for error, mode, options in [
        (FileExistsError, "xb", {}),
        (ValueError, "w+", {}),
        (ValueError, "wb", {"encoding": "utf-8"}),
        (LookupError, "wt", {"encoding": "runic"}),
        (trex.OptionError, "wb", {"level": 0}),
        (trex.DeviceError, "wb", {"device": "cuda:99"}),
    ]:
        with pytest.raises(error):
            trex.open(path, mode, **options)
    assert path.read_bytes() == before


def test_the_wrong_way_and_a_closed_file_are_errors(path):
    sink = io.BytesIO()
    reader, writer = trex.open(path), trex.open(sink, "wb")
    for call in (writer.read, lambda: writer.seek(0), lambda: reader.write(b"x")):
        with pytest.raises(io.UnsupportedOperation):
            call()
    for file in (reader, writer, writer):
        file.close()
    for call in (reader.read, lambda: writer.write(b"x")):
        with pytest.raises(ValueError, match="closed"):
            call()
    assert trex.decompress(sink.getvalue()) == b""


class SmallDisk(io.RawIOBase):
    """Takes a few bytes at a time, until it is full."""

    def __init__(self, room):
        self.held, self.room = b"", room

    def write(self, data):
        if len(self.held) >= self.room:
            raise OSError(28, "no space")
        self.held += data[:7]
        return len(data[:7])


def test_short_writes_lose_nothing(path):
    disk = SmallDisk(10_000)
    with trex.open(disk, "wb", **BLOCKS) as file:
        file.write(DATA)
    assert disk.held == path.read_bytes()


@pytest.mark.parametrize("room", [300, 1500])
def test_a_full_disk_raises_its_own_error_and_leaves_no_valid_archive(room):
    disk = SmallDisk(room)
    with pytest.raises(OSError) as caught, trex.open(disk, "wb", **BLOCKS) as file:
        file.write(DATA)
    assert caught.value.errno == 28
    with pytest.raises(trex.TruncatedError):
        trex.decompress(disk.held)


def test_closing_after_a_failure_that_was_ignored_is_an_error():
    file = trex.open(SmallDisk(10), "wb", **BLOCKS)
    with pytest.raises(OSError, match="no space"):
        file.write(DATA * 4)
    with pytest.raises(trex.TrexError, match="incomplete"):
        file.close()
    assert file.closed
