"""The throughput that a Python, Java, Node or Go program keeps while offcpu is attached.

A program takes WORKERS WORK PAUSE_MS. In each turn a worker goes 20 calls deep, formats WORK
numbers and pauses. For each line of input, the program prints how many turns have been taken.
"""

import time
from pathlib import Path

from rounds import CONTROL, counter, play, print_head, print_row, ratio, shown

from support.toolchains import SUFFIXES, prepare

STEM = Path(__file__).resolve().parent / "programs/turns"
LOADS = {"CPU-bound": (1, 200, 0), "wait-bound": (8, 50, 1)}
WARM_UP_S = 2


def runtimes(lab, count):
    print_head("Program", "Throughput kept", "With no profiler", "offcpu's CPU")
    for runtime in SUFFIXES:
        command = prepare(lab, runtime, STEM)
        for name, load in LOADS.items():
            program, gauge = counter(lab, *command, *load)
            time.sleep(WARM_UP_S)
            trials = play(lab, gauge, {"offcpu": (lab.binary, "-p", program.pid)}, count)
            kept = (shown(ratio(trials[arm].pairs, "rate")) for arm in ("offcpu", CONTROL))
            print_row(f"{runtime}, {name}", *kept, f"{trials['offcpu'].own_cpu:.1%}")
            program.stdin.close()
            program.wait()
