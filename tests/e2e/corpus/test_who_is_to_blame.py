"""Who held the lock, and what was it doing? Deadlocks too."""

from pathlib import Path

import pytest

from support import wait_until
from support.answers import (
    assert_shown,
    for_a_while,
    hold,
    object_names,
    share_of,
    site_of,
    to_its_end,
    top_wait,
    under_way,
)
from support.real import under_load
from support.servers import Backend, Postgres


@pytest.mark.parametrize("holder", ["sleeps", "asks"])
def test_200_threads_queue_behind_one_holder(lab, program, holder):
    with Backend(0.25) as backend:
        port = backend.port if holder == "asks" else 0
        profile = to_its_end(lab, hold(lab, *program("locks.c"), "convoy", port))
    site = top_wait(profile)
    assert "alder" in site["stack"]
    assert object_names(site) == ["danube"]
    assert share_of(site, "birch") >= 0.9
    assert share_of(site, "cedar") <= 0.05
    assert_shown(profile, "alder", "danube", "birch")
    if port:
        assert site["causes"][0]["object"] == backend.address
        assert_shown(profile, backend.address)


def test_a_rust_mutex_is_held_across_a_request(lab, program):
    with Backend(0.1) as backend:
        profile = under_way(lab, hold(lab, *program("workers.rs"), "held", backend.port))
    site = top_wait(profile)
    assert "cedar" in site["stack"]
    assert site["lock"]
    assert "DANUBE" in object_names(site)[0]
    assert share_of(site, "alder") >= 0.8
    assert site["causes"][0]["object"] == backend.address
    assert_shown(profile, "cedar", "DANUBE", "alder", backend.address)


def test_postgres_waits_for_another_backends_commit(lab):
    with Postgres(lab) as server:
        load = server.client("pgbench", "--client=8", "--time=10")
        profile = under_load(lab, 2, load, "--tree", "-p", server.pid)
    site = top_wait(profile)
    assert "XactLockTableWait" in site["stack"]
    assert site["waker"] == "postgres"
    assert "Commit" in site["waker_stack"]
    assert site["causes"][0]["thread"] == "postgres"
    assert site_of(profile, "secure_read")["idle"]
    assert_shown(profile, "XactLockTableWait", "Commit")


def test_postgres_waits_for_a_transaction_that_dawdles(lab):
    update = "UPDATE pgbench_branches SET bbalance = 0;"
    (lab.folder / "slow.sql").write_text(f"BEGIN; {update} SELECT pg_sleep(0.3); COMMIT;")
    (lab.folder / "quick.sql").write_text(f"{update}\n\\sleep 20 ms\n")
    with Postgres(lab, "-c", "synchronous_commit=off") as server:
        bench = server.client("pgbench", "--no-vacuum", "--time=10")
        lab.spawn(*bench, "--file=slow.sql")
        load = [*bench, "--file=quick.sql", "--client=4"]
        profile = under_load(lab, 2, load, "--tree", "-p", server.pid)
    site = top_wait(profile)
    assert "Lock" in site["stack"]
    assert share_of(site, "pg_sleep") >= 0.6
    assert_shown(profile, "pg_sleep")


def test_a_deadlock_of_three_among_eight_bystanders(lab, program):
    target = hold(lab, *program("locks.c"), "ring")
    profile = for_a_while(lab, target, 0.6)
    (cycle,) = profile.summary["deadlocks"]
    assert {link["thread"]: (link["object"], link["holder_tid"]) for link in cycle} == {
        "heron": ("tigris", target.tid("ibis")),
        "ibis": ("volga", target.tid("stork")),
        "stork": ("danube", target.tid("heron")),
    }
    assert all("hazel" in link["stack"] for link in cycle)
    assert_shown(profile, "heron", "ibis", "stork", "danube", "tigris", "volga", "hazel")
    assert profile.stderr.index("hazel") < (profile.stderr + "alder").index("alder")


@pytest.mark.parametrize("call", ["flock", "lockf"])
def test_a_process_outside_the_targets_holds_a_file(lab, program, call):
    holder, waiter = (hold(lab, *program("scripts.py"), "hold", call, "oslo") for _ in range(2))
    holder.release()
    holder.await_ready()
    waiter.release()
    wait_until(lambda: f" {waiter.pid} " in Path("/proc/locks").read_text(), "the second one waits")
    profile = for_a_while(lab, waiter, 0.6)
    site = top_wait(profile)
    assert site["reason"] == "file-lock"
    assert object_names(site) == [f"{lab.folder}/oslo"]
    assert site["holder_tid"] == holder.pid
    assert_shown(profile, "oslo", holder.pid)
