"""Makes and frees code that differs in a few letters, so each object takes the place of the last.

Only door N % 3 calls what has N in its name or its file's name.
"""

import gc
import os
import time


def door0(call):
    call()


def door1(call):
    call()


def door2(call):
    call()


def visit(number, source, file):
    scope = {"nap": lambda: time.sleep(0.002)}
    exec(compile(source, file, "exec"), scope)
    (door0, door1, door2)[number % 3](scope["call"])
    scope.clear()
    gc.collect()


gc.freeze()
for n in range(100, 160):
    visit(n, "def call(): nap()", f"made{n}.py")
for n in range(160, 220):
    visit(n, f"class made{n}:\n def run(): nap()\ncall = made{n}.run", "same.py")
for n in range(220, 280):
    visit(n, f"def made{n}(): nap()\ncall = made{n}", "same.py")
os._exit(0)
