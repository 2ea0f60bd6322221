"""When offcpu falls behind, it lowers its rates rather than lose records."""

import os
import signal

from support.lab import wait_until

LOWERED, RESTORED = "sampling at 1/2 of the rates", "sampling at 1/1 of the rates"


def test_rates_fall_and_recover_and_weights_stay_right(lab):
    # At 30 KB a sample, the first half fills two thirds of the room for unread records.
    frequency = max(24, os.cpu_count()) * 75
    target = lab.start("load halves")
    options = ("-F", frequency, "--buffer-size", "32M", "--verbose", "--output=again.data")
    recorder = lab.record("-p", target.pid, *options)

    recorder.process.send_signal(signal.SIGSTOP)
    target.release()
    target.await_ready()
    recorder.process.send_signal(signal.SIGCONT)
    wait_until(lambda: LOWERED in recorder.stderr, "the rates fall")
    target.release()
    target.await_ready()
    wait_until(lambda: RESTORED in recorder.stderr, "the rates recover")
    target.finish()
    profile = recorder.wait()

    assert profile.summary["lost_records"] == 0
    assert any("lowered its sampling rates" in note for note in profile.summary["notes"])
    lab.offcpu("report", "again.data", "--state", "running", "-o", "running.folded")
    rows = [row.rsplit(" ", 1) for row in (lab.folder / "running.folded").read_text().splitlines()]
    for half in ("first_half", "second_half"):
        running = sum(int(us) for stack, us in rows if half in stack)
        assert running == lab.about_cpu_time(300_000, 0.2)
    profile.assert_adds_up()
