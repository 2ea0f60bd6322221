"""What can be expected of a guest, whose CPUs the host may take away at any moment."""

import re

from support import about

NANOSLEEP = re.compile(r"^(do|hrtimer)_nanosleep_\[k\]$")


def roughly(amount_us):
    return about(amount_us, share=0.25, slack=40_000)


def assert_slept(run, *frames, name=None):
    """The workload timed a doze under the last frame, and the profile has it with both stacks."""
    name = name or frames[-1]
    assert run.profile.weight(*frames, NANOSLEEP) == roughly(run.measured(name)), name


def assert_rooted(profile, *frames):
    """Nearly all the time under these frames has a whole stack."""
    assert profile.weight("[truncated]", *frames) <= 0.02 * profile.weight(*frames)
