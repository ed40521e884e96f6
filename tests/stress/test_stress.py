"""Each stress scenario, small. They assert their own guarantees."""

import churn
import crowd
import kills
import neighbour
import pytest
from service import Service


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path) as running:
        yield running


def test_kills(service):
    assert kills.run(service, size=12, seed=1)["kills"] == 12


def test_crowd(service):
    figures = crowd.run(service, size=4, seed=1)
    assert figures["lines_replayed"] > 3 * figures["watchers"]


def test_neighbour(service):
    assert neighbour.run(service, size=50_000, seed=1)["nodes"] > 45_000


def test_churn(service):
    assert churn.run(service, size=600_000, seed=1)["snapshots"] > 2
