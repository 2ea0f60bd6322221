"""A server that forks its workers. Each has a thread that computes, then wakes the other."""

import os
import threading
import time

WORKERS = 2
CPU_S = 0.15


def compute():
    end = time.thread_time() + CPU_S
    while time.thread_time() < end:
        sum(range(2000))


def answer(pipe):
    compute()
    os.write(pipe, b"x")


def await_answer(pipe):
    os.read(pipe, 1)


def serve():
    answers, pipe = os.pipe()
    threading.Thread(target=answer, args=[pipe]).start()
    await_answer(answers)
    os._exit(0)


def spawn_worker():
    return os.fork() or serve()


for pid in [spawn_worker() for _ in range(WORKERS)]:
    os.waitpid(pid, 0)
