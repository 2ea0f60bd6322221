"""offcpu wakes less often while nothing that it would have to read can vanish."""

import subprocess
import time

from support import about
from support.lab import Target, wait_until
from support.toolchains import executable

LESS, MORE = "reading the rings less often", "reading the rings more often"
OPTIONS = ("--sampler=cpu", "--verbose")
PIPES = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)


def test_a_new_process_ends_the_calm_and_has_its_names(lab):
    script = 'echo ready; read -r _; "$@"; echo ready; read -r _'
    shell = Target(lab.spawn("bash", "-c", script, "-", *lab.command("states shift 3"), **PIPES))
    recorder = lab.record("-p", shell.pid, *OPTIONS)
    wait_until(lambda: LESS in recorder.stderr, "offcpu settles")
    assert MORE not in recorder.stderr
    shell.release()
    shell.await_ready()
    wait_until(lambda: MORE in recorder.stderr, "offcpu stirs")
    profile = recorder.stop()
    assert profile.weight("main", "shift", "rest") == about(lab.measured("rest"))
    profile.assert_adds_up()


def test_names_in_a_runtime_s_memory_never_wait(lab):
    script = "import time\nprint('ready', flush=True)\nwhile True: time.sleep(0.01)"
    python = Target(lab.spawn(executable("python"), "-c", script, **PIPES))
    recorder = lab.record("-p", python.pid, *OPTIONS)
    time.sleep(2)
    profile = recorder.stop()
    assert any("<module>" in frame for stack, _ in profile.stacks for frame in stack)
    assert LESS not in profile.stderr
