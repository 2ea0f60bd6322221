"""Real waiting that looks idle, and idle threads that look stuck."""

from pathlib import Path

import pytest

from support import about, require
from support.answers import (
    assert_shown,
    blocked_sites,
    hold,
    object_names,
    real_waits,
    share_of,
    site_of,
    to_its_end,
    top_wait,
    total_us,
    under_way,
)
from support.servers import Backend, Nginx


def test_an_exhausted_pool_is_not_idle_but_its_workers_queue_is(lab, program):
    profile = to_its_end(lab, hold(lab, *program("sharing.cc"), "pool"))
    starved = [site for site in real_waits(profile) if "hazel" in site["stack"]]
    assert total_us(starved) == about(lab.measured("hazel"))
    assert top_wait(profile) == starved[0]
    assert share_of(starved[0], "larch") >= 0.8
    unemployed = [site for site in real_waits(profile) if "cedar" in site["stack"]]
    assert total_us(unemployed) <= 0.05 * lab.measured("cedar")
    assert site_of(profile, "cedar")["why"]
    assert_shown(profile, "hazel", "larch")


def test_io_uring_waits_for_the_disk(lab, program):
    switch = Path("/proc/sys/kernel/io_uring_disabled")
    require(not switch.exists() or switch.read_text() != "2\n", "io_uring")
    profile = to_its_end(lab, hold(lab, *program("io.c"), "uring"))
    sites = [site for site in blocked_sites(profile) if "cedar" in site["stack"]]
    assert total_us(site for site in sites if site["idle"]) <= 0.05 * total_us(sites)
    assert top_wait(profile) == sites[0]
    assert sites[0]["reason"] == "disk"
    assert_shown(profile, "cedar")


def test_node_is_blocked_by_a_child_and_idle_in_between(lab, program):
    profile = to_its_end(lab, hold(lab, *program("loop.cjs"), "exec"))
    own = [site for site in real_waits(profile) if site["thread"] not in ("sh", "sleep")]
    assert total_us(own) == about(lab.measured("blocked"), share=0.25)
    assert own[0]["causes"][0]["thread"] == "sleep"
    assert_shown(profile, "execSync", "exec (loop.cjs)")


@pytest.mark.parametrize(
    ("source", "scenario"),
    [("workers.rs", "own_channels"), ("workers.rs", "one_channel"), ("scripts.py", "spare")],
)
def test_spare_workers_do_not_hide_a_slow_backend(lab, program, source, scenario):
    with Backend(0.1) as backend:
        profile = under_way(lab, hold(lab, *program(source), scenario, backend.port))
    assert object_names(top_wait(profile)) == [backend.address]
    assert profile.summary["idle_ns"] >= 0.95 * 6 * profile.summary["duration_ns"]
    assert profile.summary["stuck"] == []
    assert_shown(profile, backend.address)


def test_nginx_without_clients_is_idle(lab):
    with Backend(0) as backend, Nginx(lab, backend) as server:
        profile = lab.record("-d", 0.5, "--tree", "-p", server.pid).wait()
    assert len(profile.pids) == 2
    assert total_us(real_waits(profile)) <= 10_000
    assert profile.summary["idle_ns"] >= 0.9 * 2 * profile.summary["duration_ns"]
    assert backend.address not in profile.stderr
