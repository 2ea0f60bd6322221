"""Objects, which are read from each kernel's own structures."""

import pytest
from guest import scenario
from machines import ALL


@pytest.mark.parametrize("hook", ["auto", "none"])
@scenario(
    ALL,
    """
    ip link set lo up
    record --objects --resume-hook $hook -- sh -c '
        /workloads/objects locks
        /workloads/objects sockets
        /workloads/objects files
        /workloads/objects deadlock 300 || true'
    finish
    """,
)
def test_objects(run, hook):
    profile = run.profile
    busy = f"[on 127.0.0.1:{run.measured('busy_port')}]"
    assert profile.weight("take_lock", "[on cache_mutex]") > 0
    assert profile.weight("read_reply", "[on service.sock]") > 0
    for frame in "reply_overdue", "reply_comes":
        assert profile.weight(frame, busy) >= 0.8 * profile.weight(frame, "[sleeping]") > 0
    assert any(frame.endswith("/one.lock]") for stack, _ in profile.stacks for frame in stack)
    assert [len(cycle) for cycle in profile.summary["deadlocks"]] == [3]
