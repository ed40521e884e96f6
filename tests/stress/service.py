"""A private daemon for one stress run, and the commands that talk to it."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PHASOR_BIN", ROOT / "build" / "bin"))
# Sanitizers hold freed memory back, so the resident size then says nothing about Phasor.
SANITIZED = "PHASOR_SANITIZED" in os.environ
# Only ends a run that hangs.
PATIENCE = 300
MIB = 1 << 20

Json = Any
Figures = dict[str, float]


def put(name: str, op: str, *inputs: str, **fields: Json) -> Json:
    return {"put": {"name": name, "op": op, "input": inputs, **fields}}


class Service:
    """No command starts a daemon by itself here, so one that dies cannot go unnoticed."""

    daemon: subprocess.Popen[bytes]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.env = os.environ | {"PHASOR_HOME": str(self.home)}
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> "Service":
        self.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.daemon.terminate()
                assert self.daemon.wait(PATIENCE) == 0
        finally:
            for process in self.processes:
                process.kill()
                process.wait()

    def spawn(self, *command: object, **streams: Any) -> subprocess.Popen[bytes]:
        """The process is ended with the run, at the latest."""
        self.processes = [process for process in self.processes if process.returncode is None]
        self.processes.append(subprocess.Popen(list(map(str, command)), env=self.env, **streams))
        return self.processes[-1]

    def start(self) -> None:
        """Returns when the daemon listens, which it reports as it would to systemd."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind("")
            manager.settimeout(PATIENCE)
            self.env["NOTIFY_SOCKET"] = "@" + manager.getsockname()[1:].decode()
            self.daemon = self.spawn(BIN / "phasord", stderr=subprocess.DEVNULL)
            assert manager.recv(100) == b"READY=1"

    def kill(self) -> None:
        self.daemon.kill()
        self.daemon.wait()

    def begin(self, *words: object, **streams: Any) -> subprocess.Popen[bytes]:
        return self.spawn(BIN / "phasor", "--json", "--no-start", *words, **streams)

    def ask(self, *words: object, stdin: Json = None, status: int = 0) -> Json:
        process = self.begin(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        output, _ = process.communicate(json.dumps(stdin).encode(), PATIENCE)
        assert process.returncode == status, (words, process.returncode, output[:1000])
        return json.loads(output)

    @contextlib.contextmanager
    def stream(
        self, graph: str, text: Iterable[str], answers: IO[bytes] | int
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Feeds `phasor edit` from a thread, and on leaving waits for it to end."""
        editor = self.begin("edit", graph, stdin=subprocess.PIPE, stdout=answers)

        def feed() -> None:
            assert editor.stdin
            with contextlib.suppress(BrokenPipeError), editor.stdin as pipe:
                pipe.writelines(map(str.encode, text))

        feeder = threading.Thread(target=feed, daemon=True)
        feeder.start()
        yield editor
        editor.wait(PATIENCE)
        feeder.join()

    def resident_mib(self) -> float:
        return float(self.ask("daemon", "status")["resident_bytes"] / MIB)
