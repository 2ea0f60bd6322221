"""Files, filters and the terminal."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from support import OUTPUTS, STATES, Profile, Terminal, about
from support.profile import parse_folded


def elements(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_default_output_is_a_page_that_needs_no_network(lab):
    done = lab.offcpu("--", *lab.command("states shift 1"))
    assert "offcpu.html" in done.stderr
    assert done.stdout == ""
    found = elements((lab.folder / "offcpu.html").read_bytes().decode())
    assert "script" in [tag for tag, _ in found]
    links = [attributes.get(key, "#") for _, attributes in found for key in ("src", "href")]
    assert [link for link in links if not link.startswith(("#", "data:"))] == []


def test_folded_stacks_on_stdout(lab):
    target = lab.start("states shift 0")
    done = lab.offcpu("-p", target.pid, "-d", "100ms", "-o", "-", "--format", "folded")
    assert any("await_start" in stack for stack, _ in parse_folded(done.stdout))
    assert list(lab.folder.iterdir()) == []


def test_earlier_output_is_replaced_only_at_the_end(lab):
    earlier = lab.folder / "profile.folded"
    earlier.write_text("earlier 1\n" * 10_000)
    recorder = lab.record("-p", lab.start("states shift 0").pid)
    assert earlier.read_text() == "earlier 1\n" * 10_000
    assert recorder.stop().thread_names == {"states"}
    left = {path.name for path in lab.folder.iterdir()}
    assert left == {"profile.folded", "profile.json", "offcpu.log"}


def test_json_summary_has_the_documented_keys(lab):
    summary = lab.launch("states shift 1").summary
    assert summary["version"] == 1
    assert summary.keys() >= {"duration_ns", "cpu_event", "sampler", "lost_records", "threads"}
    (thread,) = summary["threads"]
    assert thread.keys() >= {"lifetime_ns", "waits", *(f"{state}_ns" for state in STATES)}
    assert (thread["comm"], thread["tid"]) == ("states", thread["pid"])


@pytest.mark.parametrize(
    ("states", "shown", "allowed"),
    [
        ("running", "running", {"running"}),
        ("sleeping,stopped", "sleeping", {"sleeping", "stopped"}),
        ("off", "sleeping", set(STATES) - {"running"}),
    ],
)
def test_state_filter(lab, states, shown, allowed):
    profile = lab.launch("states shift 1", "--state", states)
    assert {stack[-1].strip("[]") for stack, _ in profile.stacks} <= allowed
    assert profile.weight(f"[{shown}]") >= 55_000


def test_thread_filter_is_a_glob(lab):
    profile = lab.attach("threads crew", "--thread", "vet*-[ab]")
    assert profile.thread_names == {"veteran-a", "veteran-b"}
    assert profile.weight("early_wait") == about(lab.measured("early_wait"))


def test_hostile_thread_names_stay_names(lab):
    profile = lab.attach("threads masquerade", "-o", "graph.svg", "-o", "graph.html")
    assert profile.weight("impostor") == about(lab.measured("impostor"))
    assert len(profile.threads) == lab.measured("impostors") + 1
    assert {"</script><b>", "naïve"} <= {thread["comm"] for thread in profile.threads}
    asleep = [stack for stack, _ in profile.stacks if "doze_ms" in stack]
    assert len({stack.index("impostor") for stack in asleep}) == 1, "a name became two frames"
    assert not re.search(r"[\x00-\x08\x0b-\x1f]", profile.stderr)
    assert "impostor" in "".join(ElementTree.parse(lab.folder / "graph.svg").getroot().itertext())
    page = (lab.folder / "graph.html").read_bytes().decode()
    assert "</script><b>" not in page
    assert "<!--<script>" not in page


def test_summary_fits_a_screen(lab):
    with Terminal(lab, *OUTPUTS, "--", *lab.command("threads masquerade")) as terminal:
        assert terminal.wait() == 0
    screen = [row[-1] for row in terminal.rows]
    assert len(screen[screen.index("") :]) <= 45
    assert [line for line in screen if len(line) > Terminal.COLUMNS] == []
    assert b"\x1b[2J" not in terminal.received
    for word in ("running", "sleeping", "profile.folded", "profile.json"):
        assert word in "\n".join(screen)


def test_summary_names_the_busy_threads_and_the_top_wait(lab):
    stderr = lab.launch("threads throng 20", "--top=5").stderr
    waits, busiest = stderr.split("Busiest threads")
    assert "extra x20" in busiest
    assert "doze_ms < early_wait" in waits
    assert "\r" not in stderr, "a status line was drawn in a file"


def test_one_status_line_while_attached_until_ctrl_c(lab):
    target = lab.start("states shift 0")
    with Terminal(lab, *OUTPUTS, "-p", target.pid) as terminal:
        terminal.await_output(
            lambda seen: len(re.findall(rb"\r(?!\n)", seen)) >= 3, "the status line is redrawn"
        )
        terminal.type(b"\x03")
        assert terminal.wait() == 0
    assert sum(len(row) > 2 for row in terminal.rows) == 1
    assert max(len(text) for row in terminal.rows for text in row) <= Terminal.COLUMNS
    assert Profile(lab.folder, "").weight("await_start") > 0
