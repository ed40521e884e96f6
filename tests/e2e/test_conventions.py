"""What all commands share: arguments, errors, exit statuses and text on a terminal."""

import json
import re
import shlex
import subprocess

import pytest


def commands(phasor):
    overview = phasor.run("--help").stdout.partition("Flags of every command")[0]
    return re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)


def test_every_command_has_help_with_an_example_and_starts_no_daemon(phasor):
    names = commands(phasor)
    assert {"load", "ready", "edit", "diff", "daemon"} <= set(names)
    for name in names:
        examples = phasor.run(name, "--help").stdout.partition("Examples")[2]
        assert f"phasor {name}" in examples
    assert phasor.run("help", "plan").stdout == phasor.run("plan", "-h").stdout
    assert not phasor.home.exists()


def test_examples_in_help_are_valid_usage(phasor):
    for name in commands(phasor):
        examples = phasor.run(name, "--help").stdout.partition("Examples")[2]
        for example in re.findall(r"phasor ([^|>&\n]+)", examples):
            done = phasor.run("--no-start", "--json", *shlex.split(example), status=None)
            if json.loads(done.stdout).get("error") == "usage":
                assert "with --json" in done.stdout, example


def test_examples_in_help_name_what_the_census_has(phasor, census):
    phasor("load", "census", census)
    for name in ("node", "why", "ready", "inputs", "fingerprint"):
        examples = phasor.run(name, "--help").stdout.partition("Examples")[2]
        for example in re.findall(rf"phasor ({name} census[^|>&\n]*)", examples):
            assert phasor.run(*shlex.split(example), status=None).returncode < 2, example


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("fing", "fingerprint"),
        ("help wh", "why"),
        ("daemon st", "start stop status"),
        ("daemon status --s", ""),
        ("--json inputs g --pre", "--precise"),
        ("plan --tags serve ", "g"),
        ("diff g ", "g"),
        ("load g ", ""),
        ("export g -o ", ""),
        ("export g --format p", "pb pbtxt"),
        ("export g --format=d", "--format=dot"),
        ("rewrite g prune i", "identity inline"),
        ("ready g @z @s", "@share @spare"),
        ("export g --why sp", "spread"),
        ("why absent @", ""),
    ],
)
def test_completions(loaded, line, offered):
    loaded.edit("g", {"declare": {"outputs": {"s; needs quotes": ["z:0"]}}})
    lines = loaded.run("__complete", *line.split(" ")).stdout.splitlines()
    assert [each.partition("\t")[0] for each in lines] == offered.split()


def test_completing_starts_no_daemon(phasor):
    assert phasor.run("__complete", "plan", "").stdout == ""
    assert phasor("daemon", "stop") == {"stopped": False}


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["raedy", "g"], "did you mean 'ready'?"),
        (["ls"], "did you mean 'graphs'?"),
        (["load", "g", ".", "--signature", "s", "--derive-signature"], "both given and derived"),
        (["replace", "g", "a", "--valeu=1"], "did you mean '--value'?"),
        (["fingerprint", "g", "a", "--scheme", "tf"], "did you mean 'tft'?"),
        (["daemon", "stpo"], "did you mean 'stop'?"),
        (["load", "g"], "PATH is missing"),
        (["plan", "g", "h"], "'h' is one argument too many"),
        (["wait", "g", "a", "--timeout", "soon"], "takes a number"),
        (["wait", "g", "a", "--timeout"], "--timeout"),
        (["replace", "g", "a", "--value", "1", "--value", "2"], "given twice"),
        (["replace", "g", "a", "--value", "text"], "--value takes JSON"),
        (["replace", "g", "a", "--key", ""], "--key is empty"),
        (["reset", "g"], "either targets or --all"),
        (["reset", "g", "a", "--all"], "either targets or --all"),
        (["inputs", "g"], "either targets or --unused"),
        (["advance", "./model"], "is a path"),
        (["plan", "g", "--signature", "s.json"], "is for a path"),
        ([], "name a command"),
    ],
)
def test_usage_errors_are_error_objects(phasor, words, hint):
    kind, message = phasor.refusal(*words)
    assert kind == "usage"
    assert hint in message


def test_without_json_a_failure_goes_to_standard_error(phasor):
    done = phasor.run("plan", "nothing", status=2)
    assert done.stdout == ""
    assert "nothing" in done.stderr


def test_json_may_stand_anywhere(loaded):
    lines = [
        ["--json", "ready", "g", "x"],
        ["ready", "--json", "g", "x"],
        ["ready", "g", "x", "--json"],
        ["ready", "g", "x", "--json=true"],
    ]
    for words in lines:
        assert json.loads(loaded.run(*words).stdout) == {"revision": 1, "ready": {"x": True}}


