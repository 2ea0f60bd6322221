"""Whatever goes wrong, time is kept, losses show, the target runs on and no BPF object stays."""

import contextlib
import ctypes
import fcntl
import gzip
import os
import platform
import pwd
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support import LAYOUTS, OUTPUTS, Lab, Profile, about, require, require_commands, wait_until
from support.lab import OWN_ERROR, Recorder, Target

SYS_BPF = {"x86_64": 321, "aarch64": 280}
GET_NEXT_ID = {"prog": 11, "map": 12, "btf": 23, "link": 31}
SMALLEST_BUFFERS = ("--buffer-size", "64K")
PIPES = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)


def bpf_objects(pid):
    """The kinds and ids of what one process holds. Others may be using BPF too."""
    objects = set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found = re.findall(r"^(prog|map|btf|link)_id:\s+(\d+)", path.read_text(), re.MULTILINE)
            objects |= {(kind, int(number)) for kind, number in found}
    assert {"prog", "map"} <= {kind for kind, _ in objects}
    return objects


def is_loaded(kind, number):
    attributes = ctypes.create_string_buffer(struct.pack("3I", number - 1, 0, 0), 12)
    failed = ctypes.CDLL(None).syscall(
        SYS_BPF[platform.machine()], GET_NEXT_ID[kind], attributes, len(attributes)
    )
    return not failed and struct.unpack("3I", attributes)[1] == number


def assert_released(objects):
    # The kernel frees them after a grace period.
    wait_until(lambda: not any(is_loaded(*each) for each in objects), "the BPF objects are gone")


def now_us():
    return time.monotonic_ns() / 1000


def report_of(lab, recording):
    return Profile(lab.folder, lab.offcpu("report", *OUTPUTS, recording).stderr)


class Watch:
    """A run of offcpu on a steady target, with clocks on either side of its start and end."""

    def __init__(self, lab, target, *options, **popen):
        self.target = target
        self.spawned_us = now_us()
        log = lab.folder / "offcpu.log"
        with log.open("wb") as stderr:
            arguments = (*OUTPUTS, "-p", target.pid, *options)
            self.process = lab.spawn(lab.binary, *arguments, stderr=stderr, **popen)
        self.recorder = Recorder(self.process, log)
        self.live_us = now_us()
        self.objects = bpf_objects(self.process.pid)
        assert all(is_loaded(*each) for each in self.objects)

    def end(self, action, status=0):
        """Does what ends the recording, and checks the time and the kernel afterwards."""
        least_us = now_us() - self.live_us
        action()
        profile = self.recorder.wait(status)
        assert least_us - 1000 <= profile.counted_us("lifetime") <= now_us() - self.spawned_us
        profile.assert_adds_up()
        assert_released(self.objects)
        return profile

    def interrupt(self, status=0):
        return self.end(lambda: self.process.send_signal(signal.SIGINT), status)


@pytest.fixture
def target(lab):
    """Steps until it is finished, which fails if one of its sleeps was ever interrupted."""
    target = lab.start("load steady")
    target.release()
    return target


@pytest.fixture
def small_disk(lab):
    """A tmpfs of 8 KiB in another mount namespace, which goes away with the test."""
    require_commands("unshare", "mount")
    disk = lab.folder / "disk"
    disk.mkdir()
    script = "mount -t tmpfs -o size=8k tmpfs disk && echo ready && read line"
    holder = Target(lab.spawn("unshare", "--mount", "sh", "-c", script, **PIPES))
    return Path(f"/proc/{holder.pid}/root{disk}")


@pytest.fixture
def nobody(lab):
    """A user who can run what is in the lab's folder, and write the report."""
    lab.folder.chmod(0o755)
    lab.report.touch()
    lab.report.chmod(0o666)
    return pwd.getpwnam("nobody")


def stall(watch, seconds):
    watch.process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    watch.process.send_signal(signal.SIGCONT)


