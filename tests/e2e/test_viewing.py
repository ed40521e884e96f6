"""Who the page's server answers, its metrics, and pictures through Graphviz."""

import http.client
import json
import os
import select
import socket
import stat
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from harness import PATIENCE, process_handle


class Site:
    def __init__(self, url):
        parts = urlsplit(url)
        assert parts.hostname == "127.0.0.1"
        self.port = parts.port
        self.token = parse_qs(parts.query)["token"][0]

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def get(self, path, method="GET", **headers):
        connection = self.connect()
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def ask(self, question):
        return json.loads(self.get(f"/{self.token}/api/{question}").text)


def open_site(phasor):
    return Site(phasor("view", "g", "--no-open")["url"])


@pytest.mark.parametrize("path", ["/", "/main.js", "/metrics", "/api/change"])
def test_every_request_needs_the_token_and_a_local_host_and_origin(loaded, path):
    site = open_site(loaded)
    allowed = f"{path}?token={site.token}"
    assert site.get(allowed).status == site.get(f"/{site.token}{path}").status == 200
    assert "default-src 'none'" in site.get(allowed).getheader("Content-Security-Policy")
    assert site.get(allowed, "HEAD").text == ""
    assert site.get(allowed, Host="localhost:9", Origin="http://localhost:9").status == 200

    refused = [site.get(path + query) for query in ("", "?token=", "?ticket=", "?token=%")]
    refused += [site.get(allowed[:-1]), site.get(allowed + "0"), site.get(f"/{'0' * 32}{path}")]
    refused += [site.get(allowed, Host=host) for host in ("", "a.test", "127.0.0.1.a.test:80")]
    refused += [
        site.get(allowed, Origin=origin)
        for origin in ("null", "http://a.test", f"http://127.0.0.1:{site.port + 1}")
    ]
    assert {response.status for response in refused} == {403}
    assert not any(site.token in response.text for response in refused)
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert site.get(allowed, method).status == 405


def test_bad_requests_get_errors_and_do_no_harm(loaded):
    site = open_site(loaded)
    assert site.ask("summary?graph=nothing")["error"] == "unknown-graph"
    assert site.ask("summary?graph=../g")["error"] == "unknown-graph"
    assert site.ask("details?graph=g&target=zz")["error"] == "unknown-node"
    assert site.ask("overview?graph=g&at=-1")["error"] == "usage"
    assert site.ask("overview?graph=g&at=4000000000") == site.ask("overview?graph=g")
    assert site.ask("layers?graph=g&scope=nothing")["error"] == "unknown-node"
    assert site.ask("diff?graph=g&before=nothing")["error"] == "unknown-graph"
    assert loaded.refusal("view", "nothing", "g", "--no-open")[0] == "unknown-graph"
    assert site.get(f"/{site.token}/../phasord.log").status == 404
    with socket.create_connection(("127.0.0.1", site.port), PATIENCE) as client:
        client.sendall(b"\x00not http\r\n\r\n")
        assert client.recv(1) == b""
    assert site.ask("summary?graph=g")["nodes"] == 10
    assert loaded.refusal("view", "nothing", "--no-open")[0] == "unknown-graph"


def test_the_browser_gets_a_ticket_that_works_once(loaded):
    told = loaded.folder / "told"
    os.mkfifo(told)
    browser = loaded.folder / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {told}\n')
    browser.chmod(0o700)
    loaded.env["BROWSER"] = str(browser)
    answer = loaded("view", "g")
    assert answer["opened"]
    site, ticket = Site(answer["url"]), "/?" + urlsplit(told.read_text().strip()).query
    assert site.token not in ticket
    assert answer["url"].endswith(site.get(ticket).getheader("Location"))
    assert site.get(ticket).status == 403


def test_a_daemon_is_idle_again_when_its_page_has_gone(phasor, bundle):
    phasor.env["PHASOR_IDLE_SECONDS"] = "1"
    phasor("load", "g", bundle)
    site = open_site(phasor)
    process = process_handle(phasor("daemon", "status")["pid"])
    waiting = site.connect()
    stamp = site.ask("change?graph=g")["stamp"]
    waiting.request("GET", f"/{site.token}/api/change?graph=g&seen={stamp}")
    waiting.close()
    assert select.select([process], [], [], PATIENCE)[0]
    os.close(process)


