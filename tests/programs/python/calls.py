"""Does little but go in and out of frames, both from Python and from C."""

import time

CPU_S = 0.4


def add(number):
    return number + 1


class Item:
    def __init__(self, number):
        add(number)


def produce():
    for number in range(3):
        yield Item(number)


def consume(_):
    for _ in produce():
        pass
    return list(produce())


def repeat():
    end = time.thread_time() + CPU_S
    while time.thread_time() < end:
        list(map(consume, range(50)))


repeat()