def test_stopped_reader_catches_up(lab, target):
    watch = Watch(lab, target)
    stall(watch, 2)
    time.sleep(0.2)
    profile = watch.interrupt()
    target.finish()
    assert profile.weight("steady") + profile.weight("[lost]") >= 0.9 * profile.weight()


def test_losses_show_in_every_output(lab, target):
    endings = ("html", "svg", "txt", "pb.gz", "speedscope.json", "trace.json", "data")
    outputs = [f"--output=all.{ending}" for ending in endings]
    watch = Watch(lab, target, *SMALLEST_BUFFERS, *outputs)
    stall(watch, 1.5)
    profile = watch.interrupt()
    target.finish()
    assert profile.summary["lost_records"] > 0
    assert profile.weight("[lost]") == about(profile.summary["lost_ns"] / 1000, 0, slack=100)
    assert profile.weight("[lost]") > profile.weight("step")
    assert "records were lost" in profile.stderr
    for ending in endings[:-1]:
        data = (lab.folder / f"all.{ending}").read_bytes()
        assert b"records were lost" in (gzip.decompress(data) if ending == "pb.gz" else data), (
            ending
        )
    reread = report_of(lab, "all.data")
    for key in ("lost_records", "lost_ns"):
        assert reread.summary[key] == profile.summary[key]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_smallest_buffers_with_the_largest_stacks(lab, target, layout):
    watch = Watch(lab, target, layout, *SMALLEST_BUFFERS, "--stack-size", "60K")
    time.sleep(0.4)
    profile = watch.end(target.finish)
    assert profile.weight("step") > 0
    assert profile.summary["lost_records"] or not profile.weight("[lost]")


def test_full_disk_ends_the_recording_and_keeps_its_time(lab, target, small_disk):
    watch = Watch(lab, target, "-o", small_disk / "full.data", "-F", 999)
    profile = watch.end(lambda: None, OWN_ERROR)
    target.finish()
    assert "No space left on device" in profile.stderr
    assert profile.weight("step") > 0
    assert not profile.summary["complete"]
    reread = report_of(lab, small_disk / "full.data")
    assert not reread.summary["complete"]
    assert "incomplete" in reread.stderr
    assert reread.weight() <= profile.weight() + 1000


def test_full_disk_spares_the_earlier_file_and_other_outputs(lab, target, small_disk):
    page = small_disk / "page.html"
    page.write_text("earlier")
    watch = Watch(lab, target, "-o", page, "-o", "later.txt")
    time.sleep(0.2)
    profile = watch.interrupt(OWN_ERROR)
    target.finish()
    assert "page.html: No space left on device" in profile.stderr
    assert list(small_disk.iterdir()) == [page]
    assert page.read_text() == "earlier"
    assert (lab.folder / "later.txt").read_text()


def test_closed_output_pipe_spares_other_outputs(lab, target):
    watch = Watch(lab, target, "-o", "-", "--format", "folded", stdout=subprocess.PIPE)
    watch.process.stdout.close()
    time.sleep(0.2)
    assert "Broken pipe" in watch.interrupt(OWN_ERROR).stderr
    target.finish()


