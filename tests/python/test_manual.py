"""The manual's examples that need no other package."""

import manual
import pytest


@pytest.mark.parametrize("page", manual.pages())
def test_examples_do_what_the_page_shows(page, phasor, monkeypatch):
    manual.follow(page, phasor, monkeypatch)
