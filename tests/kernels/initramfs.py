"""Builds a guest's only file system."""

import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
FOLDERS = ("dev", "proc", "sys", "tmp", "scenarios", "modules")


def find_tool(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


class Tree:
    def __init__(self, top, architecture):
        self.top = top
        self.root = architecture.root
        self.libraries = f"lib/{architecture.name}-linux-gnu"

    def copy(self, source, name):
        (self.top / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, self.top / name)

    def add_program(self, source, name):
        """Copies an ELF file with its loader and libraries. ldd cannot read a foreign one."""
        if (self.top / name).exists():
            return
        self.copy(source, name)
        headers = subprocess.check_output(
            ["readelf", "-ldW", source], text=True, env={**os.environ, "LC_ALL": "C"}
        )
        for loader in re.findall(r"program interpreter: /(.+)\]", headers):
            self.add_program(self.root / loader, loader)
        for library in re.findall(r"\(NEEDED\).*\[(.+)\]", headers):
            self.add_library(library)

    def add_library(self, library):
        name = f"{self.libraries}/{library}"
        unmerged = self.root / name
        self.add_program(unmerged if unmerged.exists() else self.root / "usr" / name, name)


def add_programs(tree, architecture, build):
    tree.add_program(architecture.root / "bin/busybox", "bin/busybox")
    # glibc loads this one when a thread exits or asks for a backtrace.
    tree.add_library("libgcc_s.so.1")
    # offcpu loads this one when it meets code without an unwind table.
    for capstone in (tree.root / "usr" / tree.libraries).glob("libcapstone.so.?"):
        tree.add_library(capstone.name)
    for program in ("offcpu", *architecture.programs):
        tree.add_program(build / program, f"bin/{Path(program).name}")
    if (build / "static/offcpu").exists():
        tree.copy(build / "static/offcpu", "static/offcpu")
    for workload in (build / "tests/workloads").iterdir():
        if workload.is_file() and os.access(workload, os.X_OK):
            tree.add_program(workload, f"workloads/{workload.name}")
    for tool in architecture.tools:
        tree.add_program(find_tool(tool), f"usr/bin/{tool}")


def make_initramfs(kernel, build, scripts, folder):
    """`scripts` maps names to shell text. They run in the order of their names."""
    tree = Tree(folder / "root", kernel.architecture)
    for name in FOLDERS:
        (tree.top / name).mkdir(parents=True)
    add_programs(tree, kernel.architecture, build / kernel.architecture.build)
    for name in ("init", "steps.sh"):
        tree.copy(HERE / name, name)
    for name, script in scripts.items():
        (tree.top / "scenarios" / name).write_text(script)
    for name in kernel.modules:
        module = kernel.find(f"**/{name}.ko*")
        # Some kernels have it built in.
        if not module:
            continue
        data = module.read_bytes()
        data = lzma.decompress(data) if module.suffix == ".xz" else data
        (tree.top / f"modules/{name}.ko").write_bytes(data)

    paths = [tree.top, *sorted(tree.top.rglob("*"))]
    for path in paths:
        path.chmod(0o755)
    archive = folder / "initramfs"
    with archive.open("wb") as output:
        names = "".join(f"{path.relative_to(tree.top)}\n" for path in paths).encode()
        cpio = ["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0"]
        subprocess.run(cpio, input=names, stdout=output, cwd=tree.top, check=True)
    shutil.rmtree(tree.top)
    return archive
