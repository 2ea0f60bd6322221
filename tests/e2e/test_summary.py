"""The text summary's size, width, order and times."""

import json
import re
from datetime import UTC, datetime, timedelta


def summary(lab, *options, env=()):
    lab.run(
        "env", "-u", "COLUMNS", *env, lab.binary, "report", "run.data", "-o", "run.txt", *options
    )
    return (lab.folder / "run.txt").read_text()


def test_many_findings_fit_the_screen_unless_top_asks_for_them(lab):
    script = "for i in $(seq 30); do sleep 0.02 0.000$i; done"
    lab.offcpu("-o", "run.data", "--", "sh", "-c", script)
    for columns, env in ((80, ()), (50, ("COLUMNS=50",)), (200, ("COLUMNS=200",))):
        lines = summary(lab, env=env).splitlines()
        assert len(lines) <= 45
        assert columns / 2 < max(map(len, lines)) <= columns
    text = summary(lab, "--top", "25")
    assert text.index("Critical path") < text.index("Top waits")
    assert text.count("(pid ") == 25
    assert "ended when the target exited" in " ".join(text.split())


def test_a_stall_has_its_cause_and_its_local_time(lab):
    lab.offcpu("-o", "run.data", "-o", "run.json", "--", *lab.command("causes long_hold"))
    stall = json.loads((lab.folder / "run.json").read_text())["stalls"][0]
    began = datetime.fromtimestamp(stall["start_unix_ns"] // 10**9, UTC) + timedelta(hours=9)
    time = f"{began:%H:%M:%S}.{stall['start_unix_ns'] // 10**6 % 1000:03}"
    text = summary(lab, "--lines", env=("TZ=JST-9", "COLUMNS=200"))
    assert " JST" in text.splitlines()[1]
    assert re.search(rf"{time}, .*\n.*take_lock \(causes.c:\d+\).*\n.*cause.*await_backend", text)
