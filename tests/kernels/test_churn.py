"""Births and execs that overlap. Linux 7.3 skips a hook while another run of it is preempted."""

from guest import scenario
from machines import X86

PARENTS = 8


@scenario(X86, 'attach "churn threads 250"')
def test_no_thread_is_missed(run):
    assert len({thread["tid"] for thread in run.profile.threads}) == 1 + PARENTS + PARENTS * 250


@scenario(X86, 'attach "churn execs 30"')
def test_no_exec_is_missed(run):
    profile = run.profile
    assert len(profile.pids) == 1 + PARENTS * 30
    execed = {thread["pid"] for thread in profile.threads if thread["comm"] == "heir"}
    assert len(execed) == PARENTS * 30
    # A child whose exec goes unseen gets the new name too, but for its whole life.
    assert profile.weight("become_heir", "doze_ms") >= PARENTS * 30 * 500
    assert profile.weight("heir", "become_heir", "doze_ms") == 0
    profile.assert_adds_up()
