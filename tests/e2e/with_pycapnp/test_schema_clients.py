"""What the schema offers and Phasor's own client never asks for, through pycapnp."""

import asyncio
from pathlib import Path

import capnp

SCHEMA = Path(__file__).parents[3] / "protocol" / "phasor.capnp"


def with_daemon(phasor, use):
    socket = phasor("daemon", "start")["socket"]

    async def main():
        schema = capnp.load(str(SCHEMA), imports=[str(Path(capnp.__file__).parent.parent)])
        client = capnp.TwoPartyClient(await capnp.AsyncIoStream.create_unix_connection(socket))
        return await use(client.bootstrap().cast_as(schema.Daemon))

    return asyncio.run(capnp.run(main()))


def text_file(names):
    return {"bytes": "".join(f'node {{ name: "{n}" op: "NoOp" }}\n' for n in names).encode()}


def test_a_long_list_may_be_read_in_either_form_by_turns(phasor, tmp_path):
    names = [f"größe/{'x' * (i % 40)}{i}" for i in range(60_000)]
    (tmp_path / "many.pbtxt").write_bytes(text_file(names)["bytes"])
    phasor("load", "g", tmp_path / "many.pbtxt")

    async def read(daemon):
        graph = (await daemon.graph("g")).graph
        nodes = (await (await graph.structure()).structure.traverse()).nodes
        pieces = [list(nodes.names)]
        while pieces[-1]:
            pieces.append(list((await nodes.rest.read()).names))
            joined = await nodes.rest.readJoined()
            text, at, piece = bytes(joined.text), 0, []
            for size in joined.sizes:
                piece.append(text[at : at + size].decode())
                at += size
            assert at == len(text)
            pieces.append(piece)
        return pieces

    pieces = with_daemon(phasor, read)
    assert len(pieces) > 4
    assert [name for piece in pieces for name in piece] == names


def test_only_the_first_load_fills_a_files_copy(phasor):
    async def load_twice(daemon):
        graph = (await daemon.cache("/some/model", "stamp")).graph
        await graph.load(text_file(["a"]))
        second = await graph.load(text_file(["b", "c"]))
        nodes = (await (await graph.structure()).structure.traverse()).nodes
        return second.revision, second.nodes, list(nodes.names)

    assert with_daemon(phasor, load_twice) == (1, 1, ["a"])
