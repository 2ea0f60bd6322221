"""Where the names of ELF files come from, and that a wrong or hostile source gives none."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from support import require, require_commands, wait_until

SOURCES = Path(__file__).parents[1] / "programs/names"
INLINED = ("main", "hidden", "outer_nap_[i]", "inner_nap_[i]")
MOST_OF_THE_NAP_US = 80_000


def build(lab, *flags, source="inlined.c", name="app", compiler="clang"):
    require_commands(compiler)
    common = ("-O2", "-g", "-fno-optimize-sibling-calls", "-Wl,--build-id")
    lab.run(compiler, *common, *flags, SOURCES / source, "-o", name)


def split(lab, name="app", link=True):
    lab.run("objcopy", "--only-keep-debug", name, f"{name}.debug")
    lab.run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={name}.debug"] * link, name)


def build_id(lab):
    return re.search(r"Build ID: (\w+)", lab.run("readelf", "-n", "app").stdout)[1]


def profile(lab, *options):
    return lab.record(*options, "--", "./app").wait()


def assert_naps_in(result, *frames):
    assert result.weight(*frames, "[sleeping]") > MOST_OF_THE_NAP_US


def assert_unnamed(result):
    assert_naps_in(result, re.compile(r"^app\+0x"), "nanosleep")
    assert not result.weight(re.compile("hidden|impostor|_nap"))


@pytest.mark.parametrize(("compiler", "flag"), [("clang", "-gdwarf-4"), ("gcc", "-gz=zlib-gnu")])
def test_inlined_frames(lab, compiler, flag):
    build(lab, flag, compiler=compiler)
    assert_naps_in(profile(lab), *INLINED, "nanosleep")


def test_each_frame_has_its_own_line(lab):
    build(lab)
    frames = {}
    for file in ("inlined.c", "nap.h"):
        for number, text in enumerate((SOURCES / file).read_text().splitlines(), 1):
            if mark := re.search(r"line: (\w+)", text):
                frames[mark[1]] = re.compile(rf"^{mark[1]}\b.*{file}:{number}(?!\d)")
    order = ("main", "hidden", "outer_nap", "inner_nap")
    assert_naps_in(profile(lab, "--lines"), *(frames[name] for name in order))


def test_cpp(lab):
    build(lab, source="queue.cc", compiler="g++")
    assert_naps_in(profile(lab), "main", "shop::Queue<int>::pop", "shop::Queue<int>::pause_[i]")


@pytest.mark.parametrize("proof", ["--build-id", "--build-id=none"])
def test_debuglink_must_match(lab, proof):
    build(lab, f"-Wl,{proof}")
    split(lab)
    assert_naps_in(profile(lab), *INLINED)
    build(lab, f"-Wl,{proof}", "-DHIDDEN=impostor", name="other")
    lab.run("objcopy", "--only-keep-debug", "other", "app.debug")
    assert_unnamed(profile(lab))


def test_debuglink_to_a_fifo(lab):
    build(lab)
    split(lab)
    (lab.folder / "app.debug").unlink()
    os.mkfifo(lab.folder / "app.debug")
    assert_unnamed(profile(lab))


def test_split_unit_is_not_opened(lab):
    build(lab, "-gsplit-dwarf", compiler="gcc")
    (unit,) = lab.folder.glob("*.dwo")
    unit.unlink()
    os.mkfifo(unit)
    assert_naps_in(profile(lab), "main", "hidden", "nanosleep")


@pytest.mark.parametrize("link_leaves_root", [False, True])
def test_build_id_inside_the_targets_root(lab, link_leaves_root):
    build(lab, "-static")
    split(lab, link=False)
    digits = build_id(lab)
    place = lab.folder / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    place.parent.mkdir(parents=True)
    place.symlink_to(lab.folder / "app.debug" if link_leaves_root else "/app.debug")
    result = lab.record("--", shutil.which("chroot"), ".", "/app").wait()
    assert (result.weight(*INLINED) > MOST_OF_THE_NAP_US) != link_leaves_root


def test_dwz_alternate_file(lab):
    require_commands("dwz")
    build(lab, compiler="gcc")
    build(lab, "-DHIDDEN=impostor", name="other", compiler="gcc")
    lab.run("dwz", "-m", "shared.debug", "app", "other")
    split(lab)
    assert_naps_in(profile(lab), *INLINED)
    (lab.folder / "shared.debug").unlink()
    os.mkfifo(lab.folder / "shared.debug")
    assert_naps_in(profile(lab), "main", "hidden", "nanosleep")


def test_mini_debug_info(lab):
    require_commands("xz")
    build(lab)
    split(lab, link=False)
    lab.run("objcopy", "--strip-debug", "app.debug", "mini")
    lab.run("xz", "mini")
    lab.run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
    assert_naps_in(profile(lab), "main", "hidden", "nanosleep")


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_no_section_headers(lab, style):
    build(lab, "-rdynamic", f"-Wl,--hash-style={style}")
    with (lab.folder / "app").open("r+b") as file:
        file.seek(0x3C)  # e_shnum and e_shstrndx
        file.write(bytes(4))
    assert_naps_in(profile(lab), "main", re.compile(r"^app\+0x"), "nanosleep")


def use_server(lab, port):
    lab.env = {key: value for key, value in lab.env.items() if not key.lower().endswith("_proxy")}
    lab.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{port}"
    lab.env["DEBUGINFOD_CACHE_PATH"] = str(lab.folder / "cache")


def start_server(lab, folder, port):
    """It listens on every interface, so it gets a network of its own. Returns the way in."""
    script = f"ip link set lo up && exec debuginfod -F -p {port} -d :memory: {folder}"
    server = lab.spawn("unshare", "--net", "sh", "-c", script)
    comm = Path(f"/proc/{server.pid}/comm")
    wait_until(lambda: comm.read_text() == "debuginfod\n", "debuginfod starts")
    return ("nsenter", "--net", "--target", server.pid)


def test_debuginfod(lab):
    require_commands("debuginfod", "debuginfod-find", "ip", "unshare", "nsenter")
    build(lab)
    split(lab, link=False)
    (lab.folder / "served").mkdir()
    (lab.folder / "app.debug").rename(lab.folder / "served/app.debug")
    via = start_server(lab, "served", 8002)
    use_server(lab, 8002)

    def is_served():
        status = lab.spawn(*via, "debuginfod-find", "debuginfo", "./app").wait()
        shutil.rmtree(lab.folder / "cache", ignore_errors=True)
        return status == 0

    wait_until(is_served, "debuginfod has the file")
    assert_naps_in(lab.record("--", "./app", via=via).wait(), *INLINED)


def test_periods_end_on_time_while_the_namer_waits(lab):
    require(shutil.which("debuginfod"), "libdebuginfod")
    build(lab)
    split(lab, link=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_server(lab, silent.getsockname()[1])
        result = lab.record("--every", "300ms", "--", "sh", "-c", "./app; sleep 1").wait()
    assert "debuginfod is too slow" in result.stderr
    periods = [json.loads(path.read_text()) for path in lab.folder.glob("profile-*.json")]
    # A period that waited for the server would last 3 s.
    assert len(periods) >= 3
    assert max(period["duration_ns"] for period in periods) < 1.5e9


def test_a_signal_to_stop_cancels_a_slow_download(lab):
    require(shutil.which("debuginfod"), "libdebuginfod")
    build(lab)
    split(lab, link=False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        use_server(lab, server.getsockname()[1])
        recorder = lab.record("--", "sh", "-c", "./app; exec sleep 30")
        with server.accept()[0] as client, contextlib.suppress(ConnectionError):
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n")
            recorder.process.terminate()
            signalled = time.monotonic()
            while True:
                client.sendall(bytes(10_000))
                time.sleep(0.05)
    result = recorder.wait(status=128 + signal.SIGTERM)
    assert time.monotonic() - signalled < 8
    assert "cancelled a download from debuginfod" in result.stderr
    assert "mount" not in result.stderr
    assert not list(lab.folder.glob("cache/*/*debuginfo*"))


def test_silent_debuginfod_is_given_up_and_asked_again_next_time(lab):
    require(shutil.which("debuginfod"), "libdebuginfod")
    build(lab)
    split(lab, link=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_server(lab, silent.getsockname()[1])
        start = time.monotonic()
        result = profile(lab)
    assert time.monotonic() - start < 10
    assert result.stderr.count("debuginfod is too slow") == 1
    assert_unnamed(result)

    # Giving up must not be cached as "not found".
    served = lab.folder / "served/buildid" / build_id(lab)
    served.mkdir(parents=True)
    (lab.folder / "app.debug").rename(served / "debuginfo")
    handler = partial(SimpleHTTPRequestHandler, directory=lab.folder / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        use_server(lab, server.server_port)
        result = profile(lab)
        server.shutdown()
    assert_naps_in(result, *INLINED)
