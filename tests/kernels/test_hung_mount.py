"""A target whose program is on a mount that has stopped answering."""

import pytest
from guest import scenario
from machines import X86


@pytest.mark.parametrize("hangs", ["at_start", "at_signal"])
@scenario(
    X86,
    """
    grep -qw fuse /proc/filesystems || insmod /modules/fuse.ko
    mkdir mount
    cp /workloads/states served
    /workloads/mount serve &
    server=$!
    until [ -e mount/states ]; do sleep 0.1; done
    mkfifo go.fifo ready.fifo
    WORKLOAD_HELD=1 sh -c 'read -r _; exec mount/states shift 5' <go.fifo >ready.fifo &
    target=$!
    exec 7>go.fifo 8<ready.fifo
    run_from_mount() { release; await_ready; kill -USR1 $server; }
    centiseconds() { read -r now _ </proc/uptime; echo "${now%.*}${now#*.}"; }

    [ $hangs = at_signal ] || run_from_mount
    record -p $target
    # By then a flush has taken the target's stack, and so read the kernel's symbols.
    sleep 2
    settle
    if [ $hangs = at_signal ]; then
        # offcpu first hears of the program when it is too late to read it.
        kill -STOP $recorder
        run_from_mount
        kill -CONT $recorder
    fi
    start=$(centiseconds)
    kill -INT $recorder
    for _ in $(seq 400); do
        if [ -s profile.folded ] && [ -s profile.json ]; then break; fi
        sleep 0.05
    done
    note written_ms $((10 * ($(centiseconds) - start)))

    # The kernel holds back offcpu's exit for as long as one of its threads is in the mount.
    kill -KILL $server
    finish
    umount -l mount
    rm served
    """,
)
def test_ctrl_c_writes_the_results(run, hangs):
    profile = run.profile
    assert run.measured("unanswered") > 0
    # Short of the 3 s that offcpu waits when nobody has asked it to stop. Emulation adds up to 1 s.
    assert run.measured("written_ms") < 2900
    assert "Look for a mount that does not answer" in profile.stderr
    assert profile.weight("states", "[unread]", "ksys_read_[k]", "[sleeping]") > 0
    profile.assert_adds_up()
