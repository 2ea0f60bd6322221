"""Planted problems in Python's threads: `parked.py SCENARIO`. None of them ends by itself."""

import asyncio
import queue
import select
import socket
import socketserver
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool


def repeat(step, *arguments, threads=1):
    def loop():
        while True:
            step(*arguments)

    for _ in range(threads):
        threading.Thread(target=loop).start()


def larch():
    time.sleep(0.02)


def alder(lock):
    with lock:
        larch()
    time.sleep(0.001)


def birch(pool):
    pool.submit(larch).result()


def elm(work):
    work.get()


def hazel(listener):
    """As a worker of a pre-forking server waits."""
    select.select([listener], [], [], 0.3)


def cedar():
    time.sleep(0.05)


async def maple():
    await asyncio.sleep(0.05)
    cedar()


def waits():
    repeat(alder, threading.Lock(), threads=3)
    repeat(birch, ThreadPoolExecutor(1))
    repeat(elm, queue.Queue())
    repeat(elm, queue.SimpleQueue())
    repeat(hazel, socket.create_server(("127.0.0.1", 0)))
    repeat(socketserver.TCPServer(("127.0.0.1", 0), None).serve_forever)
    repeat(lambda: asyncio.run(maple()))
    return ThreadPool(2)


def rowan():
    sum(i * i for i in range(20000))


def willow():
    time.sleep(0.001)


def hog():
    repeat(rowan)
    repeat(willow, threads=3)


kept = {"waits": waits, "hog": hog}[sys.argv[1]]()
print("ready", flush=True)
threading.Event().wait()
