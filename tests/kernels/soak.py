"""soak.py BUILD CYCLES: starts, stops and kills offcpu on a kernel with KASAN and lockdep."""

import os
import re
import sys
import time
from pathlib import Path

from guest import PATIENCE_S, Guest
from health import find_complaint
from machines import DEBUG

# The lengths of the first two have no common factor, so 20 cycles try every pair.
TARGETS = (
    "--sampler thread -p $target",
    "--sampler cpu -p $target",
    "--per-thread -p $target",
    "-a",
    "-G $cgroup",
)
ENDINGS = ("stop", "kill_offcpu", "kill_both", "kill_while_stopping")
EXTRAS = ("", "--wakers", "-e cpu-clock,page-faults", "--resume-hook kprobe", "--resume-hook none")

SCRIPT = """
cgroup=/sys/fs/cgroup/soak
mkdir -p $cgroup
hold churn endless 400
echo $target >$cgroup/cgroup.procs

# The eleventh field counts the page faults of the children that it has waited for.
has_reaped() {{
    read -r _ _ _ _ _ _ _ _ _ _ faults _ </proc/$target/stat
    [ $faults != 0 ]
}}
kill_offcpu() {{
    kill -KILL $recorder
    finish || [ $? = 137 ]
}}
# The kernel frees offcpu's maps and events while it destroys the tasks that they refer to.
kill_both() {{
    echo 1 >$cgroup/cgroup.kill
    kill -KILL $recorder || true
    finish || [ $? = 137 ]
}}
kill_while_stopping() {{
    kill -TERM $recorder
    sleep 0.{delay}
    kill -KILL $recorder || true
    finish || [ $? = 137 ]
}}

record {options}
release
until has_reaped; do sleep 0.2; done
sleep 0.{delay}
kill -0 $target
{ending}
# A recording that saw no child exec would have tested little.
if [ {ending} = stop ]; then grep -q '"heir"' profile.json; fi
rm -f profile.*
"""


def describe_cycle(number):
    extra = EXTRAS[number // (len(TARGETS) * len(ENDINGS)) % len(EXTRAS)]
    options = f"{TARGETS[number % len(TARGETS)]} {extra}".strip()
    return {"options": options, "ending": ENDINGS[number % len(ENDINGS)], "delay": number % 7}


class Shift:
    """One guest and its share of the cycles."""

    def __init__(self, build, label, numbers):
        self.guest = Guest(DEBUG, build, label)
        self.pending = {}
        for number in numbers:
            cycle = describe_cycle(number)
            name = self.guest.add(f"cycle-{number}", SCRIPT.format(**cycle))
            self.pending[name] = "{options}, {ending}".format(**cycle)
        self.clean = 0
        self.over = False
        self.progress_time = time.monotonic()

    def follow(self):
        """Prints the cycles that have ended since the last call. Returns what went wrong."""
        self.over = self.guest.process.poll() is not None
        console = self.guest.console()
        # This kernel is too small to power the guest off, so QEMU outlives it.
        self.over |= "@@ done" in console
        if complaint := find_complaint(console):
            return complaint
        for name in re.findall(r"@@ begin (\S+)\n[^@]*@@ end", console):
            if name not in self.pending:
                continue
            cycle, run = self.pending.pop(name), self.guest.outcome(name)
            if run.text("status") != "0\n":
                return f"{cycle}: failed or hung\n{run.text('script.log')}{run.text('offcpu.log')}"
            now = time.monotonic()
            print(f"{name.partition('-')[2]} ({now - self.progress_time:.0f} s): {cycle}")
            self.clean += 1
            self.progress_time = now
        if self.over:
            return self.guest.find_fault()
        if time.monotonic() - self.progress_time > 2 * PATIENCE_S:
            return f"The guest hangs. Its last words:\n{console[-4000:]}"
        return None


def follow_all(shifts):
    while not all(shift.over for shift in shifts):
        time.sleep(1)
        for shift in shifts:
            if fault := shift.follow():
                print(f"{fault}\nSee {shift.guest.folder}")
                return False
    return True


def main(build, cycles):
    # A guest keeps only one of the host's CPUs busy.
    count = min(len(os.sched_getaffinity(0)), 4, cycles)
    shares = (range(cycles * i // count, cycles * (i + 1) // count) for i in range(count))
    shifts = [Shift(build, f"soak-{i}", share) for i, share in enumerate(shares)]
    start = time.monotonic()
    try:
        for shift in shifts:
            # Reports go to the console at once, since a hung guest would never print its log.
            shift.guest.start("CONSOLE_LEVEL=5")
        healthy = follow_all(shifts)
    finally:
        for shift in shifts:
            shift.guest.halt()
    clean = sum(shift.clean for shift in shifts)
    passed = healthy and clean == cycles
    verdict = "no kernel report" if passed else "FAILED"
    print(f"{clean} of {cycles} cycles in {time.monotonic() - start:.0f} s: {verdict}")
    return 0 if passed else 1


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[2].isdecimal() or int(sys.argv[2]) == 0:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
