"""What `cmake --install` and CPack deliver, used from outside the checkout."""

import os
import shutil

import pytest
from harness import run


def test_programs_and_unit(prefix, root):
    assert "effort" in run(prefix / "bin/phasor", "plan", root / "examples/census")
    unit = (prefix / "lib/systemd/user/phasord.service").read_text()
    assert f"ExecStart={prefix}/bin/phasord\n" in unit


# Each prints what its shell offers at the end of the line that it is given.
COMPLETERS = {
    "bash": (
        "share/bash-completion/completions/phasor",
        'source "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _phasor phasor "${1##*[ =]}"; '
        "echo ${COMPREPLY[*]}",
    ),
    "zsh": (
        "share/zsh/vendor-completions/_phasor",
        "words=(${(z)1}); PREFIX=$words[-1] CURRENT=$#words; "
        "_describe() { echo ${${(P)3}%%:*} }; () { source $1 } $0",
    ),
    "fish": (
        "share/fish/vendor_completions.d/phasor.fish",
        "source $argv[1]; complete -C $argv[2]",
    ),
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completion(prefix, shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    file, script = COMPLETERS[shell]
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}

    def complete(line):
        said = run(shell, "-c", script, prefix / file, line, env=env)
        return [each.partition("\t")[0] for each in said.splitlines()]

    run(prefix / "bin/phasor", "create", "census")
    assert complete("phasor fing") == ["fingerprint"]
    assert complete("phasor plan cen") == ["census"]
    lead = "" if shell == "bash" else "--scheme="
    assert complete("phasor fingerprint census --scheme=t") == [f"{lead}tft"]


def test_the_exported_target(prefix, root, build, tmp_path):
    # It must find the same libraries as Phasor was built with.
    cache = dict(
        line.split("=", 1)
        for line in (build / "CMakeCache.txt").read_text().splitlines()
        if "=" in line
    )
    if cache["PHASOR_SANITIZE:STRING"]:
        pytest.skip("a sanitized library needs a sanitized program")
    found = [
        f"-D{key}={value}"
        for key, value in cache.items()
        if key.startswith(("Boost_DIR:", "CapnProto_DIR:"))
    ]
    consumer = tmp_path / "consumer"
    run("cmake", "-S", root / "examples/cmake", "-B", consumer, f"-DPhasor_ROOT={prefix}", *found)
    run("cmake", "--build", consumer)
    assert run(consumer / "count_passes", root / "examples/census") == "3\n"


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_deb(build, root, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("phasor_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert "libsqlite3" in depends
    assert "-dev" not in depends
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert "effort" in run(usr / "bin/phasor", "plan", root / "examples/census")
    assert "ExecStart=/usr/bin/phasord\n" in (usr / "lib/systemd/user/phasord.service").read_text()
    assert (usr / "share/man/man1/phasor.1").is_file()
