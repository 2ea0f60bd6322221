"""Each runtime's frames are the true ones, while its code is replaced or its stacks move."""

import pytest

from support import paths
from support.toolchains import SUFFIXES

# The container has pids and a /tmp of its own, and its runtime at a path that is empty outside.
CONTAINER = (
    *("unshare", "--pid", "--fork", "--mount", "--mount-proc", "sh", "-c"),
    'mount --rbind / inside && mount -t tmpfs none /tmp && exec "$0" "$@"',
)


@pytest.mark.parametrize("runtime", SUFFIXES)
def test_in_a_container(lab, runtime):
    def contain(command):
        program, *arguments = command
        (lab.folder / "inside").mkdir()
        return [*CONTAINER, f"{lab.folder}/inside{program}", *arguments]

    judgement = paths.follow(lab, runtime, "churn", 1.2, contain)
    print(judgement.worst())
    assert judgement.share(paths.WRONG) == 0
    # Java names are in doubt until offcpu has first read them, which a busy machine delays.
    assert judgement.share(paths.WHOLE) > (0.5 if runtime == "java" else 0.7)
    assert len(judgement.made) >= paths.DOORS


@pytest.mark.parametrize(
    ("frames", "verdict"),
    [
        ("walk door1 made4 grind", paths.WHOLE),
        ("walk door1 made4 receive pipe_read", paths.WHOLE),
        ("walk door1 made4 pipe_read", paths.PARTIAL),
        ("walk made4 grind", paths.PARTIAL),
        ("pipe_read", paths.UNNAMED),
        ("walk door1 made3 grind", paths.WRONG),
        ("walk door1 made4 grind pipe_read", paths.WRONG),
        ("walk door1 door1 made4", paths.WRONG),
        ("door1 walk", paths.WRONG),
    ],
)
def test_the_judge(frames, verdict):
    stack = [name if "_" in name else f"{name} (paths.py)_[j]" for name in frames.split()]
    assert paths.judge("python", stack) == verdict