def test_the_token_outlasts_a_restart_only_on_a_fixed_port(loaded):
    first = open_site(loaded)
    loaded("daemon", "stop")
    loaded.env["PHASOR_HTTP_PORT"] = str(first.port)
    fixed = open_site(loaded)
    assert (fixed.port, fixed.token != first.token) == (first.port, True)
    assert stat.S_IMODE((loaded.home / "http.token").stat().st_mode) == 0o600
    loaded("daemon", "stop")
    loaded("daemon", "start")
    assert fixed.ask("change")["graphs"] == ["g"]


def test_a_stamp_is_of_one_state_in_one_run_of_the_daemon(loaded):
    stamps = []
    for _ in range(2):
        loaded("daemon", "stop")
        site = open_site(loaded)
        stamps.append(site.ask("change?graph=g")["stamp"])
        assert site.ask(f"change?graph=g&seen={stamps[-1]}")["stamp"] == stamps[-1]
    loaded("replace", "g", "top:0")
    assert len({*stamps, site.ask("change?graph=g")["stamp"]}) == 3


def test_a_port_in_use_spoils_only_the_page(phasor):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        phasor.env["PHASOR_HTTP_PORT"] = str(taken.getsockname()[1])
        phasor("create", "g")
        assert "cannot listen" in phasor.refusal("view", "g", "--no-open")[1]


def test_metrics_have_every_figure_of_the_status(loaded):
    loaded("advance", "g")
    site = open_site(loaded)
    lines = site.get(f"/metrics?token={site.token}").text.splitlines()
    samples = dict(line.split() for line in lines if not line.startswith("#"))
    metrics = {k.removeprefix("phasor_").removesuffix("_total"): v for k, v in samples.items()}
    status = loaded("daemon", "status")
    figures = {key for key, value in status.items() if type(value) in (int, float)}
    assert set(metrics) == figures - {"pid"}
    for key in ("graphs", "revisions", "commits", "recomputed"):
        assert float(metrics[key]) == status[key] > 0
    assert "# TYPE phasor_commits_total counter" in lines


def labels(phasor, *flags):
    """The lines of each box of an SVG."""
    svg = ElementTree.fromstring(phasor.run("export", "g", "--format=svg", *flags).stdout)
    nodes = svg.findall(".//{*}g[@class='node']")
    return [[text.text for text in node.findall("{*}text")] for node in nodes]


def test_pictures_show_the_plan_or_a_slice_with_its_readiness(loaded):
    loaded("replace", "g", "top:0")
    plan = labels(loaded)
    assert ["Phase 2"] in plan
    assert ["x", "écart-type", "spread:0", "[blocked]"] in plan
    assert ["share", "[ready]"] in plan
    assert {box[0] for box in labels(loaded, "--why", "centered")} == {"mean", "centered"}
    assert {box[0] for box in labels(loaded, "--around=x", "--depth=1")} == {"x", "clean"}

    assert loaded("export", "g", "-o", "plan.gv")["file"] == "plan.gv"
    assert (loaded.folder / "plan.gv").read_text().startswith("digraph")
    assert loaded.refusal("export", "g", "-o", "a.svg", "--around=nothing")[0] == "unknown-node"
    assert loaded.refusal("export", "g", "-o", "a.pb", "--why=z")[0] == "usage"
    assert loaded.refusal("export", "g", "-o", "a.svg", "--depth=2")[0] == "usage"


def test_names_stay_text_in_a_picture(phasor):
    names = ['a"]; evil [label="x', "<b>&lt;&#65;", "back\\N\\l\\", "{a|b}"]
    phasor("create", "g")
    phasor.edit("g", [{"put": {"name": name, "op": "NoOp"}} for name in [*names, "two\nlines"]])
    assert [box[0] for box in labels(phasor)] == [*names, "two\ufffdlines"]


def test_a_picture_that_cannot_be_made_says_what_to_do(phasor):
    phasor("create", "g")
    phasor.edit("g", [{"put": {"name": f"s/n{i}", "op": "NoOp"}} for i in range(1001)])
    kind, message = phasor.refusal("export", "g", "-o", "g.svg")
    assert (kind, "--around" in message, "--scope" in message) == ("too-large", True, True)
    assert labels(phasor, "--scope=s") == [["n*", "NoOp", "1,001 nodes", "[ready]"]]

    phasor.env["PATH"] = str(phasor.folder)
    assert "graphviz" in phasor.refusal("export", "g", "-o", "g.svg", "--scope=/")[1]
    assert not (phasor.folder / "g.svg").exists()
