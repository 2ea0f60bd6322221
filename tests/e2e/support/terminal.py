"""Runs offcpu on a pseudo-terminal of 80 columns and 24 lines."""

import fcntl
import os
import re
import select
import struct
import termios

from .expect import PATIENCE_S, wait_until

ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    COLUMNS, LINES = 80, 24

    def __init__(self, lab, *arguments):
        self.fd, device = os.openpty()
        self.received = b""
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", self.LINES, self.COLUMNS, 0, 0))
        self.process = lab.spawn(
            lab.binary,
            *arguments,
            env={**lab.env, "TERM": "xterm"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), device),
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)
        print(self.received)

    def receive(self):
        """Takes in what has been printed. False once nobody has the terminal open."""
        try:
            while select.select([self.fd], [], [], 0)[0]:
                self.received += os.read(self.fd, 65536)
        except OSError:
            return False
        return True

    def await_output(self, condition, what):
        wait_until(lambda: not self.receive() or condition(self.received), what)
        assert condition(self.received), what

    def type(self, keys):
        os.write(self.fd, keys)

    def wait(self):
        wait_until(lambda: not self.receive(), "the terminal is closed")
        return self.process.wait(PATIENCE_S)

    @property
    def rows(self):
        """For each line of the screen, every text that it has shown, the final one last."""
        text = ESCAPE.sub("", self.received.decode())
        return [line.split("\r") for line in text.removesuffix("\r\n").split("\r\n")]
