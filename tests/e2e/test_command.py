"""A launched command sees what it would see without offcpu."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

from support import OUTPUTS, Profile, Terminal, about, wait_until

OWN_PROC_FILES = ("/proc/self/status", "/proc/self/limits")


def unusual_inheritance():
    """Changes each thing that a profiler is tempted to change for itself."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN)
    for limit, soft in ((resource.RLIMIT_NOFILE, 700), (resource.RLIMIT_MEMLOCK, 32768)):
        resource.setrlimit(limit, (soft, resource.getrlimit(limit)[1]))
    os.nice(3)
    os.umask(0o27)


@pytest.mark.parametrize("prepare", [None, unusual_inheritance], ids=["plain", "unusual"])
@pytest.mark.parametrize(
    "probe",
    [
        ["grep", "-Eh", "^(Sig(Blk|Ign)|Umask|Cpus_allowed|Max )", *OWN_PROC_FILES],
        ["nice"],
        ["env"],
    ],
    ids=["signals-and-limits", "nice", "environment"],
)
def test_inherited_state_is_unchanged(lab, probe, prepare):
    # A failure prints the environment, so it holds nothing but this.
    how = {"preexec_fn": prepare, "env": {"PATH": os.defpath, "SETTING": "two words"}}
    alone = lab.run(*probe, **how).stdout
    assert alone
    assert lab.offcpu(*OUTPUTS, "--", *probe, **how).stdout == alone


def test_streams_and_arguments_pass_through(lab):
    script = 'cat; printf "<%s>" "$@"; echo complaint >&2'
    done = lab.offcpu(*OUTPUTS, "--", "sh", "-c", script, "sh", "-p", "", "a b", feed="input\n")
    assert done.stdout == "input\n<-p><><a b>"
    assert done.stderr.index("offcpu: recording") < done.stderr.index("complaint\n")


@pytest.mark.parametrize("redirection", ["", "7</dev/null", "<&-", "<&- 2>&-"])
def test_descriptors_are_the_callers(lab, redirection):
    shell = ("sh", "-c", f'exec "$@" {redirection}', "sh")
    listing = ("ls", "/proc/self/fd")
    assert (
        lab.offcpu(*OUTPUTS, "--", *listing, via=shell).stdout == lab.run(*shell, *listing).stdout
    )
    Profile(lab.folder, "").assert_adds_up()


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 42", 42), ("kill -TERM $$", 128 + signal.SIGTERM), ("kill -KILL $$", 128 + 9)],
)
def test_exit_status_is_the_commands(lab, script, status):
    profile = lab.record("--", "sh", "-c", script).wait(status)
    assert profile.thread_names == {"sh"}


@pytest.mark.parametrize(
    ("command", "status"), [("./absent", 127), ("absent-from-path", 127), ("./plain-text", 126)]
)
def test_command_that_cannot_run(lab, command, status):
    (lab.folder / "plain-text").write_text("not a program\n")
    assert command in lab.offcpu(*OUTPUTS, "--", command, status=status).stderr
    assert not list(lab.folder.glob("*profile*"))


def test_stopped_command_has_not_exited(lab):
    recorder = lab.record("--", "sh", "-c", "echo $$ >pid.new; mv pid.new pid; kill -STOP $$")
    wait_until((lab.folder / "pid").exists, "the command runs")
    pid = int((lab.folder / "pid").read_text())
    wait_until(lambda: "(stopped)" in Path(f"/proc/{pid}/status").read_text(), "it stops")
    stopped_at = time.monotonic()
    time.sleep(0.4)
    assert recorder.process.poll() is None
    os.kill(pid, signal.SIGCONT)
    stopped_us = (time.monotonic() - stopped_at) * 1e6
    assert recorder.wait().weight("sh", "[stopped]") == about(stopped_us, 0.3)


def test_ctrl_c_reaches_the_command_and_the_results_are_written(lab):
    with Terminal(lab, *OUTPUTS, "--", "sh", "-c", "echo BEGUN$((1+1)); exec sleep 60") as terminal:
        terminal.await_output(lambda seen: b"BEGUN2" in seen, "the command runs")
        time.sleep(0.3)
        terminal.type(b"\x03")
        assert terminal.wait() == 128 + signal.SIGINT
    assert Profile(lab.folder, "").weight("sleep", "[sleeping]") > 100_000


def test_hang_up_reaches_the_command_when_offcpu_leads_the_session(lab):
    command = ("sh", "-c", "echo BEGUN$((1+1)); exec sleep 600")
    with Terminal(lab, *OUTPUTS, "--", *command) as terminal:
        terminal.await_output(lambda seen: b"BEGUN2" in seen, "the command runs")
    wait_until(lambda: terminal.process.poll() is not None, "offcpu exits")
    assert terminal.process.returncode == 128 + signal.SIGHUP
    assert Profile(lab.folder, "").summary["complete"]
