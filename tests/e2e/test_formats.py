"""The formats that other tools read, each given to its real reader."""

import json
import platform
import re
import shutil
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import STATES, about, require, require_commands
from support.lab import Recorder

ROOT = Path(__file__).resolve().parents[2]
FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
PPROF, SPEEDSCOPE, TRACE = "out.pb.gz", "out.speedscope.json", "out.trace.json"
HOSTILE = {"a;b;c", "</script><b>", '"q\\" & ]]>', "worker 3", "naïve", "[unnamed]"}
ON_ANOTHER_HOST = ("unshare", "--uts", "sh", "-c", 'hostname elsewhere && exec "$@"', "sh")


def load(lab, name):
    return json.loads((lab.folder / name).read_bytes().decode())


def pprof(lab, *options):
    require_commands("go")
    env = {**lab.env, "GOCACHE": str(lab.build / "tests/go-cache")}
    return lab.run("go", "tool", "pprof", *options, PPROF, env=env).stdout


def pprof_top(lab, *options):
    """The cumulative weight of each function, with times in microseconds."""
    top = pprof(lab, "-top", "-unit=us", "-nodefraction=0", *options)
    rows = re.findall(r"([\d.]+)\w* +\S+%  ([^ %][^%\n]*)$", top, re.M)
    return Counter({name: float(weight) for weight, name in rows})


def pprof_tags(lab):
    blocks = (block.strip().split("\n") for block in pprof(lab, "-tags").strip().split("\n\n"))
    return {head.split(":")[0]: {row.split("): ", 1)[1] for row in rows} for head, *rows in blocks}


def speedscope(lab, action, name):
    require_commands("node")
    require((ROOT / "node_modules/speedscope").exists(), "speedscope: run `npm ci`")
    env = {**lab.env, "CHROMIUM": shutil.which("chromium") or ""}
    return lab.run("node", ROOT / "tests/e2e/support/speedscope.js", action, name, env=env).stdout


def open_in_speedscope(lab, name):
    require_commands("chromium")
    page = json.loads(speedscope(lab, "open", name))
    assert page["complaints"] == []
    return page


def speedscope_stacks(document, index):
    names = [frame["name"] for frame in document["shared"]["frames"]]
    profile = document["profiles"][index]
    assert sum(profile["weights"]) == profile["endValue"]
    stacks = ([names[frame] for frame in stack] for stack in profile["samples"])
    return list(zip(stacks, profile["weights"], strict=True))


class Trace:
    """Insists on what Perfetto needs: one name for each track, and slices that do not overlap."""

    def __init__(self, lab):
        self.events = load(lab, TRACE)["traceEvents"]
        assert all({"name", "pid", "tid"} <= event.keys() for event in self.events)
        named = [event for event in self.events if event["name"] == "thread_name"]
        self.threads = {event["tid"]: event["args"]["name"] for event in named}
        assert len(self.threads) == len(named)
        # The other tracks are those of interrupts and outside wakers.
        self.profiled = {e["tid"]: e["args"]["name"] for e in named if "real_tid" in e["args"]}
        self.slices = [e for e in self.events if e["ph"] == "X" and e["cat"] != "wakeup"]
        tracks = defaultdict(list)
        for event in self.slices:
            assert event["cat"] in STATES
            tracks[event["tid"]].append((round(event["ts"] * 1000), round(event["dur"] * 1000)))
        assert tracks.keys() <= self.threads.keys()
        for track in tracks.values():
            for (start, length), (following, _) in pairwise(sorted(track)):
                assert start + length <= following

    def waiting_us(self, frame):
        waits = (event for event in self.slices if event["cat"] in ("sleeping", "runnable"))
        return sum(event["dur"] for event in waits if frame in event["args"]["stack"])


def test_pprof_sample_types_agree_with_folded_stacks(lab):
    profile = lab.attach("states shift 5", "-o", PPROF)
    wall, running = profile.whole_weight("shift"), profile.weight("shift", "[running]")
    assert running > 0
    assert pprof_top(lab)["shift"] == pytest.approx(wall, abs=50)
    assert pprof_top(lab, "-sample_index=on_cpu")["shift"] == pytest.approx(running, abs=50)
    assert pprof_top(lab, "-tagfocus=state=running")["shift"] == pytest.approx(running, abs=50)
    assert pprof_top(lab, "-sample_index=off_cpu")["shift"] == pytest.approx(wall - running, abs=50)
    assert pprof_top(lab, "-sample_index=waits", "-tagfocus=state=sleeping")["rest"] == 5


def test_pprof_labels(lab):
    labels = ("--label", "zone=north", "--label", "tier=web")
    profile = lab.attach("threads masquerade", "-o", "run.data", *labels)
    lab.offcpu("report", "run.data", "--label", 'tier=a "b"', "-o", PPROF)
    tags = pprof_tags(lab)
    assert tags["thread"] >= HOSTILE
    assert {"sleeping"} <= tags["state"] <= set(STATES)
    assert tags["host"] == {profile.summary["host"]}
    assert tags["pid"] == {str(pid) for pid in profile.pids}
    assert (tags["zone"], tags["tier"]) == ({"north"}, {'a "b"'})


def test_pprof_needs_no_binary_for_build_ids_and_inlined_lines(lab):
    flags = ("-O2", "-g", "-fno-optimize-sibling-calls", "-Wl,--build-id=0x0123456789abcdef")
    lab.run("clang", *flags, ROOT / "tests/programs/names/inlined.c", "-o", "app")
    lab.offcpu("-o", PPROF, "--", "./app")
    (lab.folder / "app").unlink()
    raw = pprof(lab, "-raw")
    assert re.search(r"^Mappings\n1: \S+ \S+/app 0123456789abcdef \[FN\]", raw, re.M)
    line = r"\S+:[1-9].*\n +"
    assert re.search(rf"M=1 inner_nap {line}outer_nap {line}hidden \S+inlined\.c:10\b", raw)


