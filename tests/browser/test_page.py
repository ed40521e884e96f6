"""The live page, as a person uses it."""

import re

from playwright.sync_api import expect
from scenes import create, put, wide_pipeline
from steps import box, find, section, show, titles

MARKUP = """<img src=x onerror="document.title='run'"><b>&amp;'\\"""


def test_a_pipeline_shows_its_phases_under_its_feature_names(page, phasor, census):
    show(page, phasor, census)
    expect(page.locator(".head h2")).to_have_text(
        ["Inputs", "Phase 1", "Phase 2", "Phase 3", "Outputs"]
    )
    expect(page.locator(".box.input", has_text="record_id")).to_contain_text("unused")
    analyzers = page.locator(".box.analyzer", has_text="vocabulary")
    expect(analyzers).to_have_text([re.compile("^occupation.*runnable×3$")])
    chain = phasor("plan", census)["critical_chain"]
    expect(page.locator(".box.marked")).to_have_count(len(chain))
    for step, tensor in enumerate(chain):
        page.locator("#panel .steps a").nth(step).click()
        expect(page.locator("#panel")).to_contain_text(tensor)
        page.keyboard.press("Escape")
    find(page, "gain: var")
    expect(page.locator("#panel h2")).to_have_text("gain: variance")
    expect(section(page, "Results").locator("a")).to_have_text(["gain: mean", "gain: variance"])


def test_replacements_and_edits_arrive_live(page, loaded):
    loaded("create", "other")
    show(page, loaded)
    expect(page.locator("#graphs")).to_have_value("g")
    mean, spread = box(page, "mean:0"), box(page, "spread:0")
    expect(spread).to_contain_text("blocked")
    mean.click()

    loaded("replace", "g", "mean:0", "--value", 4.25)
    expect(mean).to_contain_text("replaced")
    expect(spread).to_contain_text("runnable")
    expect(page.locator("#panel")).to_contain_text("4.25")

    loaded.edit("g", put("clean", "Neg", "x"))
    expect(mean).to_contain_text("stale")
    page.get_by_role("link", name="1 stale").click()
    expect(box(page, "top:0")).to_have_count(0)
    expect(mean).to_be_visible()

    loaded("drop", "g")
    expect(page.locator("main")).to_contain_text("No graph to show")
    loaded("daemon", "stop")
    expect(page.locator("#status")).to_contain_text("Disconnected")


def test_a_why_path_leads_to_what_can_run(page, loaded):
    show(page, loaded)
    panel = page.locator("#panel")
    box(page, "@z").click()
    expect(panel.locator(".waits a")).to_have_text(["mean:0", "spread:0"])
    expect(panel).to_contain_text(loaded("fingerprint", "g", "@z")["fingerprints"]["@z"])

    panel.locator(".path a").first.click()
    expect(panel.locator(".path a")).to_have_text(["mean:0", "centered", "spread:0"])
    panel.get_by_role("link", name="Show why").click()
    expect(page.locator(".box .title")).to_have_text(["mean", "centered", "spread"])

    box(page, "centered").locator(".more").click()
    expect(box(page, "clean")).to_be_visible()
    box(page, "mean:0").locator(".face").click()
    expect(panel.locator(".badge")).to_have_text("runnable")
    expect(panel.locator(".names code")).to_have_text(["x"])


def test_names_full_of_markup_are_shown_as_text(page, loaded):
    declared = {
        "outputs": {MARKUP: [f"{MARKUP}:0"]},
        "replacements": [{"tensor": "top:0", "needs": ["y:0"], "analyzer": MARKUP}],
    }
    loaded.edit("g", [put(MARKUP, MARKUP, "top"), {"declare": declared}])
    show(page, loaded)
    expect(box(page, "top:0").locator(".subtitle")).to_have_text(MARKUP)

    find(page, "onerror")
    expect(page.locator("#panel h2")).to_have_text(f"@{MARKUP}")
    page.get_by_role("link", name="Show neighbours").click()
    expect(page.locator(".box.marked .title")).to_have_text(MARKUP)
    expect(page.locator("main img, aside img, nav img")).to_have_count(0)
    expect(page).to_have_title("g · Phasor")


def test_a_graph_without_analyzers_is_explored_by_scope(page, phasor):
    edits = [put("layer_0/out", "Placeholder")]
    for i in range(1, 200):
        edits.append(put(f"layer_{i}/dense/w", "Const"))
        edits.append(put(f"layer_{i}/out", "MatMul", f"layer_{i - 1}/out", f"layer_{i}/dense/w"))
    phasor("create", "g")
    phasor.edit("g", edits)
    show(page, phasor)
    expect(page.locator(".box")).to_contain_text([re.compile(r"layer_\*.*399 nodes")])
    page.locator(".box").click()
    expect(titles(page)).to_have_text(["dense", "out"])

    find(page, "layer_150/out")
    expect(box(page, "layer_152/out")).to_be_visible()
    expect(box(page, "layer_153/out")).to_have_count(0)
    page.go_back()
    expect(titles(page, ".scope")).to_have_text(["dense"])


