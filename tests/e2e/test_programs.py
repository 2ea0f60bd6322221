"""Programs that were not written for the tests: the demo, and stock servers and runtimes."""

import re

import pytest

from support.real import PROGRAMS, rooted_share
from support.servers import Redis


def test_demo_shows_its_lock_and_its_disk(lab):
    profile = lab.record("--", lab.build / "tests/demo/ledger", lab.folder).wait()
    teller = ("teller", "serve_customers", "post_entry")
    assert profile.weight(*teller, "lock_ledger", re.compile("futex"), "[sleeping]") > 0
    assert profile.weight(*teller, "sync_journal", "fdatasync", "[uninterruptible]") > 0


def test_redis_waits_for_fdatasync_in_its_event_loop(lab):
    server = Redis(lab, "--appendonly", "yes", "--appendfsync", "always")
    recorder = lab.record("-p", server.pid)
    lab.run(*server.benchmark("-t", "set", "-n", 3000, "-c", 10))
    profile = recorder.stop()

    in_sync = profile.weight("fdatasync", "[uninterruptible]")
    assert in_sync > 0
    path = ("redis-server", "main", "aeMain", "flushAppendOnlyFile", "fdatasync")
    assert profile.weight(*path, "[uninterruptible]") >= 0.98 * in_sync
    assert profile.weight("[truncated]") <= 0.02 * profile.weight()
    profile.assert_adds_up()


@pytest.mark.parametrize("name", PROGRAMS)
def test_stacks_reach_the_root(lab, name):
    profile = PROGRAMS[name](lab, seconds=2 if name in ("java", "node") else 1)
    assert profile.weight("[unsampled]") + profile.weight("[lost]") <= 0.2 * profile.weight()
    assert rooted_share(profile) >= 0.98
