"""Prints how much of real programs' time has a stack that reaches the root, and has true names."""

import argparse
import contextlib
import functools
import io
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import callers  # noqa: E402

from support import Lab, paths  # noqa: E402
from support.real import ALL_PROGRAMS, C_BUILDS, c, rooted_share, rooted_share_of  # noqa: E402
from support.toolchains import SUFFIXES  # noqa: E402

TARGET = 0.98
STATE_TARGETS = {"[sleeping]": 0.98, "[running]": 0.95}
COLUMNS = ("Program", "Reaches root", "Of sleeping", "Of running", "Unsampled", "Lost", "Wrong")
NAMES_TARGET = 0.99
NAMES_COLUMNS = ("Program", "Whole path", "Part of it", "No names", "Wrong")


def print_row(name, *cells):
    print(f"| {name:<20} |", *(f"{cell:>12} |" for cell in cells), flush=True)


def print_heading(columns):
    print_row(*columns)
    print_row("---", *["--:"] * (len(columns) - 1))


@contextlib.contextmanager
def quiet_lab(build):
    """Only a failure shows what the commands printed."""
    log = io.StringIO()
    try:
        with (
            tempfile.TemporaryDirectory(prefix="offcpu-real.", dir="/var/tmp") as folder,
            Lab(build.resolve(), Path(folder)) as lab,
            contextlib.redirect_stdout(log),
        ):
            yield lab
    except Exception:
        print(log.getvalue(), file=sys.stderr)
        raise


def print_truncated(stacks):
    truncated = [(weight, stack) for stack, weight in stacks if "[truncated]" in stack]
    for weight, stack in sorted(truncated, reverse=True)[:8]:
        print(f"{weight:>10} us {';'.join(stack[:8])} {stack[-1]}", file=sys.stderr)


@functools.cache
def reference_paths(build, seconds):
    with quiet_lab(build) as lab:
        return callers.paths_of(lab, c(lab, seconds))


def roots_row(name, options):
    reference = name in C_BUILDS and reference_paths(options.build, options.seconds)
    with quiet_lab(options.build) as lab:
        profile = ALL_PROGRAMS[name](lab, options.seconds)
        summary = profile.summary
        states = {state: rooted_share_of(profile, state) for state in STATE_TARGETS}
        found = reference and callers.paths_of(lab, profile)
    wrong = callers.wrong_stacks(found, reference) if reference else []
    apart = [summary[key] / summary["shown_ns"] for key in ("unsampled_ns", "lost_ns")]
    shares = (f"{share:.2%}" for share in (rooted_share(profile), *states.values(), *apart))
    print_row(name, *shares, len(wrong) if reference else "")
    for weight, stack in sorted(wrong, reverse=True)[:8]:
        print(f"{weight:>10} us wrong: {';'.join(stack)}", file=sys.stderr)
    met = rooted_share(profile) >= TARGET and not wrong
    met &= not reference or callers.shows_all_functions(found)
    met &= all(states[state] >= target for state, target in STATE_TARGETS.items())
    if options.explain or not met:
        print_truncated(profile.stacks)
    return met


def names_row(name, options):
    with quiet_lab(options.build) as lab:
        judgement = paths.follow(lab, *name.split(), options.seconds)
    print_row(name, *(f"{judgement.share(verdict):.2%}" for verdict in paths.VERDICTS))
    met = judgement.share(paths.WHOLE) >= NAMES_TARGET and not judgement.share(paths.WRONG)
    if options.explain or not met:
        print(judgement.worst(), file=sys.stderr)
    return met


def print_table(columns, row, names, options):
    """Returns the rows that were not shown to meet their target."""
    print_heading(columns)
    short = []
    for name in names:
        try:
            if not row(name, options):
                short.append(name)
        except pytest.skip.Exception as missing:
            print_row(name, str(missing))
            short.append(name)
    return short


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--explain", action="store_true", help="show the worst stacks")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=", ".join(ALL_PROGRAMS))
    options = parser.parse_args()
    if unknown := set(options.programs) - set(ALL_PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")

    programs = options.programs or ALL_PROGRAMS
    short = print_table(COLUMNS, roots_row, programs, options)
    runtimes = [name for name in programs if name in SUFFIXES]
    if runtimes:
        print()
        walks = [f"{name} {mode}" for name in runtimes for mode in ("steady", "churn")]
        short += print_table(NAMES_COLUMNS, names_row, walks, options)
    return f"not shown to meet the target: {', '.join(short)}" if short else 0


if __name__ == "__main__":
    sys.exit(main())