@pytest.mark.parametrize("ending", ["--duration=0.2", "--every=0.2"])
def test_stalled_output_pipe_yields_to_a_signal(lab, target, ending):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    arguments = ("-p", target.pid, ending, "-o", "-", "--format=html", "-o", "later.txt")
    process = lab.spawn(lab.binary, *arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert os.read(reader, 1)
    # The first signal may only end the recording.
    wait_until(lambda: process.terminate() or process.poll() is not None, "offcpu exits")
    assert b"Nothing was reading" in process.stderr.read()
    assert process.returncode == OWN_ERROR
    os.close(reader)
    target.finish()
    assert list(lab.folder.glob("later*.txt"))


def test_killed_target_keeps_its_time_and_names(lab, target):
    watch = Watch(lab, target)
    time.sleep(0.4)
    profile = watch.end(target.process.kill)
    assert profile.summary["complete"]
    assert profile.weight("main", "steady", "step") >= 0.7 * profile.weight()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reused_pid_is_not_profiled(lab, layout):
    require_commands("unshare", "nsenter")
    unshare = ("unshare", "--pid", "--fork", "--mount-proc", *lab.command("load succession"))
    init = Target(lab.spawn(*unshare, env={**lab.env, "WORKLOAD_HELD": "1"}, **PIPES))
    spaces = f"/proc/{init.pid}/ns"
    enter = ("nsenter", f"--pid={spaces}/pid_for_children", f"--mount={spaces}/mnt")
    pids = (lab.measured("first"), lab.measured("second"))
    recorder = lab.record(
        layout, "-p", f"{pids[0]},{pids[1]}", via=(*enter, "env", "-C", lab.folder)
    )
    parent = recorder.process.pid
    objects = bpf_objects(int(Path(f"/proc/{parent}/task/{parent}/children").read_text()))
    init.release()
    profile = recorder.wait()
    init.await_ready()
    init.finish()
    lifetimes_us = {thread["pid"]: thread["lifetime_ns"] / 1000 for thread in profile.threads}
    assert len(profile.threads) == 2
    assert lifetimes_us[pids[1]] - lifetimes_us[pids[0]] >= 0.9 * lab.measured("rest")
    assert profile.weight("impostor") == 0
    assert profile.weight("original") >= 0.9 * profile.weight("[sleeping]")
    profile.assert_adds_up()
    assert_released(objects)


@pytest.mark.parametrize("layout", ["--sampler=auto", *LAYOUTS])
def test_setuid_exec(lab, nobody, layout):
    require(not os.statvfs(lab.folder).f_flag & os.ST_NOSUID, "a file system that honours setuid")
    require("NoNewPrivs:\t0" in Path("/proc/self/status").read_text(), "setuid programs")
    program = Path(shutil.copy(lab.command("load")[0], lab.folder))
    owner = nobody.pw_uid - 1
    os.chown(program, owner, nobody.pw_gid)
    program.chmod(0o4750)
    recorder = lab.record(layout, "--user", "nobody", "--", program, "errand", 300)
    objects = bpf_objects(recorder.process.pid)
    profile = recorder.wait()
    assert lab.measured("euid") == owner
    assert profile.weight("main", "rest") == about(lab.measured("rest"))
    assert profile.counted_us("running") >= 0.99 * 300_000
    sampled_us = profile.weight("work", "[running]")
    if layout in ("--sampler=auto", "--sampler=cpu"):
        assert sampled_us >= 0.5 * 300_000
    else:
        assert sampled_us + profile.weight("[unsampled]", "[running]") >= 0.8 * 300_000
    profile.assert_adds_up()
    assert_released(objects)


def test_two_runs_at_once(lab, target):
    (lab.folder / "other").mkdir()
    with Lab(lab.build, lab.folder / "other") as other:
        first, second = Watch(lab, target), Watch(other, target)
        assert not first.objects & second.objects
        time.sleep(0.4)
        profiles = [first.interrupt()]
        time.sleep(0.2)
        profiles.append(second.end(target.finish))
    for profile in profiles:
        assert profile.summary["lost_records"] == 0
        assert profile.weight("step") >= 0.8 * profile.weight()


def test_second_run_leaves_a_growing_recording_alone(lab, target):
    watch = Watch(lab, target, "-o", "same.data")
    wait_until((lab.folder / "same.data").exists, "the first run has its file")
    assert "another run" in lab.offcpu("-o", "same.data", "--", "true").stderr
    watch.end(target.finish)
    (second,) = lab.folder.glob("same-*.data")
    assert report_of(lab, "same.data").thread_names == {"load"}
    assert report_of(lab, second).thread_names == {"true"}


def test_killed_offcpu_leaves_a_recording_and_nothing_else(lab, target):
    watch = Watch(lab, target, "-o", "killed.data")

    def flushed():
        """Names may follow their stacks in a later flush."""
        report = (lab.binary, "report", "-o", "-", "--format", "folded", "killed.data")
        done = subprocess.run(report, cwd=lab.folder, capture_output=True, check=False)
        rows = done.stdout.splitlines()
        return sum(int(row.split()[-1]) for row in rows if b";step;" in row) > 500_000

    wait_until(flushed, "the recording is flushed")
    watch.process.kill()
    watch.process.wait()
    most_us = now_us() - watch.spawned_us
    assert_released(watch.objects)
    target.finish()
    profile = report_of(lab, "killed.data")
    assert not profile.summary["complete"]
    assert "incomplete" in profile.stderr
    assert 400_000 <= profile.weight("step") <= profile.weight() <= most_us
    profile.assert_adds_up()
    assert not list(lab.folder.glob(".offcpu-*"))


def test_command_outlives_a_killed_offcpu(lab):
    log = lab.folder / "offcpu.log"
    with log.open("wb") as stderr:
        command = ("sh", "-c", "echo ready; read line; echo ready")
        process = lab.spawn(lab.binary, *OUTPUTS, "--", *command, stderr=stderr, **PIPES)
    shell = Target(process)
    objects = bpf_objects(process.pid)
    process.kill()
    assert_released(objects)
    shell.release()
    shell.await_ready()


@pytest.mark.parametrize("field", ["pw_name", "pw_uid"])
def test_user_gives_identity_and_environment(lab, nobody, field):
    script = 'echo "$HOME $USER $LOGNAME"; cat /proc/self/status'
    command = ("--user", getattr(nobody, field), "--", "sh", "-c", script)
    environment, *lines = lab.offcpu(*OUTPUTS, *command, extra_groups=[4321]).stdout.splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    assert environment == f"{nobody.pw_dir} nobody nobody"
    assert status["Uid"] == [str(nobody.pw_uid)] * 4
    assert status["Gid"] == [str(nobody.pw_gid)] * 4
    assert set(map(int, status["Groups"])) == set(os.getgrouplist("nobody", nobody.pw_gid))
    assert int(status["CapPrm"][0], 16) == 0


@pytest.mark.parametrize("name", ["HEADERS", "PROFILES_HEADERS"])
def test_another_user_gets_no_push_credentials(lab, nobody, name):
    variable = f"OTEL_EXPORTER_OTLP_{name}"
    via = ["env", f"{variable}=key=secret"]
    command = ("--", "sh", "-c", f'echo "[${variable}]"')
    assert lab.offcpu(*OUTPUTS, *command, via=via).stdout == "[key=secret]\n"
    assert lab.offcpu(*OUTPUTS, "--user", nobody.pw_name, *command, via=via).stdout == "[]\n"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_user_is_profiled_from_the_exec(lab, nobody, layout):
    program = shutil.copy(lab.command("load")[0], lab.folder)
    profile = lab.record(layout, "--user", "nobody", "--", program, "errand", 150).wait()
    assert lab.measured("euid") == nobody.pw_uid
    assert profile.thread_names == {"load"}
    assert profile.weight("main", "rest") == about(lab.measured("rest"))
    assert profile.weight("main", "work", "[running]") >= 0.7 * 150_000
    profile.assert_adds_up()


@pytest.mark.parametrize(
    ("arguments", "via", "message"),
    [
        ("--user no-such-user -- touch ran", "", "there is no user 'no-such-user'"),
        ("--user 4294967296 -- touch ran", "", "there is no user '4294967296'"),
        ("--user nobody -p 4194304", "", "--user needs a command"),
        ("--user nobody -- touch ran", "setpriv --bounding-set=-setuid", "cannot become nobody"),
    ],
)
def test_user_is_checked_before_anything_starts(lab, arguments, via, message):
    require_commands(*via.split()[:1])
    assert message in lab.offcpu(*arguments.split(), via=via.split(), status=OWN_ERROR).stderr
    assert not list(lab.folder.iterdir())
