"""Opening a model, cutting it, and comparing two."""

import json
import re
import shutil

from playwright.sync_api import expect
from scenes import SHOP, create, put, run_copied
from steps import box, copy, find, section, show, status, titles


def test_a_keras_model_opens_on_its_layers_and_gives_commands_that_work(page, phasor):
    model = shutil.copytree(SHOP / "v1", phasor.folder / "Jo's shop")
    show(page, phasor, model)
    layers = phasor("status", model)["layers"]
    expect(page.locator(".box.layer")).to_have_count(len(layers))
    for layer in layers:
        expect(box(page, layer["name"]).locator(".type")).to_have_text(layer["type"])
    expect(box(page, "shop/tower")).to_have_text(re.compile("MatMul, BiasAdd, Relu.*1.1 kB"))
    expect(page.locator(".arrow")).to_have_count(8)

    box(page, "shop/tower").locator(".face").click()
    assert copy(page, "shop/tower/Relu:0") == "shop/tower/Relu:0"
    expect(section(page, "Weights")).to_contain_text("tower/kernelfloat[16,16] · 1.0 kB")
    written = {}
    for flag in ("keep", "cut"):
        written[flag] = run_copied(phasor, copy(page, f"the {flag} command"))
        promised = f"{written[flag]['weight_bytes']:,} of 4,536 bytes"
        expect(page.locator(f".offer.{flag} .left")).to_have_attribute("title", promised)
    assert written["keep"]["output_types"] == {"tower": "float[?,16]"}
    assert set(written["cut"]["input_types"]) == {"item", "tower"}


def test_a_command_repeats_how_the_model_was_read_or_asks_where_it_is(page, phasor):
    show(page, phasor, SHOP / "v1", "--signature-key", "serve")
    box(page, "@rating").click()
    assert "--signature-key serve --keep @rating" in copy(page, "the keep command")

    phasor("load", "g", SHOP / "v1")
    show(page, phasor)
    box(page, "shop/embed").locator(".face").click()
    page.get_by_label("was loaded from").fill(str(SHOP / "v1"))
    assert run_copied(phasor, copy(page, "the keep command"))["weight_bytes"] == 3200


def test_commands_for_different_tensors_write_different_files(page, phasor):
    names = ["a/b", "a-b", "a/c"]
    attrs = {"T": {"type": "DT_FLOAT"}}
    nodes = [{"name": name, "op": "Abs", "input": ["x"], "attr": attrs} for name in names]
    nodes.append({"name": "x", "op": "Placeholder", "attr": {"dtype": attrs["T"]}})
    model = phasor.folder / "m.json"
    model.write_text(json.dumps({"node": nodes}))
    show(page, phasor, model)
    written = set()
    for name in names:
        box(page, name).locator(".face").click()
        expect(page.locator(".offer.keep pre")).to_contain_text(f"--keep {name}:0")
        command = copy(page, "the keep command")
        assert run_copied(phasor, command)["nodes"] == 2
        written.add(command.split()[-1])
    assert len(written) == len(names)


def test_a_layer_opens_to_its_ops_with_what_enters_and_leaves(page, phasor):
    show(page, phasor, SHOP / "v1")
    page.get_by_role("link", name="Open shop/tower").click()
    ops = ["both/concat:0", "MatMul", "BiasAdd", "Relu", "click/MatMul"]
    expect(titles(page)).to_have_text(ops)
    expect(titles(page, ":is(.entering, .leaving)")).to_have_text([ops[0], ops[-1]])
    box(page, "shop/tower/MatMul").click()
    page.get_by_text("Definition").click()
    expect(page.locator("details pre")).to_contain_text('op: "MatMul"')
    expect(section(page, "Inputs").locator("code")).to_have_text(["item", "user"])

    find(page, "click/Sigmoid:0")
    expect(page.locator("#panel h2")).to_have_text("shop/click/Sigmoid:0")
    expect(box(page, "shop/click/BiasAdd")).to_contain_text("float[?,1]")
    find(page, "embed")
    expect(page.locator(".box.layer.selected")).to_have_attribute("data-target", "shop/embed")
    find(page, "@rating")
    expect(page.locator(".layers .box.selected")).to_have_attribute("data-target", "@rating")


