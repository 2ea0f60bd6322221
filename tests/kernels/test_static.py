"""The file that `make static` builds, in a root that has no libraries."""

from guest import scenario
from machines import X86
from tolerance import assert_slept


@scenario(
    X86[:1],
    r"""
    bare=/tmp/bare
    mkdir -p $bare/proc $bare/sys $bare/tmp $bare/etc $bare/out
    cp /static/offcpu /bin/busybox $bare
    mount -t proc proc $bare/proc
    mount -t sysfs sysfs $bare/sys
    echo 'passwd: sss systemd files' >$bare/etc/nsswitch.conf
    echo 'service:x:1000:1000::/:/busybox' >$bare/etc/passwd
    echo 'logs:x:4:other,service' >$bare/etc/group

    printf '%s\n' 'cd /out' 'exec /offcpu "$@"' >$bare/start
    via="chroot $bare /busybox sh"
    offcpu=/start
    export DEBUGINFOD_URLS=file:///nowhere
    attach "states shift 5"
    $via $offcpu --user service -o user.json -- /busybox id -G >groups 2>user.log
    cp $bare/out/profile.* .
    umount $bare/proc $bare/sys
    """,
)
def test_static_build_needs_no_libraries(run):
    assert_slept(run, "_start", "shift", "rest")
    assert run.profile.weight("_start", "compute", "burn_ms", "[running]") >= 0.5 * 5 * 60_000
    run.profile.assert_adds_up()
    assert sorted(run.text("groups").split()) == ["1000", "4"]
    assert "this static build leaves out debuginfod" in run.text("offcpu.log")
    assert "Capstone" not in run.text("offcpu.log") + run.text("user.log")
