"""Reads the facts in a .data file that no output shows whole, as docs/file-format.md has them."""

import io
import struct
import subprocess
from types import SimpleNamespace

from .expect import require_commands

INFO, STRING, THREAD, SAMPLE, MARK, COMMAND = 1, 2, 7, 9, 10, 12
WAIT, THREAD_WAKER = 0, 1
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
    facts = SimpleNamespace(strings=[""], threads=[], exact_wakings=[], waits=[])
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
        elif tag == SAMPLE and fields[0] == WAIT:
            _, thread, _, _, blocked_ns, _, _, flags, threshold_ns, _, waker = fields[:11]
            facts.waits.append(SimpleNamespace(blocked_ns=blocked_ns, flags=flags))
            if waker == THREAD_WAKER and blocked_ns >= threshold_ns:
                facts.exact_wakings.append((thread, blocked_ns))
        elif tag == MARK:
            facts.skipped_children, facts.ending = fields[10], ENDINGS[fields[11]]
    facts.commands = [thread.command for thread in facts.threads]
    return facts