def test_weights_and_notes_reach_every_format(lab):
    lab.attach("states shift 5", "-e", "cpu-clock,page-faults", "-o", "run.data")
    outputs = ("-o", PPROF, "-o", SPEEDSCOPE, "-o", TRACE)
    lab.offcpu("report", "run.data", "--weight=waits", "--state=sleeping", *outputs)
    note = "The filters leave"
    assert note in pprof(lab, "-comments")
    assert any(event["name"].startswith(note) for event in Trace(lab).events)
    document = load(lab, SPEEDSCOPE)
    assert note in document["name"]
    assert document["profiles"][0]["unit"] == "none"
    assert sum(count for stack, count in speedscope_stacks(document, 0) if "rest" in stack) == 5
    lab.offcpu("report", "run.data", "--weight=page-faults", "-o", PPROF)
    assert "waits/count page-faults/count" in pprof(lab, "-raw")


def test_an_empty_view_is_still_valid(lab):
    lab.offcpu("--thread=nobody", "-o", PPROF, "-o", SPEEDSCOPE, "-o", TRACE, "--", "true")
    assert "No thread matches" in pprof(lab, "-raw")
    speedscope(lab, "validate", SPEEDSCOPE)
    assert Trace(lab).slices == []


def test_speedscope_opens_a_profile_for_each_thread_name(lab):
    profile = lab.attach("threads masquerade", "-o", SPEEDSCOPE)
    speedscope(lab, "validate", SPEEDSCOPE)
    document = load(lab, SPEEDSCOPE)
    together = speedscope_stacks(document, 0)
    assert sum(ns for _, ns in together) / 1000 == pytest.approx(profile.weight(), abs=50)
    assert {stack[-1] for stack, _ in together} <= {f"[{state}]" for state in STATES}
    singly = [
        ([thread["name"], *stack], ns)
        for index, thread in enumerate(document["profiles"][1:], 1)
        for stack, ns in speedscope_stacks(document, index)
    ]
    assert sorted(singly) == sorted(together)

    page = open_in_speedscope(lab, SPEEDSCOPE)
    assert set(page["profiles"]) >= HOSTILE | {"all threads"}
    (total,) = (row[0] for row in page["rows"] if row[-1] == "impostor")
    assert float(re.match(r"([\d.]+)s", total)[1]) * 1e6 == about(lab.measured("impostor"))


def test_trace_has_a_track_for_each_thread(lab):
    profile = lab.attach("threads masquerade", "-o", TRACE)
    trace = Trace(lab)
    assert trace.profiled == {each["tid"]: each["comm"] or "[unnamed]" for each in profile.threads}
    assert trace.waiting_us("impostor") == about(lab.measured("impostor"))
    tracks = open_in_speedscope(lab, TRACE)["profiles"]
    assert [name for name in HOSTILE if not any(name in track for track in tracks)] == []


def test_trace_keeps_the_real_length_of_a_sampled_wait(lab):
    lab.attach("waits flicker 300", "--threshold=5ms", "-o", TRACE)
    sampled = [event for event in Trace(lab).slices if event["args"].get("sampled")]
    assert sampled
    assert all(event["dur"] < 5000 for event in sampled)
    stood_for_us = sum(event["args"]["stands_for_ns"] for event in sampled) / 1000
    assert stood_for_us > 2 * sum(event["dur"] for event in sampled)


def test_a_track_lasts_through_an_exec(lab):
    lab.offcpu("-o", TRACE, "--", "sh", "-c", "exec sleep 0.05")
    assert list(Trace(lab).profiled.values()) == ["sleep"]


def test_hosts_and_simultaneous_recordings_stay_apart(lab):
    require_commands("unshare", "hostname")
    target = lab.start("threads masquerade")
    vias = {"first.data": (), "second.data": (), "there.data": ON_ANOTHER_HOST}
    recorders = []
    for name, via in vias.items():
        log = lab.folder / f"{name}.log"
        with log.open("wb") as stderr:
            process = lab.spawn(*via, lab.binary, "-p", target.pid, "-o", name, stderr=stderr)
        recorders.append(Recorder(process, log))
    target.finish()
    for recorder in recorders:
        recorder.wait()
    lab.offcpu("report", *vias, "-o", TRACE, "-o", PPROF)
    here, trace = platform.node(), Trace(lab)
    assert trace.waiting_us("impostor") == about(3 * lab.measured("impostor"))
    processes = {e["pid"]: e["args"]["name"] for e in trace.events if e["name"] == "process_name"}
    profiled = Counter(name for name in processes.values() if name != "[wakers]")
    command = " ".join(map(str, lab.command("threads masquerade")))
    assert profiled == {f"{command} on {here}": 2, f"{command} on elsewhere": 1}
    assert pprof_tags(lab)["host"] == {here, "elsewhere"}


def test_flamegraph_pl_reads_folded_stacks_unchanged(lab):
    require(FLAMEGRAPH.exists(), "flamegraph.pl, from libdevel-nytprof-perl")
    profile = lab.attach("threads masquerade")
    drawn = lab.run("perl", FLAMEGRAPH, "profile.folded")
    assert drawn.stderr == ""
    titles = [title.text for title in ElementTree.fromstring(drawn.stdout).findall(".//{*}title")]
    weights = Counter()
    for title in titles:
        name, weight = re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title).groups()
        weights[name] += int(weight.replace(",", ""))
    assert weights["all"] == profile.weight()
    for name in ("impostor", "worker 3", "a:b:c"):
        assert weights[name] == profile.whole_weight(name) > 0
