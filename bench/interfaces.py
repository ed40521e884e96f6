"""Four ways to make a request. Each takes a `Call`, and returns how many seconds it took."""

import contextlib
import dataclasses
import functools
import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

from lab import BIN, Lab
from workload import Operands, Request

import phasor


@dataclasses.dataclass
class Call:
    """A request about one graph."""

    request: Request
    # The command line, with "-" for a list, which `stdin` then holds.
    words: list[str] = dataclasses.field(default_factory=list)
    stdin: str = ""
    operands: list[str] = dataclasses.field(default_factory=list)
    flags: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def method(self) -> str:
        return self.request.method or self.words[0]

    @property
    def params(self) -> dict[str, Any]:
        """As the schema has them."""
        key, rest = self.request.key, self.operands[1:]
        return self.flags | ({key: rest if key.endswith("s") else rest[0]} if rest else {})


def bind(request: Request, given: Operands) -> Call | None:
    """None if the request does not apply to this graph."""
    wanted = set(re.findall(r"{(\w+)}", request.line)) | ({"pbtxt"} if request.as_text else set())
    if wanted - given.keys():
        return None
    command, *words = request.line.split()
    call = Call(request, [command])
    for word in words:
        if isinstance(names := given.get(word[1:-1]), list):
            call.words.append("-")
            call.stdin = "\n".join(names)
            call.operands += names
            continue
        call.words.append(filled := word.format_map(given))
        if filled.startswith("--"):
            flag, _, value = filled[2:].partition("=")
            call.flags[flag.replace("-", "_")] = value or True
        elif command != "daemon":
            call.operands.append(filled)
    if request.params is not None:
        call.flags = dict(request.params)
    return call


def by_cli(lab: Lab, flags: list[str], call: Call) -> float:
    if call.method != "watch":
        start = time.perf_counter()
        lab.run(*call.words, *flags, stdin=call.stdin, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start
    command = [str(BIN / "phasor"), *call.words, *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, env=lab.env, stdout=subprocess.PIPE) as watcher:
        assert watcher.stdout
        line = watcher.stdout.readline()
        elapsed = time.perf_counter() - start
        watcher.terminate()
    if b"revision" not in line.lower():
        raise SystemExit(f"{' '.join(command)} failed")
    return elapsed


def by_rpc(driver: "subprocess.Popen[str]", call: Call) -> float:
    assert driver.stdin and driver.stdout
    request = {"method": call.method, "operands": call.operands[:2], "params": call.params}
    print(json.dumps(request), file=driver.stdin, flush=True)
    if not (answer := driver.stdout.readline()):
        raise SystemExit(f"{call.request.label} failed over RPC")
    return float(answer)


def by_python(client: phasor.Client, call: Call) -> float:
    method = call.request.python or call.method
    start = time.perf_counter()
    if hasattr(client, method):
        getattr(client, method)(*call.operands, **call.flags)
        return time.perf_counter() - start
    graph = client.graph(call.operands[0])
    if method == "ask":
        graph.ask(call.method, **call.params)
    elif method == "view":
        graph.view(open_browser=False)
    elif method == "watch":
        next(graph.watch())
    else:
        getattr(graph, method)(*call.operands[1:], **call.flags)
    return time.perf_counter() - start


Interfaces = dict[str, Callable[[Call], float]]


@contextlib.contextmanager
def interfaces(lab: Lab) -> Iterator[Interfaces]:
    pipe = subprocess.PIPE
    program = BIN / "phasor_bench_client"
    with subprocess.Popen([program], env=lab.env, stdin=pipe, stdout=pipe, text=True) as driver:
        yield {
            "RPC": functools.partial(by_rpc, driver),
            "CLI --json": functools.partial(by_cli, lab, ["--json"]),
            "CLI text": functools.partial(by_cli, lab, []),
            "Python": functools.partial(by_python, phasor.Client(lab.home)),
        }
