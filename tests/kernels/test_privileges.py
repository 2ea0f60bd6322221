"""File capabilities in place of root."""

from guest import scenario
from machines import X86
from tolerance import assert_slept


@scenario(
    X86,
    r"""
    cp /bin/offcpu /tmp/offcpu
    offcpu=/tmp/offcpu
    as_user $offcpu check >advice 2>&1 && exit 1
    /usr/bin/setcap "$(tr -d '\\\n' <advice | grep -o 'cap_[a-z_,]*+ep')" $offcpu

    as_user $offcpu -o refused.json -- true 2>refusal || note refused $?
    sysctl "$(tr '\n' ' ' <refusal | grep -o 'kernel.perf_event_paranoid=[0-9]')"

    via=as_user
    attach "states shift 5"
    note owner "$(stat -c %u profile.json)"
    """,
)
def test_following_the_advice_is_enough(run):
    assert run.measured("refused") == 125
    assert "kernel.perf_event_paranoid=2" in run.text("refusal")
    assert run.measured("owner") == 1000
    assert run.profile.summary["resume_hook"] == run.kernel.resume_hook
    assert_slept(run, "_start", "shift", "rest")
    assert run.profile.weight("_start", "compute", "burn_ms", "[running]") >= 0.5 * 5 * 60_000
    run.profile.assert_adds_up()
