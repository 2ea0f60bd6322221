"""Prints, for each real program, the share of its time whose stack reaches the root."""

import argparse
import contextlib
import io
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support import Lab  # noqa: E402
from support.real import PROGRAMS, rooted_share, rooted_share_of  # noqa: E402

TARGET = 0.98
COLUMNS = ("Program", "Reaches root", "Of sleeping", "Of running", "Unsampled", "Lost")


def print_row(name, *cells):
    print(f"| {name:<12} |", *(f"{cell:>12} |" for cell in cells), flush=True)


def measure(name, build, seconds):
    """Returns the row's shares and the stacks. A failure shows what the commands printed."""
    log = io.StringIO()
    try:
        with (
            tempfile.TemporaryDirectory(prefix="offcpu-real.", dir="/var/tmp") as folder,
            Lab(build, Path(folder)) as lab,
            contextlib.redirect_stdout(log),
        ):
            profile = PROGRAMS[name](lab, seconds)
            summary = profile.summary
            states = [rooted_share_of(profile, state) for state in ("[sleeping]", "[running]")]
            apart = [summary[key] / summary["shown_ns"] for key in ("unsampled_ns", "lost_ns")]
            return [rooted_share(profile), *states, *apart], profile.stacks
    except Exception:
        print(log.getvalue(), file=sys.stderr)
        raise


def print_truncated(stacks):
    truncated = [(weight, stack) for stack, weight in stacks if "[truncated]" in stack]
    for weight, stack in sorted(truncated, reverse=True)[:8]:
        print(f"{weight:>10} us {';'.join(stack[:8])} {stack[-1]}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--explain", action="store_true", help="show the worst truncated stacks")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=", ".join(PROGRAMS))
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")

    print_row(*COLUMNS)
    print_row("---", *["--:"] * (len(COLUMNS) - 1))
    short = []
    for name in options.programs or PROGRAMS:
        try:
            shares, stacks = measure(name, options.build.resolve(), options.seconds)
        except pytest.skip.Exception as missing:
            print_row(name, str(missing))
            short.append(name)
            continue
        print_row(name, *(f"{share:.2%}" for share in shares))
        if shares[0] < TARGET:
            short.append(name)
        if shares[0] < TARGET or options.explain:
            print_truncated(stacks)
    return f"not shown to reach {TARGET:.0%}: {', '.join(short)}" if short else 0


if __name__ == "__main__":
    sys.exit(main())
