import functools
import subprocess
import sys

import pytest

from support import require_commands
from support.real import ROOT

SOURCES = ROOT / "tests/programs/corpus"
WORKLOADS = ROOT / "tests/workloads"
C_FLAGS = ("-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls")
C_SUPPORT = (f"-I{WORKLOADS}", WORKLOADS / "workload.c")
COMPILERS = {
    ".c": ("cc", *C_FLAGS, *C_SUPPORT),
    ".cc": ("g++", *C_FLAGS, "-xc", *C_SUPPORT, "-xc++"),
    ".rs": ("rustc", "-O", "-g"),
}
INTERPRETERS = {".py": sys.executable, ".cjs": "node"}


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Gives the command that runs a source file of the corpus, and compiles each only once."""

    @functools.cache
    def command(name):
        source = SOURCES / name
        if source.suffix in INTERPRETERS:
            require_commands(INTERPRETERS[source.suffix])
            return INTERPRETERS[source.suffix], source
        compiler = COMPILERS[source.suffix]
        require_commands(compiler[0])
        binary = tmp_path_factory.mktemp("corpus") / "app"
        subprocess.run([*compiler, source, "-o", binary], check=True)
        return (binary,)

    return command
