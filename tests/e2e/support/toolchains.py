"""The Python, Java, Node and Go under test: the system's, unless the environment names others."""

import os
import shutil
from pathlib import Path

from .expect import require

SUFFIXES = {"python": ".py", "java": ".java", "node": ".cjs", "go": ".go"}


def executable(runtime):
    java_home = os.environ.get("OFFCPU_JAVA_HOME")
    name = {
        "python": os.environ.get("OFFCPU_PYTHON", "/usr/bin/python3"),
        "java": f"{java_home}/bin/java" if java_home else "java",
        "node": os.environ.get("OFFCPU_NODE", "node"),
        "go": os.environ.get("OFFCPU_GO", "go"),
    }[runtime]
    require(shutil.which(name), name)
    return Path(shutil.which(name)).resolve()


def go_build(lab, *arguments):
    """From Go 1.20, the first build also compiles the standard library."""
    env = {**lab.env, "GOCACHE": str(lab.build / "tests/go-cache")}
    lab.run(executable("go"), "build", *arguments, env=env, patience_s=240)


def prepare(lab, runtime, stem):
    """Builds the runtime's source with this path and its suffix. Returns the command line."""
    program, source = executable(runtime), stem.with_suffix(SUFFIXES[runtime])
    if runtime == "java":
        source = source.with_stem(stem.name.title())
        lab.run(program.with_name("javac"), "-d", lab.folder, source)
        return [program, "-cp", lab.folder, source.stem]
    if runtime == "go":
        go_build(lab, "-ldflags=-s -w", "-o", stem.name, source)
        return [lab.folder / stem.name]
    return [program, source]
