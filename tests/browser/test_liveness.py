"""The page never calls old state live."""

import re

from playwright.sync_api import expect
from scenes import address, create, put, restart_on_a_fixed_port, suspended, wide_pipeline
from steps import box, find, show, status


def set_hidden(page, hidden):
    """A headless Chromium hides no tab. The test in Firefox really switches tabs."""
    page.evaluate(
        """(hidden) => {
          Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});
          document.dispatchEvent(new Event('visibilitychange'));
        }""",
        hidden,
    )


def record_badges(page):
    """From now on, notes the badge and the picture's text each time that the page changes."""
    page.evaluate("""() => {
      window.seen = [];
      const text = (id) => document.getElementById(id).textContent;
      new MutationObserver(() => seen.push([text('status'), text('canvas')]))
          .observe(document.body, {subtree: true, childList: true, characterData: true});
    }""")
    return lambda: page.evaluate("seen")


def test_a_page_without_its_daemon_says_so_whatever_is_done_on_it(page, loaded):
    show(page, loaded)
    panel = page.locator("#panel")
    box(page, "mean:0").click()
    expect(panel).to_contain_text("analyzer in phase 1")
    loaded("daemon", "stop")
    expect(status(page)).to_contain_text("Disconnected")
    seen = record_badges(page)

    page.keyboard.press("Escape")
    expect(panel).to_contain_text("Progress")
    box(page, "spread:0").click()
    expect(panel.locator("h2")).to_have_text("spread:0")
    expect(panel).to_contain_text("Not connected")
    page.get_by_role("link", name="Close").click()
    page.get_by_role("link", name="Scopes").click()
    expect(page.locator("main")).to_contain_text("Not connected")
    page.go_back()
    expect(box(page, "spread:0")).to_be_visible()
    find(page, "mean")
    expect(page.locator("#hits")).to_contain_text("The daemon is needed")
    assert {badge.split(" · ")[0] for badge, _ in seen()} == {"Disconnected"}


def test_a_hidden_tab_catches_up_with_a_restarted_daemon(page, loaded):
    restart_on_a_fixed_port(loaded)
    loaded("replace", "g", "top:0")
    show(page, loaded)
    set_hidden(page, True)
    seen = record_badges(page)
    # Each run has now made one change, so only their identities tell their states apart.
    loaded("daemon", "stop")
    loaded("replace", "g", "mean:0")
    set_hidden(page, False)
    expect(box(page, "mean:0")).to_contain_text("replaced")
    expect(status(page)).to_contain_text("Live")
    assert not any("Live" in badge and "blocked" in picture for badge, picture in seen())


def test_a_suspended_daemon_is_not_answering_until_it_goes_on(page, loaded):
    show(page, loaded)
    with suspended(loaded):
        expect(status(page)).to_contain_text("Not answering")
        box(page, "mean:0").click()
        expect(page.locator("#panel")).to_contain_text("Not connected")
    expect(status(page)).to_contain_text("Live")
    expect(page.locator("#panel")).to_contain_text("analyzer in phase 1")


def test_the_badge_waits_for_the_picture_of_a_change(page, loaded):
    show(page, loaded)
    held = []
    page.route("**/api/overview?*", held.append)
    with page.expect_request("**/api/overview?*"):
        loaded("replace", "g", "mean:0")
    expect(status(page)).to_contain_text("Updating")
    expect(box(page, "mean:0")).to_contain_text("runnable")
    page.unroute("**/api/overview?*")
    expect(status(page)).to_contain_text("Live")
    expect(box(page, "mean:0")).to_contain_text("replaced")


def test_a_page_past_the_end_of_a_shortened_list_becomes_the_last(page, phasor):
    create(phasor, wide_pipeline(130))
    show(page, phasor)
    page.get_by_role("link", name="130 runnable").click()
    for shown in ("61–120 of 130", "121–130 of 130"):
        page.get_by_role("link", name="Next").click()
        expect(page.locator("#toolbar")).to_contain_text(shown)
    phasor.edit("g", [{"replace": {"tensor": f"f{i:03}_mean:0"}} for i in range(60)])
    expect(page.locator("#toolbar")).to_contain_text("61–70 of 70")
    expect(box(page, "f129_mean:0")).to_be_visible()


def test_a_file_that_is_viewed_again_replaces_the_old_one(page, phasor):
    file = phasor.folder / "model.pbtxt"
    file.write_text('node { name: "old" op: "NoOp" }')
    show(page, phasor, file)
    expect(status(page)).to_contain_text("as read at")
    file.write_text('node { name: "newer" op: "NoOp" }')
    address(phasor, file)
    expect(page.locator(".box .title")).to_have_text(["newer"])


def test_the_toolbar_counts_phases_that_are_not_drawn(page, phasor):
    chain = [put(f"m{i}", "Placeholder") for i in range(21)]
    steps = [{"tensor": f"m{i}:0", "needs": [f"m{i - 1}:0"]} for i in range(1, 21)]
    steps.append({"tensor": "alone:0", "needs": ["y:0"]})
    declared = {"inputs": {"x": ["m0:0"], "y": ["y:0"]}, "replacements": steps}
    others = [put("y", "Placeholder"), put("alone", "Placeholder")]
    create(phasor, [*chain, *others, {"declare": declared}])
    show(page, phasor)
    find(page, "alone")
    expect(page.locator(".head h2")).to_have_text(["Inputs", "Phase 1"])
    expect(page.locator("a.chip b")).to_have_text(["0", "2", "19", "0"])
    expect(page.locator("#toolbar")).to_contain_text("1 of 20 phases here")


def test_the_menu_follows_the_graphs(page, loaded):
    show(page, loaded)
    options = page.locator("#graphs option")
    loaded("create", "other")
    expect(options).to_have_text(["g", "other"])
    loaded("drop", "other")
    expect(options).to_have_text(["g"])
    loaded("create", "third")
    page.locator("#graphs").select_option("third")
    expect(page.locator("main")).to_contain_text("No nodes yet")
    loaded("drop", "third")
    expect(options).to_have_text([re.compile("third.*gone"), "g"])
    expect(page.locator("main")).to_contain_text("No graph to show")


def test_an_open_page_keeps_an_idle_daemon_up(page, phasor, bundle):
    phasor.env["PHASOR_IDLE_SECONDS"] = "2"
    phasor("load", "g", bundle)
    watcher = phasor.start("watch", "g")
    watcher.next()
    show(page, phasor)
    pid = phasor("daemon", "status")["pid"]
    watcher.process.kill()
    page.wait_for_timeout(3500)
    assert phasor("daemon", "status")["pid"] == pid
