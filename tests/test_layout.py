"""Data flows one way: a folder includes only itself and the folders before it."""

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
    "src/stacks",
    "src/recording",
    "src/collect",
    "src/profile",
    "src/export",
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
