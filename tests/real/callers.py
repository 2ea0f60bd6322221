"""Compares the call paths in a build of service.c with those in a build that has unwind tables."""

import re

from support.real import SOURCES

OWN = set(re.findall(r"^\w.*?(\w+)\(.*\)$", (SOURCES / "service.c").read_text(), re.MULTILINE))
LIBRARY = "*"


def own_ranges(lab):
    """Where the program's own functions lie, from the copy that has its symbols."""
    rows = (line.split() for line in lab.run("nm", "-S", "whole").stdout.splitlines())
    return {
        row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
        for row in rows
        if row[-1] in OWN
    }


def own_name(frame, ranges):
    if unnamed := re.fullmatch(r"\[?service\+(0x\w+)\]?", frame):
        return next((name for name in ranges if int(unnamed[1], 16) in ranges[name]), LIBRARY)
    return frame if frame in OWN else LIBRARY


def path_of(stack, ranges):
    """The program's functions, with one mark for each run of frames in a C library."""
    path = ["[truncated]" if "[truncated]" in stack else "[root]"]
    for name in (own_name(frame, ranges) for frame in stack[1:]):
        if name != LIBRARY or path[-1] not in (LIBRARY, "[root]", "[truncated]"):
            path.append(name)
    return tuple(path[:-1] if path[-1] == LIBRARY else path)


def paths_of(lab, profile):
    ranges = own_ranges(lab)
    return [(path_of(stack, ranges), stack, weight) for stack, weight in profile.stacks]


def is_true(path, true_paths):
    """A whole path must start one of the true ones, and a truncated one must lie within one."""
    wanted = " ".join(("", *path[path[0] == "[truncated]" :], "")) if path[1:] else ""
    return any(wanted in " ".join(("", *true, "")) for true in true_paths)


def shows_all_functions(paths):
    """Without this, a profile that has none of the program's frames would have no wrong one."""
    return {name for path, _, _ in paths for name in path} >= OWN


def wrong_stacks(paths, reference):
    true_paths = {path for path, _, _ in reference if path[0] == "[root]"}
    assert shows_all_functions(reference), "the reference is too short"
    return [(weight, stack) for path, stack, weight in paths if not is_true(path, true_paths)]
