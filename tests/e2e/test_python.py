"""Python's frames, against the interpreter's own word and programs whose calls are known."""

import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.lab import Target
from support.profile import has_in_order, parse_folded
from support.toolchains import executable

PROGRAMS = Path(__file__).resolve().parents[1] / "programs/python"
SCENES = ("methods", "generator", "coroutine", "callback", "far_lines", "letters", "through_c")
ENDINGS = ("ended", "open")
MAX_FRAMES = 256
QUESTION = "import sysconfig as s; print(*s.get_config_vars('LDVERSION', 'LIBDIR', 'prefix'))"
VERSION, LIBDIR, PREFIX = subprocess.getoutput(f'{executable("python")} -c "{QUESTION}"').split()
MINOR = int(re.match(r"3\.(\d+)", VERSION)[1])
LIBPYTHON = Path(LIBDIR, f"libpython{VERSION}.so.1.0")


def view(lab, *options):
    lab.offcpu("report", "python.data", *options, "-o", "view.folded")
    return parse_folded((lab.folder / "view.folded").read_text())


def parked_stacks(stacks):
    """The stack of each thread's longest read of a pipe."""
    rows = sorted(stacks, key=lambda row: row[1])
    return {stack[0]: stack for stack, _ in rows if any("pipe_read" in name for name in stack)}


def managed(stack):
    return [name for name in stack if name.endswith("_[j]")]


def frame(function):
    """Before 3.11, a name has no class or outer function."""
    return re.compile(rf"(^|\.){re.escape(function)} \(.*\)_\[j\]$")


def embed(lab):
    """A program of another name, which has the interpreter in a shared library."""
    source = "int Py_BytesMain(int, char **); int main(int c, char **v) { Py_BytesMain(c, v); }"
    libraries = "-x", "none", LIBPYTHON, f"-Wl,-rpath,{LIBDIR}"
    lab.run("cc", "-o", "host", "-x", "c", "-", *libraries, feed=source)
    return "env", f"PYTHONHOME={PREFIX}", "./host"


def record_parked(lab, *python):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    target = Target(lab.spawn(*python, PROGRAMS / "parked.py", **pipes))
    recorder = lab.record("-p", target.pid, "-o", "python.data")
    target.release()
    target.await_ready()
    profile = recorder.stop()
    target.finish()
    Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    return SimpleNamespace(
        truth=json.loads((lab.folder / "stacks.json").read_text()),
        stderr=profile.stderr,
        plain=parked_stacks(profile.stacks),
        lines=parked_stacks(view(lab, "--lines")),
        native=parked_stacks(view(lab, "--native")),
    )


def with_lines(truth):
    return [f"{name} ({file}:{line})_[j]" for name, file, line in truth]


# From 3.12, -X perf names the functions a second time, in a perf map.
WAYS = {"plain": True, "shared": LIBPYTHON.exists(), "perf": MINOR >= 12}


@pytest.fixture(scope="module", params=[way for way, is_possible in WAYS.items() if is_possible])
def parked(shared_lab, request):
    if request.param == "shared":
        return record_parked(shared_lab, *embed(shared_lab))
    flags = ["-X", "perf"] if request.param == "perf" else []
    return record_parked(shared_lab, executable("python"), *flags)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("scene", SCENES)
def test_frames_are_pythons_own(parked, scene, ending):
    thread = f"{scene}.{ending}"
    truth = parked.truth[thread]
    assert managed(parked.plain[thread]) == [f"{name} ({file})_[j]" for name, file, _ in truth]
    assert managed(parked.lines[thread]) == with_lines(truth)
    assert "[truncated]" not in parked.plain[thread]


@pytest.mark.parametrize("ending", ENDINGS)
def test_c_frames_keep_their_place(parked, ending):
    calls = [frame("callback"), re.compile("^ffi_call"), re.compile("qsort"), frame("compare")]
    stack = parked.plain[f"callback.{ending}"]
    assert has_in_order(stack, [*calls, frame("park"), re.compile("read$")])


@pytest.mark.parametrize("ending", ENDINGS)
def test_only_native_shows_the_interpreter_between_frames(parked, ending):
    thread = f"through_c.{ending}"
    plain, native = parked.plain[thread], parked.native[thread]
    assert "\n".join(managed(plain)) in "\n".join(plain)
    assert managed(native) == managed(plain)
    places = [i for i, name in enumerate(native) if name.startswith("through_c ")]
    assert all(inner - outer > 2 for outer, inner in zip(places, places[1:], strict=False))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_stack_that_is_too_deep_says_so(parked, ending):
    stack, truth = parked.lines[f"too_deep.{ending}"], parked.truth[f"too_deep.{ending}"]
    kept = len(managed(stack))
    assert MAX_FRAMES / 4 <= kept <= MAX_FRAMES
    assert managed(stack) == with_lines(truth[-kept:])
    assert stack[1] == "[truncated]"


