"""Times whole jobs with Phasor and without it, and prints the table of docs/performance.md.

Each measurement goes to standard error as it is made.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

import report
from groups import GROUPS
from lab import BUILD, Lab


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 31))
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}; choose from {', '.join(GROUPS)}")
    if args.nodes < 1000:
        parser.error("--nodes must be at least 1000")

    rows: dict[str, list[report.Row]] = {
        name: [] for name in GROUPS if name in (args.groups or GROUPS)
    }
    # Not in /tmp, which may be in memory, where commits would cost nothing.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        lab = Lab(Path(folder), args.seed)
        try:
            # `simplifying` goes first, since its runs of the peer serve the other groups too.
            for name in sorted(rows, key=lambda name: name != "simplifying"):
                start = time.monotonic()
                for row in GROUPS[name](lab, args.nodes):
                    print(report.line([row]), file=sys.stderr)
                    rows[name].append(row)
                print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        finally:
            lab.stop()
            # If a group fails, what was measured before it is still worth having.
            print(f"{args.nodes:,} nodes, seed {args.seed}.\n")
            print(report.table(row for group in rows.values() for row in group))


if __name__ == "__main__":
    main()
