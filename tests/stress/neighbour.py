"""A small graph goes on answering while a huge one loads."""

import json
import subprocess

from service import BIN, Figures, Json, Service, put


def probe_during(service: Service, *command: object) -> Json:
    """The round trips of `ready` on the small graph, for as long as the command runs."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    probe = service.spawn(BIN.parent / "tests" / "latency_probe", "small", "y", **pipes)
    assert probe.stdout and probe.stdout.readline() == b"connected\n"
    assert service.spawn(*command, stdout=subprocess.DEVNULL).wait() == 0
    output, _ = probe.communicate()
    assert probe.returncode == 0
    return json.loads(output)


def run(service: Service, size: int, seed: int) -> Figures:
    """Loads `size` nodes. It reports the times, and leaves judging them to the reader."""
    huge = service.folder / "huge.pb"
    generator = service.spawn(BIN / "phasor_generate", "layered", size, huge, "--seed", seed)
    assert generator.wait() == 0
    service.ask("create", "small")
    service.ask("edit", "small", stdin=[put("x", "Const"), put("y", "Neg", "x")])

    quiet = probe_during(service, "sleep", size / 1e6)
    loading = probe_during(service, BIN / "phasor", "--no-start", "load", "huge", huge)
    return (
        {"nodes": service.ask("status", "huge")["nodes"]}
        | {f"quiet_{name}": value for name, value in quiet.items()}
        | {f"loading_{name}": value for name, value in loading.items()}
    )
