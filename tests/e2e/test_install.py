"""What `make install` and `make deb` deliver works away from the checkout, and is documented."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import about, require_commands

TOP = Path(__file__).resolve().parents[2]
PREFIX = "opt/profiling"
MAN_PAGE = "share/man/man1/offcpu.1"
BASH_COMPLETION = "share/bash-completion/completions/offcpu"
UNIT = "lib/systemd/system/offcpu@.service"
ZSH_COMPLETION = "share/zsh/site-functions/_offcpu"

# Completion works only in the line editor, so this types a line and a tab into a terminal.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'offcpu() { print -r "got <$*>" }'
zpty -w shell "$2"$'\t'
zpty -r shell output $'*got <[^$]*>\r'
print -r -- $output
zpty -d shell
"""


def output(*argv, **how):
    return subprocess.check_output(argv, text=True, stdin=subprocess.DEVNULL, timeout=60, **how)


def make(build, *arguments):
    """Never rebuilds the binary under test, whose flags are not known here."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    output("make", f"BUILD={build}", f"--assume-old={build}/offcpu", *arguments, cwd=TOP, env=env)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def options_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z]\b)", text))


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage") / "with space"
    make(build, "install", f"DESTDIR={stage}", f"PREFIX=/{PREFIX}")
    return stage / PREFIX


@pytest.fixture(scope="module")
def version(installed):
    line = output(installed / "bin/offcpu", "--version")
    assert re.fullmatch(r"offcpu \d+\.\d+\.\d+\n", line)
    return line.split()[1]


@pytest.fixture(scope="module")
def package(build, version):
    require_commands("dpkg-deb", "dpkg-shlibdeps")
    make(build, "deb")
    (path,) = build.glob(f"offcpu_{version}_*.deb")
    return path


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    output("dpkg-deb", "-x", package, root)
    return root / "usr"


@pytest.fixture(scope="module")
def help_text(installed):
    return output(installed / "bin/offcpu", "--help")


@pytest.fixture(scope="module")
def options(help_text):
    """Each option's spellings."""
    rows = re.findall(r"^  (?:(-\w), | {4})(--[a-z-]+)", help_text, re.MULTILINE)
    assert len(rows) > 30
    return [set(row) - {""} for row in rows]


def complete_in_bash(installed, *words):
    script = """source "$0"; COMP_WORDS=(offcpu "$@"); COMP_CWORD=$#
        registered=($(complete -p offcpu)); "${registered[2]}"; printf '%s\\n' "${COMPREPLY[@]}"
    """
    return set(output("bash", "-c", script, installed / BASH_COMPLETION, *words, cwd=TOP).split())


def test_uninstall_removes_what_install_adds(build, tmp_path):
    make(build, "install", f"DESTDIR={tmp_path}", "PREFIX=/usr")
    expected = {"bin/offcpu", MAN_PAGE, BASH_COMPLETION, ZSH_COMPLETION}
    assert files_under(tmp_path) == {f"usr/{name}" for name in expected}
    make(build, "uninstall", f"DESTDIR={tmp_path}", "PREFIX=/usr")
    assert not files_under(tmp_path)


@pytest.mark.parametrize("delivery", ["installed", "unpacked"])
def test_profiles_with_no_checkout_or_compiler(lab, request, delivery):
    lab.binary = request.getfixturevalue(delivery) / "bin/offcpu"
    lab.env["PATH"] = str(lab.binary.parent)
    workload = shutil.copy(lab.command("states")[0], lab.folder)
    profile = lab.record("-o", "page.html", "--", workload, "shift", 2).wait()
    assert profile.weight("main", "shift", "rest") == about(lab.measured("rest"))
    assert "<script" in (lab.folder / "page.html").read_text()


def test_package_declares_its_libraries(package, version):
    def field(name):
        return output("dpkg-deb", "--field", package, name).strip()

    assert field("Version") == version
    for library in ("libc6", "libbpf", "libcapstone", "libdw", "libelf", "libzstd"):
        assert library in field("Depends")
    assert not re.search("debuginfod|clang|llvm|-dev", field("Depends"))
    assert "libdebuginfod" in field("Suggests")


def test_package_holds_the_licence_and_manual(package, unpacked):
    assert files_under(unpacked) >= {
        f"{MAN_PAGE}.gz",
        BASH_COMPLETION,
        "share/zsh/vendor-completions/_offcpu",
        "share/doc/offcpu/copyright",
        "share/doc/offcpu/docs/troubleshooting.md",
    }
    for line in output("dpkg-deb", "--contents", package).splitlines():
        assert re.match(r"[d-]rw[x-](r-[x-]){2} root/root ", line)


