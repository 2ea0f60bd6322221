"""Servers as the distribution ships them, on unix sockets in the lab's folder, and a backend."""

import contextlib
import os
import pwd
import shutil
import signal
import socketserver
import subprocess
import threading
import time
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


class Nginx(Server):
    """A proxy with one worker, which passes requests to each backend in turn."""

    def __init__(self, lab, *backends):
        require_commands("nginx", "curl")
        self.socket = lab.folder / "nginx.sock"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (lab.folder / "nginx.conf").write_text(f"""
            daemon off; user root; pid nginx.pid; events {{}}
            http {{
                access_log off;
                {" ".join(f"{kind}_temp_path temporary;" for kind in kinds)}
                upstream all {{ {" ".join(f"server {each.address};" for each in backends)} }}
                server {{ listen unix:{self.socket}; location / {{ proxy_pass http://all; }} }}
            }}""")
        self.process = lab.spawn("nginx", "-p", lab.folder, "-c", "nginx.conf", "-e", "stderr")
        self.await_ready(*self.client(1))

    def client(self, requests):
        """The command line of a client that makes them one after another."""
        connection = ("--noproxy", "*", "--unix-socket", self.socket)
        return ["curl", "-sf", *connection, f"http://localhost/[1-{requests}]"]


class Backend(socketserver.ThreadingTCPServer):
    """Answers each HTTP request on a loopback port after a delay, from the tests' own process."""

    daemon_threads = True

    def __init__(self, delay_s):
        super().__init__(("127.0.0.1", 0), None)
        self.delay_s = delay_s
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def finish_request(self, request, _):
        # A test may end its client at any time.
        with contextlib.suppress(ConnectionError):
            request.recv(4096)
            time.sleep(self.delay_s)
            request.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
