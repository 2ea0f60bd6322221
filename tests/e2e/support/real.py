"""Real programs under load, built and run with default flags, and profiled with default options."""

import subprocess
from functools import partial
from pathlib import Path

from .expect import require_commands
from .servers import Postgres, Redis

ROOT = Path(__file__).resolve().parents[3]
SOURCES = ROOT / "tests/real/programs"


def under_load(lab, seconds, load, *target):
    lab.spawn(*load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return lab.record("-d", seconds, *target).wait()


def postgres(lab, seconds):
    with Postgres(lab) as server:
        load = server.client("pgbench", "--client=4", f"--time={seconds + 5}")
        return under_load(lab, seconds, load, "--tree", "-p", server.pid)


def redis(lab, seconds):
    with Redis(lab, "--appendonly", "yes") as server:
        load = server.benchmark("-l", "-c", 10, "-n", 5000, "-t", "set,get,lpush,lrange_100")
        return under_load(lab, seconds, load, "-p", server.pid)


def launch(lab, *command):
    return lab.record("--", *command).wait()


def python(lab, seconds):
    return launch(lab, "/usr/bin/python3", SOURCES / "service.py", seconds)


def node(lab, seconds):
    require_commands("node")
    return launch(lab, "node", SOURCES / "service.cjs", seconds)


def java(lab, seconds):
    require_commands("java", "javac")
    lab.run("javac", "-d", lab.folder, SOURCES / "Service.java")
    return launch(lab, "java", "-cp", lab.folder, "Service", seconds)


def build_go(lab, source, *flags):
    require_commands("go")
    env = {**lab.env, "GOCACHE": str(lab.build / "tests/go-cache")}
    lab.run("go", "build", "-o", source.stem, *flags, source, env=env)
    return lab.folder / source.stem


def go(lab, seconds, flags=()):
    return launch(lab, build_go(lab, SOURCES / "service.go", *flags), seconds)


def rust(lab, seconds):
    require_commands("rustc")
    lab.run("rustc", "-O", "-o", "service", SOURCES / "service.rs")
    return launch(lab, "./service", seconds)


def cxx(lab, seconds):
    require_commands("g++")
    lab.run("g++", "-O2", "-pthread", "-o", "service", SOURCES / "service.cc")
    return launch(lab, "./service", seconds)


def make(lab, seconds):
    """Compiles the tests' workloads again and again, with make's built-in rules."""
    objects = sorted(f"{source.stem}.o" for source in (ROOT / "tests/workloads").glob("*.c"))
    settings = (f"VPATH={ROOT}/tests/workloads", "CFLAGS=-O2 -D_GNU_SOURCE")
    again = f'unset MAKEFLAGS; while ((SECONDS < {seconds})); do make -sB -j4 "$@" || exit; done'
    return launch(lab, "bash", "-c", again, "bash", *settings, *objects)


def again_and_again(lab, seconds, *command):
    loop = f'while ((SECONDS < {seconds})); do "$@" || exit; done'
    return launch(lab, "bash", "-c", loop, "bash", *command)


def clang(lab, seconds):
    require_commands("clang++")
    return again_and_again(lab, seconds, "clang++", "-O2", "-c", SOURCES / "service.cc")


def rustc(lab, seconds):
    require_commands("rustc")
    return again_and_again(lab, seconds, "rustc", "-O", SOURCES / "service.rs")


# Builds of service.c. Every call keeps its frame, so all builds have the same paths.
C_FLAGS = (
    "-O2",
    "-pthread",
    "-fno-inline",
    "-fno-optimize-sibling-calls",
    "-fno-ipa-cp",
    "-fno-ipa-sra",
)
MUSL = ("musl-gcc", "-fno-asynchronous-unwind-tables")
C_BUILDS = {
    "musl": MUSL,
    "musl-stripped": MUSL,
    "musl-static": (*MUSL, "-static"),
    "musl-static-stripped": (*MUSL, "-static"),
    "mold": ("gcc", "-fuse-ld=mold"),
}


def c(lab, seconds, compiler=("gcc",), strip=False):
    """Leaves the program with its symbols as `whole`."""
    require_commands(compiler[0], "strip", *["mold"] * ("-fuse-ld=mold" in compiler))
    lab.run(*compiler, *C_FLAGS, "-o", "whole", SOURCES / "service.c")
    lab.run("strip" if strip else "cp", "whole", *["-o"] * strip, "service")
    return launch(lab, "./service", seconds)


PROGRAMS = {
    "postgres": postgres,
    "redis": redis,
    "python": python,
    "node": node,
    "java": java,
    "go": go,
    "go-stripped": partial(go, flags=("-ldflags=-s -w",)),
    "rust": rust,
    "c++": cxx,
    "make": make,
}
# Only `make stack-coverage` has the time for these too.
ALL_PROGRAMS = {
    **PROGRAMS,
    "clang++": clang,
    "rustc": rustc,
    **{
        name: partial(c, compiler=compiler, strip=name.endswith("stripped"))
        for name, compiler in C_BUILDS.items()
    },
}


def rooted_share(profile):
    """Of the time that has a stack, the part whose stack reaches its root."""
    summary = profile.summary
    sampled_ns = summary["shown_ns"] - summary["unsampled_ns"] - summary["lost_ns"]
    return 1 - summary["truncated_ns"] / sampled_ns


def rooted_share_of(profile, state):
    sampled = profile.weight(state)
    sampled -= profile.weight("[unsampled]", state) + profile.weight("[lost]", state)
    return 1 - profile.weight("[truncated]", state) / max(sampled, 1)