def test_a_lone_scope_is_passed_through_and_a_shared_box_lists_its_nodes(page, phasor):
    phasor("create", "g")
    phasor.edit("g", [put(f"net/body/w_{i}", "Const") for i in range(50)])
    show(page, phasor)
    page.locator(".box").click()
    expect(page.locator(".crumbs a")).to_have_text(["Top", "net", "body"])
    page.locator(".box.node").click()
    page.locator("#panel").get_by_role("link", name="w_3").click()
    expect(page.locator("#panel h2")).to_have_text("net/body/w_3")
    expect(page.locator("#panel")).to_contain_text("and 38 more")


def test_a_model_shows_how_it_is_called(page, phasor, census):
    phasor("load", "g", census.parent / "classifier" / "frozen.pbtxt")
    phasor.edit("g", put("saver_filename", "Placeholder"))
    show(page, phasor)
    panel = page.locator("#panel")
    box(page, "saver_filename").click()
    expect(panel).to_contain_text("Outside the signature")
    expect(page.locator(".box.error")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(panel.locator(".ports a").first).to_have_text("featuresfloat[?,2]")
    panel.locator(".ports a").last.click()
    expect(panel.locator(".names code")).to_have_text(["features", "is_training", "labels"])


def test_a_picture_can_be_fitted_and_keeps_its_zoom_through_edits_and_back(page, phasor):
    phasor("create", "g")
    phasor.edit(
        "g", [put("n0", "Const"), *(put(f"n{i}", "Abs", f"n{i - 1}") for i in range(1, 30))]
    )
    show(page, phasor)
    expect(box(page, "n29")).not_to_be_in_viewport()
    page.get_by_role("button", name="Fit").click()
    phasor.edit("g", put("n29", "Neg", "n28"))
    expect(box(page, "n29")).to_contain_text("Neg")
    find(page, "n7")
    expect(page.locator(".box")).to_have_count(5)
    page.go_back()
    for end in ("n0", "n29"):
        expect(box(page, end)).to_be_in_viewport()


def test_a_wide_pipeline_is_sent_a_page_at_a_time(page, phasor):
    create(phasor, wide_pipeline(500))
    show(page, phasor)
    expect(page.locator(".head").nth(1)).to_contain_text("0/500 replaced")
    expect(page.locator(".box")).to_have_count(120)
    page.get_by_role("link", name="Next").click()
    expect(box(page, "f060_mean:0")).to_be_visible()
    page.get_by_role("link", name="Previous").click()
    expect(box(page, "f000_mean:0")).to_be_visible()
    find(page, "f499")
    expect(page.locator(".box .title")).to_have_text(["f499", "f499"])


def test_pages_are_whole_where_outputs_share_their_analyzers(page, phasor):
    *nodes, declare = wide_pipeline(130)
    means = [f"f{i:03}_mean" for i in range(130)]
    # Each of 45 analyzers reads two inputs of its own, and every output reads all 45.
    replacements = declare["declare"]["replacements"][:45]
    for i, replacement in enumerate(replacements):
        replacement["needs"].append(f"f{i + 45:03}:0")
    outputs = {f"y{i}": ["sum:0"] for i in range(100)}
    declared = declare["declare"] | {"replacements": replacements, "outputs": outputs}
    create(phasor, [*nodes, put("sum", "AddN", *means[:45]), {"declare": declared}])
    show(page, phasor)
    expect(page.locator(".box.output")).to_have_count(40)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#toolbar")).to_contain_text("41–80 of")


def test_a_filter_dims_the_rest(page, loaded):
    show(page, loaded)
    page.get_by_role("link", name="1 blocked").click()
    expect(page.locator(".box:not(.dim)")).to_have_attribute("data-target", "spread:0")
    expect(box(page, "mean:0")).to_be_visible()


def test_an_unused_input_is_named_in_full(page, loaded):
    name = "a_long_name_of_an_input_that_nothing_reads_any_more"
    declared = {"inputs": {name: ["idle:0"]}}
    loaded.edit("g", [put("idle", "Placeholder"), {"declare": declared}])
    show(page, loaded)
    expect(section(page, "Unused inputs")).to_contain_text(name)
    face = box(page, "idle:0").locator(".face")
    expect(face).to_have_text(f"{name}unused")
    fits = "(e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    assert face.evaluate(fits) and face.locator(".title").evaluate(fits)
