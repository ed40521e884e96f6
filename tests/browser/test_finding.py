"""Search and slices, which say what they leave out."""

from playwright.sync_api import expect
from scenes import create, put
from steps import box, find, show


def hub(readers):
    return [put("hub", "Const"), *(put(f"n{i}", "Abs", "hub") for i in range(readers))]


def test_search_counts_its_hits_and_lists_more(page, phasor):
    create(phasor, hub(60))
    show(page, phasor)
    page.keyboard.press("/")
    page.keyboard.type("N")
    expect(page.locator("#hits")).to_contain_text("12 of 60")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#hits a")).to_have_count(60)


def test_escape_empties_the_search(page, phasor):
    create(phasor, hub(3))
    show(page, phasor)
    page.keyboard.press("/")
    page.keyboard.type("zzz")
    page.keyboard.press("Escape")
    find(page, "hub")
    expect(page.locator("#panel h2")).to_have_text("hub")


def test_a_quick_enter_waits_for_the_hits_of_what_was_typed(page, phasor):
    create(phasor, hub(60))
    show(page, phasor)
    page.keyboard.press("/")
    page.keyboard.type("n4")
    expect(page.locator("#hits a")).to_have_count(11)
    page.route("**/api/search?*", lambda route: None)
    page.keyboard.type("2:0")
    page.keyboard.press("Enter")
    page.unroute("**/api/search?*")
    expect(page.locator("#panel h2")).to_have_text("n42:0")
    expect(page.locator(".box.selected")).to_have_attribute("data-target", "n42")


def test_a_slice_unfolds_as_far_as_it_is_asked_to(page, phasor):
    create(phasor, hub(260))
    show(page, phasor)
    find(page, "hub")
    toolbar = page.locator("#toolbar")
    for nodes in (7, 31):
        expect(toolbar).to_contain_text(f"{nodes} nodes · {261 - nodes} more edges")
        box(page, "hub").locator(".more").click()
    expect(toolbar).to_contain_text("55 nodes")
    page.goto(page.url + "&unfold=hub" * 7)
    expect(toolbar).to_contain_text("stopped at 200 nodes")
    toolbar.get_by_role("link", name="Show more").click()
    expect(page.locator(".box")).to_have_count(223)
