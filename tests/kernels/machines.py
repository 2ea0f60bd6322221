"""The guests' kernels and emulated hardware, and where their files are on the host."""

import os
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("OFFCPU_KERNELS", Path.home() / ".cache/offcpu/kernels"))


@dataclass(frozen=True)
class Architecture:
    name: str
    machine: tuple
    console: str
    root: Path  # holds its libraries and busybox
    build: str  # its folder within the build
    programs: tuple = ()  # of the build, besides offcpu and the workloads
    tools: tuple = ()  # of the host

    @property
    def emulator(self):
        return f"qemu-system-{self.name}"


X86_64 = Architecture(
    "x86_64", ("-M", "pc", "-cpu", "qemu64"), "ttyS0", Path("/"), ".", tools=("setcap", "setpriv")
)
AARCH64 = Architecture(
    "aarch64",
    ("-M", "virt", "-cpu", "cortex-a72"),
    "ttyAMA0",
    CACHE / "arm64-sysroot",
    "arm64",
    programs=("tests/unit/stacks_unwind",),
)


@dataclass(frozen=True)
class Kernel:
    name: str  # tests/kernels/run unpacks its package into the folder of this name
    architecture: Architecture
    resume_hook: str = "kprobe"  # the best that it has
    modules: tuple = ("brd", "fuse")

    def find(self, pattern):
        return next((CACHE / self.name).glob(pattern), None)

    @property
    def image(self):
        return self.find("boot/vmlinuz-*") or self.find("usr/lib/modules/*/vmlinuz")


X86 = (
    Kernel("x86_64-6.1", X86_64),
    Kernel("x86_64-6.12", X86_64),
    Kernel("x86_64-7", X86_64, resume_hook="tracepoint"),
)
ARM64 = (Kernel("arm64-6.1", AARCH64),)
ALL = X86 + ARM64
DEBUG = Kernel("x86_64-debug", X86_64, resume_hook="tracepoint", modules=())
