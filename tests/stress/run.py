"""Runs stress scenarios against the built programs, and prints each one's figures as JSON."""

import argparse
import json
import tempfile
from pathlib import Path

import churn
import crowd
import kills
import neighbour
from service import Service

# Each scenario, with its full size.
SCENARIOS = {
    "kills": (kills.run, 1000),
    "crowd": (crowd.run, 64),
    "neighbour": (neighbour.run, 1_000_000),
    "churn": (churn.run, 20_000_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/stress", description=__doc__)
    parser.add_argument("scenario", nargs="?", choices=SCENARIOS, help="default: all")
    parser.add_argument("--size", type=int, help="kills, writers, nodes or edits; default: full")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.size and not args.scenario:
        parser.error("--size needs a scenario")

    for name in [args.scenario] if args.scenario else SCENARIOS:
        scenario, full_size = SCENARIOS[name]
        with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
            figures = scenario(service, args.size or full_size, args.seed)
        rounded = {key: round(value, 2) for key, value in figures.items()}
        print(json.dumps({"scenario": name, **rounded}), flush=True)


if __name__ == "__main__":
    main()
