"""Which waits are kept, and what becomes of records that wrap or are lost."""

import re
import signal

from support import about


def test_sampled_short_waits_are_unbiased_and_long_ones_exact(lab):
    profile = lab.attach("waits flicker 2000")
    # About 250 of the blinks are kept, so a third is five standard deviations.
    assert profile.weight("flicker", "blink") == about(lab.measured("blink"), 0.33)
    assert profile.weight("flicker", "breathe") == about(lab.measured("breathe"), 0.2)
    assert profile.weight("flicker", "stall") == about(lab.measured("stall"), 0.02, slack=6000)
    assert profile.threads[0]["waits"] >= 0.9 * 4000
    profile.assert_adds_up()


def test_threshold_zero_keeps_every_wait(lab):
    profile = lab.attach("waits flicker 500", "--threshold", "0", "--weight", "waits")
    assert profile.summary["lost_records"] == 0
    assert profile.weight("stall", "[sleeping]") == 1
    # A timer this short can expire before the thread leaves the CPU.
    assert 475 <= profile.weight("breathe", "[sleeping]") <= 500


def test_totals_are_exact_when_hardly_a_wait_is_kept(lab):
    profile = lab.attach("waits flicker 300", "--threshold", "1m")
    assert profile.threads[0]["waits"] >= 0.9 * 600
    assert profile.weight("[unsampled]", "[sleeping]") >= 120_000 + 300 * 400
    profile.assert_adds_up()


def test_records_that_wrap_round_a_small_ring_stay_whole(lab):
    profile = lab.attach("waits dives 200", "--buffer-size", "256K", "--stack-size", "16K")
    whole = profile.weight("main", "dives", "dive", "doze_ms")
    assert whole + profile.weight("[lost]") == about(lab.measured("dives"), 0.15)
    assert whole > 0.5 * lab.measured("dives")
    depths = {stack.count("dive") for stack, _ in profile.stacks if "doze_ms" in stack}
    assert len(depths) >= 35
    assert max(depths) <= 40
    profile.assert_adds_up()


def test_stack_deeper_than_the_copy_is_marked(lab):
    profile = lab.attach("waits dives 80", "--stack-size", "4K")
    whole, cut = profile.weight("main", "dive"), profile.weight("[truncated]", "dive")
    assert min(whole, cut) > 0
    assert whole + cut == about(lab.measured("dives"), 0.2)


def test_lost_records_are_counted_and_their_time_is_kept(lab):
    target = lab.start("waits dives 150")
    recorder = lab.record("-p", target.pid, "--buffer-size", "64K", "--stack-size", "16K")
    recorder.process.send_signal(signal.SIGSTOP)
    target.finish()
    recorder.process.send_signal(signal.SIGCONT)
    profile = recorder.wait()
    assert profile.summary["lost_records"] > 0
    assert profile.weight("[lost]") > 0.5 * lab.measured("dives")
    assert profile.threads[0]["waits"] >= 150
    assert re.search(r"\blost\b", profile.stderr, re.IGNORECASE)
    profile.assert_adds_up()
