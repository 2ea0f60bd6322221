"""What the page knows of real programs' findings. tests/browser tries the clicks."""

import json
import re
from pathlib import Path


def about(lab, name):
    page = (lab.folder / name).read_text()
    return json.loads(re.search(r'<script id="about"[^>]*>(.*?)</script>', page, re.S)[1])


def spots_of(page, topic):
    (section,) = (each for each in page["sections"] if each["topic"] == topic)
    return [page["spots"][finding["spot"]] for finding in section["findings"]]


def test_the_path_has_each_command_at_its_time(lab):
    lab.offcpu("-o", "run.html", "-o", "run.data", "--", "sh", "-c", "sleep 0.1; sleep 0.2; true")
    page = about(lab, "run.html")
    places = {spot["command"]: spot["place"] for spot in spots_of(page, "path")}
    first, second = places["sleep 0.1"], places["sleep 0.2"]
    assert first["fromNs"] + 0.1e9 <= first["toNs"] <= second["fromNs"] <= second["toNs"] - 0.2e9
    assert first["pid"] != second["pid"]
    lab.offcpu("report", "--from", "0.1", "-o", "window.html", "run.data")
    assert about(lab, "window.html")["windowed"]
    assert not page["windowed"]


def test_a_deadlock_leads_to_the_lines_that_lock(lab):
    lab.offcpu(
        "-o", "run.html", "--", "sh", "-c", '"$@"; true', "sh", *lab.command("objects deadlock 200")
    )
    page = about(lab, "run.html")
    source = (Path(__file__).parents[1] / "workloads/objects.c").read_text().splitlines()
    spots = spots_of(page, "deadlock")
    assert len({spot["place"]["tid"] for spot in spots}) == len(spots) > 1
    for spot in spots:
        (line,) = next(step["lines"] for step in spot["steps"] if step["own"])
        assert page["spotTexts"][line["file"]].endswith("objects.c")
        # Each thread locks on two lines, and waits on the one after the barrier.
        assert "pthread_barrier_wait" in source[line["line"] - 2]
