"""Runs the real binaries, with a home and a daemon of their own."""

import contextlib
import ctypes
import json
import os
import pty
import queue
import select
import signal
import subprocess
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PHASOR_BIN", ROOT / "build" / "bin"))
FIXTURES = ROOT / "tests" / "e2e" / "fixtures"
# Only ends a test that hangs. Nothing is expected to come near it.
PATIENCE = 60


def run(*words, **options):
    """The output of any program, which must succeed."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def process_handle(pid):
    """Becomes readable when the process ends. Some builds of Python have no os.pidfd_open()."""
    handle = ctypes.CDLL(None).pidfd_open(pid, 0)
    assert handle >= 0, f"there is no process {pid}"
    return handle


class Stream:
    """A command that is still running, whose JSON lines are read one at a time."""

    def __init__(self, process):
        self.process = process
        self.lines = queue.Queue()
        threading.Thread(target=self._collect, daemon=True).start()

    def _collect(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def send(self, value):
        self.process.stdin.write(json.dumps(value) + "\n")
        self.process.stdin.flush()

    def next(self):
        """The next line, or None once the output has ended."""
        line = self.lines.get(timeout=PATIENCE)
        return line and json.loads(line)

    def exit_status(self):
        return self.process.wait(timeout=PATIENCE)


class Phasor:
    """Runs `phasor` in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        # A daemon that is still starting when its test ends misses the stop, and must end itself.
        self.env = os.environ | {"PHASOR_HOME": str(self.home), "PHASOR_IDLE_SECONDS": "120"}
        self.streams = []

    def command(self, *words):
        return [str(BIN / "phasor"), *map(str, words)]

    def run(self, *words, stdin="", status=0):
        """Checks the exit status, unless `status` is None. Bytes in give bytes out."""
        done = subprocess.run(
            self.command(*words),
            input=stdin,
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=isinstance(stdin, str),
            timeout=PATIENCE,
            check=False,
        )
        assert status in (None, done.returncode), (words, done.returncode, done.stdout, done.stderr)
        return done

    def __call__(self, *words, stdin="", status=0):
        """The command's JSON answer."""
        return json.loads(self.run("--json", *words, stdin=stdin, status=status).stdout)

    def refusal(self, *words, stdin="", status=2):
        """The kind and message of the error that the command must give."""
        answer = self(*words, stdin=stdin, status=status)
        return answer["error"], answer["message"]

    def edit(self, graph, *lines, flags=(), status=0):
        """The answers to these lines. A string is sent as it is, anything else as JSON."""
        text = "".join((x if isinstance(x, str) else json.dumps(x)) + "\n" for x in lines)
        done = self.run("edit", graph, "--json", *flags, stdin=text, status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def on_terminal(self, *words, status=0, **variables):
        """All that the command shows when its output is a terminal."""
        ours, theirs = pty.openpty()
        env = {k: v for k, v in self.env.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | variables
        with subprocess.Popen(
            self.command(*words), stdout=theirs, stderr=theirs, env=env, cwd=self.folder
        ) as process:
            os.close(theirs)
            shown = b""
            with contextlib.suppress(OSError):  # A terminal ends with an error, not with nothing.
                while piece := os.read(ours, 65536):
                    shown += piece
            os.close(ours)
        assert process.returncode == status, shown
        return shown.decode().replace("\r\n", "\n")

    def start(self, *words):
        """Starts a command with --json. It is ended with the test."""
        process = subprocess.Popen(
            self.command("--json", *words),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.env,
            cwd=self.folder,
            text=True,
        )
        self.streams.append(Stream(process))
        return self.streams[-1]

    def kill_daemon(self):
        """As kill -9. Returns when the process is gone."""
        pid = self("daemon", "status")["pid"]
        handle = process_handle(pid)
        os.kill(pid, signal.SIGKILL)
        assert select.select([handle], [], [], PATIENCE)[0]
        os.close(handle)

    def close(self):
        for stream in self.streams:
            stream.process.kill()
            stream.process.wait()
        self.run("daemon", "stop")
