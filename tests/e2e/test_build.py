"""The build refuses tools that are too old, and suits old kernels with tools that are new."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

from support import require_commands

TOP = Path(__file__).resolve().parents[2]
COMPILERS = sorted(Path("/usr/bin").glob("clang-[0-9][0-9]"))
ATOMIC_OPCODES = (0xC3, 0xDB)
ADD, EXCHANGES = 0x00, {0xE1, 0xF1}


def atomic_operations(path):
    """The operation of each atomic instruction in a BPF object."""
    data = path.read_bytes()
    (table,) = struct.unpack_from("<Q", data, 0x28)
    size, count = struct.unpack_from("<HH", data, 0x3A)
    headers = (struct.unpack_from("<8xQ8xQQ", data, table + i * size) for i in range(count))
    code = b"".join(data[at : at + length] for flags, at, length in headers if flags & 4)
    return [imm for opcode, imm in struct.iter_unpack("<B3xI", code) if opcode in ATOMIC_OPCODES]


def test_bpf_object_has_only_plain_additions(build):
    """arm64 refuses other atomics before 5.18. The exchanges are used only from then on."""
    assert set(atomic_operations(build / "bpf/tracer.bpf.o")) - EXCHANGES == {ADD}


@pytest.mark.parametrize("clang", COMPILERS or ["clang"], ids=str)
def test_no_installed_clang_makes_an_addition_fetch(clang, tmp_path):
    source = """
        #include "bpf/atomic.h"
        void add(long *wide, int *narrow) { atomic_add(wide, 2); atomic_add(narrow, -1); }
        void add_nothing(long *wide) { atomic_add(wide, 0); }
    """
    argv = [clang, "-target", "bpf", "-mcpu=v3", "-O2", f"-I{TOP}", "-c", "-xc", "-", "-o", "add.o"]
    subprocess.run(argv, input=source, text=True, cwd=tmp_path, check=True)
    assert atomic_operations(tmp_path / "add.o") == [ADD, ADD]


def test_old_libbpf_is_refused_before_anything_is_compiled(tmp_path):
    require_commands("make", "pkg-config")
    (tmp_path / "libbpf.pc").write_text("Name: libbpf\nDescription: old\nVersion: 0.5.0\n")
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    env["PKG_CONFIG_PATH"] = str(tmp_path)
    argv = ["make", "-j2", f"BUILD={tmp_path}/build"]
    done = subprocess.run(argv, cwd=TOP, env=env, text=True, capture_output=True, check=False)
    assert done.returncode
    assert "needs libbpf 1.1 or later, and this is 0.5.0" in done.stderr
    assert "make static" in done.stderr
    assert not (tmp_path / "build").exists()
