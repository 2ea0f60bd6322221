"""Programs that come and go keep their names, and cost nothing once they have gone."""

import contextlib
import os
import re
from pathlib import Path

from support import about, require_commands, wait_until

SOURCE = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
void NAME(void) { usleep(300000); }
int main(void) {
    long start = now_us();
    NAME();
    fprintf(fopen(getenv("WORKLOAD_REPORT"), "a"), "NAME %ld\\n", now_us() - start);
}
"""


def build(lab, name, *flags):
    require_commands("cc")
    lab.run("cc", "-g", *flags, "-xc", "-", "-o", name, feed=SOURCE.replace("NAME", name))


def is_ours(link, folder):
    """A program that was built in the folder, or a copy of it or of its DWARF."""
    name = os.readlink(link)
    if not name.startswith(f"{folder}/run/"):
        return False
    if not name.startswith(f"{folder}/run/#"):
        return True
    with link.open("rb") as file:
        start = file.read(1 << 20)
    # The recording and the copy of libc's DWARF are there too, and rightly stay.
    return start.startswith(b"\x7fELF") and os.fsencode(folder) in start


def held_files(pid, folder):
    """The programs, and the unnamed copies of them, that the process has open or mapped."""
    held = []
    for link in (*Path(f"/proc/{pid}/fd").iterdir(), *Path(f"/proc/{pid}/map_files").iterdir()):
        with contextlib.suppress(FileNotFoundError):
            if is_ours(link, folder):
                held.append(os.readlink(link))
    return held


def bytes_read(pid):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def record_script(lab, script):
    """Returns once the script has run. The shell, and so the recording, go on."""
    (lab.folder / "run").mkdir()
    lab.env["TMPDIR"] = str(lab.folder / "run")
    recorder = lab.record(
        "--", "sh", "-c", f"{script}; : >done; while [ -e done ]; do sleep .1; done"
    )
    wait_until((lab.folder / "done").exists, "the script has run")
    return recorder


def finish(lab, recorder):
    (lab.folder / "done").unlink()
    return recorder.wait()


def test_binary_overwritten_in_place_keeps_its_names(lab):
    for name in ("alpha", "omega"):
        build(lab, name)
    script = "sleep .5; for n in alpha omega alpha omega; do cp $n t; ./t; done; : >t"
    profile = lab.record("--", "sh", "-c", script).wait()
    for name in ("alpha", "omega"):
        assert profile.weight("main", name) == about(lab.measured(name))


def test_programs_are_let_go_during_the_run(lab):
    build(lab, "alpha", "-Wl,--build-id=none")
    script = "for n in 1 2 3 4; do cp alpha run/$n; run/$n; done; rm run/1 run/2"
    recorder = record_script(lab, script)
    assert held_files(recorder.process.pid, lab.folder)
    wait_until(lambda: not held_files(recorder.process.pid, lab.folder), "the files are let go")
    assert finish(lab, recorder).weight("main", "alpha") == about(lab.measured("alpha"))


def test_checksumming_of_debug_files_is_bounded(lab):
    require_commands("objcopy")
    build(lab, "alpha", "-Wl,--build-id=none")
    lab.run("objcopy", "--only-keep-debug", "alpha", "alpha.debug")
    lab.run("objcopy", "--strip-all", "--add-gnu-debuglink=alpha.debug", "alpha")
    os.truncate(lab.folder / "alpha.debug", 300 << 20)
    (lab.folder / ".debug").mkdir()
    os.link(lab.folder / "alpha.debug", lab.folder / ".debug/alpha.debug")
    recorder = record_script(lab, "mv alpha alpha.debug .debug run; run/alpha; rm run/alpha")
    pid = recorder.process.pid
    wait_until(lambda: bytes_read(pid) > 300 << 20, "one debug file has been checksummed")
    wait_until(lambda: not held_files(pid, lab.folder), "alpha has been named")
    assert bytes_read(pid) < 512 << 20
    assert finish(lab, recorder).weight("main", "alpha") == 0