def test_targets_from_standard_input(loaded):
    answer = loaded("ready", "g", "y", "-", stdin="\ufeffx:0\r\n\r\n  @z \r\nclean", status=1)
    assert answer["ready"] == {"y": True, "x:0": True, "@z": False, "clean": True}
    assert loaded("ready", "g", "-")["ready"] == {}


def test_a_target_with_an_error_leaves_the_others_answered(loaded):
    ready = loaded("ready", "g", "centred", "x", "@z", status=2)["ready"]
    assert ready["centred"]["error"] == "unknown-node"
    assert (ready["x"], ready["@z"]) == (True, False)
    done = loaded.run("ready", "g", "centred", "x", status=2)
    assert done.stdout == "x  ready\n"
    assert done.stderr == "error: there is no node 'centred'; did you mean 'centered'?\n"


def test_no_start(phasor):
    assert phasor.refusal("graphs", "--no-start", status=3)[0] == "no-daemon"
    assert phasor.refusal("daemon", "status", status=3)[0] == "no-daemon"
    assert phasor("daemon", "stop") == {"stopped": False}
    started = phasor("daemon", "start")
    assert phasor("graphs", "--no-start") == {"graphs": []}
    assert phasor("daemon", "status")["pid"] == started["pid"]
    assert phasor("daemon", "stop") == {"stopped": True, "pid": started["pid"]}
    assert phasor.refusal("daemon", "status", status=3)[0] == "no-daemon"


def test_a_home_that_cannot_be_made_is_explained(phasor):
    phasor.home.write_text("in the way")
    kind, message = phasor.refusal("graphs", status=3)
    phasor.home.unlink()
    assert kind == "no-daemon"
    assert str(phasor.home) in message


def test_long_lists_are_shortened_only_on_a_terminal(phasor):
    phasor("create", "g")
    phasor.edit("g", [{"put": {"name": f"n{i}", "op": "NoOp"}} for i in range(100)])
    assert "80 more" in phasor.on_terminal("order", "g")
    assert len(phasor.on_terminal("order", "g", "--full").split()) == 100
    assert len(phasor.run("order", "g").stdout.split()) == 100


def test_long_values_are_shortened_only_on_a_terminal(loaded):
    loaded("replace", "g", "mean:0", "--value", f'"{"é" * 500}"')
    assert loaded.on_terminal("value", "g", "mean:0").endswith("é...\n")
    assert loaded.run("value", "g", "mean:0").stdout.count("é") == 500


def test_a_folder_named_like_a_graph_gets_a_hint(phasor, bundle):
    assert f"./{bundle.name}" in phasor.refusal("plan", bundle.name)[1]


def test_a_signature_that_is_passed_over_gets_a_note(phasor, bundle):
    graph, signature = bundle / "graph.pbtxt", bundle / "signature.json"
    for words in (["plan"], ["load", "g"]):
        assert f"'{signature}' is not read" in phasor.run(*words, graph).stderr
        assert phasor.run(*words, graph, "--signature", signature).stderr == ""
        assert phasor.run(*words, bundle).stderr == ""


def test_colour_only_on_a_terminal_that_wants_it(loaded):
    assert "\x1b[32mready" in loaded.on_terminal("ready", "g", "x")
    assert loaded.on_terminal("ready", "g", "x", NO_COLOR="1") == "x  ready\n"
    assert loaded.run("ready", "g", "x").stdout == "x  ready\n"


def test_control_characters_never_reach_the_terminal(loaded):
    name = "a\x1b[2J\x9b\u202eb"
    loaded.edit("g", {"declare": {"outputs": {name: ["x:0"]}}})
    assert name in loaded("signature", "g")["signature"]["outputs"]
    for words, status in [
        (["signature", "g"], 0),
        (["signature", "g", "--json"], 0),
        (["ready", "g", "@" + name], 0),
        (["node", "g", name], 2),
        ([name], 2),
    ]:
        shown = loaded.on_terminal(*words, status=status, NO_COLOR="1")
        assert "[2J" in shown
        assert not set(shown) & set("\x1b\x9b\u202e")


def test_output_that_cannot_be_written_is_a_failure(loaded):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            loaded.command("order", "g", "--json"),
            stdout=full,
            stderr=subprocess.PIPE,
            env=loaded.env,
            check=False,
        )
    assert done.returncode == 2
    assert b"No space left" in done.stderr
