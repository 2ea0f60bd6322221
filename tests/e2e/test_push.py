"""--push, against a store on loopback."""

import os
import signal
import socket
import ssl
import time
from collections import Counter
from pathlib import Path

import pytest

from support import require_commands, wait_until
from support.profile import parse_folded
from support.store import HANG, Store

SECRET = "hunter2-7f3a"
OTEL = "OTEL_EXPORTER_OTLP_"
PROTOCOLS = pytest.mark.parametrize("path", ["", "/ingest"], ids=["otlp", "ingest"])


def environment(lab, **settings):
    kept = {key: value for key, value in lab.env.items() if not key.startswith("OTEL_")}
    return kept | {"no_proxy": "127.0.0.1"} | {OTEL + key: str(v) for key, v in settings.items()}


@pytest.fixture(scope="module")
def run(shared_lab):
    """One run of a command with a secret argument, pushed as it was recorded."""
    lab = shared_lab
    with Store() as store:
        options = ["-o", "run.data", "-e", "cpu-clock,page-faults", "--label", "env=prod"]
        command = ["sh", "-c", "sleep 0.2; true", SECRET]
        env = environment(lab, HEADERS="X-Token=in-the-environment")
        lab.offcpu(*options, "--push", store.url, "--", *command, env=env)
    lab.store = store
    return lab


def push(lab, url, *options, status=0, **settings):
    env = environment(lab, **settings)
    return lab.offcpu("report", "run.data", "--push", url, *options, env=env, status=status).stderr


def total(profile, kind, frame=None):
    return sum(value for stack, _, value in profile.types[kind] if not frame or frame in stack)


def by_state(rows):
    sums = Counter()
    for state, weight in rows:
        sums[state] += weight
    return sums


def test_a_run_is_labelled_and_has_no_arguments(run):
    (profile,) = run.store.profiles()
    assert profile.labels["service.name"] == "sh"
    assert profile.labels["host.name"] == socket.gethostname()
    assert f"0::{profile.labels['cgroup']}\n" in Path("/proc/self/cgroup").read_text()
    assert profile.labels["env"] == "prod"
    assert abs(profile.began_ns - time.time_ns()) < 600e9 and profile.duration_ns >= 0.2e9
    assert total(profile, "wall") == total(profile, "cpu") + total(profile, "off_cpu")
    assert total(profile, "off_cpu", "sleep") >= 0.19e9
    assert SECRET.encode() not in profile.raw and b"sleep 0.2" not in profile.raw
    assert run.store.accepted[0].headers["X-Token"] == "in-the-environment"


@PROTOCOLS
def test_report_takes_odd_labels_and_events(run, path):
    labels = ["service=shop", "9 odd-key=a,b={c}&d", "env=test", *(f"k{n}=v" for n in range(25))]
    with Store() as store:
        options = ["--weight", "page-faults", *(f"--label={label}" for label in labels)]
        assert "at most 24 labels" in push(run, store.url + path, *options)
    (profile,) = store.profiles()
    assert profile.labels["service.name"] == "shop" and profile.labels["env"] == "test"
    assert profile.labels["x9_odd_key"] == ("a_b__c_&d" if path else "a,b={c}&d")
    assert "wall" in profile.types and total(profile, "page_faults") > 0
    assert SECRET.encode() not in profile.raw
    assert not list(run.folder.glob("offcpu.*"))


@PROTOCOLS
def test_folding_loses_no_time(lab, path):
    lab.run(lab.build / "tests/bench/synthesize", 20_000, "run.data")
    with Store() as store:
        push(lab, store.url + path, "-o", "run.folded")
    (profile,) = store.profiles()
    whole = parse_folded((lab.folder / "run.folded").read_text())
    assert len(whole) > 16_000
    assert total(profile, "wall") == 20_000 * 2_000_000 and total(profile, "waits") == 20_000
    assert 0 < total(profile, "wall", "[folded]") < total(profile, "wall")
    pushed = by_state(((s[-1], tags["state"]), ns) for s, tags, ns in profile.types["wall"])
    true = by_state(((s[0], s[-1].strip("[]")), us * 1000) for s, us in whole)
    assert pushed == pytest.approx(true, rel=1e-3)