def test_no_advice_where_names_are_whole(parked):
    assert not re.search("-X perf|perf map|generated code|DEBUGINFOD|unknown", parked.stderr)


def launch(lab, program, *options):
    return lab.record(*options, "--", executable("python"), PROGRAMS / program).wait()


@pytest.fixture(scope="module")
def workers(shared_lab):
    profile = launch(shared_lab, "workers.py", "-o", "python.data")
    return SimpleNamespace(stacks=profile.stacks, wakers=view(shared_lab, "--wakers"))


def weight(stacks, *frames):
    return sum(amount for stack, amount in stacks if has_in_order(stack, frames))


def test_forked_workers_run_and_wait_by_name(shared_lab, workers):
    running = weight(workers.stacks, frame("answer"), frame("compute"), "[running]")
    assert running == shared_lab.about_cpu_time(300_000, 0.3)
    calls = map(frame, ("<module>", "spawn_worker", "serve", "await_answer"))
    assert weight(workers.stacks, *calls, "[sleeping]") > 200_000


def test_a_waker_has_names(workers):
    assert weight(workers.wakers, frame("await_answer"), frame("answer")) > 200_000


def test_code_at_a_reused_address_has_its_own_name(lab):
    profile = launch(lab, "reuse.py")
    named = set()
    for stack, _ in profile.stacks:
        if found := re.search(r"door(\d) .*made(\d+)", ";".join(stack)):
            assert int(found[2]) % 3 == int(found[1]), stack
            named.add(found[2])
    assert len(named) >= (170 if MINOR >= 11 else 110)


def test_an_unknown_version_gets_a_note(lab):
    source = """
        #include <unistd.h>
        const unsigned long Py_Version = 0x036300f0;
        char _PyRuntime[4096];
        int PyEval_EvalCode(void) { return usleep(50000); }
        int main(void) { return PyEval_EvalCode(); }
    """
    lab.run("cc", "-rdynamic", "-o", "future", "-x", "c", "-", feed=source)
    profile = lab.record("--", "./future").wait()
    assert "Python 3.99 is unknown" in " ".join(profile.stderr.split())
    assert profile.weight("main", "PyEval_EvalCode", "[sleeping]") >= 45_000
    assert not any(managed(stack) for stack, _ in profile.stacks)


def test_samples_amid_calls_show_only_true_paths(lab):
    """Many fall where the interpreter is half-way into or out of a frame."""
    profile = launch(lab, "calls.py", "-F", 4000)
    path = ["<module>", "repeat", "consume", "produce", "__init__", "add"]
    named_us = 0
    for stack, amount in profile.stacks:
        names = [name.split()[0].split(".")[-1] for name in managed(stack) if "(calls.py)" in name]
        first = path.index(names[0]) if names and "[truncated]" in stack else 0
        assert names in (path[first : first + len(names)], ["<module>", "Item"]), stack
        named_us += amount if "repeat" in names and stack[-1] == "[running]" else 0
    assert named_us == lab.about_cpu_time(400_000, 0.2)


def test_whole_frames_above_a_large_c_frame_are_not_truncated(lab):
    source = "import select\ndef listen():\n select.select([], [], [], 0.3)\nlisten()"
    profile = lab.record("--stack-size", 8192, "--", executable("python"), "-c", source).wait()
    stack, _ = max(profile.stacks, key=lambda row: row[1])
    assert has_in_order(stack, [frame("<module>"), frame("listen"), "[native gap]"])
    assert "[truncated]" not in stack


@pytest.mark.parametrize("way", ["direct", "script", "env"])
def test_a_script_that_is_gone_at_once(lab, way):
    python, script = executable("python"), lab.folder / "brief.py"
    line = f"/usr/bin/env -S {python}" if way == "env" else python
    source = "import os, time\ndef nap():\n time.sleep(0.005)\n os._exit(0)\nnap()"
    script.write_text(f"#!{line} -S\n{source}")
    script.chmod(0o755)
    profile = lab.record("--", *([python, "-S"] if way == "direct" else []), script).wait()
    assert profile.weight(frame("<module>"), frame("nap"), "[sleeping]") >= 4500
