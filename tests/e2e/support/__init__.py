"""What the end-to-end tests share. The `lab` fixture is a Lab in a folder of its own."""

from .expect import about, require, require_commands, wait_until
from .lab import LAYOUTS, OUTPUTS, Lab
from .profile import STATES, Profile
from .terminal import Terminal

__all__ = [
    "LAYOUTS",
    "OUTPUTS",
    "STATES",
    "Lab",
    "Profile",
    "Terminal",
    "about",
    "require",
    "require_commands",
    "wait_until",
]
