"""Boots a kernel once for all its scenarios, and hands each test what its scenario left."""

import base64
import contextlib
import platform
import re
import shutil
import subprocess
import textwrap

import pytest
from health import find_complaint
from initramfs import find_tool, make_initramfs

from support import Profile, require, require_commands

# Only a hang takes this long, however slow the emulation is.
PATIENCE_S = 240
BOOT_PATIENCE_S = 1500


def scenario(kernels, script):
    """Runs the shell script on each kernel, and gives the test the outcome as its `run` argument.

    The script can call what steps.sh defines. The test's other parameters are its variables.
    """
    cases = [pytest.param((kernel, textwrap.dedent(script)), id=kernel.name) for kernel in kernels]
    return pytest.mark.parametrize("run", cases, indirect=True)


class Run:
    """The folder that a scenario ran in."""

    def __init__(self, folder, kernel):
        self.folder = folder
        self.kernel = kernel
        self.profile = Profile(folder, self.text("offcpu.log"))

    def __repr__(self):
        return "run"

    def text(self, name):
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def measured(self, name):
        """What the workloads and the script reported under this name. Times are in microseconds."""
        rows = (line.split() for line in self.text("measured").splitlines())
        amounts = [int(amount) for key, amount in rows if key == name]
        assert amounts, f"nothing reported {name}"
        return sum(amounts)


class Guest:
    def __init__(self, kernel, build, label=None):
        self.kernel = kernel
        self.build = build
        self.folder = build / "guests" / (label or kernel.name)
        self.scripts = {}
        self.process = None

    def add(self, name, script):
        """Returns the name under which to ask for the outcome."""
        name = f"{len(self.scripts):04}-{name}"
        self.scripts[name] = script
        return name

    def require_parts(self):
        architecture = self.kernel.architecture
        require(architecture.root.name or platform.machine() == "x86_64", "an x86-64 host")
        require_commands(architecture.emulator, "cpio", "readelf")
        for tool in architecture.tools:
            require(find_tool(tool), tool)
        require(self.kernel.image, f"Debian's kernel package for {self.kernel.name}")
        for path in (architecture.root / "bin/busybox", self.build / architecture.build / "offcpu"):
            require(path.exists(), path)

    def start(self, *variables):
        """The variables, as NAME=VALUE, are for init."""
        self.require_parts()
        shutil.rmtree(self.folder, ignore_errors=True)
        initramfs = make_initramfs(self.kernel, self.build, self.scripts, self.folder)
        architecture = self.kernel.architecture
        # The kernel's self-tests and mitigations only slow the emulation down.
        options = "quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests"
        # khugepaged has the lowest priority, and starved in emulation it stalls RCU.
        options += " transparent_hugepage=never"
        argv = [architecture.emulator, *architecture.machine, "-smp", "2"]
        # With a thread for each CPU, QEMU can run a stale copy of code that the kernel has just
        # patched, and the guest dies of a breakpoint that is no longer there.
        argv += ["-accel", "tcg,thread=single"]
        argv += ["-m", "1G", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"]
        argv += ["-serial", "stdio", "-kernel", self.kernel.image, "-initrd", initramfs]
        settings = (f"console={architecture.console}", options, f"PATIENCE_S={PATIENCE_S}")
        argv += ["-append", " ".join(settings + variables)]
        with (self.folder / "console.log").open("wb") as console:
            self.process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=console, stderr=console
            )

    def boot(self):
        self.start()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(BOOT_PATIENCE_S)
        self.halt()

    def halt(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            (self.folder / "initramfs").unlink(missing_ok=True)

    def console(self):
        return (self.folder / "console.log").read_text(errors="replace")

    def find_fault(self):
        """What went wrong with the kernel between boot and power-off, or None."""
        console = self.console()
        complaint = find_complaint(console)
        if not complaint and "@@ done" not in console:
            return f"The guest died or hung. Its last words:\n{console[-4000:]}"
        return complaint

    def outcome(self, name):
        console = self.console()
        archive = re.search(rf"@@ begin {re.escape(name)}\n(.*?)@@ end", console, re.DOTALL)
        if not archive:
            pytest.fail(f"The guest did not finish {name}. Its last words:\n{console[-4000:]}")
        folder = self.folder / name
        folder.mkdir()
        unpack = ["tar", "-xz", "--no-same-owner", "--no-same-permissions", "--touch"]
        subprocess.run(unpack, input=base64.b64decode(archive[1]), cwd=folder, check=True)
        return Run(folder, self.kernel)