def test_unit_is_valid_hardened_and_off(package, unpacked, tmp_path):
    require_commands("systemd-analyze")
    assert not re.search(
        "inst|rm", output("sh", "-c", 'dpkg-deb --ctrl-tarfile "$0" | tar t', package)
    )
    assert {name for name in files_under(unpacked) if "systemd" in name} == {UNIT}
    unit = tmp_path / "offcpu@web.service"
    unit.write_text((unpacked / UNIT).read_text().replace("=/usr/bin/", f"={unpacked}/bin/"))
    assert output("systemd-analyze", "verify", "--man=no", unit, stderr=subprocess.STDOUT) == ""
    output("systemd-analyze", "security", "--offline=yes", "--threshold=50", unit)


def test_unit_has_the_capabilities_and_calls_to_record(lab, unpacked):
    require_commands("systemd-analyze", "setpriv", "strace")
    unit = (unpacked / UNIT).read_text()

    def setting(name):
        return " ".join(re.findall(rf"^{name}=(.*)", unit, re.MULTILINE)).split()

    def calls_in(name):
        if not name.startswith("@"):
            return {name}
        members = re.findall(
            r"^ +([@\w-]+)$", output("systemd-analyze", "syscall-filter", name), re.M
        )
        return set().union(*map(calls_in, members))

    kept = ",".join(f"+{name[4:].lower()}" for name in setting("CapabilityBoundingSet"))
    via = ("strace", "-fqo", "calls", "setpriv", "--no-new-privs", f"--bounding-set=-all,{kept}")
    options = re.search(r'"OPTIONS=(.*)"', unit)[1].split()
    target = lab.start("waits dives 1")
    log = lab.record("-p", target.pid, "-d0.3", *options, via=via).wait().stderr
    assert "warning" not in log
    (folded,) = lab.folder.glob("profile-*.folded")
    assert "main;dives;await_start" in folded.read_text()
    made = set(re.findall(r"^\d+ +(\w+)\(", (lab.folder / "calls").read_text(), re.MULTILINE))
    assert "bpf" in made
    assert made <= set().union(*map(calls_in, setting("SystemCallFilter")))


def test_help_fits_a_terminal_and_ends_in_examples(help_text):
    assert max(map(len, help_text.splitlines())) <= 80
    heading, *examples = help_text.split("\n\n")[-1].splitlines()
    assert heading == "Examples:"
    assert examples and all("offcpu " in line for line in examples)


def test_man_page_renders_and_has_every_option(installed, options, version):
    require_commands("groff")
    groff = ("groff", "-man", "-Tascii", "-ww", installed / MAN_PAGE)
    assert output(*groff, "-z", stderr=subprocess.STDOUT) == ""
    page = output(*groff, "-P-cbou")
    assert f"offcpu {version}" in page
    headings = re.findall(r"^ +((?:--?[\w-]+, )*--[a-z-]+)", page, re.MULTILINE)
    assert options_in(" ".join(headings)) == set().union(*options)


def test_usage_page_has_every_option(options):
    documented = options_in((TOP / "docs/usage.md").read_text())
    assert [spellings for spellings in options if not spellings & documented] == []


def test_bash_offers_every_option(installed, options):
    offered = complete_in_bash(installed, "--") | complete_in_bash(installed, "diff", "--")
    assert offered == {max(spellings, key=len) for spellings in options}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("re", "report"),
        ("--thre", "--thread --threshold"),
        ("report --thre", "--thread"),
        ("report READ", "README.md"),
        ("--format s", "svg speedscope"),
        ("--sampler = t", "thread"),
        ("--state running,sl", "running,sleeping"),
        ("--user roo", "root"),
        ("-d 1", ""),
        ("-d 1 -- cat LICEN", "LICENSE"),
    ],
)
def test_bash_completes(installed, line, expected):
    assert complete_in_bash(installed, *line.split()) == set(expected.split())


def test_bash_completes_processes(installed):
    assert str(os.getpid()) in complete_in_bash(installed, "-p", "")


def test_zsh_has_every_option(installed, options):
    assert options_in((installed / ZSH_COMPLETION).read_text()) >= set().union(*options)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [("-d 1 --sampler th", "-d 1 --sampler thread"), ("diff --hide", "diff --hide-idle")],
)
def test_zsh_completes(installed, typed, completed):
    require_commands("zsh")
    folder = (installed / ZSH_COMPLETION).parent
    assert f"got <{completed}>" in output("zsh", "-fc", ZSH_DRIVER, "-", folder, f"offcpu {typed}")
