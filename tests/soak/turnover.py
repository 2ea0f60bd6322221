"""A service in which nothing lasts: its children, threads, libraries and generated code are new."""

import _ctypes
import ctypes
import itertools
import mmap
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

# Calls its argument, and has a frame pointer.
TRAMPOLINE = bytes.fromhex(
    {"x86_64": "554889e5ffd75dc3", "aarch64": "fd7bbfa9fd03009100003fd6fd7bc1a8c0035fd6"}[
        platform.machine()
    ]
)
SLOT_BYTES = 64
SLOTS = 256
# Most generated code is replaced before it is ever sampled.
FUNCTIONS_A_ROUND = 20


def perf_map(pid):
    return Path(f"/tmp/perf-{pid}.map")


def run_generated(cache, number, callee):
    base = ctypes.addressof(ctypes.c_char.from_buffer(cache))
    with perf_map(os.getpid()).open("a") as names:
        for serial in range(number * FUNCTIONS_A_ROUND, (number + 1) * FUNCTIONS_A_ROUND):
            address = base + serial % SLOTS * SLOT_BYTES
            names.write(f"{address:x} {len(TRAMPOLINE):x} generated_{serial}\n")
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)(ctypes.cast(callee, ctypes.c_void_p))


def serve(plugin):
    cache = mmap.mmap(-1, SLOTS * SLOT_BYTES, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC)
    cache.write(TRAMPOLINE.ljust(SLOT_BYTES, b"\0") * SLOTS)
    for number in itertools.count():
        # Files with one build ID and one size would be read only once.
        path = Path(f"plugin-{number}.so").absolute()
        path.write_bytes(plugin + bytes(number % 4096))
        library = ctypes.CDLL(path)
        run_generated(cache, number, library.plugin_waits)
        if not (child := os.fork()):
            run_generated(cache, number, library.plugin_waits)
            time.sleep(0.03)
            os._exit(0)
        thread = threading.Thread(target=time.sleep, args=(0.002,))
        thread.start()
        subprocess.run(["sleep", f"0.04{number}"], check=True)
        thread.join()
        os.waitpid(child, 0)
        perf_map(child).unlink()
        _ctypes.dlclose(library._handle)
        path.unlink()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        serve(Path(sys.argv[1]).read_bytes())
    finally:
        perf_map(os.getpid()).unlink(missing_ok=True)
