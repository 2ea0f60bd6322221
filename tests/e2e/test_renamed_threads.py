"""Time goes under the name that its thread had then."""

from pathlib import Path

SOURCE = Path(__file__).parents[1] / "programs/renamed.c"


def profile(lab, *arguments, options=()):
    lab.run("gcc", "-O2", "-pthread", SOURCE, "-o", "app")
    return lab.record(*options, "--", "./app", *arguments).wait()


def test_time_goes_under_the_name_that_the_thread_had(lab):
    result = profile(lab, options=("-F", "999"))
    assert result.weight("import", "[sleeping]") > 140_000
    assert result.weight("export", "[sleeping]") > 90_000
    assert result.weight("crunch", "[running]") > 80_000
    assert result.weight("pool", "[sleeping]") < 10_000
    assert not result.weight("app", "work"), "the first name holds from the thread's birth"
    assert sorted(thread["comm"] for thread in result.threads) == ["app", "pool"]
    result.assert_adds_up()


def test_thread_filter_takes_the_time_under_a_name(lab):
    result = profile(lab, options=("--thread", "import"))
    assert result.weight("import", "[sleeping]") > 140_000
    assert result.thread_names == {"import"}
    assert [thread["comm"] for thread in result.threads] == ["pool"]


def test_names_past_the_limit_are_shown_as_such(lab):
    result = profile(lab, "3000", options=("--threshold", "0"))
    assert 900 < len(result.thread_names) <= 1003
    assert result.weight("[other names]", "[sleeping]")
    result.assert_adds_up()
