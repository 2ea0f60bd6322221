"""Which peer, file or lock did it wait on?"""

import socket

import pytest

from support import about
from support.answers import (
    assert_shown,
    for_a_while,
    hold,
    object_names,
    real_waits,
    to_its_end,
    top_wait,
    total_us,
    under_way,
)
from support.expect import PATIENCE_S
from support.real import under_load
from support.servers import Backend, Nginx, Redis


def assert_waits_for(profile, address, share):
    """The peer is the first answer, and has at least this share of the recording's time."""
    peer = profile.summary["objects"][0]
    assert peer["name"] == address
    assert peer["total_ns"] >= share * profile.summary["duration_ns"]
    assert object_names(top_wait(profile))[0] == address
    assert_shown(profile, address)


def test_nginx_waits_for_the_slower_of_two_backends(lab):
    with Backend(0.005) as fast, Backend(0.15) as slow, Nginx(lab, fast, slow) as server:
        profile = under_load(lab, 1.2, server.client(1000), "--tree", "-p", server.pid)
    assert_waits_for(profile, slow.address, 0.5)


def test_asyncio_waits_for_the_slowest_of_three_backends(lab, program):
    with Backend(0.005) as fast, Backend(0.15) as slow, Backend(0.02) as middling:
        ports = (fast.port, slow.port, middling.port)
        profile = under_way(lab, hold(lab, *program("scripts.py"), "gather", *ports))
    assert_waits_for(profile, slow.address, 0.5)
    # What is usual for the slow one is not judged by the quick ones.
    stall = next(each for each in profile.summary["stalls"] if each["object"] == slow.address)
    assert stall["usual_ns"] > stall["length_ns"] / 3


@pytest.mark.parametrize("call", ["read", "select", "epoll"])
def test_a_c_client_waits_for_its_backend(lab, program, call):
    with Backend(0.1) as backend:
        profile = to_its_end(lab, hold(lab, *program("io.c"), call, backend.port))
    assert_waits_for(profile, backend.address, 0.5)
    sites = [site for site in real_waits(profile) if "alder" in site["stack"]]
    peers = [each for site in sites for each in site["objects"] if each["name"] == backend.address]
    assert total_us(peers) == about(lab.measured("alder"))
    assert_shown(profile, "alder")


@pytest.mark.parametrize(
    ("source", "scenario"), [("io.c", "select"), ("io.c", "epoll"), ("loop.cjs", "ask")]
)
def test_a_client_never_gets_its_answer(lab, program, source, scenario):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE_S)
        port = listener.getsockname()[1]
        target = hold(lab, *program(source), scenario, port)
        target.release()
        with listener.accept()[0] as connection:
            assert connection.recv(3) == b"GET"
            profile = for_a_while(lab, target, 0.6)
    assert_waits_for(profile, f"127.0.0.1:{port}", 0.8)


def test_one_function_flushes_two_files(lab, program):
    profile = to_its_end(lab, hold(lab, *program("io.c"), "two_files"))
    site = top_wait(profile)
    assert site["reason"] == "disk"
    assert "birch" in site["stack"]
    files_ns = {each["name"]: each["total_ns"] for each in profile.summary["objects"]}
    assert files_ns[f"{lab.folder}/oslo"] > 2 * files_ns[f"{lab.folder}/lima"] > 0
    assert_shown(profile, "oslo", "birch")


def test_redis_waits_for_its_log_to_reach_the_disk(lab):
    with Redis(lab, "--appendonly", "yes", "--appendfsync", "always") as server:
        load = server.benchmark("-l", "-c", 10, "-t", "set")
        profile = under_load(lab, 1.5, load, "-p", server.pid)
    (log,) = lab.folder.rglob("appendonly*.aof")
    site = top_wait(profile)
    assert site["reason"] == "disk"
    assert "fdatasync" in site["stack"]
    assert object_names(site)[0] == str(log)
    assert_shown(profile, "fdatasync", "flushAppendOnlyFile", log.name)


def test_two_locks_are_taken_through_one_function(lab, program):
    profile = to_its_end(lab, hold(lab, *program("sharing.cc"), "two_locks"))
    sites = [site for site in real_waits(profile) if site["lock"] and "elm" in site["stack"]]
    for caller, lock in ("alder", "danube"), ("birch", "tigris"):
        (site,) = (site for site in sites if caller in site["stack"])
        assert object_names(site) == [lock]
        assert total_us([site]) == about(lab.measured(lock))
        assert site["max_ns"] / 1000 == about(lab.measured(f"{lock}_longest"), slack=5000)
        assert_shown(profile, caller, lock)
