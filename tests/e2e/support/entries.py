"""Reads the facts in a .data file that no output shows whole, as docs/file-format.md has them."""

import io
import struct
import subprocess
from types import SimpleNamespace

from .expect import require_commands

INFO, STRING, THREAD, MARK, COMMAND = 1, 2, 7, 10, 12
ENDINGS = ("unknown", "duration", "period", "signal", "targets gone", "error")


def numbers(stream):
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            yield value
            value = shift = 0


def unpack(path):
    require_commands("zstd")
    data, frames = path.read_bytes()[16:], b""
    while data:
        end = 20 + struct.unpack_from("<I", data, 4)[0]
        frames, data = frames + data[20:end], data[end:]
    return subprocess.run(["zstd", "-dc"], input=frames, capture_output=True, check=True).stdout


def read_entries(path):
    stream = io.BytesIO(unpack(path))
    facts = SimpleNamespace(strings=[""], threads=[])
    for tag in numbers(stream):
        body = stream.read(next(numbers(stream)))
        fields = list(numbers(io.BytesIO(body)))
        if tag == INFO:
            facts.launched_pid = fields[-1]
        elif tag == STRING:
            facts.strings.append(body.decode())
        elif tag == THREAD:
            pid, tid, *_, creator = fields[:6]
            facts.threads.append(SimpleNamespace(pid=pid, tid=tid, creator=creator, command=""))
        elif tag == COMMAND:
            facts.threads[fields[0]].command = facts.strings[fields[1]]
        elif tag == MARK:
            facts.skipped_children, facts.ending = fields[10], ENDINGS[fields[11]]
    facts.commands = [thread.command for thread in facts.threads]
    return facts
