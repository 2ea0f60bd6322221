"""Each error names its cause and its fix, runs nothing, and leaves earlier results alone."""

import re
import shutil
from pathlib import Path

import pytest

from support import require

COMMAND = ("--", "touch", "ran")
WITHOUT_CAPABILITIES = ("setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin")
WITHOUT_LOCKED_MEMORY = ("prlimit", "--memlock=2097152", "setpriv", "--bounding-set=-ipc_lock")
HIDE_BTF = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
WITHOUT_BTF = ("unshare", "--mount", "--propagation=private", "sh", "-c", HIDE_BTF, "sh")


def refusal(lab, *arguments, via=()):
    """Returns the message of a run that must fail before it does anything."""
    earlier = lab.folder / "earlier.folded"
    earlier.write_text("earlier 1\n")
    before = set(lab.folder.iterdir())
    done = lab.offcpu("-o", earlier.name, *arguments, via=via, status=125)
    assert done.stdout == ""
    assert "offcpu: recording" not in done.stderr
    assert set(lab.folder.iterdir()) == before
    assert earlier.read_text() == "earlier 1\n"
    return done.stderr


def test_ordinary_user_is_told_to_use_sudo(lab):
    lab.binary = shutil.copy(lab.binary, lab.folder)
    shutil.chown(lab.folder, 65534)
    nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    (lab.folder / "earlier.folded").touch()
    shutil.chown(lab.folder / "earlier.folded", 65534)
    assert "sudo" in refusal(lab, *COMMAND, via=nobody)


def test_root_without_capabilities_is_told_which(lab):
    assert re.search("CAP_(BPF|PERFMON)", refusal(lab, *COMMAND, via=WITHOUT_CAPABILITIES), re.I)


def test_no_btf(lab):
    assert "CONFIG_DEBUG_INFO_BTF" in refusal(lab, *COMMAND, via=WITHOUT_BTF)


def test_too_little_locked_memory_for_the_chosen_buffers(lab):
    paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    require(paranoia >= 0, "a kernel that limits perf's locked memory")
    message = refusal(lab, "--buffer-size", "64M", *COMMAND, via=WITHOUT_LOCKED_MEMORY)
    assert "lock" in message.lower()
    assert re.search("--buffer-size|ulimit", message)


def test_default_buffers_shrink_to_fit_locked_memory(lab):
    profile = lab.attach("states shift 2", via=WITHOUT_LOCKED_MEMORY)
    assert profile.weight("rest") + profile.weight("[lost]", "[sleeping]") >= 130_000
    assert profile.weight("rest") <= lab.measured("rest") + 15_000


def test_dead_pid_among_live_ones(lab):
    dead = lab.spawn("true")
    dead.wait()
    live = lab.start("states shift 0")
    assert str(dead.pid) in refusal(lab, "-p", f"{live.pid},{dead.pid}")
    assert str(dead.pid) in refusal(lab, "-t", dead.pid)


def test_thread_id_given_as_a_pid(lab):
    target = lab.start("threads crew")
    message = refusal(lab, "-p", target.tid("veteran-a"))
    assert "-t" in message
    assert str(target.pid) in message


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--per-thread --sampler cpu", "--per-thread"),
        ("--sampler psychic", "psychic"),
        ("--state asleep", "asleep"),
        ("--weight page-faults", "page-faults"),
        ("--no-such-option", "no-such-option"),
        ("-e no-such-event", "no-such-event"),
        ("-d soon", "soon"),
        ("-F 0", "-F"),
        ("--buffer-size huge", "huge"),
        ("--stack-size 1G", "stack"),
        ("-o -", "--format"),
        ("-o graph.bmp", "bmp"),
        ("-o nowhere/graph.svg", "nowhere"),
        ("-o /proc/graph.svg", "/proc/graph.svg"),
    ],
)
def test_bad_option(lab, options, word):
    assert word in refusal(lab, *options.split(), *COMMAND)


def test_output_that_is_a_folder(lab):
    (lab.folder / "graph.svg").mkdir()
    assert "graph.svg" in refusal(lab, "-o", "graph.svg", *COMMAND)


def test_pid_and_command_conflict(lab):
    assert "-p" in refusal(lab, "-p", lab.start("states shift 0").pid, *COMMAND)


def test_no_target(lab):
    assert "-p" in refusal(lab)


def test_check_says_what_this_machine_supports(lab):
    done = lab.offcpu("check")
    assert "BTF" in done.stdout + done.stderr
    assert re.search("cycles|cpu-clock", done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("via", "word"),
    [(WITHOUT_BTF, "BTF"), (WITHOUT_CAPABILITIES, "sudo|CAP_")],
    ids=["btf", "privilege"],
)
def test_check_fails_where_recording_would(lab, via, word):
    done = lab.offcpu("check", via=via, status=125)
    assert re.search(word, done.stdout + done.stderr)
