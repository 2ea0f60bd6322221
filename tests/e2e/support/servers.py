"""Servers as the distribution ships them, in the lab's folder and on unix sockets only."""

import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

from .expect import PATIENCE_S, require, require_commands, wait_until


class Server:
    """Leaving its `with` block shuts it down in good order."""

    process = None

    @property
    def pid(self):
        return self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(PATIENCE_S)

    def await_ready(self, *probe):
        def answers():
            assert self.process.poll() is None, "the server has exited"
            return subprocess.run(probe, capture_output=True, check=False).returncode == 0

        wait_until(answers, "the server answers")


class Redis(Server):
    def __init__(self, lab, *options):
        require_commands("redis-server", "redis-benchmark", "redis-cli")
        self.socket = lab.folder / "redis.sock"
        listen = ("--port", 0, "--unixsocket", self.socket)
        self.process = lab.spawn(
            "redis-server", *listen, "--save", "", *options, stdout=subprocess.DEVNULL
        )
        self.await_ready("redis-cli", "-s", self.socket, "ping")

    def benchmark(self, *options):
        """The command line of a load."""
        return ["redis-benchmark", "-s", self.socket, "-q", *options]


def find_postgres():
    """The folder of its programs, which Debian keeps off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    require(found[-1], "PostgreSQL")
    return Path(found[-1]).resolve().parent


class Postgres(Server):
    """A new cluster with pgbench's tables. It refuses to run as root, so it runs as nobody."""

    def __init__(self, lab, *options, scale=1):
        self.programs = find_postgres()
        self.folder = lab.folder / "postgres"
        user = pwd.getpwnam("nobody")
        how = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": self.folder}
        self.folder.mkdir(mode=0o700)
        os.chown(self.folder, user.pw_uid, user.pw_gid)
        lab.folder.chmod(0o711)
        cluster = ("-D", self.folder / "data")
        setup = ("--no-sync", "--no-locale", "--auth=trust", "--username=postgres")
        lab.run(self.programs / "initdb", *cluster, *setup, **how)
        listen = ("-h", "", "-k", self.folder, "-p", 5432)
        with (self.folder / "log").open("wb") as log:
            self.process = lab.spawn(
                self.programs / "postgres", *cluster, *listen, *options, stderr=log, **how
            )
        self.await_ready(*self.client("pg_isready"))
        lab.run(*self.client("pgbench", "--initialize", "--quiet", f"--scale={scale}"))

    def client(self, program, *options):
        """The command line of one of PostgreSQL's clients, such as pgbench or psql."""
        connection = (f"PGHOST={self.folder}", "PGPORT=5432", "PGUSER=postgres")
        return ["env", *connection, "PGDATABASE=postgres", self.programs / program, *options]
