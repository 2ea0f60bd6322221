"""What a profiler costs a switch, and three real services under their own load generators."""

import contextlib
import socket
import statistics
from pathlib import Path

from profilers import OFFCPUTIME
from rounds import (
    CONTROL,
    counter,
    estimate,
    metered,
    play,
    pool,
    print_head,
    print_row,
    ratio,
    shown,
)

from support.servers import Postgres, Redis, Server

HOOKS = ("sched_switch", "sched_waking", "sched_exit_tp")
FOREVER_S = 100_000


class StaticSite(Server):
    """nginx as one process, which serves a file of 1 KiB on a loopback port."""

    def __init__(self, lab):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = "{}:{}".format(*free.getsockname())
        self.url = f"http://{address}/page"
        (lab.folder / "page").write_text("x" * 1024)
        (lab.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; keepalive_requests 2000000000;
                server {{ listen {address}; root {lab.folder}; }}
            }}""")
        self.process = lab.spawn("nginx", "-p", lab.folder, "-c", "nginx.conf", "-e", "stderr")
        self.await_ready("curl", "-sf", "--noproxy", "*", self.url)


def redis(lab):
    server = Redis(lab)
    return server, server.benchmark("-t", "get", "-c", 4, "-n", 100_000_000)


def postgres(lab):
    server = Postgres(lab)
    return server, server.client("pgbench", "-S", "-c", 8, "-T", FOREVER_S)


def nginx(lab):
    server = StaticSite(lab)
    return server, ("wrk", "-t", 1, "-c", 4, "-d", FOREVER_S, server.url)


@contextlib.contextmanager
def under_load(lab, start):
    server, load = start(lab)
    with server:
        client, gauge = metered(lab, *load)
        yield server.pid, gauge
        assert client.poll() is None, "the load has ended"
        client.kill()


def layers(lab, pid):
    """Each does what the one before it does, and more."""
    offcpu, rare = (lab.binary, "--tree", "-p", pid), ("--sampler=cpu", "-F", 1)
    return {
        "Three empty hooks": (lab.build / "tests/bench/floor", *HOOKS),
        "offcpu on another process": (lab.binary, "-p", lab.spawn("sleep", FOREVER_S).pid),
        "Exact totals": (*offcpu, "--threshold=60s", *rare),
        "And on-CPU samples": (*offcpu, "--threshold=60s"),
        "And kept waits: the default": offcpu,
    }


def print_service(title, trials):
    rate = statistics.median(bare.rate for _, bare in trials[CONTROL].pairs)
    p99_us = statistics.median(bare.p99_ns for _, bare in pool(trials[CONTROL].pairs)) / 1000
    print(f"\n{title}: {rate:,.0f} requests a second, p99 {p99_us:.0f} us")
    print_head("Profiler", "Throughput kept", "p99", "Its own CPU")
    for name, trial in trials.items():
        ratios = ratio(trial.pairs, "rate"), ratio(pool(trial.pairs), "p99_ns")
        print_row(name, *map(shown, ratios), f"{trial.own_cpu:.1%}")


def services(lab, count):
    for start in (redis, postgres, nginx):
        with under_load(lab, start) as (pid, gauge):
            commands = {"offcpu": (lab.binary, "--tree", "-p", pid)}
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            # It cannot follow children, but can leave out kernel threads.
            commands["offcputime"] = (OFFCPUTIME, *(["-u"] if children else ["-p", pid]))
            print_service(start.__name__, play(lab, gauge, commands, count))


def parts(lab, count):
    for start in (postgres, redis):
        with under_load(lab, start) as (pid, gauge):
            print_service(start.__name__, play(lab, gauge, layers(lab, pid), count))


def switches(lab, count):
    player, gauge = counter(lab, lab.build / "tests/bench/switcher")
    commands = layers(lab, player.pid) | {"offcputime": (OFFCPUTIME, "-p", player.pid)}
    trials = play(lab, gauge, commands, count)
    bare_ns = statistics.median(1e9 / bare.rate for _, bare in trials[CONTROL].pairs)
    print(f"\nA switch takes {bare_ns:.0f} ns.")
    print_head("Profiler", "Added ns", "Its own CPU, in ns a switch")
    for name, trial in trials.items():
        added = estimate([1e9 / one.rate - 1e9 / bare.rate for one, bare in trial.pairs])
        print_row(name, shown(added, 0), round(trial.own_cpu * (bare_ns + added[0])))
