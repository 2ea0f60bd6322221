"""Takes turns in the way that tests/bench/runtimes.py describes."""

import sys
import threading
import time

workers, work, pause_ms = map(int, sys.argv[1:])
turns = [0] * workers


def descend(depth):
    if depth:
        return descend(depth - 1)
    text = ",".join(str(i) for i in range(work))
    if pause_ms:
        time.sleep(pause_ms / 1000)
    return text


def take_turns(worker):
    while True:
        descend(20)
        turns[worker] += 1


for worker in range(workers):
    threading.Thread(target=take_turns, args=(worker,), daemon=True).start()
for _ in sys.stdin:
    print(sum(turns), flush=True)
