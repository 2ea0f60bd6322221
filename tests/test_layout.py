"""Data flows one way: a folder includes only itself and the folders before it."""

import graphlib
import re
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent.parent
LAYERS = [
    "vmlinux",
    "bpf",
    "src/base",
    "src/target",
    "src/capture",
    "src/elf",
    "src/symbols",
    "src/unwind",
    "src/runtimes",
    "src/process",
    "src/recording",
    "src/collect",
    "src/profile",
    "src/analysis",
    "src/export",
    "src/deliver",
    "src/cli",
]


def includes(layer, pattern):
    """Each source file of the layer, with each match of the pattern after an #include."""
    for path in sorted((TOP / layer).rglob("*.[ch]")):
        for name in re.findall(rf"^\s*#\s*include\s*{pattern}", path.read_text(), re.MULTILINE):
            yield path, name


def test_every_folder_has_a_place():
    folders = {f"src/{path.name}" for path in (TOP / "src").iterdir()}
    assert folders == {layer for layer in LAYERS if layer.startswith("src/")}


@pytest.mark.parametrize("layer", LAYERS)
def test_includes_only_earlier_folders(layer):
    later = {TOP / name for name in LAYERS[LAYERS.index(layer) + 1 :]}
    for path, name in includes(layer, r'["<](.+?)[">]'):
        for searched in (path.parent, TOP / "src", TOP):
            assert later.isdisjoint((searched / name).resolve().parents), f"{path} includes {name}"


@pytest.mark.parametrize("layer", sorted(set(LAYERS) - {"bpf", "src/capture"}))
def test_only_capture_uses_libbpf(layer):
    assert list(includes(layer, r"<(bpf/.+?)>")) == []


def test_no_files_include_each_other():
    """A source file and its header count as one."""
    needs = {}
    for layer in LAYERS:
        for path, name in includes(layer, r'"(.+?)"'):
            found = next((top / name for top in (TOP / "src", TOP) if (top / name).exists()), None)
            if found and found.with_suffix("") != path.with_suffix(""):
                needs.setdefault(path.with_suffix(""), set()).add(found.with_suffix(""))
    assert needs
    graphlib.TopologicalSorter(needs).prepare()


@pytest.mark.parametrize("layer", LAYERS)
def test_each_header_says_its_job(layer):
    for path in (TOP / layer).rglob("*.h"):
        opening = re.sub(r"/\* SPDX.*\n", "", path.read_text())
        assert opening.startswith("/*"), path
