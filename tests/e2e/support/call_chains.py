"""Writes C programs whose threads sleep under known callers, half of which never return.

A recursion first fills each stack with return addresses, for a wrong rule to find.
"""

import random
import re

THREADS = 40
DEPTH = 5
OWN_NAME = re.compile(r"link\d+_\d+|thread\d+|litter|use|park")

PRELUDE = """
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>
#define FRAME __attribute__((noinline))
volatile long sum, one = 1;
sem_t parked;
FRAME void use(void *bytes) { __asm__ volatile("" : : "r"(bytes) : "memory"); }
FRAME void litter(int depth) { if (depth) litter(depth - 1); sum++; }
FRAME void park(void) { sem_post(&parked); usleep(60000000); sum++; }
"""
BODIES = (
    "CALL;",
    "char bytes[SIZE]; use(bytes); CALL;",
    "if (x) { char bytes[SIZE]; use(bytes); CALL; }",
    "if (x) CALL;",
    "if (__builtin_expect(x, 0)) CALL;",
    "use(alloca(x * SIZE)); CALL;",
    "litter(9); if (x) CALL;",
    "if (x == 2) LEAVE; litter(3); CALL;",
    "switch (x) { case 0: litter(1); break; case 1: CALL; break; case 2: sum--; break;"
    " case 3: litter(4); sum++; break; case 4: sum ^= 3; break; case 5: sum *= 3; }",
)
ENDINGS = ("abort();", "exit(1);", "for (;;) litter(1);", "__builtin_trap();", "pthread_exit(0);")


def chain(thread):
    return [f"thread{thread}", *(f"link{thread}_{depth}" for depth in range(DEPTH)), "park"]


def link(chance, name, callee):
    """A function's heading and its body."""
    returns = chance.random() < 0.5
    body = (
        chance.choice(BODIES)
        .replace("CALL", "park()" if callee == "park" else f"{callee}(one)")
        .replace("SIZE", str(chance.choice((8, 16, 24, 40, 72))))
        .replace("LEAVE", "return" if returns else "abort()")
    )
    if returns:
        return f"FRAME void {name}(long x)", f"{body} sum++;"
    return f"FRAME _Noreturn void {name}(long x)", f"{body} {chance.choice(ENDINGS)}"


def program(seed):
    chance = random.Random(seed)
    functions = []
    for thread in range(THREADS):
        names = chain(thread)
        functions += [link(chance, *names[at : at + 2]) for at in range(1, DEPTH + 1)]
        naming = f'pthread_setname_np(pthread_self(), "chain{thread}");'
        body = f"{naming} litter(40); {names[1]}(one); return 0;"
        functions.append((f"void *{names[0]}(void *unused)", body))
    chance.shuffle(functions)
    starts = (f"pthread_create(&id, 0, thread{n}, 0); sem_wait(&parked);" for n in range(THREADS))
    return "\n".join(
        [
            PRELUDE,
            *(f"{heading};" for heading, _ in functions),
            *(f"{heading} {{ {body} }}" for heading, body in functions),
            "int main(void) { pthread_t id; sem_init(&parked, 0, 0);",
            *starts,
            "usleep(150000); _exit(0); }",
        ]
    )
