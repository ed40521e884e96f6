"""Planning, replacing and following readiness."""

import pytest


def test_plan(loaded):
    plan = loaded("plan", "g")
    assert [phase["replacements"] for phase in plan["phases"]] == [
        ["mean:0", "top:0"],
        ["spread:0"],
    ]
    assert [phase["inputs"] for phase in plan["phases"]] == [["x", "y"], ["x"]]
    assert plan["critical_chain"] == ["mean:0", "spread:0"]
    assert loaded.run("plan", "g").stdout.startswith("2 phases, 3 replacements")


def test_people_read_feature_names_and_json_keeps_tensors(phasor, census):
    phasor("load", "g", census)
    for question in (["plan", "g"], ["ready", "g"], ["why", "g", "@gain"]):
        assert "gain: variance" in phasor.run(*question).stdout
        assert "gain: variance" not in phasor.run(*question, "--json").stdout
    assert "gain: variance" in phasor.run("diff", census, census / "changed").stdout
    assert "gain: variance" in phasor.run("advance", "g").stdout
    assert "gain: variance" in phasor.run("load", "g", census / "changed").stdout


def test_stepping_through_the_census_follows_its_plan(phasor, census):
    phasor("load", "g", census)
    outputs = [f"@{name}" for name in phasor("signature", "g")["signature"]["outputs"]]
    phases = phasor("plan", "g")["phases"]
    assert len(phases) == 3
    for phase in phases:
        phasor("ready", "g", *outputs, status=1)
        assert phasor("ready", "g")["replacements"] == phase["replacements"]
        assert phasor("advance", "g")["replaced"] == phase["replacements"]
    phasor("ready", "g", *outputs)
    assert "Nothing can run" in phasor.run("advance", "g").stdout
    assert "No analyzer is left to run" in phasor.run("ready", "g").stdout


def test_why(loaded):
    loaded("replace", "g", "mean:0")
    why = loaded("why", "g", "@z")
    assert (why["waits_for"], why["path"]) == (["spread:0"], ["spread", "z"])
    assert "spread:0  can run now" in loaded.run("why", "g", "@z").stdout
    assert "is ready" in loaded.run("why", "g", "centered").stdout


def test_why_goes_on_from_a_blocked_replacement_to_its_need(loaded):
    assert loaded("why", "g", "spread:0")["waits_for"] == ["spread:0"]
    assert loaded.run("why", "g", "spread").stdout.splitlines()[:3] == [
        "spread is not replaced: blocked (revision 1)",
        "It needs centered:0, which waits for 1 replacement",
        "  mean:0  can run now",
    ]
    said = loaded.run("why", "g", "mean:0").stdout
    assert said == "mean:0 is not replaced: can run now (revision 1)\n"


def test_why_gives_the_path_from_an_error(loaded):
    stray = {"put": {"name": "stray", "op": "Placeholder"}}
    loaded.edit("g", [stray, {"put": {"name": "w", "op": "Relu", "input": ["stray"]}}])
    why = loaded("why", "g", "w", status=2)
    assert (why["error"], why["path"]) == ("unexpected-placeholder", ["stray", "w"])


def test_a_blocked_replacement_needs_force(loaded):
    assert loaded.refusal("replace", "g", "spread:0")[0] == "not-ready"
    assert loaded("replace", "g", "spread:0", "--force")["revision"] == 2


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-1.5", -1.5),
        ("0.30000000000000004", 0.30000000000000004),
        ("9007199254740993", 9007199254740993),
        ('"é\\n"', "é\n"),
        ("[[1, 2], [3, 4e-7]]", [[1, 2], [3, 4e-7]]),
    ],
)
def test_values_come_back_exactly(loaded, text, value):
    loaded("replace", "g", "mean:0", "--value", text)
    assert loaded("value", "g", "mean:0", "top:0")["values"] == {"mean:0": value, "top:0": None}


def test_a_new_value_makes_those_downstream_stale(loaded):
    loaded("replace", "g", "mean:0", "top:0", "--value=1")
    revision = loaded("replace", "g", "spread:0")["revision"]
    assert loaded("replace", "g", "mean:0", "--value=1.0")["revision"] == revision
    loaded("replace", "g", "mean:0", "--value=2")
    assert loaded("ready", "g")["replacements"] == ["spread:0"]
    assert "stale" in loaded.run("why", "g", "@z").stdout


def test_a_result_for_an_outdated_job_is_refused(loaded):
    keys = {job["tensor"]: job["key"] for job in loaded("ready", "g")["jobs"]}
    loaded.edit("g", {"put": {"name": "clean", "op": "Neg", "input": ["x"]}})
    assert loaded.refusal("replace", "g", "mean:0", "--key", keys["mean:0"])[0] == "conflict"
    loaded("replace", "g", "top:0", "--key", keys["top:0"])


def test_reset(loaded):
    loaded("advance", "g")
    loaded("advance", "g")
    loaded("reset", "g", "mean:0")
    assert loaded("status", "g")["pending"] == 2
    loaded("reset", "g", "--all")
    assert loaded("status", "g")["pending"] == 3


def test_wait(loaded):
    assert loaded("wait", "g", "@z", "--timeout=0.01", status=1)["ready"] == {"@z": False}
    assert loaded("wait", "g", "@z", "no", status=2)["ready"]["no"]["error"] == "unknown-node"
    waiting = loaded.start("wait", "g", "@share")
    loaded("replace", "g", "top:0")
    assert waiting.next() == {"revision": 2, "ready": {"@share": True}}
    assert waiting.exit_status() == 0


def test_watch_starts_again_after_a_crash_and_ends_with_its_graph(loaded):
    watch = loaded.start("watch", "g")
    first = watch.next()
    assert first["snapshot"]
    assert first["runnable"] == ["mean:0", "top:0"]

    loaded("replace", "g", "top:0")
    line = watch.next()
    assert (line["revision"], line["replaced"], line["ready"]) == (2, ["top:0"], ["share:0"])
    assert not line["snapshot"]

    loaded.kill_daemon()
    again = watch.next()
    assert (again["snapshot"], again["revision"], again["replaced"]) == (True, 2, ["top:0"])

    loaded("drop", "g")
    assert watch.next()["error"] == "unknown-graph"
    assert watch.exit_status() == 2


def test_watch_takes_a_path(phasor, census):
    assert phasor.start("watch", census, "@age").next()["snapshot"] is True
