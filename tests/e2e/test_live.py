"""--live on a pseudo-terminal."""

import fcntl
import signal
import struct
import termios

import pytest

from support import Profile
from support.terminal import Terminal

TAKE, GIVE = b"\x1b[?1049h", b"\x1b[?1049l"


def sleeper(lab):
    return lab.spawn("sleep", "1000").pid


def is_raw(terminal):
    return not termios.tcgetattr(terminal.fd)[3] & (termios.ECHO | termios.ICANON)


def assert_given_back(terminal):
    assert not is_raw(terminal)
    assert terminal.received.count(TAKE) == terminal.received.count(GIVE)
    assert terminal.received.rfind(b"\x1b[?25h") > terminal.received.rfind(b"\x1b[?25l")


def test_it_redraws_follows_the_size_and_quits_without_files(lab):
    with Terminal(lab, "--live", "-p", sleeper(lab)) as terminal:
        modes = termios.tcgetattr(terminal.fd)
        terminal.await_output(lambda text: b"nanosleep" in text, "the wait is shown")
        assert is_raw(terminal)
        assert b"\x1b[24H" in terminal.received
        assert b"\x1b[25H" not in terminal.received
        fcntl.ioctl(terminal.fd, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        terminal.await_output(lambda text: b"\x1b[50H" in text, "it fills the larger screen")

        # Without a shell the kernel does not stop it, so it comes straight back.
        terminal.type(b"\x1a")
        terminal.await_output(lambda text: text.count(TAKE) == 2, "it is back after Ctrl-Z")
        terminal.type(b"q")
        assert terminal.wait() == 0
        assert_given_back(terminal)
        assert termios.tcgetattr(terminal.fd) == modes
    assert b"nanosleep" in terminal.received.rpartition(GIVE)[2]
    assert b"incomplete" not in terminal.received
    assert not list(lab.folder.iterdir())


def test_a_wait_keeps_its_stack_from_period_to_period(lab):
    with Terminal(lab, "--live", "-p", sleeper(lab), "--every", "1.3s", "-d", "2.9s") as terminal:
        assert terminal.wait() == 0
    screens = terminal.received.rpartition(GIVE)[0].split(b"\x1b[1H")
    summaries = [screen for screen in screens if b"Last " in screen]
    assert any(b"nanosleep" in screen for screen in summaries)
    assert not any(b"[unsampled]" in screen for screen in summaries)


def test_keep_deletes_periods_that_are_still_on_screen(lab):
    options = ("-d1s", "--every=100ms", "--keep=250ms", "-op.data")
    with Terminal(lab, "--live", "-p", sleeper(lab), *options) as terminal:
        assert terminal.wait() == 0
    assert 1 <= len(list(lab.folder.glob("p-*.data"))) <= 4


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGALRM, -14)])
def test_a_signal_leaves_the_terminal_as_it_was(lab, number, status):
    with Terminal(lab, "--live", "-p", sleeper(lab), "-o", "profile.json") as terminal:
        terminal.await_output(lambda text: b"q quits" in text, "the screen is drawn")
        terminal.process.send_signal(number)
        assert terminal.wait() == status
        assert_given_back(terminal)
    if not status:
        assert [path.name for path in lab.folder.iterdir()] == ["profile.json"]
        assert [thread["comm"] for thread in Profile(lab.folder, "").threads] == ["sleep"]


def test_it_needs_a_terminal(lab):
    done = lab.offcpu("--live", "--", "touch", "ran", status=125)
    assert "--live needs a terminal" in done.stderr
    assert not list(lab.folder.iterdir())
