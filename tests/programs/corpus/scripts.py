"""Planted problems in Python: `scripts.py SCENARIO ARGUMENT...`. None of them ends by itself."""

import asyncio
import fcntl
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

REQUEST = b"GET / HTTP/1.0\r\n\r\n"


def await_start():
    print("ready", flush=True)
    sys.stdin.readline()


def gather(*ports):
    """Asks all the backends at once, again and again."""

    async def alder(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(port))
        writer.write(REQUEST)
        await reader.read()
        writer.close()

    async def birch():
        while True:
            await asyncio.gather(*map(alder, ports))

    await_start()
    asyncio.run(birch())


def spare(port):
    """Six workers have next to nothing to do, while the main thread waits for a backend."""
    pool = ThreadPoolExecutor(6)
    # The pool starts a thread only when all the others are busy.
    list(pool.map(threading.Barrier(6).wait, [None] * 6))
    await_start()
    while True:
        with socket.create_connection(("127.0.0.1", int(port))) as peer:
            peer.sendall(REQUEST)
            pool.submit(len, peer.recv(512))


def hold(call, path):
    """Takes a file's lock with fcntl's flock or lockf, when it is told to, and keeps it."""
    with open(path, "w") as file:
        await_start()
        getattr(fcntl, call)(file, fcntl.LOCK_EX)
        await_start()


{"gather": gather, "spare": spare, "hold": hold}[sys.argv[1]](*sys.argv[2:])
