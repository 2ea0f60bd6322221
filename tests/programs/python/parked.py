"""Parks two threads in each scene, and saves Python's own word on their stacks.

A line on the standard input ends the waits of the threads named SCENE.ended.
"""

import asyncio
import ctypes
import json
import os
import sys
import threading
import time
from pathlib import Path


def park(pipe):
    return len(os.read(pipe, 1))


class Shop:
    class Cart:
        def __init__(self, pipe):
            self.pipe = pipe
            if pipe:
                self.total += 1

        @property
        def total(self):
            def add_up():
                return sorted([0], key=lambda _: park(self.pipe))

            return add_up()[0]

        @total.setter
        def total(self, _):
            pass


def methods(pipe):
    # By the last turn, the interpreter has specialised the call.
    for argument in [0] * 200 + [pipe]:
        Shop.Cart(argument)


def generator(pipe):
    def inner():
        yield park(pipe)

    def outer():
        yield from inner()

    return sum(item for item in outer())


def coroutine(pipe):
    async def inner():
        await asyncio.sleep(0)
        park(pipe)

    async def outer():
        await inner()

    asyncio.run(outer())


def callback(pipe):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(*_):
        return park(pipe)

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def run_source(source, file, pipe):
    exec(compile(source, file, "exec"), {"park": park, "pipe": pipe})


def far_lines(pipe):
    """Long steps in lines and in bytecode, and a call that starts above its arguments."""
    lines = [*[""] * 700, f"x = [{'pipe, ' * 300}]", *["x = 1"] * 1500, "park(", *[""] * 200]
    run_source("\n".join([*lines, "pipe)"]), "/nowhere/far.py", pipe)


def letters(pipe):
    source = "def café(): 待つ()\ndef 待つ(): 𠮷()\ndef 𠮷(): park(pipe)\ncafé()"
    run_source(source, "größe.py", pipe)


def through_c(pipe, depth=12):
    return list(map(through_c, [pipe], [depth - 1])) if depth else park(pipe)


def too_deep(pipe, depth=270):
    return too_deep(pipe, depth - 1) if depth else park(pipe)


def start(scene, kind, pipe):
    thread = threading.Thread(target=scene, args=[pipe], name=f"{scene.__name__}.{kind}")
    thread.daemon = True
    thread.start()
    task = Path(f"/proc/self/task/{thread.native_id}")
    while (task / "syscall").read_text().split()[1:2] != [hex(pipe)]:
        time.sleep(0.001)
    (task / "comm").write_text(thread.name)
    return thread


def stack_of(frame):
    stack = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.insert(0, (name, os.path.basename(code.co_filename), frame.f_lineno))
        frame = frame.f_back
    return stack


def main():
    scenes = methods, generator, coroutine, callback, far_lines, letters, through_c, too_deep
    (ended, release), (never, _) = os.pipe(), os.pipe()
    ending = [start(scene, "ended", ended) for scene in scenes]
    threads = ending + [start(scene, "open", never) for scene in scenes]
    frames = sys._current_frames()
    stacks = {thread.name: stack_of(frames[thread.ident]) for thread in threads}
    Path("stacks.json").write_text(json.dumps(stacks))
    print("ready", flush=True)
    sys.stdin.readline()
    os.write(release, bytes(len(ending)))
    for thread in ending:
        thread.join()
    print("ready", flush=True)
    sys.stdin.readline()


main()
