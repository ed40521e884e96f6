"""pycapnp beside the package, and as a client that has only the schema."""

import sys
import textwrap

import manual
import pytest
from harness import PATIENCE, run


@pytest.mark.parametrize("modules", ["capnp, phasor", "phasor, capnp"])
def test_pycapnp_may_share_the_process(modules, root, child_env, home):
    script = f"""
        import asyncio, os, {modules}

        async def ask_version():
            include = os.path.dirname(os.path.dirname(capnp.__file__))
            schema = capnp.load("{root}/protocol/phasor.capnp", imports=[include])
            stream = await capnp.AsyncIoStream.create_unix_connection("{home}/phasord.sock")
            await capnp.TwoPartyClient(stream).bootstrap().cast_as(schema.Daemon).version()

        for _ in range(2):
            with phasor.Client().temporary("{root}/examples/census") as graph:
                print(len(graph.plan()))
            asyncio.run(capnp.run(ask_version()))
    """
    said = run(sys.executable, "-c", textwrap.dedent(script), env=child_env, timeout=PATIENCE)
    assert said.split() == ["3", "3"]


def test_a_client_from_the_schema_alone(prefix, root, home):
    run(prefix / "bin/phasor", "daemon", "start")
    example = root / "examples/pycapnp"
    said = run(
        sys.executable,
        example / "client.py",
        prefix / "share/phasor/schema",
        home / "phasord.sock",
        timeout=60,
    )
    assert "revision 3: stale mean:0" in said
    assert said in (example / "README.md").read_text()


@pytest.mark.parametrize("page", manual.pages(needing="pycapnp"))
def test_examples_do_what_the_page_shows(page, phasor, monkeypatch):
    manual.follow(page, phasor, monkeypatch)
