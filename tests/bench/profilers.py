"""Starts offcpu on a process, and reads what a profiler uses."""

import contextlib
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

OFFCPUTIME = "/usr/sbin/offcputime"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def cpu_ns(process):
    """The process's own CPU time, from its clock."""
    return time.clock_gettime_ns((~process.pid << 3) | 2) if process else 0


def resident_mb(process):
    """Peak resident memory, the rings where the kernel leaves them out of that, and BPF maps."""
    peak_kb = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
    rings = r"\[perf_event\]\nSize:\s+(\d+).*?Rss:\s+(\d+)"
    for size, rss in re.findall(rings, Path(f"/proc/{process.pid}/smaps").read_text(), re.DOTALL):
        peak_kb += int(size) - int(rss)
    maps = {}
    for info in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            text = info.read_text()
            if found := re.search(r"map_id:\s+(\d+)", text):
                maps[found[1]] = int(re.search(r"memlock:\s+(\d+)", text)[1])
    return (peak_kb * 1024 + sum(maps.values())) / 1e6


def spread(values, digits=0):
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def start_offcpu(lab, *arguments, **popen):
    """With its default outputs. Returns once it records."""
    process = lab.spawn(lab.binary, *arguments, stderr=subprocess.PIPE, **popen)
    while not (line := process.stderr.readline()).startswith(b"offcpu: recording"):
        assert line, "offcpu did not start"
    return process


@contextlib.contextmanager
def running(process):
    yield process
    if process:
        process.send_signal(signal.SIGINT)
        process.wait()
