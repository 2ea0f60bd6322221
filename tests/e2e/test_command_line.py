"""Names and options as people type them: each gives what was meant, or says how to ask for it."""

import json
import re
from pathlib import Path

import pytest

RECORDING = Path(__file__).resolve().parent.parent / "data/version-1.data"
KEY_OF = {"trace": "traceEvents", "speedscope": "profiles", "json": "threads"}


def format_of(text):
    (name,) = (name for name, key in KEY_OF.items() if key in json.loads(text))
    return name


@pytest.mark.parametrize(
    ("name", "options", "expected", "suggested"),
    [
        ("x.TRACE.json", "", "trace", None),
        ("X.Speedscope.JSON", "", "speedscope", None),
        ("X.JSON", "", "json", None),
        ("strace.json", "", "json", None),
        ("trace/x.json", "", "json", None),
        ("trace.json", "", "json", ".trace.json"),
        ("x-Trace.json", "", "json", ".trace.json"),
        ("x.trace.2.json", "", "json", ".trace.json"),
        ("x_speedscope.json", "", "json", ".speedscope.json"),
        ("trace.json", "--format trace", "trace", None),
        ("trace.json", "--format json", "json", None),
        ("x.out", "--format .TRACE.json", "trace", None),
        ("x.SVG", "--format json", "json", None),
    ],
)
def test_ending_picks_the_format(lab, name, options, expected, suggested):
    (lab.folder / name).parent.mkdir(exist_ok=True)
    done = lab.offcpu("report", RECORDING, "-o", name, *options.split())
    assert format_of((lab.folder / name).read_text()) == expected
    assert re.findall(r"end the name in (\S+)\.", done.stderr) == ([suggested] if suggested else [])


def test_format_for_stdout_leaves_a_json_file_alone(lab):
    done = lab.offcpu("report", RECORDING, "-o", "x.json", "-o", "-", "--format", "trace")
    assert format_of(done.stdout) == "trace"
    assert format_of((lab.folder / "x.json").read_text()) == "json"


def test_format_that_contradicts_the_ending(lab):
    done = lab.offcpu("report", RECORDING, "-o", "x.svg", "--format", "trace", status=125)
    assert "no output to apply to" in done.stderr


def test_stamp_goes_before_an_ending_in_capitals(lab):
    lab.offcpu("--every", "1m", "-o", "x.TRACE.json", "--", "true")
    (written,) = lab.folder.glob("x-*Z.TRACE.json")
    assert format_of(written.read_text()) == "trace"


@pytest.mark.parametrize(
    ("arguments", "status", "hint"),
    [
        ("record -p {pid}", 127, "leave out 'record'"),
        ("-p {pid} record", 125, "leave out 'record'"),
        ("-p {pid} {pid}", 125, "-p 1,2"),
        ("-t {pid}, {pid}", 125, "-p 1,2"),
        ("-d 1 {pid}", 127, "put -p before"),
        ("-v report x.data", 127, "go first"),
        ("x.data", 127, "offcpu report FILE"),
        ("help", 127, "--help"),
        ("-pid {pid}", 125, "two dashes: --pid"),
        ("report x.data -state=off", 125, "two dashes: --state"),
    ],
)
def test_slip_gets_a_hint(lab, arguments, status, hint):
    pid = lab.spawn("sleep", "60").pid
    assert hint in lab.offcpu(*arguments.format(pid=pid).split(), status=status).stderr


def test_a_real_command_named_record_runs(lab):
    program = lab.folder / "record"
    program.write_text('#!/bin/sh\necho "$@"\nexit 127\n')
    program.chmod(0o755)
    lab.env["PATH"] = f"{lab.folder}:{lab.env['PATH']}"
    done = lab.offcpu("record", "-p", "7", status=127)
    assert done.stdout == "-p 7\n"
    assert "leave out" not in done.stderr
