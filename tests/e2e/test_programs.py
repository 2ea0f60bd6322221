"""Programs that were not written for the tests: the demo, and Redis as Debian ships it."""

import re

from support import require_commands, wait_until


def test_demo_shows_its_lock_and_its_disk(lab):
    profile = lab.record("--", lab.build / "tests/demo/ledger", lab.folder).wait()
    teller = ("teller", "serve_customers", "post_entry")
    assert profile.weight(*teller, "lock_ledger", re.compile("futex"), "[sleeping]") > 0
    assert profile.weight(*teller, "sync_journal", "fdatasync", "[uninterruptible]") > 0


def test_redis_waits_for_fdatasync_in_its_event_loop(lab):
    require_commands("redis-server", "redis-benchmark")
    socket = lab.folder / "redis.sock"
    durable = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
    server = lab.spawn("redis-server", "--port", 0, "--unixsocket", socket, *durable)
    wait_until(socket.exists, "Redis listens")
    lab.run("redis-benchmark", "-s", socket, "-t", "set", "-n", 1, "-c", 1, "-q")
    recorder = lab.record("-p", server.pid)
    lab.run("redis-benchmark", "-s", socket, "-t", "set", "-n", 3000, "-c", 10, "-q")
    profile = recorder.stop()

    in_sync = profile.weight("fdatasync", "[uninterruptible]")
    assert in_sync > 0
    path = ("redis-server", "main", "aeMain", "flushAppendOnlyFile", "fdatasync")
    assert profile.weight(*path, "[uninterruptible]") >= 0.98 * in_sync
    assert profile.weight("[truncated]") <= 0.02 * profile.weight()
    profile.assert_adds_up()