def test_retries_when_it_is_told_to(run):
    answers, times = [(429, {"Retry-After": 1}, b""), (503, {}, b""), None], []

    def answer(_):
        times.append(time.monotonic())
        return answers.pop(0)

    with Store(answer) as store:
        assert "pushed 1 profile" in push(run, store.url)
    assert times[1] - times[0] >= 1
    assert len(store.requests) == 3 and len({request.body for request in store.requests}) == 1


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((400, {}, b"\x08\x03\x12\x07too old"), "HTTP 400: too old"),
        ((200, {}, b"\x0a\x08\x08\x01\x12\x04full"), "rejected: full"),
        ((400, {}, f"bad token {SECRET}".encode()), "HTTP 400"),
        ((307, {"Location": "/elsewhere"}, b""), "HTTP 307"),
        ((401, {}, SECRET.encode()), "HTTP 401; give credentials in --push-headers"),
        ((200, {"Content-Type": "text/html; charset=utf-8"}, b"<p>Log in"), "200 with a web page"),
    ],
)
def test_a_refusal_is_reported_and_not_retried(run, answer, said):
    with Store(lambda _: answer) as store:
        stderr = push(run, store.url, "-v", status=125, HEADERS=f"Authorization=Bearer%20{SECRET}")
    assert len(store.requests) == 1 and "dropped 1" in stderr and said in stderr
    assert SECRET not in stderr[stderr.index("offcpu: error") :]


def test_tls_is_verified_and_private_files_are_read(run):
    require_commands("openssl")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    run.run("openssl", *request.split(), *names.split())
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=run.folder / "cert.pem")
    tls.load_cert_chain(run.folder / "cert.pem", run.folder / "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    (run.folder / "headers").write_text("# ours\nAuthorization: Basic YTpi\r\n")
    (run.folder / "headers").chmod(0o600)
    ours = {"CLIENT_CERTIFICATE": "cert.pem", "CLIENT_KEY": "key.pem"}
    with Store(tls=tls) as store:
        assert f"{OTEL}CERTIFICATE" in push(run, store.url, status=125, **ours)
        assert not store.requests
        ours |= {"PROFILES_CERTIFICATE": "cert.pem", "HEADERS": "authorization=old, X-Org=a%2Cb"}
        push(run, store.url, "--push-headers", "headers", **ours)
    (request,) = store.accepted
    assert request.headers.get_all("Authorization") == ["Basic YTpi"]
    assert request.headers["X-Org"] == "a,b"


@pytest.mark.parametrize(
    ("url", "settings", "said"),
    [
        (f"http://me:{SECRET}@HOST/", {}, "--push-headers"),
        (f"me:{SECRET}@HOST", {}, "must start with http"),
        ("http://HOST", {"HEADERS": f"a=b,{SECRET}"}, "item 2"),
        ("http://HOST", {"HEADERS": f"a=b%0d%0aX:{SECRET}"}, "item 1"),
        ("http://HOST/a b", {}, "white space"),
        ("http://HOST99999", {}, "port is not a number from 1 to 65535"),
        (f"http://HOST{SECRET}", {}, "port is not a number"),
        ("http://[HOST", {}, "malformed"),
        ("http://HOST", {"CLIENT_KEY": SECRET}, "cannot read"),
    ],
)
def test_bad_settings_are_refused_without_being_shown(run, url, settings, said):
    with Store() as store:
        url = url.replace("HOST", f"127.0.0.1:{store.server_port}")
        stderr = push(run, url, status=125, **settings)
    assert said in stderr and SECRET not in stderr and not store.requests


def test_a_bad_port_is_refused_before_the_command_runs(lab):
    options = ("--push", "http://127.0.0.1:0", "--", "touch", "ran")
    assert "port is not" in lab.offcpu(*options, env=environment(lab), status=125).stderr
    assert not list(lab.folder.iterdir())


def test_a_headers_file_may_start_with_a_bom(run):
    (run.folder / "marked").write_text("X-Org: shop\r\n", encoding="utf-8-sig")
    with Store() as store:
        push(run, store.url, "--push-headers", "marked")
    assert store.accepted[0].headers["X-Org"] == "shop"


def test_a_pasted_url_works(run):
    with Store() as store:
        push(run, store.url.replace("http", "HTTP") + " ")
    assert store.requests


def test_report_gives_up_on_a_store_that_hangs(run):
    with Store(lambda _: HANG) as store:
        assert "dropped 1" in push(run, store.url, status=125, TIMEOUT=200)


def test_a_store_that_hangs_costs_no_period(lab):
    lab.env = environment(lab)
    with Store(lambda _: HANG) as store:
        target = lab.spawn("sleep", "60")
        recorder = lab.record("-p", target.pid, "--every", "100ms", "--push", store.url)
        wait_until(lambda: len(list(lab.folder.glob("*.folded"))) >= 4, "periods are written")
        pid = recorder.process.pid
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        status = Path(f"/proc/{child}/status").read_text()
        assert "Uid:\t65534\t65534\t65534" in status and f"CapPrm:\t{0:016}" in status
        assert "libcurl" not in Path(f"/proc/{pid}/maps").read_text()
        # The second signal ends the wait for the store.
        while recorder.process.poll() is None:
            os.killpg(pid, signal.SIGINT)
            time.sleep(0.1)
        recorder.wait()
    periods = len(list(lab.folder.glob("*.folded")))
    assert f"dropped {periods}: it did not answer" in recorder.stderr
    assert not Path(f"/proc/{child}").exists()
