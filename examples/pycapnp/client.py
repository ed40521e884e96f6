"""Streams edits to Phasor and watches what they change, with pycapnp and the schema alone.

Usage: python client.py SCHEMA_FOLDER SOCKET
"""

import asyncio
import sys
from pathlib import Path
from typing import Any

import capnp


def checked(results: Any) -> Any:
    """A refusal is a value, and the other results then mean nothing."""
    if results.refusal.error:
        raise SystemExit(f"{results.refusal.error}: {results.refusal.message}")
    return results


def put(name: str, op: str, *inputs: str) -> dict[str, Any]:
    return {"put": {"name": name, "op": op, "inputs": list(inputs)}}


SIGNATURE = {
    "inputs": [{"name": "x", "tensors": ["x:0"]}],
    "outputs": [{"name": "centered", "tensors": ["centered:0"]}],
    "replacements": [{"tensor": "mean:0", "needs": ["x:0"]}],
}
# Each line is applied whole or not at all, as one revision.
LINES: list[list[dict[str, Any]]] = [
    [
        put("x", "Placeholder"),
        put("mean", "Placeholder"),
        put("centered", "Sub", "x", "mean"),
        {"declare": SIGNATURE},
    ],
    [{"replace": {"targets": ["mean:0"], "value": "38.6"}}],
    [
        put("log", "Log", "x"),
        {"declare": {"replacements": [{"tensor": "mean:0", "needs": ["log:0"]}]}},
    ],
]


async def main(schema_folder: Path, socket: str) -> None:
    # pycapnp's own folder has /capnp/c++.capnp, which the schema imports.
    imports = [str(Path(capnp.__file__).parent.parent)]
    schema = capnp.load(str(schema_folder / "phasor.capnp"), imports=imports)
    connection = await capnp.AsyncIoStream.create_unix_connection(socket)
    client = capnp.TwoPartyClient(connection)
    daemon = client.bootstrap().cast_as(schema.Daemon)

    graph = (await daemon.temporary()).graph
    subscription = checked(await graph.watch()).subscription
    checked(await subscription.next())  # The snapshot, of an empty graph.
    stream = (await graph.edit()).stream

    for number, edits in enumerate(LINES, 1):
        (answer,) = checked(await stream.send([{"number": number, "edits": edits}])).answers
        checked(answer)
        line = checked(await subscription.next()).line.to_dict()
        states = (key for key in ("stale", "runnable", "replaced", "ready") if line.get(key))
        changes = "; ".join(f"{key} {' '.join(sorted(line[key]))}" for key in states)
        print(f"revision {line['revision']}: {changes}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    asyncio.run(capnp.run(main(Path(sys.argv[1]), sys.argv[2])))