def test_a_diff_marks_layers_weights_and_outputs(page, phasor):
    show(page, phasor, SHOP / "v1", SHOP / "v2")
    expect(titles(page, ".changed")).to_have_text(["tower", "click", "click"])
    expect(section(page, "Weights")).to_contain_text("click/bias")
    expect(section(page, "Outputs")).to_contain_text("1 changed, 1 kept")
    section(page, "Weights").get_by_role("link", name="click/bias").click()
    expect(page.locator(".box.selected")).to_have_attribute("data-target", "shop/click")
    expect(section(page, "Changes")).to_contain_text("click/biasother contents")

    page.get_by_role("link", name="Open shop/tower").click()
    expect(titles(page, ".added")).to_have_text(["Tanh"])
    page.locator(".box.removed").click()
    expect(page.locator("#panel")).to_contain_text("Reluin the first graph")


def test_a_diff_follows_both_graphs(page, phasor):
    for graph in ("a", "b"):
        create(phasor, [put("x", "Placeholder"), put("y", "Abs", "x"), put("z", "Neg", "y")], graph)
    show(page, phasor, "a", "b")
    expect(page.locator(".verdict")).to_have_text("There is no difference.")
    phasor.edit("a", [put("extra", "Exp", "y"), put("z", "Neg", "extra")])
    expect(titles(page, ".removed")).to_have_text(["extra"])
    phasor.edit("b", [put("extra", "Exp", "y"), put("z", "Neg", "extra")])
    expect(page.locator(".verdict")).to_have_text("There is no difference.")
    phasor("drop", "a")
    expect(status(page)).to_have_text("Waiting")


def test_a_diff_lists_the_outputs_of_every_signature(page, phasor):
    def write(name, op, output):
        def signature(key, tensor):
            return f"""{{ inputs {{ key: "x" value {{ name: "x:0" }} }}
                outputs {{ key: "{key}" value {{ name: "{tensor}:0" }} }} }}"""

        (phasor.folder / name).mkdir()
        (phasor.folder / name / "saved_model.pbtxt").write_text(f"""meta_graphs {{
            meta_info_def {{ tags: "serve" }}
            graph_def {{
                node {{ name: "x" op: "Placeholder" }}
                node {{ name: "y" op: "Abs" input: "x" }}
                node {{ name: "z" op: "{op}" input: "x" }} }}
            signature_def {{ key: "serving_default" value {signature("y", "y")} }}
            signature_def {{ key: "other" value {signature("z", "z")} }}
            signature_def {{ key: "third" value {signature(output, "y")} }} }}""")
        return phasor.folder / name

    show(page, phasor, write("a", "Neg", "old"), write("b", "Exp", "new"))
    expect(page.locator(".verdict")).to_have_text("They compute different things.")
    expect(page.locator("#toolbar")).to_contain_text("Outputs differ in 2 other signatures")
    expect(section(page, "Outputs").locator(".signature")).to_have_text(
        [
            "other1 changed, 0 kept@zbecause of z",
            "third2 changed, 0 kept@newadded@oldremoved",
            "serving_default0 changed, 1 kept@y",
        ]
    )
    section(page, "Nodes").get_by_role("link").click()
    expect(section(page, "Changes")).to_contain_text("Neg → Exp")


def test_ports_are_numbered_and_a_large_node_has_a_definition(page, phasor):
    split = put("split", "Split", "axis", "x")
    split["put"]["attr"] = {"num_split": {"i": 2}, "T": {"type": "DT_FLOAT"}}
    large = put("axis", "Const")
    tensor = {
        "dtype": "DT_INT32",
        "tensorShape": {"dim": [{"size": 5000}]},
        "intVal": [*range(5000)],
    }
    large["put"]["attr"] = {"value": {"tensor": tensor}}
    create(phasor, [put("x", "Placeholder"), large, split, put("y", "Abs", "split:1")])
    show(page, phasor)
    expect(page.locator("text.port")).to_have_text([":1"])
    assert sorted(page.locator("text.slot").all_text_contents()) == ["0", "1"]
    expect(box(page, "split")).to_contain_text("float[unknown] +1")
    box(page, "axis").click()
    page.get_by_text("Definition").click()
    expect(page.locator("details")).to_contain_text(re.compile(r"int32\[5000\].*shortened", re.S))
