"""A Go service whose requests are slow while its threads are idle."""

import gzip
import http.server
import json
import threading
import time

import pytest

from support import about, toolchains
from support.answers import assert_shown, hold, total_us
from support.lab import OWN_ERROR
from support.profile import has_in_order, parse_folded
from support.real import ROOT

PROBLEMS = {"hazel": "mutex", "larch": "channel", "cedar": "database/sql", "rowan": "HTTP reply"}
IDLERS = ("main.birch", "main.maple", "main.aspen", "backgroundRead", "readLoop", "Accept")


class SlowBackend(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        time.sleep(0.1)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class BackendServer(http.server.ThreadingHTTPServer):
    request_queue_size = 64


def record(lab, seconds, *paths):
    (shop,) = toolchains.prepare(lab, "go", ROOT / "tests/programs/corpus/shop")
    with BackendServer(("127.0.0.1", 0), SlowBackend) as backend:
        threading.Thread(target=backend.serve_forever, args=(0.02,), daemon=True).start()
        target = hold(lab, shop, "serve", f"127.0.0.1:{backend.server_port}", prompt=False)
        recorder = lab.record("-p", target.pid, "-o", "shop.data")
        lab.run(shop, "load", seconds, *paths)
        target.finish()
        backend.shutdown()
    return recorder.wait()


@pytest.fixture(scope="module")
def slow(shared_lab):
    return shared_lab, record(shared_lab, 2, "/a", "/b", "/c", "/d")


def real_tasks(summary, frame=""):
    return [
        site
        for site in summary["tasks"]
        if not site["idle"] and site["state"] == "sleeping" and frame in (site["stack"] or "")
    ]


def report(lab, form, *options):
    return lab.offcpu("report", "shop.data", "-o", "-", "--format", form, *options).stdout


def folded_us(lab, *options, under=()):
    stacks = parse_folded(report(lab, "folded", "--tasks", *options))
    return sum(weight for stack, weight in stacks if has_in_order(stack, under))


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_planted_wait_is_on_the_first_screen_with_its_time(slow, name):
    lab, profile = slow
    sites = real_tasks(profile.summary, f"main.{name}")
    assert total_us(sites) == about(lab.measured(name), share=0.3)
    assert 4 <= sites[0]["goroutines"] <= 8
    assert_shown(profile, f"main.{name}", PROBLEMS[name])
    assert len(profile.stderr.splitlines()) <= 46
    assert "of all threads' time) waiting for work" not in " ".join(profile.stderr.split())


def test_idle_goroutines_are_set_apart(slow):
    lab, profile = slow
    handling = total_us(real_tasks(profile.summary, "main.handle"))
    assert handling >= 0.9 * total_us(real_tasks(profile.summary))
    everything, busy = (report(lab, "folded", "--tasks", *more) for more in ((), ("--hide-idle",)))
    assert [name for name in IDLERS if name not in everything] == []
    assert folded_us(lab, "--hide-idle", "--state", "sleeping", under=["main.birch"]) == 0
    assert "main.hazel" in busy


def test_a_service_without_requests_has_no_finding(lab):
    profile = record(lab, 0.7)
    assert profile.summary["tasks_idle_ns"] >= 40 * 0.5e9
    assert [site for site in real_tasks(profile.summary) if "main.serve" not in site["stack"]] == []
    assert "Top goroutine waits" not in profile.stderr


def test_goroutines_add_nothing_to_the_threads(slow):
    lab, profile = slow
    profile.assert_adds_up()
    assert folded_us(lab) == about(profile.summary["tasks_ns"] / 1000, share=0.001)


def test_the_user_overrules_the_verdicts(slow):
    lab, _ = slow
    summary = json.loads(report(lab, "json", "--idle", "main.hazel", "--not-idle", "*.birch"))
    assert real_tasks(summary, "main.hazel") == []
    assert real_tasks(summary, "main.birch")[0]["why"] == "user"


def test_every_format_but_the_trace_shows_them(slow):
    lab, _ = slow
    names = ("t.html", "t.svg", "t.speedscope.json", "t.txt", "t.json", "t.pb.gz")
    lab.offcpu("report", "shop.data", "--tasks", *(f"-o{name}" for name in names))
    for name in names:
        data = (lab.folder / name).read_bytes()
        assert b"main.larch" in (gzip.decompress(data) if name.endswith(".gz") else data), name
    refused = lab.offcpu("report", "shop.data", "--tasks", "-ot.trace.json", status=OWN_ERROR)
    assert "--tasks" in refused.stderr


def test_a_diff_compares_goroutines(slow):
    lab, _ = slow
    options = ("--tasks", "--hide-idle", "--format=json", "-o-")
    diff = json.loads(lab.offcpu("diff", "shop.data", "shop.data", *options).stdout)
    assert diff["total"]["after"] / 1000 == about(folded_us(lab, "--hide-idle"), share=0.001)
    assert diff["grew"] == []


def test_tasks_are_refused_where_there_are_none_or_polls_cannot_tell(lab):
    old = ROOT / "tests/data/version-1.data"
    assert "no goroutines" in lab.offcpu("report", old, "--tasks", status=OWN_ERROR).stderr
    for option in ("--wakers", "--min-wait=1ms", "--max-wait=1s", "--weight=waits"):
        refused = lab.offcpu("report", old, "--tasks", option, status=OWN_ERROR)
        assert f"conflicts with {option.split('=')[0]}" in refused.stderr
    live = lab.offcpu("--tasks", "-oout.folded", "--", "sleep", "0.05", status=OWN_ERROR)
    assert "no goroutines" in live.stderr
    assert "sleep;" in (lab.folder / "out.folded").read_text()
