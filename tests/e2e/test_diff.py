"""`offcpu diff`, on recordings of real workloads."""

import json
from xml.etree import ElementTree

import pytest


def record(lab, name, scenario):
    lab.offcpu("-o", name, "--", *lab.command(scenario))


def columns(lab, *arguments):
    """Each stack's pair of numbers."""
    folded = lab.offcpu("diff", *arguments, "--format", "folded", "-o", "-").stdout
    rows = (line.rsplit(" ", 2) for line in folded.splitlines())
    return {stack: (int(before), int(after)) for stack, before, after in rows}


def summary(lab, *arguments):
    return json.loads(lab.offcpu("diff", *arguments, "--format", "json", "-o", "-").stdout)


def test_every_output_has_what_is_gone_and_what_is_new(lab):
    record(lab, "a.data", "states held_by_child 200")
    record(lab, "b.data", "states suspended 200")

    stacks = columns(lab, "a.data", "b.data")
    gone = [pair for stack, pair in stacks.items() if ";held_by_child;" in stack]
    new = [pair for stack, pair in stacks.items() if ";suspended;" in stack]
    assert gone and all(before and not after for before, after in gone)
    assert new and all(after and not before for before, after in new)

    changes = summary(lab, "a.data", "b.data")
    assert changes["version"] == 1
    assert changes["states"]["stopped"]["change"] > 150e6
    assert changes["states"]["uninterruptible"]["change"] < -150e6
    for at, side in enumerate(("before", "after")):
        total_us = sum(pair[at] for pair in stacks.values())
        assert total_us == pytest.approx(changes["total"][side] / 1000, abs=1)

    text = lab.offcpu("diff", "a.data", "b.data", "-o", "d.svg", "-o", "d.html").stderr
    assert " new " in text and " gone " in text
    assert all(len(line) <= 80 for line in text.splitlines())
    drawn = "".join(ElementTree.parse(lab.folder / "d.svg").getroot().itertext())
    for graph in (drawn, (lab.folder / "d.html").read_text()):
        assert "held_by_child" in graph and "stop_self" in graph


def test_a_recording_equals_itself_under_any_view(lab):
    record(lab, "a.data", "states suspended 50")
    for view in ((), ("--state", "stopped"), ("--weight", "waits")):
        stacks = columns(lab, *view, "a.data", "a.data")
        assert stacks and all(before == after for before, after in stacks.values())


def test_normalise_scales_before_to_the_length_of_after(lab):
    record(lab, "a.data", "states suspended 100")
    record(lab, "b.data", "states suspended 500")
    plain = summary(lab, "a.data", "b.data")
    scaled = summary(lab, "--normalise", "a.data", "b.data")
    ratio = plain["after"]["duration_ns"] / plain["before"]["duration_ns"]
    assert any("--normalise" in note for note in plain["notes"])
    assert scaled["total"]["before"] == pytest.approx(plain["total"]["before"] * ratio)
    assert scaled["total"]["after"] == plain["total"]["after"]


def test_table_names_the_waiter_and_not_its_waker(lab):
    record(lab, "a.data", "causes handover 1")
    record(lab, "b.data", "causes handover 8")
    table = lab.offcpu("diff", "a.data", "b.data", "--wakers", "-o", "out.folded").stderr
    assert "waiter: pthread_mutex_lock < take_lock" in table
