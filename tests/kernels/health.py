"""Finds a kernel's complaints in a guest's console, where init prints the whole kernel log."""

import re

REPORT = re.compile(
    r"\b(BUG|WARNING|Oops|KASAN|UBSAN):|kernel BUG at|Kernel panic|Call [Tt]race:|\[ cut here \]"
    r"|(detected|self-detected)( expedited)? stall|(soft|hard) (lockup|LOCKUP)"
    r"|blocked for more than|turning off the locking correctness validator"
)
# The bits of /proc/sys/kernel/tainted that a fault sets.
TAINTS = {4: "a machine check", 5: "a bad page", 7: "an oops", 9: "a warning", 14: "a soft lockup"}


def find_complaint(console):
    """The first report with what follows it, or else a taint, or else None."""
    if report := REPORT.search(console):
        start = console.rfind("\n", 0, report.start()) + 1
        return console[start : start + 6000]
    for flags in re.findall(r"@@ tainted (\d+)\n", console):
        for bit, cause in TAINTS.items():
            if int(flags) >> bit & 1:
                return f"The kernel is tainted by {cause}."
    return None
