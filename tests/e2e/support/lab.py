"""Starts workloads and offcpu, and ends whatever it started."""

import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from .expect import PATIENCE_S, about, stolen_us, wait_until
from .profile import Profile

OUTPUTS = ("-o", "profile.folded", "-o", "profile.json")
OWN_ERROR = 125
LAYOUTS = ("--sampler=thread", "--per-thread", "--sampler=cpu")


class Target:
    """A workload that is held in await_start()."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.await_ready()

    def await_ready(self):
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "the workload hangs"
        assert self.process.stdout.readline() == b"ready\n"

    def release(self):
        os.write(self.process.stdin.fileno(), b"\n")

    def finish(self):
        self.release()
        assert self.process.wait(PATIENCE_S) == 0

    def tid(self, name):
        tasks = Path(f"/proc/{self.pid}/task").iterdir()
        (task,) = (task for task in tasks if (task / "comm").read_text() == f"{name}\n")
        return int(task.name)


class Recorder:
    """A run of offcpu in the background, whose capture is live."""

    def __init__(self, process, log):
        self.process = process
        self.log = log
        wait_until(lambda: process.poll() is not None or self.is_live(), "offcpu records")
        assert self.is_live(), self.stderr

    @property
    def stderr(self):
        return self.log.read_bytes().decode()

    def is_live(self):
        lines = self.log.read_bytes().splitlines()
        return any(line.startswith(b"offcpu: recording") for line in lines)

    def wait(self, status=0):
        assert self.process.wait(PATIENCE_S) == status, self.stderr
        print(self.stderr)
        return Profile(self.log.parent, self.stderr)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.wait()


class Lab:
    """A scenario is "FAMILY SCENARIO [NUMBER]". `via` is a command that runs offcpu, as prlimit."""

    def __init__(self, build, folder):
        self.build = build
        self.folder = folder
        self.binary = build / "offcpu"
        self.report = folder / "measured"
        self.env = {**os.environ, "WORKLOAD_REPORT": str(self.report), "DEBUGINFOD_URLS": ""}
        self.processes = []
        self.stolen_before_us = stolen_us()

    def __repr__(self):
        return "lab"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            # Once a leader is reaped, its id may belong to a stranger.
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            with process:
                pass

    def spawn(self, *argv, **popen):
        defaults = {"cwd": self.folder, "env": self.env, "stdin": subprocess.DEVNULL}
        argv = [str(word) for word in argv]
        self.processes.append(subprocess.Popen(argv, start_new_session=True, **defaults | popen))
        return self.processes[-1]

    def run(self, *argv, status=0, feed="", patience_s=PATIENCE_S, **popen):
        """Runs any command to its end, with `feed` as its input."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.spawn(*argv, **pipes | popen)
        stdout, stderr = (data.decode() for data in process.communicate(feed.encode(), patience_s))
        print(stderr)
        assert process.returncode == status
        return subprocess.CompletedProcess(argv, status, stdout, stderr)

    def offcpu(self, *arguments, via=(), **how):
        return self.run(*via, self.binary, *arguments, **how)

    def command(self, scenario):
        family, *arguments = scenario.split()
        return [self.build / "tests/workloads" / family, *arguments]

    def measured(self, name):
        """What the workloads reported under this name. Times are in microseconds."""
        rows = (line.split() for line in self.report.read_text().splitlines())
        amounts = [int(amount) for key, amount in rows if key == name]
        assert amounts, f"no workload reported {name}"
        return sum(amounts)

    def about_cpu_time(self, amount_us, share):
        """A thread's own CPU clock stops while a hypervisor has its CPU, but it still runs."""
        stolen = stolen_us() - self.stolen_before_us
        wanted = about(amount_us, share)
        return pytest.approx(amount_us + stolen / 2, abs=wanted.abs + stolen / 2)

    def start(self, scenario):
        env = {**self.env, "WORKLOAD_HELD": "1"}
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        return Target(self.spawn(*self.command(scenario), env=env, **pipes))

    def record(self, *arguments, via=()):
        log = self.folder / "offcpu.log"
        with log.open("wb") as stderr:
            return Recorder(self.spawn(*via, self.binary, *OUTPUTS, *arguments, stderr=stderr), log)

    def attach(self, scenario, *options, via=()):
        """Profiles a scenario by its pid, from await_start() until it exits."""
        target = self.start(scenario)
        recorder = self.record("-p", target.pid, *options, via=via)
        target.finish()
        return recorder.wait()

    def launch(self, scenario, *options, via=()):
        """Profiles a scenario as offcpu's command."""
        return self.record(*options, "--", *self.command(scenario), via=via).wait()
