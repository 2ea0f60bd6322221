"""The .data format, by files that are written here from docs/file-format.md alone."""

import struct
import zlib
from pathlib import Path

import pytest

from support.lab import OUTPUTS
from support.profile import Profile

VERSION_1 = Path(__file__).parent.parent / "data/version-1.data"
INFO, STRING, FILE, FRAME, NAMES, STACK, THREAD, STATUS, SAMPLE, MARK = range(1, 11)
SLEEPING = 2
MS = 1_000_000


def numbers(*values):
    out = bytearray()
    for value in values:
        rest = value
        while rest >= 0x80:
            out.append(rest & 0x7F | 0x80)
            rest >>= 7
        out.append(rest)
    return bytes(out)


def sized(fields):
    return numbers(len(fields)) + fields


def entry(tag, *values, then=b""):
    return numbers(tag) + sized(numbers(*values) + then)


def checked(data):
    return data + struct.pack("<I", zlib.crc32(data))


def zstd_frame(entries):
    """Of blocks that are stored as they are."""
    step = 128 * 1024
    frame = bytearray(b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(entries)))
    for at in range(0, len(entries), step):
        block = entries[at : at + step]
        frame += (len(block) << 3 | (at + step >= len(entries))).to_bytes(3, "little") + block
    return bytes(frame)


def data_file(*chunks):
    out = checked(b"\x89OFFCPU\n" + struct.pack("<I", 2))
    for number, entries in enumerate(chunks):
        stored = zstd_frame(entries)
        out += checked(struct.pack("<4I", number, len(stored), len(entries), zlib.crc32(stored)))
        out += stored
    return out


def one_thread(began_ns=0, *, later=False):
    """A thread sleeps 30 ms in `ended`, and then 70 ms in `open`, until the recording ends."""
    # The zeros stand for the fields that today's entries may leave out.
    more = numbers(*[0] * 16, 7, 1 << 40) if later else b""
    frame_kind, waker_kind, flags = (9, 9, 1 << 20) if later else (1, 1, 0)
    strings = [b"cpu-clock", b"9.9", b"worker", b"ended", b"open", b"outsider"]
    ended = numbers(1, 0, 30 * MS, 0, SLEEPING, flags, 0, 0, waker_kind, 0, 0, 6) + more
    still_open = numbers(2, 2 * 30 * MS, 70 * MS, 0, SLEEPING, flags | 16, 0, 0, 0) + more
    totals = (0, 0, 100 * MS, 0, 0)
    return b"".join(
        [
            *(entry(STRING, then=text) for text in strings),
            entry(INFO, began_ns, MS, 3, 0, 0, 0, 0, 2, 0, 1, 1, 0, then=more),
            entry(99, 1, 2, 3) if later else b"",
            entry(FILE, 3, 0, then=more),
            entry(FRAME, frame_kind, 1, 0x10, then=more),
            entry(FRAME, 1, 1, 0x20, then=more),
            entry(NAMES, 0, 1, 4, 0, 0, then=more),
            entry(NAMES, 1, 1, 5, 0, 0, then=more),
            entry(STACK, 0, 0, then=more),
            entry(STACK, 0, 1, then=more),
            entry(THREAD, 5, 5, 1, 77, 0, then=more),
            entry(SAMPLE, 0, 0, then=ended),
            entry(SAMPLE, 9, 12345, then=b"\xff") if later else b"",
            entry(STATUS, 0, 3, 100 * MS, 0, SLEEPING, 2, *totals, then=sized(still_open) + more),
            entry(MARK, 100 * MS, 1, 0, *[0] * 7, then=more),
        ]
    )


def report(lab, *arguments):
    return Profile(lab.folder, lab.offcpu("report", *OUTPUTS, *arguments).stderr)


@pytest.mark.parametrize("later", [False, True], ids=["today", "later"])
def test_file_of_this_or_a_later_release_opens(lab, later):
    (lab.folder / "a.data").write_bytes(data_file(one_thread(later=later)))
    saved = report(lab, "a.data", "--wakers")
    lines = (lab.folder / "profile.folded").read_text().splitlines()
    ended, still_open = sorted(lines)
    assert ended.startswith("worker;ended_[j];" if later else "worker;ended;")
    assert "outsider" in ended
    assert ended.endswith(" 30000")
    assert still_open.startswith("worker;open;")
    assert still_open.endswith(" 70000")
    assert saved.summary["complete"]
    assert ("Open it with offcpu 9.9" in saved.stderr) == later


def test_version_1_merges_and_diffs_with_version_2(lab):
    (lab.folder / "new.data").write_bytes(data_file(one_thread()))

    def folded(command, *files):
        text = lab.offcpu(command, *files, "-o", "-", "--format", "folded").stdout
        return sorted(text.splitlines())

    old, new = folded("report", VERSION_1), folded("report", "new.data")
    assert folded("report", VERSION_1, "new.data") == sorted(old + new)
    gone = [f"{line} 0" for line in old]
    come = [" 0 ".join(line.rsplit(" ", 1)) for line in new]
    assert folded("diff", VERSION_1, "new.data") == sorted(gone + come)


def test_too_many_threads_are_refused_by_name(lab):
    threads = entry(THREAD, 0, 0, 0, 0, 0) * 4_000_000
    (lab.folder / "big.data").write_bytes(data_file(one_thread(), threads))
    said = lab.offcpu("report", "big.data", status=125).stderr
    assert "big.data is over the limit of 4000000 threads" in said


def test_a_day_of_periods_merges_with_few_descriptors(lab):
    names = [f"{period}.data" for period in range(8640)]
    for period, name in enumerate(names):
        (lab.folder / name).write_bytes(data_file(one_thread(period * 100 * MS)))
    limited = ("prlimit", "--nofile=64:64", lab.binary)
    merged = lab.run(*limited, "report", *reversed(names), "-o", "-", "--format", "folded")
    weights = sorted(int(line.split()[-1]) for line in merged.stdout.splitlines())
    assert weights == [8640 * 30_000, 8640 * 70_000]
