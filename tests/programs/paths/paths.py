"""Walks the call paths that tests/e2e/support/paths.py lists. `churn` keeps replacing its code."""

import gc
import itertools
import os
import sys


def grind():
    return len([str(i) for i in range(8000)])


def receive():
    if not os.read(0, 1):
        sys.exit()


def make(number):
    scope = {"grind": grind, "receive": receive}
    exec(f"def made{number}():\n    grind()\n    receive()", scope)
    gc.collect()
    return scope[f"made{number}"]


def door0(made):
    made()


def door1(made):
    made()


def door2(made):
    made()


def walk(churn):
    doors = (door0, door1, door2)
    made = [None] * len(doors)
    print("ready", flush=True)
    for turn in itertools.count():
        number = turn // 10
        door = number % len(doors)
        if turn % 10 == 0 and (churn or not made[door]):
            made[door] = make(number)
        doors[door](made[door])


walk(sys.argv[1] == "churn")
