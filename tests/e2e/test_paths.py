"""Root's outputs go where it was told, whatever other users have put in the way."""

import os

import pytest

from support.lab import OWN_ERROR

INVOKER, STRANGER = 1234, 4321


@pytest.mark.parametrize("exists", [True, False])
def test_planted_symlinks_are_not_written_through(lab, exists):
    victim = lab.folder / "victim"
    if exists:
        victim.write_text("precious")
    for name in ("out.html", "out.data", "out.data.old"):
        (lab.folder / name).symlink_to(victim)
    lab.env |= {"SUDO_UID": "1234", "SUDO_GID": "5678"}
    lab.offcpu("-o", "out.html", "-o", "out.data", "--", "true")
    assert victim.exists() == exists
    assert not exists or (victim.read_text(), victim.stat().st_uid) == ("precious", 0)
    assert not (lab.folder / "out.html").is_symlink()
    assert not (lab.folder / "out.data").is_symlink()


def test_outputs_belong_to_the_user_who_ran_sudo(lab):
    lab.env |= {"SUDO_UID": "1234", "SUDO_GID": "5678"}
    lab.offcpu("--", "true")
    lab.offcpu("report", "-o", "again.svg", "offcpu.data")
    for name in ("offcpu.html", "offcpu.data", "again.svg"):
        status = (lab.folder / name).stat()
        assert (status.st_uid, status.st_gid) == (1234, 5678), name
    assert (lab.folder / "offcpu.data").stat().st_mode & 0o077 == 0


@pytest.fixture
def shortcut(lab):
    """`outer` is root's link to the link `inner`, which leads to the directory `real`."""
    (lab.folder / "real").mkdir()
    (lab.folder / "inner").symlink_to("real")
    (lab.folder / "outer").symlink_to(lab.folder / "inner")
    lab.env["SUDO_UID"] = str(INVOKER)
    return lab.folder / "inner"


@pytest.mark.parametrize("path", ["inner/out.txt", "outer/out.txt", "real/../inner//out.txt"])
def test_strangers_link_to_a_directory_is_refused(lab, shortcut, path):
    os.lchown(shortcut, STRANGER, STRANGER)
    assert "another user's" in lab.offcpu("-o", path, "--", "true", status=OWN_ERROR).stderr
    assert not list((lab.folder / "real").iterdir())


@pytest.mark.parametrize("owner", [0, INVOKER])
def test_own_link_to_a_directory_is_followed(lab, shortcut, owner):
    os.lchown(shortcut, owner, owner)
    lab.offcpu("-o", "outer/out.txt", "--", "true")
    assert (lab.folder / "real/out.txt").read_text()


def test_loop_of_links_is_an_error(lab):
    (lab.folder / "loop").symlink_to("loop")
    stderr = lab.offcpu("-o", "loop/out.txt", "--", "true", status=OWN_ERROR).stderr
    assert "Too many levels" in stderr


@pytest.mark.parametrize("name", ["offcpu.html", "offcpu.data"])
def test_strangers_pipe_is_refused(lab, name):
    os.mkfifo(lab.folder / name)
    os.chown(lab.folder / name, STRANGER, STRANGER)
    assert "another user's pipe" in lab.offcpu("--", "true", status=OWN_ERROR).stderr


def test_recording_that_cannot_be_set_aside_stops_the_command_from_running(lab):
    (lab.folder / "offcpu.data").touch()
    (lab.folder / "offcpu.data.old").mkdir()
    assert "offcpu.data.old" in lab.offcpu("--", "touch", "ran", status=OWN_ERROR).stderr
    assert not (lab.folder / "ran").exists()
