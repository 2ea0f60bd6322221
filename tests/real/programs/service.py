"""Threads that compete for the interpreter, a queue and a lock, for the given seconds."""

import json
import queue
import sys
import threading
import time
import zlib

jobs = queue.Queue(8)
lock = threading.Lock()


def work():
    while job := jobs.get():
        packed = zlib.compress(json.dumps(sorted(job, key=str)).encode())
        with lock:
            time.sleep(len(packed) / 1e7)


workers = [threading.Thread(target=work) for _ in range(4)]
for worker in workers:
    worker.start()
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    jobs.put(list(range(3000)))
for _ in workers:
    jobs.put(None)
